//! Finds when a worker left the barrier that its records end in.
//!
//! A worker records leaving a region's last barrier only when it is next needed. After its last
//! region it never is, so the time comes from the primary thread's records.

use std::collections::hash_map::Entry;
use std::io;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use weftline_model::Time;
use weftline_spool::read::Process;
use weftline_spool::record::{PoolTally, Record, Worker};
use weftline_spool::stream::Visitor;

use super::timebase::Timebase;

/// When a pool's latest team ended, if a worker whose latest event was at `time` was in that team.
pub fn release(ends: &PoolTally, time: Time, timebase: &Timebase) -> Option<Time> {
    let [previous, latest] = [ends.previous, ends.latest].map(|it| timebase.cursor().time(it));
    (time <= latest && (ends.previous == 0 || previous < time)).then_some(latest)
}

/// The ends of a primary thread's teams by pool, each with the number of the latest last barrier.
#[derive(Default)]
struct Ends(FxHashMap<u32, (PoolTally, u64)>);

impl Visitor for Ends {
    type Error = io::Error;

    fn record(&mut self, record: &Record) -> io::Result<()> {
        if let Record::Join(join) = record
            && let Some(pool) = join.pool()
        {
            let (ends, barrier) = self.0.entry(pool).or_default();
            ends.add(join.time);
            *barrier = join.awaited;
        }
        Ok(())
    }
}

/// Those of a process's primary threads, by stream. Each is read when a worker first asks.
#[derive(Default)]
pub struct Pools(Mutex<FxHashMap<u32, Ends>>);

impl Pools {
    /// The ends of a worker's pool, and the number of its latest barrier.
    pub fn of(&self, worker: Worker, process: &Process) -> io::Result<Option<(PoolTally, u64)>> {
        let Some(stream) = process.streams.get(&worker.primary) else { return Ok(None) };
        let mut primaries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let ends = match primaries.entry(worker.primary) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let mut ends = Ends::default();
                stream.read(&|_| (), &mut ends)?;
                place.insert(ends)
            }
        };
        Ok(ends.0.get(&worker.pool).copied())
    }
}
