//! Divides threads' lives among call stacks: sampled ones for their running, and the call paths of their
//! waits, sleeps and I/O for those. What has no stack is named too, so the parts add up to the lives.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{Category, LabelId, Sample, Site, StackId, Time, TrackId};
use weftline_store::{Comm, Interval, Result, Trace, Turn};

use super::{CodeProfile, Frame, frames, is_own, name_of};
use crate::{Part, Selection, ThreadTime};

/// What some of a thread's time went to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// Running, as far as the samples of this stack tell.
    Sampled(StackId),
    /// The spans of a label that waits, sleeps or does I/O.
    Call {
        /// Their label.
        label: LabelId,
        /// The sampled stack beneath the outermost own frame of the label's path, if there is one.
        beneath: Option<StackId>,
    },
    /// Something that has neither a sample nor a span.
    Rest(Part),
}

/// Nanoseconds by what they went to.
pub type Spent = BTreeMap<Cause, u64>;

/// Where the time of some threads went.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WallClock {
    /// It adds up to their lives.
    pub spent: Spent,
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

/// A thread's samples lie on the stack that created it or its task, and its calls' paths do not. This
/// finds for a path what lies beneath its outermost own frame in the heaviest sample that has that too.
struct Grafter<'a> {
    trace: &'a Trace,
    /// The heaviest first.
    stacks: Vec<StackId>,
    known: FxHashMap<(&'a str, &'a str), Option<StackId>>,
}

impl<'a> Grafter<'a> {
    fn beneath(&mut self, path: StackId) -> Result<Option<StackId>> {
        let (stacks, sites) = (self.trace.stacks()?, self.trace.sites()?);
        let key = |site: &'a Site| (name_of(site), site.module.as_str());
        let root = frames(self.trace, path)?.into_iter().rfind(|it| is_own(it));
        Ok(root.map(key).and_then(|root| {
            *self.known.entry(root).or_insert_with(|| {
                let found = self.stacks.iter().find_map(|stack| {
                    let caller = |it: &&weftline_model::Stack| Some(&stacks[it.caller?.index()]);
                    let chain = std::iter::successors(Some(&stacks[stack.index()]), caller);
                    chain.filter(|it| key(&sites[it.site.index()]) == root).last()
                });
                found?.caller
            })
        }))
    }
}

impl WallClock {
    /// The outermost frame of all time that has no whole stack.
    pub const NO_STACK: &str = "(no stack)";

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
        let (labels, regions, sites) = (trace.labels()?, trace.regions()?, trace.sites()?);
        let time = ThreadTime::of(track, end - start, &trace.profile(id, start..=end)?, regions);
        let Observed { calls, stacks } = Observed::of(trace, id, &(start..=end))?;
        let mut stacks = Vec::from_iter(stacks);
        stacks.sort_unstable_by_key(|&(stack, weight)| (Reverse(weight), stack));
        let mut grafter = Grafter {
            trace,
            stacks: stacks.iter().map(|it| it.0).collect(),
            known: FxHashMap::default(),
        };
        let (mut spent, mut rest) = (Spent::new(), BTreeMap::from(time.by_part()));
        let mut take = |part: Part, cause: Cause, length: u64| {
            rest.entry(part).and_modify(|rest| *rest = rest.saturating_sub(length));
            spent.insert(cause, length);
        };
        for (label, length) in calls {
            let weftline_model::Label { region, site } = labels[label.index()];
            let path = site.and_then(|site| sites[site.index()].path);
            let beneath = path.map(|path| grafter.beneath(path)).transpose()?.flatten();
            let part = Part::of(&regions[region.index()]).unwrap_or(Part::Unknown);
            take(part, Cause::Call { label, beneath }, length);
        }
        // Weights may hold time that a span has too, such as the kernel's for I/O, so they must fit.
        let (part, room) = match time.work_ns {
            0 => (Part::Unknown, time.unknown_ns),
            work => (Part::Work, work),
        };
        let sampled: u128 = stacks.iter().map(|it| u128::from(it.1)).sum();
        let (fitting, mut passed, mut given) = (sampled.min(room.into()), 0, 0);
        for (stack, weight) in stacks {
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

    /// How much of a [profile](Self::profile) lies on [`Self::NO_STACK`].
    pub fn with_no_stack(profile: &CodeProfile) -> u64 {
        profile.functions.iter().find(|it| it.name == Self::NO_STACK).map_or(0, |it| it.inclusive)
    }

    /// The same by function and by call path.
    pub fn profile(&self, trace: &Trace) -> Result<CodeProfile> {
        let stacks = self.spent.iter().map(|(cause, &length)| Ok((cause.frames(trace)?, length)));
        Ok(CodeProfile::of(stacks.collect::<Result<Vec<_>>>()?))
    }
}

impl Cause {
    /// Whether it is the spans of a call.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call { .. })
    }

    /// The innermost first.
    pub fn frames(self, trace: &Trace) -> Result<Vec<Frame<'_>>> {
        let named = |name, part| Frame { name, part: Some(part), site: None };
        let no_stack = Frame { name: WallClock::NO_STACK, part: None, site: None };
        let (label, beneath) = match self {
            Self::Sampled(stack) => {
                return Ok(frames(trace, stack)?.into_iter().map(Frame::from).collect());
            }
            Self::Rest(part) => {
                let name = match part {
                    Part::Work => "(running, not sampled)",
                    Part::Wait => "(worker with no task)",
                    Part::Io => "(I/O)",
                    Part::Sleep => "(sleep inside a span)",
                    Part::Preempted => "(no processor)",
                    Part::Unknown => "(not accounted for)",
                };
                return Ok(vec![named(name, part), no_stack]);
            }
            Self::Call { label, beneath } => (trace.labels()?[label.index()], beneath),
        };
        let (region, sites) = (&trace.regions()?[label.region.index()], trace.sites()?);
        let (call, site) = (Part::of(region), label.site.map(|site| &sites[site.index()]));
        let mut all = vec![named(&region.name, call.unwrap_or(Part::Unknown))];
        let Some(path) = site.and_then(|site| site.path) else {
            all.extend(site.map(Frame::from).into_iter().chain([no_stack]));
            return Ok(all);
        };
        let mut path = frames(trace, path)?;
        if let Some(beneath) = beneath {
            path.truncate(path.iter().rposition(|it| is_own(it)).map_or(0, |root| root + 1));
            path.extend(frames(trace, beneath)?);
        }
        all.extend(path.into_iter().map(Frame::from));
        Ok(all)
    }
}
