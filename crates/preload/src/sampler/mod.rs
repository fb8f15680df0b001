//! `run --sample`: interrupts each thread a thousand times a second, and records its call stack.
//!
//! The stacks that create tasks, teams and threads are recorded too, so that the store can glue a
//! worker's stack to them. So are those that send.

mod clock;
mod modules;
mod shield;
mod walk;

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::sync::{Once, OnceLock};

use rustc_hash::FxBuildHasher;
use weftline_recorder::{self as recorder, sampling};
use weftline_spool::record::{Calling, Sample, Team};

use self::clock::{Clock, PERIOD_NS, Ticker};
use self::walk::{Start, Walker};
use crate::pthread;

/// How many stacks a thread remembers having written.
const KNOWN: usize = 256;

struct Sampler {
    clock: Clock,
    /// Holds a thread's [`Local`]. Unlike a thread-local, it is reached with no allocation.
    key: libc::pthread_key_t,
}

static SAMPLER: OnceLock<Sampler> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = start;

struct Local {
    ticker: Cell<Option<Ticker>>,
    /// Its CPU time at the last signal, and how much of that no sample stands for.
    cpu: Cell<u64>,
    owed: Cell<u64>,
    missed: Cell<u32>,
    /// Borrowed also when a signal interrupts a walk.
    walker: RefCell<Walker>,
    /// The hashes of stacks that it has written, and the last [`Calling`].
    known: [Cell<u64>; KNOWN],
    last: Cell<(u64, bool)>,
}

/// Begins sampling, if the run asks for that and it has not begun.
pub extern "C" fn start() {
    static STARTED: Once = Once::new();
    if sampling::is_wanted() {
        STARTED.call_once(|| {
            if let Err(reason) = recorder::unseen(set_up) {
                sampling::appear();
                sampling::warn(&format!("A process was not sampled, since {reason}."));
            }
        });
    }
}

fn set_up() -> Result<(), &'static str> {
    if !pthread::may_record() {
        return Err("a sanitizer governs its threads");
    }
    let (clock, mut key) = (Clock::choose(), 0);
    // SAFETY: `key` is writable, and the library is never unloaded, so the functions stay valid.
    unsafe {
        if libc::pthread_key_create(&mut key, Some(end_thread)) != 0 {
            return Err("it has used up its thread-specific keys");
        }
        shield::take_signal(on_signal).ok_or("it handles SIGURG itself")?;
        libc::pthread_atfork(None, None, Some(in_child));
        libc::atexit(warn_if_blocked);
    }
    SAMPLER.get_or_init(|| Sampler { clock, key });
    sampling::begin(clock.name(), note_spawn);
    take_in_new_modules();
    begin_thread();
    Ok(())
}

#[inline(always)]
pub fn is_on() -> bool {
    SAMPLER.get().is_some()
}

/// To be called before the code of a newly loaded module runs.
pub fn take_in_new_modules() {
    if let Some(sampler) = SAMPLER.get() {
        recorder::unseen(|| modules::refresh(shield::binder(sampler.clock.may_interrupt_calls())));
    }
}

fn local() -> Option<&'static Local> {
    // SAFETY: the value is null or this thread's `Local`, which is freed only when it is null again.
    unsafe { libc::pthread_getspecific(SAMPLER.get()?.key).cast::<Local>().as_ref() }
}

/// Begins to sample the calling thread.
pub fn begin_thread() {
    let Some(sampler) = SAMPLER.get().filter(|_| local().is_none()) else { return };
    recorder::unseen(|| {
        let local = Box::leak(Box::new(Local {
            ticker: Cell::new(None),
            cpu: Cell::new(0),
            owed: Cell::new(0),
            missed: Cell::new(0),
            walker: RefCell::new(Walker::new()),
            known: [const { Cell::new(0) }; KNOWN],
            last: Cell::new((0, false)),
        }));
        // SAFETY: the key is valid.
        if unsafe { libc::pthread_setspecific(sampler.key, (&raw const *local).cast()) } == 0 {
            local.begin(sampler.clock);
        }
    });
}

impl Local {
    fn begin(&self, clock: Clock) {
        sampling::appear();
        self.cpu.set(clock::cpu_time());
        self.ticker.set(Ticker::start(clock));
        if self.ticker.get().is_none() && !shield::has_yielded() {
            sampling::warn(
                "Some threads were not sampled, since the system gave them no clock. \
                 Raise `ulimit -l` and `ulimit -n`.",
            );
        }
    }

    fn sample(&self, clock: Clock, start: Start) {
        let now = clock::cpu_time();
        let ran = now.saturating_sub(self.cpu.replace(now));
        // A timer also wakes a thread that sleeps.
        if !recorder::is_recording() || (clock == Clock::Timer && ran < PERIOD_NS / 8) {
            return;
        }
        let (weight, missed) = (self.owed.take() + ran, self.missed.take());
        let written = self.walker.try_borrow_mut().is_ok_and(|mut walker| {
            let (time, frames) = (recorder::now(), walker.walk(start));
            sampling::write(&Sample { time, weight, missed, frames })
        });
        if !written {
            self.owed.set(weight);
            self.missed.set(missed.saturating_add(1));
        }
    }
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    if let Some((sampler, local)) = SAMPLER.get().zip(local()) {
        // SAFETY: the kernel passes the interrupted context.
        let start = Start::interrupted(unsafe { &*context.cast() });
        recorder::unseen(|| local.sample(sampler.clock, start));
    }
}

unsafe extern "C" fn end_thread(local: *mut c_void) {
    // SAFETY: `begin_thread` made the box, and the key no longer leads a signal's handler to it.
    let local = unsafe { Box::from_raw(local.cast::<Local>()) };
    recorder::unseen(|| {
        local.ticker.take().map(Ticker::stop);
        warn_if_unheard(&local);
    });
}

extern "C" fn warn_if_blocked() {
    local().map(warn_if_unheard);
}

fn warn_if_unheard(local: &Local) {
    if clock::cpu_time().saturating_sub(local.cpu.get()) > 50 * PERIOD_NS && shield::is_blocked() {
        sampling::warn("Some threads have few samples or none, since they block SIGURG.");
    }
}

/// A forked child inherits no clock, and its stream starts afresh.
extern "C" fn in_child() {
    Ticker::forget_all();
    if let Some((sampler, local)) = SAMPLER.get().zip(local()).filter(|_| recorder::is_active()) {
        local.known.iter().for_each(|hash| hash.set(0));
        local.last.take();
        recorder::unseen(|| local.begin(sampler.clock));
    }
}

#[inline(never)]
fn note_stack(sends: bool) {
    let Some(local) = local().filter(|_| recorder::is_recording()) else { return };
    let Ok(mut walker) = local.walker.try_borrow_mut() else { return };
    let frames = walker.walk(Start::here());
    let hash = FxBuildHasher.hash_one(frames) | 1;
    if local.last.get() != (hash, sends) {
        let known = &local.known[(hash >> 32) as usize % KNOWN];
        let frames = if known.get() == hash { &[] } else { frames };
        if recorder::write_incidental(&Calling { time: recorder::now(), sends, hash, frames }) {
            known.set(hash);
            local.last.set((hash, sends));
        }
    }
}

/// Records the stack that is about to create a task or a thread.
pub fn note_spawn() {
    note_stack(false);
}

/// Records the stack that is about to send.
pub fn note_send() {
    note_stack(true);
}

/// Records one of a [`Team`]'s steps.
#[inline]
pub fn note_team(number: u64, step: u32) {
    if is_on() {
        if step == Team::FORK {
            note_spawn();
        }
        recorder::write_incidental(&Team { number, step });
    }
}
