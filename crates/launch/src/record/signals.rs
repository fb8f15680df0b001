//! The system's calls for signals that are blocked and waited for.

use std::ffi::c_int;
use std::time::Duration;

use libc::{pid_t, siginfo_t, sigset_t};

const KERNEL_SET_BYTES: usize = 8;

pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all-zero is a valid `sigaction`, which the call only writes.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: the set is initialised before signals are added.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// It includes the two signals that glibc keeps for itself, and that its functions leave out.
pub fn all() -> sigset_t {
    // SAFETY: a set is plain bits.
    unsafe { std::mem::transmute([u8::MAX; size_of::<sigset_t>()]) }
}

/// Returns the mask from before.
pub fn change_mask(how: c_int, set: &sigset_t) -> sigset_t {
    let mut before = set_of([]);
    // SAFETY: both sets are valid, and longer than the kernel's.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, set, &mut before, KERNEL_SET_BYTES) };
    before
}

/// Waits for any signal.
pub fn next(limit: Option<Duration>) -> Option<siginfo_t> {
    let limit = limit.map(|limit| libc::timespec {
        tv_sec: limit.as_secs() as _,
        tv_nsec: limit.subsec_nanos() as _,
    });
    let limit = limit.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: all-zero is a valid `siginfo_t`. The set is valid, and the time is valid or null.
    unsafe {
        let mut info: siginfo_t = std::mem::zeroed();
        (libc::sigtimedwait(&all(), &mut info, limit) > 0).then_some(info)
    }
}

/// Takes the signals that have come.
pub fn pending() -> impl Iterator<Item = siginfo_t> {
    std::iter::from_fn(|| next(Some(Duration::ZERO)))
}

/// The process that sent it, unless the kernel did. One outside our PID namespace is 0.
pub fn sender(info: &siginfo_t) -> Option<pid_t> {
    let is_sent = [libc::SI_USER, libc::SI_QUEUE, libc::SI_TKILL].contains(&info.si_code);
    // SAFETY: a signal with one of these codes has the field.
    is_sent.then(|| unsafe { info.si_pid() })
}

/// What `sigqueue` sent with it.
pub fn value(info: &siginfo_t) -> Option<usize> {
    // SAFETY: a signal with this code has the field.
    (info.si_code == libc::SI_QUEUE).then(|| unsafe { info.si_value() }.sival_ptr as usize)
}

/// Sends a signal with a value. False if that failed.
pub fn queue(process: pid_t, signal: c_int, value: usize) -> bool {
    // SAFETY: the value is only copied.
    unsafe { libc::sigqueue(process, signal, libc::sigval { sival_ptr: value as _ }) == 0 }
}

/// Takes a signal's default action, and returns if that lets this process go on.
pub fn suffer(signal: c_int) {
    let (default, only) = ([0u64; 4], 1u64 << (signal - 1));
    let (before, none) = (change_mask(libc::SIG_BLOCK, &set_of([])), std::ptr::null::<u8>());
    // SAFETY: the kernel's `sigaction` is four words, and all-zero is the default action. The C
    // library's functions would refuse its own two signals.
    unsafe {
        libc::syscall(libc::SYS_rt_sigaction, signal, &default, none, KERNEL_SET_BYTES);
        libc::syscall(libc::SYS_tkill, libc::syscall(libc::SYS_gettid), signal);
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_UNBLOCK, &only, none, KERNEL_SET_BYTES);
    }
    change_mask(libc::SIG_SETMASK, &before);
}

/// The letter that `ps` shows: `R` if it wants a processor, and `T` if a signal has stopped it.
pub fn state_of(process: pid_t) -> Option<char> {
    Some(procfs::process::Process::new(process).ok()?.stat().ok()?.state)
}
