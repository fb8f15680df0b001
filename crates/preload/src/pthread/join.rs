//! The wait for a thread's end.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::{c_int, c_void};

use libc::pthread_t;
use weftline_recorder as recorder;
use weftline_spool::record::{Enter, Leave};

use super::{Hidden, JOIN, create, ids, link};
use crate::linking::loader;
use crate::{openmp, paths};

type Result = *mut *mut c_void;
/// Each form ignores the arguments beyond its own.
type Join = unsafe extern "C-unwind" fn(pthread_t, Result, usize, usize) -> c_int;

thread_local! {
    /// The label of the wait that this thread is in.
    static WAITING: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Ends the span of a wait, in which the thread may have been cancelled.
pub fn abandon() {
    if let Some(label) = WAITING.take() {
        recorder::contained(|| recorder::write_incidental(&Leave { time: recorder::now(), label }));
    }
}

/// `caller` is missing for a form that never waits.
unsafe fn join(
    form: &Hidden,
    caller: Option<usize>,
    handle: pthread_t,
    result: Result,
    [third, fourth]: [usize; 2],
) -> c_int {
    let Some(next) = form.address() else { return libc::ENOSYS };
    let is_shown = recorder::is_recording()
        && create::may_record()
        && !create::serves_mpi()
        && !ids::is_inside()
        && !caller.is_some_and(openmp::is_in_runtime);
    let bound = ids::bound();
    if let Some(caller) = caller.filter(|_| is_shown) {
        recorder::contained(|| {
            let label = paths::label(JOIN.region(true), caller);
            recorder::write_incidental(&Enter { time: recorder::now(), label });
            WAITING.set(Some(label));
        });
    }
    // SAFETY: that is the function which ours hides, and these are the program's arguments.
    let status = unsafe { loader::cast::<Join>(next)(handle, result, third, fourth) };
    if is_shown
        && status == 0
        && let Some(Some(id)) = recorder::contained(|| ids::take(handle, bound))
    {
        link(true, true, id, recorder::now());
    }
    abandon();
    status
}

static TIMED: Hidden = Hidden::new(c"pthread_timedjoin_np");
static CLOCKED: Hidden = Hidden::new(c"pthread_clockjoin_np");

/// Exports the forms that wait. Each passes its return address on as a fifth argument.
macro_rules! waiting_forms {
    ($($name:ident => $form:ident;)*) => {$(
        /// # Safety
        /// As for the C library's.
        // SAFETY: it keeps the stack and four arguments as they are, for a function that takes one more.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name(handle: pthread_t, result: Result) -> c_int {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(".cfi_startproc", "mov r8, [rsp]", "jmp {}", ".cfi_endproc", sym $name::from);
            #[cfg(target_arch = "aarch64")]
            naked_asm!(".cfi_startproc", "mov x4, x30", "b {}", ".cfi_endproc", sym $name::from);
        }

        mod $name {
            use super::*;

            pub unsafe extern "C-unwind" fn from(
                handle: pthread_t, result: Result, third: usize, fourth: usize, caller: usize,
            ) -> c_int {
                // SAFETY: these are the program's arguments.
                unsafe { join(&$form, Some(caller), handle, result, [third, fourth]) }
            }
        }
    )*};
}

waiting_forms! {
    pthread_join => JOIN;
    pthread_timedjoin_np => TIMED;
    pthread_clockjoin_np => CLOCKED;
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn pthread_tryjoin_np(handle: pthread_t, result: Result) -> c_int {
    static FORM: Hidden = Hidden::new(c"pthread_tryjoin_np");
    // SAFETY: these are the program's arguments.
    unsafe { join(&FORM, None, handle, result, [0, 0]) }
}
