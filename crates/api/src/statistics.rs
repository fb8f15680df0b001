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
    // SAFETY: it takes no pointer.
    unsafe { (backend::get().weftline_keep_statistics)() }
}

/// Sums up the states and tasks of one name over this process's threads, without stopping them.
/// `None` if no such name is known, as outside `weftline run`.
pub fn times(name: &str) -> Option<Times> {
    read(backend::get().weftline_read_times, name)
}

/// The same for the counters of one name.
pub fn values(name: &str) -> Option<Values> {
    read(backend::get().weftline_read_values, name)
}

fn read<T: Default>(
    function: unsafe extern "C" fn(*const c_char, *mut T) -> c_int,
    name: &str,
) -> Option<T> {
    let mut answer = T::default();
    // SAFETY: the string and the room for the answer outlive the call.
    (unsafe { function(c_string(name).as_ptr(), &raw mut answer) } != 0).then_some(answer)
}
