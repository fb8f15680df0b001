//! The values that are used whenever nothing else is being tried, and what they have cost of late.

use super::duel::lead;
use super::trial_log::{USUAL_NOISE, typical};

/// How many of its costs count.
const COSTS: usize = 16;
/// How many comparisons with the program's own values do.
const SPEED_UPS: usize = 6;

pub struct Champion {
    pub values: Vec<f64>,
    /// Whether they are the program's own.
    pub is_own: bool,
    /// The oldest first.
    pub costs: Vec<f64>,
    /// The usual one.
    pub cost: f64,
    /// The deviation of one, as a part of it.
    pub noise: f64,
    /// How many times as good it was as the program's own values, in each comparison.
    speed_ups: Vec<f64>,
}

fn keep_last(list: &mut Vec<f64>, value: f64, most: usize) {
    list.push(value);
    list.drain(..list.len().saturating_sub(most));
}

impl Champion {
    pub fn new(values: Vec<f64>, is_own: bool, noise: f64) -> Self {
        Self {
            values,
            is_own,
            costs: Vec::new(),
            cost: f64::INFINITY,
            noise,
            speed_ups: Vec::new(),
        }
    }

    pub fn add(&mut self, cost: f64) {
        keep_last(&mut self.costs, cost, COSTS);
        let mut steps = Vec::from_iter(self.costs.windows(2).map(|it| lead(it[0], it[1]).abs()));
        if let (count @ 1.., middle) = (steps.len(), steps.len() / 2) {
            // For normal noise, the median step is 0.954 deviations.
            let seen = *steps.select_nth_unstable_by(middle, f64::total_cmp).1 / 0.954;
            let trust = (count as f64 / 8.0).min(1.0);
            self.noise = trust * seen + (1.0 - trust) * self.noise.max(USUAL_NOISE);
        }
        self.cost = typical(&self.costs, self.noise);
    }

    /// How far its noise passes what a quiet machine has.
    pub fn excess_noise(&self) -> f64 {
        (self.noise - 2.0 * USUAL_NOISE).max(0.0)
    }

    pub fn last_cost(&self) -> f64 {
        self.costs.last().copied().unwrap_or(f64::INFINITY)
    }

    pub fn add_speed_up(&mut self, speed_up: f64) {
        if speed_up.is_normal() && speed_up > 0.0 {
            keep_last(&mut self.speed_ups, speed_up, SPEED_UPS);
        }
    }

    /// The workload has changed, so the earlier comparisons say little.
    pub fn forget_speed_ups(&mut self) {
        self.speed_ups.drain(..self.speed_ups.len().saturating_sub(1));
    }

    /// With its standard error.
    pub fn speed_up(&self) -> (f64, f64) {
        if self.speed_ups.is_empty() {
            return (1.0, 0.0);
        }
        let (mean, count) = (typical(&self.speed_ups, self.noise), self.speed_ups.len() as f64);
        let squares: f64 = self.speed_ups.iter().map(|it| (it - mean).powi(2)).sum();
        (mean, (squares + 1.5 * (mean * self.noise).powi(2)).sqrt() / count)
    }
}
