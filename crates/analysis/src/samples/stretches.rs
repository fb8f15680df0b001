//! Which function a thread ran when, as far as its samples tell.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use weftline_model::{Sample, StackId, Time, TrackId};
use weftline_store::{Interval, Result, Trace};

use super::{frames, is_idle, is_own, name_of};

/// A sample that lies this far outside an interval is still thought to reach into it.
const REACH: Time = 100_000_000;

/// A stretch of a thread in which one function had the most weight throughout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SampledStretch<'a> {
    /// Where it begins.
    pub start: Time,
    /// Where it ends.
    pub end: Time,
    /// The functions with their weights, the heaviest first.
    pub functions: Vec<(&'a str, u64)>,
}

/// A [`SampledStretch`] that may still grow.
struct Open<'a> {
    start: Time,
    end: Time,
    heaviest: &'a str,
    weights: FxHashMap<&'a str, u64>,
}

impl<'a> Open<'a> {
    fn add(&mut self, function: &'a str, weight: u64) {
        let sum = self.weights.entry(function).or_default();
        *sum = sum.saturating_add(weight);
    }

    fn close(self) -> SampledStretch<'a> {
        let mut functions = Vec::from_iter(self.weights);
        functions.sort_unstable_by_key(|&(name, weight)| (Reverse(weight), name));
        SampledStretch { start: self.start, end: self.end, functions }
    }
}

/// The innermost function of the program's own, or else the innermost. `None` for an idle stack.
fn function_of(trace: &Trace, stack: StackId) -> Result<Option<&str>> {
    let sites = frames(trace, stack)?;
    let own = sites.iter().find(|it| is_own(it));
    Ok(own.or(sites.first()).filter(|_| !is_idle(&sites)).map(|site| name_of(site)))
}

/// The stretches that touch an interval, in order. A sample stands for its weight around its moment, and
/// those in one column of `width` nanoseconds are taken together. The cost depends on the columns' number.
pub fn sampled_stretches<'a>(
    trace: &'a Trace,
    track: TrackId,
    interval: &Interval,
    width: Time,
) -> Result<Vec<SampledStretch<'a>>> {
    let (width, mut samples) = (width.max(1), Vec::new());
    let around = interval.start().saturating_sub(REACH.max(width))
        ..=interval.end().saturating_add(REACH.max(width));
    trace.scan_track_samples(track, &around, width, |sample| samples.push(sample))?;
    samples.sort_by_key(|sample| sample.time);
    let (life, mut known) = (&trace.tracks()?[track.index()], FxHashMap::default());
    let mut stretches = Vec::<Open>::new();
    for column in samples.chunk_by(|a, b| a.time / width == b.time / width) {
        let mut next =
            Open { start: Time::MAX, end: 0, heaviest: "", weights: FxHashMap::default() };
        for &Sample { time, stack, weight, .. } in column {
            let function =
                known.get(&stack).copied().map_or_else(|| function_of(trace, stack), Ok)?;
            if let Some(function) = *known.entry(stack).or_insert(function) {
                next.start = next.start.min(time.saturating_sub(weight / 2)).max(life.start);
                next.end = next.end.max(time.saturating_add(weight.div_ceil(2))).min(life.end);
                next.add(function, weight);
            }
        }
        let heaviest = next.weights.iter().min_by_key(|&(name, weight)| (Reverse(weight), name));
        next.heaviest = heaviest.map_or("", |it| it.0);
        // Samples come unevenly, so a gap shorter than one of them is none.
        let slack = column.first().map_or(0, |it| it.weight);
        match stretches.last_mut().filter(|last| next.start <= last.end.saturating_add(slack)) {
            _ if next.start >= next.end => {}
            Some(last) if last.heaviest == next.heaviest => {
                last.end = last.end.max(next.end);
                next.weights.into_iter().for_each(|(name, weight)| last.add(name, weight));
            }
            Some(last) => {
                last.end = last.end.midpoint(next.start).min(next.end).max(last.start);
                next.start = last.end;
                stretches.push(next);
            }
            None => stretches.push(next),
        }
    }
    let touches = |it: &Open| it.end > *interval.start() && it.start <= *interval.end();
    stretches.retain(|it| it.start < it.end && touches(it));
    Ok(stretches.into_iter().map(Open::close).collect())
}
