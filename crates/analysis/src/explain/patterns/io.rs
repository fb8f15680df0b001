//! `io`: a function reads or writes for long enough to hold the run up.
//!
//! Writing less, later or elsewhere each gain a different amount, so the gain is that of I/O which
//! takes no time. Turning numbers into text and back is part of it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use weftline_model::{LabelId, Site, StackId, Time, TrackId};
use weftline_store::Result;

use super::Patterns;
use crate::explain::activities::{CodeRegion, code_of};
use crate::explain::evidence::Weights;
use crate::explain::findings::{Culprit, Finding};
use crate::explain::functions::Named;
use crate::explain::process_of;
use crate::explain::saving::Saving;
use crate::samples::{frames, is_own};
use crate::units::time;

/// Only this many of the costliest functions are replayed.
const MAX_REPLAYS: usize = 3;

/// What the names of the functions have that format and parse, in C, C++ and Fortran.
const FORMATTERS: [&str; 8] = [
    "printf",
    "scanf",
    "strtod",
    "_M_insert",
    "_M_extract",
    "num_put",
    "num_get",
    "_gfortran_transfer_",
];

fn formats(frames: &[&Site]) -> bool {
    let mut others = frames.iter().take_while(|it| !is_own(it));
    others.any(|it| FORMATTERS.iter().any(|part| it.function.contains(part)))
}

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

    /// The sampled stacks that serve a function's I/O, and their time. They are those that format, or
    /// all under the function if it does little else.
    fn preparation(
        &mut self,
        function: &str,
        io: u64,
        seen: &Weights,
    ) -> Result<(FxHashSet<StackId>, u64)> {
        let (mut all, mut formatting, mut number) = (Vec::new(), Vec::new(), None);
        for (&stack, &time) in &seen.stacks {
            let path = self.functions.path(stack)?;
            let mut callers = path.iter().map(|it| it.function);
            if let Some(own) = callers.find(|it| self.functions.names[*it] == function) {
                formatting.extend(formats(&frames(self.trace, stack)?).then_some((stack, time)));
                all.push((stack, time));
                number = Some(own);
            }
        }
        let sum = |stacks: &[(StackId, f64)]| stacks.iter().map(|it| it.1).sum::<f64>() as u64;
        let directs = number.map(|it| self.functions.directs(it)).transpose()?;
        let is_for_io =
            directs == Some(false) && 4 * (io + sum(&formatting)) > 3 * (io + sum(&all));
        let stacks = if is_for_io { all } else { formatting };
        Ok((stacks.iter().map(|it| it.0).collect(), sum(&stacks)))
    }

    pub fn io(&mut self) -> Result<()> {
        let (trace, graph, evidence) = (self.trace, self.graph, self.context.evidence);
        let (least, all, mut seen) =
            (self.threshold.least_gain(), self.io_calls()?, Weights::default());
        for sample in evidence.iter().filter(|_| !all.is_empty()).flat_map(|it| &it.samples) {
            *seen.stacks.entry(sample.stack).or_default() += f64::from(sample.weight);
        }
        for (named, calls) in all.into_iter().take(MAX_REPLAYS) {
            let (stacks, preparing) = self.preparation(named.function(), calls.total, &seen)?;
            seen.stacks.retain(|stack, _| !stacks.contains(stack));
            let (costliest, total) =
                (calls.labels.iter().max_by_key(|it| it.1), calls.total + preparing);
            let Some((&label, _)) = costliest.filter(|_| total >= least) else { continue };
            let length = graph.replay(|track| {
                let own =
                    evidence[track].pauses.iter().filter(|it| calls.labels.contains_key(&it.label));
                let samples =
                    evidence[track].samples.iter().filter(|it| stacks.contains(&it.stack));
                let cuts = own.map(|it| (it.end, (it.end - it.start) as f64));
                let more = samples.map(|it| (it.time, f64::from(it.weight)));
                Saving::default().with_cuts(cuts.chain(more).collect())
            });
            // The formatting is known only from samples, so a bound adds two of their standard errors.
            let all = || evidence.iter().flat_map(|it| &it.samples);
            let squares = all()
                .filter(|it| stacks.contains(&it.stack))
                .map(|it| f64::from(it.weight).powi(2));
            let share =
                preparing as f64 / all().map(|it| f64::from(it.weight)).sum::<f64>().max(1.0);
            let doubt = 2.0 * (squares.sum::<f64>() * (1.0 - share).max(0.0)).sqrt();
            let (code, (longest, track, end_ns)) = (code_of(trace, label)?, calls.longest);
            let place = Some(&named).filter(|it| !it.stack.is_empty());
            let place = place.map_or(String::new(), |it| format!(" in {}", it.phrase()));
            let mut culprit = Culprit::named(process_of(trace, track)?, code.clone(), &named);
            culprit.function_was_seen = !named.stack.is_empty();
            let (most, advice) = match preparing > calls.total {
                true => (
                    "preparing or parsing the data".into(),
                    "Read or write less, or use a binary format.",
                ),
                false => (
                    code.phrase(),
                    "Read or write less, do it in larger pieces and with fewer flushes, or move it to a thread of its own.",
                ),
            };
            self.offer(Finding {
                kind: "io",
                cause: "io",
                wasted_ns: total,
                gain_ns: (graph.gain(length) as f64 * (1.0 + doubt / total as f64))
                    .min(self.threshold.duration as f64) as u64,
                gain_is_bound: true,
                message: format!(
                    "The threads spend {} on I/O{place}. Most of that is in {most}.",
                    time(total)
                ),
                advice: advice.into(),
                culprit,
                start_ns: end_ns - longest,
                end_ns,
                ..Finding::default()
            });
        }
        Ok(())
    }
}
