//! A stack of the sampler's own for each thread, since the thread's may have no room to spare.
//!
//! It is the thread's alternate signal stack unless the program sets one. The kernel then puts its
//! signal frame on the program's, and the handler moves here at once.

use std::arch::asm;
use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use libc::{SS_DISABLE, stack_t};
use weftline_recorder as recorder;

/// A handler of the program's that asks for an alternate stack, and has none, runs here too.
const BYTES: usize = 256 << 10;
/// No page is larger.
const GUARD_BYTES: usize = 64 << 10;
/// What our handler may use before it has moved.
const ENTRY_BYTES: usize = 1 << 10;
/// The size of the kernel's signal frame, where the kernel is too old to tell it.
const USUAL_FRAME_BYTES: usize = if cfg!(target_arch = "x86_64") { 3584 } else { 5120 };
/// The value in Linux's `auxvec.h`.
const AT_MINSIGSTKSZ: libc::c_ulong = 51;
const NONE: stack_t = stack_t { ss_sp: ptr::null_mut(), ss_flags: SS_DISABLE, ss_size: 0 };

pub struct Stack {
    place: Range<usize>,
    /// What the program takes its alternate stack for, while that is really this one.
    seeming: Cell<stack_t>,
}

impl Stack {
    pub fn new() -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: the kernel chooses the address, and only that mapping is changed.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), GUARD_BYTES + BYTES, 0, flags, -1, 0);
            (start != libc::MAP_FAILED).then_some(())?;
            let low = start as usize + GUARD_BYTES;
            if libc::mprotect(low as _, BYTES, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                libc::munmap(start, GUARD_BYTES + BYTES);
                return None;
            }
            Some(Self { place: low..low + BYTES, seeming: Cell::new(NONE) })
        }
    }

    /// Runs `work` here, out of the program's sight. `None` if it panics.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let mask = recorder::mask_signals(libc::SIG_SETMASK, u64::MAX);
        // SAFETY: all signals are blocked.
        let result = unsafe { self.run_undisturbed(work) };
        recorder::mask_signals(libc::SIG_SETMASK, mask);
        result
    }

    /// The same, where no signal can come.
    ///
    /// # Safety
    /// All signals must be blocked, since the kernel would take the stack that this leaves for unused.
    #[inline(always)]
    pub unsafe fn run_undisturbed<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        extern "C" fn enter(call: &mut &mut dyn FnMut()) {
            call();
        }
        let (mut work, mut result) = (Some(work), None);
        let mut call =
            || result = work.take().and_then(|work| recorder::contained(|| recorder::unseen(work)));
        let call: &mut &mut dyn FnMut() = &mut (&mut call as _);
        if self.is_current() {
            enter(call);
            return result;
        }
        // SAFETY: nothing else is on this stack, whose end is aligned. A register that calls preserve
        // holds the stack pointer meanwhile, and `enter` does not unwind.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov r12, rsp", "mov rsp, rdx", "call rsi", "mov rsp, r12",
                in("rdi") call, in("rsi") enter, in("rdx") self.place.end, out("r12") _,
                clobber_abi("C"),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mov x20, sp", "mov sp, x2", "blr x1", "mov sp, x20",
                in("x0") call, in("x1") enter, in("x2") self.place.end, out("x20") _,
                clobber_abi("C"),
            );
        }
        result
    }

    #[inline(always)]
    fn is_current(&self) -> bool {
        self.place.contains(&crate::stacks::stack_pointer())
    }

    /// Gives its memory back to the system.
    pub fn clear(&self) {
        if !self.is_current() {
            // SAFETY: the mapping is ours, and nothing is on it.
            unsafe { libc::madvise(self.place.start as _, BYTES, libc::MADV_DONTNEED) };
        }
    }

    /// Makes it the calling thread's alternate stack, unless that has one with room for our signal.
    pub fn install(&self) {
        // SAFETY: the call only reads a value of the process.
        let told = unsafe { libc::getauxval(AT_MINSIGSTKSZ) } as usize;
        let (current, needed) = (exchange(None), told.max(USUAL_FRAME_BYTES) + ENTRY_BYTES);
        if current.ss_flags & SS_DISABLE != 0 || current.ss_size < needed {
            self.seeming.set(current);
            exchange(Some(&stack_t { ss_sp: self.place.start as _, ss_flags: 0, ss_size: BYTES }));
        }
    }

    fn is(&self, stack: &stack_t) -> bool {
        stack.ss_sp as usize == self.place.start
    }

    /// Follows a `sigaltstack` of the program's that has succeeded, and keeps this stack out of `old`.
    pub fn hide(&self, has_changed: bool, old: Option<&mut stack_t>) {
        if let Some(old) = old.filter(|old| self.is(old)) {
            *old = self.seeming.get();
        }
        if has_changed {
            recorder::unseen(|| self.install());
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if self.is(&exchange(None)) {
            exchange(Some(&self.seeming.get()));
        }
        if !self.is_current() {
            // SAFETY: the mapping is ours, nothing is on it, and the kernel has forgotten it.
            unsafe { libc::munmap((self.place.start - GUARD_BYTES) as _, GUARD_BYTES + BYTES) };
        }
    }
}

/// Returns the calling thread's alternate stack, and sets a new one. No sanitizer comes between.
fn exchange(new: Option<&stack_t>) -> stack_t {
    let (new, mut old) = (new.map_or(ptr::null(), ptr::from_ref), NONE);
    // SAFETY: a new stack is ours or the program's own, and `old` is writable.
    unsafe { libc::syscall(libc::SYS_sigaltstack, new, &raw mut old) };
    old
}
