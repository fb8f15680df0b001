//! The `tracing` layer.

use serde_json::json;
use tracing::field::Empty;
use tracing::{Level, enabled, info, info_span};
use tracing_subscriber::prelude::*;

use crate::{line, record};

#[test]
fn spans_and_events_keep_their_fields() {
    let Some(trace) = record(|| {
        // It is made while recording is off, and must work once that is on.
        weftline::pause();
        tracing_subscriber::registry().with(weftline::tracing::layer()).init();
        weftline::resume();
        assert_eq!(enabled!(Level::ERROR), weftline::is_recording());

        let span = info_span!("query", id = -7, table = "users", rows = Empty); // query
        span.in_scope(|| info!(ratio = 0.5, cached = true, list = ?[1, 2], "read {}", 3));
        span.record("rows", 12u64).record("id", 8);
        span.in_scope(|| ());
    }) else {
        return;
    };
    let spans: Vec<_> =
        trace.named("span", "query").iter().map(|span| &span["arguments"]).collect();
    assert_eq!(
        spans,
        [&json!({"id": -7, "table": "users"}), &json!({"id": 8, "table": "users", "rows": 12})]
    );
    assert_eq!(trace.named("region", "query")[0]["line"], line(include_str!("layer.rs"), "query"));
    assert_eq!(
        trace.all("instant")[0]["arguments"],
        json!({"message": "read 3", "ratio": 0.5, "cached": "true", "list": "[1, 2]"})
    );
}
