//! What the samplers need of the recorder.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::clock::Clock;
use weftline_spool::launch::namespace;
use weftline_spool::notices::Notice;
use weftline_spool::record::{Module, Sampled, Unsampled};
use weftline_spool::wire::Encode;

use crate::pool::HOST;
use crate::thread::{self, Thread};
use crate::{guest, mode, names, sites};

static BEFORE_TASK: OnceLock<fn()> = OnceLock::new();

/// Tells the drainer's sampler that this process has begun, or has new modules. `python` is as in a
/// [`Notice`].
pub fn post_notice(python: u64) {
    let Some(notices) = HOST.get().filter(|_| mode::is_active()).map(|it| &it.control.notices)
    else {
        return;
    };
    let sampler @ 1.. = notices.sampler.load(Relaxed) else { return };
    let (pid, time) = (std::process::id(), Clock::Monotonic.now());
    // Yama lets only an ancestor read our memory, or a process that we name.
    static NAMED_IN: AtomicU32 = AtomicU32::new(0);
    if python != 0 && NAMED_IN.swap(pid, Relaxed) != pid {
        guest::unseen(|| {
            if namespace("pid") == notices.namespace.load(Relaxed) {
                // SAFETY: the request takes no memory.
                unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(sampler), 0, 0, 0) };
            }
        });
    }
    notices.post(Notice { pid, time, python });
}

/// Whether the run asks for samples by signals.
pub fn is_wanted() -> bool {
    mode::is_active() && HOST.get().is_some_and(|host| host.control.samples.load(Relaxed) != 0)
}

/// Says what interrupts the threads, and what to call before each task is created.
pub fn begin(clock: &str, before_task: fn()) {
    names::with(|names| names.number(&Sampled { id: 0, clock: clock.as_bytes() }));
    BEFORE_TASK.get_or_init(|| before_task);
}

#[inline(always)]
pub(crate) fn before_task() {
    if let Some(hook) = BEFORE_TASK.get() {
        hook();
    }
}

/// Defines the module that is loaded there. It calls the loader.
pub fn define_module(range: Range<usize>, bias: usize, generation: u32) {
    let (path, build_id) = sites::module_at(range.start);
    let [start, end, bias] = [range.start, range.end, bias].map(|it| it as u64);
    let module = Module { id: 0, start, end, bias, generation, path: &path, build_id: &build_id };
    names::with(|names| names.number(&module));
}

/// Tells the user why samples are missing.
pub fn warn(text: &str) {
    names::with(|names| names.number(&Unsampled { id: 0, text: text.as_bytes() }));
}

/// Makes the calling thread ready for samples.
pub fn appear() {
    thread::with(Thread::appear);
}

/// Writes a record from a signal handler. False if that interrupted the recorder, or found no room.
pub fn write(record: &impl Encode) -> bool {
    thread::with(|thread| thread.put_at_once(record)) == Some(true)
}
