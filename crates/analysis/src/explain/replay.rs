//! Runs the graph again with some time taken out, and follows its critical path.

use rayon::prelude::*;
use weftline_model::{Point, Reason, Role, Time, TrackId};

use super::activities::CodeRegion;
use super::column::Column;
use super::graph::{Cause, Graph, Line};
use super::onward::Past;
use super::saving::Saving;
use super::steps::count_near;

pub struct Replay<'a> {
    graph: &'a Graph,
    savings: Vec<Saving<'a>>,
    /// For each track and each wait state that is done, what is added to the times after it.
    shifts: Vec<Column<f64>>,
    past: &'a Past,
}

impl Replay<'_> {
    /// A point's time, had its track never waited any differently.
    #[inline]
    fn own(&mut self, track: usize, time: Time) -> f64 {
        time as f64 - self.savings[track].until(time)
    }

    #[inline]
    pub fn time(&mut self, Point { track, time }: Point) -> f64 {
        let (own, shifts) = (self.own(track.index(), time), &self.shifts[track.index()]);
        let wait_states = &self.graph.lines[track.index()].wait_states[..shifts.len()];
        own + shifts[..count_near(wait_states, wait_states.len(), |state| state.end <= time)]
            .last()
            .copied()
            .unwrap_or_else(|| self.past.shift(track.index()))
    }

    /// The latest of some points, before the change and after it.
    pub fn latest(&mut self, points: Vec<Point>, latest: (Time, f64)) -> (Time, f64) {
        points.into_iter().fold(latest, |all, it| (all.0.max(it.time), all.1.max(self.time(it))))
    }
}

/// How far back the critical path has been followed.
#[derive(Clone, Copy, Default)]
pub enum Reached {
    /// Not at all.
    #[default]
    End,
    /// To the start of a window, on this track.
    Edge(TrackId),
    Start,
}

/// A stretch of the critical path.
#[derive(Clone, Copy, Debug)]
pub struct Leg {
    /// Where it runs.
    pub track: TrackId,
    /// From when.
    pub start: Time,
    /// Until when.
    pub end: Time,
}

impl Graph {
    /// The run's length, had each track saved so much. Tasks stay on their threads, in their order.
    pub fn replay<'a>(&'a self, saving: impl Fn(usize) -> Saving<'a> + Sync + Send) -> u64 {
        self.replay_with((0..self.lines.len()).into_par_iter().map(saving).collect(), |_| true)
    }

    /// How much shorter the run is with this length.
    pub fn gain(&self, length: u64) -> u64 {
        (self.end - self.start).saturating_sub(length)
    }

    /// The run's length, had no thread had to wait for the causes that are chosen.
    pub fn replay_without(&self, is_chosen: impl Fn(&Cause) -> bool) -> u64 {
        let savings = self.lines.iter().map(|_| Saving::default()).collect();
        self.replay_with(savings, |cause| !is_chosen(cause))
    }

    /// The same with a saving for each track, and only the causes that it keeps.
    pub fn replay_with<'a>(
        &'a self,
        savings: Vec<Saving<'a>>,
        keeps: impl Fn(&Cause) -> bool,
    ) -> u64 {
        let past = Past::default();
        let mut replay = self.run(savings, &past, |_, cause| keeps(cause));
        let (old, new) = replay.latest(self.last_points(), (self.start, self.start as f64));
        (new - self.start as f64).round() as u64 + (self.end - old)
    }

    pub fn run<'a>(
        &'a self,
        savings: Vec<Saving<'a>>,
        past: &'a Past,
        keeps: impl Fn(&Line, &Cause) -> bool,
    ) -> Replay<'a> {
        let shifts =
            self.lines.iter().map(|line| Column::with_capacity(line.wait_states.len())).collect();
        let mut replay = Replay { graph: self, savings, shifts, past };
        let mut met = Column::filled(f64::NAN, self.instances.len());
        for &(track, state) in &self.order {
            let (track, state) = (track as usize, state as usize);
            let line = &self.lines[track];
            let is_born = line.wait_states[state].end <= line.steps.start();
            let mut ready = match is_born {
                true => f64::MIN,
                false => {
                    replay.own(track, line.wait_states[state].begin)
                        + replay.shifts[track].last().copied().unwrap_or_else(|| past.shift(track))
                }
            };
            for cause in line.causes_of(state).iter().filter(|it| is_born || keeps(line, it)) {
                ready = ready.max(match cause.instance() {
                    Some(number) if met[number].is_nan() => {
                        met[number] = self
                            .arrivals_at(number)
                            .iter()
                            .map(|it| replay.time(*it))
                            .fold(f64::MIN, f64::max);
                        met[number]
                    }
                    Some(number) => met[number],
                    None if cause.time < self.start => past.time_of(cause, track, state),
                    None => replay.time(Point { track: cause.track, time: cause.time }),
                });
            }
            let shift = ready - replay.own(track, line.ready(state));
            replay.shifts[track].push(shift);
        }
        replay
    }

    /// Where each track's last step ends, unless that is being idle, being parked or the tool's own.
    fn ends(&self) -> impl Iterator<Item = Point> {
        let has_real = self.lines.iter().any(|line| line.is_real && !line.steps.nodes.is_empty());
        let lines = (0..).map(TrackId).zip(&self.lines);
        // One whose wait is open goes on when another lets it.
        let lines = lines
            .filter(move |(_, line)| (line.is_real || !has_real) && !line.awaits_next_window());
        let is_passive = |node: u32| {
            matches!(
                self.roles.get(self.activities.code_region(node) as usize),
                Some(Role::Tool | Role::Blocked)
            )
        };
        lines.filter_map(move |(track, line)| {
            let busy = line.steps.nodes.iter().rposition(|&node| node != 0 && !is_passive(node))?;
            Some(Point { track, time: line.steps.times[busy + 1] })
        })
    }

    /// Whether a thread takes no part in a runtime. It may be a helper that only ends with the process.
    pub fn stands_by(&self, track: TrackId) -> bool {
        let line = &self.lines[track.index()];
        let is_unmarked = |node: &u32| {
            let code_region = self.activities.code_region(*node) as usize;
            self.activities.waits[code_region]
                || !matches!(self.activities.code_regions[code_region], CodeRegion::Span(_))
        };
        (line.only_watches || line.steps.nodes.iter().all(is_unmarked))
            && line.wait_states.iter().enumerate().all(|(place, state)| {
                let is_family =
                    |it: &Cause| matches!(it.kind, Reason::Start | Reason::Join | Reason::Ended);
                self.roles.get(state.code_region as usize) == Some(&Role::Blocked)
                    || line.causes_of(place).iter().all(is_family)
            })
    }

    /// The ends that decide the run's. Those who stand by are taken to end a fixed time after them.
    pub fn last_points(&self) -> Vec<Point> {
        let is_timer = |it: &Point| {
            let line = &self.lines[it.track.index()];
            line.is_helper && line.life.wait_ns < line.life.total() / 2
        };
        let active: Vec<_> = self.ends().filter(|it| !self.stands_by(it.track)).collect();
        if active.is_empty() { self.ends().filter(|it| !is_timer(it)).collect() } else { active }
    }

    /// From its end to its start. It changes track wherever it meets a wait.
    pub fn critical_path(&self, reached: Reached, mut visit: impl FnMut(Leg)) -> Reached {
        let last = match reached {
            Reached::End => self.last_points().into_iter().max_by_key(|it| it.time),
            Reached::Edge(track) => Some(Point { track, time: self.end }),
            Reached::Start => None,
        };
        let Some(Point { mut track, time: mut end }) = last else { return reached };
        if let Some(later) = self.ends().filter(|it| it.time > end).max_by_key(|it| it.time) {
            visit(Leg { track: later.track, start: end, end: later.time });
        }
        // Each wait state is passed once, so it ends even where causes and effects share a time.
        let mut left: Vec<usize> = self.lines.iter().map(|line| line.wait_states.len()).collect();
        loop {
            let (line, left) = (&self.lines[track.index()], &mut left[track.index()]);
            let jumps = |state: usize| {
                let (own, cause) = (line.wait_states[state], line.latest(state));
                let waited = cause.time > own.begin || own.end <= line.steps.start();
                own.end <= end && waited && cause.kind != Reason::Ended
            };
            let Some(state) = (0..*left).rfind(|&state| jumps(state)) else {
                let start = line.steps.start().clamp(self.start, end);
                visit(Leg { track, start, end });
                return if start == self.start { Reached::Edge(track) } else { Reached::Start };
            };
            let cause = line.latest(state);
            visit(Leg { track, start: cause.time.max(self.start), end });
            if cause.time < self.start {
                return Reached::Edge(cause.track);
            }
            (*left, track, end) = (state, cause.track, cause.time);
        }
    }
}
