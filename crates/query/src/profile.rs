//! Time by region, process and thread.

use weftline_analysis::Summary;
use weftline_model::Time;

use super::{Criteria, NoParameters, Subject};
use crate::error::Result;

replies! {
    pub struct Profile {
        /// One row a name.
        pub regions: Vec<RegionTime>,
        /// The names that instants have.
        instants: Vec<String>,
        processes: Vec<ProcessTime>,
        /// The idle time of each track.
        idle: Vec<Time>,
        /// The time for which each lived.
        elapsed: Vec<Time>,
        /// Those of the whole run.
        messages: u64,
        warnings: Vec<String>,
    }

    pub struct RegionTime {
        pub name: String,
        /// This and `longest` are null where the source does not hold them.
        calls: Option<u64>,
        inclusive: Time,
        exclusive: Time,
        longest: Option<Time>,
    }

    /// Both times are summed over the process's threads.
    pub struct ProcessTime {
        number: u32,
        world: Option<u32>,
        elapsed: Time,
        idle: Time,
    }
}

pub fn answer(subject: &Subject, criteria: &Criteria, _: NoParameters) -> Result<Profile> {
    let trace = &subject.trace;
    let summary = Summary::of_regions(trace, &criteria.selection(trace)?)?;
    let mut idle = vec![0; trace.tracks()?.len()];
    let mut elapsed = idle.clone();
    for row in &summary.per_thread {
        (idle[row.thread.index()], elapsed[row.thread.index()]) = (row.idle_ns, row.elapsed_ns);
    }
    let regions = summary.regions.into_iter().map(|row| RegionTime {
        name: row.name,
        calls: row.calls,
        inclusive: row.inclusive_ns,
        exclusive: row.exclusive_ns,
        longest: row.longest_ns,
    });
    let processes = summary.per_process.iter().map(|row| ProcessTime {
        number: row.process,
        world: row.world,
        elapsed: row.elapsed_ns,
        idle: row.idle_ns,
    });
    Ok(Profile {
        regions: regions.collect(),
        instants: summary.instants.into_iter().map(|row| row.name).collect(),
        processes: processes.collect(),
        idle,
        elapsed,
        messages: trace.matched_messages(),
        warnings: trace.run().warnings.clone(),
    })
}
