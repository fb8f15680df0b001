//! The locks, critical sections and ordered regions that a thread holds, each with its span.

use weftline_recorder as recorder;
use weftline_spool::record::Ticks;

/// More are counted as dropped, so that a release takes bounded time.
const MAX_HOLDS: usize = 256;

pub struct Hold {
    lock: u64,
    label: u32,
    /// The task that took it, or 0.
    task: u64,
    /// How often a nested lock has been taken again.
    nested: u32,
}

pub struct Holds(Vec<Hold>);

impl Holds {
    pub const NONE: Self = Self(Vec::new());

    fn position(&self, lock: u64) -> Option<usize> {
        self.0.iter().rposition(|hold| hold.lock == lock)
    }

    pub fn begin(&mut self, lock: u64, label: u32, task: u64, time: Ticks) {
        // Another thread has released it, which OpenMP forbids and the runtimes allow.
        if let Some(index) = self.position(lock) {
            recorder::leave_at(self.0.remove(index).label, time);
        }
        if self.0.len() >= MAX_HOLDS {
            return recorder::count_dropped();
        }
        recorder::enter_at(label, time);
        self.0.push(Hold { lock, label, task, nested: 0 });
    }

    /// Takes a nested lock once more. False if it is not held.
    pub fn nest(&mut self, lock: u64) -> bool {
        self.position(lock).map(|index| self.0[index].nested += 1).is_some()
    }

    pub fn end(&mut self, lock: u64) {
        let Some(index) = self.position(lock) else { return };
        match self.0[index].nested {
            0 => recorder::leave(self.0.remove(index).label),
            nested => self.0[index].nested = nested - 1,
        }
    }

    /// Takes out those of a task that leaves the thread.
    pub fn take_along(&mut self, task: u64) -> Self {
        Self(self.0.extract_if(.., |hold| hold.task == task && task != 0).collect())
    }

    pub fn extend(&mut self, others: Self) {
        self.0.extend(others.0);
    }
}
