//! Keeps the recorder's system calls from showing in the program.

use std::ffi::c_int;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}

/// The value in glibc's and musl's `pthread.h`.
const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// Runs `work` without changing `errno`, and without being a point at which the thread can be
/// cancelled.
pub fn unseen<T>(work: impl FnOnce() -> T) -> T {
    let mut cancel = 0;
    // SAFETY: the C library gives each thread a valid `errno`, and `cancel` is writable.
    let errno = unsafe {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel);
        *libc::__errno_location()
    };
    let result = work();
    // SAFETY: as above.
    unsafe {
        pthread_setcancelstate(cancel, &mut cancel);
        *libc::__errno_location() = errno;
    }
    result
}

/// Whether a file may grow to `size`. Growing it past the limit would raise SIGXFSZ.
pub fn may_grow_file_to(size: u64) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) == 0 && size <= limit.rlim_cur }
}
