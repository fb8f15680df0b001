//! Reads call stacks, for the samplers inside and outside a program and for call paths.

pub mod python;
mod ring;
mod walk;

pub use self::ring::{Copied, Ring, Shape};
pub use self::walk::{
    PAGE, REGISTERS, Start, Step, Unwinder, Walker, is_readable, stack_bounds, stack_pointer,
};

/// Where glibc's `struct pthread` has the kernel's id of the thread.
pub const PTHREAD_TID: u64 = if cfg!(target_arch = "x86_64") { 720 } else { 208 };
