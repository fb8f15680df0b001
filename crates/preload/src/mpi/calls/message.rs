//! Sends, receives and matched probes.

use weftline_model::Awaiting;
use weftline_recorder::{self as recorder, contained};

use crate::mpi::arguments::{
    Comm, Data, Datatype, Envelope, Handles, Ints, Mode, Skip, StatusPlace,
};
use crate::mpi::call::Call;
use crate::mpi::ledger::{
    Channel, Incoming, Operation, Outgoing, Plan, Posting, Sending, contexts, requests,
};
use crate::mpi::library::{Family, SUCCESS};

#[inline(always)]
pub fn send(call: &mut Call, data: Data, to: Envelope, comm: Comm, mode: Mode) -> i32 {
    let outgoing = Outgoing::new(call.mpi, data, to, comm);
    let Mode::Blocking(_) = mode else { return transfer(call, outgoing, None, mode) };
    let attempt = Attempt::new(call, outgoing);
    attempt.0.inspect(|send| call.blocking().on(Awaiting::Send, send.channel));
    let code = call.forward();
    if code == SUCCESS {
        attempt.accepted();
    }
    code
}

#[inline(always)]
pub fn recv(call: &mut Call, _: Skip<3>, from: Envelope, comm: Comm, mode: Mode) -> i32 {
    transfer(call, None, Incoming::new(call.mpi, from, comm), mode)
}

pub fn sendrecv(
    call: &mut Call,
    (data, to): (Data, Envelope),
    (_, from): (Skip<3>, Envelope),
    comm: Comm,
    mode: Mode,
) -> i32 {
    let mut incoming = Incoming::new(call.mpi, from, comm);
    // MPICH never fills in the status of such a request. It may be behind the standard ABI too.
    if matches!(mode, Mode::Immediate(_)) && call.mpi.abi.family != Family::OpenMpi {
        incoming = incoming.map(Incoming::without_status);
    }
    transfer(call, Outgoing::new(call.mpi, data, to, comm), incoming, mode)
}

pub fn sendrecv_replace(
    call: &mut Call,
    data: Data,
    to: Envelope,
    from: Envelope,
    comm: Comm,
    mode: Mode,
) -> i32 {
    sendrecv(call, (data, to), (Skip, from), comm, mode)
}

/// Serves a call that sends, receives or does both.
#[inline(always)]
fn transfer(
    call: &mut Call,
    outgoing: Option<Outgoing>,
    incoming: Option<Incoming>,
    mode: Mode,
) -> i32 {
    match mode {
        Mode::Persistent(request) => call.forward_then(|call| {
            let plan = Box::new(Plan::Messages(outgoing, incoming));
            requests::insert(request.get(0), call.end, Some(plan), || Operation::Untracked);
        }),
        _ => {
            let attempt = Attempt::new(call, outgoing);
            carry_out(call, attempt, incoming, None, mode)
        }
    }
}

/// Lets the library post an attempt and a receive, and complete them too if the call blocks.
/// A receive whose message was `probed` has its place in the order already.
#[inline(always)]
fn carry_out(
    call: &mut Call,
    attempt: Attempt,
    incoming: Option<Incoming>,
    probed: Option<Posting>,
    mode: Mode,
) -> i32 {
    if let Mode::Blocking(_) = mode {
        attempt.0.inspect(|send| call.blocking().on(Awaiting::Send, send.channel));
        incoming.as_ref().inspect(|receive| call.blocking().on(Awaiting::Receive, receive.channel));
    }
    match mode {
        Mode::Blocking(status) => call.forward_with_statuses(
            status,
            1,
            #[inline(always)]
            |call, code, statuses| {
                if call.mpi.delivered(code) {
                    attempt.accepted();
                    if let Some(incoming) = &incoming {
                        let posting = probed.unwrap_or_else(|| Posting::next(call));
                        incoming.complete(&posting, call.end, statuses.get(0));
                    }
                }
            },
        ),
        Mode::Immediate(request) | Mode::Persistent(request) => call.forward_then(
            #[inline(always)]
            |call| {
                let receive = incoming.map(|incoming| match probed {
                    Some(posting) => (incoming, posting),
                    None => incoming.post(call),
                });
                let operation = || Operation::Messages(attempt.accepted(), receive);
                requests::insert(request.get(0), call.end, None, operation);
            },
        ),
    }
}

/// A send that is withdrawn unless the library accepts it: it may return an error, or throw one.
struct Attempt(Option<Sending>);

impl Attempt {
    #[inline(always)]
    fn new(call: &Call, outgoing: Option<Outgoing>) -> Self {
        Self(outgoing.and_then(|outgoing| outgoing.post(call.start, call.pause)))
    }

    #[inline(always)]
    fn accepted(mut self) -> Option<Sending> {
        self.0.take()
    }
}

impl Drop for Attempt {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(send) = self.0 {
            contained(|| send.settle(recorder::now(), true));
        }
    }
}

pub fn blocking_probe(call: &mut Call, from: Envelope, comm: Comm, _: Skip<1>) -> i32 {
    block_on_probe(call, from, comm);
    call.forward()
}

fn block_on_probe(call: &Call, from: Envelope, comm: Comm) {
    Incoming::new(call.mpi, from, comm)
        .inspect(|it| call.blocking().on(Awaiting::Receive, it.channel));
}

pub fn mprobe(
    call: &mut Call,
    from: Envelope,
    comm: Comm,
    message: Handles,
    status: StatusPlace,
) -> i32 {
    block_on_probe(call, from, comm);
    probe(call, comm, None, message, status)
}

pub fn improbe(
    call: &mut Call,
    _: Envelope,
    comm: Comm,
    found: Ints,
    message: Handles,
    status: StatusPlace,
) -> i32 {
    probe(call, comm, Some(found), message, status)
}

/// A matched probe takes the message's place in the order, whenever it is received.
fn probe(
    call: &mut Call,
    comm: Comm,
    found: Option<Ints>,
    message: Handles,
    status: StatusPlace,
) -> i32 {
    call.forward_with_statuses(status, 1, |call, code, statuses| {
        if code == SUCCESS
            && found.is_none_or(Ints::is_set)
            && let Some(status) = statuses.get(0)
            && let from = (Envelope { rank: status.source, tag: status.tag })
            && let Some(incoming) = Incoming::new(call.mpi, from, comm)
        {
            requests::insert_probed(message.get(0), incoming.post(call));
        }
    })
}

pub fn mrecv(call: &mut Call, _: Skip<3>, message: Handles, mode: Mode) -> i32 {
    let (incoming, probed) = requests::take_probed(message.get(0)).unzip();
    carry_out(call, Attempt(None), incoming, probed, mode)
}

/// Serves `MPI_Psend_init` and `MPI_Precv_init`. All partitions together are one message.
///
/// Such requests pair up once, in the order in which they are made, and never with other messages.
pub fn partitioned<const SENDS: bool>(
    call: &mut Call,
    (_, partitions): (Skip<1>, i32),
    (count, datatype): (i64, Datatype),
    envelope: Envelope,
    comm: Comm,
    mode: Mode,
) -> i32 {
    let bytes = datatype.checked_bytes(count.saturating_mul(partitions.into()));
    let channel = Channel::new(call.mpi, comm, envelope).filter(|_| bytes.is_some());
    let channel = channel.and_then(|channel| {
        let communicator = contexts::with(call.mpi, comm, |context| {
            let pair = context.next_occurrence((channel, SENDS));
            context.twin(("partitioned", pair))
        })?;
        Some(Channel { communicator, ..channel })
    });
    let (outgoing, incoming) = match channel.zip(bytes) {
        Some((channel, bytes)) if SENDS => (Some(Outgoing { channel, bytes }), None),
        _ => (None, channel.map(Incoming::on)),
    };
    transfer(call, outgoing, incoming, mode)
}
