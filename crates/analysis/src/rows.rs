//! The rows of a summary's lists.

use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::{Category, Role, TrackId, TrackKind};

/// The spans of one name, over all threads.
#[derive(Clone, Debug, Serialize)]
pub struct RegionRow {
    /// The name.
    pub name: String,
    /// How many began. `None` if the source does not count them.
    pub calls: Option<u64>,
    /// Their time. One inside another of its name adds nothing.
    pub inclusive_ns: u64,
    /// Their time less that of the spans inside them.
    pub exclusive_ns: u64,
    /// The longest. `None` if the source has only totals.
    pub longest_ns: Option<u64>,
    /// What being in them means.
    pub role: Role,
    /// The kind of work.
    pub category: Category,
    /// Whether their exclusive time is idle time.
    pub waits: bool,
    /// What perf events counted in their exclusive time, where no time is left out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub perf: BTreeMap<String, u64>,
}

/// The instants of one name.
#[derive(Clone, Debug, Serialize)]
pub struct InstantRow {
    /// The name.
    pub name: String,
    /// How many.
    pub count: u64,
}

/// The finite values of the counters of one name, over all processes.
#[derive(Clone, Debug, Serialize)]
pub struct CounterRow {
    /// The name.
    pub name: String,
    /// The unit, or empty.
    pub unit: String,
    /// How many values.
    pub samples: u64,
    /// The least.
    pub min: f64,
    /// Their mean.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
    /// Their sum, unless they are levels or rates.
    pub total: Option<f64>,
    /// Their standard deviation, as a whole population.
    pub stddev: f64,
}

/// One process.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ProcessRow {
    /// Its rank or number.
    pub process: u32,
    /// Its launch of MPI.
    pub world: Option<u32>,
    /// Its program.
    pub name: String,
    /// How many threads it has.
    pub threads: u32,
    /// How long its threads lived, summed.
    pub elapsed_ns: u64,
    /// How much of that they waited for others.
    pub idle_ns: u64,
    /// Its variables that bear on speed, such as `OMP_NUM_THREADS`.
    pub settings: BTreeMap<String, String>,
}

/// One thread.
#[derive(Clone, Debug, Serialize)]
pub struct ThreadRow {
    /// Its process's rank or number.
    pub process: u32,
    /// Its process's launch of MPI.
    pub world: Option<u32>,
    /// Its number in the whole trace.
    pub thread: TrackId,
    /// Its name, or empty.
    pub name: String,
    /// How long it lived.
    pub elapsed_ns: u64,
    /// How much of that it waited for others, or as a worker or a stream was in no span.
    pub idle_ns: u64,
    /// What it stands for.
    pub kind: TrackKind,
    /// The processors that it could run on, as ranges with both ends.
    pub cpus: Vec<(u32, u32)>,
    /// The NUMA node that it was last on.
    pub numa_node: Option<u32>,
}
