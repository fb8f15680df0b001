//! Where the threads that wait for something meet those that release it.

use weftline_model::{ResourceKind, Role};
use weftline_recorder as recorder;
use weftline_spool::wakers::{Place, Waker, Wakers};

use super::call::{Call, Timed};
use super::family;

/// For what one process has to itself.
static PRIVATE: Wakers<8192> = Wakers::free();

/// What a key of the host's table stands for, beside an address.
#[derive(Clone, Copy)]
pub enum Topic {
    /// Data in a pipe, by its inode.
    Data = 1,
    /// Room in it.
    Room,
    /// The closing of one of its ends.
    Closed,
    /// The other end of a pair of sockets.
    Peer,
    /// A process's start of a child.
    Spawn,
    /// Its start of another program in its own place.
    Exec,
    /// Its end.
    Exit,
    /// The end of any of its children.
    ChildExit,
}

/// The place of something that an address stands for.
#[inline(always)]
pub fn of_object(key: u64, is_shared: bool) -> Place<'static> {
    match is_shared.then(recorder::control).flatten() {
        Some(control) => control.wakers.of(key),
        None => PRIVATE.of(key),
    }
}

#[inline(always)]
pub fn of(topic: Topic, id: u64) -> Place<'static> {
    of_object((topic as u64) << 60 ^ id, true)
}

/// This thread and this moment. `None` if it is not recorded.
#[inline]
pub fn me() -> Option<Waker> {
    super::is_wanted()
        .then(family::this_thread)?
        .map(|thread| Waker { thread, time: recorder::now() })
}

/// Leaves word for those who wait, and counts `woken` of them as woken.
#[inline(always)]
pub fn release(place: Place, woken: u32) {
    #[inline(never)]
    fn sign(place: Place, woken: u32) {
        me().inspect(|&me| place.sign(me));
        if woken > 0 {
            place.dismiss(woken);
        }
    }
    if place.is_awaited() {
        sign(place, woken);
    }
}

/// Makes a call that waits for an object, whose address is its resource.
///
/// # Safety
/// As for [`Call::make`].
#[inline(never)]
pub unsafe fn await_release(
    call: Call,
    address: usize,
    place: Place,
    role: Role,
    kind: ResourceKind,
) -> isize {
    let mut timed = Timed::start_waiting(call.function, role, kind, address as u64);
    timed.iter().for_each(|_| place.join());
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    if let Some(timed) = &mut timed {
        timed.stop();
        let waker = place.waker(timed.times());
        // Whoever a lock or a semaphore wakes may have to wait again, so that counts nobody as woken.
        if waker.is_none() || matches!(kind, ResourceKind::Lock | ResourceKind::Semaphore) {
            place.dismiss(1);
        }
        // A wait that ran out was ended by nobody.
        let has_failed = result as i32 != 0 && kind != ResourceKind::Barrier;
        timed.finish(role, waker.filter(|_| !has_failed));
    }
    result
}
