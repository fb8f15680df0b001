//! Futexes through `syscall`, as Rust's standard library, parking_lot, oneTBB and C++20 use them.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::OnceLock;

use libc::{FUTEX_CMP_REQUEUE, FUTEX_PRIVATE_FLAG, FUTEX_REQUEUE, FUTEX_WAIT, FUTEX_WAIT_BITSET};
use libc::{FUTEX_WAKE, FUTEX_WAKE_BITSET, FUTEX_WAKE_OP};
use weftline_model::{ResourceKind, Role};

use super::call::{Call, Function};
use super::wakers::{self, await_release, release};
use crate::linking::elf;
use crate::linking::loader::Module;
use crate::{openmp, process};

static FUNCTION: Function = Function::new(c"futex");
/// Where this library lies.
static OWN: OnceLock<Range<usize>> = OnceLock::new();

pub fn start() {
    OWN.get_or_init(|| elf::range_around(Module::own_address()));
}

/// # Safety
/// As for the system call.
unsafe extern "C-unwind" fn futex(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    // SAFETY: the caller's promise.
    unsafe { process::next_syscall()(libc::SYS_futex, a, b, c, d, e, f) as isize }
}

/// Our `syscall` comes here, with its return address in place of the call's number.
///
/// # Safety
/// As for the system call.
pub unsafe extern "C-unwind" fn serve(
    caller: usize,
    address: usize,
    operation: usize,
    count: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    let words = [address, operation, count, d, e, f];
    let call = Call { function: &FUNCTION, real: futex as *const () as usize, words };
    let is_programs =
        || OWN.get().is_some_and(|own| !own.contains(&caller)) && !openmp::is_in_runtime(caller);
    let place = || wakers::of_object(address as u64, operation as c_int & FUTEX_PRIVATE_FLAG == 0);
    // SAFETY: the caller's promise.
    unsafe {
        match operation as c_int & libc::FUTEX_CMD_MASK {
            FUTEX_WAIT | FUTEX_WAIT_BITSET if is_programs() => {
                return await_release(call, address, place(), Role::Blocked, ResourceKind::Futex);
            }
            FUTEX_WAKE | FUTEX_WAKE_BITSET | FUTEX_WAKE_OP => release(place(), count as u32),
            FUTEX_REQUEUE | FUTEX_CMP_REQUEUE => release(place(), u32::MAX),
            _ => {}
        }
        call.make()
    }
}
