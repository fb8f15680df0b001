//! Keeps the policies, and runs them.
//!
//! A policy has one of 64 slots, and each kind of event a word with a bit for each slot that wants
//! it. A thread says which slots it is in before it looks at that word again. So once a slot's bits
//! are cleared and no thread is in it, it is free, and running a policy takes no lock.

mod exit;
mod pace;
mod runner;
mod timer;

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use weftline_recorder::triggers::{self, Event, on};
use weftline_recorder::uncancellable;

pub use self::exit::{arm, is_forked};
use self::pace::Pace;
use self::runner::Runner;
pub use self::timer::is_starting_timer;
use crate::{lock, now, report};

const SLOTS: usize = u64::BITS as usize;
const KINDS: usize = on::PERIOD.ilog2() as usize + 1;

/// What a callback returns to go on.
pub const KEEP: c_int = 0;
/// What it returns to be removed.
pub const DONE: c_int = 1;
/// What it returns to be removed and reported.
pub const FAILED: c_int = 2;

/// `weftline_callback_t`.
pub type Callback = unsafe extern "C" fn(&Event, *mut c_void) -> c_int;
/// Is given a policy's data once nothing uses that any more.
pub type Releaser = unsafe extern "C" fn(*mut c_void);

pub struct Policy {
    pub name: String,
    pub kinds: u32,
    /// 0 for any.
    pub subject: u32,
    pub period: u64,
    pub callback: Callback,
    pub data: *mut c_void,
    pub release: Option<Releaser>,
}

struct Entry {
    policy: Policy,
    id: u64,
    pace: Pace,
}

/// The bits of `added` and `leaving` stand for slots.
struct Register {
    added: u64,
    /// Those that are removed, and that a thread may still be in.
    leaving: u64,
    serial: u64,
    /// When each periodic one is next due.
    due: [u64; SLOTS],
    has_timer: bool,
}

static ENTRIES: [AtomicPtr<Entry>; SLOTS] = [const { AtomicPtr::new(std::ptr::null_mut()) }; SLOTS];
static WANTING: [AtomicU64; KINDS] = [const { AtomicU64::new(0) }; KINDS];
static REGISTER: Mutex<Register> =
    Mutex::new(Register { added: 0, leaving: 0, serial: 0, due: [0; SLOTS], has_timer: false });

fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

fn wanting(kind: u32) -> &'static AtomicU64 {
    &WANTING[kind.trailing_zeros() as usize % KINDS]
}

impl Drop for Policy {
    fn drop(&mut self) {
        // SAFETY: whoever added it gave this function for this data.
        self.release.inspect(|release| uncancellable(|| unsafe { release(self.data) }));
    }
}

impl Register {
    fn entry(&self, slot: usize) -> Option<&Entry> {
        // SAFETY: an entry is freed only after it has left `added`, under our lock.
        (self.added >> slot & 1 != 0).then(|| unsafe { &*ENTRIES[slot].load(Relaxed) })
    }

    fn withdraw(&mut self, slots: u64) {
        WANTING.iter().for_each(|word| _ = word.fetch_and(!slots, SeqCst));
        self.leaving |= self.added & slots;
        self.added &= !slots;
        self.announce();
    }

    fn announce(&self) {
        let wanted = (0..KINDS).filter(|&kind| WANTING[kind].load(Relaxed) != 0);
        triggers::listen(wanted.fold(0, |kinds, kind| kinds | 1 << kind), fire);
        timer::wake();
    }
}

/// Frees the policies that have left, and that no thread is in.
fn sweep(mut register: MutexGuard<Register>) {
    let free = register.leaving & !Runner::busy();
    register.leaving &= !free;
    // SAFETY: no thread is in these slots, and none will enter them before they are filled again.
    let entries: Vec<_> =
        bits(free).map(|slot| unsafe { Box::from_raw(ENTRIES[slot].load(Relaxed)) }).collect();
    // Their releasers may add and remove policies.
    drop(register);
    drop(entries);
}

/// Returns its id, or 0 if it is refused.
pub fn add(policy: Policy) -> u64 {
    arm();
    sweep(lock(&REGISTER));
    let (kinds, period) = (policy.kinds, policy.period);
    let mut register = lock(&REGISTER);
    let slot = (register.added | register.leaving).trailing_ones() as usize;
    let refusal = match () {
        () if kinds == 0 || kinds >> KINDS != 0 => {
            Some("it names no known event; see weftline_policy.h")
        }
        () if kinds & on::PERIOD != 0 && period == 0 => {
            Some("its period is 0; give it a longer one")
        }
        () if slot == SLOTS => Some("there are 64 already; remove one first"),
        () if kinds & on::PERIOD != 0 && !timer::start(&mut register) => {
            Some("no thread could be started for it; check `ulimit -u`")
        }
        () => None,
    };
    if let Some(refusal) = refusal {
        drop(register);
        report(&format!("The policy \"{}\" was not added: {refusal}.", policy.name));
        return 0;
    }
    if kinds & on::PERIOD != 0 {
        // Its first read of the statistics then covers its first period.
        weftline_recorder::c_api::weftline_keep_statistics();
    }
    register.serial += 1;
    let id = register.serial * SLOTS as u64 + slot as u64;
    ENTRIES[slot]
        .store(Box::into_raw(Box::new(Entry { policy, id, pace: Pace::default() })), Release);
    register.added |= 1 << slot;
    register.due[slot] = now().saturating_add(period);
    bits(kinds.into()).for_each(|kind| _ = WANTING[kind].fetch_or(1 << slot, SeqCst));
    register.announce();
    drop(register);
    run(1 << slot, &Event::of(on::START_UP));
    id
}

/// Waits until no thread runs it, unless this one is in a policy: two could wait for each other.
pub fn remove(id: u64) {
    let (mut register, slot) = (lock(&REGISTER), id as usize % SLOTS);
    if register.entry(slot).is_some_and(|entry| entry.id == id) {
        register.withdraw(1 << slot);
    }
    let is_leaving = |register: &Register| {
        // SAFETY: an entry that is leaving is freed under the lock that we hold.
        register.leaving >> slot & 1 != 0 && unsafe { (*ENTRIES[slot].load(Relaxed)).id } == id
    };
    while is_leaving(&register) && Runner::own().slots() == 0 && Runner::busy() >> slot & 1 != 0 {
        drop(register);
        uncancellable(|| std::thread::sleep(Duration::from_micros(50)));
        register = lock(&REGISTER);
    }
    sweep(register);
}

/// Runs the policies that want this event.
pub fn fire(event: &Event) {
    run(u64::MAX, event);
}

/// Runs those among `slots`. None is entered from within itself.
#[inline(always)]
fn run(slots: u64, event: &Event) {
    let (wanting, runner) = (wanting(event.kind), Runner::own());
    let outer = runner.slots();
    for slot in bits(wanting.load(Relaxed) & slots & !outer) {
        runner.enter(outer | 1 << slot);
        if wanting.load(SeqCst) >> slot & 1 != 0 {
            // SAFETY: the slot was wanted after we entered it, so its entry stays until we leave.
            unsafe { &*ENTRIES[slot].load(Acquire) }.call(event, runner);
        }
        runner.leave(outer);
        if wanting.load(Relaxed) >> slot & 1 == 0 {
            tidy();
        }
    }
}

#[cold]
fn tidy() {
    sweep(lock(&REGISTER));
}

impl Entry {
    #[inline(always)]
    fn call(&self, event: &Event, runner: &Runner) {
        let Policy { subject, callback, data, .. } = self.policy;
        if subject != 0 && event.subject != subject && event.kind & (on::COUNT | on::CUSTOM) != 0 {
            return;
        }
        let began = Pace::is_timed(event.kind, runner.count()).then(now);
        // SAFETY: whoever added it gave this function for this data. A cancellation must not unwind
        // through us.
        let verdict = uncancellable(|| unsafe { callback(event, data) });
        if began.is_some() || verdict != KEEP {
            self.conclude(event.kind, began, verdict);
        }
    }

    #[cold]
    fn conclude(&self, kind: u32, began: Option<u64>, verdict: c_int) {
        if let Some(began) = began {
            self.pace.note(&self.policy, kind, now() - began);
        }
        if verdict != KEEP {
            remove(self.id);
        }
        if verdict == FAILED && self.pace.is_first_failure() {
            report(&format!(
                "The policy \"{}\" failed, by a panic or an exception, and was switched off.",
                self.policy.name
            ));
        }
    }
}
