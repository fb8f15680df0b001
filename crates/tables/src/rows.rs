//! The columns of each table. Their names follow `weftline dump`. Names and types are released: add
//! new columns at the end.

use weftline_model::{
    Abilities, Arrival, Counter, CounterValue, Instant, LabelId, Link, Point, Process, Region,
    Sample, Span, StackId, Sync, Task, TaskState, TrackId,
};
use weftline_store::RegionTotals;

use crate::cell::{Arguments, Columns, Row, Unsigned};
use crate::lookup::{Location, Lookup, Source};

/// A span, an instant or a task, with what its label and its track stand for.
pub struct Labelled<'a, 'b, T> {
    record: &'b T,
    region: &'a Region,
    source: Source<'a>,
    path: Option<StackId>,
    location: Location,
    keys: &'a [String],
}

impl<'a, 'b, T> Labelled<'a, 'b, T> {
    #[inline]
    pub fn new(lookup: &Lookup<'a>, record: &'b T, label: LabelId, track: TrackId) -> Self {
        let entry = lookup.entry(label);
        let (region, source) = (entry.region, entry.source().unwrap_or_default());
        Self {
            record,
            region,
            source,
            path: lookup.path(label),
            location: lookup.location(track),
            keys: lookup.keys,
        }
    }
}

#[inline]
fn location<'a, R>(out: &mut impl Columns<'a, R>, location: impl Fn(&R) -> Location) {
    out.add("process", |it| location(it).process);
    out.add("world", |it| location(it).world);
    out.add("thread", |it| location(it).thread);
}

#[inline]
fn source<'a, R>(out: &mut impl Columns<'a, R>, source: impl Fn(&R) -> &Source<'a>) {
    out.add("function", |it| Some(source(it).function).filter(|name| !name.is_empty()));
    out.add("file", |it| Some(source(it).file).filter(|name| !name.is_empty()));
    out.add("line", |it| Some(source(it).line).filter(|&line| line > 0));
}

impl<'a> Row<'a> for Labelled<'a, '_, Span> {
    #[inline]
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("name", |it| it.region.name.as_str());
        out.add("category", |it| it.region.category.name());
        location(out, |it| it.location);
        out.add("start_ns", |it| it.record.start);
        out.add("end_ns", |it| it.record.end);
        out.add("duration_ns", |it| it.record.end.saturating_sub(it.record.start));
        out.add("lane", |it| it.record.lane);
        out.add("finished", |it| it.record.finished);
        out.add("resumed", |it| it.record.resumed);
        out.add("task", |it| it.record.task);
        source(out, |it| &it.source);
        out.add("arguments", |it| Arguments::of(it.keys, &it.record.arguments));
        out.add("stack", |it| it.path.map(|path| path.0));
    }
}

impl<'a> Row<'a> for Labelled<'a, '_, Instant> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("name", |it| it.region.name.as_str());
        location(out, |it| it.location);
        out.add("time_ns", |it| it.record.time);
        source(out, |it| &it.source);
        out.add("arguments", |it| Arguments::of(it.keys, &it.record.arguments));
    }
}

/// Its location is where it was created.
impl<'a> Row<'a> for Labelled<'a, '_, Task> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("id", |it| it.record.id);
        out.add("name", |it| it.region.name.as_str());
        out.add("parent", |it| it.record.parent);
        out.add("depth", |it| it.record.depth);
        out.add("scope", |it| it.record.scope.map(Unsigned));
        location(out, |it| it.location);
        out.add("created_ns", |it| it.record.created.time);
        out.add("start_ns", |it| it.record.runs.first().map(|run| run.start));
        out.add("end_ns", |it| it.record.end().map(|end| end.time));
        out.add("completed", |it| it.record.completed);
        out.add("runs", |it| it.record.runs.len() as u64);
        out.add("executing_ns", |it| it.record.time_in(TaskState::Executing));
        out.add("eligible_ns", |it| it.record.time_in(TaskState::Eligible));
        out.add("waiting_ns", |it| it.record.time_in(TaskState::Waiting));
        source(out, |it| &it.source);
    }
}

/// The missing end of an unmatched link has its process, where that is known, and no more.
pub struct LinkRow<'a, 'b> {
    link: &'b Link,
    name: Option<&'a str>,
    from: Option<&'a Process>,
    to: Option<&'a Process>,
}

impl<'a, 'b> LinkRow<'a, 'b> {
    pub fn new(lookup: &Lookup<'a>, link: &'b Link) -> Self {
        let peer = link.peer.map(|peer| &lookup.processes[peer.index()]);
        let process = |end: Option<Point>| end.map(|end| lookup.owner(end.track)).or(peer);
        let name = link.region.map(|region| lookup.name(region));
        Self { link, name, from: process(link.from), to: process(link.to) }
    }
}

impl<'a> Row<'a> for LinkRow<'a, '_> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("kind", |it| it.link.kind.name());
        out.add("name", |it| it.name);
        out.add("from_process", |it| it.from.map(|process| process.number));
        out.add("from_world", |it| it.from.and_then(|process| process.world));
        out.add("from_thread", |it| it.link.from.map(|end| end.track.0));
        out.add("from_time_ns", |it| it.link.from.map(|end| end.time));
        out.add("to_process", |it| it.to.map(|process| process.number));
        out.add("to_world", |it| it.to.and_then(|process| process.world));
        out.add("to_thread", |it| it.link.to.map(|end| end.track.0));
        out.add("to_time_ns", |it| it.link.to.map(|end| end.time));
        out.add("bytes", |it| Unsigned(it.link.bytes));
        out.add("tag", |it| it.link.tag.map(Unsigned));
        out.add("communicator", |it| it.link.communicator.map(|id| id.0));
        out.add("posted_ns", |it| it.link.posted);
        out.add("released_ns", |it| it.link.released);
        out.add("matched", |it| it.link.from.is_some() && it.link.to.is_some());
        out.add("ambiguous", |it| it.link.ambiguous);
        out.add("from_task", |it| it.link.from_task);
        out.add("to_task", |it| it.link.to_task);
        out.add("resource", |it| it.link.resource.map(|resource| resource.kind.name()));
    }
}

/// One member of a sync. The members of one share an `id`.
pub struct MemberRow<'a, 'b> {
    pub lookup: &'b Lookup<'a>,
    pub id: u64,
    pub sync: &'b Sync,
    pub member: &'b Arrival,
    pub location: Location,
}

impl<'a> Row<'a> for MemberRow<'a, '_> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("id", |it| it.id);
        out.add("kind", |it| it.sync.kind.name());
        out.add("name", |it| it.lookup.name(it.sync.region));
        out.add("communicator", |it| it.sync.communicator.map(|id| id.0));
        out.add("root", |it| it.sync.root.map(|root| it.lookup.number(root)));
        out.add("scope", |it| it.sync.scope.map(Unsigned));
        location(out, |it| it.location);
        out.add("arrived_ns", |it| it.member.arrived);
        out.add("left_ns", |it| it.member.left);
        out.add("sent_bytes", |it| Unsigned(it.member.sent));
        out.add("received_bytes", |it| Unsigned(it.member.received));
    }
}

pub struct CounterRow<'a> {
    pub counter: &'a Counter,
    pub process: &'a Process,
    pub reading: CounterValue,
}

impl<'a> Row<'a> for CounterRow<'a> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("name", |it| it.counter.name.as_str());
        out.add("unit", |it| it.counter.unit.as_str());
        out.add("process", |it| it.process.number);
        out.add("world", |it| it.process.world);
        out.add("time_ns", |it| it.reading.time);
        out.add("value", |it| it.reading.value);
    }
}

/// The spans of one name on one thread.
pub struct ProfileRow<'a> {
    pub region: &'a Region,
    pub location: Location,
    pub sum: RegionTotals,
    pub abilities: Abilities,
}

impl<'a> Row<'a> for ProfileRow<'a> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("name", |it| it.region.name.as_str());
        out.add("category", |it| it.region.category.name());
        out.add("waits", |it| it.region.waits);
        location(out, |it| it.location);
        out.add("calls", |it| it.abilities.calls.then_some(it.sum.calls));
        out.add("inclusive_ns", |it| it.sum.inclusive);
        out.add("exclusive_ns", |it| it.sum.exclusive);
        out.add("longest_ns", |it| it.sum.known_longest(it.abilities));
    }
}

pub struct ThreadRow<'a, 'b>(pub &'b Lookup<'a>, pub TrackId);

impl<'a> Row<'a> for ThreadRow<'a, '_> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        let track = |Self(lookup, id): &Self| &lookup.tracks[id.index()];
        let owner = |Self(lookup, id): &Self| lookup.owner(*id);
        location(out, |Self(lookup, id)| lookup.location(*id));
        out.add("name", |it| track(it).name.as_str());
        out.add("kind", |it| track(it).kind.name());
        out.add("tid", |it| track(it).tid);
        out.add("start_ns", |it| track(it).start);
        out.add("end_ns", |it| track(it).end);
        out.add("process_name", |it| owner(it).name.as_str());
        out.add("pid", |it| owner(it).pid);
        out.add("host", |it| it.0.hosts[owner(it).host.index()].name.as_str());
    }
}

/// Its site is its innermost frame.
pub struct SampleRow<'a, 'b> {
    pub sample: &'b Sample,
    pub location: Location,
    pub source: Source<'a>,
}

impl<'a> Row<'a> for SampleRow<'a, '_> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        location(out, |it| it.location);
        out.add("time_ns", |it| it.sample.time);
        out.add("weight_ns", |it| it.sample.weight);
        out.add("task", |it| it.sample.task);
        source(out, |it| &it.source);
        out.add("stack", |it| it.sample.stack.0);
    }
}

/// A stack, as its innermost frame and the stack beneath that.
pub struct StackRow<'a> {
    pub id: u32,
    pub caller: Option<StackId>,
    pub source: Source<'a>,
}

impl<'a> Row<'a> for StackRow<'a> {
    fn columns(out: &mut impl Columns<'a, Self>) {
        out.add("stack", |it| it.id);
        out.add("caller", |it| it.caller.map(|caller| caller.0));
        source(out, |it| &it.source);
        out.add("module", |it| Some(it.source.module).filter(|name| !name.is_empty()));
    }
}
