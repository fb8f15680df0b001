//! Marks what a Rust program does, for `weftline run` to record. Outside `weftline run` nothing
//! is recorded, and every call returns at once.
//!
//! ```
//! use weftline::{Counter, Key, Region};
//!
//! static WAIT: Region = Region::new("wait for halo").colour(0xe0_6c_4f).waits();
//! static STEP: Key = Key::new("step");
//! static RESIDUAL: Counter = Counter::new("residual", "");
//!
//! weftline::name_thread("solver");
//! for step in 0..3 {
//!     let _iteration = weftline::span!("iteration");
//!     STEP.attach(step);
//!     WAIT.scope(|| std::thread::yield_now());
//!     RESIDUAL.record(0.5f64.powi(step));
//! }
//! ```
//!
//! A scheduler of your own describes its work with [`Task`], and any executor's futures are
//! recorded by [`Traced`]. The features `tokio`, `rayon` and `tracing` each add a module of that
//! name. A runtime whose tasks move between processes uses [`places`].
//!
//! A program watches itself with [`policy`], and tunes itself with [`tuning`] and [`ready`].
//!
//! Under `weftline run`, calls go to the preloaded library, so that they share timelines with the
//! program's MPI calls. Where nothing can be preloaded, this crate's own copy records.

mod backend;
mod future;
mod join;
mod key;
pub mod places;
pub mod policy;
#[cfg(any(feature = "rayon", feature = "tokio"))]
mod queued;
#[cfg(feature = "rayon")]
pub mod rayon;
pub mod ready;
mod region;
pub mod statistics;
mod task;
mod task_type;
#[cfg(feature = "tokio")]
pub mod tokio;
#[cfg(feature = "tracing")]
pub mod tracing;
pub mod tuning;

pub use future::Traced;
pub use join::{Awaited, Group};
pub use key::{Counter, Key, Value};
pub use region::{Region, Span};
pub use task::{Run, Task, TaskBuilder, mark_worker};
pub use task_type::TaskType;

/// Turns recording off for the whole process. A span is recorded, whole, if recording was on when
/// it began.
pub fn pause() {
    (backend::get().weftline_pause)()
}

/// Turns recording on again.
pub fn resume() {
    (backend::get().weftline_resume)()
}

/// Whether the program runs under `weftline run` with recording on.
pub fn is_recording() -> bool {
    (backend::get().weftline_is_recording)() != 0
}

/// Names this thread's timeline. Otherwise it has the name that the system knows.
pub fn name_thread(name: &str) {
    // SAFETY: the string outlives the call.
    unsafe { (backend::get().weftline_thread_name)(backend::c_string(name).as_ptr()) }
}

/// Is in a state, named by a constant and placed at this line, until the result is dropped.
#[macro_export]
macro_rules! span {
    ($name:expr) => {{
        static REGION: $crate::Region = $crate::Region::new($name);
        REGION.enter()
    }};
}

/// Marks this moment, named by a constant and placed at this line.
#[macro_export]
macro_rules! instant {
    ($name:expr) => {{
        static REGION: $crate::Region = $crate::Region::new($name);
        REGION.instant()
    }};
}
