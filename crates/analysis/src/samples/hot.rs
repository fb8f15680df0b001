//! The summary's functions, and how much of the threads' work their samples cover.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{Sample, StackId, TrackId};
use weftline_store::{ALL_TIME, Comm, Result, Trace};

use super::{CodeProfile, FunctionRow, frames, is_idle};
use crate::Selection;

/// A function's sampled processor time.
#[derive(Clone, Debug, Serialize)]
pub struct HotFunction {
    /// Its name, or where that is not known its module's.
    pub name: String,
    /// The file of its busiest line.
    pub file: String,
    /// That line.
    pub line: u32,
    /// The time in its own code.
    pub self_ns: u64,
    /// The time with it anywhere in the stack.
    pub inclusive_ns: u64,
}

/// What the samples stand for.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Coverage {
    /// How many there are.
    pub samples: u64,
    /// The processor time of those that are not idle. The functions' own times add up to it.
    pub work_ns: u64,
    /// That of those in which a thread waited or spun in a runtime.
    pub idle_ns: u64,
    /// The share of the threads' work that they cover. `None` where that work is not known.
    pub coverage: Option<f64>,
}

/// Both are `None` where the trace has no samples.
#[derive(Clone, Debug, Default, Serialize)]
pub struct HotFunctions {
    /// The most own time first.
    pub functions: Option<Vec<HotFunction>>,
    /// What they rest on.
    pub sampled: Option<Coverage>,
}

#[derive(Default, Serialize, Deserialize)]
struct Sums {
    samples: u64,
    by_stack: FxHashMap<StackId, u64>,
    /// Without the idle samples.
    by_track: FxHashMap<TrackId, u64>,
}

fn add<Key: Eq + std::hash::Hash>(sums: &mut FxHashMap<Key, u64>, (key, weight): (Key, u64)) {
    let sum = sums.entry(key).or_default();
    *sum = sum.saturating_add(weight);
}

impl Sums {
    fn absorb(&mut self, more: Self) {
        self.samples += more.samples;
        more.by_stack.into_iter().for_each(|it| add(&mut self.by_stack, it));
        more.by_track.into_iter().for_each(|it| add(&mut self.by_track, it));
    }

    /// This rank's part.
    fn of(trace: &Trace, selection: &Selection, comm: &dyn Comm) -> Result<Self> {
        // A profile's samples have no moments.
        let interval = if trace.run().profile { &ALL_TIME } else { &selection.interval };
        let leaves = trace.sample_leaves(interval)?;
        let parts = crate::shares(&leaves[comm.share(leaves.len())]).map(|leaves| {
            let (mut sums, mut weights) = (Self::default(), FxHashMap::default());
            let mut idle = FxHashMap::default();
            for (place, leaf) in leaves.iter().enumerate() {
                trace.scan_sample_leaf(
                    leaf,
                    interval,
                    |Sample { track, stack, weight, .. }| {
                        if selection.has_track(track) {
                            sums.samples += 1;
                            add(&mut weights, ((track, stack), weight));
                        }
                    },
                )?;
                // Tracks follow one another, so this holds the stacks of only a few.
                if weights.len() > 1 << 16 || place + 1 == leaves.len() {
                    for ((track, stack), weight) in weights.drain() {
                        let known = idle.get(&stack).copied();
                        let found = known
                            .map_or_else(|| frames(trace, stack).map(|it| is_idle(&it)), Ok)?;
                        idle.insert(stack, found);
                        add(&mut sums.by_stack, (stack, weight));
                        add(&mut sums.by_track, (track, if found { 0 } else { weight }));
                    }
                }
            }
            Ok(sums)
        });
        let mut all = Self::default();
        parts.collect::<Result<Vec<_>>>()?.into_iter().for_each(|part| all.absorb(part));
        Ok(all)
    }
}

impl HotFunctions {
    /// All ranks call it, and only the leader gets it. `work` is the leader's: each thread's known work.
    pub(crate) fn of(
        trace: &Trace,
        selection: &Selection,
        work: &[(TrackId, u64)],
        comm: &dyn Comm,
    ) -> Result<Self> {
        if !trace.has_samples() {
            return Ok(Self::default());
        }
        let sums = comm.reduce(Sums::of(trace, selection, comm)?, Sums::absorb)?;
        let Some(Sums { samples, by_stack, by_track }) = sums else { return Ok(Self::default()) };
        let (mut working, mut idle_ns) = (Vec::new(), 0u64);
        for (stack, weight) in BTreeMap::from_iter(by_stack) {
            match frames(trace, stack)? {
                sites if is_idle(&sites) => idle_ns = idle_ns.saturating_add(weight),
                sites => working.push((sites, weight)),
            }
        }
        // One thread's samples make up for no other's.
        let covered =
            |&(track, work): &_| by_track.get(&track).map_or(0, |&it| it.min(work)) as f64;
        let (covered, all): (f64, f64) =
            (work.iter().map(covered).sum(), work.iter().map(|it| it.1 as f64).sum());
        let (profile, coverage) = (CodeProfile::of(working), (all > 0.0).then(|| covered / all));
        let sampled = Coverage { samples, work_ns: profile.total(), idle_ns, coverage };
        let row = |FunctionRow { name, file, line, own, inclusive, .. }| HotFunction {
            name,
            file,
            line,
            self_ns: own,
            inclusive_ns: inclusive,
        };
        let functions = profile.functions.into_iter().map(row).collect();
        Ok(Self { functions: Some(functions), sampled: Some(sampled) })
    }
}
