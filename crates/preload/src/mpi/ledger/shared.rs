//! State that is locked only where the program may call MPI from several threads at once.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

static MULTITHREADED: AtomicBool = AtomicBool::new(true);

/// Says whether MPI calls may overlap. Call it only while MPI is being initialised.
pub fn set_multithreaded(multithreaded: bool) {
    MULTITHREADED.store(multithreaded, Relaxed);
}

/// A value that only MPI calls touch.
pub struct Shared<T> {
    lock: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: `with` gives one thread at a time access to the value.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub const fn new(value: T) -> Self {
        Self { lock: Mutex::new(()), value: UnsafeCell::new(value) }
    }

    /// Lends the value to `work`, which must call neither the library nor this again.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let lock = || self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        let _guard = MULTITHREADED.load(Relaxed).then(lock);
        // SAFETY: we hold the lock, or else the program has promised MPI one call at a time.
        work(unsafe { &mut *self.value.get() })
    }
}
