//! Finds the causes in a trace's links and syncs, and those that its calls only imply.

use std::collections::BTreeMap;

use weftline_model::{
    Arrival, Category, Link, LinkKind, Point, Sync, SyncKind, Time, Track, TrackId, TrackKind,
};
use weftline_store::{Result, Trace};

use super::coverage::Setup;
use super::graph::{Graph, Kind};
use super::patterns::SmallSends;
use super::steps::{Call, Role};
use super::tasks::{TaskFacts, TaskGatherer};

/// MPI libraries hold a sender of this many bytes until its receiver is there.
const LARGE: u64 = 64 << 10;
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
}

pub fn gather(trace: &Trace, graph: &mut Graph) -> Result<(Gathered, TaskFacts)> {
    let (tracks, interval) = (trace.tracks()?, graph.start..=graph.end);
    let ((gathered, families), tasks) = (Default::default(), TaskGatherer::new(graph));
    let mut finder =
        Finder { graph, tracks, hints: vec![0; tracks.len()], gathered, tasks, families };
    trace.scan_links(interval.clone(), |link| {
        finder.link(&link);
        Ok(())
    })?;
    let kinds: Vec<Kind> = trace.regions()?.iter().map(kind_of).collect();
    trace.scan_syncs(interval, |sync| {
        finder.sync(kinds[sync.region.index()], &sync);
        Ok(())
    })?;
    finder.ends_of_threads();
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for (id, track) in (0..).map(TrackId).zip(tracks) {
        let world = trace.processes()?[track.process.index()].world;
        for call in std::mem::take(&mut finder.graph.lines[id.index()].steps.calls) {
            let group = match call.role {
                Role::Init | Role::Finalize => (call.role, world.unwrap_or(u32::MAX)),
                role => (role.min(Role::LockWait), track.process.0),
            };
            calls.entry(group).or_default().push((id, call));
        }
    }
    for ((role, _), calls) in calls {
        match role {
            Role::Init | Role::Finalize => finder.start_or_stop(role, &calls),
            Role::Team => finder.teams(calls),
            _ => finder.locks(calls),
        }
    }
    let Finder { graph, gathered, tasks, .. } = finder;
    Ok((gathered, tasks.gather(trace, graph)?))
}

fn kind_of(region: &weftline_model::Region) -> Kind {
    let name = region.name.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match region.category {
        Category::OneSided => Kind::OneSided,
        _ if has(&["omp "]) => Kind::TeamBarrier,
        _ if has(&["barrier"]) => Kind::Barrier,
        _ if has(&["all", "reduce_scatter", "neighbor"]) => Kind::AllToAll,
        _ if has(&["bcast", "scatter"]) => Kind::LateBroadcast,
        _ if has(&["reduce", "gather"]) => Kind::EarlyReduce,
        _ => Kind::AllToAll,
    }
}

impl Finder<'_> {
    #[inline]
    fn step_at(&mut self, point: Point) -> Option<(u32, Time, Time)> {
        self.graph.step_at(point, &mut self.hints[point.track.index()])
    }

    #[inline]
    fn link(&mut self, link: &Link) {
        let Some((from, to)) = link.from.zip(link.to) else {
            self.gathered.unmatched += u64::from(link.kind == LinkKind::Message);
            return;
        };
        match link.kind {
            LinkKind::Put | LinkKind::Get => {}
            _ if link.to_task.is_some() => self.tasks.add_input(from, to),
            LinkKind::Message => self.message(link, from, to),
            LinkKind::Spawn => {
                let is_new = self.tracks[to.track.index()].kind == TrackKind::Thread;
                self.graph.add(if is_new { Kind::Start } else { Kind::IdleThreads }, from, to);
                self.families.entry(from.track).or_default().push((from.time, None));
            }
            LinkKind::Dependency => {
                self.graph.add(Kind::Join, from, to);
                self.families.entry(to.track).or_default().push((to.time, Some(from)));
            }
            _ => self.graph.add(Kind::LateSender, from, to),
        }
    }

    #[inline]
    fn message(&mut self, link: &Link, from: Point, to: Point) {
        self.gathered.ambiguous += u64::from(link.ambiguous);
        self.graph.add(Kind::LateSender, from, to);
        let may_have_waited = link.posted.is_some_and(|it| it > from.time || link.bytes >= LARGE);
        if !may_have_waited && link.bytes > SmallSends::MOST_BYTES {
            return;
        }
        let Some((deed, start, end)) = self.step_at(from).filter(|_| from.time >= self.graph.start)
        else {
            return;
        };
        let blocked = self.graph.activities.waits[deed as usize].then_some(end);
        if let Some((posted, released)) = link.posted.zip(link.released.or(blocked))
            && posted <= released
            && may_have_waited
        {
            self.graph.add(
                Kind::LateReceiver,
                Point { time: posted, ..to },
                Point { time: released, ..from },
            );
        }
        if link.bytes <= SmallSends::MOST_BYTES {
            self.gathered.small.add(from, to.track, end - start);
        }
    }

    fn sync(&mut self, kind: Kind, sync: &Sync) {
        if let (Some(scope), [first, ..]) = (sync.scope, &sync.members[..]) {
            self.tasks.add_join(scope, sync, first);
        }
        if sync.members.len() < 2 || sync.kind == SyncKind::TaskGroup {
            return;
        }
        let is_root = |it: &&Arrival| Some(self.tracks[it.track.index()].process) == sync.root;
        let (root, kind) = (
            sync.members.iter().find(is_root),
            if sync.scope.is_some() { Kind::TeamBarrier } else { kind },
        );
        // In a team's barrier, a thread has come only once it has run its last task there.
        let come = |it: &Arrival| {
            let last = (kind == Kind::TeamBarrier)
                .then(|| self.step_at(Point { track: it.track, time: it.left.saturating_sub(1) }));
            let since = last.flatten().map(|(deed, start, end)| {
                if self.graph.activities.waits[deed as usize] { start } else { end }
            });
            Point { track: it.track, time: since.unwrap_or(0).min(it.left).max(it.arrived) }
        };
        let arrivals = sync.members.iter().map(come).collect();
        let leaving = sync.members.iter().map(|it| Point { track: it.track, time: it.left });
        match (kind, root) {
            (Kind::LateBroadcast, Some(&Arrival { track, arrived, .. })) => {
                let others = leaving.filter(|it| it.track != track);
                others.for_each(|left| self.graph.add(kind, Point { track, time: arrived }, left));
            }
            (Kind::EarlyReduce, Some(root)) => {
                // Others pass on partial results, so one that stayed until a later one came waited too.
                let mut times: Vec<_> = sync.members.iter().map(|it| it.arrived).collect();
                times.sort_unstable();
                let come = |by: Time| times.partition_point(|time| *time <= by);
                let held = sync.members.iter().zip(leaving);
                let held = held
                    .filter(|(it, _)| it.track == root.track || come(it.left) > come(it.arrived));
                self.meet(kind, arrivals, held.map(|it| it.1))
            }
            _ => self.meet(kind, arrivals, leaving),
        }
    }

    /// One that left before all had come waited only for those who had.
    fn meet(
        &mut self,
        kind: Kind,
        mut arrivals: Box<[Point]>,
        leaving: impl Iterator<Item = Point>,
    ) {
        arrivals.sort_unstable_by_key(|point| point.time);
        let number = self.graph.meetings.len();
        for left in leaving {
            let come = arrivals.partition_point(|point| point.time <= left.time);
            if let Some(&last) = arrivals[..come].last() {
                self.graph.add_from(kind, last, left, (come == arrivals.len()).then_some(number));
            }
        }
        self.graph.meetings.push(arrivals);
    }

    fn start_or_stop(&mut self, role: Role, calls: &[(TrackId, Call)]) {
        let arrivals =
            calls.iter().map(|&(track, call)| Point { track, time: call.start }).collect();
        let leaving = calls.iter().map(|&(track, call)| Point { track, time: call.end });
        let starts = calls.iter().map(|it| it.1.start);
        let (first, last) = (starts.clone().min().unwrap_or(0), starts.max().unwrap_or(0));
        let (setup, end) = (&mut self.gathered.setup, leaving.clone().map(|it| it.time).max());
        let start = if role == Role::Init { first } else { last };
        setup.lateness = setup.lateness.max(last - start);
        setup.stretches.push((start.max(self.graph.start), end.unwrap_or(0).min(self.graph.end)));
        self.meet(if role == Role::Init { Kind::Start } else { Kind::Finalize }, arrivals, leaving);
    }

    /// A worker enters a team's region once the thread that opens it has.
    fn teams(&mut self, mut calls: Vec<(TrackId, Call)>) {
        calls.sort_by_key(|(track, call)| (call.start, *track));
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
                    self.graph.add(Kind::IdleThreads, opener, entry);
                    let born = Point { track, time: self.graph.lines[track.index()].steps.start() };
                    if workers.insert(track, opener.track).is_none() {
                        let maker = Point { time: opener.time.min(born.time), ..opener };
                        self.graph.add(Kind::Start, maker, born);
                    }
                }
                _ => drop(opened.insert(label, entry)),
            }
        }
        // After the last region they idle for as long as their opener goes on.
        for (worker, track) in workers {
            let time = self.graph.lines[track.index()].steps.end();
            let time = time.min(self.graph.lines[worker.index()].steps.end());
            self.graph.add(Kind::IdleThreads, Point { track, time }, Point { track: worker, time });
        }
    }

    /// A lock has no name in the trace, so a wait is taken to end by the last release within it.
    fn locks(&mut self, mut calls: Vec<(TrackId, Call)>) {
        calls.sort_by_key(|(_, call)| call.end);
        let (releases, waits): (Vec<_>, Vec<_>) =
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
                    Kind::Lock,
                    Point { track: holder, time: held.end.min(end) },
                    Point { track, time: end },
                );
            }
        }
    }

    /// Of threads that are made and then joined together, those that end early wait for the last.
    fn ends_of_threads(&mut self) {
        for mut family in std::mem::take(&mut self.families).into_values() {
            family.sort_by_key(|(time, _)| *time);
            for joined in family.split(|(_, end)| end.is_none()) {
                let ends = || {
                    joined
                        .iter()
                        .filter_map(|it| it.1)
                        .filter(|it| self.tracks[it.track.index()].kind == TrackKind::Thread)
                };
                let Some(last) = ends().max_by_key(|it| it.time) else { continue };
                for end in ends()
                    .filter(|it| it.time < last.time && !self.tracks[it.track.index()].runs_tasks)
                {
                    self.graph.add(Kind::Ended, last, Point { time: last.time, ..end });
                }
            }
        }
    }
}
