//! Builds a trace from events in any order, in bounded memory.
//!
//! ```text
//! begins, ends ─▶ sorted, paired ─▶ whole spans, instants ─▶ sorted ─▶ tracks
//! flow steps, message ends, values ─▶ sorted ─▶ links, counters
//! ```
//!
//! Times are nanoseconds on any one clock; [`signed`] takes those that may be negative. The trace
//! begins at the earliest. Events of equal time keep the order in which they came.

mod arguments;
mod marks;
mod operations;
mod places;
mod rows;
mod shards;
mod spans;
mod stack;

use tempfile::NamedTempFile;
use weftline_model::{
    Counter, CounterId, KeyId, Link, Point, Process, ProcessId, Region, Run, SiteId, Time, Track,
    TrackId,
};
use weftline_store::{Definitions, Name, Tag, TraceWriter};

pub use self::arguments::Arguments;
use self::marks::Mark;
use self::operations::Operations;
use self::places::Places;
use self::shards::Shards;
use self::spans::{Form, Piece};
use crate::gather::{Channel, End, FlowId, FlowStep, Flows, Messages, Readings};
use crate::job::ticker;
use crate::{Job, Notes, Result, limits};

/// What each sorter holds before it spills. It is small enough to stay in the cache.
const SORTER_BYTES: usize = 2 << 20;

/// What the events of one async operation share. Its spans nest.
pub type AsyncId = [u64; 2];

/// A draft's time for one that may be negative.
#[inline]
pub fn signed(nanoseconds: i64) -> Time {
    nanoseconds as u64 ^ 1 << 63
}

/// A trace that takes its events in any order. The ids that it gives out hold only within it.
pub struct Draft<'a> {
    /// For the command and the like. The rest is filled in at the end.
    pub run: Run,
    /// What the user is to be told.
    pub notes: Notes,
    /// One of the draft's times, and the same moment in nanoseconds since 1970.
    pub wall_clock: Option<(Time, u64)>,
    job: &'a Job<'a>,
    writer: TraceWriter,
    places: Places,
    operations: Operations,
    shards: Shards,
    flows: Flows,
    messages: Messages,
    counters: Vec<Counter>,
    readings: Readings,
    /// Processes that links name.
    peers: rustc_hash::FxHashSet<ProcessId>,
}

impl<'a> Draft<'a> {
    /// Starts one in the job's folder.
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        Ok(Self {
            run: Run::default(),
            notes: Notes::default(),
            wall_clock: None,
            job,
            writer: TraceWriter::create(job.folder)?,
            places: Places::default(),
            operations: Operations::new(job.folder),
            shards: Shards::new(job.folder),
            flows: Flows::new(job.folder),
            messages: Messages::new(job.folder),
            counters: Vec::new(),
            readings: Readings::new(job.folder),
            peers: Default::default(),
        })
    }

    /// The tables, but for processes and tracks. Where no host is added, there is one.
    pub fn definitions(&mut self) -> &mut Definitions {
        &mut self.writer.definitions
    }

    /// Defines a region as entered from a site. It is slow enough to be worth remembering.
    pub fn tag(&mut self, region: Region, site: Option<SiteId>) -> Result<Tag> {
        let tag = self.writer.definitions.tag(region, site);
        limits::check(tag.label.0.into(), limits::DEFINITIONS, "the number of names")?;
        Ok(tag)
    }

    /// Defines the name of an argument. The same holds.
    pub fn key(&mut self, name: &str) -> Result<KeyId> {
        let key: KeyId = self.writer.definitions.keys.intern(name.to_owned());
        limits::check(key.0.into(), limits::DEFINITIONS, "the number of arguments' names")?;
        Ok(key)
    }

    /// Adds a process. One with no `world` is numbered after the ranks, in the order of `number`
    /// and `pid`, and is left out if nothing happens in it.
    pub fn add_process(&mut self, process: Process) -> Result<ProcessId> {
        self.places.add_process(process)
    }

    /// A process, to change it.
    pub fn process(&mut self, process: ProcessId) -> &mut Process {
        &mut self.places.processes[process.index()]
    }

    /// Adds a track. It lasts from its first event to its last, and is left out if it has none.
    /// Those of a process are put in the order of `tid`.
    pub fn add_track(&mut self, track: Track) -> Result<TrackId> {
        self.places.add_track(track)
    }

    /// A track, to change it.
    pub fn track(&mut self, track: TrackId) -> &mut Track {
        &mut self.places.tracks[track.index()]
    }

    /// Makes a track last until `time`, or from it.
    #[inline]
    pub fn cover(&mut self, track: TrackId, time: Time) {
        self.places.cover(track, time);
    }

    /// Begins a span. One that never ends is unfinished, and counted as repaired.
    #[inline]
    pub fn begin(&mut self, track: TrackId, tag: Tag, time: Time, with: &Arguments) -> Result<()> {
        self.cover(track, time);
        self.shards.of(track).marks.push(track, Mark::Begin(tag.label), time, &with.0)
    }

    /// Ends the latest open span with this name, or any. With none, it is counted as skipped.
    #[inline]
    pub fn end(
        &mut self,
        track: TrackId,
        name: Option<Name>,
        time: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.cover(track, time);
        self.shards.of(track).marks.push(track, Mark::End(name), time, &with.0)
    }

    /// Adds a whole span, which may overlap others. One that ends before it starts gets no length.
    #[inline]
    pub fn span(
        &mut self,
        track: TrackId,
        tag: Tag,
        (start, end): (Time, Time),
        with: &Arguments,
    ) -> Result<()> {
        if end < start {
            self.notes.repair("span that ends before it starts", 1);
        }
        self.cover(track, start);
        self.cover(track, end.max(start));
        let piece =
            Piece { form: Form::Span, label: tag.label, end: end.max(start), nesting: None };
        Ok(self.shards.of(track).spans.push(track, start, piece, [&with.0, &[]])?)
    }

    /// Adds a span that is known to be unfinished. It lasts as long as the trace.
    pub fn endless(
        &mut self,
        track: TrackId,
        tag: Tag,
        start: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.cover(track, start);
        self.shards.of(track).marks.push(track, Mark::Endless(tag.label), start, &with.0)
    }

    /// Marks a moment.
    #[inline]
    pub fn instant(
        &mut self,
        track: TrackId,
        tag: Tag,
        time: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.cover(track, time);
        let piece = Piece { form: Form::Instant, label: tag.label, end: time, nesting: None };
        Ok(self.shards.of(track).spans.push(track, time, piece, [&with.0, &[]])?)
    }

    /// Begins a span that is bound to no thread. It goes on a row of its own in the process.
    pub fn begin_async(
        &mut self,
        of: (ProcessId, AsyncId),
        tag: Tag,
        time: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.places.see(time);
        self.operations.push(of, Mark::Begin(tag.label), time, &with.0)
    }

    /// As [`Draft::end`], among the spans of an id: in this process, or else in another.
    pub fn end_async(
        &mut self,
        of: (ProcessId, AsyncId),
        name: Option<Name>,
        time: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.places.see(time);
        self.operations.push(of, Mark::End(name), time, &with.0)
    }

    /// Marks a moment on an id's row.
    pub fn instant_async(
        &mut self,
        of: (ProcessId, AsyncId),
        tag: Tag,
        time: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.places.see(time);
        self.operations.push(of, Mark::Step(tag.label), time, &with.0)
    }

    /// Adds a link whose ends are known.
    pub fn link(&mut self, link: &Link) -> Result<()> {
        [link.from, link.to].into_iter().flatten().for_each(|end| self.cover(end.track, end.time));
        self.peers.extend(link.peer);
        Ok(self.flows.whole(link)?)
    }

    /// Adds a step of a flow. Each two that follow one another become a link `like` the first.
    pub fn flow(&mut self, id: FlowId, step: FlowStep, point: Point, like: &Link) -> Result<()> {
        self.cover(point.track, point.time);
        self.peers.extend(like.peer);
        Ok(self.flows.step(id, step, point, like)?)
    }

    /// Adds a send, to be matched by MPI's rule.
    pub fn send(&mut self, channel: Channel, end: End) -> Result<()> {
        self.cover(end.point.track, end.point.time);
        self.peers.insert(channel.to);
        Ok(self.messages.inlet().send(channel, end)?)
    }

    /// Adds a receive.
    pub fn receive(&mut self, channel: Channel, end: End) -> Result<()> {
        self.cover(end.point.track, end.point.time);
        self.peers.insert(channel.from);
        Ok(self.messages.inlet().receive(channel, end)?)
    }

    /// Adds a counter. It is left out if it gets no value.
    pub fn add_counter(&mut self, counter: Counter) -> Result<CounterId> {
        limits::check(self.counters.len() as u64, limits::DEFINITIONS, "the number of counters")?;
        self.counters.push(counter);
        Ok(CounterId(self.counters.len() as u32 - 1))
    }

    /// A counter, to change it.
    pub fn counter(&mut self, counter: CounterId) -> &mut Counter {
        &mut self.counters[counter.index()]
    }

    /// Adds a counter's value.
    #[inline]
    pub fn value(&mut self, counter: CounterId, time: Time, value: f64) -> Result<()> {
        self.places.see(time);
        Ok(self.readings.inlet().push(counter, time, value)?)
    }

    /// Writes the trace, which was read from a file of this `format`.
    pub fn finish(self, format: &str) -> Result<NamedTempFile> {
        let Self { mut run, mut notes, job, mut writer, mut places, mut shards, .. } = self;
        let (tags, tick) = (writer.definitions.tags(), &mut ticker(job.progress));
        job.progress.begin("pairing async events", self.operations.count);
        self.operations.pair(&tags, (&mut places, &mut shards), &mut notes, tick)?;

        let last = places.extent.1;
        let needed = self.counters.iter().map(|counter| counter.process).chain(self.peers);
        let placement = places.settle(needed, &mut writer.definitions);
        run.duration = placement.time(last);
        if let Some((time, unix)) = self.wall_clock {
            let started = i128::from(unix) + i128::from(placement.origin) - i128::from(time);
            run.started_unix_ns = started.try_into().unwrap_or(0);
        }
        shards.write(&mut writer, (&tags, &placement, last), &mut notes, job.progress)?;
        job.progress.begin("indexing links and counters", 0);
        self.flows.write(&mut writer, &placement)?;
        self.messages.write(&mut writer, &placement)?;
        self.readings.write(&self.counters, &mut writer, &placement)?;
        job.finish(format, writer, run, notes)
    }
}
