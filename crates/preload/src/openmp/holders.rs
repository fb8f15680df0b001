//! Remembers which thread had each lock last, so that the next one can say whom it waited for.
//!
//! A thread signs a lock's slot when it has got the lock, and again with the time when it releases it.
//! The lock itself keeps those in order. Only LLVM's report of a release comes after the fact, and may
//! find that the next holder has signed.

use weftline_recorder as recorder;
use weftline_spool::record::Ticks;
use weftline_spool::wakers::{Waker, Wakers};

/// Stands for the time of a release that has not been reported.
const HELD: Ticks = Ticks::MAX;

/// A thread is known by its stream here.
static HOLDERS: Wakers<4096> = Wakers::free();

/// Says that this thread has the lock. Returns the other thread that had it at or after `since`.
#[inline]
pub fn take(lock: u64, since: Ticks) -> Option<Waker> {
    let (place, thread) = (HOLDERS.of(lock), recorder::stream().into());
    let last = place.waker(since..=HELD).filter(|it| it.thread != thread && it.thread != 0);
    place.sign(Waker { thread, time: HELD });
    last
}

/// Says that this thread releases the lock, or with `is_late` that it just has.
#[inline]
pub fn release(lock: u64, time: Ticks, is_late: bool) {
    let (place, thread) = (HOLDERS.of(lock), recorder::stream().into());
    if !is_late || place.waker(0..=HELD).is_none_or(|it| it.thread == thread) {
        place.sign(Waker { thread, time });
    }
}
