//! What the sampler of `run --sample` needs of the recorder.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::record::{Module, Sample, Sampled, Unsampled};

use crate::pool::HOST;
use crate::thread::{self, Thread};
use crate::{mode, names, sites};

static BEFORE_TASK: OnceLock<fn()> = OnceLock::new();

/// Whether the run asks for samples.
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

/// Writes a sample from a signal handler. False if that interrupted the recorder, or found no room.
pub fn write(sample: &Sample) -> bool {
    thread::with(|thread| thread.put_at_once(sample)) == Some(true)
}
