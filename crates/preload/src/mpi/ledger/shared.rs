//! State behind a biased lock, which costs no atomic exchange until a second thread comes.
//!
//! The first thread says that it is in, and then checks that the lock is still biased. A second thread
//! revokes the bias for good, has the kernel put a memory barrier in every thread, and then waits
//! until the first is out. So one of the two sees the other, as in Dekker's algorithm. From then on
//! all use a mutex. Nothing depends on the thread level that the program has promised MPI.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::{MEMBARRIER_CMD_PRIVATE_EXPEDITED, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED};
use weftline_recorder as recorder;
use weftline_spool::record::Uncounted;

/// A value that only MPI calls touch.
pub struct Shared<T> {
    /// The first thread that came, or 0.
    first: AtomicUsize,
    /// Only that thread writes it.
    first_is_in: AtomicBool,
    is_biased: AtomicBool,
    lock: Mutex<()>,
    /// The thread that holds the mutex, or 0.
    holder: AtomicUsize,
    /// Only that thread touches it.
    guard: UnsafeCell<Option<MutexGuard<'static, ()>>>,
    value: UnsafeCell<T>,
}

// SAFETY: `with` gives one thread at a time access to the value and the guard, which is
// dropped on the thread that made it.
unsafe impl<T: Send> Sync for Shared<T> {}

/// How a thread has entered. It fits a register, as a guard for the mutex would not.
#[derive(Clone, Copy)]
enum Entry {
    Biased,
    Locked,
}

/// Lets the next one in when it is dropped.
struct Entered<T: 'static>(&'static Shared<T>, Entry);

impl<T> Drop for Entered<T> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.1 {
            Entry::Biased => self.0.first_is_in.store(false, Release),
            Entry::Locked => self.0.unlock(),
        }
    }
}

impl<T> Shared<T> {
    pub const fn new(value: T) -> Self {
        Self {
            first: AtomicUsize::new(0),
            first_is_in: AtomicBool::new(false),
            is_biased: AtomicBool::new(false),
            lock: Mutex::new(()),
            holder: AtomicUsize::new(0),
            guard: UnsafeCell::new(None),
            value: UnsafeCell::new(value),
        }
    }

    /// Lends the value to `work`, which must not call the library.
    ///
    /// `None` if `work` panics, or if this thread has the value already, as when a signal handler or a
    /// policy calls MPI. That call then goes uncounted, which makes later matches ambiguous.
    #[inline(always)]
    pub fn with<R>(&'static self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        recorder::contained(
            #[inline(always)]
            || {
                let _entered = Entered(self, self.enter()?);
                recorder::fault_point();
                // SAFETY: nobody else has entered, neither another thread nor this one.
                Some(work(unsafe { &mut *self.value.get() }))
            },
        )?
    }

    #[inline(always)]
    fn enter(&'static self) -> Option<Entry> {
        let thread = recorder::thread_identity();
        if self.first.load(Relaxed) == thread && !self.first_is_in.load(Relaxed) {
            self.first_is_in.store(true, Relaxed);
            compiler_fence(SeqCst);
            if self.is_biased.load(Acquire) {
                return Some(Entry::Biased);
            }
            self.first_is_in.store(false, Release);
        }
        self.enter_slowly(thread)
    }

    #[inline(never)]
    fn enter_slowly(&'static self, thread: usize) -> Option<Entry> {
        let is_first = self.first.load(Relaxed) == thread;
        if (is_first && self.first_is_in.load(Relaxed)) || self.holder.load(Relaxed) == thread {
            recorder::write(&Uncounted { since: recorder::now() });
            return None;
        }
        let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        if self.first.load(Relaxed) == 0 {
            self.first.store(thread, Relaxed);
            if has_barrier() {
                self.first_is_in.store(true, SeqCst);
                self.is_biased.store(true, SeqCst);
                return Some(Entry::Biased);
            }
        } else if self.is_biased.load(Relaxed) {
            self.revoke();
        }
        self.holder.store(thread, Relaxed);
        compiler_fence(SeqCst);
        // SAFETY: this thread holds the mutex.
        unsafe { self.guard.get().write(Some(guard)) };
        Some(Entry::Locked)
    }

    #[inline(never)]
    fn unlock(&self) {
        // SAFETY: only a thread that holds the mutex comes here.
        let _guard = unsafe { (*self.guard.get()).take() };
        self.holder.store(0, Release);
    }

    #[cold]
    fn revoke(&self) {
        self.is_biased.store(false, SeqCst);
        if membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) != 0
            || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0
        {
            // The first thread may be in, for all that we know, so only it may go on.
            self.is_biased.store(true, SeqCst);
            panic!("the kernel offered membarrier, and then refused it");
        }
        while self.first_is_in.load(Acquire) {
            std::thread::yield_now();
        }
    }
}

fn has_barrier() -> bool {
    let offered = membarrier(libc::MEMBARRIER_CMD_QUERY);
    offered > 0 && offered & MEMBARRIER_CMD_PRIVATE_EXPEDITED != 0
}

fn membarrier(command: libc::c_int) -> libc::c_int {
    // SAFETY: the call takes no memory.
    recorder::unseen(|| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) as _ })
}
