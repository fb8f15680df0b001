//! The run as a graph. Each track is a chain of steps, and a *wait state* on it is where it could not go
//! on until some *causes* had happened on others. Every cause is earlier than its wait state's end, so the
//! order of time is an order of the graph, and it has no cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use weftline_model::{Dependency, Point, Reason, Role, Time, TrackId, TrackKind};
use weftline_store::{Comm, Result, Trace};

use super::activities::Activities;
use super::column::Column;
use super::steps::{Steps, prefetch, roles};
use super::windows::{Window, release_before};
use crate::{Selection, ThreadTime};

/// A cause may be this much later than its effect, since cores' clocks differ.
const SLACK: u64 = 5000;

/// A thread that is signalled is back within this time, if it has a processor.
const WAKING: u64 = 300_000;

/// How much a wait for this reason tells. Waiting for the end says less than any other.
pub fn weight(reason: Reason) -> f64 {
    if reason == Reason::Finalize { 0.05 } else { 1.0 }
}

#[derive(Clone, Copy)]
pub struct Cause {
    /// When the thread went on.
    pub until: Time,
    pub time: Time,
    pub track: TrackId,
    /// Its instance's number plus 1, or 0, in three bytes. Later instances have only their last member.
    instance: [u8; 3],
    pub kind: Reason,
}

impl Cause {
    pub fn instance(&self) -> Option<usize> {
        let [a, b, c] = self.instance;
        (u32::from_le_bytes([a, b, c, 0]) as usize).checked_sub(1)
    }
}

#[derive(Clone, Copy)]
pub struct WaitState {
    pub begin: Time,
    pub end: Time,
    /// Where its causes begin among the track's. The latest is first.
    first: u32,
    /// What the thread was in.
    pub code_region: u32,
}

#[derive(Default)]
pub struct Line {
    pub steps: Steps,
    pub wait_states: Column<WaitState>,
    pub causes: Column<Cause>,
    /// When it began a send, while a message that it had asked of that track was not yet sent.
    pub exchanges: Column<(Time, TrackId)>,
    /// Whether its waiting counts as lost.
    pub counts: bool,
    /// Whether it is there to work, and not to wait for those who do.
    pub works: bool,
    /// Whether it is parked or asleep for so much of its life that it only stands by for others.
    pub is_helper: bool,
    /// Whether it launches work on a device. PyTorch has no span for such a thread's wait for autograd.
    pub feeds_device: bool,
    /// Whether it launches nothing beside threads that do, and waits for nothing, as NCCL's watchdog.
    pub only_watches: bool,
    /// Whether it often stays in a wait long after its signal. It then waits for the condition's mutex.
    pub is_held_back: bool,
    /// Where its time went in the part that is explained, if it counts.
    pub time: ThreadTime,
    /// How much of its work there lies between the polls of a loop, and so is waiting.
    pub between_polls: u64,
    /// The same as `time` for its whole life.
    pub life: ThreadTime,
    /// Whether it is a thread or a stream, and not a row that repeats or describes their work.
    pub is_real: bool,
    /// Where its last wait state ends, if that goes on in the next window.
    pub cut_at: Option<Time>,
}

impl Line {
    #[inline]
    pub fn latest(&self, state: usize) -> &Cause {
        &self.causes[self.wait_states[state].first as usize]
    }

    #[inline]
    pub fn causes_of(&self, state: usize) -> &[Cause] {
        let end =
            self.wait_states.get(state + 1).map_or(self.causes.len(), |next| next.first as usize);
        &self.causes[self.wait_states[state].first as usize..end]
    }

    /// Prefetches the wait state and the cause that lie so far from a wait state's.
    #[inline(always)]
    pub fn prefetch(&self, state: usize, distance: isize) {
        prefetch(&self.wait_states, state.wrapping_add_signed(distance));
        prefetch(
            &self.causes,
            (self.wait_states[state].first as usize).wrapping_add_signed(distance),
        );
    }

    /// When a wait state's waiting was over.
    #[inline]
    pub fn ready(&self, state: usize) -> Time {
        self.wait_states[state].begin.max(self.latest(state).time)
    }

    /// Whether its last wait's cause is still to come at the end of the window.
    pub fn awaits_next_window(&self) -> bool {
        let last = self.wait_states.len().checked_sub(1);
        self.cut_at.is_some_and(|end| last.is_none_or(|it| self.ready(it) >= end))
    }

    /// The stretch for which a wait went on after its signal, if that is long.
    pub fn overdue(&self, state: usize) -> Option<(Time, Time)> {
        let (ready, end) = (self.ready(state), self.wait_states[state].end);
        (self.latest(state).kind == Reason::Signal && end - ready > WAKING).then_some((ready, end))
    }

    /// Groups the causes that end one wait.
    fn find_wait_states(&mut self, activities: &Activities, roles: &[Role], is_cut: bool) {
        let Self { steps, wait_states, causes, exchanges, feeds_device, .. } = self;
        causes.sort_unstable_by_key(|cause| cause.until);
        let (mut hint, mut last_begin, mut last_step) = (0, None, None);
        for index in 0..causes.len() {
            let Cause { until, kind, time, .. } = causes[index];
            let step = steps.at(until.saturating_sub(1), &mut hint);
            let node = steps.nodes.get(step).copied().unwrap_or(0);
            let role = |step: usize| roles.get(activities.code_region(steps.nodes[step]) as usize);
            let (mut begin, mut code_region) = (until, activities.code_region(node));
            if until <= steps.start() {
                (begin, code_region) =
                    (if kind == Reason::Start { time } else { until }, activities.code_region(0));
            } else if until > steps.end() {
                (begin, code_region) = (steps.end(), activities.code_region(0));
            } else if activities.is_waiting(node)
                || kind == Reason::Device
                || (kind == Reason::Join && *feeds_device)
                || matches!(role(step), Some(Role::Init | Role::Finalize))
            {
                let mut first = step;
                // The wait for a message may lie in a probe just before its receive.
                let probe = (step.saturating_sub(2)..step)
                    .find(|&it| matches!(role(it), Some(Role::Probe | Role::Poll)));
                if let Some(probe) =
                    probe.filter(|&it| kind == Reason::LateSender && time <= steps.times[it + 1])
                {
                    (first, code_region) = (probe, activities.code_region(steps.nodes[probe]));
                }
                begin = match role(first) {
                    // One loop may end with several causes.
                    Some(Role::Poll) if last_step == Some(first) => last_begin.unwrap_or(until),
                    Some(Role::Poll) => steps.join_polls(
                        first,
                        &activities.sleeps,
                        wait_states.last().map_or(0, |it| it.end),
                        is_cut,
                    ),
                    _ => steps.times[first],
                };
                last_step = Some(first);
            }
            // A thread of Python that gets a lock must then get the GIL, which is part of that wait.
            let follows_lock = |state: &WaitState| {
                until - state.end < WAKING && activities.awaits_lock(state.code_region)
            };
            if kind == Reason::Signal
                && (activities.awaits_lock(code_region)
                    || wait_states.last().is_some_and(follows_lock))
            {
                causes[index].kind = Reason::Lock;
            }
            match wait_states.last_mut() {
                Some(state) if last_begin == Some(begin) || state.end == until => {
                    if state.begin == state.end {
                        state.code_region = code_region;
                    }
                    state.end = until;
                    let (place, first) = (state.first as usize, causes[state.first as usize]);
                    if (time, Reverse(kind)) > (first.time, Reverse(first.kind)) {
                        causes.swap(place, index);
                    }
                    // A call that waits both for sends and for receives waits for a late sender.
                    let is_send =
                        |it: &Cause| it.kind == Reason::LateSender && it.time > state.begin;
                    if causes[place].kind == Reason::LateReceiver && is_send(&causes[index]) {
                        causes[place].kind = Reason::LateSender;
                    }
                }
                last => {
                    let begin = begin.max(last.map_or(0, |state| state.end));
                    wait_states.push(WaitState {
                        begin,
                        end: until,
                        first: index as u32,
                        code_region,
                    });
                }
            }
            last_begin = Some(begin);
        }
        // Whichever call of an exchange blocks, the peer is late with its send.
        exchanges.sort_unstable();
        for state in wait_states.iter().filter(|_| !exchanges.is_empty()) {
            let cause = &mut causes[state.first as usize];
            if cause.kind == Reason::LateReceiver
                && exchanges.binary_search(&(state.begin, cause.track)).is_ok()
            {
                cause.kind = Reason::LateSender;
            }
        }
        *exchanges = Column::default();
    }
}

/// The stretch of a run that is selected.
pub fn part_of(trace: &Trace, selection: &Selection) -> Range<Time> {
    let end = trace.run().duration.min(*selection.interval.end());
    end.min(*selection.interval.start())..end
}

pub struct Graph {
    pub start: Time,
    pub end: Time,
    /// The part that is explained, of which this may be a window.
    pub part: Range<Time>,
    pub activities: Activities,
    pub roles: Vec<Role>,
    pub lines: Vec<Line>,
    /// Where each instance's arrivals end among all.
    pub instances: Column<usize>,
    pub arrivals: Column<Point>,
    /// Every wait state's track and place, by their ends.
    pub order: Column<(u32, u32)>,
    /// The causes that came after their effects, and are left out.
    pub backwards: u64,
    /// How many cores the threads may use. It is infinite if that is not known.
    pub cores: f64,
    /// Whether `spare` judges the waits for signals, by how many threads work meanwhile.
    pub finds_spare: bool,
    /// The same for locks, where their holders are hidden behind condition variables.
    pub spare_locks: bool,
}

impl Graph {
    /// With steps, and no causes yet. Each rank reads some tracks, and only the leader gets the graph.
    pub fn load(
        trace: &Trace,
        selection: &Selection,
        window: &Window,
        comm: &dyn Comm,
    ) -> Result<Option<Self>> {
        let (&Window { start, end, .. }, tracks, roles) = (window, trace.tracks()?, roles(trace)?);
        let (activities, part) = (Activities::new(trace)?, part_of(trace, selection));
        let firsts = activities.firsts(trace)?;
        // Where the source records no waits, threads are taken to rest between their spans.
        let all_idle = !trace.abilities()?.waits;
        // But a thread that feeds a device is at work there, since its waits are calls.
        let streams = tracks.iter().filter(|it| it.kind == TrackKind::Stream);
        let hosts = rustc_hash::FxHashSet::from_iter(streams.map(|it| it.process));
        let (shared, own) = (Mutex::new(activities), comm.share(tracks.len()));
        let line = |(id, track): (usize, &weftline_model::Track)| {
            let (id, life) = (TrackId(id as u32), track.start.max(start)..=track.end.min(end));
            if (start..end) != part {
                release_before(trace, id);
            }
            let idles =
                (all_idle && !hosts.contains(&track.process)) || track.kind != TrackKind::Thread;
            let steps = (!life.is_empty() && own.contains(&id.index()))
                .then(|| Steps::of(trace, id, life, idles, (&roles, &firsts), &shared));
            let works = track.kind == TrackKind::Worker || track.runs_tasks;
            let counts = selection.has_track(id) && track.kind.is_thread() && (works || !all_idle);
            Ok(Line {
                steps: steps.transpose()?.unwrap_or_default(),
                counts,
                works,
                is_real: track.kind.is_thread() || track.kind == TrackKind::Stream,
                ..Line::default()
            })
        };
        let mut lines: Vec<Line> =
            tracks.par_iter().enumerate().with_max_len(1).map(line).collect::<Result<_>>()?;
        let mut activities = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        if comm.size() > 1 {
            gather_steps(&mut lines, &mut activities, comm)?;
        }
        let (instances, arrivals, order) = Default::default();
        Ok((comm.rank() == 0).then_some(Self {
            start,
            end,
            part,
            activities,
            roles,
            lines,
            instances,
            arrivals,
            order,
            backwards: 0,
            cores: f64::INFINITY,
            finds_spare: false,
            spare_locks: false,
        }))
    }

    /// Whether another window comes before it.
    pub fn follows(&self) -> bool {
        self.start > self.part.start
    }

    /// Whether it has all of the part.
    pub fn is_alone(&self) -> bool {
        (self.start..self.end) == self.part
    }

    /// Whether a thread at this node may be waiting for others.
    pub fn can_wait_in(&self, node: u32) -> bool {
        let role = self.roles.get(self.activities.code_region(node) as usize);
        self.activities.is_waiting(node) || matches!(role, Some(Role::Init | Role::Finalize))
    }

    /// Says that `effect` had to wait for `cause`.
    #[inline]
    pub fn add(&mut self, kind: Reason, cause: Point, effect: Point) {
        self.add_from(Dependency::new(kind, cause, effect), None);
    }

    /// The same, where the cause is the last arrival at an instance.
    #[inline]
    pub fn add_from(&mut self, dependency: Dependency, instance: Option<usize>) {
        let Dependency { reason: kind, cause, effect, .. } = dependency;
        let is_there = |point: Point| !self.lines[point.track.index()].steps.nodes.is_empty();
        let is_ours = effect.time <= self.end && (effect.time > self.start || !self.follows());
        if cause.time > effect.time.saturating_add(SLACK) {
            self.backwards += u64::from(is_ours);
        } else if cause.time >= self.part.start
            && is_ours
            && (is_there(cause) || cause.time < self.start)
            && is_there(effect)
        {
            let number = instance.map(|it| it + 1).filter(|it| *it < 1 << 24).unwrap_or(0) as u32;
            let ([a, b, c, _], time) = (number.to_le_bytes(), cause.time.min(effect.time));
            let cause =
                Cause { until: effect.time, time, track: cause.track, instance: [a, b, c], kind };
            self.lines[effect.track.index()].causes.push(cause);
        }
    }

    /// Once all causes are added.
    pub fn finish(&mut self) {
        let is_cut = !self.is_alone();
        self.lines
            .par_iter_mut()
            .for_each(|line| line.find_wait_states(&self.activities, &self.roles, is_cut));
        let next = |track: u32, state: u32| {
            Some(Reverse((
                self.lines[track as usize].wait_states.get(state as usize)?.end,
                track,
                state,
            )))
        };
        let mut heads: BinaryHeap<_> =
            (0..self.lines.len() as u32).filter_map(|it| next(it, 0)).collect();
        let mut order =
            Column::with_capacity(self.lines.iter().map(|line| line.wait_states.len()).sum());
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((_, track, state)) = *head;
            order.push((track, state));
            prefetch(&self.lines[track as usize].wait_states, state as usize + 4);
            match next(track, state + 1) {
                Some(next) => *head = next,
                None => drop(PeekMut::pop(head)),
            }
        }
        self.order = order;
    }

    pub fn arrivals_at(&self, instance: usize) -> &[Point] {
        let start = instance.checked_sub(1).map_or(0, |before| self.instances[before]);
        &self.arrivals[start..self.instances[instance]]
    }

    /// The code region that runs at a point, and its step's start and end.
    #[inline(always)]
    pub fn step_at(&self, point: Point, hint: &mut usize) -> Option<(u32, Time, Time)> {
        let steps = &self.lines[point.track.index()].steps;
        let step = steps.at(point.time, hint);
        steps.prefetch(step, [8, 16, 24, 32]);
        Some((
            self.activities.code_region(*steps.nodes.get(step)?),
            steps.times[step],
            steps.times[step + 1],
        ))
    }

    /// How much of a wait state's waiting is lost time.
    #[inline]
    pub fn loss(&self, track: usize, state: usize) -> u64 {
        let line = &self.lines[track];
        let counts = match line.latest(state).kind {
            Reason::Start | Reason::Dispatch | Reason::Device => false,
            Reason::Join => line.counts && line.works,
            _ => line.counts && !line.is_helper,
        };
        if counts { line.ready(state) - line.wait_states[state].begin } else { 0 }
    }

    /// How much of that is charged to the delays that caused it.
    #[inline]
    pub fn charge(&self, track: usize, state: usize) -> u64 {
        let is_spare = match self.lines[track].latest(state).kind {
            Reason::Signal => self.finds_spare,
            Reason::Lock => self.spare_locks,
            _ => false,
        };
        if is_spare { 0 } else { self.loss(track, state) }
    }
}

fn gather_steps(lines: &mut [Line], activities: &mut Activities, comm: &dyn Comm) -> Result<()> {
    let own = comm.share(lines.len());
    let (own, rest) = lines[own.start..].split_at_mut(own.len());
    let (outline, mut rest) = (activities.outline(), rest.iter_mut());
    let pack = |line: &mut Line| {
        line.steps.pack();
        std::mem::take(&mut line.steps)
    };
    comm.funnel(
        || (outline, own.iter_mut().map(pack).collect()),
        |(outline, all): (Vec<_>, Vec<Steps>)| {
            let numbers = activities.adopt(&outline);
            for (steps, line) in all.into_iter().zip(&mut rest) {
                line.steps = steps;
                line.steps.unpack(&numbers);
            }
        },
    )
}
