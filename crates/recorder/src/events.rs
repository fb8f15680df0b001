//! The hot path: read the clock, write a word, publish it.

use weftline_spool::clock::Clock;
use weftline_spool::record::{self, Enter, Leave, LeaveEarlier, Ticks};
use weftline_spool::wire::{self, Encode, SHORT_ENTER, SHORT_LEAVE};

use crate::thread::{self, Thread, Writable};
use crate::{mode, pool, scope, triggers};

/// Begins a span now.
#[inline(always)]
pub fn enter(label: u32) {
    step_now::<false>(SHORT_ENTER, label);
}

/// Ends the latest open span with this label now.
#[inline(always)]
pub fn leave(label: u32) {
    step_now::<false>(SHORT_LEAVE, label);
}

/// As [`enter`], for a state that the program may attach arguments to.
#[inline(always)]
pub fn enter_own(label: u32) {
    step_now::<true>(SHORT_ENTER, label);
}

/// Ends such a state.
#[inline(always)]
pub fn leave_own(label: u32) {
    step_now::<true>(SHORT_LEAVE, label);
}

/// The same for the state before the `later` latest with this label. All must have begun while
/// recording was on.
pub fn leave_earlier(label: u32, later: u32) {
    if later == 0 || !mode::is_active() || (mode::is_scoped() && scope::is_left_out(label)) {
        return leave_own(label);
    }
    if mode::is_scoped() {
        thread::with_unseen(|unseen| unseen.step(false, false));
    }
    write(&LeaveEarlier { time: mode::now(), label, later });
}

/// Begins a span. It is recorded, with its end, if recording is on now.
#[inline(always)]
pub fn enter_at(label: u32, time: Ticks) {
    step(SHORT_ENTER, label, time);
}

/// Ends the latest open span with this label.
#[inline(always)]
pub fn leave_at(label: u32, time: Ticks) {
    step(SHORT_LEAVE, label, time);
}

#[inline(always)]
fn step_now<const OWN: bool>(form: u32, label: u32) {
    match mode::get() {
        mode::CYCLES => {
            let time = Clock::Cycles.now();
            if !try_short(form, label, time) {
                step_slowly(form, label, time);
            }
        }
        mode::INERT => {}
        other if other & mode::SCOPED == 0 => step_in_other_modes(form, label),
        _ if scope::is_left_out(label) => {
            if OWN {
                thread::with_unseen(|unseen| unseen.step(form == SHORT_ENTER, true));
            }
        }
        _ => step_in_scope::<OWN>(form, label),
    }
}

/// For a state that the scope keeps.
#[inline(never)]
fn step_in_scope<const OWN: bool>(form: u32, label: u32) {
    if OWN {
        thread::with_unseen(|unseen| unseen.step(form == SHORT_ENTER, false));
    }
    let is_plain = mode::get() == mode::CYCLES | mode::SCOPED;
    if !(is_plain && try_short(form, label, Clock::Cycles.now())) {
        step_in_other_modes(form, label);
    }
}

#[cold]
#[inline(never)]
fn step_in_other_modes(form: u32, label: u32) {
    if mode::is_recording() {
        step(form, label, mode::now());
    } else {
        step_slowly(form, label, 0);
    }
}

#[inline(always)]
fn step(form: u32, label: u32, time: Ticks) {
    if mode::is_scoped() && scope::is_left_out(label) {
        return;
    }
    if !(mode::is_plain() && try_short(form, label, time)) {
        step_slowly(form, label, time);
    }
}

#[inline(always)]
fn try_short(form: u32, label: u32, time: Ticks) -> bool {
    thread::when_ready(
        #[inline(always)]
        |thread| write_short(thread, form, label, time),
    )
}

#[inline(always)]
fn write_short(thread: &mut Thread, form: u32, label: u32, time: Ticks) -> bool {
    let stream = &mut thread.stream;
    let Some(word) = wire::short(form, label, time.wrapping_sub(stream.last)) else { return false };
    let written = stream.append(4, |bytes| bytes.copy_from_slice(&word.to_le_bytes()));
    if written {
        stream.last = time;
    }
    written
}

/// `time` is 0 if the clock has not been read, which spares that while recording is off.
#[cold]
#[inline(never)]
fn step_slowly(form: u32, label: u32, time: Ticks) {
    if !mode::is_active() {
        return;
    }
    let kept = thread::with(|thread| {
        if form == SHORT_ENTER && !mode::is_recording() {
            thread.hide(label);
            return true;
        }
        if form == SHORT_LEAVE && thread.unhide(label) {
            return true;
        }
        let time = if time == 0 { mode::now() } else { time };
        match form {
            SHORT_ENTER => thread.put(&Enter { time, label }, || time),
            _ => thread.put(&Leave { time, label }, || time),
        }
    });
    if kept != Some(true) {
        pool::count_dropped();
    }
}

/// Appends a record to this thread's stream, whether recording is on or off. False if it was
/// dropped, which is counted.
#[inline(always)]
pub fn write<'a, R: Writable<'a>>(record: &R) -> bool {
    let written = (mode::is_direct()
        && thread::when_ready(|thread| thread.stream.try_write(record)))
        || (mode::is_active() && write_slowly(record));
    triggers::notice((*record).into());
    written
}

#[cold]
#[inline(never)]
pub(crate) fn write_slowly<'a, R: Writable<'a>>(record: &R) -> bool {
    counted::<R>(thread::with(|thread| thread.put(record, mode::now)))
}

/// As [`write`], for what shells and launchers do too. A process that records nothing else is left
/// out of a trace in which any other does.
pub fn write_incidental<'a, R: Writable<'a>>(record: &R) -> bool {
    mode::is_active() && counted::<R>(thread::with(|thread| thread.put_incidental(record)))
}

fn counted<R: Encode>(written: Option<bool>) -> bool {
    if written != Some(true) && record::is_event(R::KIND) {
        pool::count_dropped();
    }
    written == Some(true)
}

/// `time`, or the next tick that this thread has not yet had from this function.
#[inline(always)]
pub fn posting(time: Ticks) -> Ticks {
    let next = thread::with(|thread| {
        thread.posted = time.max(thread.posted + 1);
        thread.posted
    });
    next.unwrap_or(time)
}

/// The number of this thread's stream, or 0 before its first record.
#[inline(always)]
pub fn stream() -> u32 {
    thread::with(|thread| thread.stream.id).unwrap_or(0)
}
