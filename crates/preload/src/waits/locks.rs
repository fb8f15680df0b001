//! Mutexes, read-write locks, condition variables, barriers and semaphores.
//!
//! A call that need not block is not timed. To tell, most look at a word of the object, as glibc's
//! `struct_mutex.h`, `struct_rwlock.h` and `internaltypes.h` lay them out on 64-bit processors.

use std::ffi::CStr;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use rustc_hash::FxBuildHasher;
use weftline_model::{ResourceKind, Role};
use weftline_spool::wakers::Place;

use super::call::Call;
use super::wakers::{self, await_release, release};
use crate::stacks::PTHREAD_TID;
use crate::{loadable, pthread};

const MUTEX_KIND: usize = 16;
/// The bits of a mutex's kind that make it robust, or give it a protocol for priorities.
const SPECIAL: u32 = 0x70;
/// Set in a mutex's kind, and in the others' field for it, if processes share the object.
const SHARED: u32 = 128;
const RWLOCK_SHARED: usize = 28;
const WRITE_LOCKED: u32 = 2;
const READERS: u32 = !7;
const BARRIER_COUNT: usize = 8;
const BARRIER_SHARED: usize = 12;
const SEMAPHORE_WAITERS: usize = 4;
const SEMAPHORE_SHARED: usize = 8;

/// Whether glibc is at least 2.25. Before, all but the mutex were laid out otherwise.
static IS_LAYOUT_KNOWN: AtomicBool = AtomicBool::new(false);
/// Whether a thread's id is where we expect it.
static IS_TID_KNOWN: AtomicBool = AtomicBool::new(false);
/// The address of each named semaphore, and a key that is the same in all processes.
static NAMED: [[AtomicU64; 2]; 256] = [const { [const { AtomicU64::new(0) }; 2] }; 256];

pub fn start() {
    IS_LAYOUT_KNOWN.store(loadable::own_glibc() >= Some(25), Relaxed);
    // SAFETY: the call takes nothing and cannot fail.
    IS_TID_KNOWN.store(i64::from(own_tid()) == unsafe { libc::syscall(libc::SYS_gettid) }, Relaxed);
}

/// The word at `offset` of an object other than a mutex.
///
/// # Safety
/// As for [`Call::peek`].
#[inline(always)]
unsafe fn field(call: Call, offset: usize) -> Option<u32> {
    // SAFETY: the caller's promise.
    IS_LAYOUT_KNOWN.load(Relaxed).then(|| unsafe { call.peek(offset) })
}

#[inline(always)]
fn place(call: Call, shared: Option<u32>) -> Place<'static> {
    wakers::of_object(call.words[0] as u64, shared.is_some_and(|it| it != 0))
}

/// # Safety
/// Here and below, the call must be one of those that `mod.rs` gives to the function.
#[inline(always)]
pub unsafe fn lock_mutex(call: Call) -> isize {
    // SAFETY: the caller's promise. On an ordinary mutex, to try is the first step of locking.
    unsafe {
        if pthread::has_threads() && call.peek(MUTEX_KIND) == 0 && IS_TID_KNOWN.load(Relaxed) {
            return if take_plain_mutex(call.words[0] as _) { 0 } else { await_mutex(call) };
        }
        // Another thread could take it between a look and the call, and that wait would be missed.
        if (pthread::has_threads() || call.peek(0) != 0) && call.peek(MUTEX_KIND) & SPECIAL == 0 {
            return if libc::pthread_mutex_trylock(call.words[0] as _) == 0 {
                0
            } else {
                await_mutex(call)
            };
        }
        lock_mutex_until(call)
    }
}

/// The kernel's id of this thread, as glibc keeps it.
#[inline(always)]
fn own_tid() -> u32 {
    // SAFETY: the call cannot fail.
    let thread = weftline_recorder::thread_pointer()
        .filter(|_| cfg!(target_arch = "x86_64"))
        .unwrap_or_else(|| unsafe { libc::pthread_self() } as _);
    // SAFETY: `struct pthread` is longer than that in every version, and this field changes only as the thread ends.
    unsafe { thread.add(PTHREAD_TID as usize).cast::<u32>().read() }
}

/// Does what `pthread_mutex_trylock` does for a mutex of the default kind, in less time.
///
/// # Safety
/// It must be such a mutex.
#[inline(always)]
unsafe fn take_plain_mutex(mutex: *const [AtomicU32; 4]) -> bool {
    // SAFETY: the caller's promise.
    let [word, _, owner, users] = unsafe { &*mutex };
    let is_taken = word.compare_exchange(0, 1, Acquire, Relaxed).is_ok();
    if is_taken {
        owner.store(own_tid(), Relaxed);
        users.store(users.load(Relaxed).wrapping_add(1), Relaxed);
    }
    is_taken
}

#[inline(always)]
pub unsafe fn lock_mutex_until(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe { if call.peek(0) == 0 { call.make() } else { await_mutex(call) } }
}

#[inline(always)]
unsafe fn await_mutex(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        let place = place(call, Some(call.peek(MUTEX_KIND) & SHARED));
        await_release(call, call.words[0], place, Role::LockWait, ResourceKind::Lock)
    }
}

/// # Safety
/// The argument must be a mutex.
#[inline(always)]
unsafe fn release_mutex(call: Call) {
    // SAFETY: the caller's promise.
    unsafe {
        // It is 1 while it is held and nobody waits.
        if call.peek(0) > 1 {
            release(place(call, Some(call.peek(MUTEX_KIND) & SHARED)), 0);
        }
    }
}

#[inline(always)]
pub unsafe fn unlock_mutex(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        release_mutex(call);
        call.make()
    }
}

#[inline(always)]
pub unsafe fn lock_rwlock<const WRITES: bool>(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        let obstacles = if WRITES { WRITE_LOCKED | READERS } else { WRITE_LOCKED };
        if field(call, 0).is_none_or(|state| state & obstacles == 0) {
            return call.make();
        }
        let place = place(call, field(call, RWLOCK_SHARED));
        await_release(call, call.words[0], place, Role::LockWait, ResourceKind::Lock)
    }
}

#[inline(always)]
pub unsafe fn unlock_rwlock(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        release(place(call, field(call, RWLOCK_SHARED)), 0);
        call.make()
    }
}

#[inline(always)]
pub unsafe fn await_condition(call: Call) -> isize {
    // SAFETY: the caller's promise. The second argument is the mutex, which the call releases.
    unsafe {
        release_mutex(Call { words: [call.words[1]; 6], ..call });
        await_release(
            call,
            call.words[0],
            place(call, None),
            Role::Blocked,
            ResourceKind::Condition,
        )
    }
}

#[inline(always)]
pub unsafe fn signal_condition<const WOKEN: u32>(call: Call) -> isize {
    release(place(call, None), WOKEN);
    // SAFETY: the caller's promise.
    unsafe { call.make() }
}

pub unsafe fn await_barrier(call: Call) -> isize {
    // SAFETY: the caller's promise. The barrier is not read after the call, when it may be gone.
    unsafe {
        let place = place(call, field(call, BARRIER_SHARED));
        let arrivals = field(call, 0).zip(field(call, BARRIER_COUNT));
        if arrivals.is_some_and(|(earlier, count)| earlier.wrapping_add(1).is_multiple_of(count)) {
            release(place, u32::MAX);
            return call.make();
        }
        await_release(call, call.words[0], place, Role::TeamBarrier, ResourceKind::Barrier)
    }
}

fn named(address: usize) -> &'static [AtomicU64; 2] {
    // Each has a page of its own.
    &NAMED[(address >> 12) % NAMED.len()]
}

unsafe fn semaphore_place(call: Call) -> Place<'static> {
    // SAFETY: the caller's promise.
    let shared = unsafe { field(call, SEMAPHORE_SHARED) };
    match named(call.words[0]) {
        [address, key] if shared != Some(0) && address.load(Relaxed) == call.words[0] as u64 => {
            wakers::of_object(key.load(Relaxed), true)
        }
        _ => place(call, shared),
    }
}

pub unsafe fn open_semaphore(call: Call) -> isize {
    // SAFETY: the caller's promise. The name is a C string if the call has taken it.
    unsafe {
        let result = call.make();
        if result != 0 {
            let [address, key] = named(result as usize);
            key.store(FxBuildHasher.hash_one(CStr::from_ptr(call.words[0] as _)), Relaxed);
            address.store(result as u64, Relaxed);
        }
        result
    }
}

pub unsafe fn await_semaphore(call: Call) -> isize {
    // SAFETY: the caller's promise. Its first word is its value.
    unsafe {
        if call.peek(0) != 0 {
            return call.make();
        }
        await_release(
            call,
            call.words[0],
            semaphore_place(call),
            Role::Blocked,
            ResourceKind::Semaphore,
        )
    }
}

pub unsafe fn post_semaphore(call: Call) -> isize {
    // SAFETY: the caller's promise.
    unsafe {
        // A post that no waiter needs ends no wait.
        if call.peek(0) < field(call, SEMAPHORE_WAITERS).unwrap_or(u32::MAX).max(1) {
            release(semaphore_place(call), 0);
        }
        call.make()
    }
}
