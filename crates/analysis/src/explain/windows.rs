//! Cuts a long run into windows of time, so that only one window's graph is in memory.
//!
//! The windows are read from the last to the first, as delays and the critical path are followed. Each
//! learns from the one after it what its unfinished waits were for.

use weftline_model::{Point, Reason, Role, Time, TrackId, TrackKind};
use weftline_store::{Result, Trace};

use super::graph::Graph;
use super::polls::NAP;
use super::steps::Steps;

/// A window has about this many events,
const EVENTS: u64 = 1 << 20;
/// or this many for each track if that is more.
const EVENTS_A_TRACK: u64 = 1 << 14;
/// With samples it lasts at least this long, since few would name no function.
const SAMPLED_NS: u64 = 500_000_000;

/// A stretch of the part that is explained.
#[derive(Default)]
pub struct Window {
    pub start: Time,
    pub end: Time,
    /// The waits that go on at its end, once the next has been read.
    pub open: Vec<OpenWait>,
    /// The causes in it whose effects are in later windows.
    pub awaited: Vec<Point>,
}

/// What a thread waits for where two windows meet.
#[derive(Clone, Copy)]
pub struct OpenWait {
    track: TrackId,
    kind: Reason,
    cause: Point,
}

/// The windows between these times, which rise.
pub fn between(edges: &[Time]) -> Vec<Window> {
    edges.windows(2).map(|it| Window { start: it[0], end: it[1], ..Window::default() }).collect()
}

/// A task's chain, a device's queue and an activity's journey reach back any distance.
fn can_be_cut(trace: &Trace) -> Result<bool> {
    Ok(trace.task_totals()?.is_empty()
        && trace.run().places.is_none()
        && trace.tracks()?.iter().all(|it| it.kind != TrackKind::Stream))
}

/// The system maps far more of the file than is read, so that is handed back every few tracks.
pub fn release_before(trace: &Trace, track: TrackId) {
    if track.0.is_multiple_of(16) {
        trace.release_pages();
    }
}

/// Where to cut the time from `start` to `end`.
pub fn cuts(trace: &Trace, start: Time, end: Time) -> Result<Vec<Time>> {
    let tracks = trace.tracks()?.len() as u32;
    let most = EVENTS.max(EVENTS_A_TRACK * u64::from(tracks));
    if trace.run().events <= most || !can_be_cut(trace)? {
        return Ok(Vec::new());
    }
    let events = |from: Time, until: Time| {
        let own = (0..tracks).map(TrackId).map(|track| {
            release_before(trace, track);
            trace.events_near(track, &(from..=until))
        });
        own.sum::<Result<u64>>()
    };
    let (mut cuts, least) = (vec![start], if trace.has_samples() { SAMPLED_NS } else { 1 });
    let mut length = end - start;
    loop {
        let from = cuts[cuts.len() - 1];
        // Whole leaves are counted, and those at the edge are there however short the window is.
        let most = most.saturating_add(events(from, from)?);
        if end - from <= least + least / 8 || events(from, end)? <= most + most / 8 {
            return Ok(cuts.split_off(1));
        }
        let (mut short, mut long) = (0, end - from);
        // The last window's length is most often nearly right.
        let mut guesses = [length + length / 32, length - length / 32].into_iter();
        while long - short > (long / 16).max(1) {
            let guess = guesses.find(|it| short < *it && *it < long);
            let middle = guess.unwrap_or(short.midpoint(long));
            *if events(from, from + middle)? <= most { &mut short } else { &mut long } = middle;
        }
        length = short.max(least);
        cuts.push(from + length);
    }
}

impl Graph {
    /// Whether a step at the window's edge may be an interruption of the polling beside it.
    fn is_between_polls(&self, steps: &Steps, edge: usize, beside: usize) -> bool {
        let role = |node: &u32| self.roles.get(self.activities.code_region(*node) as usize);
        steps.nodes.get(beside).and_then(role) == Some(&Role::Poll)
            && !self.can_wait_in(steps.nodes[edge])
            && steps.times[edge + 1] - steps.times[edge] <= NAP
    }

    /// Ends the open waits with the window, before its causes are grouped.
    pub fn close_waits(&mut self, open: &[OpenWait]) {
        for &OpenWait { track, kind, cause } in open {
            let steps = &self.lines[track.index()].steps;
            let Some(last) = steps.nodes.len().checked_sub(1) else { continue };
            let step = match last.checked_sub(1) {
                Some(poll) if self.is_between_polls(steps, last, poll) => poll,
                _ => last,
            };
            if self.can_wait_in(steps.nodes[step]) {
                let time = steps.times[step + 1];
                self.lines[track.index()].cut_at = Some(time);
                self.add(
                    kind,
                    Point { time: cause.time.min(time), ..cause },
                    Point { track, time },
                );
            }
        }
    }

    /// The causes that lie in earlier windows.
    pub fn earlier_causes(&self) -> impl Iterator<Item = Point> {
        let causes = self.lines.iter().filter(|_| self.follows()).flat_map(|line| &line.causes);
        causes.filter(|it| it.time < self.start).map(|it| Point { track: it.track, time: it.time })
    }

    /// The waits that may have begun before the window.
    pub fn open_waits(&self) -> Vec<OpenWait> {
        let lines = (0..).map(TrackId).zip(&self.lines);
        let open = lines.filter_map(|(track, line)| {
            let (state, steps) = (line.wait_states.first()?, &line.steps);
            let polls =
                || steps.times.get(1) == Some(&state.begin) && self.is_between_polls(steps, 0, 1);
            let (latest, is_born) = (line.latest(0), state.end <= steps.start());
            let cause = Point { track: latest.track, time: latest.time };
            (!is_born && (state.begin <= self.start || polls())).then_some(OpenWait {
                track,
                kind: latest.kind,
                cause,
            })
        });
        open.collect()
    }
}
