//! Counts samples by stack and process. A communicator's ranks each count a part.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use weftline_analysis::{Explainer, Filter};
use weftline_model::{Sample, StackId};
use weftline_store::{ALL_TIME, Alone, Comm, Result, Trace};

use crate::buffers::{Buffer, SendStacks, copies};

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

/// What a part of a trace holds, before any of it is charged to a variable.
#[derive(Default)]
pub struct Counted {
    /// By stack, and then by process number.
    pub(crate) stacks: Stacks,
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
            explainer.each_leg(|leg| legs[leg.track.index()].push((leg.start, leg.end)));
        }
        let (legs, unit, mut stacks) =
            (comm.broadcast(legs)?, unit_of_weight(trace)?, Stacks::new());
        trace.share_samples(comm, &selection.interval, |sample| {
            let legs = &legs[sample.track.index()];
            let is_on_path = legs
                .get(legs.partition_point(|it| it.0 > sample.time))
                .is_some_and(|it| sample.time <= it.1);
            if selection.has_track(sample.track) && (is_on_path || !is_critical) {
                let process = processes[tracks[sample.track.index()].process.index()].number;
                *stacks.entry(sample.stack).or_default().entry(process).or_default() +=
                    unit.map_or(1, |unit| (sample.weight / unit).max(1));
            }
        })?;
        let Some(stacks) = comm.reduce(stacks, add)? else { return Ok(None) };
        let mut counted = Self { stacks, ..Self::default() };
        if let Some((sends, (explainer, _))) = sends.zip(explainer) {
            counted.sends = sends.totals(trace, &selection, &explainer)?;
        }
        if counting == Counting::WithBuffers {
            counted.copies.extend(copies(trace, &selection)?);
        }
        Ok(Some(counted))
    }
}

fn add(all: &mut Stacks, more: Stacks) {
    for (stack, counts) in more {
        let sums = all.entry(stack).or_default();
        counts.into_iter().for_each(|(process, count)| *sums.entry(process).or_default() += count);
    }
}
