//! The functions for live statistics.

use std::ffi::{c_char, c_int};

use super::bytes;
use crate::exported;
pub use crate::live::{Times, Values};
use crate::{live, mode};

/// # Safety
///
/// `name` is null or a C string, and `out` is null or writable.
unsafe fn answer<T: Default>(
    name: *const c_char,
    out: *mut T,
    read: impl FnOnce(&[u8]) -> Option<T>,
) -> c_int {
    mode::observe();
    // SAFETY: the caller's promise.
    let found = mode::is_active().then(|| read(unsafe { bytes(name) })).flatten();
    let known = found.is_some();
    if !out.is_null() {
        // SAFETY: the caller's promise.
        unsafe { out.write(found.unwrap_or_default()) };
    }
    known.into()
}

exported! {
    pub extern "C" fn weftline_keep_statistics() {
        mode::observe();
    }

    pub unsafe extern "C" fn weftline_read_times(name: *const c_char, out: *mut Times) -> c_int {
        // SAFETY: the caller passes a C string and room for the answer.
        unsafe { answer(name, out, live::times) }
    }

    pub unsafe extern "C" fn weftline_read_values(name: *const c_char, out: *mut Values) -> c_int {
        // SAFETY: as above.
        unsafe { answer(name, out, live::values) }
    }

    pub unsafe extern "C" fn weftline_read_times_since(
        name: *const c_char,
        last: Option<&mut Times>,
        out: *mut Times,
    ) -> c_int {
        let since = |now: Times| last.map_or(now, |last| now.since(std::mem::replace(last, now)));
        // SAFETY: as above.
        unsafe { answer(name, out, |name| live::times(name).map(since)) }
    }

    pub unsafe extern "C" fn weftline_read_values_since(
        name: *const c_char,
        last: Option<&mut Values>,
        out: *mut Values,
    ) -> c_int {
        let since = |now: Values| last.map_or(now, |last| now.since(std::mem::replace(last, now)));
        // SAFETY: as above.
        unsafe { answer(name, out, |name| live::values(name).map(since)) }
    }
}
