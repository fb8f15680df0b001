//! Running statistics, in constant memory: all that `run --profile` keeps, and what a program can
//! read of itself.
//!
//! Each thread adds its own events to its own accumulators. They lie in the shared buffers, so they
//! outlive a SIGKILL, and any thread can read them without stopping their owner.

mod ledger;
mod meters;
mod observer;
mod query;
mod sheet;
mod timeline;

use std::sync::{Mutex, MutexGuard, PoisonError};

use weftline_spool::buffer::ACCUMULATORS;
use weftline_spool::record::Record;

use self::ledger::Ledger;
use self::observer::Observer;
use self::query::Registry;
pub use self::query::{Times, Values, times, values};
use crate::guest;
use crate::per_process::PerProcess;
use crate::stream::Stream;

/// What the threads of a process share.
#[derive(Default)]
struct Shared {
    registry: Mutex<Registry>,
    ledger: Ledger,
}

static SHARED: PerProcess<Shared> = PerProcess::unmade();

fn shared() -> &'static Shared {
    SHARED.get()
}

/// Starts afresh in a forked child, where the parent's locks may be held for ever.
pub fn forget() {
    SHARED.forget();
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread's part. All-zero is one that has seen nothing.
#[repr(C)]
pub struct Watcher {
    observer: Option<Box<Observer>>,
    /// Where its stream of accumulators goes on, if it sees more after it has retired.
    position: u64,
}

impl Watcher {
    /// Adds a record of the thread with this stream to the statistics, and says whether there was
    /// room. `None` for a record that describes the thread, which a profile must keep too.
    pub fn see(&mut self, stream: u32, record: &Record) -> Option<bool> {
        if matches!(record, Record::ThreadName(_)) {
            return None;
        }
        // These add to no accumulator, and a thread that records nothing else should cost no memory.
        if self.observer.is_none() && matches!(record, Record::ThreadLink(_)) {
            return Some(true);
        }
        let accumulators = || Stream::at(stream | ACCUMULATORS, self.position);
        let observer = self
            .observer
            .get_or_insert_with(|| guest::unseen(|| Box::new(Observer::new(accumulators()))));
        Some(guest::keeping_errno(|| observer.see(record)))
            .filter(|_| !matches!(record, Record::Worker(_)))
    }

    pub fn is_in_span(&self) -> bool {
        self.observer.as_ref().is_some_and(|it| it.is_in_span())
    }

    /// Hands the accumulators to the drainer, when the thread ends.
    pub fn retire(&mut self) {
        if let Some(observer) = self.observer.take() {
            self.position = observer.retire();
        }
    }
}
