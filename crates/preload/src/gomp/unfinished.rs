//! The tasks whose end is not that of their body: detached ones, and those that are cancelled.
//!
//! libgomp discards a cancelled task without a word. So where cancellation is on, each task is listed
//! in a scope, its innermost taskgroup or else its team, until it starts. What is still listed at the
//! scope's end was discarded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use weftline_recorder::{self as recorder, PerProcess, tasks};
use weftline_spool::record::TaskStep;

use super::copies::Runtime;

#[derive(Default)]
struct Unfinished {
    /// By scope and id.
    unstarted: BTreeSet<(u32, u64)>,
    /// For each event, what has come first.
    events: BTreeMap<usize, First>,
}

enum First {
    Fulfilment,
    /// The end of this task's body.
    End(u64),
}

static SHARED: PerProcess<Mutex<Unfinished>> = PerProcess::unmade();

fn lock() -> MutexGuard<'static, Unfinished> {
    /// Another thread may have held the lock at the fork.
    extern "C" fn in_child() {
        SHARED.forget();
    }
    if !SHARED.is_made() {
        // SAFETY: the handler takes nothing, and the library is never unloaded.
        recorder::unseen(|| unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
    recorder::unseen(|| SHARED.get().lock().unwrap_or_else(PoisonError::into_inner))
}

/// 0 where no task can be cancelled.
#[inline]
pub fn new_scope(runtime: &Runtime) -> u32 {
    static SCOPES: AtomicU32 = AtomicU32::new(1);
    if runtime.cancels() { SCOPES.fetch_add(1, Relaxed) } else { 0 }
}

#[inline(always)]
pub fn note_created(scope: u32, id: u64) {
    if scope != 0 && id != 0 {
        lock().unstarted.insert((scope, id));
    }
}

#[inline(always)]
pub fn note_started(scope: u32, id: u64) {
    if scope != 0 {
        lock().unstarted.remove(&(scope, id));
    }
}

#[inline]
pub fn end_scope(scope: u32) {
    let take = || {
        let unstarted = &mut lock().unstarted;
        let first = *unstarted.range((scope, 0)..=(scope, u64::MAX)).next()?;
        unstarted.take(&first)
    };
    if scope != 0 {
        std::iter::from_fn(take).for_each(|(_, id)| tasks::step(id, TaskStep::FINISH));
    }
}

/// Notes what has happened to an event, and returns what had happened before.
fn meet(event: usize, now: First) -> Option<First> {
    let events = &mut lock().events;
    events.remove(&event).or_else(|| events.insert(event, now))
}

/// The body of a detached task has returned.
#[cold]
pub fn end_detached(id: u64, event: usize) {
    // Read first, so that the fulfilment is later.
    let time = recorder::now();
    let is_fulfilled = matches!(meet(event, First::End(id)), Some(First::Fulfilment));
    tasks::step_at(id, if is_fulfilled { TaskStep::STOP } else { TaskStep::SUSPEND }, time);
}

#[cold]
pub fn fulfil(event: usize) {
    if let Some(First::End(id)) = meet(event, First::Fulfilment) {
        tasks::step(id, TaskStep::FINISH);
    }
}
