//! Tells the adapters of each module that is loaded, before any of its code runs.
//!
//! The start-up code of every module calls `__gmon_start__`, the hook of `gprof`, if anything defines
//! it. That is after all the modules of a program or of a `dlopen` are linked, and before their
//! constructors.

use std::ffi::{CStr, c_char};

use weftline_recorder as recorder;

use super::arrivals::Arrivals;
use super::elf;

const NAME: &CStr = c"__gmon_start__";

unsafe extern "C" {
    static environ: *const *const c_char;
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = stand_in_for_gprof;

#[unsafe(no_mangle)]
pub extern "C" fn __gmon_start__() {
    take_in_new_modules();
}

extern "C" fn take_in_new_modules() {
    // SAFETY: the variable is only read. It is null until the C library has started.
    if unsafe { environ.is_null() } {
        return;
    }
    super::parts::bind_missing();
    recorder::silence_panics();
    recorder::contained(|| recorder::unseen(greet_arrivals));
    recorder::contained(crate::sampler::take_in_new_modules);
}

fn greet_arrivals() {
    let Some(arrivals) = Arrivals::take() else { return };
    if arrivals.may_reuse_addresses {
        recorder::forget_sites(&arrivals.ranges);
    }
    crate::python::take_in_new_modules(&arrivals);
    recorder::sampling::post_notice(crate::python::layout_address());
    recorder::contained(|| crate::waits::take_in_new_modules(&arrivals));
    crate::mpi::take_in_new_modules(&arrivals);
    crate::perfstubs::take_in_new_modules(&arrivals);
    crate::gomp::take_in_new_modules(&arrivals);
    crate::ompt::take_in_new_modules(&arrivals);
    crate::cuda::take_in_new_modules(&arrivals);
    crate::tuner::take_in_new_modules(&arrivals);
}

/// A program that is linked with `-pg` defines the hook itself, and so hides ours. Its own start-up
/// code calls that directly, and further calls do nothing, so later modules can call ours.
extern "C" fn stand_in_for_gprof() {
    let mut is_hidden = false;
    let redirect = || {
        elf::each_image(|image| {
            if let Some(value) = image.export(NAME).filter(|_| image.path().is_empty()) {
                is_hidden = true;
                // SAFETY: both functions take and return nothing.
                unsafe { image.redirect(value, take_in_new_modules as *const () as usize) };
            }
        });
    };
    recorder::contained(|| recorder::unseen(redirect));
    if is_hidden {
        take_in_new_modules();
    }
}
