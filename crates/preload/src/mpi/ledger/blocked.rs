//! Says what a call is about to block on, so that a program that hangs shows who waits for whom.

use weftline_model::Awaiting;
use weftline_recorder as recorder;
use weftline_spool::record::{Blocked, NO_RANK, Ticks};

use super::{Channel, Operation};

/// A call that may block.
#[derive(Clone, Copy)]
pub struct Blocking {
    pub label: u32,
    pub since: Ticks,
    /// Whether it ends when any one of its operations does.
    pub any: bool,
}

impl Blocking {
    #[inline(always)]
    pub fn on(self, kind: Awaiting, Channel { communicator, peer, tag }: Channel) {
        let kind = kind as u32 | if self.any { Blocked::ANY } else { 0 };
        let Self { label, since, .. } = self;
        recorder::contained(
            #[inline(always)]
            || recorder::note_blocked(&Blocked { since, communicator, label, kind, peer, tag }),
        );
    }

    #[inline(always)]
    pub fn on_collective(self, communicator: u64) {
        self.on(Awaiting::Collective, Channel { communicator, peer: NO_RANK, tag: -1 });
    }

    #[inline(always)]
    pub fn on_operation(self, operation: &Operation) {
        match operation {
            Operation::Untracked => {}
            Operation::Messages(send, receive) => {
                send.inspect(|send| self.on(Awaiting::Send, send.channel));
                receive.as_ref().inspect(|receive| self.on(Awaiting::Receive, receive.0.channel));
            }
            Operation::Collective(collective) => self.on_collective(collective.communicator),
        }
    }
}
