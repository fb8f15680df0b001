//! Pairs the ends of messages by MPI's rule: on one channel, the k-th send that was posted meets
//! the k-th receive that was posted.

use std::path::Path;
use std::sync::mpsc;
use std::{mem, thread};

use weftline_model::{CommunicatorId, Link, Point, ProcessId, Time, TrackId};
use weftline_store::sort::{Group, Inlet, Put, Sorted, Sorter, zigzag};
use weftline_store::{Result, TraceWriter};

use super::{Placement, link_coding};

/// How many messages pass from one thread to the other at once.
const BATCH: usize = 512;

/// The messages that keep their order among one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// Their communicator.
    pub communicator: Option<CommunicatorId>,
    /// Their sender.
    pub from: ProcessId,
    /// Their receiver.
    pub to: ProcessId,
    /// Their tag.
    pub tag: u64,
}

/// A send or a receive.
#[derive(Clone, Copy, Debug, Default)]
pub struct End {
    /// Where the link is to begin or end.
    pub point: Point,
    /// Its place on the channel: the time when it was posted.
    pub order: Time,
    /// Its size, or 0 if this end does not know.
    pub bytes: u64,
    /// A send's [`Link::released`], or a receive's [`Link::posted`].
    pub other: Option<Time>,
}

/// Takes ends in any order, from any thread.
pub struct Messages([Sorter; 3]);

/// One thread's way into [`Messages`]. It holds locks, so its thread must not call into rayon.
pub struct MessageInlet<'a>([Inlet<'a>; 3]);

impl Channel {
    fn group(self) -> Group {
        let communicator = self.communicator.map_or(0, |id| u64::from(id.0) + 1);
        [communicator, u64::from(self.from.0) << 32 | u64::from(self.to.0), self.tag]
    }

    fn of([communicator, pair, tag]: Group) -> Self {
        let communicator = communicator.checked_sub(1).map(|id| CommunicatorId(id as u32));
        Self { communicator, from: ProcessId((pair >> 32) as u32), to: ProcessId(pair as u32), tag }
    }

    #[inline(always)]
    fn link(self, send: Option<End>, receive: Option<End>) -> Link {
        let size = |end: Option<End>| end.map(|end| end.bytes).filter(|&bytes| bytes > 0);
        Link {
            from: send.map(|end| end.point),
            to: receive.map(|end| end.point),
            peer: match (send, receive) {
                (None, _) => Some(self.from),
                (_, None) => Some(self.to),
                _ => None,
            },
            bytes: size(receive).or(size(send)).unwrap_or(0),
            tag: Some(self.tag),
            communicator: self.communicator,
            posted: receive.and_then(|end| end.other),
            released: send.and_then(|end| end.other),
            ..Link::default()
        }
    }
}

impl End {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>) {
        out.numbers([
            u64::from(self.point.track.0) << 1 | u64::from(self.other.is_some()),
            self.bytes,
            zigzag(self.point.time, self.order),
        ]);
        if let Some(other) = self.other {
            out.difference(other, self.order);
        }
    }

    #[inline(always)]
    fn next(sorted: &mut Sorted) -> Result<Option<Self>> {
        sorted.next(
            #[inline(always)]
            |order, mut input| {
                let [head, bytes] = input.numbers()?;
                let point =
                    Point { track: TrackId((head >> 1) as u32), time: input.difference(order)? };
                let other = (head & 1 == 1).then(|| input.difference(order)).transpose()?;
                Ok(Self { point, order, bytes, other })
            },
        )
    }
}

impl MessageInlet<'_> {
    /// Adds a send.
    #[inline]
    pub fn send(&mut self, channel: Channel, end: End) -> Result<()> {
        self.0[0].push(
            channel.group(),
            end.order,
            #[inline(always)]
            |out| end.put(out),
        )
    }

    /// Adds a receive.
    #[inline]
    pub fn receive(&mut self, channel: Channel, end: End) -> Result<()> {
        self.0[1].push(
            channel.group(),
            end.order,
            #[inline(always)]
            |out| end.put(out),
        )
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
    pub fn inlet(&self) -> MessageInlet<'_> {
        MessageInlet(self.0.each_ref().map(Sorter::inlet))
    }

    /// Adds a link for each message. One that lacks an end is unmatched.
    pub fn write(self, writer: &mut TraceWriter, placement: &Placement) -> Result<()> {
        let [sends, receives, links] = self.0;
        let (sides, mut links) = ([sends.finish()?, receives.finish()?], links.finish()?);
        links.next_group();
        while let Some(link) =
            links.next(|start, mut input| link_coding::take(&mut input, start))?
        {
            writer.add_link(&placement.link(link))?;
        }
        // Matching takes about as long as indexing, so each has a thread.
        thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(4);
            thread::Builder::new().spawn_scoped(scope, move || {
                let paired = pair(sides, |batch| sender.send(Ok(batch)).is_ok());
                paired.unwrap_or_else(|error| drop(sender.send(Err(error))));
            })?;
            batches.into_iter().try_for_each(|batch: Result<Batch>| batch?.write(writer, placement))
        })
    }
}

/// Messages on their way to the other thread. Each byte costs a trip between two cores' caches,
/// so they become links only there.
#[derive(Default)]
struct Batch {
    /// Each with the place of its first message.
    channels: Vec<(Channel, usize)>,
    /// Sends and receives.
    messages: Vec<[Option<End>; 2]>,
}

impl Batch {
    fn write(self, writer: &mut TraceWriter, placement: &Placement) -> Result<()> {
        let ends = self.channels.iter().skip(1).map(|next| next.1).chain([self.messages.len()]);
        for (&(channel, start), end) in self.channels.iter().zip(ends) {
            for &[send, receive] in &self.messages[start..end] {
                writer.add_link(&placement.link(channel.link(send, receive)))?;
            }
        }
        Ok(())
    }
}

/// Gives the messages to `take`, for as long as it wants more.
fn pair(mut sides: [Sorted; 2], take: impl Fn(Batch) -> bool) -> Result<()> {
    let mut batch = Batch::default();
    while let Some(group) = sides.iter().filter_map(Sorted::peek_group).min() {
        for side in sides.iter_mut().filter(|side| side.peek_group() == Some(group)) {
            side.next_group();
        }
        let channel = Channel::of(group);
        batch.channels.push((channel, batch.messages.len()));
        while let ends = [End::next(&mut sides[0])?, End::next(&mut sides[1])?]
            && ends.iter().any(Option::is_some)
        {
            batch.messages.push(ends);
            if batch.messages.len() == BATCH {
                let next =
                    Batch { channels: vec![(channel, 0)], messages: Vec::with_capacity(BATCH) };
                if !take(mem::replace(&mut batch, next)) {
                    return Ok(());
                }
            }
        }
    }
    take(batch);
    Ok(())
}
