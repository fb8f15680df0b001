//! Chrome's trace JSON, and the builder beneath it.

mod bad_input;
mod events;
mod round_trip;
mod samples;
#[path = "../support/mod.rs"]
mod support;

use weftline_analysis::Summary;

/// Each span as its name, start and end in microseconds.
fn spans(json: &str) -> (Vec<(String, u64, u64)>, Summary) {
    let trace = support::open_bytes(json).unwrap();
    let spans = support::contents::Contents::of(&trace).spans.into_iter();
    (spans.map(|it| (it.name, it.start / 1000, it.end / 1000)).collect(), support::summary(&trace))
}

#[track_caller]
fn check(json: &str, expected: &[(&str, u64, u64)]) -> Summary {
    let (found, summary) = spans(json);
    let mut found: Vec<_> =
        found.iter().map(|(name, start, end)| (name.as_str(), *start, *end)).collect();
    found.sort_by_key(|span| (span.1, span.2, span.0));
    assert_eq!(found, expected);
    summary
}

/// What was skipped and what was repaired, such as "-1 null, +2 begin with no end".
fn flaws(summary: &Summary) -> String {
    let source = summary.source.as_ref().unwrap();
    let skipped = source.skipped.iter().map(|(kind, count)| format!("-{count} {kind}"));
    let repaired = source.repaired.iter().map(|(kind, count)| format!("+{count} {kind}"));
    skipped.chain(repaired).collect::<Vec<_>>().join(", ")
}
