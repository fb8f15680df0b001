//! Matches the messages of a source that has every end, and that names their processes by row.

use std::path::Path;

use weftline_model::{CommunicatorId, Link, Point, ProcessId, Time, TrackId};
use weftline_store::sort::{Sink, Sorter};
use weftline_store::{Result, TraceWriter, pipeline};

use super::{Channel, End, EndKind, FINE_BITS, UNKNOWN_SIZE};
use crate::link_coding;

/// How many messages go to the indexing thread at once. More would get fresh pages from the allocator.
const BATCH: usize = 1280;

/// Takes ends in any order, from any thread.
pub struct Messages([Sorter; 3]);

/// One thread's way into [`Messages`]. It holds locks, so its thread must not call into rayon.
pub struct MessageSink<'a>([Sink<'a>; 3]);

impl Channel {
    /// One between two rows of processes.
    #[inline]
    pub fn between(
        communicator: Option<CommunicatorId>,
        [from, to]: [ProcessId; 2],
        tag: u32,
    ) -> Self {
        let context = communicator.map_or(0, |id| u64::from(id.0) + 1);
        Self { world: 0, context, from: from.0 as i32, to: to.0 as i32, tag: tag as i32 }
    }
}

impl End {
    /// The first place of what is posted at `time`. Those of one time may take the next few.
    #[inline]
    pub fn place_at(time: Time) -> u64 {
        time.min(Time::MAX >> (FINE_BITS + 2)) << FINE_BITS
    }

    /// An end of this kind, whose link is to begin or end at `point`. A size of 0 is unknown.
    #[inline]
    pub fn at(kind: EndKind, Point { track, time }: Point, place: u64, bytes: u64) -> Self {
        let bytes = if bytes == 0 { UNKNOWN_SIZE } else { bytes };
        Self { kind, place, posted_until: place >> FINE_BITS, time, bytes, track, poster: track.0 }
    }
}

impl MessageSink<'_> {
    /// Adds a send.
    #[inline]
    pub fn send(&mut self, channel: Channel, end: End) -> Result<()> {
        end.push(channel, &mut self.0[0])
    }

    /// Adds a receive.
    #[inline]
    pub fn receive(&mut self, channel: Channel, end: End) -> Result<()> {
        end.push(channel, &mut self.0[1])
    }

    /// Adds a link that needs no matching.
    pub fn link(&mut self, link: &Link) -> Result<()> {
        let start = link.interval().0;
        self.0[2].push([0; 3], start, |out| link_coding::put(link, start, out))
    }
}

impl Messages {
    /// What does not fit in memory goes to `folder`.
    pub fn new(folder: &Path) -> Self {
        Self([(); 3].map(|()| Sorter::small(folder)))
    }

    /// This thread's way in.
    pub fn sink(&self) -> MessageSink<'_> {
        MessageSink(self.0.each_ref().map(Sorter::sink))
    }

    /// Adds a link for each message, as `place` makes it. One that lacks an end is unmatched.
    pub fn write(self, writer: &mut TraceWriter, place: impl Fn(Link) -> Link) -> Result<()> {
        let [sends, receives, links] = self.0;
        let mut links = links.finish()?;
        links.next_group();
        while let Some(link) =
            links.next(|start, mut input| link_coding::take(&mut input, start))?
        {
            writer.add_link(&place(link))?;
        }
        let find = |hand_over: &mut dyn FnMut(Vec<Matched>) -> Result<()>| {
            let mut batch = Vec::new();
            super::pair(
                [sends, receives],
                |channel| channel,
                #[inline(always)]
                |&channel, send, receive| {
                    batch.push(Matched::new(
                        channel,
                        &super::link(send.recorded(), receive.recorded()),
                    ));
                    match batch.len() {
                        BATCH => {
                            hand_over(std::mem::replace(&mut batch, Vec::with_capacity(BATCH)))
                        }
                        _ => Ok(()),
                    }
                },
            )?;
            hand_over(batch)
        };
        // Matching takes about as long as indexing, so each has a thread.
        pipeline(8, find, |batch| {
            batch.iter().try_for_each(|it| writer.add_link(&place(it.link())))
        })
    }
}

/// A message on its way to the other thread. Each byte costs a trip between two cores' caches, so it
/// becomes a link only there.
struct Matched {
    channel: Channel,
    tracks: [TrackId; 2],
    /// Those of its two ends, its posting and its release. [`Time::MAX`] stands for none.
    times: [Time; 4],
    bytes: u64,
    ambiguous: bool,
}

impl Matched {
    #[inline(always)]
    fn new(channel: Channel, link: &Link) -> Self {
        let tracks = [link.from, link.to].map(|end| end.unwrap_or_default().track);
        let times =
            [link.from.map(|it| it.time), link.to.map(|it| it.time), link.posted, link.released];
        let times = times.map(|time| time.unwrap_or(Time::MAX));
        Self { channel, tracks, times, bytes: link.bytes, ambiguous: link.ambiguous }
    }

    #[inline(always)]
    fn link(&self) -> Link {
        let Self { channel, tracks: [sender, receiver], bytes, ambiguous, .. } = *self;
        let [sent, received, posted, released] =
            self.times.map(|time| (time != Time::MAX).then_some(time));
        let missing = if sent.is_none() {
            Some(channel.from)
        } else {
            received.is_none().then_some(channel.to)
        };
        Link {
            from: sent.map(|time| Point { track: sender, time }),
            to: received.map(|time| Point { track: receiver, time }),
            peer: missing.map(|row| ProcessId(row as u32)),
            tag: Some((channel.tag as u32).into()),
            communicator: channel.context.checked_sub(1).map(|id| CommunicatorId(id as u32)),
            bytes,
            posted,
            released,
            ambiguous,
            ..Link::default()
        }
    }
}
