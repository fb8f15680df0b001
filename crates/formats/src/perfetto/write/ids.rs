//! The numbers that tell processes, threads and tracks apart.

use rustc_hash::FxHashSet;
use weftline_model::{ProcessId, TrackId};
use weftline_store::Trace;

use crate::Result;

pub struct Ids {
    /// By process.
    pub pids: Vec<i32>,
    /// By track.
    pub tids: Vec<i64>,
    /// The greatest uuid so far.
    last: u64,
}

/// Perfetto knows a thread by its tid alone, and takes 0 for the kernel's idle task.
fn are_usable(mut ids: impl Iterator<Item = u32>) -> bool {
    let mut seen = FxHashSet::default();
    ids.all(|id| id as i32 > 0 && seen.insert(id))
}

impl Ids {
    /// The system's own, unless some are missing or, as between hosts, the same.
    pub fn of(trace: &Trace) -> Result<Self> {
        let (processes, tracks) = (trace.processes()?, trace.tracks()?);
        let threads = tracks.iter().filter(|track| track.kind.is_thread());
        let pids = match are_usable(processes.iter().map(|process| process.pid)) {
            true => processes.iter().map(|process| process.pid as i32).collect(),
            false => (1..).take(processes.len()).collect::<Vec<_>>(),
        };
        let first = pids.iter().max().map_or(1, |&pid| i64::from(pid) + 1);
        let tids = match are_usable(threads.map(|track| track.tid)) {
            true => tracks.iter().map(|track| track.tid.into()).collect(),
            false => (first..).take(tracks.len()).collect(),
        };
        Ok(Self { pids, tids, last: (processes.len() + tracks.len()) as u64 })
    }

    pub fn of_process(&self, process: ProcessId) -> u64 {
        u64::from(process.0) + 1
    }

    pub fn of_track(&self, track: TrackId) -> u64 {
        self.pids.len() as u64 + u64::from(track.0) + 1
    }

    /// A uuid for any other track.
    pub fn fresh(&mut self) -> u64 {
        self.last += 1;
        self.last
    }
}
