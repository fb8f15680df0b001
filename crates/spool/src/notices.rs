//! How processes tell the drainer's sampler of themselves, with no system call.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// Says that a process has begun, or that its modules have changed.
#[derive(Clone, Copy)]
pub struct Notice {
    /// Its id, which may be that of another namespace.
    pub pid: u32,
    /// When, on the monotonic clock.
    pub time: u64,
    /// The address at which it describes its Python interpreter, or 0.
    pub python: u64,
}

/// The latest notices. An unread one may be overwritten.
#[repr(C)]
pub struct Notices {
    /// The drainer's id, or 0 if it does not sample.
    pub sampler: AtomicU32,
    next: AtomicU32,
    /// The drainer's PID namespace.
    pub namespace: AtomicU64,
    /// A notice's fields, where the id is 0 if there is none.
    slots: [[AtomicU64; 3]; 512],
}

impl Notices {
    /// Leaves one.
    pub fn post(&self, notice: Notice) {
        let [pid, time, python] =
            &self.slots[self.next.fetch_add(1, Relaxed) as usize % self.slots.len()];
        time.store(notice.time, Relaxed);
        python.store(notice.python, Relaxed);
        pid.store(notice.pid.into(), Release);
    }

    /// Takes all, the earliest first.
    pub fn take(&self) -> Vec<Notice> {
        let posted = self.slots.iter().filter(|[pid, ..]| pid.load(Relaxed) != 0);
        let mut notices = Vec::from_iter(posted.map(|[pid, time, python]| Notice {
            pid: pid.swap(0, Acquire) as u32,
            time: time.load(Relaxed),
            python: python.load(Relaxed),
        }));
        notices.sort_by_key(|it| it.time);
        notices
    }
}
