//! How many bytes each collective moves.
//!
//! A member sends what its send buffer holds and receives what its receive buffer takes, its own
//! block included, and `MPI_IN_PLACE` changes neither.

use std::iter::once;

use weftline_spool::record::NO_RANK;

use super::instance::{Share, take_part};
use crate::mpi::arguments::{Blocks, Comm, Count, Counts, Data, Datatype, Mode, Object, Skip};
use crate::mpi::call::Call;
use crate::mpi::library::Members;

/// The two buffers of a reduction, which share one count and datatype.
type Buffers = Skip<2>;
/// A datatype and an `MPI_Op`.
type Operands = (Datatype, Skip<1>);

/// Serves `MPI_Barrier` and, after its assertion, `MPI_Win_fence`.
pub fn barrier<const BEFORE: usize, const KIND: u8>(
    call: &mut Call,
    _: Skip<BEFORE>,
    object: Object<KIND>,
    mode: Mode,
) -> i32 {
    take_part(call, object, mode, |_| Share::BARRIER)
}

/// A member's part in a collective that has a root.
struct Role {
    /// Whether its arguments for the root's side are significant.
    is_root: bool,
    /// Whether it has a block of its own. In an inter-communicator the root's group has none.
    is_leaf: bool,
    rank: usize,
    leaves: usize,
}

/// Serves a collective that has a root. `bytes` gives what is sent and what is received.
fn rooted(
    call: &mut Call,
    (root, comm): (i32, Comm),
    mode: Mode,
    bytes: impl FnOnce(Role) -> (u64, u64),
) -> i32 {
    let says_root = root == call.mpi.abi.root;
    take_part(call, comm, mode, |members| {
        let is_root = if members.remote.is_some() { says_root } else { root == members.rank };
        let (rank, leaves) = (members.rank as usize, members.peers().count());
        let (sent, received) = bytes(Role { is_root, is_leaf: root >= 0, rank, leaves });
        let (group, root) =
            if is_root { (&members.local, members.rank) } else { (members.peers(), root) };
        Share { root: group.world_rank(root).unwrap_or(NO_RANK), ..Share::of(sent, received) }
    })
}

fn bytes_if(significant: bool, bytes: impl FnOnce() -> u64) -> u64 {
    if significant { bytes() } else { 0 }
}

/// The size of a member's own block, which may be in place among `all`.
fn own_block(own: Data, all: &impl Blocks, rank: usize) -> u64 {
    if own.in_place() { all.total(once(rank)) } else { own.bytes() }
}

impl Role {
    /// The sizes of this member's own block and, at the root, of all blocks.
    fn sizes(&self, own: Data, all: &impl Blocks) -> (u64, u64) {
        let whole = bytes_if(self.is_root, || all.total(0..self.leaves));
        (bytes_if(self.is_leaf, || own_block(own, all, self.rank)), whole)
    }
}

pub fn bcast(call: &mut Call, data: Data, root: (i32, Comm), mode: Mode) -> i32 {
    rooted(call, root, mode, |role| {
        let bytes = bytes_if(role.is_root || role.is_leaf, || data.bytes());
        if role.is_root { (bytes, 0) } else { (0, bytes) }
    })
}

pub fn gather<B: Blocks>(call: &mut Call, own: Data, all: B, root: (i32, Comm), mode: Mode) -> i32 {
    rooted(call, root, mode, |role| role.sizes(own, &all))
}

pub fn scatter<B: Blocks>(
    call: &mut Call,
    all: B,
    own: Data,
    root: (i32, Comm),
    mode: Mode,
) -> i32 {
    rooted(call, root, mode, |role| {
        let (own, all) = role.sizes(own, &all);
        (all, own)
    })
}

pub fn reduce(
    call: &mut Call,
    _: Buffers,
    count: Count,
    (datatype, _): Operands,
    root: (i32, Comm),
    mode: Mode,
) -> i32 {
    rooted(call, root, mode, |role| {
        let bytes = || datatype.bytes(count.0);
        (bytes_if(role.is_leaf, bytes), bytes_if(role.is_root, bytes))
    })
}

pub fn allgather<B: Blocks>(call: &mut Call, own: Data, all: B, comm: Comm, mode: Mode) -> i32 {
    take_part(call, comm, mode, |members| {
        let sent = own_block(own, &all, members.rank as usize);
        Share::of(sent, all.total(0..members.peers().count()))
    })
}

pub fn alltoall<B: Blocks>(call: &mut Call, send: B, receive: B, comm: Comm, mode: Mode) -> i32 {
    take_part(call, comm, mode, |members| {
        let peers = 0..members.peers().count();
        let received = receive.total(peers.clone());
        Share::of(if send.in_place() { received } else { send.total(peers) }, received)
    })
}

/// Serves `MPI_Allreduce` and the scans. An `EXCLUSIVE` one gives rank 0 nothing.
pub fn allreduce<const EXCLUSIVE: bool>(
    call: &mut Call,
    _: Buffers,
    count: Count,
    (datatype, _): Operands,
    comm: Comm,
    mode: Mode,
) -> i32 {
    take_part(call, comm, mode, |members| {
        let bytes = datatype.bytes(count.0);
        Share::of(bytes, if EXCLUSIVE && members.rank == 0 { 0 } else { bytes })
    })
}

pub fn reduce_scatter(
    call: &mut Call,
    _: Buffers,
    counts: Counts,
    (datatype, _): Operands,
    comm: Comm,
    mode: Mode,
) -> i32 {
    take_part(call, comm, mode, |members| {
        let all = counts.sum(0..members.local.count());
        Share::of(datatype.bytes(all), datatype.bytes(counts.get(members.rank as usize)))
    })
}

pub fn reduce_scatter_block(
    call: &mut Call,
    _: Buffers,
    count: Count,
    (datatype, _): Operands,
    comm: Comm,
    mode: Mode,
) -> i32 {
    take_part(call, comm, mode, |members| {
        let block = datatype.bytes(count.0);
        Share::of(block.saturating_mul(members.local.count() as u64), block)
    })
}

/// Serves the neighbourhood collectives. One that `GATHERS` has one block for all destinations.
pub fn neighbours<const GATHERS: bool, S: Blocks, R: Blocks>(
    call: &mut Call,
    send: S,
    receive: R,
    comm: Comm,
    mode: Mode,
) -> i32 {
    let mpi = call.mpi;
    take_part(call, comm, mode, |members: &Members| {
        mpi.neighbours(comm.0, members.rank).map_or(Share::NOTHING, |[destinations, sources]| {
            let blocks = destinations.blocks().take(if GATHERS { 1 } else { usize::MAX });
            Share::of(send.total(blocks), receive.total(sources.blocks()))
        })
    })
}
