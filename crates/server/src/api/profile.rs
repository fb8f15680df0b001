//! Time by region, process and thread, over the whole run.

use weftline_analysis::{Filter, Summary};
use weftline_model::Time;

use super::{NoParameters, Subject};
use crate::refusal::Refusal;

replies! {
    pub struct Profile {
        /// One row a name.
        regions: Vec<RegionTime>,
        /// The names that instants have.
        instants: Vec<String>,
        processes: Vec<ProcessTime>,
        /// The idle time of each track.
        idle: Vec<Time>,
        messages: u64,
        warnings: Vec<String>,
    }

    pub struct RegionTime {
        name: String,
        calls: u64,
        inclusive: Time,
        exclusive: Time,
        longest: Time,
    }

    /// Both times are summed over the process's threads.
    pub struct ProcessTime {
        number: u32,
        world: Option<u32>,
        elapsed: Time,
        idle: Time,
    }
}

pub fn answer(subject: &Subject, _: NoParameters) -> Result<Profile, Refusal> {
    let summary = Summary::of(&subject.trace, &Filter::default())?;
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
        idle: summary.per_thread.iter().map(|row| row.idle_ns).collect(),
        messages: summary.messages.matched,
        warnings: summary.warnings,
    })
}
