//! The stacks that each thread was seen at while it did not wait: its samples, its sleeps and its I/O.

use std::collections::hash_map::Entry;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weftline_model::{LabelId, Role, Sample, Site, StackId, Time, TrackId};
use weftline_store::{Result, Trace};

use super::activities::{path_of, region_of};
use super::column::Column;
use super::graph::{Graph, Line};
use crate::samples::{frames, is_idle, is_runtime};

/// Where a run can have more samples than this, one in every few stands for them.
const MAX_SAMPLES: u64 = 4_000_000;
/// The usual time between two samples.
const PERIOD: u64 = 5_000_000;

#[derive(Clone, Copy)]
pub struct Sampled {
    pub time: Time,
    pub stack: StackId,
    pub node: u32,
    pub weight: f32,
}

/// A sleep, or I/O.
#[derive(Clone, Copy)]
pub struct Pause {
    pub start: Time,
    pub end: Time,
    pub label: LabelId,
    pub stack: Option<StackId>,
    pub node: u32,
    pub is_io: bool,
}

/// One thread's, in the order of time.
#[derive(Default)]
pub struct Evidence {
    pub samples: Column<Sampled>,
    pub pauses: Column<Pause>,
    /// The starts and ends of the stretches in which it spun, in a library that records no waits.
    pub spins: Column<(Time, Time)>,
}

/// Time by stack.
#[derive(Default)]
pub struct Weights {
    pub stacks: FxHashMap<StackId, f64>,
    pub samples: u64,
    pub sampled: f64,
    pub paused: f64,
    pub io: f64,
}

impl Evidence {
    /// For each track.
    pub fn of_all(trace: &Trace, graph: &Graph) -> Result<Vec<Self>> {
        let busy = graph.lines.iter().map(|line| line.life.work_ns).fold(0, u64::saturating_add);
        let share = (graph.end - graph.start) as f64 / trace.run().duration.max(1) as f64;
        let stride = 1 + (busy as f64 * share) as u64 / PERIOD / MAX_SAMPLES;
        let lines = graph.lines.par_iter().enumerate();
        let of = |idle: &mut _, (track, line): (usize, &Line)| match line.steps.nodes.is_empty() {
            true => Ok(Self::default()),
            false => Self::of(trace, graph, TrackId(track as u32), stride, idle),
        };
        lines.map_init(FxHashMap::default, of).collect()
    }

    fn of(
        trace: &Trace,
        graph: &Graph,
        track: TrackId,
        stride: u64,
        idle: &mut FxHashMap<StackId, (bool, bool)>,
    ) -> Result<Self> {
        let (steps, mut hint) = (&graph.lines[track.index()].steps, 0);
        let (mut samples, mut pauses, mut count) = (Column::default(), Column::default(), 0);
        let life = steps.start()..=steps.end();
        trace.scan_track_samples(track, &life, 0, |Sample { time, stack, weight, .. }| {
            count += 1;
            if count % stride == 0 {
                let node = steps.nodes[steps.at(time, &mut hint)];
                samples.push(Sampled { time, stack, node, weight: weight as f32 * stride as f32 });
            }
        })?;
        // A source with no waits has threads that are in no span, and work all the same.
        let has_gaps = trace.abilities()?.waits;
        samples.retain(|it| !graph.activities.is_waiting(it.node) || (it.node == 0 && !has_gaps));
        samples.sort_unstable_by_key(|it| it.time);
        let (mut spins, mut last) = (Column::default(), steps.start());
        for sample in &samples {
            let (is_idle, is_in_runtime) = match idle.entry(sample.stack) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let sites = frames(trace, sample.stack)?;
                    let innermost =
                        sites.iter().find(|it| !it.is_system() && !it.is_in(&["libweftline"]));
                    // The waits of MPI and OpenMP are recorded, so their other samples are overhead.
                    let is_overhead = |it: &&Site| is_runtime(it) && !it.is_in(&["libhpx"]);
                    *new.insert((is_idle(&sites), innermost.is_some_and(is_overhead)))
                }
            };
            let start = sample.time.saturating_sub(sample.weight as u64).max(last);
            spins.extend((is_idle && !is_in_runtime).then_some((start, sample.time)));
            last = sample.time;
        }
        samples.retain(|it| !idle[&it.stack].0);
        for &(label, start, end) in &steps.pauses {
            let (node, stack) = (steps.nodes[steps.at(start, &mut hint)], path_of(trace, label)?);
            let is_io = region_of(trace, label)?.role == Role::Io;
            pauses.push(Pause { start, end, label, stack, node, is_io });
        }
        Ok(Self { samples, pauses, spins })
    }

    /// Adds what was seen after `from` and until `until`, in the nodes that count.
    pub fn weigh(&self, from: Time, until: Time, counts: impl Fn(u32) -> bool, into: &mut Weights) {
        let samples = &self.samples[self.samples.partition_point(|it| it.time <= from)..];
        for sample in samples.iter().take_while(|it| it.time <= until).filter(|it| counts(it.node))
        {
            *into.stacks.entry(sample.stack).or_default() += f64::from(sample.weight);
            (into.samples, into.sampled) =
                (into.samples + 1, into.sampled + f64::from(sample.weight));
        }
        let pauses = &self.pauses[self.pauses.partition_point(|it| it.end <= from)..];
        for pause in pauses.iter().take_while(|it| it.start < until).filter(|it| counts(it.node)) {
            let time = pause.end.min(until).saturating_sub(pause.start.max(from)) as f64;
            into.io += f64::from(pause.is_io) * time;
            if let Some(stack) = pause.stack {
                *into.stacks.entry(stack).or_default() += time;
                into.paused += time;
            }
        }
    }
}
