//! What becomes of policies and sessions at exit, and in a forked child.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{MutexGuard, Once};
use std::time::Duration;

use weftline_recorder::triggers::{Event, on};
use weftline_recorder::{contained, uncancellable};

use super::runner::Runner;
use super::{REGISTER, Register, fire, wanting};
use crate::{lock, now, tuning};

/// How long the exit waits for a policy that is running, which may be waiting for the exit.
const GRACE_NS: u64 = 1_000_000_000;

static IS_FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Register>>>> = const { Cell::new(None) };
}

/// Whether this is a forked child of a process that used the engine. Its sessions' locks may be
/// held for ever.
pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

/// Arranges to hear of both.
pub fn arm() {
    static ARMED: Once = Once::new();
    // The recorder starts first, and so ends last.
    weftline_recorder::is_active();
    // SAFETY: the handlers take no arguments, and the C library drops them if we unload.
    ARMED.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
        libc::atexit(at_exit);
    });
}

/// Stops those policies, and waits for them.
fn stop(slots: u64) {
    lock(&REGISTER).withdraw(slots);
    let began = now();
    while Runner::busy() & slots & !Runner::own().slots() != 0 && now() - began < GRACE_NS {
        std::thread::sleep(Duration::from_micros(100));
    }
}

extern "C" fn at_exit() {
    contained(|| uncancellable(shut_down));
}

fn shut_down() {
    // Those that are periodic stay, if they also want the shutdown.
    let (periodic, last) =
        (wanting(on::PERIOD).swap(0, Relaxed), wanting(on::SHUTDOWN).load(Relaxed));
    stop(periodic & !last);
    fire(&Event::of(on::SHUTDOWN));
    stop(u64::MAX);
    if !is_forked() {
        tuning::close_all();
    }
}

extern "C" fn before_fork() {
    contained(|| HELD.set(Some(ManuallyDrop::new(lock(&REGISTER)))));
}

extern "C" fn after_fork() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

/// The parent's policies are dropped without being released, since their data is the parent's.
extern "C" fn in_child() {
    IS_FORKED.store(true, Relaxed);
    contained(|| {
        Runner::forget_others();
        if let Some(mut register) = HELD.take().map(ManuallyDrop::into_inner) {
            register.withdraw(u64::MAX);
            (register.leaving, register.has_timer) = (0, false);
        }
    });
}
