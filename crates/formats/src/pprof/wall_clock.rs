//! A thread's wall-clock time by stack, with its waits and its I/O told apart by object and by file.

use std::collections::BTreeMap;

use weftline_analysis::samples::{Cause, WallClock};
use weftline_model::{Category, LabelId, TrackId, Value};
use weftline_store::Activity;

use crate::{Export, Result};

/// The arguments that say what a call was about.
const SUBJECTS: [&str; 2] = ["object", "file"];

/// An argument's name and value.
pub type Subject = (&'static str, String);

/// The time in each label's calls, by what they were about.
fn subjects(export: &Export, track: TrackId) -> Result<BTreeMap<LabelId, BTreeMap<Subject, u64>>> {
    let Export { trace, selection, .. } = export;
    let (labels, regions, keys) = (trace.labels()?, trace.regions()?, trace.keys()?);
    let mut times = BTreeMap::<_, BTreeMap<_, u64>>::new();
    trace.scan_track(track, selection.interval.clone(), |activity| {
        let Activity::Span(span) = activity else { return Ok(()) };
        if regions[labels[span.label.index()].region.index()].category == Category::System {
            let subject = span.arguments.into_iter().find_map(|argument| {
                let key = SUBJECTS.into_iter().find(|&it| it == keys[argument.key.index()])?;
                if let Value::Text(text) = argument.value { Some((key, text)) } else { None }
            });
            if let Some(subject) = subject {
                let sum = times.entry(span.label).or_default().entry(subject).or_default();
                *sum = sum.saturating_add(selection.overlap(span.start, span.end));
            }
        }
        Ok(())
    })?;
    Ok(times)
}

/// The rows add up to the thread's life in the part.
pub fn rows(export: &Export, track: TrackId) -> Result<Vec<(Cause, Option<Subject>, u64)>> {
    let (mut subjects, mut rows) = (subjects(export, track)?, Vec::new());
    let time = WallClock::of_track(export.trace, track, &export.selection.interval)?;
    for (cause, mut rest) in time.spent {
        if let Cause::Call(label) = cause {
            for (subject, length) in subjects.remove(&label).unwrap_or_default() {
                let length = length.min(rest);
                rest -= length;
                rows.push((cause, Some(subject), length));
            }
        }
        rows.push((cause, None, rest));
    }
    rows.retain(|row| row.2 > 0);
    Ok(rows)
}
