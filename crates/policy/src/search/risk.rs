//! Guesses how slow a setting may be before it is tried.

use super::scouting::STEP;
use super::trial_log::{Notes, Setting, Tried};

/// Across a whole range, a pace is taken to grow by at least and at most so many times that of the program's own values,
const STEEPNESS: (f64, f64) = (0.25, 8.0);
/// but the guess for any distance is at most this many.
const FARTHEST: f64 = 3.0;
/// Only this many of the latest settings count.
const LATEST: usize = 64;

pub struct Risk<'a> {
    /// The pace of the program's own values.
    pub own: f64,
    /// How far the deviation of one trial passes the usual, as a part of that.
    pub noise: f64,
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
        // Steps that have changed little show a gentle slope.
        let start = &notes.tried[0];
        let slope = |other: &Tried| {
            let rise = ((self.pace)(other.cost) - (self.pace)(start.cost)).abs() / self.own
                - 3.0 * self.noise;
            let squares = start.places.iter().zip(&other.places).map(|(a, b)| (a - b).powi(2));
            2.0 * rise / squares.sum::<f64>().sqrt().max(STEP)
        };
        let steepness = known.clone().map(slope).fold(STEEPNESS.0, f64::max).min(STEEPNESS.1);
        let from = |other: &Tried| {
            // Around an optimum the slope itself grows with the distance.
            let distance = distance_beyond_a_step(notes, other, new);
            let far = steepness * distance * (1.0 + 0.5 * distance / STEP);
            (self.pace)(other.cost) + self.own * far.min(FARTHEST)
        };
        known.clone().map(from).reduce(f64::min).unwrap_or(self.own)
    }
}

/// In the unit cube. One step must be free, or it would never be taken.
fn distance_beyond_a_step(notes: &Notes, from: &Tried, to: &Tried) -> f64 {
    let axes = notes.space.knobs().iter().zip(from.places.iter().zip(&to.places));
    let squares = axes.filter(|it| !it.0.is_choice()).map(|(knob, (&from, &to))| {
        let step = knob.place(knob.moved(knob.value(from), STEP.copysign(to - from))) - from;
        ((to - from).abs() - step.abs() - 1e-9).max(0.0).powi(2)
    });
    squares.sum::<f64>().sqrt()
}
