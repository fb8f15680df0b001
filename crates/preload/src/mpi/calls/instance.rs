//! What all collective calls have in common, on communicators, windows and files.

use std::sync::Arc;

use weftline_spool::record::{Collective, NO_RANK};

use crate::mpi::arguments::{Mode, Object};
use crate::mpi::call::Call;
use crate::mpi::ledger::{CollectiveInstance, Operation, Outcome, Plan, contexts, requests};
use crate::mpi::library::Members;

/// What a member brings to a collective and takes from it.
#[derive(Clone, Copy)]
pub struct Share {
    pub sent: u64,
    pub received: u64,
    /// The root's world rank.
    pub root: i32,
    /// Whether the collective only synchronises.
    pub barrier: bool,
}

impl Share {
    pub const NOTHING: Self = Self::of(0, 0);
    pub const BARRIER: Self = Self { barrier: true, ..Self::NOTHING };

    pub const fn of(sent: u64, received: u64) -> Self {
        Self { sent, received, root: NO_RANK, barrier: false }
    }
}

/// A collective's place among those of its context.
pub struct Turn {
    pub context: u64,
    pub sequence: u64,
    pub members: Arc<Members>,
}

impl Turn {
    /// Counts a collective on `object`.
    #[inline(always)]
    pub fn take<const KIND: u8>(call: &Call, object: Object<KIND>) -> Option<Self> {
        contexts::with(call.mpi, object, |context| Self {
            context: context.id,
            sequence: context.next_collective(),
            members: context.members.clone(),
        })
    }

    /// Records a collective that began and ended in this call.
    pub fn record(&self, call: &Call, share: Share) {
        self.instance(call, share).post(call).finish(call.end, &Outcome::Unseen);
    }

    /// Records a collective that this call carried out, started or planned.
    pub fn conclude(&self, call: &Call, share: Share, mode: Mode) {
        match mode {
            Mode::Blocking(_) => self.record(call, share),
            Mode::Immediate(request) => {
                let operation = self.instance(call, share).post(call);
                requests::insert(request.get(0), call.end, None, || operation);
            }
            Mode::Persistent(request) => {
                let plan = Box::new(Plan::Collective(self.instance(call, share)));
                requests::insert(request.get(0), call.end, Some(plan), || Operation::Untracked);
            }
        }
    }

    fn instance(
        &self,
        call: &Call,
        Share { sent, received, root, barrier }: Share,
    ) -> CollectiveInstance {
        let (communicator, sequence, label) = (self.context, self.sequence, call.label);
        let (start, end) = (0, 0);
        CollectiveInstance(Collective {
            start,
            end,
            communicator,
            sequence,
            label,
            barrier,
            root,
            sent,
            received,
        })
    }
}

/// Serves a collective call. `share` is asked only once the library has accepted the arguments.
#[inline]
pub fn take_part<const KIND: u8>(
    call: &mut Call,
    object: Object<KIND>,
    mode: Mode,
    share: impl FnOnce(&Members) -> Share,
) -> i32 {
    if let Mode::Blocking(_) = mode {
        contexts::with(call.mpi, object, |context| call.blocking().on_collective(context.id));
    }
    call.forward_then(|call| {
        let Some(mut turn) = Turn::take(call, object) else { return };
        if let Mode::Persistent(_) = mode {
            // Members may start persistent collectives in different orders, so each counts alone.
            let twin = contexts::with(call.mpi, object, |context| context.twin(turn.sequence));
            turn = Turn { context: twin.unwrap_or(turn.context), sequence: 0, ..turn };
        }
        turn.conclude(call, share(&turn.members), mode);
    })
}
