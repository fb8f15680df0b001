//! Counts the sends and receives that are not recorded, so that a gap shifts no later match.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};
use weftline_recorder as recorder;
use weftline_spool::record::{Skipped, Ticks, Uncounted};

use super::Channel;

const CAPACITY: usize = 4096;

/// Why operations went unrecorded. Those with one reason on one channel are neighbours in the
/// order of posting, so that one record can stand for them all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reason {
    /// They were posted during this pause.
    Paused(u32),
    /// They were posted while the recorder had no room, after this many flushes.
    Blocked(u32),
    /// It was posted at this time, among recorded ones.
    Alone(Ticks),
}

/// Operations that one record can stand for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gap {
    pub channel: Channel,
    pub received: bool,
    pub reason: Reason,
}

struct Gaps {
    counts: FxHashMap<Gap, Skipped>,
    uncounted_since: Option<Ticks>,
    flushes: u32,
}

static GAPS: Mutex<Gaps> = Mutex::new(Gaps {
    counts: FxHashMap::with_hasher(FxBuildHasher),
    uncounted_since: None,
    flushes: 0,
});
/// Whether `GAPS` holds anything.
static PENDING: AtomicBool = AtomicBool::new(false);

impl Gaps {
    /// Writes all that it can, and tells whether nothing is left.
    fn flush(&mut self) -> bool {
        self.uncounted_since.take_if(|&mut since| recorder::write(&Uncounted { since }));
        let mut written = self.uncounted_since.is_none();
        if written {
            self.counts.retain(|_, skipped| {
                written = written && (skipped.count == 0 || recorder::write(skipped));
                !written
            });
        }
        self.flushes = self.flushes.wrapping_add(written.into());
        PENDING.store(!written, Relaxed);
        written
    }

    fn give_up(&mut self, since: Ticks) {
        self.uncounted_since = Some(self.uncounted_since.map_or(since, |other| other.min(since)));
    }
}

/// Locks the table in order to add to it.
fn edit() -> MutexGuard<'static, Gaps> {
    let gaps = GAPS.lock().unwrap_or_else(PoisonError::into_inner);
    PENDING.store(true, Relaxed);
    gaps
}

/// Why an operation that is being posted, perhaps in a `pause`, cannot be recorded. If it can, the
/// gaps before it have been written.
#[inline(always)]
pub fn reason_to_skip(pause: Option<u32>) -> Option<Reason> {
    match pause {
        Some(pause) => Some(Reason::Paused(pause)),
        None if are_pending() => blockage(),
        None => None,
    }
}

/// Whether anything that was counted has yet to be written.
#[inline(always)]
pub fn are_pending() -> bool {
    PENDING.load(Relaxed)
}

#[cold]
fn blockage() -> Option<Reason> {
    let mut gaps = edit();
    (!gaps.flush()).then_some(Reason::Blocked(gaps.flushes))
}

/// Writes what has been counted, if there is room.
pub fn flush() {
    edit().flush();
}

/// As [`flush`], for callers that may be in a signal handler.
pub fn try_flush() {
    if let Ok(mut gaps) = GAPS.try_lock() {
        gaps.flush();
    }
}

/// Counts an operation.
#[cold]
pub fn count(gap: Gap, posted: Ticks) {
    let mut gaps = edit();
    if gaps.counts.len() >= CAPACITY && !gaps.counts.contains_key(&gap) && !gaps.flush() {
        return gaps.give_up(posted);
    }
    let Gap { channel: Channel { communicator, peer, tag }, received, reason } = gap;
    let first = Skipped { posted, communicator, peer, tag, received, count: 0 };
    gaps.counts.entry(gap).or_insert(first).count += 1;
    if matches!(reason, Reason::Blocked(_)) {
        recorder::count_dropped();
    }
    if received && recorder::is_recording() {
        // Receives that were posted later may be in the trace already.
        gaps.flush();
    }
}

/// Takes back the count of a send that was cancelled or failed.
#[cold]
pub fn uncount(gap: Gap, posted: Ticks) {
    let mut gaps = edit();
    match gaps.counts.get_mut(&gap) {
        Some(skipped) if skipped.count > 0 => skipped.count -= 1,
        _ => gaps.give_up(posted),
    }
}

/// Notes that an operation cannot be counted, which makes later matches ambiguous.
#[cold]
pub fn give_up(since: Ticks) {
    let mut gaps = edit();
    gaps.give_up(since);
    // The process may die before it posts anything else.
    gaps.flush();
}
