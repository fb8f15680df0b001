//! Causes real panics for the tests. Without the feature `faults`, as in a release, it does nothing.
//!
//! With `WEFTLINE_PANIC_AT=N`, the process panics at the N-th fault point that it passes. With 0, it
//! panics at any that lies outside [`contained`](crate::contained), and so aborts. With `+N`, it
//! counts only from when the process first uses a runtime or the API.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use weftline_spool::buffer::flags;

const NEVER: u64 = u64::MAX;
const WHEN_UNCONTAINED: u64 = 0;

static PANIC_AT: AtomicU64 = AtomicU64::new(NEVER);
static AWAITS_USE: AtomicBool = AtomicBool::new(false);
static PASSED: AtomicU64 = AtomicU64::new(0);

thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

#[inline(always)]
fn panic_at() -> u64 {
    if cfg!(feature = "faults") { PANIC_AT.load(Relaxed) } else { NEVER }
}

pub fn arm() {
    if cfg!(feature = "faults") {
        let text = std::env::var("WEFTLINE_PANIC_AT").unwrap_or_default();
        AWAITS_USE.store(text.starts_with('+'), Relaxed);
        let chosen = text.parse().ok();
        PANIC_AT.store(chosen.unwrap_or(NEVER), Relaxed);
    }
}

fn is_used() -> bool {
    crate::pool::header()
        .is_some_and(|it| it.flags.load(Relaxed) & (flags::USED | flags::MPI_SEEN) != 0)
}

/// Marks a place where the tests may cause a panic.
#[inline(always)]
#[track_caller]
pub fn fault_point() {
    match panic_at() {
        NEVER => {}
        WHEN_UNCONTAINED => assert!(DEPTH.get() > 0, "a fault outside contained"),
        _ if AWAITS_USE.load(Relaxed) && !is_used() => {}
        chosen => assert!(PASSED.fetch_add(1, Relaxed) + 1 != chosen, "a planted fault"),
    }
}

/// Notes that this thread enters or leaves `contained`.
#[inline(always)]
pub fn nest(levels: i32) {
    if panic_at() == WHEN_UNCONTAINED {
        DEPTH.set(DEPTH.get().wrapping_add_signed(levels));
    }
}
