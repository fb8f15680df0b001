//! What `otf2-print` says of an archive.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use weftline_store::Trace;

use crate::support;

pub struct Event {
    pub kind: String,
    pub location: u64,
    pub ticks: u64,
    pub rest: String,
}

/// With `strict`, it must have nothing to complain of.
pub fn events(anchor: &Path, strict: bool) -> Option<Vec<Event>> {
    let mut print = Command::new("otf2-print");
    let Ok(output) = print.args(strict.then_some("-Werror")).arg(anchor).output() else {
        support::skip("otf2-print is missing");
        return None;
    };
    let (text, errors) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{errors}");
    assert!(!strict || (errors.is_empty() && !text.contains("INVALID")), "{errors}{text}");
    let event = |line: &str| {
        let mut words = line.split_whitespace();
        let (kind, location) = (words.next()?.to_owned(), words.next()?.parse().ok()?);
        let ticks = words.next()?.parse().ok()?;
        Some(Event { kind, location, ticks, rest: words.collect::<Vec<_>>().join(" ") })
    };
    Some(text.lines().filter_map(event).collect())
}

pub fn counts(events: &[Event]) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    events.iter().for_each(|event| *counts.entry(event.kind.clone()).or_default() += 1);
    counts
}

pub fn check_counts(anchor: &Path, trace: &Trace) {
    if let Some(events) = events(anchor, false) {
        assert_eq!(trace.run().source.as_ref().unwrap().records, counts(&events));
    }
}
