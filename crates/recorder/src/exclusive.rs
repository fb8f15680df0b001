//! The guard against re-entry, for state that a thread shares with its own signal handlers.

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

/// A value that is lent out once at a time. A `RefCell` would not do, since the compiler may move or
/// drop the writes to its flag. All-zero is valid, if it is for `T`.
#[repr(C)]
pub struct Exclusive<T> {
    busy: Cell<bool>,
    value: UnsafeCell<T>,
}

impl<T> Exclusive<T> {
    /// One that is not lent out.
    pub const fn new(value: T) -> Self {
        Self { busy: Cell::new(false), value: UnsafeCell::new(value) }
    }

    /// Lends out the value. `None` if it is lent out already, or an earlier `work` has panicked.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        if self.busy.get() {
            return None;
        }
        self.busy.set(true);
        compiler_fence(SeqCst);
        // SAFETY: the type is not `Sync`, and `busy` keeps this thread from borrowing it twice.
        let result = work(unsafe { &mut *self.value.get() });
        compiler_fence(SeqCst);
        self.busy.set(false);
        Some(result)
    }
}
