//! The handlers, a file for each chapter of the MPI standard.

pub mod collective;
pub mod completion;
pub mod context;
pub mod file;
mod instance;
pub mod lifecycle;
pub mod message;
pub mod one_sided;
pub mod poll;
pub mod quick;
pub mod request;

use super::arguments::{Mode, Skip};
use super::call::Call;
use super::ledger::{Operation, requests};

/// Serves a function that is only a span.
#[inline(always)]
pub fn plain(call: &mut Call) -> i32 {
    call.forward()
}

/// Serves a function that is only a span, and may give a request after `N` arguments.
///
/// Even such a request is noted, so that its end is not taken for that of its handle's last owner.
pub fn untracked<const N: usize>(call: &mut Call, _: Skip<N>, mode: Mode) -> i32 {
    call.forward_then(|call| note_untracked(call, mode))
}

fn note_untracked(call: &Call, mode: Mode) {
    if let Mode::Immediate(request) = mode {
        requests::insert(request.get(0), call.end, None, || Operation::Untracked);
    }
}
