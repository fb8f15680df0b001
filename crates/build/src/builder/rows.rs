//! Lays async spans out in rows, so that those of different ids do not seem to nest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use weftline_model::{ProcessId, Track, TrackId, TrackKind};

use super::places::Places;
use crate::Result;

/// With more ids open at once in a process, they share its rows.
const MAX_ROWS: usize = 256;

#[derive(Default)]
struct Pool {
    rows: Vec<TrackId>,
    free: BinaryHeap<Reverse<TrackId>>,
    /// How often a row had to be shared.
    shared: usize,
}

#[derive(Default)]
pub struct Rows {
    pools: FxHashMap<ProcessId, Pool>,
    users: FxHashMap<TrackId, u64>,
}

impl Rows {
    /// The first free row of a process.
    pub fn take(&mut self, process: ProcessId, places: &mut Places) -> Result<TrackId> {
        let pool = self.pools.entry(process).or_default();
        let row = if let Some(Reverse(row)) = pool.free.pop() {
            row
        } else if pool.rows.len() < MAX_ROWS {
            let name = format!("async {}", pool.rows.len() + 1);
            let row = places.add_track(Track {
                process,
                name,
                kind: TrackKind::Async,
                ..Track::default()
            })?;
            pool.rows.push(row);
            row
        } else {
            pool.shared += 1;
            pool.rows[pool.shared % MAX_ROWS]
        };
        *self.users.entry(row).or_default() += 1;
        Ok(row)
    }

    pub fn release(&mut self, row: TrackId, places: &Places) {
        let users = self.users.entry(row).or_default();
        *users -= 1;
        if *users == 0 {
            self.pools
                .entry(places.tracks[row.index()].process)
                .or_default()
                .free
                .push(Reverse(row));
        }
    }
}
