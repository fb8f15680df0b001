//! Notices a thread that takes the runtime's lock for `atomic` all the time.
//!
//! Each wait for that lock is too short to record. A reduction takes it too, but only once a region.

use std::cell::Cell;
use std::time::{Duration, Instant};

use weftline_recorder as recorder;

/// The clock is read once in so many operations.
const BATCH: u32 = 10_000;
/// The lock is held for tens of nanoseconds, so operations that lie further apart cost little.
const SPACING: Duration = Duration::from_micros(5);

thread_local! {
    static COUNT: Cell<u32> = const { Cell::new(0) };
    static BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Hears that this thread asks for the lock.
#[inline]
pub fn count() {
    if COUNT.replace((COUNT.get() + 1) % BATCH) == 0 {
        let now = Instant::now();
        if BEGAN.replace(Some(now)).is_some_and(|began| now - began < BATCH * SPACING) {
            recorder::mark_locked_atomics();
        }
    }
}
