//! Links a process to the thread that started it, and its end to the thread that awaits that.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use weftline_model::{ResourceKind, Role};
use weftline_recorder::{self as recorder, contained, waits};
use weftline_spool::record::Ticks;
use weftline_spool::wakers::Waker;

use super::call::{Call, Timed};
use super::wakers::{self, Topic};
use super::{IS_ON, aside, descriptors, polls, stdio};
use crate::paths;

/// A forked child that has recorded nothing is left out if it has run for fewer nanoseconds.
const BRIEF_NS: i64 = 2_000_000;

static PID: AtomicU32 = AtomicU32::new(0);
/// The thread that last forked, and when. In a child, that is its parent.
static FORKER: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

#[inline(always)]
pub fn pid() -> u32 {
    PID.load(Relaxed)
}

/// False in the child of `vfork`.
pub fn is_own_process() -> bool {
    std::process::id() == pid()
}

/// As a [`Waker`] has it. The thread appears in the trace if it has not.
#[inline(always)]
pub fn this_thread() -> Option<u64> {
    let stream = || contained(recorder::stream).filter(|&it| it != 0);
    let stream = stream().or_else(|| aside(|_| recorder::appear()).and_then(|()| stream()))?;
    Some(u64::from(pid()) << 32 | u64::from(stream))
}

fn forker() -> Waker {
    Waker { thread: FORKER[0].load(Relaxed), time: FORKER[1].load(Relaxed) }
}

fn parent() -> u64 {
    std::os::unix::process::parent_id().into()
}

/// Makes this process known, with the thread that started it.
pub fn start() {
    PID.store(std::process::id(), Relaxed);
    let (exec, ever) = (wakers::of(Topic::Exec, pid().into()), 0..=Ticks::MAX);
    let starter =
        exec.waker(ever.clone()).or_else(|| wakers::of(Topic::Spawn, parent()).waker(ever));
    // A later process may get this id.
    exec.sign(Waker::default());
    waits::note_birth(starter.unwrap_or_default(), None);
    recorder::appear();
    // SAFETY: the handlers take no arguments, and the library is never unloaded.
    unsafe {
        libc::pthread_atfork(Some(before_fork), None, Some(in_child));
        libc::atexit(at_exit);
    }
}

extern "C" fn before_fork() {
    let Waker { thread, time } = wakers::me().unwrap_or_default();
    FORKER.iter().zip([thread, time]).for_each(|(slot, value)| slot.store(value, Relaxed));
}

extern "C" fn in_child() {
    if recorder::is_active() {
        PID.store(std::process::id(), Relaxed);
        descriptors::forget_all();
        contained(|| {
            paths::forget();
            recorder::sampling::post_notice(crate::python::layout_address());
            waits::note_birth(forker(), Some(recorder::now()));
        });
    }
}

/// Whether it is in the trace, or has done enough to be put there now.
fn is_worth_recording() -> bool {
    let mut ran = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `ran` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut ran) };
    recorder::has_appeared() || ran.tv_sec > 0 || ran.tv_nsec >= BRIEF_NS
}

fn is_on() -> bool {
    IS_ON.load(Relaxed) && recorder::is_active()
}

/// Call it before a program is started in a new process, with no `fork`.
pub fn before_spawn() {
    wakers::me().inspect(|&me| wakers::of(Topic::Spawn, pid().into()).sign(me));
}

/// Call it before this process, or the child of its `vfork`, starts another program.
pub fn before_exec() {
    if !is_on() {
        return;
    }
    let is_recorded = !is_own_process() || is_worth_recording();
    let starter = if is_recorded { wakers::me() } else { Some(forker()) };
    starter.inspect(|&it| wakers::of(Topic::Exec, std::process::id().into()).sign(it));
    if is_recorded {
        aside(|_| (waits::finish(false), recorder::record_living_threads()));
    }
}

extern "C" fn at_exit() {
    before_exit(false);
}

/// With `is_abrupt`, no handler of the recorder's follows.
pub fn before_exit(is_abrupt: bool) {
    if is_on() && is_worth_recording() {
        aside(|_| {
            recorder::appear();
            waits::finish(true);
            is_abrupt.then(recorder::record_living_threads);
            let me = Waker { thread: this_thread()?, time: recorder::now() };
            wakers::of(Topic::Exit, pid().into()).sign(me);
            wakers::of(Topic::ChildExit, parent()).sign(me);
            Some(())
        });
    }
}

/// A child whose exit may have ended a wait.
pub fn ended_child(wait: &mut Timed) -> Option<Waker> {
    exit_of(Topic::ChildExit, pid().into(), wait)
}

fn exit_of(topic: Topic, id: u64, wait: &mut Timed) -> Option<Waker> {
    let child = wakers::of(topic, id).waker(wait.times()).filter(|_| wait.is_span())?;
    (wait.record.kind, wait.record.resource) = (ResourceKind::Child as u32, child.thread >> 32);
    Some(child)
}

/// `OPTIONS` is the place of those among the arguments, or 0 if there are none.
///
/// # Safety
/// Here and below, the call must be one of those that `mod.rs` gives to the function.
pub unsafe fn await_child<const OPTIONS: usize>(call: Call) -> isize {
    let may_block = OPTIONS == 0 || call.words[OPTIONS] as c_int & libc::WNOHANG == 0;
    let start = || Timed::start_waiting(call.function, Role::Join, ResourceKind::Other, 0);
    let mut timed = may_block.then(start).flatten();
    // SAFETY: the caller's promise.
    let result = unsafe { call.make() };
    if let Some(timed) = &mut timed {
        timed.stop();
        let child = match result as c_int {
            child @ 1.. => exit_of(Topic::Exit, child as u64, timed),
            // `waitid` does not return the id.
            0 => ended_child(timed),
            _ => None,
        };
        timed.finish(Role::Join, child);
    }
    result
}

pub unsafe fn await_shell<const CLOSES: bool>(call: Call) -> isize {
    // SAFETY: the caller's promise. A stream may be flushed as it is closed.
    unsafe {
        let descriptor = CLOSES.then(|| stdio::descriptor_of(call));
        let result = polls::block(call, Role::Join, ended_child);
        descriptor.into_iter().for_each(descriptors::forget);
        result
    }
}
