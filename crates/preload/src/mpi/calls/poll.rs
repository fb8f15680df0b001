//! Polls that a scope leaves out, which read no clock unless they complete a request.
//!
//! Programs make them between tiny pieces of work, and most find nothing. Whatever these paths do
//! not cover, they leave untouched to the handlers in [`completion`].

use weftline_recorder as recorder;

use super::completion;
use crate::mpi::arguments::{Handles, Ints};
use crate::mpi::intercept::{Direct, Frame, Symbol};
use crate::mpi::ledger::requests::{self, Serial};
use crate::mpi::library::{Handle, Library, RawStatus};
use crate::mpi::scratch;

/// `None` if the library has not been called, and nothing has been recorded.
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`, which is `MPI_Iprobe`.
#[inline(always)]
pub unsafe fn iprobe(symbol: &'static Symbol, frame: &Frame) -> Option<i32> {
    let call = Direct::left_out(symbol, frame)?;
    // SAFETY: the caller vouches for the frame, which has five arguments.
    Some(unsafe { call.forward() })
}

/// As [`iprobe`].
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`, which is `MPI_Test`.
#[inline(always)]
pub unsafe fn test(symbol: &'static Symbol, frame: &Frame) -> Option<i32> {
    let call = Direct::left_out(symbol, frame)?;
    // SAFETY: its arguments are a request, a flag and a status.
    unsafe {
        let (request, done) = (Handles::at(call.word(0), call.mpi), Ints::at(call.word(1)));
        watch(frame, &call, (1, request), 2, || done.is_set().then_some(0))
    }
}

/// As [`iprobe`].
///
/// # Safety
/// The frame must hold the program's arguments to `symbol`, which is `MPI_Testany`.
#[inline(always)]
pub unsafe fn testany(symbol: &'static Symbol, frame: &Frame) -> Option<i32> {
    let call = Direct::left_out(symbol, frame)?;
    let count = usize::try_from(call.word(0) as i32).ok()?;
    // SAFETY: its arguments are a count, so many requests, an index, a flag and a status.
    unsafe {
        let (requests, index) = (Handles::at(call.word(1), call.mpi), Ints::at(call.word(2)));
        watch(frame, &call, (count, requests), 4, || index.natural(0))
    }
}

/// `completed` says afterwards which request the call reports.
///
/// # Safety
/// The frame must hold valid arguments for the call, of which the last is a status at `status`.
#[inline(always)]
unsafe fn watch(
    frame: &Frame,
    call: &Direct,
    (count, after): (usize, Handles),
    status: usize,
    completed: impl FnOnce() -> Option<usize>,
) -> Option<i32> {
    let (mpi, place, mut room) = (call.mpi, frame.word(status)?, RawStatus::default());
    if place.get() == mpi.abi.status_ignore {
        place.set(&raw mut room as usize);
    }
    let status = Some(place.get() as *const i32).filter(|status| !status.is_null())?;
    let seen = requests::latest();
    // The library overwrites the handles of the requests that it frees.
    let (code, reported) = scratch::with_array(
        count,
        |index| after.get(index),
        #[inline(always)]
        |before| {
            // SAFETY: the caller vouches for the frame, whose status is room that outlives the call.
            let code = unsafe { call.forward() };
            (code, completed().and_then(|index| Some((*before.get(index)?, after.get(index)))))
        },
    );
    if let Some(handles) = reported {
        // SAFETY: the library has filled the status in.
        unsafe { finish(mpi, code, status, handles, seen) };
    }
    Some(code)
}

/// Takes a request's handle before and after the call.
///
/// # Safety
/// `status` must point to one that the library has filled in.
#[inline(never)]
unsafe fn finish(
    mpi: &Library,
    code: i32,
    status: *const i32,
    (before, after): (Handle, Handle),
    seen: Serial,
) {
    // SAFETY: the caller vouches for it.
    let (time, status) = (recorder::now(), unsafe { mpi.status(status, 0) });
    if let Some(outcome) = completion::outcome(mpi, code, status, before != after) {
        requests::finish(before, seen, time, &outcome);
    }
}
