//! The tool's side of PerfStubs, the timer interface of codes that are instrumented for TAU or APEX.
//!
//! PerfStubs looks these functions up by name, and passes over those that are missing: the ones that
//! hand a tool's results back to the program.

mod timers;

use std::ffi::{CStr, c_char, c_int};
use std::sync::LazyLock;

use weftline_recorder::{self as recorder, c_api};
use weftline_spool::record::Setting;

/// Declares the functions that PerfStubs looks for.
macro_rules! exported {
    ($($item:item)*) => {$(
        /// # Safety
        /// Each pointer is null or points to a C string.
        #[unsafe(no_mangle)]
        $item
    )*};
}

/// A region's or a counter's number plus 1, as PerfStubs takes null for none.
type Handle = usize;

fn handle(number: u32) -> Handle {
    number as usize + 1
}

fn number(handle: Handle) -> u32 {
    handle.saturating_sub(1) as u32
}

/// # Safety
/// `text` is null or points to a C string that outlives the result.
unsafe fn text<'a>(text: *const c_char) -> &'a CStr {
    // SAFETY: the caller's promise.
    if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } }
}

// SAFETY: the name is a C string.
static ITERATION: LazyLock<u32> =
    LazyLock::new(|| unsafe { c_api::weftline_key(c"iteration".as_ptr()) });

exported! {
    /// Its presence turns PerfStubs on. The recorder starts by itself, and knows a thread at its
    /// first event.
    pub extern "C" fn ps_tool_initialize() {}

    pub extern "C" fn ps_tool_pause_measurement() {
        recorder::set_recording(false);
    }

    pub extern "C" fn ps_tool_resume_measurement() {
        recorder::set_recording(true);
    }

    pub unsafe extern "C" fn ps_tool_timer_create(name: *const c_char) -> Handle {
        // SAFETY: the caller passes a C string.
        handle(timers::named(unsafe { text(name) }))
    }

    pub extern "C" fn ps_tool_timer_start(timer: Handle) {
        timers::start(number(timer));
    }

    pub extern "C" fn ps_tool_timer_stop(timer: Handle) {
        timers::stop(number(timer));
    }

    pub unsafe extern "C" fn ps_tool_start_string(name: *const c_char) {
        // SAFETY: the caller passes a C string.
        timers::start(timers::named(unsafe { text(name) }));
    }

    pub unsafe extern "C" fn ps_tool_stop_string(name: *const c_char) {
        // SAFETY: the caller passes a C string.
        timers::stop(timers::named(unsafe { text(name) }));
    }

    pub extern "C" fn ps_tool_stop_current() {
        timers::stop_latest();
    }

    /// All iterations share one name, so that a long run does not fill the table of names.
    pub unsafe extern "C" fn ps_tool_dynamic_phase_start(name: *const c_char, iteration: c_int) {
        // SAFETY: the caller passes a C string.
        unsafe { ps_tool_start_string(name) };
        c_api::weftline_arg_int(*ITERATION, iteration.into());
    }

    pub unsafe extern "C" fn ps_tool_dynamic_phase_stop(name: *const c_char, _iteration: c_int) {
        // SAFETY: the caller passes a C string.
        unsafe { ps_tool_stop_string(name) };
    }

    pub unsafe extern "C" fn ps_tool_set_parameter(name: *const c_char, value: i64) {
        // SAFETY: the caller passes a C string.
        c_api::weftline_arg_int(unsafe { c_api::weftline_key(name) }, value);
    }

    pub unsafe extern "C" fn ps_tool_create_counter(name: *const c_char) -> Handle {
        // SAFETY: the caller passes a C string.
        handle(unsafe { c_api::weftline_key(name) })
    }

    pub extern "C" fn ps_tool_sample_counter(counter: Handle, value: f64) {
        c_api::weftline_count(number(counter), value);
    }

    pub unsafe extern "C" fn ps_tool_set_metadata(name: *const c_char, value: *const c_char) {
        const LONGEST: usize = 4096;
        // SAFETY: the caller passes C strings.
        let [name, value] = [name, value].map(|it| unsafe { text(it) }.to_bytes());
        let [name, value] = [name, value].map(|it| &it[..it.len().min(LONGEST)]);
        recorder::define(&Setting { name, value });
    }
}
