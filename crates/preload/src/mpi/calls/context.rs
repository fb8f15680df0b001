//! Making, naming and freeing communicators, windows and files.
//!
//! The constants `BEFORE` and `BETWEEN` count the arguments around the parent communicator.

use std::hash::Hash;
use std::sync::Arc;

use super::instance::{Share, Turn};
use crate::mpi::arguments::{COMM, Comm, FILE, HandlePointer, Mode, Object, Skip, Text};
use crate::mpi::call::Call;
use crate::mpi::ledger::contexts::{self, Context};
use crate::mpi::library::Members;

/// Serves a call in which all members of a communicator make something with the same members.
///
/// It asks the library nothing about the new object, which after `MPI_Comm_idup` is not ready.
pub fn derive<const BEFORE: usize, const BETWEEN: usize, const KIND: u8>(
    call: &mut Call,
    (_, parent): (Skip<BEFORE>, Comm),
    (_, new): (Skip<BETWEEN>, HandlePointer<KIND>),
    mode: Mode,
) -> i32 {
    let name = call.symbol.function.name.as_bytes();
    make(call, parent, new, mode, name, |_, turn| Some(turn.members.clone()))
}

/// As [`derive`], for a file, which is named by its path.
pub fn open_file(
    call: &mut Call,
    parent: Comm,
    path: Text,
    (_, new): (Skip<2>, HandlePointer<FILE>),
    mode: Mode,
) -> i32 {
    make(call, parent, new, mode, path.bytes(), |_, turn| Some(turn.members.clone()))
}

/// Serves a call in which all members of a communicator make others, with any members.
pub fn split<const BEFORE: usize, const BETWEEN: usize>(
    call: &mut Call,
    (_, parent): (Skip<BEFORE>, Comm),
    (_, new): (Skip<BETWEEN>, HandlePointer<COMM>),
    mode: Mode,
) -> i32 {
    let name = call.symbol.function.name.as_bytes();
    make(call, parent, new, mode, name, |call, _| contexts::members_of(call.mpi, new.get()))
}

fn make<const KIND: u8>(
    call: &mut Call,
    parent: Comm,
    new: HandlePointer<KIND>,
    mode: Mode,
    name: &[u8],
    members: impl FnOnce(&Call, &Turn) -> Option<Arc<Members>>,
) -> i32 {
    call.forward_then(|call| {
        let Some(turn) = Turn::take(call, parent) else { return };
        turn.conclude(call, Share::NOTHING, mode);
        if let Some(members) = members(call, &turn) {
            contexts::insert(new.get(), Context::new((turn.context, turn.sequence), name, members));
        }
    })
}

/// Only the new group calls this one, and threads may do so at once with different tags.
pub fn create_group(
    call: &mut Call,
    parent: Comm,
    _: Skip<1>,
    tag: i32,
    new: HandlePointer<COMM>,
) -> i32 {
    let mpi = call.mpi;
    assemble(call, new, |members| {
        contexts::with(mpi, parent, |parent| {
            (parent.id, tag, parent.next_occurrence((tag, members.sides())))
        })
    })
}

/// Serves a call that joins two groups with no parent in common. `N` arguments come first.
pub fn connect<const N: usize>(call: &mut Call, _: Skip<N>, new: HandlePointer<COMM>) -> i32 {
    assemble(call, new, |members| contexts::next_orphan(members.sides()))
}

/// Serves a call that makes a communicator from groups and a tag. `N` arguments come first.
pub fn from_groups<const N: usize>(
    call: &mut Call,
    _: Skip<N>,
    tag: Text,
    _: Skip<2>,
    new: HandlePointer<COMM>,
) -> i32 {
    let tag = tag.bytes();
    assemble(call, new, |members| Some((tag, contexts::next_orphan((tag, members.sides()))?)))
}

/// Serves a call in which exactly the new communicator's members meet: its first collective.
fn assemble<Origin: Hash>(
    call: &mut Call,
    new: HandlePointer<COMM>,
    origin: impl FnOnce(&Members) -> Option<Origin>,
) -> i32 {
    call.forward_then(|call| {
        let Some(members) = contexts::members_of(call.mpi, new.get()) else { return };
        let Some(origin) = origin(&members) else { return };
        let name = call.symbol.function.name.as_bytes();
        contexts::insert(new.get(), Context::new(origin, name, members));
        if let Some(turn) = Turn::take(call, new.get()) {
            turn.record(call, Share::NOTHING);
        }
    })
}

pub fn set_name<const KIND: u8>(call: &mut Call, object: Object<KIND>, name: Text) -> i32 {
    call.forward_then(|call| {
        contexts::with(call.mpi, object, |context| context.rename(name.bytes()));
    })
}

/// Serves a call that frees an object. One that `MEETS` waits for the other members.
pub fn free<const KIND: u8, const MEETS: bool>(call: &mut Call, place: HandlePointer<KIND>) -> i32 {
    // The object stays known meanwhile, for the sake of attributes' callbacks.
    let object = place.get();
    let turn = Turn::take(call, object);
    call.forward_then(|call| {
        let Some(turn) = turn else { return };
        contexts::remove(object, turn.context);
        if MEETS {
            turn.record(call, Share::NOTHING);
        }
    })
}
