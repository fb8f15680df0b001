//! Withdraws from a process that restricts its own system calls or its clock.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::gaps::Gap;

use crate::pool::{self, HOST};
use crate::{lifecycle, mode, panics};

static RESTRICTED: AtomicBool = AtomicBool::new(false);

/// Whether any system call of ours might kill the process.
#[inline]
pub fn is_restricted() -> bool {
    RESTRICTED.load(Relaxed)
}

/// Ends the recording in order and for good, and says so in the trace. Call it before the restriction
/// takes effect. `needs_runtime` says that the program has work for us, even if it has shown none yet.
pub fn withdraw(needs_runtime: bool, keeps_clock: bool) {
    if let (true, Some(host)) = (mode::is_active(), HOST.get()) {
        // The child of `vfork` shares these variables with a parent that stays unrestricted.
        if pool::header().is_some() && pool::own_header().is_none() {
            return;
        }
        let is_loss =
            needs_runtime || (pool::header().is_some() && !crate::waits::is_plain_process());
        pool::note_gap(if is_loss { Gap::CutShort } else { Gap::Restricted });
        lifecycle::close();
        panics::stop_quietly(host.control.clock());
    }
    RESTRICTED.store(true, Relaxed);
    if !keeps_clock {
        mode::freeze_clock();
    }
}
