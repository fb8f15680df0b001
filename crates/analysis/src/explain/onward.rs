//! Replays a run's windows from the first to the last, each from where the one before has left the threads.

use rustc_hash::FxHashMap;
use weftline_model::{Point, Time, TrackId};

use super::graph::{Cause, Graph};
use super::saving::Saving;
use super::windows::Window;

/// What the earlier windows have changed.
#[derive(Default)]
pub struct Past {
    /// For each track, what is added to its time at their end.
    shifts: Vec<f64>,
    /// For each track in an open wait, for how long that has gone on since its causes were there.
    since_ready: Vec<u64>,
    /// The new times of the causes that later windows have.
    causes: FxHashMap<Point, f64>,
}

impl Past {
    pub fn shift(&self, track: usize) -> f64 {
        self.shifts.get(track).copied().unwrap_or(0.0)
    }

    /// From when an earlier window's cause lets a track's wait state go on.
    pub fn time_of(&self, cause: &Cause, track: usize, state: usize) -> f64 {
        let time = self.causes.get(&Point { track: cause.track, time: cause.time });
        let passed = self.since_ready.get(track).filter(|_| state == 0).unwrap_or(&0);
        time.unwrap_or(&(cause.time as f64)) + *passed as f64
    }
}

#[derive(Default)]
pub struct Onward {
    past: Past,
    /// The latest end of a track so far, before the change and after it.
    latest: (Time, f64),
    /// The run's length, once its last window is replayed.
    pub length: u64,
}

impl Onward {
    pub fn replay(&mut self, graph: &Graph, window: &Window, savings: Vec<Saving>) {
        let (start, end) = (graph.part.start, graph.end);
        // The next window tells when an open wait ends.
        let mut replay =
            graph.run(savings, &self.past, |line, cause| line.cut_at != Some(cause.until));
        let has_ended = |it: &Point| {
            graph.lines[it.track.index()].steps.end() < end && !graph.stands_by(it.track)
        };
        let mut ends = graph.last_points();
        ends.retain(|it| end == graph.part.end || has_ended(it));
        self.latest =
            replay.latest(ends, (self.latest.0.max(start), self.latest.1.max(start as f64)));
        self.length = (self.latest.1 - start as f64).round() as u64 + (end - self.latest.0);

        let tracks = (0..graph.lines.len() as u32).map(TrackId);
        let shifts =
            tracks.map(|track| replay.time(Point { track, time: end }) - end as f64).collect();
        let causes = Vec::from_iter(window.awaited.iter().map(|&it| (it, replay.time(it))));
        self.past.causes.extend(causes);
        self.past.shifts = shifts;
        self.past.since_ready.resize(graph.lines.len(), 0);
        for (since, line) in self.past.since_ready.iter_mut().zip(&graph.lines) {
            let ready =
                line.cut_at.and(line.wait_states.len().checked_sub(1)).map(|it| line.ready(it));
            *since = ready.map_or(0, |it| end - it + if it == graph.start { *since } else { 0 });
        }
    }
}
