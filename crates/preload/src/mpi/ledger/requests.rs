//! Follows requests, and the messages that probes have matched, by their handles.
//!
//! A handle does not identify a request. Libraries give one shared handle to all operations that
//! finish at once. And when a wait frees a handle, another thread may be given it before that wait
//! has returned to us. So entries are numbered as they are made, and a completing call notes the
//! latest number before it starts: it is concerned only with entries up to that one.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap};
use weftline_spool::record::Ticks;

use super::shared::Shared;
use super::{Operation, Outcome, Plan, Receiving};
use crate::mpi::library::Handle;

/// How many entries are kept whose handle has been given out again.
const DISPLACED: usize = 1024;

/// A point in the order in which requests were made.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Serial(u64);

/// What we know of a request.
pub struct Request {
    pub operation: Operation,
    /// For a persistent request.
    pub plan: Option<Box<Plan>>,
    /// Whether the program has tried to cancel the operation.
    pub cancelling: bool,
    made: Serial,
}

impl Request {
    /// Whether the record of its end depends on its own status.
    pub fn needs_status(&self) -> bool {
        self.cancelling || self.operation.receives()
    }
}

struct Displaced {
    handle: Handle,
    request: Request,
    by: Serial,
}

struct Requests {
    current: FxHashMap<Handle, Request>,
    displaced: VecDeque<Displaced>,
    probed: FxHashMap<Handle, Receiving>,
}

static REQUESTS: Shared<Requests> = Shared::new(Requests {
    current: FxHashMap::with_hasher(FxBuildHasher),
    displaced: VecDeque::new(),
    probed: FxHashMap::with_hasher(FxBuildHasher),
});
/// Written only within `REQUESTS`.
static LATEST: AtomicU64 = AtomicU64::new(0);

/// The number of the latest request.
#[inline(always)]
pub fn latest() -> Serial {
    Serial(LATEST.load(Relaxed))
}

/// Notes a request that the library handed out at `time`.
#[inline]
pub fn insert(handle: Handle, operation: Operation, plan: Option<Box<Plan>>, time: Ticks) {
    let evicted = REQUESTS.with(|requests| {
        let made = Serial(latest().0 + 1);
        LATEST.store(made.0, Relaxed);
        let request = Request { operation, plan, cancelling: false, made };
        let request = requests.current.insert(handle, request)?;
        // Whichever way its handle came back, the earlier operation is over. A collective is left
        // for the call that completes it, so that it ends on that call's thread.
        if !request.needs_status() && !matches!(request.operation, Operation::Collective(_)) {
            return Some(request);
        }
        requests.displaced.push_back(Displaced { handle, request, by: made });
        let is_full = requests.displaced.len() > DISPLACED;
        is_full.then(|| requests.displaced.pop_front())?.map(|oldest| oldest.request)
    });
    if let Some(request) = evicted {
        request.operation.finish(time, Outcome::Unseen);
    }
}

/// Lends `work` a request that the program holds.
pub fn with<R>(handle: Handle, work: impl FnOnce(&mut Request) -> R) -> Option<R> {
    REQUESTS.with(|requests| requests.current.get_mut(&handle).map(work))
}

/// Follows a persistent request to the new handle that the library gave it at `time`.
#[cold]
pub fn rename(old: Handle, seen: Serial, new: Handle, time: Ticks) {
    let request = REQUESTS.with(|requests| {
        requests.current.get(&old).filter(|request| request.made <= seen)?;
        requests.current.remove(&old)
    });
    if let Some(request) = request {
        insert(new, request.operation, request.plan, time);
    }
}

/// What became of a request's handle when its operation ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It is still the program's.
    Kept,
    /// It was freed, unless it is persistent.
    Completed,
    /// It was freed.
    Freed,
}

/// Records the end of the operation that `handle` stood for when `seen` was the latest request.
#[inline]
pub fn finish(handle: Handle, seen: Serial, fate: Fate, time: Ticks, outcome: Outcome) {
    let taken = REQUESTS.with(|requests| {
        let Some(request) = requests.current.get_mut(&handle).filter(|r| r.made <= seen) else {
            return requests.take_displaced(handle, seen);
        };
        let taken = (mem::take(&mut request.operation), mem::take(&mut request.cancelling));
        if fate == Fate::Freed || (fate == Fate::Completed && request.plan.is_none()) {
            requests.current.remove(&handle);
        }
        Some(taken)
    });
    if let Some((operation, cancelling)) = taken {
        // Some libraries leave the flag in a status as it was, if nobody tried to cancel.
        let withdrawn = match outcome {
            Outcome::Done(status) => cancelling && status.cancelled,
            Outcome::Unseen | Outcome::Withdrawn => false,
        };
        operation.finish(time, if withdrawn { Outcome::Withdrawn } else { outcome });
    }
}

impl Requests {
    fn take_displaced(&mut self, handle: Handle, seen: Serial) -> Option<(Operation, bool)> {
        let index = self.displaced.iter().rposition(|entry| {
            let is_ours = seen < entry.by || !entry.request.needs_status();
            entry.handle == handle && entry.request.made <= seen && is_ours
        })?;
        let request = self.displaced.remove(index)?.request;
        Some((request.operation, request.cancelling))
    }
}

/// Notes a message that a probe has matched.
pub fn insert_probed(message: Handle, receive: Receiving) {
    REQUESTS.with(|requests| requests.probed.insert(message, receive));
}

/// Takes a matched message. Call it before the library frees the handle.
pub fn take_probed(message: Handle) -> Option<Receiving> {
    REQUESTS.with(|requests| requests.probed.remove(&message))
}
