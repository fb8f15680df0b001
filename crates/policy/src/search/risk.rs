//! Guesses how slow a setting may be before it is tried.

use super::scouting::STEP;
use super::trial_log::{Notes, Setting, Tried};

/// Across a whole range, a pace may grow by this many times that of the program's own values,
const STEEPNESS: f64 = 8.0;
/// but the guess for any distance is at most this many.
const FARTHEST: f64 = 3.0;
/// Only this many of the latest settings count.
const LATEST: usize = 64;

pub struct Risk<'a> {
    /// The pace of the program's own values.
    pub own: f64,
    /// The pace that a cost stands for.
    pub pace: &'a dyn Fn(f64) -> f64,
    /// The knob that is a number of threads.
    pub threads: Option<usize>,
    /// Whether any setting may be far slower than all that are known. It is not if the caller has left such out.
    pub is_cautious: bool,
}

impl Risk<'_> {
    /// How many times as many threads the program itself has.
    pub fn fewer_threads(&self, notes: &Notes, tried: &Tried) -> f64 {
        self.threads
            .map_or(1.0, |knob| (notes.space.knobs()[knob].start / tried.values[knob]).max(1.0))
    }

    pub fn feared_pace(&self, notes: &Notes, setting: Setting) -> f64 {
        let new = &notes.tried[setting];
        if !new.costs.is_empty() {
            return (self.pace)(new.cost);
        }
        let known = notes.tried.iter().rev().filter(|it| it.cost.is_finite()).take(LATEST);
        if !self.is_cautious {
            let paces = known.map(|it| (self.pace)(it.cost) / self.fewer_threads(notes, it));
            return paces.fold(self.own, f64::max) * self.fewer_threads(notes, new);
        }
        let from = |other: &Tried| {
            // The smallest step that a knob has must be free, or it would never be taken.
            let axes = notes.space.knobs().iter().zip(new.places.iter().zip(&other.places));
            let squares = axes.filter(|it| !it.0.is_choice()).map(|(knob, (a, b))| {
                let free = knob.levels().map_or(0.0, |it| (it as f64).recip()) + STEP;
                ((a - b).abs() - free).max(0.0).powi(2)
            });
            (self.pace)(other.cost)
                + self.own * (STEEPNESS * squares.sum::<f64>().sqrt()).min(FARTHEST)
        };
        known.map(from).reduce(f64::min).unwrap_or(self.own)
    }
}
