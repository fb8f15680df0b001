//! What a process was told, and where its threads may run.

use std::ffi::{CStr, c_char};

use weftline_model::settings;
use weftline_spool::record::{Placement, Setting};

use crate::names::cut;

/// The most processors that Linux can be built for.
const MAX_CPUS: usize = 8192;

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// Visits the variables that a runtime is known to read.
pub fn each<T>(mut visit: impl FnMut(&Setting) -> T) {
    // SAFETY: the environment is null or a list of C strings that ends in null, which we read as
    // `getenv` does. Rust's own way takes a lock, which a forked child may find held.
    let entries = (0..).map_while(|index| unsafe {
        let entry = if environ.is_null() { None } else { (*environ.add(index)).as_ref() };
        entry.map(|entry| CStr::from_ptr(entry).to_bytes())
    });
    for entry in entries {
        let mut parts = entry.splitn(2, |&byte| byte == b'=').map(cut);
        let (name, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        if str::from_utf8(name).is_ok_and(settings::is_known) {
            visit(&Setting { name, value });
        }
    }
}

/// Lends out the calling thread's placement, if the system tells it.
pub fn placement<T>(visit: impl FnOnce(&Placement) -> T) -> Option<T> {
    let (mut mask, mut cpu, mut node) = ([0u8; MAX_CPUS / 8], 0u32, -1i32);
    // SAFETY: each buffer is as long as its call is told, or expects.
    let length = unsafe {
        libc::syscall(libc::SYS_getcpu, &raw mut cpu, &raw mut node, 0);
        libc::syscall(libc::SYS_sched_getaffinity, 0, mask.len(), mask.as_mut_ptr())
    };
    let mask = mask.get(..usize::try_from(length).ok()?)?;
    Some(visit(&Placement { node, cpus: &mask[..=mask.iter().rposition(|&byte| byte != 0)?] }))
}
