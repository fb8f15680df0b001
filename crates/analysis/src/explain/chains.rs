//! The tasks' work, and their longest chain of spawns, dependencies and joins.
//!
//! Code outside tasks takes no time here, but passes on what its joins awaited.

use serde::Serialize;
use weftline_model::{Point, Time};

use super::steps::count_near;
use super::timetable::{Entry, What};

/// A task that resumes within this time after a join is taken to be the one that joined.
pub const RESUMPTION: u64 = 100_000;

/// What limits the tasks' speed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Parallelism {
    /// The time for which they ran.
    pub work_ns: u64,
    /// That of their longest chain of spawns, dependencies and joins.
    pub span_ns: u64,
    /// The one over the other: what no number of threads could beat.
    pub best_speedup: f64,
}

/// A track so far.
#[derive(Clone, Default)]
struct Past {
    /// Start, end, and the longest chain until the start.
    runs: Vec<(Time, Time, u64)>,
    /// The join that awaits the last of them.
    awaited_by: usize,
    /// End, and the longest chain that it awaited.
    joins: Vec<(Time, u64)>,
    /// Where the last search of the runs ended.
    hint: usize,
    /// When its last inputs came, and their longest chain.
    inputs: (Time, u64),
}

pub struct Chains {
    tracks: Vec<Past>,
    /// For each join, after a place for none.
    awaited: Vec<u64>,
    work_ns: u64,
    span_ns: u64,
}

impl Chains {
    pub fn new(tracks: usize, joins: usize) -> Self {
        let (tracks, awaited) = (vec![Past::default(); tracks], vec![0; joins + 1]);
        Self { tracks, awaited, work_ns: 0, span_ns: 0 }
    }

    #[inline]
    fn until(&mut self, Point { track, time }: Point) -> u64 {
        let Past { runs, joins, hint, .. } = &mut self.tracks[track.index()];
        *hint = count_near(runs, *hint, |it| it.0 <= time);
        match runs[..*hint].last().filter(|it| time <= it.1) {
            Some(run) => run.2.saturating_add(time - run.0),
            None => {
                let ended = count_near(joins, joins.len(), |it| it.0 <= time);
                joins[..ended].last().map_or(0, |it| it.1)
            }
        }
    }

    /// In the order of time. No later entry comes from before `reach`.
    #[inline]
    pub fn add(&mut self, entry: &Entry, reach: Time) {
        let (Point { track, time }, awaited) = (entry.at, entry.join as usize);
        if entry.what == What::Join {
            return self.join(entry.at, self.awaited[awaited]);
        }
        let before = if entry.from == entry.at { 0 } else { self.until(entry.from) };
        let past = &mut self.tracks[track.index()];
        let chain = before.max(if past.inputs.0 == time { past.inputs.1 } else { 0 });
        if entry.what == What::Input {
            past.inputs = (time, chain);
            return;
        }
        let joined =
            past.joins.last().filter(|it| entry.what == What::LaterRun && time - it.0 < RESUMPTION);
        let (chain, length) = (chain.max(joined.map_or(0, |it| it.1)), entry.end - time);
        if past.runs.len() == past.runs.capacity() {
            let old = past.runs.partition_point(|it| it.0 <= reach).saturating_sub(1);
            if old > past.runs.len() / 2 {
                past.runs.drain(..old);
            }
        }
        past.awaited_by = awaited;
        self.work_ns = self.work_ns.saturating_add(length);
        self.run(entry.at, entry.end, chain);
    }

    /// Adds a run, or the rest of one, that follows a chain.
    #[inline]
    fn run(&mut self, Point { track, time }: Point, end: Time, chain: u64) {
        let (past, whole) = (&mut self.tracks[track.index()], chain.saturating_add(end - time));
        past.runs.push((time, end, chain));
        self.awaited[past.awaited_by] = self.awaited[past.awaited_by].max(whole);
        self.span_ns = self.span_ns.max(whole);
    }

    fn join(&mut self, at: Point, awaited: u64) {
        let past = &mut self.tracks[at.track.index()];
        match past.runs.last() {
            // An `await` ends within a run.
            Some(&(start, end, chain)) if at.time < end => {
                self.run(at, end, awaited.max(chain.saturating_add(at.time - start)))
            }
            // Between runs, each join may be another task's.
            Some(_) => past.joins.push((at.time, awaited)),
            None => past.joins.push((at.time, awaited.max(past.joins.last().map_or(0, |it| it.1)))),
        }
    }

    pub fn parallelism(self) -> Option<Parallelism> {
        let Self { work_ns, span_ns, .. } = self;
        let best_speedup = work_ns as f64 / span_ns as f64;
        (span_ns > 0).then_some(Parallelism { work_ns, span_ns, best_speedup })
    }
}
