//! Finds the policies that are slow.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use weftline_recorder::triggers::on;

use super::Policy;
use crate::report;

/// Of a thread's calls after its first few, one in so many is timed. A prime hits every policy.
const SAMPLED: u32 = 127;
const ONCE: u32 = on::START_UP | on::SHUTDOWN;
/// What an event's policy may take, and what is too long even once.
const LIMITS: (u64, u64) = (1_000_000, 1_000_000_000);

#[derive(Default)]
pub struct Pace {
    timed: AtomicU64,
    slow: AtomicU64,
    is_reported: AtomicBool,
    has_failed: AtomicBool,
}

impl Pace {
    #[inline(always)]
    pub fn is_timed(kind: u32, calls_before: u32) -> bool {
        kind & (ONCE | on::PERIOD) != 0
            || calls_before < SAMPLED
            || calls_before.is_multiple_of(SAMPLED)
    }

    /// A thread may lose its core in any policy, so a few slow calls prove nothing.
    pub fn note(&self, policy: &Policy, kind: u32, took: u64) {
        let (limit, advice) = match kind {
            on::PERIOD => (policy.period.max(LIMITS.0), "give it a longer period"),
            _ if kind & ONCE != 0 => (LIMITS.1, "let it do less"),
            _ => (LIMITS.0, "move its work to a periodic policy"),
        };
        let timed = self.timed.fetch_add(1, Relaxed) + 1;
        if took <= limit {
            return;
        }
        let slow = self.slow.fetch_add(1, Relaxed) + 1;
        let is_sure = took > LIMITS.1 || (slow >= 3 && 4 * slow >= timed);
        if is_sure && !self.is_reported.swap(true, Relaxed) {
            let [took, limit] = [took, limit].map(Duration::from_nanos);
            report(&format!(
                "The policy \"{}\" is slow: a call took {took:.1?}, where {limit:.1?} is the most \
                 that it should; {advice}.",
                policy.name
            ));
        }
    }

    pub fn is_first_failure(&self) -> bool {
        !self.has_failed.swap(true, Relaxed)
    }
}
