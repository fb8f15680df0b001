//! What a request stands for.

use weftline_recorder as recorder;
use weftline_spool::record::{Collective, Ticks};

use super::{Incoming, Outgoing, Receiving, Sending, unfinished};
use crate::mpi::call::Call;
use crate::mpi::library::Status;

/// This process's part in a collective, all but its times.
#[derive(Clone, Copy)]
pub struct CollectiveInstance(pub Collective);

impl CollectiveInstance {
    /// Starts it in this call.
    pub fn post(self, call: &Call) -> Operation {
        match call.pause {
            None => Operation::Collective(Collective { start: call.start, ..self.0 }),
            Some(_) => Operation::Untracked,
        }
    }
}

/// What a persistent request does each time that it is started.
pub enum Plan {
    Messages(Option<Outgoing>, Option<Incoming>),
    Collective(CollectiveInstance),
}

/// How an operation ended.
#[derive(Clone, Copy)]
pub enum Outcome {
    Done(Status),
    /// It has been done or will be, and we cannot see its status.
    Unseen,
    /// It was cancelled or failed.
    Withdrawn,
}

/// An operation that has been posted and has not completed.
#[derive(Default)]
pub enum Operation {
    /// None, or one whose completion is not recorded.
    #[default]
    Untracked,
    Messages(Option<Sending>, Option<Receiving>),
    Collective(Collective),
}

impl Operation {
    /// Records its end.
    #[inline(always)]
    pub fn finish(&self, time: Ticks, outcome: &Outcome) {
        match self {
            Self::Untracked => {}
            Self::Messages(send, receive) => {
                if let Some(send) = send {
                    send.settle(time, matches!(outcome, Outcome::Withdrawn));
                }
                let Some((incoming, posting)) = receive else { return };
                let status = match outcome {
                    Outcome::Done(status) => Some(*status),
                    Outcome::Unseen => None,
                    Outcome::Withdrawn => return incoming.withdraw(posting),
                };
                incoming.complete(posting, time, status);
            }
            Self::Collective(_) if matches!(outcome, Outcome::Withdrawn) => {}
            Self::Collective(collective) => {
                recorder::write(&Collective { end: time, ..*collective });
            }
        }
    }

    /// As [`unfinished::note_cancelling`], for each of its messages.
    #[cold]
    pub fn note_cancelling(&self, is_over: bool) {
        let Self::Messages(send, receive) = self else { return };
        if let Some(send) = send {
            unfinished::note_cancelling(send.posted, send.channel, false, is_over);
        }
        if let Some((incoming, posting)) = receive {
            unfinished::note_cancelling(posting.posted, incoming.channel, true, is_over);
        }
    }

    /// Whether it takes a status to record its end.
    pub fn receives(&self) -> bool {
        matches!(self, Self::Messages(_, Some(_)))
    }
}
