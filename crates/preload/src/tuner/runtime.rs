//! The settings of the OpenMP runtime.

use std::ffi::{CStr, c_int};

use crate::linking::loader;

/// The part of `omp_sched_t` that is a modifier.
const MONOTONIC: u32 = 1 << 31;

pub struct Runtime {
    level: extern "C" fn() -> c_int,
    max_threads: extern "C" fn() -> c_int,
    set_threads: extern "C" fn(c_int),
    schedule: extern "C" fn(&mut u32, &mut c_int),
    set_schedule: extern "C" fn(u32, c_int),
}

/// What the next region of this thread gets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Settings {
    pub threads: c_int,
    /// 1 is static, 2 dynamic, 3 guided and 4 auto.
    pub kind: u32,
    modifier: u32,
    /// 0 for the kind's own.
    pub chunk: c_int,
}

impl Runtime {
    /// `find` gives the addresses of its functions.
    pub fn new(find: impl Fn(&CStr) -> Option<usize>) -> Option<Self> {
        // SAFETY: these are the types of `omp.h`.
        unsafe {
            Some(Self {
                level: loader::cast(find(c"omp_get_level")?),
                max_threads: loader::cast(find(c"omp_get_max_threads")?),
                set_threads: loader::cast(find(c"omp_set_num_threads")?),
                schedule: loader::cast(find(c"omp_get_schedule")?),
                set_schedule: loader::cast(find(c"omp_set_schedule")?),
            })
        }
    }

    pub fn is_in_region(&self) -> bool {
        (self.level)() > 0
    }

    pub fn settings(&self) -> Settings {
        let (mut kind, mut chunk) = (0, 0);
        (self.schedule)(&mut kind, &mut chunk);
        Settings {
            threads: (self.max_threads)(),
            kind: kind & !MONOTONIC,
            modifier: kind & MONOTONIC,
            chunk,
        }
    }

    pub fn change(&self, from: Settings, to: Settings) {
        if from.threads != to.threads {
            (self.set_threads)(to.threads);
        }
        if (from.kind, from.chunk) != (to.kind, to.chunk) {
            (self.set_schedule)(to.kind | to.modifier, to.chunk);
        }
    }
}
