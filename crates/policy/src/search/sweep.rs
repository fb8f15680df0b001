//! The strategies that learn nothing as they go.

use super::space::{Knob, Space};
use super::trial_log::TrialLog;

/// How many evenly spread values of a real range are swept.
const REAL_LEVELS: u64 = 9;
/// How many settings may be measured at once.
const BATCH: usize = 8;

fn levels(knob: &Knob) -> u64 {
    knob.levels().unwrap_or(REAL_LEVELS)
}

/// How many settings [`exhaustive`] goes through.
pub fn size(space: &Space) -> f64 {
    space.knobs().iter().map(|knob| levels(knob) as f64).product()
}

pub async fn exhaustive(log: &TrialLog) {
    let space = log.space();
    let setting = |mut index: u64| {
        let value = |knob: &Knob| {
            let level = index % levels(knob);
            index /= levels(knob);
            match knob.levels() {
                Some(_) => knob.level(level),
                None => knob.value(level as f64 / (REAL_LEVELS - 1) as f64),
            }
        };
        log.notes().setting(space.knobs().iter().map(value).collect())
    };
    let size = size(&space) as u64;
    for first in (0..size).step_by(BATCH) {
        log.measure(&(first..size).take(BATCH).map(setting).collect::<Vec<_>>()).await;
    }
}

pub async fn random(log: &TrialLog, budget: usize) {
    let knobs = log.space().knobs().len();
    // Settings that are known or refused cost nothing, so there are more draws than the budget.
    for _ in 0..budget {
        let draw = |_| {
            let notes = &mut *log.notes();
            let places: Vec<f64> = (0..knobs).map(|_| notes.random.unit()).collect();
            notes.setting_at(&places)
        };
        log.measure(&(0..BATCH).map(draw).collect::<Vec<_>>()).await;
    }
}
