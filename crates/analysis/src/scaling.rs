//! Compares runs of one program at several sizes, by the method of the POP Centre of Excellence.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use weftline_store::{Result, Trace};

use crate::{Efficiency, Explainer, Filter, Share, Summary};

/// What grows by less than one part in this many of the smallest run's useful time is left out.
const LEAST_GROWTH: u64 = 200;

/// What one trace adds to the comparison.
pub struct ScalingInput {
    name: String,
    processes: u32,
    duration_ns: u64,
    start_up_ns: u64,
    efficiency: Efficiency,
    /// `None` without samples.
    functions: Option<Vec<Share>>,
    regions: Vec<Share>,
    waits: Vec<Share>,
}

/// A run's efficiencies, with the two that need another run to compare with.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ScaledEfficiency {
    /// Those of the run alone.
    #[serde(flatten)]
    pub own: Efficiency,
    /// The smallest run's useful time over this one's. In weak scaling both are for each thread.
    pub computation: f64,
    /// That, times the parallel efficiency.
    pub global: f64,
}

/// One run.
#[derive(Clone, Debug, Serialize)]
pub struct ScalingRun {
    /// The name of its trace.
    pub trace: String,
    /// How many processes it has.
    pub processes: u32,
    /// How many threads take part in its work.
    pub threads: u64,
    /// Its length.
    pub duration_ns: u64,
    /// How much of that went to starting and stopping MPI. No ratio includes it.
    pub start_up_ns: u64,
    /// How many times as fast as the smallest run it does its work.
    pub speedup: f64,
    /// Where the rest of the ideal speed-up went.
    pub efficiency: ScaledEfficiency,
}

/// Something that takes longer in the largest run than in the smallest.
#[derive(Clone, Debug, Serialize)]
pub struct Growth {
    /// A function, a region or a class of waiting.
    pub name: String,
    /// Its time in each run, over all threads. In weak scaling it is for each thread.
    pub ns: Vec<u64>,
}

/// Field names are the keys of `scaling --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Scaling {
    /// Whether the work grows with the threads.
    pub weak: bool,
    /// The smallest first.
    pub runs: Vec<ScalingRun>,
    /// The greatest growth first. They are regions, unless every run has samples.
    pub functions: Vec<Growth>,
    /// The same for the classes of waiting.
    pub waits: Vec<Growth>,
}

impl ScalingInput {
    /// `None` if the trace has no useful time.
    pub fn of(name: String, trace: &Trace, filter: &Filter) -> Result<Option<Self>> {
        let (explanation, summary) = (Explainer::of(trace, filter)?.1, Summary::of(trace, filter)?);
        let functions = summary
            .hot
            .functions
            .map(|all| all.into_iter().map(|it| Share { name: it.name, ns: it.self_ns }).collect());
        let regions = summary.regions.into_iter().filter(|it| !it.waits);
        Ok(explanation.efficiency.map(|efficiency| Self {
            name,
            processes: summary.processes,
            duration_ns: explanation.duration_ns,
            start_up_ns: explanation.start_up_ns,
            efficiency,
            functions,
            regions: regions.map(|it| Share { name: it.name, ns: it.exclusive_ns }).collect(),
            waits: explanation.waits,
        }))
    }
}

impl Scaling {
    /// `inputs` is not empty.
    pub fn of(mut inputs: Vec<ScalingInput>, weak: bool) -> Self {
        inputs.sort_by_key(|it| (it.efficiency.threads, it.processes));
        let (first, sharers) =
            (&inputs[0], |it: &ScalingInput| if weak { it.efficiency.threads } else { 1 });
        let run = |it: &ScalingInput| {
            let work = sharers(it) as f64 / sharers(first) as f64;
            let length = |it: &ScalingInput| (it.duration_ns - it.start_up_ns).max(1) as f64;
            let (own, least) = (it.efficiency, first.efficiency.useful_ns as f64);
            let computation = work * least / own.useful_ns.max(1) as f64;
            ScalingRun {
                trace: it.name.clone(),
                processes: it.processes,
                threads: own.threads,
                duration_ns: it.duration_ns,
                start_up_ns: it.start_up_ns,
                speedup: work * length(first) / length(it),
                efficiency: ScaledEfficiency {
                    own,
                    computation,
                    global: own.parallel * computation,
                },
            }
        };
        let growth = |of: &dyn Fn(&ScalingInput) -> &[Share]| {
            let mut times = BTreeMap::<&str, Vec<u64>>::new();
            for (place, input) in inputs.iter().enumerate() {
                for Share { name, ns } in of(input) {
                    let own =
                        &mut times.entry(name).or_insert_with(|| vec![0; inputs.len()])[place];
                    *own = own.saturating_add(ns / sharers(input));
                }
            }
            let grown = |it: &Growth| it.ns[it.ns.len() - 1].saturating_sub(it.ns[0]);
            let mut rows = Vec::from_iter(
                times.into_iter().map(|(name, ns)| Growth { name: name.into(), ns }),
            );
            rows.retain(|it| {
                grown(it) > first.efficiency.useful_ns / sharers(first) / LEAST_GROWTH
            });
            rows.sort_by_key(|it| Reverse(grown(it)));
            rows
        };
        let is_sampled = inputs.iter().all(|it| it.functions.is_some());
        Self {
            weak,
            runs: inputs.iter().map(run).collect(),
            functions: growth(&|it| {
                it.functions.as_ref().filter(|_| is_sampled).unwrap_or(&it.regions)
            }),
            waits: growth(&|it| &it.waits),
        }
    }
}
