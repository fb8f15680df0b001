//! Tells the tasks that are too short to be worth scheduling, by the lengths of those of their size.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::integer;
use crate::now;
use crate::search::Outcome;
use crate::tuning::{Journal, Plan, apply_overrides};

const USUAL_THRESHOLD_NS: u64 = 50_000;
/// Sizes up to 2 to this power are told apart, and larger ones by their first so many bits.
const BITS: u32 = 6;
const CLASSES: usize = ((u64::BITS - BITS + 2) << (BITS - 1)) as usize;
/// One in so many of the tasks that run directly is timed.
const SAMPLED: u32 = 13;

/// `weftline_grain_t`.
pub struct Grain {
    threshold: u64,
    is_fixed: bool,
    /// The usual length of each class of sizes, or 0.
    lengths: Vec<AtomicU64>,
    /// The classes below this one run directly.
    cutoff: AtomicU64,
    journal: Mutex<(Plan, Journal, u64)>,
}

thread_local!(static DIRECT: Cell<u32> = const { Cell::new(0) });

fn class(size: u64) -> u64 {
    let dropped = (u64::BITS - size.leading_zeros()).saturating_sub(BITS);
    (u64::from(dropped) << (BITS - 1)) + (size >> dropped)
}

/// The least size of a class.
fn floor(class: u64) -> f64 {
    let dropped = (class >> (BITS - 1)).saturating_sub(1);
    (class - (dropped << (BITS - 1))) as f64 * (dropped as f64).exp2()
}

impl Grain {
    pub(crate) fn new(name: String, threshold_ns: u64) -> Self {
        let mut plan = Plan { name, knobs: vec![integer("cutoff", 0, 0, 0)], ..Plan::default() };
        let (is_fixed, start) = (apply_overrides(&mut plan), class(plan.knobs[0].start as u64));
        let journal = Journal::new(&plan);
        let grain = Self {
            threshold: if threshold_ns == 0 { USUAL_THRESHOLD_NS } else { threshold_ns },
            is_fixed,
            lengths: (0..CLASSES).map(|_| 0.into()).collect(),
            cutoff: 0.into(),
            journal: Mutex::new((plan, journal, 0)),
        };
        grain.move_cutoff(start, 0);
        grain
    }

    #[inline]
    pub(crate) fn is_small(&self, size: u64) -> bool {
        class(size) < self.cutoff.load(Relaxed)
    }

    /// The time, or 0 for a task that is not timed.
    #[inline]
    pub(crate) fn begin(&self, size: u64) -> u64 {
        let is_spared = self.is_small(size) && DIRECT.replace((DIRECT.get() + 1) % SAMPLED) != 0;
        if is_spared || self.is_fixed { 0 } else { now() }
    }

    #[inline]
    pub(crate) fn end(&self, size: u64, began: u64) {
        if began != 0 {
            self.note(class(size), now().saturating_sub(began).max(1));
        }
    }

    fn note(&self, class: u64, took: u64) {
        // A task may be held up, but never hurried, so a longer time counts for less.
        let length = match self.lengths[class as usize].load(Relaxed) {
            0 => took,
            usual if took < usual => usual.midpoint(took),
            usual => usual + (took - usual).min(usual).div_ceil(8),
        };
        self.lengths[class as usize].store(length, Relaxed);
        // A task that was scheduled may have had help, so it may take longer when it runs directly.
        match self.cutoff.load(Relaxed) {
            cutoff if class >= cutoff && length < self.threshold => {
                self.move_cutoff(class + 1, length)
            }
            cutoff if class < cutoff && length / 3 > self.threshold => {
                self.move_cutoff(class, length)
            }
            _ => {}
        }
    }

    #[cold]
    fn move_cutoff(&self, cutoff: u64, length: u64) {
        let Ok(mut held) = self.journal.try_lock() else { return };
        let (plan, journal, evaluations) = &mut *held;
        self.cutoff.store(cutoff, Relaxed);
        let (values, strategy) = (vec![floor(cutoff)], "threshold");
        journal.chose(&values);
        if length > 0 {
            journal.measured(plan, length as f64, "ns");
            *evaluations += 1;
        }
        let evaluations = *evaluations;
        journal.reached(
            plan,
            &Outcome { values, strategy, evaluations, settled: true, ..Outcome::default() },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_rise_with_sizes_and_are_within_a_thirtieth_of_them() {
        let mut sizes: Vec<u64> = (0..300).chain((8..64).map(|power| (1 << power) + 77)).collect();
        sizes.push(u64::MAX);
        sizes.sort_unstable();
        assert!(sizes.iter().map(|&size| class(size)).is_sorted());
        for size in sizes {
            let least = floor(class(size));
            assert!(least <= size as f64 && size as f64 - least <= least / 32.0, "{size}");
            assert!((class(size) as usize) < CLASSES);
        }
    }

    #[test]
    fn follows_tasks_that_get_longer() {
        let grain = Grain::new("grain".into(), 1000);
        for (each, expected) in [(100, 9), (1000, 3)] {
            (0..100).flat_map(|_| 1..40).for_each(|size| grain.note(size, size * each));
            assert_eq!((1..40).filter(|&size| grain.is_small(size)).count(), expected);
        }
    }
}
