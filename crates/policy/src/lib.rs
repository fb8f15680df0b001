//! Lets a program watch itself and tune itself while it runs.
//!
//! Nothing here acts until the program, or `weftline run --policy`, asks for it. Unlike the
//! recorder it also works outside `weftline run`, but for the events and statistics that only the
//! recorder sees. It starts one thread, for periodic policies, and writes its messages to the
//! standard error where no trace takes them.
//!
//! Programs use the `weftline` crate or `weftline_policy.h`. This crate's interface may change in
//! any release.

pub mod c_api;
mod engine;
mod global;
pub mod openmp;
mod ready;
pub mod search;
pub mod tuning;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use weftline_recorder as recorder;
use weftline_spool::clock::Clock;

pub use engine::is_starting_timer;
pub use global::advance_views;

/// `weftline_policy.h` and `weftline_policy.hpp`.
pub const HEADERS: [&str; 2] =
    [include_str!("../include/weftline_policy.h"), include_str!("../include/weftline_policy.hpp")];

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Nanoseconds on the monotonic clock.
pub fn now() -> u64 {
    Clock::Monotonic.now()
}

/// Tells the user a sentence: through `weftline run` and the trace, or else on the standard error.
fn report(sentence: &str) {
    if recorder::is_active() || recorder::has_panicked() {
        recorder::contained(|| recorder::warn(sentence));
        return;
    }
    let line = format!("weftline: warning: {}\n", sentence.replace(char::is_control, " "));
    let _ = recorder::unseen(|| std::io::stderr().write_all(line.as_bytes()));
}
