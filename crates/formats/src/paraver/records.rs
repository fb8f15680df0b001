//! Gives the records of a `.prv` file to the builder.
//!
//! Calls become spans. Running is the time in no span. Any other state is a span too, unless it
//! only repeats a call of MPI, which then has it as an argument.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use weftline_build::Arguments;
use weftline_build::collectives::Member;
use weftline_model::{
    Arrival, Communicator, CommunicatorId, Counter, CounterId, Group, Host, HostId, KeyId, Link,
    Point, Process, ProcessId, RegionId, Role, Sync, SyncKind, Time, Track, TrackId,
};
use weftline_store::{Datum, Tag};

use super::header::Header;
use super::labels::{Labels, Rows};
use super::meanings::{self, Detail, Meaning, NOT_CREATED, RUNNING};
use crate::lines::integer;
use crate::{Builder, GetOrMake, Result, limits};

const KINDS: [&str; 4] = ["state", "event", "communication", "communicator"];

/// What a thread has begun, with the details that Extrae may give on later lines.
#[derive(Default)]
struct Call {
    kind: Kind,
    start: Time,
    state: Option<u64>,
    sent: u64,
    received: u64,
    is_root: bool,
    communicator: Option<u64>,
}

/// What decides a call's tag.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Kind {
    id: u64,
    value: u64,
    caller: u64,
    line: u64,
}

/// What is left of a state record.
#[derive(Clone, Copy)]
struct State {
    id: u64,
    start: Time,
    end: Time,
}

#[derive(Default)]
struct Thread {
    application: u64,
    process: ProcessId,
    /// The open ones, by the type of their event.
    calls: FxHashMap<u64, Vec<Call>>,
    /// The type of the latest to begin.
    latest: u64,
    /// How many of them say all that a state would.
    covers: usize,
    state: Option<State>,
}

pub struct Reader<'a> {
    builder: Builder<'a>,
    labels: &'a Labels,
    unit: Time,
    /// By application and task.
    tracks: Vec<Vec<Range<usize>>>,
    /// By track.
    threads: Vec<Thread>,
    meanings: FxHashMap<u64, Meaning>,
    tags: FxHashMap<Kind, (Tag, Role)>,
    states: FxHashMap<u64, Tag>,
    counters: FxHashMap<(ProcessId, u64), CounterId>,
    /// By application and id.
    communicators: FxHashMap<[u64; 2], CommunicatorId>,
    /// The members so far of each process's latest OpenMP barrier.
    barriers: BTreeMap<ProcessId, Sync>,
    /// Whether the user has been told that names are missing.
    lacks_names: bool,
    state_key: KeyId,
    arguments: Arguments,
    fields: Vec<u64>,
    counts: [u64; KINDS.len()],
}

/// Fills `fields` with the numbers between a line's colons. One that is negative wraps around.
fn parse(text: &[u8], fields: &mut Vec<u64>) -> Option<()> {
    fields.clear();
    for field in text.split(|&byte| byte == b':') {
        let digits = field.strip_prefix(b"-").unwrap_or(field);
        let number = integer(digits)?;
        fields.push(if digits.len() < field.len() { number.wrapping_neg() } else { number });
    }
    Some(())
}

fn in_order(mut sync: Sync) -> Sync {
    sync.members.sort_by_key(|member| member.track);
    sync
}

impl<'a> Reader<'a> {
    pub fn new(
        mut builder: Builder<'a>,
        header: &Header,
        labels: &'a Labels,
        rows: Rows,
    ) -> Result<Self> {
        let all = header.tasks.iter().flatten().map(|task| u64::from(task.threads));
        limits::check(all.sum(), limits::TRACKS, "the number of threads")?;
        let (mut names, mut hosts) = (rows.threads.into_iter(), FxHashMap::default());
        let (mut tracks, mut threads) = (Vec::new(), Vec::new());
        for (world, tasks) in (0..).zip(&header.tasks) {
            let mut own = Vec::new();
            for (number, task) in (0..).zip(tasks) {
                let host = *hosts.entry(task.node).or_insert_with(|| {
                    let name = rows.nodes.get((task.node as usize).wrapping_sub(1)).cloned();
                    let hosts = &mut builder.definitions().hosts;
                    hosts.push(Host { name: name.unwrap_or_default(), ..Host::default() });
                    HostId(hosts.len() as u32 - 1)
                });
                let (application, world) = (u64::from(world) + 1, Some(world));
                let row = Process { host, number, world, complete: true, ..Process::default() };
                let process = builder.add_process(row)?;
                own.push(threads.len()..threads.len() + task.threads as usize);
                for tid in 1..=task.threads {
                    let name = names.next().unwrap_or_default();
                    builder.add_track(Track { process, tid, name, ..Track::default() })?;
                    threads.push(Thread { application, process, ..Thread::default() });
                }
            }
            tracks.push(own);
        }
        let (meanings, tags, states, counters, communicators, arguments, fields, counts) =
            Default::default();
        let (state_key, unit) = (builder.key("state")?, header.unit);
        Ok(Self {
            builder,
            labels,
            unit,
            tracks,
            threads,
            meanings,
            tags,
            states,
            counters,
            communicators,
            barriers: BTreeMap::new(),
            lacks_names: !labels.exist,
            state_key,
            arguments,
            fields,
            counts,
        })
    }

    /// `None` if the header has no such thread.
    fn point(&self, [application, task, thread]: [u64; 3], time: u64) -> Option<Point> {
        let row = |number: u64| usize::try_from(number).ok()?.checked_sub(1);
        let tracks = self.tracks.get(row(application)?)?.get(row(task)?)?;
        let track = TrackId(tracks.clone().nth(row(thread)?)? as u32);
        Some(Point { track, time: time.checked_mul(self.unit).filter(|&time| time < 1 << 63)? })
    }

    pub fn record(&mut self, line: &[u8]) -> Result<()> {
        let mut fields = std::mem::take(&mut self.fields);
        let done = match line {
            [] | [b'#', ..] => Some(Ok(())),
            [kind, b':', rest @ ..] => {
                parse(rest, &mut fields).and_then(|()| self.take(*kind, &fields))
            }
            _ => None,
        };
        self.fields = fields;
        done.unwrap_or_else(|| {
            self.builder.notes.skip("line that is no record", 1);
            Ok(())
        })
    }

    /// `None` if the fields make no record.
    fn take(&mut self, kind: u8, fields: &[u64]) -> Option<Result<()>> {
        let (kind, done) = match (kind, fields) {
            (b'1', &[_, application, task, thread, begin, end, id]) => {
                let [begin, end] =
                    [begin, end].map(|time| self.point([application, task, thread], time));
                (0, self.state(begin?.track, State { id, start: begin?.time, end: end?.time }))
            }
            (b'2', &[_, application, task, thread, time, ref pairs @ ..]) => {
                let (point, (pairs, [])) =
                    (self.point([application, task, thread], time)?, pairs.as_chunks())
                else {
                    return None;
                };
                self.builder.cover(point.track, point.time);
                (1, pairs.iter().try_for_each(|&[id, value]| self.event(point, id, value)))
            }
            (b'3', &[_, a, b, c, called, _, _, x, y, z, posted, received, bytes, tag]) => {
                let (from, to) = (self.point([a, b, c], called)?, self.point([x, y, z], received)?);
                let (posted, tag) = (Some(self.point([x, y, z], posted)?.time), Some(tag));
                let link =
                    Link { from: Some(from), to: Some(to), posted, bytes, tag, ..Link::default() };
                (2, self.builder.link(&link))
            }
            (b'c', &[application, id, _, ref tasks @ ..]) => {
                let tables = self.builder.definitions();
                let group =
                    Group::from_iter(tasks.iter().map(|&task| (task as i32).wrapping_sub(1)));
                let (name, group) = (format!("communicator {id}"), tables.groups.intern(group));
                self.communicators
                    .insert([application, id], CommunicatorId(tables.communicators.len() as u32));
                let world = (application as u32).wrapping_sub(1);
                tables.communicators.push(Communicator { name, world, group, remote_group: None });
                (3, Ok(()))
            }
            // An inter-communicator only joins two that are defined already.
            (b'i', _) => (3, Ok(())),
            _ => return None,
        };
        self.counts[kind] += 1;
        Some(done)
    }

    fn state(&mut self, track: TrackId, state: State) -> Result<()> {
        self.show_state(track, state.start)?;
        if state.id != NOT_CREATED {
            [state.start, state.end].into_iter().for_each(|time| self.builder.cover(track, time));
            self.threads[track.index()].state = Some(state);
        }
        Ok(())
    }

    /// Adds the thread's state up to a time. Cutting it wherever a call begins or ends makes it nest.
    fn show_state(&mut self, track: TrackId, until: Time) -> Result<()> {
        let thread = &mut self.threads[track.index()];
        let Some(state) = thread.state.as_mut().filter(|state| state.start < state.end.min(until))
        else {
            return Ok(());
        };
        let (id, interval) = (state.id, (state.start, state.end.min(until)));
        state.start = interval.1;
        if id == RUNNING || thread.covers > 0 {
            return Ok(());
        }
        let region = || meanings::of_state(id, self.labels);
        let tag = self.states.get_or_make(id, || self.builder.tag(region(), None))?;
        self.builder.span(track, tag, interval, Arguments::NONE)
    }

    fn event(&mut self, point: Point, id: u64, value: u64) -> Result<()> {
        let meaning = *self.meanings.entry(id).or_insert_with(|| Meaning::of(id, self.labels));
        let (thread, kind) =
            (&mut self.threads[point.track.index()], Kind { id, value, ..Kind::default() });
        match meaning {
            Meaning::Mpi | Meaning::Function | Meaning::Stage => {
                self.show_state(point.track, point.time)?;
                if value == 0 || meaning != Meaning::Function {
                    self.end(point, id)?;
                }
                if value != 0 {
                    let covers = self.covers(kind)?;
                    let thread = &mut self.threads[point.track.index()];
                    let state = thread.state.filter(|state| covers && point.time < state.end);
                    let (start, state) = (point.time, state.map(|state| state.id));
                    let call = Call { kind, start, state, ..Call::default() };
                    thread.calls.entry(id).or_default().push(call);
                    (thread.latest, thread.covers) = (id, thread.covers + usize::from(covers));
                }
            }
            Meaning::Detail(detail) => {
                let call = thread.calls.get_mut(&thread.latest).and_then(|calls| calls.last_mut());
                match (call.filter(|call| call.start == point.time), detail) {
                    (Some(call), Detail::Sent) => call.sent = value,
                    (Some(call), Detail::Received) => call.received = value,
                    (Some(call), Detail::IsRoot) => call.is_root = value != 0,
                    (Some(call), Detail::Communicator) => call.communicator = Some(value),
                    (Some(call), Detail::Caller) => call.kind.caller = value,
                    (Some(call), Detail::CallerLine) => call.kind.line = value,
                    (None, _) => {}
                }
            }
            Meaning::Instant => {
                let (tag, _) = self.tag(kind)?;
                self.builder.instant(point.track, tag, point.time, Arguments::NONE)?;
            }
            Meaning::Counter => {
                let process = thread.process;
                let counter = self.counters.get_or_make((process, id), || {
                    let name = meanings::counter_name(id, self.labels);
                    self.builder.add_counter(Counter { name, unit: String::new(), process })
                })?;
                self.builder.value(counter, point.time, value as i64 as f64)?;
            }
            Meaning::ProcessId => self.builder.process(thread.process).pid = value as u32,
            Meaning::Sample => self.builder.notes.skip("frame of a sample", 1),
            Meaning::Nothing => {}
        }
        Ok(())
    }

    fn tag(&mut self, kind: Kind) -> Result<(Tag, Role)> {
        if let Some(&known) = self.tags.get(&kind) {
            return Ok(known);
        }
        let site = meanings::site(kind.caller, kind.line, self.labels);
        let site = site.map(|site| self.builder.definitions().sites.intern(site));
        let region = meanings::of_event(kind.id, kind.value, self.labels);
        let role = region.role;
        let is_unnamed = Meaning::of(kind.id, self.labels) == Meaning::Mpi
            && self.labels.of_value(kind.id, kind.value).is_none();
        if is_unnamed && !std::mem::replace(&mut self.lacks_names, true) {
            self.builder
                .notes
                .warn("The .pcf file does not name all MPI calls, so some have numbers for names.");
        }
        Ok(*self.tags.entry(kind).or_insert((self.builder.tag(region, site)?, role)))
    }

    /// Whether such a call is a runtime's, and so says all that a state would.
    fn covers(&mut self, kind: Kind) -> Result<bool> {
        let (_, role) = self.tag(Kind { caller: 0, line: 0, ..kind })?;
        Ok(!matches!(role, Role::Compute | Role::Parallel | Role::Join))
    }

    fn end(&mut self, Point { track, time: left }: Point, id: u64) -> Result<()> {
        let Some(call) = self.threads[track.index()].calls.get_mut(&id).and_then(Vec::pop) else {
            return Ok(());
        };
        let ((tag, role), covers) = (self.tag(call.kind)?, self.covers(call.kind)?);
        let thread = &mut self.threads[track.index()];
        thread.covers -= usize::from(covers);
        self.arguments.clear();
        if let Some(state) = call.state.and_then(|state| self.labels.states.get(&state)) {
            self.arguments.push(self.state_key, Datum::Text(state.as_bytes()));
        }
        self.builder.span(track, tag, (call.start, left), &self.arguments)?;
        let Call { start: arrived, sent, received, .. } = call;
        let arrival = Arrival { track, arrived, left: left.max(arrived), sent, received };
        if role == Role::TeamBarrier {
            let process = thread.process;
            return self.leave_barrier(process, tag.region, arrival);
        }
        let Some(id) = call.communicator else { return Ok(()) };
        let context = match self.communicators.get(&[thread.application, id]) {
            Some(known) => [u64::from(known.0) + 1, 0],
            None => [0, id ^ thread.application << 48],
        };
        let kind = if role == Role::Barrier { SyncKind::Barrier } else { SyncKind::Collective };
        let root = call.is_root.then_some(thread.process);
        self.builder.collective(context, Member { arrival, region: tag.region, root, kind })
    }

    /// The records name no team. But nobody leaves a barrier before all have come, so a thread belongs to
    /// the latest one if it came before the first left that.
    fn leave_barrier(
        &mut self,
        process: ProcessId,
        region: RegionId,
        arrival: Arrival,
    ) -> Result<()> {
        let fresh = Sync { kind: SyncKind::Barrier, region, ..Sync::default() };
        let latest = self.barriers.entry(process).or_insert_with(|| fresh.clone());
        let is_back = || latest.members.iter().any(|other| other.track == arrival.track);
        let is_over = |first: &Arrival| {
            first.left < arrival.arrived || (first.left == arrival.arrived && is_back())
        };
        if latest.members.first().is_some_and(is_over) {
            self.builder.sync(in_order(std::mem::replace(latest, fresh)))?;
        }
        latest.members.push(arrival);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Builder<'a>> {
        for barrier in std::mem::take(&mut self.barriers).into_values() {
            self.builder.sync(in_order(barrier))?;
        }
        for track in (0..self.threads.len() as u32).map(TrackId) {
            self.show_state(track, Time::MAX)?;
            let calls = self.threads[track.index()].calls.drain();
            let mut open = Vec::from_iter(calls.flat_map(|(_, calls)| calls));
            open.sort_by_key(|call| call.start);
            for call in open {
                let (tag, _) = self.tag(call.kind)?;
                self.builder.endless(track, tag, call.start, Arguments::NONE)?;
            }
        }
        for (kind, count) in KINDS.iter().zip(self.counts) {
            self.builder.notes.read(kind, count);
        }
        if self.builder.extent().is_some() {
            self.builder.begin_at(0);
        }
        Ok(self.builder)
    }
}
