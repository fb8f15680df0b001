//! Notices when threads spin for a lock, since that passes for work.
//!
//! No event is recorded, since allocators and signal handlers take such locks too.

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use libc::pthread_spinlock_t;
use weftline_recorder as recorder;

use super::{SPIN_LOCK, SPIN_TRYLOCK, create};
use crate::linking::loader;

type Lock = unsafe extern "C" fn(*mut pthread_spinlock_t) -> c_int;

/// A process's threads may spin for so many nanoseconds in all before the trace tells of it.
const TOLERATED: u64 = 10_000_000;

static SPUN: AtomicU64 = AtomicU64::new(0);

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthread_spin_lock(lock: *mut pthread_spinlock_t) -> c_int {
    let addresses = [&SPIN_LOCK, &SPIN_TRYLOCK].map(|it| it.address.load(Relaxed));
    if addresses.contains(&0) {
        // They are not looked up yet. To do that here could call an allocator that called us.
        // SAFETY: the caller's promise.
        while unsafe { libc::pthread_spin_trylock(lock) } != 0 {
            std::hint::spin_loop();
        }
        return 0;
    }
    // SAFETY: both functions have this type.
    let [take, try_to_take]: [Lock; 2] = addresses.map(|it| unsafe { loader::cast(it) });
    // SAFETY: the caller's promise.
    if unsafe { try_to_take(lock) } == 0 {
        return 0;
    }
    let is_timed = SPUN.load(Relaxed) < TOLERATED && !create::serves_mpi();
    let began = is_timed.then(Instant::now);
    // SAFETY: the caller's promise.
    let result = unsafe { take(lock) };
    if let Some(spun) = began.map(|it| it.elapsed().as_nanos() as u64)
        && SPUN.fetch_add(spun, Relaxed) + spun >= TOLERATED
    {
        recorder::mark_spin_locks();
    }
    result
}

/// A forked child starts afresh.
pub extern "C" fn forget() {
    SPUN.store(0, Relaxed);
}
