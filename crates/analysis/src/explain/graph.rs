//! The run as a graph. Each track is a chain of steps, and a *stop* on it is where it could not go
//! on until some *causes* had happened on others. Every cause is earlier than its stop's end, so the
//! order of time is an order of the graph, and it has no cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use weftline_model::{Point, Time, TrackId, TrackKind};
use weftline_store::{Result, Team, Trace};

use super::activities::Activities;
use super::steps::{Role, Steps, prefetch, roles};
use crate::Selection;

/// A cause may be this much later than its effect, since cores' clocks differ.
const SLACK: u64 = 5000;

/// Why a thread stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    LateSender,
    LateReceiver,
    Barrier,
    AllToAll,
    LateBroadcast,
    EarlyReduce,
    OneSided,
    Finalize,
    TeamBarrier,
    /// A thread has ended, and others that are joined with it have not.
    Ended,
    // The rest wait with nothing of their own to compare.
    IdleThreads,
    TaskInput,
    Lock,
    Join,
    // These are nobody's loss.
    Start,
    Dispatch,
}

impl Kind {
    /// How much a wait of this kind tells. Waiting for the end says less than any other.
    pub fn weight(self) -> f64 {
        if self == Self::Finalize { 0.05 } else { 1.0 }
    }
}

#[derive(Clone, Copy)]
pub struct Cause {
    /// When the thread went on.
    pub until: Time,
    pub time: Time,
    pub track: TrackId,
    /// Its meeting's number plus 1, or 0, in three bytes. Later meetings have only their last member.
    meeting: [u8; 3],
    pub kind: Kind,
}

impl Cause {
    pub fn meeting(&self) -> Option<usize> {
        let [a, b, c] = self.meeting;
        (u32::from_le_bytes([a, b, c, 0]) as usize).checked_sub(1)
    }
}

#[derive(Clone, Copy)]
pub struct Stop {
    pub begin: Time,
    pub end: Time,
    /// Where its causes begin among the track's. The latest is first.
    first: u32,
    /// What the thread was in.
    pub deed: u32,
}

#[derive(Default)]
pub struct Line {
    pub steps: Steps,
    pub stops: Vec<Stop>,
    pub causes: Vec<Cause>,
    /// Whether its waiting counts as lost.
    pub counts: bool,
    /// Whether it is there to work, and not to wait for those who do.
    pub works: bool,
}

impl Line {
    #[inline]
    pub fn latest(&self, stop: usize) -> &Cause {
        &self.causes[self.stops[stop].first as usize]
    }

    #[inline]
    pub fn causes_of(&self, stop: usize) -> &[Cause] {
        let end = self.stops.get(stop + 1).map_or(self.causes.len(), |next| next.first as usize);
        &self.causes[self.stops[stop].first as usize..end]
    }

    /// Prefetches the stop and the cause that lie so far from a stop's.
    #[inline(always)]
    pub fn prefetch(&self, stop: usize, distance: isize) {
        prefetch(&self.stops, stop.wrapping_add_signed(distance));
        prefetch(&self.causes, (self.stops[stop].first as usize).wrapping_add_signed(distance));
    }

    /// When a stop's waiting was over.
    #[inline]
    pub fn ready(&self, stop: usize) -> Time {
        self.stops[stop].begin.max(self.latest(stop).time)
    }

    /// Groups the causes that end one wait.
    fn find_stops(&mut self, activities: &Activities, roles: &[Role]) {
        let Self { steps, stops, causes, .. } = self;
        causes.sort_unstable_by_key(|cause| cause.until);
        let (mut hint, mut last_begin) = (0, None);
        for index in 0..causes.len() {
            let Cause { until, kind, time, .. } = causes[index];
            let step = steps.at(until.saturating_sub(1), &mut hint);
            let node = steps.nodes.get(step).copied().unwrap_or(0);
            let role = |step: usize| roles.get(activities.deed(steps.nodes[step]) as usize);
            let (mut begin, mut deed) = (until, activities.deed(node));
            if until <= steps.start() {
                (begin, deed) =
                    (if kind == Kind::Start { time } else { until }, activities.deed(0));
            } else if until > steps.end() {
                (begin, deed) = (steps.end(), activities.deed(0));
            } else if activities.is_waiting(node)
                || matches!(role(step), Some(Role::Init | Role::Finalize))
            {
                begin = steps.times[step];
                // The wait for a message may lie in a probe just before its receive.
                let probe = (step.saturating_sub(2)..step)
                    .find(|&it| matches!(role(it), Some(Role::Probe | Role::Poll)));
                if let Some(probe) =
                    probe.filter(|&it| kind == Kind::LateSender && time <= steps.times[it + 1])
                {
                    (begin, deed) = (steps.times[probe], activities.deed(steps.nodes[probe]));
                }
            }
            match stops.last_mut() {
                Some(stop) if last_begin == Some(begin) || stop.end == until => {
                    stop.end = until;
                    if (time, Reverse(kind))
                        > (
                            causes[stop.first as usize].time,
                            Reverse(causes[stop.first as usize].kind),
                        )
                    {
                        causes.swap(stop.first as usize, index);
                    }
                }
                last => {
                    let begin = begin.max(last.map_or(0, |stop| stop.end));
                    stops.push(Stop { begin, end: until, first: index as u32, deed });
                }
            }
            last_begin = Some(begin);
        }
    }
}

pub struct Graph {
    pub start: Time,
    pub end: Time,
    pub activities: Activities,
    pub roles: Vec<Role>,
    pub lines: Vec<Line>,
    /// Each meeting's arrivals.
    pub meetings: Vec<Box<[Point]>>,
    /// Every stop's track and place, by their ends.
    pub order: Vec<(u32, u32)>,
    /// The causes that came after their effects, and are left out.
    pub backwards: u64,
}

impl Graph {
    /// With steps, and no causes yet. Each rank reads some tracks, and only the leader gets the graph.
    pub fn load(trace: &Trace, selection: &Selection, team: &dyn Team) -> Result<Option<Self>> {
        let end = trace.run().duration.min(*selection.interval.end());
        let (start, tracks, roles) =
            (end.min(*selection.interval.start()), trace.tracks()?, roles(trace)?);
        let activities = Activities::new(trace)?;
        // Where no region says that it waits, another tool's threads rest between their spans.
        let all_idle = trace.run().source.is_some() && !trace.regions()?.iter().any(|it| it.waits);
        let (shared, own) = (Mutex::new(activities), team.share(tracks.len()));
        let line = |(id, track): (usize, &weftline_model::Track)| {
            let (id, life) = (TrackId(id as u32), track.start.max(start)..=track.end.min(end));
            let idles = all_idle || track.kind != TrackKind::Thread;
            let steps = (!life.is_empty() && own.contains(&id.index()))
                .then(|| Steps::of(trace, id, life, idles, &roles, &shared));
            let works = track.kind == TrackKind::Worker || track.runs_tasks;
            let counts =
                selection.has_track(id) && track.kind != TrackKind::Async && (works || !all_idle);
            Ok(Line {
                steps: steps.transpose()?.unwrap_or_default(),
                counts,
                works,
                ..Line::default()
            })
        };
        let mut lines: Vec<Line> =
            tracks.par_iter().enumerate().with_max_len(1).map(line).collect::<Result<_>>()?;
        let mut activities = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        if team.size() > 1 {
            gather_steps(&mut lines, &mut activities, team)?;
        }
        let (meetings, order) = Default::default();
        Ok((team.rank() == 0).then_some(Self {
            start,
            end,
            activities,
            roles,
            lines,
            meetings,
            order,
            backwards: 0,
        }))
    }

    /// Says that `effect` had to wait for `cause`.
    #[inline]
    pub fn add(&mut self, kind: Kind, cause: Point, effect: Point) {
        self.add_from(kind, cause, effect, None);
    }

    /// The same, where the cause is the last arrival at a meeting.
    #[inline]
    pub fn add_from(&mut self, kind: Kind, cause: Point, effect: Point, meeting: Option<usize>) {
        let is_there = |point: Point| !self.lines[point.track.index()].steps.nodes.is_empty();
        if cause.time > effect.time.saturating_add(SLACK) {
            self.backwards += 1;
        } else if cause.time >= self.start
            && effect.time <= self.end
            && is_there(cause)
            && is_there(effect)
        {
            let number = meeting.map(|it| it + 1).filter(|it| *it < 1 << 24).unwrap_or(0) as u32;
            let ([a, b, c, _], time) = (number.to_le_bytes(), cause.time.min(effect.time));
            let cause =
                Cause { until: effect.time, time, track: cause.track, meeting: [a, b, c], kind };
            self.lines[effect.track.index()].causes.push(cause);
        }
    }

    /// Once all causes are added.
    pub fn finish(&mut self) {
        self.lines.par_iter_mut().for_each(|line| line.find_stops(&self.activities, &self.roles));
        let next = |track: u32, stop: u32| {
            Some(Reverse((self.lines[track as usize].stops.get(stop as usize)?.end, track, stop)))
        };
        let mut heads: BinaryHeap<_> =
            (0..self.lines.len() as u32).filter_map(|it| next(it, 0)).collect();
        let mut order = Vec::with_capacity(self.lines.iter().map(|line| line.stops.len()).sum());
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((_, track, stop)) = *head;
            order.push((track, stop));
            prefetch(&self.lines[track as usize].stops, stop as usize + 4);
            match next(track, stop + 1) {
                Some(next) => *head = next,
                None => drop(PeekMut::pop(head)),
            }
        }
        self.order = order;
    }

    /// The deed that runs at a point, and its step's start and end.
    #[inline(always)]
    pub fn step_at(&self, point: Point, hint: &mut usize) -> Option<(u32, Time, Time)> {
        let steps = &self.lines[point.track.index()].steps;
        let step = steps.at(point.time, hint);
        steps.prefetch(step, [8, 16, 24, 32]);
        Some((
            self.activities.deed(*steps.nodes.get(step)?),
            steps.times[step],
            steps.times[step + 1],
        ))
    }

    /// How much of a stop's waiting is lost time.
    #[inline]
    pub fn loss(&self, track: usize, stop: usize) -> u64 {
        let line = &self.lines[track];
        let counts = match line.latest(stop).kind {
            Kind::Start | Kind::Dispatch => false,
            Kind::Join => line.counts && line.works,
            _ => line.counts,
        };
        if counts { line.ready(stop) - line.stops[stop].begin } else { 0 }
    }
}

fn gather_steps(lines: &mut [Line], activities: &mut Activities, team: &dyn Team) -> Result<()> {
    let own = team.share(lines.len());
    let (own, rest) = lines[own.start..].split_at_mut(own.len());
    let (outline, mut rest) = (activities.outline(), rest.iter_mut());
    let pack = |line: &mut Line| {
        line.steps.pack();
        std::mem::take(&mut line.steps)
    };
    team.funnel(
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
