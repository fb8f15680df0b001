//! Turns one thread's stream into its timeline, and passes on what concerns other threads.

use weftline_model::{Argument, Time, TrackId, Value};
use weftline_spool::read::Found;
use weftline_spool::record::{Number, Record, Ticks};

use super::catalogue::{Catalogue, Recorded, Thread};
use super::gather::{Gathered, Member, Reading};
use super::matching::{Channel, End, OWN_LINKS};
use super::names::text;
use super::one_sided::Access;
use super::timebase::Cursor;
use crate::timeline::{Written, set_argument};
use crate::{MAX_LANES, Result, Tag, TraceWriter, TrackWriter};

/// What was learnt of a thread.
#[derive(Default)]
pub struct Report {
    pub written: Written,
    pub name: String,
    pub tid: u32,
    pub start: Time,
    pub end: Time,
    /// From when its sends and receives may not all be counted.
    pub uncertain: Option<Ticks>,
    /// Places where its stream is missing or damaged.
    pub holes: u64,
    /// Leaves and arguments with no span to belong to.
    pub strays: u64,
    /// Enters and leaves of spans beyond [`MAX_LANES`].
    pub too_deep: u64,
}

pub fn write(
    track: TrackId,
    source: &Thread,
    catalogue: &Catalogue,
    writer: &TraceWriter,
    gathered: &Gathered,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Report> {
    let process = &catalogue.processes[source.process.index()];
    let mut thread = Builder {
        track,
        source,
        process,
        catalogue,
        writer,
        gathered,
        clock: catalogue.timebases[process.host.index()].cursor(),
        timeline: writer.track(track),
        report: Report::default(),
        hidden: Vec::new(),
        too_deep: 0,
        instant: None,
        sends: Vec::new(),
        ticks: process.start,
        named: false,
        ended: false,
    };
    source.stream.read(progress, |found| match found {
        Found::Record(record) => thread.add(record),
        Found::Hole => thread.hole(),
    })?;
    thread.finish()
}

struct Builder<'a> {
    track: TrackId,
    source: &'a Thread<'a>,
    process: &'a Recorded<'a>,
    catalogue: &'a Catalogue<'a>,
    writer: &'a TraceWriter,
    gathered: &'a Gathered,
    clock: Cursor<'a>,
    timeline: TrackWriter<'a>,
    report: Report,
    /// Open spans that are not shown, each with how many shown ones were open before it.
    hidden: Vec<(Tag, usize)>,
    /// How many spans beyond `MAX_LANES` are open.
    too_deep: u64,
    /// An instant that may yet get arguments.
    instant: Option<(Tag, Time, Vec<Argument>)>,
    /// Sends whose calls have not returned.
    sends: Vec<End>,
    /// The time of the last leave.
    ticks: Ticks,
    named: bool,
    ended: bool,
}

impl Builder<'_> {
    #[inline(always)]
    fn tag(&self, number: u32) -> Tag {
        let tag = self.process.tags.get(number as usize).copied().flatten();
        tag.unwrap_or(self.catalogue.unnamed.0)
    }

    /// The time of something that is not on the timeline.
    #[inline]
    fn seen(&mut self, ticks: Ticks) -> Time {
        let time = self.clock.time(ticks);
        self.report.end = self.report.end.max(time);
        time
    }

    #[inline(always)]
    fn add(&mut self, record: Record) -> Result<()> {
        if self.instant.is_some()
            && !matches!(record, Record::Number(_) | Record::Text(_) | Record::Base(_))
        {
            self.write_instant()?;
        }
        match record {
            Record::Enter(enter) => {
                let time = self.clock.time(enter.time);
                if !self.timeline.enter(self.tag(enter.label), time)? {
                    self.too_deep += 1;
                    self.report.too_deep += 1;
                }
                Ok(())
            }
            Record::Leave(leave) => self.leave(self.tag(leave.label), leave.time),
            _ => self.add_other(record),
        }
    }

    #[inline(always)]
    fn leave(&mut self, tag: Tag, ticks: Ticks) -> Result<()> {
        let time = self.clock.time(ticks);
        self.ticks = ticks;
        if !self.sends.is_empty() {
            self.pass_on_sends(time)?;
        }
        if self.too_deep > 0 {
            self.too_deep -= 1;
            self.report.too_deep += 1;
            return Ok(());
        }
        let shown = self.timeline.find(tag);
        if let Some(index) = self.hidden.iter().rposition(|hidden| hidden.0 == tag)
            && shown.is_none_or(|shown| shown < self.hidden[index].1)
        {
            self.hidden.remove(index);
            return Ok(());
        }
        let Some(index) = shown else {
            self.report.strays += 1;
            return Ok(());
        };
        for (_, depth) in self.hidden.iter_mut().filter(|hidden| hidden.1 > index) {
            *depth -= 1;
        }
        self.timeline.leave(index, time)
    }

    fn add_other(&mut self, record: Record) -> Result<()> {
        match record {
            Record::ThreadStart(start) => {
                self.report.start = self.seen(start.time);
                self.report.tid = start.tid;
            }
            Record::ThreadEnd(end) => {
                self.seen(end.time);
                self.ended = true;
            }
            Record::ThreadName(name) if name.chosen || !self.named => {
                (self.report.name, self.named) = (text(name.name), name.chosen);
            }
            Record::HiddenEnter(enter) if self.hidden.len() < MAX_LANES as usize => {
                self.hidden.push((self.tag(enter.label), self.timeline.depth()));
            }
            Record::Instant(instant) => {
                self.instant = Some((self.tag(instant.label), self.seen(instant.time), Vec::new()));
            }
            Record::Number(Number { key, form, bits }) => self.argument(
                key,
                match form {
                    Number::INT => Value::Int(bits as i64),
                    Number::UINT => Value::Uint(bits),
                    _ => Value::Float(f64::from_bits(bits)),
                },
            ),
            Record::Text(argument) => self.argument(argument.key, Value::Text(text(argument.text))),
            Record::Count(count) => {
                let (time, value) = (self.seen(count.time), f64::from_bits(count.bits));
                let process = self.source.process.0;
                self.gathered.readings.push(Reading { time, value, process, key: count.key })?;
            }
            Record::Stall(stall) => {
                let (start, end) = (self.seen(stall.start), self.seen(stall.end));
                if stall.dropped > 0 {
                    self.break_off(start)?;
                }
                if self.timeline.enter(self.catalogue.stall, start)? {
                    self.timeline.leave(self.timeline.depth() - 1, end)?;
                }
            }
            Record::Uncounted(uncounted) => self.doubt(uncounted.since),
            _ => self.add_communication(record)?,
        }
        Ok(())
    }

    fn add_communication(&mut self, record: Record) -> Result<()> {
        let (world, rank) = self.process.place();
        let (track, poster, gathered) = (self.track.0, self.source.number, self.gathered);
        let end = |context, (from, to), tag, order, role| {
            let channel = Channel { context, from, to, tag, world };
            End {
                channel,
                order,
                posted: 0,
                posted_until: 0,
                completed: 0,
                bytes: 0,
                track,
                poster,
                role,
            }
        };
        match record {
            Record::Send(send) => {
                let end =
                    end(send.communicator, (rank, send.peer), send.tag, send.posted, End::RECORDED);
                let posted = self.seen(send.posted);
                self.sends.push(End { posted, bytes: send.bytes, ..end });
                if self.sends.len() >= MAX_LANES as usize {
                    self.pass_on_sends(posted)?;
                }
            }
            Record::SendEnd(send) => {
                let role = if send.withdrawn { End::WITHDRAWN } else { End::DONE };
                let end = end(send.communicator, (rank, send.peer), send.tag, send.posted, role);
                gathered.causes.push(End { completed: self.seen(send.time), ..end })?;
            }
            Record::Receive(receive) => gathered.effects.push(End {
                posted: self.clock.time(receive.posted),
                posted_until: self.clock.time(receive.posted_until),
                completed: self.seen(receive.time),
                bytes: receive.bytes,
                poster: receive.poster,
                ..end(
                    receive.communicator,
                    (receive.peer, rank),
                    receive.tag,
                    receive.posted,
                    End::RECORDED,
                )
            })?,
            Record::Skipped(skipped) => {
                let (sorter, ranks) = match skipped.received {
                    true => (&gathered.effects, (skipped.peer, rank)),
                    false => (&gathered.causes, (rank, skipped.peer)),
                };
                let end =
                    end(skipped.communicator, ranks, skipped.tag, skipped.posted, End::SKIPPED);
                sorter.push(End { bytes: skipped.count, ..end })?;
            }
            Record::LinkEnd(link) => {
                let (tag, time) = (self.tag(link.region), self.seen(link.time));
                let order = self.writer.definitions.correction(self.track).apply(time);
                let mut end = end(link.id, (0, 0), tag.name as i32, order, End::RECORDED);
                end.channel.world = OWN_LINKS;
                let end = End {
                    posted: time,
                    completed: time,
                    bytes: link.bytes,
                    poster: tag.region.0,
                    ..end
                };
                if link.arrives { &gathered.effects } else { &gathered.causes }.push(end)?;
            }
            Record::Collective(collective) => gathered.members.push(Member {
                communicator: collective.communicator,
                sequence: collective.sequence,
                arrived: self.clock.time(collective.start),
                left: self.seen(collective.end),
                sent: collective.sent,
                received: collective.received,
                world,
                track,
                region: self.tag(collective.label).region.0,
                root: collective.root,
                barrier: collective.barrier.into(),
            })?,
            Record::Access(access) => gathered.accesses.push(Access {
                start: self.clock.time(access.start),
                end: self.seen(access.end),
                window: access.window,
                bytes: access.bytes,
                track,
                region: self.tag(access.label).region.0,
                peer: access.peer,
                get: access.get.into(),
            })?,
            _ => {}
        }
        Ok(())
    }

    fn pass_on_sends(&mut self, posted_until: Time) -> Result<()> {
        for send in self.sends.drain(..) {
            self.gathered.causes.push(End { posted_until, ..send })?;
        }
        Ok(())
    }

    fn argument(&mut self, key: u32, value: Value) {
        let key = self.process.keys.get(&key).map_or(self.catalogue.unnamed.1, |known| known.0);
        let argument = Argument { key, value };
        let depth = self.timeline.depth();
        let unshown =
            self.too_deep > 0 || self.hidden.last().is_some_and(|hidden| hidden.1 == depth);
        if let Some((_, _, arguments)) = &mut self.instant {
            set_argument(arguments, argument);
        } else if !unshown && !self.timeline.argument(argument) {
            self.report.strays += 1;
        }
    }

    #[cold]
    fn write_instant(&mut self) -> Result<()> {
        let Some((tag, time, arguments)) = self.instant.take() else { return Ok(()) };
        self.timeline.instant(tag, time, &arguments)
    }

    /// Ends what is open, since its ends may be among events that are lost.
    fn break_off(&mut self, time: Time) -> Result<()> {
        self.write_instant()?;
        self.pass_on_sends(time)?;
        self.hidden.clear();
        self.too_deep = 0;
        self.timeline.abandon(time)
    }

    fn doubt(&mut self, since: Ticks) {
        self.report.uncertain = Some(self.report.uncertain.map_or(since, |other| other.min(since)));
    }

    fn hole(&mut self) -> Result<()> {
        self.report.holes += 1;
        self.doubt(self.ticks);
        self.break_off(self.timeline.now())
    }

    /// A thread that did not say goodbye ran until its process ended, unless events were lost.
    fn finish(mut self) -> Result<Report> {
        let source = self.process.source;
        if !self.ended && source.end != 0 && source.dropped + source.discarded == 0 {
            self.seen(source.end);
        }
        let end = self.report.end.max(self.timeline.now());
        self.break_off(end)?;
        Ok(Report { written: self.timeline.finish(end)?, end, ..self.report })
    }
}
