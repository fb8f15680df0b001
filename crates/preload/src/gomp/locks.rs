//! Locks, critical sections and ordered regions: a span for the wait, and one for the hold.

use weftline_recorder as recorder;

use super::Call;
use super::roles::Exclusion;
use super::thread::{Pending, PossibleWait, Thread};
use crate::openmp::labels::{self, LABELS};

/// What a thread has asked for.
pub struct Attempt {
    lock: u64,
    labels: labels::Exclusion,
}

/// Tells it from the others that a thread holds: by its address, if it has one.
fn identity(kind: Exclusion, call: &Call) -> u64 {
    let runtime = std::ptr::from_ref(call.runtime).addr();
    let address = match kind {
        Exclusion::Critical => runtime,
        Exclusion::Ordered => runtime + 1,
        _ => call.argument(0),
    };
    address as u64
}

impl Thread {
    fn attempt(&mut self, kind: Exclusion, call: &Call) -> Attempt {
        let constructs = match kind {
            Exclusion::Lock | Exclusion::NestedLock => LABELS.lock,
            Exclusion::Critical | Exclusion::NamedCritical => LABELS.critical,
            Exclusion::Ordered => LABELS.ordered,
        };
        let [wait, hold] = [constructs.wait, constructs.hold].map(|it| self.label(it, call));
        Attempt { lock: identity(kind, call), labels: labels::Exclusion { wait, hold } }
    }

    pub(super) fn acquire(&mut self, kind: Exclusion, call: &Call) -> Option<Pending> {
        if kind == Exclusion::NestedLock && self.holds.nest(identity(kind, call)) {
            return None;
        }
        let attempt = self.attempt(kind, call);
        recorder::enter(attempt.labels.wait);
        Some(Pending::Acquire(attempt))
    }

    pub(super) fn acquired(&mut self, Attempt { lock, labels }: Attempt) {
        let time = recorder::now();
        recorder::leave_at(labels.wait, time);
        self.holds.begin(lock, labels.hold, 0, time);
    }

    pub(super) fn test(&mut self, kind: Exclusion, call: &Call) -> Option<Pending> {
        Some(Pending::Test(self.attempt(kind, call)))
    }

    /// `count` is how often the task now holds it.
    pub(super) fn tested(&mut self, Attempt { lock, labels }: Attempt, count: u32) {
        match count {
            0 => {}
            1 => self.holds.begin(lock, labels.hold, 0, recorder::now()),
            _ => drop(self.holds.nest(lock)),
        }
    }

    pub(super) fn release(&mut self, kind: Exclusion, call: &Call) -> Option<Pending> {
        self.holds.end(identity(kind, call));
        None
    }

    /// The call has an argument for each of the loop's dimensions. Most such calls find their
    /// iteration done, and are not recorded.
    pub(super) fn await_iteration(&mut self, call: &Call) -> Option<(Pending, usize)> {
        let wait = PossibleWait::new(self.label(LABELS.ordered.wait, call));
        (self.dimensions > 0).then_some((Pending::Iteration(wait), self.dimensions))
    }
}
