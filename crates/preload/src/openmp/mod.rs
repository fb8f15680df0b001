//! What the two adapters for OpenMP share: `ompt` for LLVM's runtime, and `gomp` for GCC's.

pub mod atomics;
pub mod barriers;
pub mod graph;
mod holders;
pub mod holds;
pub mod labels;

use std::env;
use std::ffi::CStr;

use weftline_recorder as recorder;

/// A function that LLVM's runtime defines, and GCC's does not.
pub const LLVM_MARK: &CStr = c"__kmpc_fork_call";
pub const DISABLED: &str = "OMP_TOOL is \"disabled\". Unset it to record OpenMP";

pub fn is_disabled() -> bool {
    env::var_os("OMP_TOOL").is_some_and(|value| value.eq_ignore_ascii_case("disabled"))
}

pub fn warn_unrecorded(reason: &str) {
    recorder::warn(&format!("OpenMP was not recorded: {reason}."));
}

/// Whether an address lies in an OpenMP runtime that is being recorded.
pub fn is_in_runtime(address: usize) -> bool {
    crate::ompt::holds(address) || crate::gomp::holds(address)
}

/// Whether a module is a library of GCC's, LLVM's or Intel's OpenMP.
pub fn is_runtime(image: &crate::linking::elf::Image) -> bool {
    !image.path().is_empty() && image.export(c"GOMP_parallel").is_some()
}
