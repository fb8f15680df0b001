//! `io`: a function reads or writes for long enough to hold the run up.
//!
//! Writing less, later or elsewhere each gain a different amount, so the gain is that of I/O which
//! takes no time.

use std::collections::BTreeMap;

use weftline_model::{LabelId, Time, TrackId};
use weftline_store::Result;

use super::Patterns;
use crate::explain::activities::{CodeRegion, code_of};
use crate::explain::findings::{Culprit, Finding};
use crate::explain::functions::Named;
use crate::explain::process_of;
use crate::explain::saving::Saving;
use crate::units::time;

/// Only this many of the costliest functions are replayed.
const MAX_REPLAYS: usize = 3;

#[derive(Default)]
struct Calls {
    labels: BTreeMap<LabelId, u64>,
    total: u64,
    /// The length, the track and the end of the longest.
    longest: (u64, TrackId, Time),
}

impl Patterns<'_, '_> {
    /// By the function that makes them. Folded calls have no path, and count for the costliest function.
    fn io_calls(&mut self) -> Result<Vec<(Named, Calls)>> {
        let mut labels = BTreeMap::<LabelId, Calls>::new();
        let lines = (0..).map(TrackId).zip(self.context.evidence).zip(&self.graph.lines);
        for ((track, evidence), _) in lines.filter(|it| it.1.counts) {
            for pause in evidence.pauses.iter().filter(|it| it.is_io) {
                let (own, length) =
                    (labels.entry(pause.label).or_default(), pause.end - pause.start);
                (own.total, own.longest) =
                    (own.total + length, own.longest.max((length, track, pause.end)));
            }
        }
        let mut labels = Vec::from_iter(labels);
        labels.sort_by_key(|it| std::cmp::Reverse(it.1.total));
        let mut named = Vec::new();
        for (label, calls) in labels {
            named.push((self.functions.enclosing(CodeRegion::Span(label))?, label, calls));
        }
        named.sort_by_key(|it| it.0.stack.is_empty());
        let mut all = Vec::<(Named, Calls)>::new();
        for (named, label, calls) in named {
            let is_same =
                |it: &(Named, _)| named.stack.is_empty() || it.0.function() == named.function();
            let place = all.iter().position(is_same).unwrap_or(all.len());
            all.extend((place == all.len()).then(|| (named, Calls::default())));
            let own = &mut all[place].1;
            own.labels.insert(label, calls.total);
            (own.total, own.longest) = (own.total + calls.total, own.longest.max(calls.longest));
        }
        all.sort_by_key(|it| std::cmp::Reverse(it.1.total));
        Ok(all)
    }

    pub fn io(&mut self) -> Result<()> {
        let (trace, graph, evidence) = (self.trace, self.graph, self.context.evidence);
        let least = self.threshold.least_gain();
        for (named, calls) in self.io_calls()?.into_iter().take(MAX_REPLAYS) {
            let costliest = calls.labels.iter().max_by_key(|it| it.1);
            let Some((&label, _)) = costliest.filter(|_| calls.total >= least) else { break };
            let length = graph.replay(|track| {
                let own =
                    evidence[track].pauses.iter().filter(|it| calls.labels.contains_key(&it.label));
                Saving::default()
                    .with_cuts(own.map(|it| (it.end, (it.end - it.start) as f64)).collect())
            });
            let (code, (longest, track, end_ns)) = (code_of(trace, label)?, calls.longest);
            let place = Some(&named).filter(|it| !it.stack.is_empty());
            let place = place.map_or(String::new(), |it| format!(" in {}", it.phrase()));
            let mut culprit = Culprit::named(process_of(trace, track)?, code.clone(), &named);
            culprit.function_was_seen = !named.stack.is_empty();
            self.offer(Finding {
                kind: "io",
                cause: "io",
                wasted_ns: calls.total,
                gain_ns: graph.gain(length),
                gain_is_bound: true,
                message: format!("The threads spend {} on I/O{place}. Most of that is in {}.", time(calls.total), code.phrase()),
                advice: "Read or write less, do it in larger pieces and with fewer flushes, or move it to a thread of its own.".into(),
                culprit,
                start_ns: end_ns - longest,
                end_ns,
                ..Finding::default()
            });
        }
        Ok(())
    }
}
