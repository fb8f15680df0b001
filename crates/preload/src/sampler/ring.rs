//! The calling thread's own ring of samples.
//!
//! In a virtual machine a signal from a perf event costs nearly as much again as its interrupt. So
//! samples wait in a ring, and are unwound a few at a time.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::perf::{Copying, Event};

use super::clock::HERTZ;
use crate::stacks::{REGISTERS, Ring, Shape};

/// Room for 15 samples. A thread whose stack is deeper is sampled by signals.
const SHAPE: Shape = Shape { data_bytes: 256 << 10, stack_bytes: 16 << 10 };

static OPEN: AtomicU64 = AtomicU64::new(0);

/// Its mapping alone keeps the event alive. A forked child has none.
pub struct OwnRing(Ring);

impl OwnRing {
    /// `None` once rings have their share of the locked memory.
    pub fn open(event: &Event) -> Option<Self> {
        (OPEN.load(Relaxed) < most_rings()).then_some(())?;
        let copying = Copying {
            tid: 0,
            hertz: HERTZ,
            registers: REGISTERS,
            stack_bytes: SHAPE.stack_bytes as u32,
            switches: false,
            // No reader is ever woken.
            waking_bytes: i32::MAX as u32,
        };
        let ring = Ring::start(&event.open_copying(copying).ok()?, SHAPE).ok()?;
        OPEN.fetch_add(1, Relaxed);
        Some(Self(ring))
    }

    /// In a forked child, which has none of them.
    pub fn forget_all() {
        OPEN.store(0, Relaxed);
    }
}

/// Rings may take half of what can be locked, since each later thread needs a page, and the program
/// may want some. That is `ulimit -l`, and by default the room for two rings for each processor.
fn most_rings() -> u64 {
    static PROCESSORS: OnceLock<u64> = OnceLock::new();
    // SAFETY: the call takes no memory.
    let count = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u64;
    Ring::lockable_bytes() / 2 / SHAPE.data_bytes + PROCESSORS.get_or_init(count)
}

impl Deref for OwnRing {
    type Target = Ring;

    fn deref(&self) -> &Ring {
        &self.0
    }
}

impl Drop for OwnRing {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}
