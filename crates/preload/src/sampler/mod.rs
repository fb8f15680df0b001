//! `run --sample`: interrupts each thread a thousand times a second, and records its call stack.
//!
//! The stacks that create tasks, teams and threads are recorded too, so that the store can glue a
//! worker's stack to them. So are those that send.

mod clock;
mod local;
mod modules;
mod ring;
mod shield;
mod stack;

use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};

use weftline_recorder::{self as recorder, sampling};
use weftline_spool::record::Team;

use self::clock::{Clock, Ticker};
use self::local::Local;
pub use self::modules::{Unwinder, unwinding_module};
use self::ring::OwnRing;
pub use self::stack::Stack;
use crate::pthread;
pub use crate::stacks::{PAGE, Start, Step, Walker, is_readable, stack_pointer};

struct Sampler {
    clock: Clock,
    /// Holds a thread's [`Local`]. Unlike a thread-local, it is reached with no allocation.
    key: libc::pthread_key_t,
}

static SAMPLER: OnceLock<Sampler> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = start;

/// Begins sampling, if the run asks for that and it has not begun.
pub extern "C" fn start() {
    static STARTED: Once = Once::new();
    if sampling::is_wanted() {
        STARTED.call_once(|| {
            recorder::contained(|| {
                if let Err(reason) = recorder::unseen(set_up) {
                    sampling::appear();
                    sampling::warn(&format!("A process was not sampled, since {reason}."));
                }
            });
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
        libc::atexit(at_exit);
    }
    SAMPLER.get_or_init(|| Sampler { clock, key });
    sampling::begin(clock.name(), note_spawn);
    take_in_new_modules();
    begin_thread();
    local().map(Local::find_bounds);
    Ok(())
}

#[inline(always)]
pub fn is_on() -> bool {
    SAMPLER.get().is_some()
}

fn running() -> Option<&'static Sampler> {
    SAMPLER.get().filter(|_| !recorder::is_restricted())
}

/// Stops sampling all threads for good.
pub fn stop() {
    if is_on() && !shield::has_yielded() {
        at_exit();
        shield::release_signal();
    }
}

/// To be called before the code of a newly loaded module runs.
pub fn take_in_new_modules() {
    if let Some(sampler) = running() {
        let refresh = || modules::refresh(shield::binder(sampler.clock.may_interrupt_calls()));
        recorder::contained(|| recorder::unseen(refresh));
    }
}

fn local() -> Option<&'static Local> {
    // SAFETY: the value is null or this thread's `Local`, which is freed only when it is null again.
    unsafe { libc::pthread_getspecific(running()?.key).cast::<Local>().as_ref() }
}

/// Begins to sample the calling thread. Inlined, it would keep its room on that thread's stack.
#[inline(never)]
pub fn begin_thread() {
    let is_wanted = |_: &&Sampler| local().is_none() && !shield::has_yielded();
    let Some(sampler) = running().filter(is_wanted) else { return };
    recorder::unseen(|| {
        let Some(local) = Local::new().map(Box::leak) else {
            return sampling::warn("Some threads were not sampled, for lack of memory.");
        };
        // SAFETY: the key is valid.
        if unsafe { libc::pthread_setspecific(sampler.key, (&raw const *local).cast()) } == 0 {
            local.stack.install();
            local.stack.run(|| local.begin(sampler.clock));
            local.stack.clear();
        }
    });
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    if let Some((sampler, local)) = SAMPLER.get().zip(local()) {
        // SAFETY: the kernel passes the interrupted context, and the handler blocks all signals.
        unsafe {
            let sample = || local.sample(sampler.clock, Start::interrupted(&*context.cast()));
            local.stack.run_undisturbed(sample);
        }
    }
}

unsafe extern "C" fn end_thread(local: *mut c_void) {
    if recorder::is_restricted() {
        return;
    }
    // SAFETY: `begin_thread` made the box, and the key no longer leads a signal's handler to it.
    let local = unsafe { Box::from_raw(local.cast::<Local>()) };
    end(&local);
    recorder::contained(|| recorder::unseen(move || drop(local)));
}

extern "C" fn at_exit() {
    if let Some(local) = local() {
        end(local);
    }
}

fn end(local: &Local) {
    let is_blocked = shield::is_blocked();
    local.stack.run(|| local.end(is_blocked));
}

extern "C" fn in_child() {
    recorder::contained(|| (Ticker::forget_all(), OwnRing::forget_all()));
    if let Some((sampler, local)) = SAMPLER.get().zip(local()) {
        local.stack.run(|| {
            local.forget();
            if recorder::is_active() {
                local.begin(sampler.clock);
            }
        });
    }
}

/// Records the stack that is about to create a task or a thread.
pub fn note_spawn() {
    local().inspect(|local| local.note_stack(false));
}

/// Records the stack that is about to send.
pub fn note_send() {
    local().inspect(|local| local.note_stack(true));
}

/// Records one of a [`Team`]'s steps.
#[inline]
pub fn note_team(number: u64, step: u32) {
    if is_on() {
        if step == Team::FORK {
            note_spawn();
        }
        recorder::write_incidental(&Team { time: recorder::now(), number, step });
    }
}
