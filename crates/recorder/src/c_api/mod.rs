//! The functions of `weftline.h`, which documents them.

use std::ffi::{CStr, c_char, c_int};

use weftline_spool::record::{Count, Instant, LinkEnd, Number, Text, ThreadName};

use crate::names::{self, cut};
use crate::scope::Unseen;
use crate::thread::{self, Writable};
use crate::{events, mode};

mod activities;
mod statistics;
mod tasks;

pub use self::activities::*;
pub use self::statistics::*;
pub use self::tasks::*;

/// Declares C functions, which the library exports and other builds only call. One that panics returns
/// its type's default.
#[doc(hidden)]
#[macro_export]
macro_rules! exported {
    () => {};
    (pub unsafe extern "C" fn $($rest:tt)*) => {
        $crate::exported!(@contain [unsafe] $($rest)*);
    };
    (pub extern "C" fn $($rest:tt)*) => {
        $crate::exported!(@contain [] $($rest)*);
    };
    (@contain [$($safety:tt)?] $name:ident $parameters:tt $(-> $result:ty)? { $($body:tt)* } $($rest:tt)*) => {
        $crate::exported! {
            @as_it_is pub $($safety)? extern "C" fn $name $parameters $(-> $result)? {
                $crate::contained(#[inline(always)] || $(-> $result)? { $($body)* }).unwrap_or_default()
            }
        }
        $crate::exported!($($rest)*);
    };
    (@as_it_is $($item:item)*) => {$(
        /// See its C header.
        ///
        /// # Safety
        ///
        /// Each pointer is null or points to what the header says.
        #[allow(clippy::missing_safety_doc)] // Clippy sees no docs that another crate's macro gives.
        #[cfg_attr(feature = "export", unsafe(no_mangle))]
        $item
    )*};
}

/// The bytes of a C string, or none for null.
///
/// # Safety
///
/// `text` is null or points to a C string that outlives the result.
pub unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

#[inline(always)]
fn record<'a, R: Writable<'a>>(make: impl FnOnce() -> R) {
    if mode::is_recording() {
        events::write(&make());
    }
}

/// An argument goes with the state that a scope leaves out.
#[inline(always)]
fn attach<'a, R: Writable<'a>>(argument: R) {
    if !(mode::is_scoped() && thread::with_unseen(Unseen::hides_arguments)) {
        record(|| argument);
    }
}

pub(crate) fn attach_text(key: u32, text: &[u8]) {
    attach(Text { key, text: cut(text) });
}

pub(crate) fn name_thread(name: &[u8]) {
    events::write(&ThreadName { chosen: true, name: cut(name) });
}

exported! {
    pub unsafe extern "C" fn weftline_region(
        name: *const c_char,
        file: *const c_char,
        line: u32,
    ) -> u32 {
        // SAFETY: the caller passes C strings.
        if mode::is_active() { unsafe { names::region(bytes(name), bytes(file), line) } } else { 0 }
    }

    pub unsafe extern "C" fn weftline_node(name: *const c_char, parent: u32, id: u64) -> u32 {
        // SAFETY: the caller passes a C string.
        if mode::is_active() { names::node(unsafe { bytes(name) }, parent, id) } else { 0 }
    }

    pub extern "C" fn weftline_colour(region: u32, rgb: u32) {
        names::with(|names| names.style(region, Some(rgb & 0xff_ffff), false));
    }

    pub extern "C" fn weftline_waits(region: u32) {
        names::with(|names| names.style(region, None, true));
    }

    pub extern "C" fn weftline_enter(region: u32) {
        events::enter_own(region);
    }

    pub extern "C" fn weftline_leave(region: u32) {
        events::leave_own(region);
    }

    pub extern "C" fn weftline_leave_earlier(region: u32, later: u32) {
        events::leave_earlier(region, later);
    }

    pub extern "C" fn weftline_instant(region: u32) {
        if mode::is_scoped() {
            thread::with_unseen(Unseen::note_instant);
        }
        record(|| Instant { time: mode::now(), label: region });
    }

    pub unsafe extern "C" fn weftline_key(name: *const c_char) -> u32 {
        // SAFETY: the caller passes a C string.
        unsafe { weftline_counter(name, std::ptr::null()) }
    }

    pub extern "C" fn weftline_arg_int(key: u32, value: i64) {
        attach(Number { key, form: Number::INT, bits: value as u64 });
    }

    pub extern "C" fn weftline_arg_uint(key: u32, value: u64) {
        attach(Number { key, form: Number::UINT, bits: value });
    }

    pub extern "C" fn weftline_arg_double(key: u32, value: f64) {
        attach(Number { key, form: Number::FLOAT, bits: value.to_bits() });
    }

    pub unsafe extern "C" fn weftline_arg_string(key: u32, value: *const c_char) {
        if mode::is_recording() {
            // SAFETY: the caller passes a C string.
            attach_text(key, unsafe { bytes(value) });
        }
    }

    pub unsafe extern "C" fn weftline_counter(name: *const c_char, unit: *const c_char) -> u32 {
        // SAFETY: the caller passes C strings.
        if mode::is_active() { unsafe { names::key(bytes(name), bytes(unit)) } } else { 0 }
    }

    pub extern "C" fn weftline_count(counter: u32, value: f64) {
        record(|| Count { time: mode::now(), key: counter, bits: value.to_bits() });
    }

    pub extern "C" fn weftline_link_from(region: u32, id: u64, bytes: u64) {
        record(|| LinkEnd { time: mode::now(), region, arrives: false, id, bytes });
    }

    pub extern "C" fn weftline_link_to(region: u32, id: u64) {
        record(|| LinkEnd { time: mode::now(), region, arrives: true, id, bytes: 0 });
    }

    pub extern "C" fn weftline_pause() {
        mode::set_recording(false);
    }

    pub extern "C" fn weftline_resume() {
        mode::set_recording(true);
    }

    pub extern "C" fn weftline_is_recording() -> c_int {
        mode::is_recording().into()
    }

    pub unsafe extern "C" fn weftline_thread_name(name: *const c_char) {
        if mode::is_active() {
            // SAFETY: the caller passes a C string.
            name_thread(unsafe { bytes(name) });
        }
    }
}
