//! Starting, cancelling and freeing requests.

use weftline_recorder::contained;

use crate::mpi::arguments::Handles;
use crate::mpi::call::Call;
use crate::mpi::ledger::requests::{self, Request};
use crate::mpi::ledger::{Operation, Outcome, Plan};
use crate::mpi::library::SUCCESS;
use crate::mpi::scratch;

pub fn start(call: &mut Call, request: Handles) -> i32 {
    startall(call, 1, request)
}

pub fn startall(call: &mut Call, count: i32, handles: Handles) -> i32 {
    let (count, seen) = (count.max(0) as usize, requests::latest());
    // Sends are recorded before the library has them, as everywhere.
    let (start, pause) = (call.start, call.pause);
    let post_send = |index| {
        let outgoing =
            requests::with(handles.get(index), |request| match request.plan.as_deref() {
                Some(Plan::Messages(outgoing, _)) => *outgoing,
                _ => None,
            });
        (handles.get(index), outgoing.flatten().and_then(|outgoing| outgoing.post(start, pause)))
    };
    scratch::with_array(count, post_send, |started| {
        let code = call.forward();
        for (index, &(handle, send)) in started.iter().enumerate() {
            if code != SUCCESS {
                contained(|| Operation::Messages(send, None).finish(call.end, &Outcome::Withdrawn));
                continue;
            }
            requests::with(handle, |request| {
                request.operation = match request.plan.as_deref_mut() {
                    Some(Plan::Messages(_, incoming)) => {
                        Operation::Messages(send, incoming.clone().map(|new| new.post(call)))
                    }
                    Some(Plan::Collective(instance)) => {
                        instance.0.sequence += 1;
                        instance.post(call)
                    }
                    None => return,
                };
            });
            // Open MPI replaces a request whose buffered send is still under way.
            if handles.get(index) != handle {
                requests::rename(handle, seen, handles.get(index), call.end);
            }
        }
        code
    })
}

pub fn cancel(call: &mut Call, request: Handles) -> i32 {
    // Another thread's wait may return as soon as the library has cancelled.
    requests::with(request.get(0), Request::cancel);
    call.forward()
}

pub fn free(call: &mut Call, request: Handles) -> i32 {
    let (handle, seen) = (request.get(0), requests::latest());
    let needs_status = requests::with(handle, |request| request.needs_status()) == Some(true);
    // This is the last chance to see the status.
    let status = needs_status.then(|| call.mpi.peek(handle)).flatten();
    let outcome = status.map_or(Outcome::Unseen, Outcome::Done);
    call.forward_then(|call| {
        requests::finish(handle, seen, call.end, &outcome);
        requests::forget_plan(handle, seen);
    })
}
