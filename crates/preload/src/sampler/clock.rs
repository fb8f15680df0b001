//! What interrupts a thread.

use std::ffi::{c_int, c_void};
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use weftline_spool::perf::{self, Event};

use super::shield;

/// It is ignored by default, so one that arrives after `exec` does no harm.
pub const SIGNAL: c_int = libc::SIGURG;
/// A prime, so as not to keep step with what a program does each millisecond.
pub const HERTZ: u64 = 1009;
pub const PERIOD_NS: u64 = 1_000_000_000 / HERTZ;
/// A ring is emptied after so much CPU time, or at the kernel's next tick.
const DRAIN_NS: u64 = 6_000_000;
/// Threads beyond this many at once are not sampled.
const MAX_THREADS: usize = 4096;

/// The values in Linux's `fcntl.h`.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

/// Each is 0, a perf event's mapping, or a timer's id times 2 plus 1.
static RUNNING: [AtomicUsize; MAX_THREADS] = [const { AtomicUsize::new(0) }; MAX_THREADS];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Perf(&'static Event),
    /// `CLOCK_MONOTONIC`. Timers of CPU time fire only on the kernel's tick, as few as 100 a second.
    Timer,
}

impl Clock {
    /// The best that the system allows.
    pub fn choose() -> Self {
        perf::sampling_event().map_or(Self::Timer, Self::Perf)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Perf(event) => event.name,
            Self::Timer => "timer",
        }
    }

    /// Whether a signal may find its thread in the kernel. A hardware counter's comes a little late.
    pub fn may_interrupt_calls(self) -> bool {
        self != Self::Perf(&perf::CPU_CLOCK)
    }
}

/// A clock that sends signals to one thread, as its place in [`RUNNING`].
#[derive(Clone, Copy)]
pub struct Ticker(usize);

impl Ticker {
    /// One for each sample of the calling thread.
    pub fn start(clock: Clock) -> Option<Self> {
        Self::register(|tid| match clock {
            Clock::Perf(event) => start_event(event, tid),
            Clock::Timer => start_timer(libc::CLOCK_MONOTONIC, PERIOD_NS, tid),
        })
    }

    /// One for each few samples. It needs no interrupt of its own.
    pub fn start_slow() -> Option<Self> {
        Self::register(|tid| start_timer(libc::CLOCK_THREAD_CPUTIME_ID, DRAIN_NS, tid))
    }

    /// One for each sample, at the kernel's tick, for a thread that can have no perf event.
    pub fn start_coarse() -> Option<Self> {
        Self::register(|tid| start_timer(libc::CLOCK_THREAD_CPUTIME_ID, PERIOD_NS, tid))
    }

    fn register(start: impl FnOnce(c_int) -> Option<usize>) -> Option<Self> {
        (!shield::has_yielded()).then_some(())?;
        // SAFETY: the call takes nothing and cannot fail.
        let tid = unsafe { libc::syscall(libc::SYS_gettid) } as c_int;
        let handle = start(tid)?;
        let is_taken =
            |slot: &AtomicUsize| slot.compare_exchange(0, handle, SeqCst, SeqCst).is_ok();
        let Some(ticker) = RUNNING.iter().position(is_taken).map(Self) else {
            release(handle);
            return None;
        };
        if shield::has_yielded() {
            ticker.stop();
        }
        Some(ticker)
    }

    pub fn stop(self) {
        release(RUNNING[self.0].swap(0, SeqCst));
    }

    pub fn stop_all() {
        (0..MAX_THREADS).map(Self).for_each(Self::stop);
    }

    /// In a forked child, which has none of them.
    pub fn forget_all() {
        RUNNING.iter().for_each(|slot| slot.store(0, SeqCst));
    }
}

/// The mapping alone keeps the event alive, so the program sees no descriptor.
fn start_event(event: &Event, tid: c_int) -> Option<usize> {
    let event = event.open_sampling(HERTZ).ok()?;
    let (descriptor, owner) = (event.as_raw_fd(), [F_OWNER_TID, tid]);
    // SAFETY: the descriptor is ours, `owner` is an `f_owner_ex`, and the kernel chooses the address.
    let page = unsafe {
        (libc::fcntl(descriptor, F_SETOWN_EX, &owner) == 0
            && libc::fcntl(descriptor, F_SETSIG, SIGNAL) == 0
            && libc::fcntl(descriptor, libc::F_SETFL, libc::O_ASYNC) == 0)
            .then(|| {
                libc::mmap(ptr::null_mut(), 1, libc::PROT_READ, libc::MAP_SHARED, descriptor, 0)
            })?
    };
    (page != libc::MAP_FAILED && perf::enable(descriptor)).then_some(page as usize)
}

fn start_timer(clock: libc::clockid_t, period_ns: u64, tid: c_int) -> Option<usize> {
    let period = libc::timespec { tv_sec: 0, tv_nsec: period_ns as _ };
    let (times, mut id) = (libc::itimerspec { it_interval: period, it_value: period }, 0 as c_int);
    // SAFETY: all-zero is a valid `sigevent`, and each argument outlives its call.
    let is_set = unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
        event.sigev_notify_thread_id = tid;
        libc::syscall(libc::SYS_timer_create, clock, &event, &raw mut id) == 0
            && libc::syscall(libc::SYS_timer_settime, id, 0, &times, 0usize) == 0
    };
    is_set.then_some((id as usize) << 1 | 1)
}

fn release(handle: usize) {
    // SAFETY: the handle is a timer or a mapping of ours, which nothing reads or will release again.
    unsafe {
        if handle & 1 != 0 {
            libc::syscall(libc::SYS_timer_delete, handle >> 1);
        } else if handle != 0 {
            libc::munmap(handle as *mut c_void, 1);
        }
    }
}

/// The nanoseconds for which the calling thread has run.
pub fn cpu_time() -> u64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// In nanoseconds.
pub fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
