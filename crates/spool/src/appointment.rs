//! How a process has the drainer measure it when it starts and when it ends, moments that
//! sampling by the clock would miss.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use crate::buffer::{Bell, Control};

/// The longest that a process waits to be measured.
const PATIENCE: Duration = Duration::from_secs(2);

/// A value of [`Control::gauges`]: the drainer keeps appointments.
pub const PUNCTUAL: u32 = 1;
/// The other: it has missed one, so nobody waits until it says otherwise.
const LATE: u32 = 2;

/// Where a process is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It wants nothing.
    Running,
    /// It waits for its counters to be set up.
    Arriving,
    /// It waits for its last sample.
    Leaving,
    /// It has had that.
    Left,
}

/// One process's part, in its header.
#[repr(C)]
pub struct Appointment {
    stage: AtomicU32,
    kept: Bell,
    /// Its [`started`](crate::process::Status::started). In another pid namespace, the process's
    /// id means another process to the drainer.
    pub started: AtomicU64,
    /// Its voluntary and involuntary context switches when it left. Only the process itself can
    /// learn those of threads that have ended.
    pub switches: [AtomicU64; 2],
}

impl Appointment {
    /// What the process last asked for.
    pub fn stage(&self) -> Stage {
        let stages = [Stage::Running, Stage::Arriving, Stage::Leaving, Stage::Left];
        stages.get(self.stage.load(Acquire) as usize).copied().unwrap_or(Stage::Running)
    }

    /// Calls the drainer, and waits a bounded time for it to [keep](Self::keep) the appointment.
    pub fn ask(&self, stage: Stage, control: &Control) {
        let (seen, began) = (self.kept.count(), Instant::now());
        self.stage.store(stage as u32, Release);
        control.wake.ring();
        while self.kept.count() == seen
            && control.gauges.load(Relaxed) == PUNCTUAL
            && control.closed.load(Relaxed) == 0
        {
            match PATIENCE.checked_sub(began.elapsed()) {
                Some(rest) => self.kept.wait(seen, rest),
                None => control.gauges.store(LATE, Relaxed),
            }
        }
    }

    /// Lets the process go on, if it still waits for what it was seen to `ask`.
    pub fn keep(&self, asked: Stage) {
        let next = match asked {
            Stage::Arriving => Stage::Running,
            Stage::Leaving => Stage::Left,
            Stage::Running | Stage::Left => return,
        };
        if self.stage.compare_exchange(asked as u32, next as u32, Release, Relaxed).is_ok() {
            self.kept.ring();
        }
    }
}
