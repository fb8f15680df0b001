//! A global that a forked child does not inherit, since another thread may have held its locks.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// A value that is made at its first use, and again after [`forget`](Self::forget).
pub struct PerProcess<T>(AtomicPtr<T>, PhantomData<T>);

impl<T: Default> PerProcess<T> {
    /// One that has not been made yet.
    pub const fn unmade() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// Whether it has been made.
    pub fn is_made(&self) -> bool {
        !self.0.load(Acquire).is_null()
    }

    /// The value, which is made if need be.
    #[inline]
    pub fn get(&self) -> &T {
        if !self.is_made() {
            // Whoever loses a race here leaks an empty value.
            let new = Box::into_raw(Box::default());
            let _ = self.0.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire);
        }
        // SAFETY: it points to a box that is never freed. `forget` runs only where there is one thread.
        unsafe { &*self.0.load(Acquire) }
    }

    /// Starts afresh. Only a forked child's handler may call it.
    pub fn forget(&self) {
        self.0.store(ptr::null_mut(), Relaxed);
    }
}
