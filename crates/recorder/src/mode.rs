//! Whether this process records, and with which clock: one word that the hot path reads.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use weftline_spool::clock::Clock;
use weftline_spool::record::Ticks;

/// [`crate::lifecycle::start`] has not run, or this is the child of a raw `clone`.
const UNDECIDED: u32 = 0;
/// Recording, with the cycle counter.
pub const CYCLES: u32 = 1;
/// Recording, with the monotonic clock.
const MONOTONIC: u32 = 2;
/// Added to either while recording is off.
const PAUSED: u32 = 4;
/// Not under `weftline run`.
pub const INERT: u32 = 8;
/// Added while live statistics are kept, which sends every record down the slow paths.
const OBSERVED: u32 = 16;
/// Added where a scope may leave regions out.
pub const SCOPED: u32 = 32;
/// Added to [`INERT`] where a panic has stopped recording with the cycle counter, which stays the
/// clock.
const WAS_CYCLES: u32 = 64;

const PAGE: usize = 4096;

/// Has a page to itself, which the kernel zeroes in a forked child. So a child that runs no fork
/// handlers records nothing, and does not write into its parent's chunks.
#[repr(align(4096))]
struct Page(AtomicU32);

static MODE: Page = Page(AtomicU32::new(UNDECIDED));
/// The time at which the process gave up its right to read the clock, or 0.
static FROZEN: AtomicU64 = AtomicU64::new(0);
static PAUSES: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub fn get() -> u32 {
    MODE.0.load(Relaxed)
}

pub fn set(mode: u32) {
    MODE.0.store(mode, Ordering::Release);
}

pub fn activate(clock: Clock, observed: bool, scoped: bool) {
    // SAFETY: `MODE` fills the range, and zero is a valid value. Where pages are larger or the
    // kernel is older than 4.14, the advice is not given or fails, and nothing changes.
    unsafe {
        if libc::sysconf(libc::_SC_PAGESIZE) == PAGE as _ {
            libc::madvise((&raw const MODE).cast_mut().cast(), PAGE, libc::MADV_WIPEONFORK);
        }
    }
    set(if clock == Clock::Cycles { CYCLES } else { MONOTONIC }
        | if observed { OBSERVED } else { 0 }
        | if scoped { SCOPED } else { 0 });
    crate::panics::take_effect();
}

/// Stops recording for good.
pub fn stop(clock: Clock) {
    set(if clock == Clock::Cycles { INERT | WAS_CYCLES } else { INERT });
}

/// Has [`now`] read no clock any more. The monotonic one reads the cycle counter too.
pub fn freeze_clock() {
    FROZEN.store(now().max(1), Relaxed);
    set(INERT);
}

#[inline(always)]
fn decided() -> u32 {
    match get() {
        UNDECIDED => {
            crate::lifecycle::start();
            get()
        }
        mode => mode,
    }
}

/// Whether this process runs under `weftline run`, with recording on or off.
#[inline(always)]
pub fn is_active() -> bool {
    decided() & (CYCLES | MONOTONIC) != 0
}

/// Whether this process is active and recording is on.
#[inline(always)]
pub fn is_recording() -> bool {
    matches!(decided() & !(OBSERVED | SCOPED), CYCLES | MONOTONIC)
}

/// Whether this process is known to be active, and records go straight into their streams.
#[inline(always)]
pub fn is_direct() -> bool {
    (CYCLES..INERT).contains(&(get() & !SCOPED))
}

/// Whether that is so, and recording is on.
#[inline(always)]
pub fn is_plain() -> bool {
    matches!(get() & !SCOPED, CYCLES | MONOTONIC)
}

/// Whether recording is on, and no scope leaves anything out.
#[inline(always)]
pub fn is_unscoped() -> bool {
    matches!(decided() & !OBSERVED, CYCLES | MONOTONIC)
}

/// Whether a scope may leave regions out.
#[inline(always)]
pub fn is_scoped() -> bool {
    get() & SCOPED != 0
}

/// Whether live statistics are kept.
#[inline(always)]
pub fn is_observed() -> bool {
    get() & OBSERVED != 0
}

/// Keeps live statistics from now on.
pub fn observe() {
    if is_active() && !is_observed() {
        MODE.0.fetch_or(OBSERVED, Relaxed);
    }
}

/// Turns recording on or off for all threads. Calls do not nest.
pub fn set_recording(on: bool) {
    if !is_active() {
        return;
    }
    if on {
        MODE.0.fetch_and(!PAUSED, Relaxed);
    } else if MODE.0.fetch_or(PAUSED, Relaxed) & PAUSED == 0 {
        PAUSES.fetch_add(1, Relaxed);
    }
}

/// How often recording has been turned off.
#[inline]
pub fn pause_count() -> u32 {
    PAUSES.load(Relaxed)
}

/// Reads the host's clock.
#[inline(always)]
pub fn now() -> Ticks {
    if get() & (CYCLES | WAS_CYCLES) != 0 { Clock::Cycles.now() } else { monotonic_now() }
}

#[inline(never)]
fn monotonic_now() -> Ticks {
    match FROZEN.load(Relaxed) {
        0 => Clock::Monotonic.now(),
        time => time,
    }
}
