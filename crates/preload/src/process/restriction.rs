//! Stops recording in a process that is about to restrict its own system calls or its clock, since
//! the kernel would kill it for ours.

use std::ffi::{c_int, c_long};
use std::slice;
use std::sync::OnceLock;

use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_LOG, sock_filter, sock_fprog};
use weftline_recorder as recorder;

use super::contents::Contents;
use crate::linking::arrivals::Arrivals;
use crate::linking::loader;
use crate::loadable::{self, Mapping};
use crate::sampler;

type Prctl = unsafe extern "C" fn(c_int, usize, usize, usize, usize) -> c_int;

static NEXT_PRCTL: OnceLock<usize> = OnceLock::new();

/// An allocator may call `prctl` while it starts, when looking a function up is not safe.
pub fn look_up() {
    loader::next_global(c"prctl").map(|next| NEXT_PRCTL.set(next));
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn prctl(option: c_int, a: usize, b: usize, c: usize, d: usize) -> c_int {
    // SAFETY: these are the program's arguments, and that is the function which ours hides.
    unsafe {
        match (option, a as u32) {
            (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_STRICT) => withdraw(false),
            (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER) if may_kill(b) => withdraw(true),
            (libc::PR_SET_TSC, mode) if mode == libc::PR_TSC_SIGSEGV as u32 => withdraw(false),
            _ => {}
        }
        match NEXT_PRCTL.get() {
            Some(&next) => loader::cast::<Prctl>(next)(option, a, b, c, d),
            None => libc::syscall(libc::SYS_prctl, option, a, b, c, d) as c_int,
        }
    }
}

/// Rebinds the import through which libseccomp loads a filter. That serves however the program finds
/// `seccomp_load`, and gives that name to no program that lacks it.
pub fn take_in_new_modules(arrivals: &Arrivals) {
    arrivals.each(|image| {
        if loadable::file_name(image.path().to_bytes()).starts_with(b"libseccomp") {
            image.each_import(|import| {
                if import.name == c"syscall" {
                    // SAFETY: the place is the import's, and ours takes what the function does.
                    unsafe { image.write(import.place, syscall as *const () as usize) };
                }
            });
        }
    });
}

/// # Safety
/// As for the C library's.
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    // SAFETY: these are the library's arguments.
    unsafe {
        if number == libc::SYS_seccomp && a as u32 == libc::SECCOMP_SET_MODE_FILTER && may_kill(c) {
            withdraw(true);
        }
        libc::syscall(number, a, b, c, d, e, f)
    }
}

/// Whether a filter can do worse to a call than fail it. Null only asks what the kernel supports.
///
/// # Safety
/// `filter` must be null or the address of a filter.
unsafe fn may_kill(filter: usize) -> bool {
    // SAFETY: the caller's promise.
    let steps = unsafe {
        let filter = (filter as *const sock_fprog).as_ref().filter(|it| !it.filter.is_null());
        filter.map_or(&[][..], |it| slice::from_raw_parts(it.filter, it.len.into()))
    };
    let is_mild = |step: &sock_filter| {
        let action = step.k & libc::SECCOMP_RET_ACTION_FULL;
        u32::from(step.code) == libc::BPF_RET | libc::BPF_K
            && matches!(action, SECCOMP_RET_ALLOW | SECCOMP_RET_ERRNO | SECCOMP_RET_LOG)
    };
    // The low three bits are an instruction's class.
    steps.iter().any(|step| u32::from(step.code) & 7 == libc::BPF_RET && !is_mild(step))
}

fn withdraw(keeps_clock: bool) {
    let stop = || {
        let mut needs_runtime = false;
        if recorder::is_active() {
            sampler::stop();
            let file = Mapping::open(c"/proc/self/exe");
            let contents = file.as_ref().and_then(|file| Contents::of(file.bytes()));
            needs_runtime = contents.is_some_and(|it| it.needs_runtime() || it.needs_api());
        }
        recorder::withdraw(needs_runtime, keeps_clock);
    };
    recorder::contained(|| recorder::unseen(stop));
}
