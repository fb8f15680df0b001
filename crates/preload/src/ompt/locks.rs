//! Locks, critical sections and ordered regions: a span for the wait, and one for the hold.

use weftline_recorder as recorder;
use weftline_spool::record::Ticks;

use super::abi::mutex;
use super::{runtime, thread};
use crate::openmp::labels::{Exclusion, LABELS};

/// What a thread has last asked for.
pub struct Attempt {
    kind: u32,
    site: usize,
    since: Ticks,
}

/// `None` for atomic operations, which are too short to record.
fn exclusion(kind: u32) -> Option<Exclusion> {
    match kind {
        mutex::LOCK..=mutex::TEST_NEST_LOCK => Some(LABELS.lock),
        mutex::CRITICAL => Some(LABELS.critical),
        mutex::ORDERED => Some(LABELS.ordered),
        _ => None,
    }
}

/// Whether the attempt ends with the lock. One that fails, or that finds a nested lock held
/// already, has no end, and older runtimes report `omp_test_lock` as `omp_set_lock`.
fn is_certain(kind: u32) -> bool {
    matches!(kind, mutex::CRITICAL | mutex::ORDERED)
}

pub extern "C" fn acquire(kind: u32, _hint: u32, _how: u32, _lock: u64, caller: usize) {
    if kind == mutex::ATOMIC {
        crate::openmp::atomics::count();
    }
    let Some(exclusion) = exclusion(kind) else { return };
    thread::with(|thread| {
        let site = runtime::own(caller).unwrap_or_else(|| thread.enclosing_site());
        let since = recorder::now();
        if is_certain(kind) {
            recorder::enter_at(recorder::site(exclusion.wait, site), since);
        }
        thread.attempt = Some(Attempt { kind, site, since });
    });
}

pub extern "C" fn acquired(kind: u32, lock: u64, _caller: usize) {
    let Some(exclusion) = exclusion(kind) else { return };
    thread::with(|thread| {
        let Some(Attempt { kind, site, since }) = thread.attempt.take() else { return };
        let time = recorder::now();
        if !matches!(kind, mutex::TEST_LOCK | mutex::TEST_NEST_LOCK) {
            let wait = recorder::site(exclusion.wait, site);
            if !is_certain(kind) {
                recorder::enter_at(wait, since);
            }
            recorder::leave_at(wait, time);
        }
        let (label, task) = (recorder::site(exclusion.hold, site), thread.frame().id);
        thread.holds.begin(lock, label, task, time);
    });
}

pub extern "C" fn released(_kind: u32, lock: u64, _caller: usize) {
    thread::with(|thread| thread.holds.end(lock));
}
