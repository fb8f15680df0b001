//! How much CPU time a run had, and how much of it went unused.

use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::{Track, TrackKind};
use weftline_store::{Result, Trace};

use crate::ThreadRow;

/// What the run had to work with.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Capacity {
    /// The processors that its threads were allowed on, or `None` if the trace does not say.
    pub cores: Option<u32>,
    /// The threads that exist to run tasks, ran one, or were in a team.
    pub workers: u32,
    /// The length of the run, times the threads that could work at once.
    pub available_ns: u64,
    /// The fraction of that time in which they did not.
    pub idle_share: f64,
    /// The time in which they did. With more threads than cores it may be more than is available.
    #[serde(skip)]
    pub busy_ns: u64,
}

#[derive(Default)]
struct Host {
    cpus: Vec<(u32, u32)>,
    threads: u64,
    busy_ns: u64,
}

fn is_worker(track: &Track) -> bool {
    track.kind == TrackKind::Worker || track.runs_tasks
}

/// How many processors the ranges hold together.
pub(crate) fn count(ranges: &mut [(u32, u32)]) -> u64 {
    ranges.sort_unstable();
    let mut next = 0;
    let new = |&(first, last): &(u32, u32)| {
        let end = next.max(u64::from(last) + 1);
        end.saturating_sub(std::mem::replace(&mut next, end).max(first.into()))
    };
    ranges.iter().map(new).sum()
}

impl Capacity {
    /// Of a process with workers only those count, and of any other all its threads.
    pub(crate) fn of(trace: &Trace, threads: &[ThreadRow], duration_ns: u64) -> Result<Self> {
        let (tracks, processes) = (trace.tracks()?, trace.processes()?);
        let track = |row: &ThreadRow| &tracks[row.thread.index()];
        let (mut capacity, mut hosts) = (Self::default(), BTreeMap::<_, Host>::new());
        for rows in threads.chunk_by(|a, b| track(a).process == track(b).process) {
            let workers = rows.iter().filter(|row| is_worker(track(row))).count();
            capacity.workers += workers as u32;
            let host = hosts.entry(processes[track(&rows[0]).process.index()].host).or_default();
            let threads = rows.iter().filter(|row| row.kind.is_thread());
            for row in threads.filter(|row| workers == 0 || is_worker(track(row))) {
                host.cpus.extend(&track(row).cpus);
                host.threads += 1;
                host.busy_ns =
                    host.busy_ns.saturating_add(row.elapsed_ns.saturating_sub(row.idle_ns));
            }
        }
        let mut idle_ns = 0u64;
        for mut host in hosts.into_values() {
            let cores = Some(count(&mut host.cpus)).filter(|&cores| cores > 0);
            let available = duration_ns.saturating_mul(host.threads.min(cores.unwrap_or(u64::MAX)));
            if let Some(cores) = cores {
                capacity.cores = Some(capacity.cores.unwrap_or(0).saturating_add(cores as u32));
            }
            capacity.available_ns = capacity.available_ns.saturating_add(available);
            capacity.busy_ns = capacity.busy_ns.saturating_add(host.busy_ns);
            idle_ns = idle_ns.saturating_add(available.saturating_sub(host.busy_ns));
        }
        capacity.idle_share = idle_ns as f64 / capacity.available_ns.max(1) as f64;
        Ok(capacity)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn overlapping_ranges_count_once() {
        assert_eq!(super::count(&mut [(8, 9), (0, 3), (2, 5), (3, 3), (9, 9)]), 8);
    }
}
