//! A task on its way to a pool's thread.

use std::mem;

use crate::Task;

/// Completes its task if the pool drops the work without running it.
pub struct Queued(pub Task);

impl Queued {
    #[inline]
    pub fn run<T>(mut self, work: impl FnOnce() -> T) -> T {
        let task = mem::take(&mut self.0);
        if task.is_recorded() {
            crate::mark_worker();
        }
        task.run(work)
    }
}

impl Drop for Queued {
    #[inline]
    fn drop(&mut self) {
        self.0.finish();
    }
}
