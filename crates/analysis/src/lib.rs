//! Answers questions about a trace. Everything here is written against the model, and so serves
//! every source of traces alike.

mod alike;
mod capacity;
mod clocks;
mod devices;
mod diff;
mod events;
mod explain;
mod filter;
mod flame;
mod graph;
mod messages;
mod occupancy;
mod resources;
mod rows;
pub mod samples;
mod scaling;
mod scan;
mod stuck;
mod summary;
mod task_times;
mod tasks;
mod time;
mod transfers;
mod tree;
mod tuning;
pub mod units;

use std::collections::HashMap;

use rayon::prelude::*;
use weftline_model::{LabelId, RegionId, Site, SiteId};
use weftline_store::{Result, Trace};

pub use alike::{Likeness, Odd};
pub use capacity::Capacity;
pub use clocks::ClockRow;
pub use devices::DeviceRow;
pub use diff::{Change, Diff, DiffRow, SenderRow};
pub use events::{Binning, Events, Histogram, Key, Listing, LitMessages, LitTrack, Tail, key_of};
pub use explain::{
    Assessment, ChainLink, Code, CriticalPath, Culprit, Efficiency, Explainer, Explanation,
    Finding, IdleRegion, Iterations, JoinRow, Leg, Parallelism, ProcessShare, Share, Verdict,
    short_name,
};
pub use filter::{Filter, Selection};
pub use flame::call_paths;
pub use graph::{TaskGraph, TypeEdge};
pub use messages::{Messages, Pair};
pub use occupancy::Occupancy;
pub use resources::{FileRow, LockRow, Resources};
pub use rows::{CounterRow, InstantRow, ProcessRow, RegionRow, ThreadRow};
pub use scaling::{Growth, ScaledEfficiency, Scaling, ScalingInput, ScalingRun};
pub use stuck::{Stuck, StuckRow};
pub use summary::Summary;
pub use task_times::{Dot, Scatter, TaskTimes};
pub use tasks::{TaskTypeRow, Tasks};
pub use time::{Part, ThreadTime};
pub use transfers::{REST, TransferRow, transfers};
pub use tree::NodeRow;
pub use tuning::{KnobRow, Setting, TuningRow};

/// For each region, the first that has its name.
pub fn first_of_name(trace: &Trace) -> Result<Vec<RegionId>> {
    let mut firsts = HashMap::new();
    let regions = (0..).map(RegionId).zip(trace.regions()?);
    Ok(regions.map(|(id, region)| *firsts.entry(&region.name).or_insert(id)).collect())
}

/// For each label, the first that differs from it at most in its call path.
pub fn first_of_site(trace: &Trace) -> Result<Vec<LabelId>> {
    let (sites, mut firsts) = (trace.sites()?, HashMap::new());
    let place = |site: SiteId| Site { path: None, ..sites[site.index()].clone() };
    let labels = (0..).map(LabelId).zip(trace.labels()?);
    Ok(labels
        .map(|(id, it)| *firsts.entry((it.region, it.site.map(place))).or_insert(id))
        .collect())
}

/// Divides tracks or the like into a few parts for each core.
fn shares<T: Sync>(items: &[T]) -> impl ParallelIterator<Item = &[T]> {
    items.par_chunks(items.len().div_ceil(4 * rayon::current_num_threads()).max(1))
}
