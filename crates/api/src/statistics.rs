//! Running statistics, which the program can read while it runs.
//!
//! They are kept under `weftline run --profile`, and else from the first call of anything here.
//!
//! ```
//! weftline::statistics::keep();
//! drop(weftline::span!("solve"));
//! if let Some(solve) = weftline::statistics::times("solve") {
//!     println!("{} calls took {} ns", solve.calls, solve.inclusive_ns);
//! }
//! ```

use std::ffi::{c_char, c_int};

pub use weftline_recorder::c_api::{Times, Values};

use crate::backend::{self, c_string};

/// Keeps them from now on.
pub fn keep() {
    (backend::get().weftline_keep_statistics)()
}

/// Sums up the states and tasks of one name over this process's threads, without stopping them.
/// `None` if no such name is known, as outside `weftline run`.
pub fn times(name: &str) -> Option<Times> {
    // SAFETY: `read` passes a C string and room for the answer.
    read(name, |name, out| unsafe { (backend::get().weftline_read_times)(name, out) })
}

/// The same for the counters of one name.
pub fn values(name: &str) -> Option<Values> {
    // SAFETY: as above.
    read(name, |name, out| unsafe { (backend::get().weftline_read_values)(name, out) })
}

fn read<T: Default>(name: &str, ask: impl FnOnce(*const c_char, *mut T) -> c_int) -> Option<T> {
    let mut answer = T::default();
    (ask(c_string(name).as_ptr(), &raw mut answer) != 0).then_some(answer)
}

/// Reads the statistics of one name since its last look. The longest, the least and the greatest are
/// still those of the whole run.
#[derive(Clone, Debug)]
pub struct Watch {
    name: String,
    times: Times,
    values: Values,
}

impl Watch {
    /// Its first look is now.
    pub fn new(name: &str) -> Self {
        let (times, values) = (times(name).unwrap_or_default(), values(name).unwrap_or_default());
        Self { name: name.into(), times, values }
    }

    /// As [`times`].
    pub fn times(&mut self) -> Option<Times> {
        let (ask, last) = (backend::get().weftline_read_times_since, Some(&mut self.times));
        // SAFETY: `read` passes a C string and room for the answer.
        read(&self.name, |name, out| unsafe { ask(name, last, out) })
    }

    /// As [`values`].
    pub fn values(&mut self) -> Option<Values> {
        let (ask, last) = (backend::get().weftline_read_values_since, Some(&mut self.values));
        // SAFETY: as above.
        read(&self.name, |name, out| unsafe { ask(name, last, out) })
    }
}
