//! Gives CUPTI up to a profiler that asks for it, since it serves only one.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use weftline_recorder as recorder;

use super::library::SUBSCRIBE;
use crate::linking::arrivals::Arrivals;
use crate::linking::diversion::{self, Diversion};
use crate::linking::loader;

/// A profiler begins with one of these. Each takes at most four words.
const NAMES: [&CStr; 4] = [
    SUBSCRIBE,
    c"cuptiSubscribe_v2",
    c"cuptiActivityRegisterCallbacks",
    c"cuptiActivityRegisterTimestampCallback",
];

/// For each function, that of two copies of CUPTI.
static REAL: [[AtomicUsize; 2]; NAMES.len()] = [const { [const { AtomicUsize::new(0) }; 2] }; _];
static HAS_COME: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Runs our own calls of those functions.
pub fn as_ourselves<T>(work: impl FnOnce() -> T) -> T {
    IS_OURS.set(true);
    let result = work();
    IS_OURS.set(false);
    result
}

/// Whether another profiler has asked for CUPTI.
pub fn has_come() -> bool {
    HAS_COME.load(Relaxed)
}

unsafe extern "C" fn ask<const NAME: usize, const COPY: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> c_int {
    if !IS_OURS.get() && !HAS_COME.swap(true, Relaxed) {
        recorder::contained(|| recorder::keeping_errno(super::stand_aside));
    }
    type Real = unsafe extern "C" fn(usize, usize, usize, usize) -> c_int;
    // SAFETY: these are the caller's arguments, for the function that this one stands for.
    unsafe { loader::cast::<Real>(REAL[NAME][COPY].load(Relaxed))(a, b, c, d) }
}

fn diversion<const NAME: usize>() -> Diversion {
    let ours = [ask::<NAME, 0> as *const () as usize, ask::<NAME, 1> as *const () as usize];
    Diversion { name: NAMES[NAME], ours, real: &REAL[NAME] }
}

/// Makes those functions lead to ours, in each CUPTI that is loaded.
pub fn watch() {
    let all = [diversion::<0>(), diversion::<1>(), diversion::<2>(), diversion::<3>()];
    // SAFETY: each of ours passes its words on, and returns what the real function does.
    unsafe { diversion::divert(&all, |image| image.export(SUBSCRIBE).is_some()) };
}

/// To be called before the code of newly loaded modules runs.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    let mut has_cupti = false;
    arrivals.each(|image| has_cupti |= image.export(SUBSCRIBE).is_some());
    if has_cupti && recorder::is_active() {
        watch();
    }
}
