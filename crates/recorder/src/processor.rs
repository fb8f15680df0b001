//! Each thread's processor time, which tells `explain` whether the thread waited unseen.

use weftline_spool::marks::{REAL_WORK_NS, flags};
use weftline_spool::record::{ProcessorTime, SetupTime};
use weftline_spool::schedstat;

use crate::{contained, events, guest, mode, names, pool};

/// A thread that has run for fewer nanoseconds is spared the reading of a file.
const BRIEF: u64 = 1_000_000;

/// `counts` gives the scheduler's, whose running time lags by up to a tick.
fn time(tid: u32, counts: impl FnOnce() -> Option<schedstat::Counts>) -> Option<ProcessorTime> {
    // The kernel's `MAKE_THREAD_CPUCLOCK(tid, CPUCLOCK_SCHED)`, which needs no `pthread_t`.
    let clock = (!tid << 3 | 6) as libc::clockid_t;
    let mut ran = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `ran` is writable.
    (unsafe { libc::clock_gettime(clock, &mut ran) } == 0).then_some(())?;
    let running = ran.tv_sec as u64 * 1_000_000_000 + ran.tv_nsec as u64;
    let ready = (running >= BRIEF).then(counts).flatten().map_or(0, |it| it.ready);
    Some(ProcessorTime { time: mode::now(), tid, running, ready })
}

/// The calling thread's.
pub fn own_time() -> Option<ProcessorTime> {
    // SAFETY: the call takes no argument and cannot fail.
    time(unsafe { libc::syscall(libc::SYS_gettid) } as u32, schedstat::own)
}

/// Runs a call that starts or stops MPI. It both runs and sleeps, and `explain` must know how much of
/// each to judge the rest of the thread's time.
pub fn setting_up<T>(call: impl FnOnce() -> T) -> T {
    let awake = || contained(|| guest::unseen(own_time))?.map(|time| time.running + time.ready);
    let (before, result) = (awake(), call());
    if let Some((before, after)) = before.zip(awake()) {
        contained(|| events::write_incidental(&SetupTime { awake: after.saturating_sub(before) }));
    }
    result
}

/// Records those of the threads that have not ended when the process does.
pub fn record_living_threads() {
    let pid = std::process::id();
    let mut ran = 0;
    names::with(|names| {
        let own = own_time();
        let mut define = |time: &ProcessorTime| {
            ran += time.running;
            names.define(time);
        };
        own.inspect(&mut define);
        schedstat::each_thread(pid, |tid| {
            if own.is_none_or(|own| own.tid != tid) {
                time(tid, || schedstat::of(pid, tid)).inspect(&mut define);
            }
        });
    });
    pool::mark(if ran >= REAL_WORK_NS { flags::WORKED } else { 0 });
}
