//! Passes on those records of one thread that only mean something together with other threads'.

use weftline_build::collectives::Member;
use weftline_build::link_coding;
use weftline_build::messages::{Channel, End, EndKind};
use weftline_model::{
    Arrival, Awaiting, Correction, Link, ProcessId, RegionId, SyncKind, Time, TrackId,
};
use weftline_spool::record::{Blocked, LinkEnd, Receive, Record, Send, Skipped, Ticks, Unfinished};
use weftline_spool::repeat::Repeated;

use super::catalogue::{Catalogue, Recorded, Thread};
use super::doubts::Doubts;
use super::gather::{self, Gathered};
use super::matching::{OWN_LINKS, THREAD_LINKS};
use super::one_sided::Access;
use super::timebase::{Cursor, FINE_BITS};
use weftline_store::sort::Sink;
use weftline_store::{Definitions, Result};

/// No call starts more sends; a stream with more has lost its leaves.
const MAX_PENDING_SENDS: usize = 1 << 16;

pub struct Sharer<'a> {
    /// The latest time that it has seen.
    pub latest: Time,
    pub doubts: Doubts,
    track: TrackId,
    stream: u32,
    process_id: ProcessId,
    process: &'a Recorded<'a>,
    catalogue: &'a Catalogue<'a>,
    correction: &'a Correction,
    sinks: Gathered<Sink<'a>>,
    /// Sends whose calls have not returned.
    sends: Vec<(Channel, End)>,
}

impl<'a> Sharer<'a> {
    pub fn new(
        track: TrackId,
        thread: &Thread,
        catalogue: &'a Catalogue,
        definitions: &'a Definitions,
        gathered: &'a Gathered,
    ) -> Self {
        Self {
            latest: 0,
            doubts: Doubts::default(),
            track,
            stream: thread.number,
            process_id: thread.process,
            process: &catalogue.processes[thread.process.index()],
            catalogue,
            correction: definitions.correction(track),
            sinks: gathered.sinks(),
            sends: Vec::new(),
        }
    }

    /// Says that the thread's current call has returned.
    #[inline(always)]
    pub fn returned(&mut self, time: Time) -> Result<()> {
        if self.sends.is_empty() { Ok(()) } else { self.pass_on_sends(time) }
    }

    fn pass_on_sends(&mut self, posted_until: Time) -> Result<()> {
        for &(channel, send) in &self.sends {
            End { posted_until, ..send }.push(channel, &mut self.sinks.causes)?;
        }
        self.sends.clear();
        Ok(())
    }

    /// An end that was posted and completed at one moment.
    #[inline(always)]
    fn end(&mut self, kind: EndKind, place: u64, bytes: u64) -> End {
        let time = place >> FINE_BITS;
        End { kind, place, posted_until: time, time, bytes, track: self.track, poster: self.stream }
    }

    #[inline(always)]
    fn seen(&mut self, clock: &mut Cursor, ticks: Ticks) -> Time {
        let time = clock.time(ticks);
        self.latest = self.latest.max(time);
        time
    }

    fn add_link_end(
        &mut self,
        (channel, kind): (Channel, EndKind),
        arrives: bool,
        region: RegionId,
        time: Time,
        bytes: u64,
    ) -> Result<()> {
        let place = self.correction.apply(time) << FINE_BITS;
        let end = End { time, poster: region.0, ..self.end(kind, place, bytes) };
        end.push(channel, if arrives { &mut self.sinks.effects } else { &mut self.sinks.causes })
    }

    /// Adds a link that leads to this thread, and needs no matching.
    pub fn add_whole_link(&mut self, link: &Link) -> Result<()> {
        let start = link.interval().0;
        self.sinks
            .links
            .push([self.track.0.into(), 0, 0], start, |out| link_coding::put(link, start, out))
    }

    fn add_own_link(&mut self, link: LinkEnd, kind: EndKind, clock: &mut Cursor) -> Result<()> {
        let (tag, time) = (self.process.tag(link.region), self.seen(clock, link.time));
        let (world, context) = (OWN_LINKS, link.id);
        let channel = Channel { world, context, from: 0, to: 0, tag: tag.name.0 as i32 };
        self.add_link_end((channel, kind), link.arrives, tag.region, time, link.bytes)
    }

    /// Keeps the place of an end that a scope leaves out, so that later ones find their partners.
    pub fn hold_place(&mut self, record: &Record, clock: &mut Cursor) -> Result<()> {
        match *record {
            Record::Send(Send { posted, communicator, peer, tag, .. })
            | Record::Receive(Receive { posted, communicator, peer, tag, .. }) => {
                let received = matches!(record, Record::Receive(_));
                let skipped = Skipped { posted, communicator, peer, tag, received, count: 1 };
                self.add(&skipped.into(), clock).map(drop)
            }
            Record::LinkEnd(link) => {
                self.add_own_link(LinkEnd { bytes: 1, ..link }, EndKind::Skipped, clock)
            }
            Record::Leave(leave) => self.returned(clock.time(leave.time)),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn outward(&self, context: u64, to: i32, tag: i32) -> Channel {
        let (world, from) = self.process.place();
        Channel { world, context, from, to, tag }
    }

    #[inline(always)]
    fn inward(&self, context: u64, from: i32, tag: i32) -> Channel {
        let (world, to) = self.process.place();
        Channel { world, context, from, to, tag }
    }

    /// Adds the message of a call that has returned, at `time`.
    #[inline(always)]
    pub fn add_returned(
        &mut self,
        message: &Repeated,
        time: Time,
        clock: &mut Cursor,
    ) -> Result<()> {
        match message {
            Repeated::Receive(receive) => self.receive(receive, clock),
            Repeated::Send(send) => {
                let (channel, end) = self.send(send, clock);
                End { posted_until: time, ..end }.push(channel, &mut self.sinks.causes)
            }
        }
    }

    #[inline(always)]
    fn send(&mut self, send: &Send, clock: &mut Cursor) -> (Channel, End) {
        let end = self.end(EndKind::Recorded, clock.fine(send.posted), send.bytes);
        self.latest = self.latest.max(end.time);
        (self.outward(send.communicator, send.peer, send.tag), end)
    }

    #[inline(always)]
    fn receive(&mut self, receive: &Receive, clock: &mut Cursor) -> Result<()> {
        let (time, is_blocking) =
            (self.seen(clock, receive.time), receive.posted_until == receive.time);
        let end = End {
            posted_until: if is_blocking { time } else { clock.time(receive.posted_until) },
            time,
            poster: if receive.poster == 0 { self.stream } else { receive.poster },
            ..self.end(EndKind::Recorded, clock.fine(receive.posted), receive.bytes)
        };
        let channel = self.inward(receive.communicator, receive.peer, receive.tag);
        end.push(channel, &mut self.sinks.effects)
    }

    #[inline(never)]
    fn add_unfinished(&mut self, record: &Unfinished, clock: &mut Cursor) -> Result<()> {
        let Unfinished { communicator, peer, tag, received, is_over, .. } = *record;
        let channel = match received {
            true => self.inward(communicator, peer, tag),
            false => self.outward(communicator, peer, tag),
        };
        let place = clock.fine(record.posted);
        if !record.holds_place {
            self.doubts.note(channel, received, place >> FINE_BITS, if is_over { -1 } else { 1 });
            return Ok(());
        }
        let kind = if is_over { EndKind::Withdrawn } else { EndKind::Unfinished };
        let end = End {
            posted_until: clock.time(record.posted_until),
            poster: if record.poster == 0 { self.stream } else { record.poster },
            ..self.end(kind, place.saturating_sub(1), 0)
        };
        end.push(channel, &mut self.sinks.effects)
    }

    /// A receive that the thread never returned from may have taken a message from another thread's.
    pub fn add_blocked(&mut self, blocked: &Blocked, clock: &mut Cursor) {
        if Awaiting::from_code(blocked.kind as u8) == Awaiting::Receive {
            let channel = self.inward(blocked.communicator, blocked.peer, blocked.tag);
            self.doubts.note(channel, true, clock.time(blocked.since), 1);
        }
    }

    /// Returns whether the record is of that kind.
    #[inline]
    pub fn add(&mut self, record: &Record, clock: &mut Cursor) -> Result<bool> {
        let ((world, _), track) = (self.process.place(), self.track);
        match *record {
            Record::Send(ref send) => {
                let (channel, end) = self.send(send, clock);
                self.sends.push((channel, end));
                if self.sends.len() >= MAX_PENDING_SENDS {
                    self.pass_on_sends(end.time)?;
                }
            }
            Record::SendEnd(send) => {
                let kind = if send.withdrawn { EndKind::Withdrawn } else { EndKind::Done };
                let end = End {
                    time: self.seen(clock, send.time),
                    ..self.end(kind, clock.fine(send.posted), 0)
                };
                end.push(
                    self.outward(send.communicator, send.peer, send.tag),
                    &mut self.sinks.causes,
                )?;
            }
            Record::Receive(ref receive) => self.receive(receive, clock)?,
            Record::Unfinished(ref record) => self.add_unfinished(record, clock)?,
            Record::Skipped(skipped) => {
                let end = self.end(EndKind::Skipped, clock.fine(skipped.posted), skipped.count);
                let (context, peer, tag) = (skipped.communicator, skipped.peer, skipped.tag);
                match skipped.received {
                    true => end.push(self.inward(context, peer, tag), &mut self.sinks.effects)?,
                    false => end.push(self.outward(context, peer, tag), &mut self.sinks.causes)?,
                }
            }
            Record::LinkEnd(link) => self.add_own_link(link, EndKind::Recorded, clock)?,
            Record::ThreadLink(link) => {
                let (tag, time) = (self.process.tag(link.region), self.seen(clock, link.time));
                let (world, context, from) = (THREAD_LINKS, link.id, self.process_id.0 as i32);
                let channel = Channel { world, context, from, to: 0, tag: link.joins.into() };
                self.add_link_end((channel, EndKind::Recorded), link.arrives, tag.region, time, 0)?;
            }
            Record::Collective(part) => {
                let (arrived, left) = (clock.time(part.start), self.seen(clock, part.end));
                let region = self.process.tag(part.label).region;
                let kind = match part.barrier {
                    true => SyncKind::Barrier,
                    _ if self.catalogue.geography.roles.contains_key(&region) => SyncKind::Clock,
                    _ => SyncKind::Collective,
                };
                let member = Member {
                    arrival: Arrival {
                        track,
                        arrived,
                        left,
                        sent: part.sent,
                        received: part.received,
                    },
                    region,
                    root: self.catalogue.ranks.get(&(world, part.root)).copied(),
                    kind,
                };
                member.push(
                    [world.into(), part.communicator],
                    part.sequence,
                    &mut self.sinks.members,
                )?;
            }
            Record::Access(access) => {
                let (start, end) = (clock.time(access.start), self.seen(clock, access.end));
                let (window, peer, get, bytes) =
                    (access.window, access.peer, access.get, access.bytes);
                let region = self.process.tag(access.label).region;
                Access { track, window, start, end, region, peer, get, bytes }
                    .push(&mut self.sinks.accesses)?;
            }
            Record::Count(count) => {
                let (time, value) = (self.seen(clock, count.time), f64::from_bits(count.bits));
                gather::push_reading(
                    self.process_id,
                    count.key,
                    time,
                    value,
                    &mut self.sinks.readings,
                )?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
