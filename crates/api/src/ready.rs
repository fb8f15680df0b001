//! Policies that are ready to use. Those that take a [`Plan`] bring their own knobs and goal.

use std::time::{Duration, Instant};

use weftline_policy::c_api;

use crate::backend::{self, Handle, c_string, nanoseconds};
use crate::tuning::{PLAN_SIZE, Plan, Tuning};

/// Limits how many workers work at once.
#[derive(Clone, Copy)]
pub struct Throttle(Handle<c_api::Throttle>, u32);

impl Throttle {
    /// One that seeks the most items a second.
    pub fn new(plan: &Plan, workers: u32) -> Self {
        Self::under(plan, workers, 0.0)
    }

    /// One that keeps the packages' watts beneath a cap, or where powercap cannot be read, the plan's
    /// [counter](Plan::counter).
    pub fn under(plan: &Plan, workers: u32, cap: f64) -> Self {
        let open = backend::get().weftline_throttle_open;
        // SAFETY: the plan outlives the call.
        let throttle = plan.lend(|plan| unsafe { open(&plan, PLAN_SIZE, workers, cap) });
        Self(throttle, workers)
    }

    /// Does one item of work. It may wait first, so no item may wait for another.
    pub fn run<T>(&self, item: impl FnOnce() -> T) -> T {
        struct Inside(Handle<c_api::Throttle>);
        impl Drop for Inside {
            fn drop(&mut self) {
                (backend::get().weftline_throttle_leave)(self.0)
            }
        }
        (backend::get().weftline_throttle_enter)(self.0);
        let _inside = Inside(self.0);
        item()
    }

    /// Its session, whose knob is the limit.
    pub fn tuning(&self) -> Tuning<1> {
        let session = (backend::get().weftline_throttle_tuning)(self.0);
        Tuning { session, start: [self.1.into()] }
    }
}

/// Calls a parallel loop over so many items with the chunk size to use. Loops whose lengths round up to
/// one power of two share a session.
///
/// ```
/// # use weftline::{ready::with_chunk_size, tuning::Plan};
/// let mut numbers = vec![1u32; 10_000];
/// with_chunk_size(&Plan::new("double"), numbers.len(), 1, |chunk| {
///     // With rayon: `numbers.par_chunks_mut(chunk)`.
///     numbers.chunks_mut(chunk).flatten().for_each(|number| *number *= 2);
/// });
/// assert!(numbers.iter().all(|&number| number == 2));
/// ```
pub fn with_chunk_size<T>(
    plan: &Plan,
    items: usize,
    start: usize,
    work: impl FnOnce(usize) -> T,
) -> T {
    let open = backend::get().weftline_chunking_open;
    // SAFETY: the plan outlives the call.
    let session = plan.lend(|plan| unsafe { open(&plan, PLAN_SIZE, items as u64, start as u64) });
    let trial = Tuning { session, start: [start.max(1) as f64] }.begin();
    let result = work(trial.values[0] as usize);
    trial.end(items.max(1) as f64);
    result
}

/// Learns which sizes of a task are too short to be worth scheduling. A size is any number that grows
/// with the task's length.
#[derive(Clone, Copy)]
pub struct Grain(Handle<c_api::Grain>);

impl Grain {
    /// One for which less than 50 µs is short.
    pub fn new(name: &str) -> Self {
        Self::with_threshold(name, Duration::ZERO)
    }

    /// One with another threshold.
    pub fn with_threshold(name: &str, threshold: Duration) -> Self {
        // SAFETY: the string outlives the call.
        Self(unsafe {
            (backend::get().weftline_grain)(c_string(name).as_ptr(), nanoseconds(threshold))
        })
    }

    /// Whether to run a task directly, and not schedule it.
    #[inline]
    pub fn is_small(&self, size: u64) -> bool {
        (backend::get().weftline_grain_is_small)(self.0, size) != 0
    }

    /// Does a task's work, whichever way it runs.
    #[inline]
    pub fn measure<T>(&self, size: u64, work: impl FnOnce() -> T) -> T {
        let began = (backend::get().weftline_grain_begin)(self.0, size);
        let result = work();
        (backend::get().weftline_grain_end)(self.0, size, began);
        result
    }
}

/// Says how many small messages to send as one, and how long to hold the first.
#[derive(Clone, Copy)]
pub struct Coalescing {
    /// Its session. [`Tuning::count`] tells it of the messages that are done.
    pub tuning: Tuning<2>,
}

impl Coalescing {
    /// It starts by sending each alone.
    pub fn new(plan: &Plan, most: u64, longest_hold: Duration) -> Self {
        let (open, longest) = (backend::get().weftline_coalescing_open, nanoseconds(longest_hold));
        // SAFETY: the plan outlives the call.
        let session = plan.lend(|plan| unsafe { open(&plan, PLAN_SIZE, most, longest) });
        Self { tuning: Tuning { session, start: [1.0, 0.0] } }
    }

    /// Whether to send a buffer of so many messages, whose first came at `since`.
    pub fn is_due(&self, held: usize, since: Instant) -> bool {
        let [most, hold] = self.tuning.values();
        held > 0 && (held as f64 >= most || since.elapsed().as_secs_f64() * 1e6 >= hold)
    }
}
