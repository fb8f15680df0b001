//! Sums samples' weights by stack and process. A communicator's ranks each take a part.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use weftline_analysis::samples::{CodeProfile, FunctionRow};
use weftline_analysis::{Explainer, Filter};
use weftline_model::{Sample, StackId};
use weftline_store::{ALL_TIME, Alone, Comm, Result, Trace};

use crate::buffers::{Buffer, SendStacks, copies};

/// No one sample stands for over 18 minutes, and so no sum overflows.
const MAX_WEIGHT: u64 = 1 << 40;

/// What is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counting {
    /// All samples.
    Samples,
    /// Those, and MPI's bytes and waiting.
    WithBuffers,
    /// The samples on the critical path.
    CriticalPath,
}

type Stacks = BTreeMap<StackId, BTreeMap<u32, u64>>;

/// The mean weight of a sample. Sums of weights are reported as numbers of such samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unit {
    weight: u64,
    samples: u64,
}

impl Unit {
    /// The whole samples in a weight, and what is left over, in a unit of its own.
    fn divide(self, weight: u64) -> (u64, u64) {
        let (scaled, all) = (u128::from(weight) * u128::from(self.samples), self.weight.max(1));
        ((scaled / u128::from(all)) as u64, (scaled % u128::from(all)) as u64)
    }

    /// The nearest number of samples.
    pub fn samples(self, weight: u64) -> u64 {
        let (whole, rest) = self.divide(weight);
        whole + u64::from(rest > self.weight / 2)
    }

    /// A profile in samples. The functions' own still add up to all, by the largest remainder method.
    pub fn profile(self, mut profile: CodeProfile) -> CodeProfile {
        let parts = Vec::from_iter(profile.functions.iter().map(|it| self.divide(it.own)));
        let mut order = Vec::from_iter(0..parts.len());
        order.sort_by_key(|&place| Reverse(parts[place].1));
        let lacking =
            self.samples(profile.total()).saturating_sub(parts.iter().map(|it| it.0).sum());
        for (rank, place) in (0..).zip(order) {
            let FunctionRow { own, inclusive, .. } = &mut profile.functions[place];
            let is_leaf = own == inclusive;
            *own = parts[place].0 + u64::from(rank < lacking);
            *inclusive = if is_leaf { *own } else { self.samples(*inclusive).max(*own) };
        }
        for (_, _, own, all) in &mut profile.paths {
            (*own, *all) = (self.samples(*own), self.samples(*all));
        }
        profile
    }
}

/// What a part of a trace holds, before any of it is charged to a variable.
#[derive(Default)]
pub struct Counted {
    /// Weights by stack, and then by process number.
    pub(crate) stacks: Stacks,
    pub(crate) unit: Unit,
    pub(crate) sends: FxHashMap<StackId, Buffer>,
    pub(crate) copies: Vec<Buffer>,
}

/// Another tool may have joined samples, so each of its counts as often as it holds the lightest.
fn unit_of_weight(trace: &Trace) -> Result<Option<u64>> {
    if trace.run().sampling.is_some() {
        return Ok(None);
    }
    let (mut least, mut most) = (u64::MAX, 0);
    trace.scan_samples(ALL_TIME, |Sample { weight, .. }| {
        (least, most) = (if weight > 0 { least.min(weight) } else { least }, most.max(weight));
        Ok(())
    })?;
    // So that no sum overflows.
    Ok(Some(least.max(most >> 24)))
}

impl Counted {
    /// All but [`Counting::Samples`] may build the part's graph of waits.
    pub fn of(trace: &Trace, filter: &Filter, counting: Counting) -> Result<Self> {
        Ok(Self::collectively(trace, filter, counting, &Alone)?.unwrap_or_default())
    }

    /// The same, called by all ranks of a communicator. Only the leader gets it.
    pub fn collectively(
        trace: &Trace,
        filter: &Filter,
        counting: Counting,
        comm: &dyn Comm,
    ) -> Result<Option<Self>> {
        let (selection, is_critical) = (filter.select(trace)?, counting == Counting::CriticalPath);
        let sends = if counting == Counting::WithBuffers { SendStacks::of(trace)? } else { None };
        let needs_waits = is_critical || sends.is_some();
        let explainer =
            if needs_waits { Explainer::collectively(trace, filter, comm)? } else { None };
        let (tracks, processes) = (trace.tracks()?, trace.processes()?);
        // For each track, its stretches of the path, the latest first.
        let mut legs = vec![Vec::new(); tracks.len()];
        if let Some((explainer, _)) = explainer.as_ref().filter(|_| is_critical) {
            explainer.each_leg(trace, |leg| legs[leg.track.index()].push((leg.start, leg.end)))?;
        }
        let (legs, unit, mut stacks) =
            (comm.broadcast(legs)?, unit_of_weight(trace)?, Stacks::new());
        let mut samples = 0;
        trace.share_samples(comm, &selection.interval, |sample| {
            let legs = &legs[sample.track.index()];
            let is_on_path = legs
                .get(legs.partition_point(|it| it.0 > sample.time))
                .is_some_and(|it| sample.time <= it.1);
            if selection.has_track(sample.track) && (is_on_path || !is_critical) {
                let process = processes[tracks[sample.track.index()].process.index()].number;
                let joined = unit.map(|unit| (sample.weight / unit).max(1));
                *stacks.entry(sample.stack).or_default().entry(process).or_default() +=
                    joined.unwrap_or(sample.weight.clamp(1, MAX_WEIGHT));
                samples += joined.unwrap_or(1);
            }
        })?;
        let Some((stacks, samples)) = comm.reduce((stacks, samples), add)? else { return Ok(None) };
        let unit = Unit { weight: stacks.values().flat_map(BTreeMap::values).sum(), samples };
        let mut counted = Self { stacks, unit, ..Self::default() };
        if let Some((sends, (explainer, _))) = sends.zip(explainer) {
            counted.sends = sends.totals(trace, &selection, &explainer)?;
        }
        if counting == Counting::WithBuffers {
            counted.copies.extend(copies(trace, &selection)?);
        }
        Ok(Some(counted))
    }
}

fn add((all, samples): &mut (Stacks, u64), (more, more_samples): (Stacks, u64)) {
    *samples += more_samples;
    for (stack, counts) in more {
        let sums = all.entry(stack).or_default();
        counts.into_iter().for_each(|(process, count)| *sums.entry(process).or_default() += count);
    }
}
