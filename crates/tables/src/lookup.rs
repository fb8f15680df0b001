//! Turns the model's records into rows, with names spelt out and processes by their numbers.

use serde::Serialize;
use weftline_model::{
    Arrival, Counter, CounterValue, Host, Instant, Label, LabelId, Link, Point, Process, Region,
    Site, SiteId, Span, Sync, Task, TaskState, Track, TrackId,
};
use weftline_store::{RegionTotals, Result, Trace};

use crate::cell::{Arguments, Unsigned};
use crate::rows::{
    CounterRow, InstantRow, LinkRow, MemberRow, ProfileRow, SpanRow, TaskRow, ThreadRow,
};

pub struct Lookup<'a> {
    pub hosts: &'a [Host],
    pub processes: &'a [Process],
    tracks: &'a [Track],
    pub regions: &'a [Region],
    sites: &'a [Site],
    labels: &'a [Label],
    pub keys: &'a [String],
    abilities: weftline_model::Abilities,
}

/// A thread and its process.
#[derive(Serialize)]
pub struct Location {
    process: u32,
    world: Option<u32>,
    /// Numbered over the whole trace.
    thread: u32,
}

/// A place in the code. What is not known is empty or 0.
#[derive(Default, Serialize)]
pub struct Source<'a> {
    function: &'a str,
    file: &'a str,
    line: u32,
    module: &'a str,
    address: u64,
}

/// A region as it was entered.
pub struct Entry<'a> {
    pub region: &'a Region,
    pub call_site: Option<Source<'a>>,
}

impl<'a> Entry<'a> {
    /// The call site, or else the line that declares the region.
    #[inline]
    pub fn source(self) -> Option<Source<'a>> {
        let Region { file, line, .. } = self.region;
        let declared = || Source { file, line: *line, ..Source::default() };
        self.call_site.or_else(|| (!file.is_empty()).then(declared))
    }
}

impl<'a> Source<'a> {
    #[inline]
    fn function(&self) -> Option<&'a str> {
        (!self.function.is_empty()).then_some(self.function)
    }

    #[inline]
    fn file(&self) -> Option<&'a str> {
        (!self.file.is_empty()).then_some(self.file)
    }

    #[inline]
    fn line(&self) -> Option<u32> {
        (self.line > 0).then_some(self.line)
    }
}

impl<'a> Lookup<'a> {
    pub fn of(trace: &'a Trace) -> Result<Self> {
        let (hosts, processes, tracks) = (trace.hosts()?, trace.processes()?, trace.tracks()?);
        let (regions, sites, labels) = (trace.regions()?, trace.sites()?, trace.labels()?);
        let (keys, abilities) = (trace.keys()?, trace.abilities()?);
        Ok(Self { hosts, processes, tracks, regions, sites, labels, keys, abilities })
    }

    #[inline]
    fn owner(&self, track: TrackId) -> &'a Process {
        &self.processes[self.tracks[track.index()].process.index()]
    }

    #[inline]
    pub fn location(&self, track: TrackId) -> Location {
        let process = self.owner(track);
        Location { process: process.number, world: process.world, thread: track.0 }
    }

    #[inline]
    pub fn site(&self, site: SiteId) -> Source<'a> {
        let Site { function, file, line, module, address, .. } = &self.sites[site.index()];
        Source { function, file, line: *line, module, address: *address }
    }

    #[inline]
    pub fn entry(&self, label: LabelId) -> Entry<'a> {
        let Label { region, site } = self.labels[label.index()];
        Entry { region: &self.regions[region.index()], call_site: site.map(|site| self.site(site)) }
    }

    /// A label's region and source, for a row.
    #[inline]
    fn label(&self, label: LabelId) -> (&'a Region, Source<'a>) {
        let entry = self.entry(label);
        (entry.region, entry.source().unwrap_or_default())
    }

    #[inline]
    pub fn span<'b>(&'b self, span: &'b Span) -> SpanRow<'a, 'b> {
        let (region, source) = self.label(span.label);
        let Location { process, world, thread } = self.location(span.track);
        SpanRow {
            name: &region.name,
            category: region.category.name(),
            process,
            world,
            thread,
            start_ns: span.start,
            end_ns: span.end,
            duration_ns: span.end.saturating_sub(span.start),
            lane: span.lane,
            finished: span.finished,
            resumed: span.resumed,
            task: span.task,
            function: source.function(),
            file: source.file(),
            line: source.line(),
            arguments: Arguments::of(self.keys, &span.arguments),
        }
    }

    pub fn instant<'b>(&'b self, instant: &'b Instant) -> InstantRow<'a, 'b> {
        let (Region { name, .. }, source) = self.label(instant.label);
        let Location { process, world, thread } = self.location(instant.track);
        let (time_ns, arguments) = (instant.time, Arguments::of(self.keys, &instant.arguments));
        let (function, file, line) = (source.function(), source.file(), source.line());
        InstantRow { name, process, world, thread, time_ns, function, file, line, arguments }
    }

    pub fn task(&self, task: &Task) -> TaskRow<'a> {
        let (region, source) = self.label(task.label);
        let Location { process, world, thread } = self.location(task.created.track);
        TaskRow {
            id: task.id,
            name: &region.name,
            parent: task.parent,
            depth: task.depth,
            scope: task.scope.map(Unsigned),
            process,
            world,
            thread,
            created_ns: task.created.time,
            start_ns: task.runs.first().map(|run| run.start),
            end_ns: task.end().map(|end| end.time),
            completed: task.completed,
            runs: task.runs.len() as u64,
            executing_ns: task.time_in(TaskState::Executing),
            eligible_ns: task.time_in(TaskState::Eligible),
            waiting_ns: task.time_in(TaskState::Waiting),
            function: source.function(),
            file: source.file(),
            line: source.line(),
        }
    }

    pub fn link(&self, link: &Link) -> LinkRow<'a> {
        let peer = link.peer.map(|peer| &self.processes[peer.index()]);
        let process = |end: Option<Point>| end.map(|end| self.owner(end.track)).or(peer);
        let (from, to) = (process(link.from), process(link.to));
        LinkRow {
            kind: link.kind.name(),
            name: link.region.map(|region| self.regions[region.index()].name.as_str()),
            from_process: from.map(|process| process.number),
            from_world: from.and_then(|process| process.world),
            from_thread: link.from.map(|end| end.track.0),
            from_time_ns: link.from.map(|end| end.time),
            to_process: to.map(|process| process.number),
            to_world: to.and_then(|process| process.world),
            to_thread: link.to.map(|end| end.track.0),
            to_time_ns: link.to.map(|end| end.time),
            bytes: Unsigned(link.bytes),
            tag: link.tag.map(Unsigned),
            communicator: link.communicator.map(|id| id.0),
            posted_ns: link.posted,
            released_ns: link.released,
            matched: link.from.is_some() && link.to.is_some(),
            ambiguous: link.ambiguous,
            from_task: link.from_task,
            to_task: link.to_task,
        }
    }

    pub fn member(&self, id: u64, sync: &Sync, member: &Arrival) -> MemberRow<'a> {
        let Location { process, world, thread } = self.location(member.track);
        MemberRow {
            id,
            kind: sync.kind.name(),
            name: &self.regions[sync.region.index()].name,
            communicator: sync.communicator.map(|id| id.0),
            root: sync.root.map(|root| self.processes[root.index()].number),
            scope: sync.scope.map(Unsigned),
            process,
            world,
            thread,
            arrived_ns: member.arrived,
            left_ns: member.left,
            sent_bytes: Unsigned(member.sent),
            received_bytes: Unsigned(member.received),
        }
    }

    pub fn counter(&self, counter: &'a Counter, reading: &CounterValue) -> CounterRow<'a> {
        let Process { number: process, world, .. } = self.processes[counter.process.index()];
        let (name, unit, time_ns) = (&counter.name, &counter.unit, reading.time);
        CounterRow { name, unit, process, world, time_ns, value: reading.value }
    }

    pub fn totals(&self, track: TrackId, region: &'a Region, sum: RegionTotals) -> ProfileRow<'a> {
        let Location { process, world, thread } = self.location(track);
        ProfileRow {
            name: &region.name,
            category: region.category.name(),
            waits: region.waits,
            process,
            world,
            thread,
            calls: self.abilities.calls.then_some(sum.calls),
            inclusive_ns: sum.inclusive,
            exclusive_ns: sum.exclusive,
            longest_ns: sum.known_longest(self.abilities),
        }
    }

    pub fn thread(&self, id: TrackId) -> ThreadRow<'a> {
        let (track, owner) = (&self.tracks[id.index()], self.owner(id));
        ThreadRow {
            process: owner.number,
            world: owner.world,
            thread: id.0,
            name: &track.name,
            kind: track.kind.name(),
            tid: track.tid,
            start_ns: track.start,
            end_ns: track.end,
            process_name: &owner.name,
            pid: owner.pid,
            host: &self.hosts[owner.host.index()].name,
        }
    }
}
