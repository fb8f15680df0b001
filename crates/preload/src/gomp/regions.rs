//! Tells the OMPT adapter what LLVM's runtime loses of GCC's calls: a region's function, whose line
//! is the directive's, and whether its work is a loop or sections.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::linking::loader;
use crate::ompt::{self, LOOP, SECTIONS};

/// Each takes at most eight integers or pointers, and ignores the words beyond its own.
type Function = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W) -> W;
type W = usize;

/// The one that starts no region. The others take its function first.
const SECTIONS_START: &CStr = c"GOMP_sections_start";
const FUNCTIONS: [(&CStr, Option<u32>, Function); 12] = [
    (c"GOMP_parallel", None, call::<0>),
    (c"GOMP_parallel_reductions", None, call::<1>),
    (c"GOMP_parallel_sections", Some(SECTIONS), call::<2>),
    (c"GOMP_parallel_loop_static", Some(LOOP), call::<3>),
    (c"GOMP_parallel_loop_dynamic", Some(LOOP), call::<4>),
    (c"GOMP_parallel_loop_guided", Some(LOOP), call::<5>),
    (c"GOMP_parallel_loop_runtime", Some(LOOP), call::<6>),
    (c"GOMP_parallel_loop_nonmonotonic_dynamic", Some(LOOP), call::<7>),
    (c"GOMP_parallel_loop_nonmonotonic_guided", Some(LOOP), call::<8>),
    (c"GOMP_parallel_loop_nonmonotonic_runtime", Some(LOOP), call::<9>),
    (c"GOMP_parallel_loop_maybe_nonmonotonic_runtime", Some(LOOP), call::<10>),
    (SECTIONS_START, Some(SECTIONS), call::<11>),
];

static TARGETS: [AtomicUsize; 12] = [const { AtomicUsize::new(0) }; 12];

/// What to call instead of LLVM's function `name`, which is at `address`.
pub fn wrapper(name: &CStr, address: usize) -> Option<usize> {
    let index = FUNCTIONS.iter().position(|function| function.0 == name)?;
    TARGETS[index].store(address, Relaxed);
    Some(FUNCTIONS[index].2 as usize)
}

#[allow(clippy::too_many_arguments)]
unsafe extern "C-unwind" fn call<const INDEX: usize>(
    a: W,
    b: W,
    c: W,
    d: W,
    e: W,
    f: W,
    g: W,
    h: W,
) -> W {
    match FUNCTIONS[INDEX] {
        (name, Some(work), _) if name == SECTIONS_START => ompt::announce_work(work),
        (_, work, _) => ompt::announce_region(a, work),
    }
    // SAFETY: these are the program's arguments for the function that `wrapper` was given.
    unsafe { loader::cast::<Function>(TARGETS[INDEX].load(Relaxed))(a, b, c, d, e, f, g, h) }
}
