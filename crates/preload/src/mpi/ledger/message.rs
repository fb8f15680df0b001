//! The two ends of a point-to-point message, from the arguments to the records.

use weftline_recorder as recorder;
use weftline_spool::record::{Receive, SIZE_AS_SENT, Send, SendEnd, Ticks};

use super::contexts;
use super::gaps::{self, Gap, Reason};
use crate::mpi::arguments::{Comm, Data, Envelope};
use crate::mpi::call::Call;
use crate::mpi::library::{Library, Ranks, Status};

/// What MPI keeps messages in order within, as one end sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Channel {
    pub communicator: u64,
    /// The other end's world rank.
    pub peer: i32,
    pub tag: i32,
}

impl Channel {
    /// `None` for `MPI_PROC_NULL`, wildcards and invalid arguments.
    #[inline(always)]
    pub fn new(mpi: &Library, comm: Comm, Envelope { rank, tag }: Envelope) -> Option<Self> {
        contexts::with(mpi, comm, |context| {
            let peer = context.members.peers().world_rank(rank).filter(|_| tag >= 0)?;
            Some(Self { communicator: context.id, peer, tag })
        })?
    }
}

/// A send that has not been posted.
#[derive(Clone, Copy)]
pub struct Outgoing {
    pub channel: Channel,
    pub bytes: u64,
}

impl Outgoing {
    /// `None` if no message will come of it.
    #[inline(always)]
    pub fn new(mpi: &Library, data: Data, to: Envelope, comm: Comm) -> Option<Self> {
        let channel = Channel::new(mpi, comm, to)?;
        Some(Self { channel, bytes: data.datatype.checked_bytes(data.count)? })
    }

    /// Records or counts it. This comes before the library's part, which may never return.
    #[inline(always)]
    pub fn post(self, start: Ticks, pause: Option<u32>) -> Sending {
        let Self { channel, bytes } = self;
        let Channel { communicator, peer, tag } = channel;
        let posted = recorder::posting(start);
        let skipped = pause.map(Reason::Paused).or_else(|| {
            (!gaps::write(&Send { posted, communicator, peer, tag, bytes }))
                .then_some(Reason::Dropped)
        });
        if let Some(reason) = skipped {
            gaps::count(Gap { channel, received: false, reason }, posted);
        }
        Sending { channel, posted, skipped }
    }
}

/// A send that has been posted.
#[derive(Clone, Copy)]
pub struct Sending {
    channel: Channel,
    posted: Ticks,
    skipped: Option<Reason>,
}

impl Sending {
    /// Records that it has completed, or else that nothing was sent.
    #[inline]
    pub fn settle(self, time: Ticks, withdrawn: bool) {
        let Self { channel, posted, skipped } = self;
        let Channel { communicator, peer, tag } = channel;
        match skipped {
            Some(reason) if withdrawn => {
                gaps::uncount(Gap { channel, received: false, reason }, posted);
            }
            Some(_) => {}
            None => {
                let end = SendEnd { posted, communicator, peer, tag, time, withdrawn };
                if !recorder::write(&end) && withdrawn {
                    gaps::give_up(posted);
                }
            }
        }
    }
}

#[derive(Clone)]
enum Source {
    /// This world rank.
    One(i32),
    /// Any of these, which outlive their communicator.
    Any(Ranks),
}

/// A receive that has not been posted.
#[derive(Clone)]
pub struct Incoming {
    communicator: u64,
    source: Source,
    /// `None` for `MPI_ANY_TAG`.
    tag: Option<i32>,
    /// Whether the library fills in its status.
    has_status: bool,
}

impl Incoming {
    /// `None` if no message will come of it.
    #[inline(always)]
    pub fn new(mpi: &Library, Envelope { rank, tag }: Envelope, comm: Comm) -> Option<Self> {
        contexts::with(mpi, comm, |context| {
            let peers = context.members.peers();
            let source = match peers.world_rank(rank) {
                Some(peer) => Source::One(peer),
                None if rank == mpi.abi.any_source => Source::Any(peers.clone()),
                None => return None,
            };
            let tag = (tag >= 0).then_some(tag);
            Some(Self { communicator: context.id, source, tag, has_status: true })
        })?
    }

    /// One that takes whatever is sent on this channel.
    pub fn on(Channel { communicator, peer, tag }: Channel) -> Self {
        Self { communicator, source: Source::One(peer), tag: Some(tag), has_status: false }
    }

    /// One whose status means nothing, so that a wildcard in it cannot be resolved.
    pub fn without_status(self) -> Self {
        Self { has_status: false, ..self }
    }

    /// Notes its place in the order, once the call that posts it has returned.
    #[inline(always)]
    pub fn post(self, call: &Call) -> Receiving {
        let posted = recorder::posting(call.start);
        let (posted_until, poster) = (call.end.max(posted), recorder::stream());
        Receiving { incoming: self, posted, posted_until, poster, pause: call.pause }
    }

    /// `None` if it takes a status to tell, and there is none.
    #[inline(always)]
    fn channel(&self, status: Option<Status>) -> Option<Channel> {
        let status = status.filter(|_| self.has_status);
        let peer = match &self.source {
            Source::One(peer) => *peer,
            Source::Any(ranks) => ranks.world_rank(status?.source)?,
        };
        let tag = self.tag.or(status.map(|status| status.tag))?;
        Some(Channel { communicator: self.communicator, peer, tag })
    }
}

/// A receive that has been posted.
pub struct Receiving {
    incoming: Incoming,
    posted: Ticks,
    posted_until: Ticks,
    poster: u32,
    pause: Option<u32>,
}

impl Receiving {
    /// Records or counts the message that it took. Without a status it can at best be counted.
    #[inline(always)]
    pub fn complete(self, time: Ticks, status: Option<Status>) {
        let Self { incoming, posted, posted_until, poster, pause } = self;
        let Some(channel) = incoming.channel(status) else { return gaps::give_up(posted) };
        let Channel { communicator, peer, tag } = channel;
        let bytes =
            status.map(|status| if incoming.has_status { status.bytes } else { SIZE_AS_SENT });
        let written = bytes.filter(|_| pause.is_none()).is_some_and(|bytes| {
            let time = time.max(posted_until);
            gaps::write(&Receive {
                posted,
                posted_until,
                poster,
                communicator,
                peer,
                tag,
                bytes,
                time,
            })
        });
        if !written {
            let reason = pause.map_or(Reason::Alone(posted), Reason::Paused);
            gaps::count(Gap { channel, received: true, reason }, posted);
        }
    }
}
