//! Matches the messages of a source that has every end, and that names their processes by row.

use std::path::Path;

use weftline_model::{CommunicatorId, Link, Point, ProcessId, Time};
use weftline_store::sort::{Sink, Sorter};
use weftline_store::{Result, TraceWriter};

use super::{Channel, End, EndKind, FINE_BITS, UNKNOWN_SIZE};
use crate::link_coding;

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
        super::pair(
            [sends, receives],
            |channel| channel,
            #[inline(always)]
            |channel, send, receive| {
                let link = super::link(send.recorded(), receive.recorded());
                let peer = [(link.from, channel.from), (link.to, channel.to)].into_iter();
                writer.add_link(&place(Link {
                    peer: peer
                        .filter(|(end, _)| end.is_none())
                        .map(|(_, row)| ProcessId(row as u32))
                        .next(),
                    tag: Some((channel.tag as u32).into()),
                    communicator: channel
                        .context
                        .checked_sub(1)
                        .map(|id| CommunicatorId(id as u32)),
                    ..link
                }))
            },
        )
    }
}
