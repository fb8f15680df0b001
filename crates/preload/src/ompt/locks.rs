//! Locks, critical sections and ordered regions: a span for the wait, and one for the hold.

use weftline_recorder as recorder;
use weftline_spool::record::Contended;

use super::abi::mutex;
use super::{runtime, thread};
use crate::openmp::holds::Wait;
use crate::openmp::labels::{Exclusion, LABELS};

/// What a thread has last asked for.
pub struct Attempt {
    kind: u32,
    site: usize,
    /// `None` for a test.
    wait: Option<Wait>,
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

pub extern "C" fn acquire(kind: u32, _hint: u32, _how: u32, lock: u64, caller: usize) {
    if kind == mutex::ATOMIC {
        crate::openmp::atomics::count();
    }
    let Some(exclusion) = exclusion(kind) else { return };
    thread::with(|thread| {
        let caller = runtime::own(caller);
        let site = caller.unwrap_or_else(|| thread.enclosing_site());
        let object = match kind {
            mutex::CRITICAL => thread.next_critical.take().unwrap_or(lock),
            mutex::ORDERED => Contended::ORDERED,
            _ => lock,
        };
        let wait = (!matches!(kind, mutex::TEST_LOCK | mutex::TEST_NEST_LOCK)).then(|| {
            let label = thread.wait_label(exclusion.wait, caller, site);
            Wait { label, since: recorder::now(), object }
        });
        if let Some(wait) = wait.filter(|_| is_certain(kind)) {
            recorder::enter_at(wait.label, wait.since);
        }
        thread.attempt = Some(Attempt { kind, site, wait });
    });
}

pub extern "C" fn acquired(kind: u32, lock: u64, _caller: usize) {
    let Some(exclusion) = exclusion(kind) else { return };
    thread::with(|thread| {
        let Some(Attempt { kind, site, wait }) = thread.attempt.take() else { return };
        if let Some(wait) = wait.filter(|_| !is_certain(kind)) {
            recorder::enter_at(wait.label, wait.since);
        }
        let (label, task) = (recorder::site(exclusion.hold, site), thread.frame().id);
        thread.holds.begin(lock, wait, label, task);
    });
}

pub extern "C" fn released(kind: u32, lock: u64, _caller: usize) {
    if exclusion(kind).is_some() {
        thread::with(|thread| thread.holds.end(lock, true));
    }
}
