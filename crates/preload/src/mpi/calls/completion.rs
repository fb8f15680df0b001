//! Waiting for requests and testing them.
//!
//! An operation ends in the first call that reports it complete, even one that does not free it.

use crate::mpi::arguments::{Handles, Ints, Opaque, StatusPlace};
use crate::mpi::call::{Call, Statuses};
use crate::mpi::ledger::requests::{self, Serial};
use crate::mpi::ledger::{Blocking, Outcome};
use crate::mpi::library::{Handle, Library, SUCCESS, Status};
use crate::mpi::scratch;

/// How many of a wait's requests are noted, in case it never ends.
const MAX_NOTED: usize = 64;

/// A count and an array of requests.
type Requests = (i32, Handles);

#[inline(always)]
pub fn wait(call: &mut Call, request: Handles, status: StatusPlace) -> i32 {
    block_on(call, (1, request), false);
    watch(call, (1, request), status, false, |watch| watch.one(0))
}

#[inline(always)]
pub fn test(call: &mut Call, request: Handles, done: Ints, status: StatusPlace) -> i32 {
    watch(call, (1, request), status, false, |watch| {
        if done.is_set() {
            watch.one(0);
        }
    })
}

pub fn get_status(call: &mut Call, request: Opaque, done: Ints, status: StatusPlace) -> i32 {
    let seen = requests::latest();
    call.forward_with_statuses(status, 1, |call, code, statuses| {
        if call.mpi.delivered(code)
            && done.is_set()
            && let Some(status) = statuses.get(0)
        {
            requests::finish(request.0, seen, call.end, &Outcome::Done(status));
        }
    })
}

#[inline(always)]
pub fn waitany(call: &mut Call, requests: Requests, index: Ints, status: StatusPlace) -> i32 {
    block_on(call, requests, true);
    any(call, requests, index, (), status)
}

pub fn waitsome(
    call: &mut Call,
    requests: Requests,
    count: Ints,
    indexes: Ints,
    statuses: StatusPlace,
) -> i32 {
    block_on(call, requests, true);
    some(call, requests, count, indexes, statuses)
}

/// Serves the tests too, whose flag adds nothing: until then their index is `MPI_UNDEFINED`.
#[inline(always)]
pub fn any<Flag>(
    call: &mut Call,
    requests: Requests,
    index: Ints,
    _: Flag,
    status: StatusPlace,
) -> i32 {
    watch(call, requests, status, false, |watch| {
        if let Some(index) = index.natural(0) {
            watch.one(index);
        }
    })
}

pub fn waitall(call: &mut Call, requests: Requests, statuses: StatusPlace) -> i32 {
    block_on(call, requests, false);
    watch(call, requests, statuses, true, |watch| watch.all(true))
}

pub fn testall(call: &mut Call, requests: Requests, done: Ints, statuses: StatusPlace) -> i32 {
    watch(call, requests, statuses, true, |watch| watch.all(done.is_set()))
}

pub fn some(
    call: &mut Call,
    requests: Requests,
    count: Ints,
    indexes: Ints,
    statuses: StatusPlace,
) -> i32 {
    watch(call, requests, statuses, true, |watch| {
        watch.several(count.natural(0).unwrap_or(0), |place| indexes.natural(place));
    })
}

#[inline(always)]
fn block_on(call: &Call, (count, handles): Requests, any: bool) {
    let blocking = Blocking { any, ..call.blocking() };
    for index in 0..(count.max(0) as usize).min(MAX_NOTED) {
        requests::with(handles.get(index), |request| blocking.on_operation(&request.operation));
    }
}

/// Lets the library carry the call out, then lets `report` say which requests it completed.
#[inline(always)]
fn watch(
    call: &mut Call,
    (count, after): Requests,
    statuses: StatusPlace,
    status_each: bool,
    report: impl FnOnce(&Watch),
) -> i32 {
    let count = count.max(0) as usize;
    let seen = requests::latest();
    // The library overwrites the handles of the requests that it frees.
    scratch::with_array(
        count,
        |index| after.get(index),
        #[inline(always)]
        |before| {
            let status_count = if status_each { count } else { 1 };
            call.forward_with_statuses(
                statuses,
                status_count,
                #[inline(always)]
                |call, code, statuses| {
                    report(&Watch { call, code, before, after, statuses, seen });
                },
            )
        },
    )
}

/// A completing call that has returned.
struct Watch<'a> {
    call: &'a Call<'a>,
    code: i32,
    before: &'a [Handle],
    after: Handles,
    statuses: Statuses<'a>,
    seen: Serial,
}

impl Watch<'_> {
    /// The call's one status, and its result, are those of this request.
    #[inline(always)]
    fn one(&self, index: usize) {
        if let Some(status) = self.statuses.get(0) {
            self.finish(index, status, self.code);
        }
    }

    /// Each request has a status, if the call says that they are `done` or that some failed.
    #[inline(always)]
    fn all(&self, done: bool) {
        if done || self.code != SUCCESS {
            self.several(self.before.len(), Some);
        }
    }

    /// The first `count` statuses are those of the requests that `index_at` gives.
    #[inline(always)]
    fn several(&self, count: usize, index_at: impl Fn(usize) -> Option<usize>) {
        let (mpi, failed) = (self.call.mpi, self.code != SUCCESS);
        if failed && !mpi.is_error(self.code, mpi.abi.err_in_status) {
            return;
        }
        for place in 0..count.min(self.before.len()) {
            let (Some(index), Some(status)) = (index_at(place), self.statuses.get(place)) else {
                return;
            };
            if !failed {
                self.finish(index, status, SUCCESS);
            } else if status.error != mpi.abi.err_pending {
                self.finish(index, status, status.error);
            }
        }
    }

    fn finish(&self, index: usize, status: Status, code: i32) {
        let Some(&handle) = self.before.get(index) else { return };
        if let Some(outcome) = outcome(self.call.mpi, code, status, self.after.get(index) != handle)
        {
            requests::finish(handle, self.seen, self.call.end, &outcome);
        }
    }
}

/// What became of a request that a call reports. `None` if the call was refused, and the request lives on.
#[inline(always)]
pub fn outcome(mpi: &Library, code: i32, status: Status, is_freed: bool) -> Option<Outcome> {
    if mpi.delivered(code) {
        Some(Outcome::Done(status))
    } else {
        is_freed.then_some(Outcome::Withdrawn)
    }
}
