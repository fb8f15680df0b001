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
use weftline_spool::record::{Join, PoolAccumulator, Record, Worker};
use weftline_spool::stream::Visitor;

use super::timebase::{Cursor, Timebase};

/// When a pool's latest team ended, if a worker whose latest event was at `time` was in that team.
pub fn release(ends: &PoolAccumulator, time: Time, timebase: &Timebase) -> Option<Time> {
    let [previous, latest] = [ends.previous, ends.latest].map(|it| timebase.cursor().time(it));
    (time <= latest && (ends.previous == 0 || previous < time)).then_some(latest)
}

/// The ends of a primary thread's teams by pool, each with the number of the latest last barrier.
#[derive(Default)]
struct Ends(FxHashMap<u32, (PoolAccumulator, u64)>);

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

/// Finds the first of a pool's last barriers to end at or after a time.
struct FirstEnd<'a> {
    pool: u32,
    time: Time,
    clock: Cursor<'a>,
    found: Option<Join>,
}

impl Visitor for FirstEnd<'_> {
    type Error = io::Error;

    fn record(&mut self, record: &Record) -> io::Result<()> {
        if let (Record::Join(join), None) = (*record, &self.found)
            && join.pool() == Some(self.pool)
            && self.clock.time(join.time) >= self.time
        {
            self.found = Some(Join { label: 0, ..join });
        }
        Ok(())
    }
}

/// Those of a process's primary threads, by stream. Each is read when a worker first asks.
#[derive(Default)]
pub struct Pools(Mutex<FxHashMap<u32, Ends>>);

impl Pools {
    /// The end of the last barrier of the team that a worker was in at `time`.
    pub fn last_barrier(
        &self,
        worker: Worker,
        time: Time,
        process: &Process,
        timebase: &Timebase,
    ) -> io::Result<Option<Join>> {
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
        let Some(&(ends, awaited)) = ends.0.get(&worker.pool) else { return Ok(None) };
        drop(primaries);
        if release(&ends, time, timebase).is_some() {
            return Ok(Some(Join { time: ends.latest, awaited, label: 0 }));
        }
        // A worker that was dismissed, and had not yet ended, is of an earlier team.
        let mut first = FirstEnd { pool: worker.pool, time, clock: timebase.cursor(), found: None };
        if time <= first.clock.time(ends.previous) {
            stream.read(&|_| (), &mut first)?;
        }
        Ok(first.found)
    }
}
