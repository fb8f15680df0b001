//! Divides threads' lives among call stacks: sampled ones for their running, and the call paths of their
//! waits, sleeps and I/O for those. What has no stack is named too, so the parts add up to the lives.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{Category, LabelId, Sample, StackId, Time, TrackId};
use weftline_store::{Comm, Interval, Result, Trace, Turn};

use super::{CodeProfile, WallStacks};
use crate::{Part, Selection, ThreadTime};

/// What some of a thread's time went to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// Running, as far as the samples of this stack tell.
    Sampled(StackId),
    /// The spans of a label that waits, sleeps or does I/O.
    Call(LabelId),
    /// Something that has neither a sample nor a span.
    Rest(Part),
}

/// Where the time of some threads went.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WallClock {
    /// Nanoseconds, which add up to their lives.
    pub spent: BTreeMap<Cause, u64>,
}

/// A thread's time in waits, and its samples outside them.
#[derive(Default)]
struct Observed {
    calls: FxHashMap<LabelId, u64>,
    stacks: FxHashMap<StackId, u64>,
}

impl Observed {
    fn of(trace: &Trace, track: TrackId, life: &Interval) -> Result<Self> {
        let (labels, regions) = (trace.labels()?, trace.regions()?);
        let region = |label: LabelId| &regions[labels[label.index()].region.index()];
        let mut samples = Vec::new();
        trace.scan_track_samples(track, life, 0, |sample| samples.push(sample))?;
        samples.sort_by_key(|sample| sample.time);
        let idles = trace.tracks()?[track.index()].kind.idles();
        let (mut observed, mut open) = (Self::default(), Vec::new());
        let (mut samples, mut now) = (samples.into_iter().peekable(), *life.start());
        let mut advance = |time: Time, is_last: bool, open: &[LabelId]| {
            let wait = open.last().filter(|&&label| Part::of(region(label)).is_some());
            let length = time.saturating_sub(std::mem::replace(&mut now, time));
            wait.inspect(|&&label| *observed.calls.entry(label).or_default() += length);
            // Folded calls were not made where their span lies.
            let is_folded = |&label: &LabelId| {
                region(label).category == Category::System && labels[label.index()].site.is_none()
            };
            let is_timed = wait.map_or(idles && open.is_empty(), |label| !is_folded(label));
            while let Some(Sample { stack, weight, .. }) =
                samples.next_if(|it| it.time < time || is_last)
            {
                if !is_timed {
                    let sum = observed.stacks.entry(stack).or_default();
                    *sum = sum.saturating_add(weight);
                }
            }
        };
        trace.scan_turns(track, life, |time, turn| {
            advance(time, false, &open);
            match turn {
                Turn::Enter(label) => open.push(label),
                Turn::Leave(place) => drop(open.remove(place)),
            }
        })?;
        advance(*life.end(), true, &open);
        Ok(observed)
    }
}

impl WallClock {
    /// Of a selection's threads. All ranks of a communicator call it, and only the leader gets it.
    pub fn of(trace: &Trace, selection: &Selection, comm: &dyn Comm) -> Result<Option<Self>> {
        let tracks = Vec::from_iter(selection.tracks());
        let parts = crate::shares(&tracks[comm.share(tracks.len())]).map(|tracks| {
            tracks.iter().try_fold(Self::default(), |mut part, &track| {
                part.absorb(Self::of_track(trace, track, &selection.interval)?);
                Ok(part)
            })
        });
        let mut own = Self::default();
        parts.collect::<Result<Vec<_>>>()?.into_iter().for_each(|part| own.absorb(part));
        comm.reduce(own, Self::absorb)
    }

    /// Of one track in an interval. One that is no thread has nothing.
    pub fn of_track(trace: &Trace, id: TrackId, interval: &Interval) -> Result<Self> {
        let track = &trace.tracks()?[id.index()];
        let (start, end) = (track.start.max(*interval.start()), track.end.min(*interval.end()));
        if !track.kind.is_thread() || start >= end {
            return Ok(Self::default());
        }
        let (labels, regions) = (trace.labels()?, trace.regions()?);
        let time = ThreadTime::of(track, end - start, &trace.profile(id, start..=end)?, regions);
        let Observed { calls, stacks } = Observed::of(trace, id, &(start..=end))?;
        let (mut spent, mut rest) = (BTreeMap::new(), BTreeMap::from(time.by_part()));
        let mut take = |part: Part, cause: Cause, length: u64| {
            rest.entry(part).and_modify(|rest| *rest = rest.saturating_sub(length));
            spent.insert(cause, length);
        };
        for (label, length) in calls {
            let part = Part::of(&regions[labels[label.index()].region.index()]);
            take(part.unwrap_or(Part::Unknown), Cause::Call(label), length);
        }
        // Weights may hold time that a span has too, such as the kernel's for I/O, so they must fit.
        let (part, room) = match time.work_ns {
            0 => (Part::Unknown, time.unknown_ns),
            work => (Part::Work, work),
        };
        let sampled: u128 = stacks.values().map(|&it| u128::from(it)).sum();
        let (fitting, mut passed, mut given) = (sampled.min(room.into()), 0, 0);
        for (stack, weight) in BTreeMap::from_iter(stacks) {
            passed += u128::from(weight);
            let due = (passed.saturating_mul(fitting) / sampled.max(1)) as u64;
            take(part, Cause::Sampled(stack), due - std::mem::replace(&mut given, due));
        }
        spent.extend(rest.into_iter().map(|(part, length)| (Cause::Rest(part), length)));
        spent.retain(|_, length| *length > 0);
        Ok(Self { spent })
    }

    fn absorb(&mut self, more: Self) {
        for (cause, length) in more.spent {
            let sum = self.spent.entry(cause).or_default();
            *sum = sum.saturating_add(length);
        }
    }

    /// The same by function and by call path.
    pub fn profile(&self, trace: &Trace) -> Result<CodeProfile> {
        let mut named = WallStacks::new(trace, self);
        let stacks = self.spent.iter().map(|(&cause, &length)| Ok((named.frames(cause)?, length)));
        Ok(CodeProfile::of(stacks.collect::<Result<Vec<_>>>()?))
    }
}
