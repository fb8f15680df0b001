//! The two ends of a point-to-point message, from the arguments to the records.

use std::sync::Arc;

use weftline_recorder as recorder;
use weftline_spool::record::{NO_RANK, Receive, SIZE_AS_SENT, Send, SendEnd, Ticks};

use super::gaps::{self, Gap, Reason};
use super::{contexts, unfinished};
use crate::mpi::arguments::{Comm, Data, Envelope};
use crate::mpi::call::Call;
use crate::mpi::library::{Library, Members, Status};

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
        let (communicator, peer) = contexts::route(mpi, comm, rank)?;
        (tag >= 0).then_some(Self { communicator, peer, tag })
    }

    /// Whether it has no wildcard.
    pub fn is_exact(self) -> bool {
        self.peer != NO_RANK && self.tag >= 0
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
    pub fn post(self, start: Ticks, pause: Option<u32>) -> Option<Sending> {
        recorder::contained(
            #[inline(always)]
            || self.record_or_count(start, pause),
        )
    }

    #[inline(always)]
    fn record_or_count(self, start: Ticks, pause: Option<u32>) -> Sending {
        let Self { channel, bytes } = self;
        let Channel { communicator, peer, tag } = channel;
        let posted = recorder::posting(start);
        let skipped = gaps::reason_to_skip(pause).or_else(|| {
            (!recorder::write_message(&Send { posted, communicator, peer, tag, bytes }))
                .then_some(Reason::Alone(posted))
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
    pub channel: Channel,
    pub posted: Ticks,
    skipped: Option<Reason>,
}

impl Sending {
    /// One that is in the trace.
    #[inline(always)]
    pub fn recorded(channel: Channel, posted: Ticks) -> Self {
        Self { channel, posted, skipped: None }
    }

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

/// A receive that has not been posted.
#[derive(Clone)]
pub struct Incoming {
    /// Its tag is negative for `MPI_ANY_TAG`.
    pub channel: Channel,
    /// For `MPI_ANY_SOURCE`: the possible senders, which outlive their communicator.
    any_of: Option<Arc<Members>>,
    /// Whether the library fills in its status.
    has_status: bool,
}

impl Incoming {
    /// `None` if no message will come of it.
    #[inline(always)]
    pub fn new(mpi: &Library, Envelope { rank, tag }: Envelope, comm: Comm) -> Option<Self> {
        let (communicator, peer, any_of) = if rank == mpi.abi.any_source {
            contexts::with(mpi, comm, |it| (it.id, NO_RANK, Some(it.members.clone())))?
        } else {
            let (communicator, peer) = contexts::route(mpi, comm, rank)?;
            (communicator, peer, None)
        };
        Some(Self { channel: Channel { communicator, peer, tag }, any_of, has_status: true })
    }

    /// One with no wildcard.
    #[inline(always)]
    pub fn exactly(channel: Channel) -> Self {
        Self { channel, any_of: None, has_status: true }
    }

    /// One that takes whatever is sent on this channel.
    pub fn on(channel: Channel) -> Self {
        Self { channel, any_of: None, has_status: false }
    }

    /// One whose status means nothing, so that a wildcard in it cannot be resolved.
    pub fn without_status(self) -> Self {
        Self { has_status: false, ..self }
    }

    /// Gives it its place in the order, in a call that has returned without completing it.
    #[inline(always)]
    pub fn post(self, call: &Call) -> Receiving {
        let mut posting = Posting::next(call);
        unfinished::post(&mut posting, self.channel);
        (self, posting)
    }

    /// Notes that it took no message.
    pub fn withdraw(&self, posting: &Posting) {
        if unfinished::end(posting, false) {
            unfinished::withdraw(posting, self.channel);
        }
    }

    /// Records or counts the message that it took. Without a status it can at best be counted.
    #[inline(always)]
    pub fn complete(&self, posting: &Posting, time: Ticks, status: Option<Status>) {
        let Posting { posted, posted_until, poster, skipped, .. } = *posting;
        let Some(channel) = self.channel(status) else {
            gaps::give_up(posted);
            return self.withdraw(posting);
        };
        let was_overtaken = unfinished::end(posting, status.is_some() && skipped.is_none());
        let Channel { communicator, peer, tag } = channel;
        let mut written = false;
        if let (Some(status), None) = (status, skipped) {
            let bytes = if self.has_status { status.bytes } else { SIZE_AS_SENT };
            let time = time.max(posted_until);
            let receive =
                Receive { posted, posted_until, poster, communicator, peer, tag, bytes, time };
            written = recorder::write_message(&receive);
        }
        if !written {
            let reason = skipped.unwrap_or(Reason::Alone(posted));
            gaps::count(Gap { channel, received: true, reason }, posted);
        }
        // In the trace, a receive takes over the place that was held for it.
        if was_overtaken && !(written && self.channel.is_exact()) {
            unfinished::withdraw(posting, self.channel);
        }
    }

    /// `None` if it takes a status to tell, and there is none.
    #[inline(always)]
    fn channel(&self, status: Option<Status>) -> Option<Channel> {
        let status = status.filter(|_| self.has_status);
        let mut channel = self.channel;
        if let Some(members) = &self.any_of {
            channel.peer = members.peers().world_rank(status?.source)?;
        }
        if channel.tag < 0 {
            channel.tag = status?.tag;
        }
        Some(channel)
    }
}

/// A receive's place in the order.
#[derive(Clone, Copy)]
pub struct Posting {
    pub(super) posted: Ticks,
    pub(super) posted_until: Ticks,
    pub(super) poster: u32,
    skipped: Option<Reason>,
    /// Whether [`unfinished`] knows of it.
    pub(super) outlasts_call: bool,
}

impl Posting {
    /// That of the next receive posted by a call, which has returned.
    #[inline(always)]
    pub fn next(call: &Call) -> Self {
        Self::new(recorder::posting(call.start), call.end, call.pause)
    }

    #[inline(always)]
    pub fn new(posted: Ticks, returned: Ticks, pause: Option<u32>) -> Self {
        let (poster, skipped) = (recorder::stream(), gaps::reason_to_skip(pause));
        Self { posted, posted_until: returned.max(posted), poster, skipped, outlasts_call: false }
    }
}

/// A receive that has been posted.
pub type Receiving = (Incoming, Posting);
