//! The tool's side of PerfStubs, the timer interface of codes that are instrumented for TAU or APEX.
//!
//! PerfStubs looks these functions up by name, and passes over those that are missing: the ones that
//! hand a tool's results back to the program.

mod banner;
mod other_tool;
mod timers;

use std::ffi::{CStr, c_char, c_int};
use std::sync::LazyLock;

use weftline_recorder::{self as recorder, c_api, contained};
use weftline_spool::record::Setting;

pub use self::banner::take_in_new_modules;
use self::other_tool::{join, pass_on, split};

/// The function whose presence turns PerfStubs on.
const INITIALIZE: &CStr = c"ps_tool_initialize";

/// Declares the functions that PerfStubs looks for.
macro_rules! exported {
    ($($item:item)*) => {$(
        /// # Safety
        /// Each name is null or points to a C string, and each handle is null or one of ours.
        #[unsafe(no_mangle)]
        $item
    )*};
}

/// Stands for a timer or a counter.
type Handle = usize;
type Name = *const c_char;

/// # Safety
/// `text` is null or points to a C string that outlives the result.
unsafe fn text<'a>(text: Name) -> &'a CStr {
    // SAFETY: the caller's promise.
    if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } }
}

// SAFETY: the name is a C string.
static ITERATION: LazyLock<u32> =
    LazyLock::new(|| unsafe { c_api::weftline_key(c"iteration".as_ptr()) });

exported! {
    /// The recorder starts by itself, and knows a thread at its first event.
    pub unsafe extern "C-unwind" fn ps_tool_initialize() {
        pass_on!(ps_tool_initialize());
    }

    pub unsafe extern "C-unwind" fn ps_tool_pause_measurement() {
        c_api::weftline_pause();
        pass_on!(ps_tool_pause_measurement());
    }

    pub unsafe extern "C-unwind" fn ps_tool_resume_measurement() {
        c_api::weftline_resume();
        pass_on!(ps_tool_resume_measurement());
    }

    pub unsafe extern "C-unwind" fn ps_tool_timer_create(name: Name) -> Handle {
        // SAFETY: the caller passes a C string.
        let region = contained(|| timers::named(unsafe { text(name) })).unwrap_or(0);
        join(region, pass_on!(ps_tool_timer_create(name => Name) -> Handle))
    }

    pub unsafe extern "C-unwind" fn ps_tool_timer_start(timer: Handle) {
        // SAFETY: the caller passes a handle of ours.
        let (region, theirs) = unsafe { split(timer) };
        if theirs != 0 {
            pass_on!(ps_tool_timer_start(theirs => Handle));
        }
        contained(|| timers::start(region));
    }

    pub unsafe extern "C-unwind" fn ps_tool_timer_stop(timer: Handle) {
        // SAFETY: the caller passes a handle of ours.
        let (region, theirs) = unsafe { split(timer) };
        contained(|| timers::stop(region));
        if theirs != 0 {
            pass_on!(ps_tool_timer_stop(theirs => Handle));
        }
    }

    pub unsafe extern "C-unwind" fn ps_tool_start_string(name: Name) {
        pass_on!(ps_tool_start_string(name => Name));
        // SAFETY: the caller passes a C string.
        contained(|| timers::start(timers::named(unsafe { text(name) })));
    }

    pub unsafe extern "C-unwind" fn ps_tool_stop_string(name: Name) {
        // SAFETY: the caller passes a C string.
        contained(|| timers::stop(timers::named(unsafe { text(name) })));
        pass_on!(ps_tool_stop_string(name => Name));
    }

    pub unsafe extern "C-unwind" fn ps_tool_stop_current() {
        contained(timers::stop_latest);
        pass_on!(ps_tool_stop_current());
    }

    /// All iterations share one name, so that a long run does not fill the table of names.
    pub unsafe extern "C-unwind" fn ps_tool_dynamic_phase_start(name: Name, iteration: c_int) {
        pass_on!(ps_tool_dynamic_phase_start(name => Name, iteration => c_int));
        contained(|| {
            // SAFETY: the caller passes a C string.
            timers::start(timers::named(unsafe { text(name) }));
            c_api::weftline_arg_int(*ITERATION, iteration.into());
        });
    }

    pub unsafe extern "C-unwind" fn ps_tool_dynamic_phase_stop(name: Name, iteration: c_int) {
        // SAFETY: the caller passes a C string.
        contained(|| timers::stop(timers::named(unsafe { text(name) })));
        pass_on!(ps_tool_dynamic_phase_stop(name => Name, iteration => c_int));
    }

    pub unsafe extern "C-unwind" fn ps_tool_set_parameter(name: Name, value: i64) {
        // SAFETY: the caller passes a C string.
        c_api::weftline_arg_int(unsafe { c_api::weftline_key(name) }, value);
        pass_on!(ps_tool_set_parameter(name => Name, value => i64));
    }

    pub unsafe extern "C-unwind" fn ps_tool_create_counter(name: Name) -> Handle {
        // SAFETY: the caller passes a C string.
        let key = unsafe { c_api::weftline_key(name) };
        join(key, pass_on!(ps_tool_create_counter(name => Name) -> Handle))
    }

    pub unsafe extern "C-unwind" fn ps_tool_sample_counter(counter: Handle, value: f64) {
        // SAFETY: the caller passes a handle of ours.
        let (key, theirs) = unsafe { split(counter) };
        c_api::weftline_count(key, value);
        if theirs != 0 {
            pass_on!(ps_tool_sample_counter(theirs => Handle, value => f64));
        }
    }

    pub unsafe extern "C-unwind" fn ps_tool_set_metadata(name: Name, value: Name) {
        const LONGEST: usize = 4096;
        contained(|| {
            // SAFETY: the caller passes C strings.
            let [name, value] = [name, value].map(|it| unsafe { text(it) }.to_bytes());
            let [name, value] = [name, value].map(|it| &it[..it.len().min(LONGEST)]);
            recorder::define(&Setting { name, value });
        });
        pass_on!(ps_tool_set_metadata(name => Name, value => Name));
    }
}
