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
mod runs;
mod shards;
mod spans;
mod stack;
mod stated;

use rustc_hash::FxHashSet;
use tempfile::NamedTempFile;
use weftline_model::{
    Counter, CounterId, KeyId, Link, Point, Process, ProcessId, Region, Run, Sample, SiteId,
    StackId, Sync, Task, Time, Track, TrackId, TrackKind,
};
use weftline_store::sort::{Put, Sorter};
use weftline_store::{Definitions, Name, Tag, TraceWriter};

pub use self::arguments::Arguments;
use self::arguments::Traits;
use self::marks::Mark;
use self::operations::Operations;
use self::places::Places;
use self::runs::Runs;
use self::shards::Shards;
use self::spans::{Context, Form, Piece};
use self::stated::{Item, Stated};
use crate::collectives::{self, Collectives, Member};
use crate::flows::{FlowId, FlowStep, Flows};
use crate::messages::{Channel, End, EndKind, Messages};
use crate::{Job, Notes, Placement, Result, counters, limits, ticker};

/// How long before the first message that is read another may be.
const MESSAGES_LEAD: Time = 1 << 56;
/// What each sorter holds before it spills. It is small enough to stay in the cache.
const SORTER_BYTES: usize = 2 << 20;

/// What the events of one async operation share. Its spans nest.
pub type AsyncId = [u64; 2];

/// A builder's time for one that may be negative.
#[inline]
pub fn signed(nanoseconds: i64) -> Time {
    nanoseconds as u64 ^ 1 << 63
}

/// A trace that takes its events in any order. The ids that it gives out hold only within it.
pub struct Builder<'a> {
    /// For the command and the like. The rest is filled in at the end.
    pub run: Run,
    /// What the user is to be told.
    pub notes: Notes,
    /// How many ranks the files say that their run had, or 0.
    pub stated_ranks: u64,
    job: &'a Job<'a>,
    writer: TraceWriter,
    places: Places,
    operations: Operations,
    shards: Shards,
    flows: Flows,
    messages: Messages,
    /// The time that messages' ends are counted from, since they have no room for all of one.
    messages_base: Option<Time>,
    collectives: Collectives,
    runs: Runs,
    stated: Stated,
    samples: Sorter,
    counters: Vec<Counter>,
    /// The bytes of their names.
    counter_names: u64,
    values: Sorter,
    /// Processes that links name.
    peers: FxHashSet<ProcessId>,
}

impl<'a> Builder<'a> {
    /// Starts one in the job's folder.
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        Ok(Self {
            run: Run::default(),
            notes: Notes::default(),
            stated_ranks: 0,
            job,
            writer: TraceWriter::create(job.folder)?,
            places: Places::default(),
            operations: Operations::new(job.folder),
            shards: Shards::new(job.folder),
            flows: Flows::new(job.folder),
            messages: Messages::new(job.folder),
            messages_base: None,
            collectives: Collectives::new(job.folder),
            runs: Runs::new(job.folder),
            stated: Stated::default(),
            samples: Sorter::small(job.folder),
            counters: Vec::new(),
            counter_names: 0,
            values: Sorter::small(job.folder),
            peers: Default::default(),
        })
    }

    /// Says that one of the current file's times is this many nanoseconds since 1970.
    pub fn set_wall_clock(&mut self, time: Time, unix_ns: u64) {
        self.places.file.wall_clock = Some((time, unix_ns));
    }

    /// Ends one of several files.
    pub fn end_file(&mut self) {
        self.places.end_file();
    }

    /// How many files have ended. Ids that hold only within a file must differ by it.
    pub fn files(&self) -> u64 {
        self.places.earlier.len() as u64
    }

    /// Makes each file that has ended one process with this rank, unless its processes have ranks.
    pub fn set_ranks(&mut self, ranks: &[u32]) {
        self.places.earlier.iter_mut().zip(ranks).for_each(|(file, &rank)| file.rank = Some(rank));
    }

    /// Makes the trace begin no later than this.
    pub fn begin_at(&mut self, time: Time) {
        self.places.see(time);
    }

    /// The first and the last time of the current file so far.
    pub fn extent(&self) -> Option<(Time, Time)> {
        Some((self.places.file.start, self.places.file.end)).filter(|(start, end)| start <= end)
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
        &mut self.places.processes[process.index()].0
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

    #[inline(always)]
    fn mark(&mut self, track: TrackId, mark: Mark, time: Time, with: &Arguments) -> Result<()> {
        self.cover(track, time);
        self.shards.of(track).marks.push(track, mark, time, &with.0)
    }

    /// Begins a span. One that never ends is unfinished, and counted as repaired.
    #[inline]
    pub fn begin(&mut self, track: TrackId, tag: Tag, time: Time, with: &Arguments) -> Result<()> {
        self.mark(track, Mark::Begin(tag.label), time, with)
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
        self.mark(track, Mark::End(name), time, with)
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

    /// Makes the span that is next added with `with` a run of a task, and its track a worker's. `ids` are
    /// the task's and its parent's, within the track's process.
    pub fn run_task(
        &mut self,
        track: TrackId,
        tag: Tag,
        ids: [u64; 2],
        with: &mut Arguments,
    ) -> Result<()> {
        let track = &mut self.places.tracks[track.index()];
        (track.kind, track.runs_tasks) = (TrackKind::Worker, true);
        let (task, resumed) = self.runs.number(track.process, ids, tag.label)?;
        with.set_traits(Traits { task: task.into(), is_run: true, resumed, unfinished: false });
        Ok(())
    }

    /// Adds a span that is known to be unfinished. It lasts as long as its file.
    pub fn endless(
        &mut self,
        track: TrackId,
        tag: Tag,
        start: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.mark(track, Mark::Endless(tag.label), start, with)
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
        self.operations.push(self.in_file(of), Mark::Begin(tag.label), time, &with.0)
    }

    /// As [`Builder::end`], among the spans of an id: in this process, or else in another.
    pub fn end_async(
        &mut self,
        of: (ProcessId, AsyncId),
        name: Option<Name>,
        time: Time,
        with: &Arguments,
    ) -> Result<()> {
        self.places.see(time);
        self.operations.push(self.in_file(of), Mark::End(name), time, &with.0)
    }

    fn in_file(&self, (process, [high, low]): (ProcessId, AsyncId)) -> (ProcessId, AsyncId) {
        (process, [high.wrapping_add(self.files()), low])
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
        self.operations.push(self.in_file(of), Mark::Step(tag.label), time, &with.0)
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

    /// Adds a send or a receive at `point`, to be matched by MPI's rule. A size of 0 is unknown.
    pub fn message(
        &mut self,
        channel: Channel,
        is_send: bool,
        point: Point,
        bytes: u64,
    ) -> Result<()> {
        self.cover(point.track, point.time);
        self.peers.extend([channel.from, channel.to].map(|row| ProcessId(row as u32)));
        let base = *self.messages_base.get_or_insert(point.time.saturating_sub(MESSAGES_LEAD));
        let point = Point { time: point.time.saturating_sub(base), ..point };
        let (end, mut sink) =
            (|kind| End::at(kind, point, End::place_at(point.time), bytes), self.messages.sink());
        Ok(match is_send {
            true => sink.send(channel, end(EndKind::Recorded)),
            false => sink.receive(channel, end(EndKind::Unposted)),
        }?)
    }

    /// Adds a process's part in a collective. Its k-th in a context meets the others' k-th. The first word
    /// of `context` is the row of a communicator plus 1, or 0.
    pub fn collective(&mut self, context: collectives::Context, member: Member) -> Result<()> {
        let (track, order) = (member.arrival.track, member.arrival.arrived);
        [order, member.arrival.left].into_iter().for_each(|time| self.cover(track, time));
        self.peers.extend(member.root);
        let process = self.track(track).process;
        Ok(self.collectives.sink(false).push(context, process, order, member)?)
    }

    /// Adds a sync whose members are known.
    pub fn sync(&mut self, sync: Sync) -> Result<()> {
        for member in &sync.members {
            [member.arrived, member.left]
                .into_iter()
                .for_each(|time| self.cover(member.track, time));
        }
        self.peers.extend(sync.root);
        self.stated.push(&Item::Sync(sync), self.job.folder)
    }

    /// Adds a task whose life is known. Tasks come in the order of their ids.
    pub fn task(&mut self, task: Task) -> Result<()> {
        let ends = task
            .runs
            .iter()
            .flat_map(|it| [it.start, it.end].map(|time| Point { track: it.track, time }));
        ends.chain([task.created])
            .chain(task.finished)
            .for_each(|it| self.cover(it.track, it.time));
        self.stated.push(&Item::Task(task), self.job.folder)
    }

    /// Adds a sample, which belongs to no task.
    pub fn sample(
        &mut self,
        Point { track, time }: Point,
        stack: StackId,
        weight: u64,
    ) -> Result<()> {
        self.cover(track, time);
        Ok(self
            .samples
            .push([track.0.into(), 0, 0], time, |out| out.numbers([stack.0.into(), weight]))?)
    }

    /// Adds a counter. It is left out if it gets no value.
    pub fn add_counter(&mut self, counter: Counter) -> Result<CounterId> {
        limits::check(self.counters.len() as u64, limits::DEFINITIONS, "the number of counters")?;
        self.counter_names += counter.name.len() as u64;
        limits::check(
            self.counter_names,
            limits::COUNTER_NAMES,
            "the length of all counters' names",
        )?;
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
        Ok(counters::push([counter.0.into(), 0, 0], time, value, &mut self.values.sink())?)
    }

    /// Writes the trace, which was read from a file of this `format`.
    pub fn finish(self, format: &str) -> Result<NamedTempFile> {
        let Self { mut notes, job, mut writer, mut places, mut shards, runs, .. } = self;
        let (tags, tick) = (writer.definitions.tags(), &mut ticker(job.progress));
        places.end_file();
        job.progress.begin("pairing async events", self.operations.count);
        self.operations.pair(&tags, (&mut places, &mut shards), &mut notes, tick)?;

        let ends =
            Vec::from_iter((0..places.tracks.len() as u32).map(|id| places.last_time(TrackId(id))));
        let needed = self.counters.iter().map(|counter| counter.process).chain(self.peers);
        let settled = places.settle(needed, &mut writer.definitions, &mut notes);
        let run = Run {
            duration: settled.duration,
            started_unix_ns: settled.started_unix_ns,
            ..self.run
        };
        let (placement, rows) = (&settled.placement, &runs.rows(job.folder)?);
        let context = Context { tags: &tags, placement, tasks: &runs.events, rows };
        shards.write(&mut writer, &context, &ends, &mut notes, job.progress)?;

        job.progress.begin("indexing links and counters", 0);
        self.flows.write(&mut writer, placement)?;
        let base = self.messages_base.unwrap_or(0);
        let later = |end: Point| Point { time: end.time.saturating_add(base), ..end };
        let place = |it: Link| {
            placement.link(Link { from: it.from.map(later), to: it.to.map(later), ..it })
        };
        self.messages.write(&mut writer, place)?;
        self.collectives.write(&mut writer, placement)?;
        runs.write(rows, &mut writer, &mut notes)?;
        self.stated.write(&mut writer, placement)?;
        write_samples(self.samples, &mut writer, placement)?;
        let counter = |[row, ..]: [u64; 3], _: &Definitions| self.counters[row as usize].clone();
        counters::write(self.values, counter, &mut writer, placement)?;
        job.finish(format, writer, run, notes)
    }
}

fn write_samples(samples: Sorter, writer: &mut TraceWriter, placement: &Placement) -> Result<()> {
    let mut sorted = samples.finish()?;
    while let Some([track, ..]) = sorted.next_group() {
        let row = placement.track(TrackId(track as u32));
        while let Some((time, [stack, weight])) =
            sorted.next(|time, mut it| Ok((time, it.numbers()?)))?
        {
            let (time, stack) = (row.time(time), StackId(stack as u32));
            writer.add_sample(&Sample { track: row.id, time, stack, weight, task: None })?;
        }
    }
    Ok(())
}
