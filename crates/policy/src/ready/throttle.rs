//! Limits how many workers work at once.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use weftline_recorder::{self as recorder, c_api};

use super::integer;
use crate::lock;
use crate::search::Aim;
use crate::tuning::{Goal, Measure, Plan, Power, Session};

/// How often the first in the queue looks for room. Waking it at each leave would mostly find that
/// the worker who left is back.
const POLL: Duration = Duration::from_micros(500);
/// powercap's counters move every millisecond.
const POWER_WINDOW_NS: u64 = 50_000_000;

/// `weftline_throttle_t`.
pub struct Throttle {
    pub(crate) session: &'static Session,
    inside: AtomicU32,
    queue: Mutex<()>,
    region: u32,
}

impl Throttle {
    /// With a `cap` above 0 it keeps the power beneath that, or where there is no powercap, the plan's
    /// counter. Otherwise it seeks the most items a second.
    pub(crate) fn new(mut plan: Plan, workers: u32, cap: f64) -> Self {
        (plan.knobs, plan.goal) =
            (vec![integer("workers", workers.into(), 1, workers.into())], Goal::Most);
        if cap != 0.0 {
            plan.goal = Goal::Control(Aim::Cap, cap);
            if let Some(power) = Power::find() {
                plan.measure = Measure::Power(power);
            } else if !matches!(plan.measure, Measure::Counter(_)) {
                plan.flaw = Some(
                    "powercap cannot be read here; name a counter that stands in for it".into(),
                );
            }
            if plan.window_ns == 0 {
                plan.window_ns = POWER_WINDOW_NS;
            }
        } else {
            plan.measure = Measure::Time;
        }
        // SAFETY: the name is a C string.
        let region = unsafe { c_api::weftline_region(c"throttled".as_ptr(), std::ptr::null(), 0) };
        c_api::weftline_waits(region);
        Self { session: plan.open(), inside: 0.into(), queue: Mutex::new(()), region }
    }

    fn try_enter(&self) -> bool {
        let limit = (self.session.value(0) as u32).max(1);
        self.inside
            .fetch_update(Relaxed, Relaxed, |inside| (inside < limit).then_some(inside + 1))
            .is_ok()
    }

    pub(crate) fn enter(&self) {
        if self.try_enter() || crate::engine::is_forked() {
            return;
        }
        recorder::contained(|| recorder::enter(self.region));
        let _first = lock(&self.queue);
        while !self.try_enter() {
            recorder::uncancellable(|| std::thread::sleep(POLL));
        }
        recorder::leave(self.region);
    }

    pub(crate) fn leave(&self) {
        recorder::contained(|| self.session.count(1));
        let _ = self.inside.fetch_update(Relaxed, Relaxed, |inside| inside.checked_sub(1));
    }
}
