//! Runs the slow parts of recording a call on a stack of ours, with all signals blocked.
//!
//! The stacks are shared, so a thread that waits owns none.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use weftline_recorder as recorder;

use super::family;
use crate::sampler::{Stack, Walker};

struct Room {
    stack: Stack,
    walker: Option<Box<Walker>>,
}

static FREE: [AtomicPtr<Room>; 64] = [const { AtomicPtr::new(null_mut()) }; 64];

/// `work` is lent room for a walker. `None` in the child of `vfork`, which must make nothing in its
/// parent's name, and if there is no memory.
#[inline(always)]
pub fn aside<T>(work: impl FnOnce(&mut Option<Box<Walker>>) -> T) -> Option<T> {
    let (mut work, mut result) = (Some(work), None);
    run(&mut |walker| result = work.take().map(|work| work(walker)));
    result
}

#[inline(never)]
fn run(work: &mut dyn FnMut(&mut Option<Box<Walker>>)) -> Option<()> {
    (recorder::is_active() && family::is_own_process()).then_some(())?;
    let mut taken =
        FREE.iter().filter(|it| !it.load(Relaxed).is_null()).map(|it| it.swap(null_mut(), Acquire));
    let room = match taken.find(|room| !room.is_null()) {
        Some(room) => room,
        None => Box::into_raw(Box::new(Room {
            stack: recorder::keeping_errno(Stack::new)?,
            walker: None,
        })),
    };
    // SAFETY: it came from a box, and is ours until it is put back.
    let Room { stack, walker } = unsafe { &mut *room };
    stack.run(|| work(walker));
    if !FREE.iter().any(|it| it.compare_exchange(null_mut(), room, AcqRel, Relaxed).is_ok()) {
        // SAFETY: as above.
        recorder::keeping_errno(|| drop(unsafe { Box::from_raw(room) }));
    }
    Some(())
}
