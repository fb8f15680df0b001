//! The thread that runs periodic policies. It lives while there is one.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, PoisonError};
use std::time::Duration;

use weftline_recorder::triggers::{Event, on};

use super::{REGISTER, Register, bits, run, wanting};
use crate::{lock, now};

static CHANGED: Condvar = Condvar::new();

thread_local!(static IS_STARTING: Cell<bool> = const { Cell::new(false) });

/// Whether the thread that the caller is creating is that one, and none of the program's.
pub fn is_starting_timer() -> bool {
    IS_STARTING.get()
}

pub fn wake() {
    CHANGED.notify_one();
}

/// False if there is none. It blocks every signal, so that it takes none from the program.
pub fn start(register: &mut Register) -> bool {
    if !register.has_timer {
        IS_STARTING.set(true);
        // SAFETY: all-zero is a valid set, and the calls use no other memory.
        unsafe {
            let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let thread = std::thread::Builder::new().name("weftline policy".into());
            register.has_timer = thread.spawn(|| weftline_recorder::contained(keep_time)).is_ok();
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        }
        IS_STARTING.set(false);
    }
    register.has_timer
}

fn keep_time() {
    let mut register = lock(&REGISTER);
    while let Some(slot) =
        bits(wanting(on::PERIOD).load(Relaxed)).min_by_key(|&it| register.due[it])
    {
        let (due, time) = (register.due[slot], now());
        if due > time {
            let woken = CHANGED.wait_timeout(register, Duration::from_nanos(due - time));
            register = woken.unwrap_or_else(PoisonError::into_inner).0;
            continue;
        }
        // Turns that were missed are not made up for.
        let period = register.entry(slot).map_or(1, |entry| entry.policy.period);
        register.due[slot] = (time - (time - due) % period).saturating_add(period);
        drop(register);
        run(1 << slot, &Event::of(on::PERIOD));
        register = lock(&REGISTER);
    }
    register.has_timer = false;
}
