//! One-sided accesses.

use weftline_recorder as recorder;
use weftline_spool::record::Access;

use super::note_untracked;
use crate::mpi::arguments::{Data, Datatype, Mode, Opaque, Skip, Win};
use crate::mpi::call::Call;
use crate::mpi::ledger::contexts;

/// The target's rank, then its displacement, count and datatype.
type Target = (i32, Skip<3>);

/// Serves `MPI_Put` and, with `OPS` 1 for its operator, `MPI_Accumulate`.
pub fn put<const OPS: usize>(
    call: &mut Call,
    data: Data,
    (target, _): Target,
    _: Skip<OPS>,
    win: Win,
    mode: Mode,
) -> i32 {
    access(call, target, win, mode, || [Some(data.bytes()), None])
}

pub fn get(call: &mut Call, data: Data, (target, _): Target, win: Win, mode: Mode) -> i32 {
    access(call, target, win, mode, || [None, Some(data.bytes())])
}

pub fn get_accumulate(
    call: &mut Call,
    (origin, result): (Data, Data),
    (target, _): Target,
    op: Opaque,
    win: Win,
    mode: Mode,
) -> i32 {
    let writes = op.0 != call.mpi.abi.no_op;
    access(call, target, win, mode, || [writes.then(|| origin.bytes()), Some(result.bytes())])
}

pub fn fetch_and_op(
    call: &mut Call,
    (_, datatype): (Skip<2>, Datatype),
    (target, _): (i32, Skip<1>),
    op: Opaque,
    win: Win,
    mode: Mode,
) -> i32 {
    let writes = op.0 != call.mpi.abi.no_op;
    access(call, target, win, mode, || [writes.then(|| datatype.bytes(1)), Some(datatype.bytes(1))])
}

pub fn compare_and_swap(
    call: &mut Call,
    (_, datatype): (Skip<3>, Datatype),
    (target, _): (i32, Skip<1>),
    win: Win,
    mode: Mode,
) -> i32 {
    access(call, target, win, mode, || [Some(datatype.bytes(1)); 2])
}

/// Serves an access. `sizes` gives the bytes that it puts and those that it gets.
fn access(
    call: &mut Call,
    target: i32,
    win: Win,
    mode: Mode,
    sizes: impl FnOnce() -> [Option<u64>; 2],
) -> i32 {
    call.forward_then(|call| {
        note_untracked(call, mode);
        if call.pause.is_none()
            && let Some((window, Some(peer))) = contexts::with(call.mpi, win, |win| {
                (win.id, win.members.peers().world_rank(target))
            })
        {
            let (start, end, label) = (call.start, call.end, call.label);
            for (get, bytes) in [false, true].into_iter().zip(sizes()) {
                if let Some(bytes) = bytes {
                    recorder::write(&Access { start, end, window, label, peer, get, bytes });
                }
            }
        }
    })
}
