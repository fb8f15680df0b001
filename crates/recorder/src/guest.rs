//! Keeps the recorder's system calls from showing in the program.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}

/// The value in glibc's and musl's `pthread.h`.
const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// ThreadSanitizer's functions. Each takes a file's name and a line first.
#[repr(C)]
struct Annotations {
    /// Begin and end a stretch in which it ignores this thread.
    ignore: [unsafe extern "C" fn(*const c_char, c_int); 2],
    /// Excuses a range of memory, for a reason.
    excuse: unsafe extern "C" fn(*const c_char, c_int, *const c_void, usize, *const c_char),
}

static SANITIZER: OnceLock<Annotations> = OnceLock::new();

/// Weak references, each 0 unless a sanitizer defines it. A `dlsym` that fails would leave holes in
/// the program's heap, and so move what the program allocates next.
#[repr(C)]
struct SanitizerSymbols {
    of_any: usize,
    of_threads: usize,
    annotations: [usize; 3],
}

std::arch::global_asm!(
    ".pushsection .data.rel.ro.weftline_sanitizer, \"aw\"",
    ".globl weftline_sanitizer",
    ".hidden weftline_sanitizer",
    ".balign 8",
    "weftline_sanitizer:",
    ".irp name, __sanitizer_print_stack_trace, __tsan_init, AnnotateIgnoreWritesBegin, \
     AnnotateIgnoreWritesEnd, AnnotateBenignRaceSized",
    ".weak \\name",
    ".dc.a \\name",
    ".endr",
    ".popsection",
);

fn sanitizer_symbols() -> &'static SanitizerSymbols {
    unsafe extern "C" {
        // SAFETY: the assembly above has this layout, and only the loader writes it.
        safe static weftline_sanitizer: SanitizerSymbols;
    }
    &weftline_sanitizer
}

/// ThreadSanitizer sees our calls of `malloc` and `memcmp` but not our locks, and would fail the
/// program for races that are none.
pub fn find_sanitizer() {
    let found = sanitizer_symbols().annotations;
    if !found.contains(&0) {
        // SAFETY: the functions have those types, in that order, wherever they exist.
        SANITIZER.get_or_init(|| unsafe { std::mem::transmute::<[usize; 3], Annotations>(found) });
    }
}

/// Whether the process has any sanitizer's runtime.
pub fn has_sanitizer() -> bool {
    sanitizer_symbols().of_any != 0
}

/// Whether it has ThreadSanitizer's.
pub fn has_thread_sanitizer() -> bool {
    sanitizer_symbols().of_threads != 0
}

/// Has ThreadSanitizer report no race in a buffer. It sees our `memcpy`, but not that the drainer
/// stands between two threads that use the same chunk.
pub fn excuse_races(address: *const c_void, length: usize) {
    if let Some(Annotations { excuse, .. }) = SANITIZER.get() {
        // SAFETY: the texts are C strings, and the range is only noted.
        unsafe { excuse(c"".as_ptr(), 0, address, length, c"weftline".as_ptr()) };
    }
}

/// Runs `work` without changing `errno`, and out of ThreadSanitizer's sight.
#[inline]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let sanitizer = SANITIZER.get();
    // SAFETY: they take a file's name and a line.
    let annotate =
        |which: usize| sanitizer.inspect(|calls| unsafe { calls.ignore[which](c"".as_ptr(), 0) });
    // SAFETY: the C library gives each thread a valid `errno`.
    let errno = unsafe { *libc::__errno_location() };
    annotate(0);
    let _restore = Finally(|| {
        annotate(1);
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = errno };
    });
    work()
}

/// Calls a function when it is dropped, even by a panic.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0();
    }
}

/// The same, and without being a point at which the thread can be cancelled.
pub fn unseen<T>(work: impl FnOnce() -> T) -> T {
    keeping_errno(|| uncancellable(work))
}

/// Runs `work`, and leaves a request to cancel the thread for the program's next point of cancellation.
#[inline]
pub fn uncancellable<T>(work: impl FnOnce() -> T) -> T {
    let mut cancel = 0;
    // SAFETY: `cancel` is writable.
    unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel) };
    // SAFETY: as above.
    let _restore = Finally(|| _ = unsafe { pthread_setcancelstate(cancel, &mut cancel) });
    work()
}

/// Changes the calling thread's mask of signals, and returns the one before. The C library's function
/// would leave its own two signals unblocked.
pub fn mask_signals(how: c_int, mask: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both sets are as long as the call is told.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &mask, &raw mut old, size_of::<u64>()) };
    old
}

/// Holds back the signals that come from outside the calling thread, until it is dropped.
pub struct DeferredSignals(u64);

impl DeferredSignals {
    pub fn new() -> Self {
        use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        // A fault whose signal is blocked would end the process.
        let faults = [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP];
        Self(mask_signals(libc::SIG_BLOCK, !faults.iter().map(|it| 1 << (it - 1)).sum::<u64>()))
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        mask_signals(libc::SIG_SETMASK, self.0);
    }
}

/// A number that no other living thread has, and that is not 0.
#[inline(always)]
pub fn thread_identity() -> usize {
    // SAFETY: the call takes nothing and cannot fail.
    crate::thread::pointer()
        .map_or_else(|| unsafe { libc::pthread_self() } as usize, |it| it.addr())
}

/// Whether a file may grow to `size`. Growing it past the limit would raise SIGXFSZ.
pub fn may_grow_file_to(size: u64) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) == 0 && size <= limit.rlim_cur }
}
