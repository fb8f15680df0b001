//! Locks, critical sections and ordered regions: a span for the wait, and one for the hold.

use weftline_recorder as recorder;
use weftline_spool::record::Contended;

use super::Call;
use super::roles::Exclusion;
use super::thread::{Pending, PossibleWait, Thread};
use crate::openmp::holds::Wait;
use crate::openmp::labels::{self, LABELS};

/// What a thread has asked for.
pub struct Attempt {
    lock: u64,
    /// The label of the hold.
    label: u32,
}

fn constructs(kind: Exclusion) -> labels::Exclusion {
    match kind {
        Exclusion::Lock | Exclusion::NestedLock => LABELS.lock,
        Exclusion::Critical | Exclusion::NamedCritical => LABELS.critical,
        Exclusion::Ordered => LABELS.ordered,
    }
}

impl Thread {
    /// Tells it from the process's others: by its address, if it has one.
    fn identity(&mut self, kind: Exclusion, call: &Call) -> u64 {
        match kind {
            Exclusion::Critical => std::ptr::from_ref(call.runtime).addr() as u64,
            Exclusion::Ordered => !self.binding(call).team,
            _ => call.argument(0) as u64,
        }
    }

    fn attempt(&mut self, kind: Exclusion, call: &Call) -> Attempt {
        Attempt { lock: self.identity(kind, call), label: self.label(constructs(kind).hold, call) }
    }

    pub(super) fn acquire(&mut self, kind: Exclusion, call: &Call) -> Option<Pending> {
        if kind == Exclusion::NestedLock && self.holds.nest(call.argument(0) as u64) {
            return None;
        }
        let attempt = self.attempt(kind, call);
        let object = match kind {
            Exclusion::Critical => Contended::CRITICAL,
            Exclusion::Ordered => Contended::ORDERED,
            _ => attempt.lock,
        };
        let (label, since) = (self.wait_label(constructs(kind).wait, call), recorder::now());
        recorder::enter_at(label, since);
        Some(Pending::Acquire(attempt, Wait { label, since, object }))
    }

    pub(super) fn acquired(&mut self, Attempt { lock, label }: Attempt, wait: Wait) {
        self.holds.begin(lock, Some(wait), label, 0);
    }

    pub(super) fn test(&mut self, kind: Exclusion, call: &Call) -> Option<Pending> {
        Some(Pending::Test(self.attempt(kind, call)))
    }

    /// `count` is how often the task now holds it.
    pub(super) fn tested(&mut self, Attempt { lock, label }: Attempt, count: u32) {
        match count {
            0 => {}
            1 => self.holds.begin(lock, None, label, 0),
            _ => drop(self.holds.nest(lock)),
        }
    }

    pub(super) fn release(&mut self, kind: Exclusion, call: &Call) -> Option<Pending> {
        let lock = self.identity(kind, call);
        self.holds.end(lock, false);
        None
    }

    /// The call has an argument for each of the loop's dimensions. Most such calls find their
    /// iteration done, and are not recorded.
    pub(super) fn await_iteration(&mut self, call: &Call) -> Option<(Pending, usize)> {
        let wait = PossibleWait::new(self.label(LABELS.ordered.wait, call));
        (self.dimensions > 0).then_some((Pending::Iteration(wait), self.dimensions))
    }
}
