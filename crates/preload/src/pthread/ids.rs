//! Numbers the threads, and hands each what it starts with. A `pthread_t` would not do as a number,
//! since it is used again.
//!
//! A new thread neither allocates nor frees here. Its creator makes the room that it needs.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use libc::pthread_t;
use rustc_hash::FxHashMap;
use weftline_recorder::{self as recorder, PerProcess};

use super::create::Start;

#[derive(Default)]
struct Threads {
    /// By id, those that have not started yet.
    starting: FxHashMap<u64, Start>,
    /// The latest linked threads that had each handle, the newest first.
    ids: FxHashMap<pthread_t, [u64; 4]>,
}

static NEXT: AtomicU64 = AtomicU64::new(1);
static THREADS: PerProcess<Mutex<Threads>> = PerProcess::unmade();

thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });

/// Whether this thread holds the lock, as when an allocator that we call makes a thread of its own.
pub fn is_inside() -> bool {
    IS_INSIDE.get()
}

fn with<T>(work: impl FnOnce(&mut Threads) -> T) -> T {
    IS_INSIDE.set(true);
    let result = recorder::unseen(|| {
        work(&mut THREADS.get().lock().unwrap_or_else(PoisonError::into_inner))
    });
    IS_INSIDE.set(false);
    result
}

/// Starts afresh in a forked child, where the parent's lock may be held for ever.
pub extern "C" fn forget() {
    THREADS.forget();
}

/// Keeps what a thread that is about to be made starts with, and returns its id.
pub fn announce(start: Start) -> u64 {
    let id = NEXT.fetch_add(1, Relaxed);
    with(|threads| {
        threads.starting.insert(id, start);
        threads.ids.reserve(threads.starting.len());
    });
    id
}

/// Forgets a thread that could not be made.
pub fn withdraw(id: u64) {
    with(|threads| threads.starting.remove(&id));
}

/// What the calling thread starts with. It notes its handle itself: its creator may not read that,
/// since the thread may have freed it.
pub fn begin(id: u64) -> Option<Start> {
    with(|threads| {
        let start = threads.starting.remove(&id)?;
        if start.is_linked {
            // SAFETY: the call takes nothing and cannot fail.
            let latest = threads.ids.entry(unsafe { libc::pthread_self() }).or_default();
            latest.rotate_right(1);
            latest[0] = id;
        }
        Some(start)
    })
}

/// No thread that exists now has this id or a greater one.
pub fn bound() -> u64 {
    NEXT.load(Relaxed)
}

/// The id of a thread that has been joined, given the [`bound`] from before. Newer threads may have
/// taken its handle since.
pub fn take(handle: pthread_t, bound: u64) -> Option<u64> {
    with(|Threads { ids, .. }| {
        let latest = ids.get_mut(&handle)?;
        let index = latest.iter().position(|id| (1..bound).contains(id))?;
        let id = latest[index];
        latest[index..].fill(0);
        if index == 0 {
            ids.remove(&handle);
        }
        Some(id)
    })
}
