//! Finds the causes in a trace's links and syncs, and those that its calls only imply.

use std::collections::{BTreeMap, BTreeSet};

use weftline_model::{
    Arrival, Dependency, Link, LinkKind, Point, ProcessId, Reason, Role, Sync, Time, Track,
    TrackId, TrackKind,
};
use weftline_store::{Result, Trace};

use super::activities::{is_collective_io, region_of};
use super::column::Column;
use super::coverage::Setup;
use super::graph::Graph;
use super::patterns::SmallSends;
use super::steps::Call;
use super::tasks::{TaskFacts, TaskGatherer};

/// MPI libraries hold a sender of this many bytes until its receiver is there.
const LARGE: u64 = 64 << 10;
/// A receive that is posted this long before its send may be part of an exchange,
const LONG_WAIT: u64 = 20_000;
/// whose own send is then within this many steps.
const EXCHANGE: usize = 8;
/// The thread that opens a team is sought among this many.
const MAX_TEAM: usize = 1024;

/// What was met on the way.
#[derive(Default)]
pub struct Gathered {
    pub unmatched: u64,
    pub ambiguous: u64,
    pub setup: Setup,
    pub small: SmallSends,
}

struct Finder<'a> {
    graph: &'a mut Graph,
    tracks: &'a [Track],
    hints: Vec<usize>,
    gathered: Gathered,
    tasks: TaskGatherer,
    /// For each thread, when it made another, or with that one's end, when it joined it.
    families: BTreeMap<TrackId, Vec<(Time, Option<Point>)>>,
    /// The processes whose links say who released each lock.
    with_locks: BTreeSet<ProcessId>,
    /// The threads that another has joined.
    joined: BTreeSet<TrackId>,
}

pub fn gather(trace: &Trace, graph: &mut Graph) -> Result<(Gathered, TaskFacts)> {
    let (tracks, interval) = (trace.tracks()?, graph.start..=graph.end);
    let ((gathered, families, with_locks, joined), tasks) =
        (Default::default(), TaskGatherer::new(graph));
    let mut finder = Finder {
        graph,
        tracks,
        hints: vec![0; tracks.len()],
        gathered,
        tasks,
        families,
        with_locks,
        joined,
    };
    trace.scan_links(interval.clone(), |link| {
        finder.link(&link);
        Ok(())
    })?;
    let regions = trace.regions()?;
    trace.scan_syncs(interval, |sync| {
        finder.sync(regions[sync.region.index()].role, &sync);
        Ok(())
    })?;
    finder.ends_of_threads();
    let (mut calls, knows_holders) = (BTreeMap::<_, Column<_>>::new(), trace.run().has_resources);
    for (id, track) in (0..).map(TrackId).zip(tracks) {
        let world = trace.processes()?[track.process.index()].world;
        for call in std::mem::take(&mut finder.graph.lines[id.index()].steps.calls) {
            let group = match call.role {
                Role::Init | Role::Finalize => (call.role, world.unwrap_or(u32::MAX)),
                Role::Io if !is_collective_io(region_of(trace, call.label)?) => continue,
                Role::Io => (call.role, world.unwrap_or(u32::MAX)),
                Role::Parallel => (call.role, track.process.0),
                _ if knows_holders || finder.with_locks.contains(&track.process) => continue,
                _ => (Role::LockWait, track.process.0),
            };
            calls.entry(group).or_default().push((id, call));
        }
    }
    for ((role, _), calls) in calls {
        match role {
            Role::Init | Role::Finalize => finder.start_or_stop(role, &calls),
            Role::Io => finder.collective_io(&calls),
            Role::Parallel => finder.teams(calls),
            _ => finder.locks(calls),
        }
    }
    let Finder { graph, gathered, tasks, .. } = finder;
    Ok((gathered, tasks.gather(trace, graph)?))
}

impl Finder<'_> {
    #[inline]
    fn step_at(&mut self, point: Point) -> Option<(u32, Time, Time)> {
        self.graph.step_at(point, &mut self.hints[point.track.index()])
    }

    /// Whether no other window has the point.
    fn is_in_window(&self, Point { time, .. }: Point) -> bool {
        let Graph { start, end, part, .. } = &*self.graph;
        (time > *start || *start == part.start) && (time <= *end || *end == part.end)
    }

    #[inline]
    fn link(&mut self, link: &Link) {
        let Some(dependency @ Dependency { reason, cause: from, effect: to, .. }) =
            link.dependency(self.tracks)
        else {
            let is_ours = link.from.or(link.to).is_none_or(|it| self.is_in_window(it));
            self.gathered.unmatched += u64::from(link.kind == LinkKind::Message && is_ours);
            return;
        };
        if reason == Reason::TaskInput {
            return self.tasks.add_input(from, to);
        }
        if reason == Reason::Join {
            self.joined.insert(from.track);
            // A clock may be too coarse to tell the end of a team's last barrier from the join after it.
            let step = self.step_at(Point { time: to.time.saturating_sub(1), ..to });
            let role =
                step.and_then(|(code_region, ..)| self.graph.roles.get(code_region as usize));
            if role == Some(&Role::TeamBarrier) {
                return;
            }
        }
        self.graph.add_from(dependency, None);
        match link.kind {
            LinkKind::Message => self.message(link, from, to),
            LinkKind::Spawn => self.families.entry(from.track).or_default().push((from.time, None)),
            LinkKind::Dependency => {
                self.families.entry(to.track).or_default().push((to.time, Some(from)))
            }
            _ if reason == Reason::Lock => {
                self.with_locks.insert(self.tracks[to.track.index()].process);
            }
            _ => {}
        }
    }

    #[inline]
    fn message(&mut self, link: &Link, from: Point, to: Point) {
        self.gathered.ambiguous += u64::from(link.ambiguous && self.is_in_window(to));
        if let Some(posted) = link.posted.filter(|it| it.saturating_add(LONG_WAIT) < from.time) {
            self.exchange(Point { time: posted, ..to }, from, to.time);
        }
        let may_have_waited = link.posted.is_some_and(|it| it > from.time || link.bytes >= LARGE);
        if !may_have_waited && link.bytes > SmallSends::MOST_BYTES {
            return;
        }
        let Some((code_region, start, end)) = self.step_at(from) else { return };
        let is_earlier = from.time < self.graph.start;
        // Only a send that has blocked since the window before can be the first step of this one.
        let goes_on = || self.graph.roles.get(code_region as usize) == Some(&Role::Send);
        if is_earlier && !(self.graph.follows() && (link.released.is_some() || goes_on())) {
            return;
        }
        let blocked = self.graph.activities.waits[code_region as usize].then_some(end);
        if let Some(dependency) = link.on_receiver(blocked).filter(|_| may_have_waited) {
            self.graph.add_from(dependency, None);
        }
        if link.bytes <= SmallSends::MOST_BYTES && !is_earlier {
            self.gathered.small.add(from, to.track, end - start);
        }
    }

    /// Notes a blocking send between a receive's posting and its end, if its message was still to be sent.
    fn exchange(&mut self, posted: Point, sent: Point, received: Time) {
        let Graph { lines, roles, activities, .. } = &mut *self.graph;
        let line = &mut lines[posted.track.index()];
        let (steps, first) =
            (&line.steps, line.steps.at(posted.time, &mut self.hints[posted.track.index()]));
        for step in
            (first..steps.nodes.len()).take(EXCHANGE).filter(|&it| steps.times[it + 1] < received)
        {
            let role = roles.get(activities.code_region(steps.nodes[step]) as usize);
            if role == Some(&Role::Send) && steps.times[step] < sent.time {
                line.exchanges.push((steps.times[step], sent.track));
            }
        }
    }

    fn sync(&mut self, role: Role, sync: &Sync) {
        if let (Some(scope), [first, ..]) = (sync.scope, &sync.members[..]) {
            self.tasks.add_join(scope, sync, first);
        }
        let Some(kind) = sync.reason(role) else { return };
        // In a team's barrier, a thread has come only once it has run its last task there.
        let come = |it: &Arrival| {
            let last = (kind == Reason::TeamBarrier)
                .then(|| self.step_at(Point { track: it.track, time: it.left.saturating_sub(1) }));
            let since = last.flatten().map(|(code_region, start, end)| {
                if self.graph.activities.waits[code_region as usize] { start } else { end }
            });
            Point { track: it.track, time: since.unwrap_or(0).min(it.left).max(it.arrived) }
        };
        let arrivals = sync.members.iter().map(come).collect();
        self.meet(kind, sync, arrivals);
    }

    fn meet(&mut self, kind: Reason, sync: &Sync, mut arrivals: Box<[Point]>) {
        arrivals.sort_unstable_by_key(|point| point.time);
        let number = self.graph.instances.len();
        sync.each_dependency(kind, &arrivals, self.tracks, |dependency, is_on_all| {
            self.graph.add_from(dependency, is_on_all.then_some(number));
        });
        let earliest = if self.graph.follows() { self.graph.start } else { 0 };
        self.graph
            .arrivals
            .extend(arrivals.iter().map(|it| Point { time: it.time.max(earliest), ..*it }));
        self.graph.instances.push(self.graph.arrivals.len());
    }

    fn meet_in(&mut self, kind: Reason, calls: &[(TrackId, Call)]) {
        let arrivals =
            calls.iter().map(|&(track, call)| Point { track, time: call.start }).collect();
        let member = |&(track, call): &(TrackId, Call)| Arrival {
            track,
            arrived: call.start,
            left: call.end,
            ..Arrival::default()
        };
        let sync = Sync { members: calls.iter().map(member).collect(), ..Sync::default() };
        self.meet(kind, &sync, arrivals);
    }

    fn start_or_stop(&mut self, role: Role, calls: &[(TrackId, Call)]) {
        let starts = calls.iter().map(|it| it.1.start);
        let (first, last) = (starts.clone().min().unwrap_or(0), starts.max().unwrap_or(0));
        let (setup, end) = (&mut self.gathered.setup, calls.iter().map(|(_, call)| call.end).max());
        let start = if role == Role::Init { first } else { last };
        setup.lateness = setup.lateness.max(last - start);
        setup.stretches.push((start.max(self.graph.start), end.unwrap_or(0).min(self.graph.end)));
        self.meet_in(if role == Role::Init { Reason::Start } else { Reason::Finalize }, calls);
    }

    /// Ranks met in their nth calls, if none left before all had come. Their I/O began only then.
    fn collective_io(&mut self, calls: &[(TrackId, Call)]) {
        let ranks = Vec::from_iter(calls.chunk_by(|a, b| a.0 == b.0));
        let count = ranks.iter().map(|it| it.len()).min().filter(|_| ranks.len() > 1);
        for nth in 0..count.unwrap_or(0) {
            let calls = Vec::from_iter(ranks.iter().map(|it| it[nth]));
            let last = calls.iter().map(|it| it.1.start).max().unwrap_or(0);
            if calls.iter().all(|it| it.1.end >= last) {
                self.meet_in(Reason::AllToAll, &calls);
                for (track, call) in calls {
                    let pauses = &mut self.graph.lines[track.index()].steps.pauses;
                    let own = pauses.partition_point(|it| it.2 < call.end);
                    pauses.get_mut(own).into_iter().for_each(|it| it.1 = last.clamp(it.1, it.2));
                }
            }
        }
    }

    /// A worker enters a team's region once the thread that opens it has.
    fn teams(&mut self, mut calls: Column<(TrackId, Call)>) {
        calls.sort_unstable_by_key(|(track, call)| (call.start, *track, call.end));
        let (mut opened, mut workers) = (BTreeMap::new(), BTreeMap::new());
        let tracks = self.tracks;
        let is_worker = |track: TrackId| tracks[track.index()].kind == TrackKind::Worker;
        let mut open_until = BTreeMap::new();
        for (place, &(track, Call { label, start, end, .. })) in calls.iter().enumerate() {
            let entry = Point { track, time: start };
            if !is_worker(track) {
                open_until.insert(label, end);
            } else if open_until.get(&label).is_none_or(|until| *until <= start) {
                // It may get in before the thread that woke it does.
                let mut later =
                    calls[place..].iter().take(MAX_TEAM).take_while(|it| it.1.start < end);
                if let Some(&(track, call)) =
                    later.find(|it| it.1.label == label && !is_worker(it.0))
                {
                    opened.insert(label, Point { track, time: start });
                    open_until.insert(label, call.end);
                }
            }
            let was_idle = self
                .step_at(Point { track, time: start.saturating_sub(1) })
                .is_none_or(|it| it.1 >= start || self.graph.activities.waits[it.0 as usize]);
            match opened.get(&label).or(opened.values().max_by_key(|it: &&Point| it.time)) {
                Some(&opener) if is_worker(track) && was_idle => {
                    self.graph.add(Reason::IdleThreads, opener, entry);
                    let born = Point { track, time: self.graph.lines[track.index()].steps.start() };
                    if workers.insert(track, opener.track).is_none() {
                        let maker = Point { time: opener.time.min(born.time), ..opener };
                        self.graph.add(Reason::Start, maker, born);
                    }
                }
                _ => drop(opened.insert(label, entry)),
            }
        }
        // After the last region they idle for as long as their opener goes on, unless it awaits their end.
        workers.retain(|worker, _| !self.joined.contains(worker));
        for (worker, track) in workers {
            let time = self.graph.lines[track.index()].steps.end();
            let time = time.min(self.graph.lines[worker.index()].steps.end());
            self.graph.add(
                Reason::IdleThreads,
                Point { track, time },
                Point { track: worker, time },
            );
        }
    }

    /// In released traces and in some other tools', a lock has no identity. A wait is then taken to
    /// end by the last release within it.
    fn locks(&mut self, mut calls: Column<(TrackId, Call)>) {
        calls.sort_unstable_by_key(|(track, call)| (call.end, *track));
        let (releases, waits): (Column<_>, Column<_>) =
            calls.into_iter().partition(|it| it.1.role == Role::LockHeld);
        for (track, Call { start, end, .. }) in waits {
            // The runtime tells of a release just after it, when the next may have the lock.
            let near = &releases
                [..releases.partition_point(|it| it.1.end <= end + (end - start).min(200_000))];
            let mut holders = near
                .iter()
                .rev()
                .take(8)
                .filter(|it| it.0 != track && it.1.start < end && it.1.end > start);
            if let Some(&(holder, held)) = holders.next() {
                self.graph.add(
                    Reason::Lock,
                    Point { track: holder, time: held.end.min(end) },
                    Point { track, time: end },
                );
            }
        }
    }

    /// Of threads that are made and then joined together, those that end early wait for the last.
    /// Processes are collected as they end, which says nothing of which belong together.
    fn ends_of_threads(&mut self) {
        for (parent, mut family) in std::mem::take(&mut self.families) {
            let process = self.tracks[parent.index()].process;
            family.sort_by_key(|(time, _)| *time);
            for joined in family.split(|(_, end)| end.is_none()) {
                let ends = || {
                    joined
                        .iter()
                        .filter_map(|it| it.1)
                        .filter(|it| self.tracks[it.track.index()].kind == TrackKind::Thread)
                        .filter(|it| self.tracks[it.track.index()].process == process)
                };
                let Some(last) = ends().max_by_key(|it| it.time) else { continue };
                for end in ends()
                    .filter(|it| it.time < last.time && !self.tracks[it.track.index()].runs_tasks)
                {
                    self.graph.add(Reason::Ended, last, Point { time: last.time, ..end });
                }
            }
        }
    }
}
