//! The plainest sends and receives, with as few stores as can be.
//!
//! Between a message's arrival and the next send, the library has stores waiting on the other
//! core's cache. Each store of ours queues behind those, and so adds to a ping-pong's latency far
//! more than it costs alone. These paths keep their values in registers. Whatever they do not
//! cover, they leave untouched to the handlers in [`message`](super::message).

use weftline_model::Awaiting;
use weftline_recorder::{self as recorder, contained};
use weftline_spool::record::{Receive, Send, Ticks};

use crate::mpi::arguments::{Envelope, Object};
use crate::mpi::intercept::{Direct, Frame, Symbol};
use crate::mpi::ledger::{Blocking, Channel, Incoming, Posting, Sending, gaps, unfinished};
use crate::mpi::library::{RawStatus, SUCCESS};

/// Where `MPI_Send` and `MPI_Recv` take their arguments.
const COUNT: usize = 1;
const DATATYPE: usize = 2;
const RANK: usize = 3;
const TAG: usize = 4;
const COMM: usize = 5;
const STATUS: usize = 6;

/// `None` for a wildcard, `MPI_PROC_NULL` or an invalid argument, or while gaps are being counted.
#[inline(always)]
fn channel(call: &Direct) -> Option<Channel> {
    let envelope = Envelope { rank: call.word(RANK) as i32, tag: call.word(TAG) as i32 };
    let comm = Object(call.mpi.abi.handle(call.word(COMM)));
    Channel::new(call.mpi, comm, envelope).filter(|_| !gaps::are_pending())
}

/// Ends a span that an error or an error handler's exception ends, and withdraws its send.
struct Failure(u32, Option<(Channel, Ticks)>);

impl Drop for Failure {
    #[inline(always)]
    fn drop(&mut self) {
        let now = recorder::now();
        let Self(label, send) = *self;
        contained(move || {
            if let Some((channel, posted)) = send {
                Sending::recorded(channel, posted).settle(now, true);
            }
            recorder::leave_at(label, now);
        });
    }
}

/// `None` if the library has not been called, and nothing has been recorded.
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`, which is a blocking send.
#[inline(always)]
pub unsafe fn send(symbol: &'static Symbol, frame: &Frame) -> Option<i32> {
    let call = Direct::of(symbol, frame).filter(|_| !crate::sampler::is_on())?;
    let channel @ Channel { communicator, peer, tag } = channel(&call)?;
    let datatype = call.mpi.abi.handle(call.word(DATATYPE));
    let bytes = call.mpi.bytes((call.word(COUNT) as i32).into(), datatype)?;
    let (label, posted) = contained(
        #[inline(always)]
        || {
            let (label, posted) = (symbol.function.label(frame.caller), recorder::now());
            recorder::enter_sending(label, &Send { posted, communicator, peer, tag, bytes })
                .then_some((label, posted))
        },
    )??;

    Blocking { label, since: posted, any: false }.on(Awaiting::Send, channel);
    let failure = Failure(label, Some((channel, posted)));
    // SAFETY: the caller vouches for the frame, and a blocking send has six arguments.
    let code = unsafe { call.forward() };
    if code == SUCCESS {
        std::mem::forget(failure);
        contained(
            #[inline(always)]
            || recorder::leave(label),
        );
    }
    Some(code)
}

/// As [`send`].
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`, which is `MPI_Recv`.
#[inline(always)]
pub unsafe fn recv(symbol: &'static Symbol, frame: &Frame) -> Option<i32> {
    let call = Direct::of(symbol, frame)?;
    let channel @ Channel { communicator, peer, tag } = channel(&call)?;
    let (mpi, place, mut room) = (call.mpi, frame.word(STATUS)?, RawStatus::default());
    if place.get() == mpi.abi.status_ignore {
        place.set(&raw mut room as usize);
    }
    let status = Some(place.get() as *const i32).filter(|status| !status.is_null())?;
    let begun = contained(
        #[inline(always)]
        || {
            let (label, start) = (symbol.function.label(frame.caller), recorder::now());
            recorder::enter_at(label, start);
            (label, start, recorder::posting(start))
        },
    );
    let (label, start, posted) = begun.unwrap_or_default();

    Blocking { label, since: start, any: false }.on(Awaiting::Receive, channel);
    let failure = Failure(label, None);
    // SAFETY: the caller vouches for the frame, whose seventh and last word is room for a status.
    let code = unsafe { call.forward() };
    let time = recorder::now();
    std::mem::forget(failure);
    contained(
        #[inline(always)]
        || {
            if mpi.delivered(code) {
                // SAFETY: the library has filled it in.
                let status = unsafe { mpi.status(status, 0) };
                let (posted_until, poster, bytes) = (time, 0, status.bytes);
                let receive =
                    Receive { posted, posted_until, poster, communicator, peer, tag, bytes, time };
                if !unfinished::are_unwritten() && recorder::leave_receiving(label, &receive) {
                    return;
                }
                Incoming::exactly(channel).complete(
                    &Posting::new(posted, time, None),
                    time,
                    Some(status),
                );
            }
            recorder::leave_at(label, time);
        },
    );
    Some(code)
}
