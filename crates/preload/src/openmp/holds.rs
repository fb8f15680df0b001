//! The locks, critical sections and ordered regions that a thread holds, each with its span.

use weftline_model::ResourceKind;
use weftline_recorder as recorder;
use weftline_spool::record::{Contended, Ticks};

use super::holders;
use crate::paths;

/// More are counted as dropped, so that a release takes bounded time.
const MAX_HOLDS: usize = 256;

/// A wait for a lock, whose span has begun.
#[derive(Clone, Copy)]
pub struct Wait {
    pub label: u32,
    pub since: Ticks,
    /// The lock, as a [`Contended`] has it.
    pub object: u64,
}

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

    /// Hears that the thread has got a lock, after a wait unless it has only tested that.
    pub fn begin(&mut self, lock: u64, wait: Option<Wait>, label: u32, task: u64) {
        let time = recorder::now();
        let holder = holders::take(lock, wait.map_or(time, |it| it.since));
        if let Some(Wait { label, since, object }) = wait {
            let is_shown = || {
                recorder::is_recording() && !recorder::is_profile() && !recorder::is_left_out(label)
            };
            if let Some(holder) = holder.filter(|_| is_shown()) {
                paths::name_global(ResourceKind::Lock, object);
                let (released, holder) = (holder.time.min(time), holder.thread as u32);
                recorder::write(&Contended {
                    start: since,
                    end: time,
                    lock: object,
                    released,
                    holder,
                });
            }
            recorder::leave_at(label, time);
        }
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

    /// Hears that the thread releases a lock, or with `is_late` that it just has.
    pub fn end(&mut self, lock: u64, is_late: bool) {
        let index = self.position(lock);
        if let Some(Hold { nested: nested @ 1.., .. }) = index.map(|it| &mut self.0[it]) {
            return *nested -= 1;
        }
        let time = recorder::now();
        holders::release(lock, time, is_late);
        index.inspect(|&it| recorder::leave_at(self.0.remove(it).label, time));
    }

    /// Takes out those of a task that leaves the thread.
    pub fn take_along(&mut self, task: u64) -> Self {
        Self(self.0.extract_if(.., |hold| hold.task == task && task != 0).collect())
    }

    pub fn extend(&mut self, others: Self) {
        others.0.iter().for_each(|hold| _ = holders::take(hold.lock, 0));
        self.0.extend(others.0);
    }
}
