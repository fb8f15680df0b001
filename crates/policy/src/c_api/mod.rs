//! The functions of `weftline_policy.h`, which documents them.

mod plan;
mod policies;
mod ready;
mod tuning;

use std::ffi::c_char;

pub use weftline_mpi::Reduced;

pub use self::plan::{Allows, CKnob, CPlan, goal, kind};
pub use self::policies::*;
pub use self::ready::*;
pub use self::tuning::*;
pub use crate::engine::{Callback, DONE, FAILED, KEEP, Releaser};
pub use crate::global::Global;
pub use crate::ready::{Grain, Throttle};

/// # Safety
/// `text` is null or a C string.
unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { weftline_recorder::c_api::bytes(text) }).into()
}
