//! Follows requests, and the messages that probes have matched, by their handles.
//!
//! A handle does not identify a request. Libraries give one shared handle to all operations that
//! finish at once. And when a wait frees a handle, another thread may be given it before that wait
//! has returned to us. So entries are numbered as they are made, and a completing call notes the
//! latest number before it starts: it is concerned only with entries up to that one.
//!
//! Libraries reuse a few handles over and over, so an entry stays, idle, when its operation ends.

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
/// How many new handles are taken, at least, between two sweeps for idle entries.
const SPARE: usize = 256;

/// A point in the order in which requests were made.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Serial(u64);

/// What we know of a request.
#[derive(Default)]
pub struct Request {
    pub operation: Operation,
    /// For a persistent request.
    pub plan: Option<Box<Plan>>,
    /// Whether the program has tried to cancel the operation.
    cancelling: bool,
    made: Serial,
}

impl Request {
    /// Whether the record of its end depends on its own status.
    pub fn needs_status(&self) -> bool {
        self.cancelling || self.operation.receives()
    }

    /// Notes that the program tries to cancel the operation.
    pub fn cancel(&mut self) {
        if !mem::replace(&mut self.cancelling, true) {
            self.operation.note_cancelling(false);
        }
    }

    /// Whether forgetting it loses nothing.
    #[inline(always)]
    fn is_idle(&self) -> bool {
        matches!(self.operation, Operation::Untracked) && self.plan.is_none()
    }

    #[inline(always)]
    fn finish(&mut self, time: Ticks, outcome: &Outcome) {
        // Some libraries leave the flag in a status as it was, if nobody tried to cancel.
        let cancelled = self.cancelling && matches!(outcome, Outcome::Done(it) if it.cancelled);
        self.operation.finish(time, if cancelled { &Outcome::Withdrawn } else { outcome });
        // Without a status, nobody can know whether it was cancelled.
        if self.cancelling && !matches!(outcome, Outcome::Unseen) {
            self.operation.note_cancelling(true);
        }
        (self.operation, self.cancelling) = (Operation::Untracked, false);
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
#[inline(always)]
pub fn insert(
    handle: Handle,
    time: Ticks,
    plan: Option<Box<Plan>>,
    operation: impl FnOnce() -> Operation,
) {
    REQUESTS.with(
        #[inline(always)]
        |requests| {
            let made = Serial(latest().0 + 1);
            LATEST.store(made.0, Relaxed);
            let request = match requests.current.get_mut(&handle) {
                Some(idle) if idle.is_idle() => idle,
                _ => requests.make_room(handle, made, time),
            };
            (request.made, request.cancelling, request.plan) = (made, false, plan);
            request.operation = operation();
        },
    );
}

/// Lends `work` a request that the program holds.
#[inline(always)]
pub fn with<R>(handle: Handle, work: impl FnOnce(&mut Request) -> R) -> Option<R> {
    REQUESTS.with(|requests| requests.current.get_mut(&handle).map(work))?
}

/// Notes that a request has been freed, which matters if it is persistent.
pub fn forget_plan(handle: Handle, seen: Serial) {
    with(handle, |request| request.plan.take_if(|_| request.made <= seen));
}

/// Follows a persistent request to the new handle that the library gave it at `time`.
#[cold]
pub fn rename(old: Handle, seen: Serial, new: Handle, time: Ticks) {
    let request = with(old, |request| (request.made <= seen).then(|| mem::take(request)));
    if let Some(request) = request.flatten() {
        insert(new, time, request.plan, || request.operation);
    }
}

/// Records the end of the operation that `handle` stood for when `seen` was the latest request.
#[inline(always)]
pub fn finish(handle: Handle, seen: Serial, time: Ticks, outcome: &Outcome) {
    REQUESTS.with(
        #[inline(always)]
        |requests| match requests.current.get_mut(&handle) {
            Some(request) if request.made <= seen && !request.is_idle() => {
                request.finish(time, outcome);
            }
            _ if requests.displaced.is_empty() => {}
            _ => requests.finish_displaced(handle, seen, time, outcome),
        },
    );
}

impl Requests {
    /// An idle entry for a handle that has none.
    #[inline(never)]
    fn make_room(&mut self, handle: Handle, by: Serial, time: Ticks) -> &mut Request {
        if let Some(mut request) = self.current.remove(&handle) {
            // Whichever way its handle came back, the earlier operation is over. A collective is
            // left for the call that completes it, so that it ends on that call's thread.
            if request.needs_status() || matches!(request.operation, Operation::Collective(_)) {
                self.displaced.push_back(Displaced { handle, request, by });
            } else {
                request.finish(time, &Outcome::Unseen);
            }
            if self.displaced.len() > DISPLACED
                && let Some(mut oldest) = self.displaced.pop_front()
            {
                oldest.request.finish(time, &Outcome::Unseen);
            }
        } else if self.current.len() == self.current.capacity() {
            self.current.retain(|_, request| !request.is_idle());
            self.current.reserve(self.current.len().max(SPARE));
        }
        self.current.entry(handle).or_default()
    }

    #[cold]
    fn finish_displaced(&mut self, handle: Handle, seen: Serial, time: Ticks, outcome: &Outcome) {
        let index = self.displaced.iter().rposition(|entry| {
            let is_ours = seen < entry.by || !entry.request.needs_status();
            entry.handle == handle && entry.request.made <= seen && is_ours
        });
        if let Some(mut entry) = index.and_then(|index| self.displaced.remove(index)) {
            entry.request.finish(time, outcome);
        }
    }
}

/// Notes a message that a probe has matched.
pub fn insert_probed(message: Handle, receive: Receiving) {
    REQUESTS.with(|requests| requests.probed.insert(message, receive));
}

/// Takes a matched message. Call it before the library frees the handle.
pub fn take_probed(message: Handle) -> Option<Receiving> {
    REQUESTS.with(|requests| requests.probed.remove(&message))?
}
