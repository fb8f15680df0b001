//! Turns one thread's stream into its timeline.

use weftline_model::{
    Argument, Awaited, Awaiting, Link, LinkKind, Misuse, Point, ProcessorTime, Region, ResourceUse,
    Role, Time, Track, TrackId, TrackKind, Value,
};
use weftline_spool::read::cut_text;
use weftline_spool::record::{
    self, Blocked, JoinBegin, Number, Record, TaskCreate, TaskStep, Ticks, Waited, Worker,
};
use weftline_spool::stream::{Call, Visitor};
use weftline_spool::wire::Decoder;

use super::catalogue::{Catalogue, Recorded, Thread};
use super::doubts::Doubts;
use super::gather::Gathered;
use super::preemptions::Preemptions;
use super::samples::{Collected, Collector, Outside, Samples};
use super::share::Sharer;
use super::tasks::{Follower, Tasks};
use super::timebase::Cursor;
use super::waits::Waits;
use weftline_store::{Error, MAX_LANES, Result, Tag, TraceWriter, TrackWriter};
use weftline_store::{Written, set_argument};

/// What was learnt of a thread.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Report {
    pub written: Written,
    /// Lacks its process.
    pub track: Track,
    pub misuse: Misuse,
    /// From when its sends and receives may not all be counted.
    pub uncertain: Option<Time>,
    pub doubts: Doubts,
    /// Places where its stream is missing or damaged.
    pub holes: u64,
    /// Leaves and arguments with no span to belong to.
    pub strays: u64,
    /// Those whose spans may be among events that were dropped.
    pub orphans: u64,
    /// Enters and leaves of spans beyond [`MAX_LANES`].
    pub too_deep: u64,
    pub awaited: Vec<Awaited>,
    pub stacks: Collected,
    pub resources: Vec<ResourceUse>,
}

pub fn write(
    track: TrackId,
    source: &Thread,
    catalogue: &Catalogue,
    writer: &TraceWriter,
    (gathered, tasks, samples): (&Gathered, &Tasks, &Samples),
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Report> {
    let process = &catalogue.processes[source.process.index()];
    let timebase = &catalogue.timebases[process.host.index()];
    let mut outside = samples.outside(track, &process.outside_samples(source), timebase.cursor());
    let mut thread = Builder {
        process,
        catalogue,
        sharer: Sharer::new(track, source, catalogue, &writer.definitions, gathered),
        follower: Follower::new(
            tasks,
            track,
            source.process,
            catalogue,
            writer.definitions.correction(track),
        ),
        stacks: process.sampled_by.is_some().then(|| samples.collector(track, source.process)),
        preemptions: outside
            .as_mut()
            .map(|it| std::mem::take(&mut it.preemptions))
            .unwrap_or_default(),
        outside,
        clock: timebase.cursor(),
        timeline: writer.track(track),
        report: Report::default(),
        hidden: Vec::new(),
        too_deep: 0,
        instant: None,
        named: false,
        ended: false,
        has_dropped: false,
        processor_times: None,
        worker: None,
        setup_ns: 0,
        slept_ns: 0,
        is_worker: source.stream.is_workers(),
        rested: 0,
        waits: Waits::new(catalogue, source.process, track),
        track,
        regions: writer.definitions.regions(),
    };
    catalogue.replay(track, progress, &mut thread)?;
    let (mut postscript, mut decoder) =
        (process.source.postscript(source.number), Decoder::default());
    while let Some(record) = decoder.next(&mut postscript) {
        match record {
            Record::Blocked(blocked) => thread.add_blocked(&blocked),
            // No scope has seen these.
            Record::Waited(call) if catalogue.filtered.is_none() => thread.add_wait(&call)?,
            _ => break,
        }
    }
    thread.leave_last_region()?;
    thread.finish()
}

struct Builder<'a> {
    process: &'a Recorded<'a>,
    catalogue: &'a Catalogue<'a>,
    sharer: Sharer<'a>,
    follower: Follower<'a>,
    /// `None` unless the process sampled itself.
    stacks: Option<Collector<'a>>,
    /// `None` unless the drainer sampled the thread.
    outside: Option<Outside<'a>>,
    preemptions: Preemptions,
    clock: Cursor<'a>,
    timeline: TrackWriter<'a>,
    report: Report,
    /// Open spans that are not shown, each with how many shown ones were open before it.
    hidden: Vec<(Tag, usize)>,
    /// How many spans beyond `MAX_LANES` are open.
    too_deep: u64,
    /// An instant that may yet get arguments.
    instant: Option<(Tag, Time, Vec<Argument>)>,
    named: bool,
    ended: bool,
    /// Whether events before the current one were dropped.
    has_dropped: bool,
    /// The first that the thread read, and the latest.
    processor_times: Option<[record::ProcessorTime; 2]>,
    worker: Option<Worker>,
    setup_ns: u64,
    slept_ns: u64,
    /// Whether it will say so. It may wait for its first task before it does.
    is_worker: bool,
    /// When its last wait ended that is left out, since it was idle anyway.
    rested: Time,
    waits: Waits<'a>,
    track: TrackId,
    regions: &'a [Region],
}

impl Visitor for Builder<'_> {
    type Error = Error;

    #[inline(always)]
    fn enter(&mut self, label: u32, ticks: Ticks) -> Result<()> {
        if self.instant.is_some() {
            self.write_instant()?;
        }
        let (tag, time) = (self.process.tag(label), self.clock.time(ticks));
        self.add_jobs(time)?;
        self.reach(time);
        if !self.timeline.enter(tag, time)? {
            self.too_deep += 1;
            self.report.too_deep += 1;
        } else if self.follower.nest.running() != 0 {
            self.follower.nest.enter(tag);
        }
        Ok(())
    }

    #[inline(always)]
    fn leave(&mut self, label: u32, ticks: Ticks) -> Result<()> {
        if self.instant.is_some() {
            self.write_instant()?;
        }
        let tag = self.process.tag(label);
        self.end_span(tag, self.timeline.find(tag), ticks)
    }

    #[inline(always)]
    fn call(&mut self, call: Call) -> Result<()> {
        let is_plain = self.instant.is_none()
            && self.follower.nest.running() == 0
            && self.timeline.depth() < MAX_LANES as usize
            && self.too_deep == 0
            && (call.message.is_none() || self.stacks.is_none());
        if !is_plain {
            return call.spell_out(self);
        }
        let (start, end) = (self.clock.time(call.start), self.clock.time(call.end));
        if self.preemptions.are_due(end) {
            return call.spell_out(self);
        }
        self.sharer.returned(end)?;
        if let Some(message) = &call.message {
            self.sharer.add_returned(message, end, &mut self.clock)?;
        }
        self.timeline.span(self.process.tag(call.label), start, end)
    }

    #[inline]
    fn record(&mut self, record: &Record) -> Result<()> {
        if let Some(stacks) = &mut self.stacks {
            if let Record::Sample(sample) = record {
                self.report.track.end = self.report.track.end.max(self.clock.time(sample.time));
            }
            if stacks.add(record, &mut self.clock, &mut self.follower)? {
                return Ok(());
            }
        }
        if self.instant.is_some()
            && !matches!(record, Record::Number(_) | Record::Text(_) | Record::Base(_))
        {
            self.write_instant()?;
        }
        if self.sharer.add(record, &mut self.clock)? {
            return Ok(());
        }
        if let Record::TaskStep(TaskStep { time, .. })
        | Record::TaskCreate(TaskCreate { time, .. })
        | Record::JoinBegin(JoinBegin { time, .. }) = *record
            && self.is_idle()
        {
            let time = self.clock.time(time);
            self.add_jobs(time)?;
        }
        let has_worked = self.outside.is_some() && self.works();
        if !self.follower.add(record, &mut self.clock, &mut self.timeline)? {
            return self.add_other(record);
        }
        if self.preemptions.are_due(self.follower.latest) {
            self.preemptions.pass(self.follower.latest, has_worked);
        }
        self.outside
            .as_mut()
            .map_or(Ok(()), |it| it.run(self.follower.running(), self.follower.latest))
    }

    fn left_out(&mut self, record: &Record) -> Result<()> {
        self.sharer.hold_place(record, &mut self.clock)
    }

    fn hole(&mut self) -> Result<()> {
        self.report.holes += 1;
        self.doubt(self.timeline.now());
        self.break_off(self.timeline.now())
    }
}

impl Builder<'_> {
    /// Whether the thread is at work now, by its innermost span.
    fn works(&self) -> bool {
        let is_work = |tag: Tag| self.regions[tag.region.index()].is_work();
        self.timeline.innermost().map_or(!self.is_idle(), is_work)
    }

    /// Whether it is a worker in no span.
    #[inline(always)]
    fn is_idle(&self) -> bool {
        (self.is_worker || self.report.track.kind.idles()) && self.timeline.depth() == 0
    }

    /// Gives an idle worker a span for each stretch before a time in which it was seen at work.
    #[inline(always)]
    fn add_jobs(&mut self, until: Time) -> Result<()> {
        let Some(outside) = self.outside.as_ref().filter(|_| self.is_idle()) else { return Ok(()) };
        for (start, end) in outside.jobs(self.timeline.now().max(self.rested), until) {
            self.reach(start);
            self.timeline.enter(self.catalogue.job, start)?;
            self.reach(end);
            self.timeline.leave(0, end)?;
        }
        Ok(())
    }

    /// Call it before the timeline changes at a time.
    #[inline(always)]
    fn reach(&mut self, time: Time) {
        if self.preemptions.are_due(time) {
            self.preemptions.pass(time, self.works());
        }
    }

    /// The time of something that is not on the timeline.
    #[inline]
    fn seen(&mut self, ticks: Ticks) -> Time {
        let time = self.clock.time(ticks);
        self.report.track.end = self.report.track.end.max(time);
        time
    }

    /// `shown` is the span on the timeline that the leave names, if there is one.
    #[inline(always)]
    fn end_span(&mut self, tag: Tag, mut shown: Option<usize>, ticks: Ticks) -> Result<()> {
        let time = self.clock.time(ticks);
        self.reach(time);
        self.sharer.returned(time)?;
        if shown.is_none() || self.too_deep > 0 || !self.hidden.is_empty() {
            shown = self.sort_out_leave(tag, shown);
        }
        let Some(index) = shown else { return Ok(()) };
        if self.follower.nest.running() != 0 {
            self.follower.nest.leave(tag);
        }
        self.timeline.leave(index, time)
    }

    /// Which shown span a leave ends, if any, given the latest one with its tag.
    #[cold]
    fn sort_out_leave(&mut self, tag: Tag, shown: Option<usize>) -> Option<usize> {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            self.report.too_deep += 1;
            return None;
        }
        if let Some(index) = self.hidden.iter().rposition(|hidden| hidden.0 == tag)
            && shown.is_none_or(|shown| shown < self.hidden[index].1)
        {
            self.hidden.remove(index);
            return None;
        }
        if shown.is_none() {
            self.count_stray();
        }
        for (_, depth) in &mut self.hidden {
            *depth -= usize::from(*depth > shown?);
        }
        shown
    }

    fn add_other(&mut self, record: &Record) -> Result<()> {
        match *record {
            Record::ThreadStart(start) => {
                self.report.track.start = self.seen(start.time);
                self.report.track.tid = start.tid;
                self.preemptions.pass(self.report.track.start, false);
                self.outside.iter_mut().for_each(|it| it.begin(self.report.track.start));
            }
            Record::ThreadEnd(end) => {
                self.seen(end.time);
                self.ended = true;
            }
            Record::ThreadName(name) if name.chosen || !self.named => {
                (self.report.track.name, self.named) = (cut_text(name.name), name.chosen);
            }
            Record::Worker(worker) => {
                (self.report.track.kind, self.worker) = (TrackKind::Worker, Some(worker));
            }
            Record::Placement(placement) => {
                self.report.track.cpus = ranges(placement.cpus);
                self.report.track.numa_node = placement.node.try_into().ok();
            }
            Record::LeaveEarlier(leave) => {
                let tag = self.process.tag(leave.label);
                self.end_span(
                    tag,
                    self.timeline.find_earlier(tag, leave.later as usize),
                    leave.time,
                )?;
            }
            Record::HiddenEnter(enter) if self.hidden.len() < MAX_LANES as usize => {
                self.hidden.push((self.process.tag(enter.label), self.timeline.depth()));
            }
            Record::HiddenEnter(_) => self.too_deep += 1,
            Record::ProcessorTime(read) => self.processor_times.get_or_insert([read; 2])[1] = read,
            Record::SetupTime(setup) => self.setup_ns = self.setup_ns.saturating_add(setup.awake),
            Record::Instant(instant) => {
                self.instant =
                    Some((self.process.tag(instant.label), self.seen(instant.time), Vec::new()));
            }
            Record::Number(Number { key, form, bits }) => self.argument(
                key,
                match form {
                    Number::INT => Value::Int(bits as i64),
                    Number::UINT => Value::Uint(bits),
                    _ => Value::Float(f64::from_bits(bits)),
                },
            ),
            Record::Text(argument) => {
                self.argument(argument.key, Value::Text(cut_text(argument.text)))
            }
            Record::Stall(stall) => {
                let (start, end) = (self.seen(stall.start), self.seen(stall.end));
                if stall.dropped > 0 {
                    self.has_dropped = true;
                    self.break_off(start)?;
                }
                if self.timeline.enter(self.catalogue.stall, start)? {
                    self.timeline.leave(self.timeline.depth() - 1, end)?;
                }
            }
            Record::Waited(call) => self.add_wait(&call)?,
            Record::Contended(wait) => self.add_contention(&self.process.as_call(&wait))?,
            Record::Slept(slept) => {
                let length =
                    self.catalogue.timebases[self.process.host.index()].length(slept.length);
                self.slept_ns = self.slept_ns.saturating_add(length);
            }
            Record::Born(born) => {
                let (kind, to) =
                    (LinkKind::Spawn, Point { track: self.track, time: self.report.track.start });
                if let from @ Some(_) = self.waits.waker(born.waker, born.woke, &mut self.clock) {
                    self.sharer.add_whole_link(&Link {
                        kind,
                        from,
                        to: Some(to),
                        ..Link::default()
                    })?;
                }
            }
            Record::Uncounted(uncounted) => {
                let since = self.clock.time(uncounted.since);
                self.doubt(since);
            }
            _ => {}
        }
        Ok(())
    }

    /// When its process, or else its host, was last heard of.
    fn last_heard_of(&mut self) -> Time {
        let end = Some(self.process.source.end).filter(|&end| end != 0);
        self.seen(end.unwrap_or(self.catalogue.timebases[self.process.host.index()].last()))
    }

    /// A call adds nothing where the thread is known to be waiting or idle, as in a runtime's barrier.
    fn add_wait(&mut self, call: &Waited) -> Result<()> {
        if self.is_idle() {
            let [start, end] = [call.start, call.end.max(call.start)].map(|it| self.clock.time(it));
            self.add_jobs(start)?;
            self.rested = self.rested.max(if call.calls <= 1 { end } else { 0 });
            return Ok(());
        }
        if self.timeline.innermost().is_some_and(|tag| self.regions[tag.region.index()].waits) {
            return Ok(());
        }
        let (tag, start) =
            (self.process.tag_of(call), self.clock.time(call.start).max(self.timeline.now()));
        let end =
            if call.end == 0 { self.last_heard_of() } else { self.clock.time(call.end) }.max(start);
        // Folded calls do not lie where they were.
        if call.calls <= 1 {
            self.reach(start);
            if self.preemptions.are_due(end) {
                self.preemptions.pass(end, false);
            }
        }
        if call.kind & Waited::SLEEPS != 0 && self.timeline.depth() > 0 {
            self.slept_ns += end - start;
            return Ok(());
        }
        let arguments = self.count_wait(call, [start, end], tag)?;
        if !self.timeline.enter(tag, start)? {
            return Ok(());
        }
        arguments.for_each(|argument| _ = self.timeline.argument(argument));
        self.timeline.end(self.timeline.depth() - 1, end, call.end != 0)
    }

    /// Adds a wait to its totals, links it to its waker, and returns the arguments of its span.
    fn count_wait(
        &mut self,
        call: &Waited,
        [start, end]: [Time; 2],
        tag: Tag,
    ) -> Result<impl Iterator<Item = Argument> + use<>> {
        if let Some(link) = self.waits.link(call, [start, end], tag, &mut self.clock) {
            self.sharer.add_whole_link(&link)?;
        }
        Ok(self.waits.add(call, end - start))
    }

    /// Describes the wait for a runtime's lock that is open, unless its span is left out.
    fn add_contention(&mut self, call: &Waited) -> Result<()> {
        let is_wait = |tag: &Tag| self.regions[tag.region.index()].role == Role::LockWait;
        let Some(tag) = self.timeline.innermost().filter(is_wait) else { return Ok(()) };
        let start = self.clock.time(call.start);
        let end = self.clock.time(call.end).max(start);
        self.count_wait(call, [start, end], tag)?.for_each(|it| _ = self.timeline.argument(it));
        Ok(())
    }

    /// The thread was still in that call at the end.
    fn add_blocked(&mut self, blocked: &Blocked) {
        let (process, catalogue, (world, _)) = (self.process, self.catalogue, self.process.place());
        let (track, end) = (self.track, self.last_heard_of());
        self.sharer.add_blocked(blocked, &mut self.clock);
        self.report.awaited.push(Awaited {
            track,
            label: process.tag(blocked.label).label,
            length: end.saturating_sub(self.clock.time(blocked.since)),
            kind: Awaiting::from_code(blocked.kind as u8),
            any: blocked.kind & Blocked::ANY != 0,
            peer: catalogue.ranks.get(&(world, blocked.peer)).copied(),
            tag: blocked.tag.try_into().ok(),
            communicator: catalogue.communicators.get(&(world, blocked.communicator)).copied(),
        });
    }

    fn argument(&mut self, key: u32, value: Value) {
        let key = self.process.keys.get(&key).map_or(self.catalogue.unnamed_key, |known| known.0);
        let argument = Argument { key, value };
        let depth = self.timeline.depth();
        let unshown =
            self.too_deep > 0 || self.hidden.last().is_some_and(|hidden| hidden.1 == depth);
        if let Some((_, _, arguments)) = &mut self.instant {
            set_argument(arguments, argument);
        } else if !unshown && !self.timeline.argument(argument) {
            self.count_stray();
        }
    }

    fn count_stray(&mut self) {
        *(if self.has_dropped { &mut self.report.orphans } else { &mut self.report.strays }) += 1;
    }

    #[cold]
    fn write_instant(&mut self) -> Result<()> {
        let Some((tag, time, arguments)) = self.instant.take() else { return Ok(()) };
        self.timeline.instant(tag, time, &arguments)
    }

    /// Ends what is open, since its ends may be among events that are lost.
    fn break_off(&mut self, time: Time) -> Result<()> {
        self.write_instant()?;
        self.sharer.returned(time)?;
        self.follower.break_off(time, &mut self.timeline)?;
        self.hidden.clear();
        self.too_deep = 0;
        self.timeline.abandon(time)
    }

    /// Ends the barrier and the region that a worker's records end in, if its team has ended.
    fn leave_last_region(&mut self) -> Result<()> {
        let source = self.process.source;
        let is_parked = self.timeline.depth() > 0 && source.dropped + source.discarded == 0;
        let Some(worker) = self.worker.filter(|it| it.primary != 0 && is_parked) else {
            return Ok(());
        };
        let timebase = &self.catalogue.timebases[self.process.host.index()];
        let barrier =
            self.process.pools.last_barrier(worker, self.timeline.now(), source, timebase)?;
        let Some(barrier) = barrier else { return Ok(()) };
        if self.follower.nest.is_in_join() {
            self.record(&barrier.into())?;
        }
        let time = self.clock.time(barrier.time);
        (0..self.timeline.depth()).rev().try_for_each(|index| self.timeline.leave(index, time))
    }

    fn doubt(&mut self, since: Time) {
        self.report.uncertain = Some(self.report.uncertain.map_or(since, |other| other.min(since)));
    }

    /// For a thread that did not end, the last reading is its process's or the drainer's.
    fn processor_time(&self, end: Time) -> Option<ProcessorTime> {
        let [first, own] = self.processor_times?;
        let last = if self.ended { &own } else { self.process.processor_times.get(&first.tid)? };
        (last.time >= first.time && *last != first).then(|| ProcessorTime {
            running_ns: last.running.saturating_sub(first.running),
            ready_ns: last.ready.saturating_sub(first.ready),
            earlier_ns: first.running.saturating_add(first.ready),
            preempted_ns: self.preemptions.total(self.report.track.start..end),
            setup_ns: self.setup_ns,
            slept_ns: self.slept_ns,
            io_ns: self.catalogue.timebases[self.process.host.index()].length(self.waits.running),
        })
    }

    /// A thread that did not say goodbye ran until its process ended, unless events were lost.
    fn finish(mut self) -> Result<Report> {
        let source = self.process.source;
        if !self.ended && source.end != 0 && source.dropped + source.discarded == 0 {
            self.seen(source.end);
        }
        let latest = self.sharer.latest.max(self.follower.latest);
        let end = self.report.track.end.max(self.timeline.now()).max(latest);
        self.add_jobs(end)?;
        self.reach(end);
        self.break_off(end)?;
        let (runs_tasks, processor_time) =
            (self.follower.runs.runs_tasks, self.processor_time(end));
        let track = Track { end, runs_tasks, processor_time, ..self.report.track };
        let (written, misuse) = (self.timeline.finish(end)?, self.follower.misuse);
        let outside = self.outside.map(|it| it.finish(end)).transpose()?;
        let stacks = outside.or(self.stacks.map(Collector::finish)).unwrap_or_default();
        self.report.doubts = self.sharer.doubts;
        Ok(Report { written, track, misuse, stacks, resources: self.waits.totals(), ..self.report })
    }
}

/// The places of a mask's bits that are set, as ranges with both ends.
fn ranges(mask: &[u8]) -> Vec<(u32, u32)> {
    let set = |&bit: &u32| mask[bit as usize / 8] >> (bit % 8) & 1 != 0;
    let bits: Vec<u32> = (0..mask.len() as u32 * 8).filter(set).collect();
    bits.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect()
}
