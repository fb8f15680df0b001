//! Turns one knob so that a measurement stays at a set point, or beneath it.

use super::{Knob, Outcome};

/// The part of an error that one step takes away.
const DAMPING: f64 = 0.4;
/// The longest step, as a part of the knob's range.
const MAX_STEP: f64 = 0.25;
/// A real knob is held this part below a cap.
const MARGIN: f64 = 0.03;
/// For how many measurements a value that passed a cap is not tried again. It doubles each time.
const HOLD_OFF: (u32, u32) = (16, 1024);

/// What an [`IntegralController`] does with its set point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Holds a measurement that rises with the knob.
    HoldRising,
    /// Holds one that falls as the knob rises.
    HoldFalling,
    /// Keeps the knob as high as it can be with a rising measurement beneath the set point.
    Cap,
}

/// An integral controller that learns how strongly the measurement answers the knob.
pub struct IntegralController {
    knob: Knob,
    aim: Aim,
    set_point: f64,
    /// In the unit cube. A knob with steps goes back and forth around it.
    place: f64,
    value: f64,
    /// The measurement's change over the knob's whole range, or 0 before there is one.
    slope: f64,
    /// The latest place and measurement that the slope was learnt from.
    anchor: Option<(f64, f64)>,
    /// The lowest value that has passed the cap, and for how long it is still avoided.
    barred: (f64, u32),
    hold_off: u32,
    /// By how much that value passed it, and then, how much more it takes than the one below.
    excess: f64,
    rise: Option<f64>,
    /// The first measurement, and a running mean of the latest.
    measured: Option<(f64, f64)>,
    steps: u64,
}

impl IntegralController {
    /// The knob must be one that a [`Space`](super::Space) takes.
    pub fn new(knob: Knob, aim: Aim, set_point: f64) -> Self {
        let (place, barred, hold_off) = (knob.place(knob.start), (f64::INFINITY, 0), HOLD_OFF.0);
        let value = if knob.holds(knob.start) { knob.start } else { knob.value(place) };
        Self {
            knob,
            aim,
            set_point,
            place,
            value,
            slope: 0.0,
            anchor: None,
            barred,
            hold_off,
            excess: 0.0,
            rise: None,
            measured: None,
            steps: 0,
        }
    }

    /// The value to use now.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Its baseline is the first measurement, and its objective a running mean of the latest.
    pub fn outcome(&self) -> Outcome {
        let (baseline, objective) = self.measured.unzip();
        let (values, evaluations, strategy) = (vec![self.value], self.steps, "feedback");
        Outcome { values, objective, baseline, evaluations, strategy, ..Outcome::default() }
    }

    /// Takes a finite measurement of the value.
    pub fn tell(&mut self, measured: f64) {
        let (first, mean) = self.measured.unwrap_or((measured, measured));
        (self.measured, self.steps) =
            (Some((first, mean + (measured - mean) / 4.0)), self.steps + 1);
        let sign = if self.aim == Aim::HoldFalling { -1.0 } else { 1.0 };
        self.learn_slope(sign * measured);
        let has_steps = self.knob.levels().is_some();
        let margin = if self.aim == Aim::Cap && !has_steps { MARGIN } else { 0.0 };
        let error = sign * (self.set_point - margin * self.set_point.abs() - measured);
        let step = (DAMPING * error / self.slope).clamp(-MAX_STEP, MAX_STEP);
        if self.aim == Aim::Cap && has_steps {
            return self.step_beneath_cap(error, step);
        }
        self.place = (self.place + step).clamp(0.0, 1.0);
        self.value = self.knob.value(self.place);
    }

    fn learn_slope(&mut self, measured: f64) {
        let here = self.knob.place(self.value);
        let Some((place, before)) = self.anchor else {
            self.slope = measured.abs().max(self.set_point.abs()).max(f64::MIN_POSITIVE) * 2.0;
            return self.anchor = Some((here, measured));
        };
        // Over a short distance noise outweighs the answer, and a change of load may at any.
        if (here - place).abs() > 0.05 {
            let seen = (measured - before) / (here - place);
            self.slope = seen.clamp(self.slope / 1.25, self.slope * 4.0);
            self.anchor = Some((here, measured));
        }
    }

    /// Going back and forth would pass the cap half of the time.
    fn step_beneath_cap(&mut self, room: f64, step: f64) {
        self.barred.1 = self.barred.1.saturating_sub(1);
        if room >= 0.0 && self.value >= self.barred.0 {
            self.barred.0 = f64::INFINITY;
        }
        if room < 0.0 {
            let is_again = self.barred.0 == self.value;
            self.hold_off = if is_again { (2 * self.hold_off).min(HOLD_OFF.1) } else { HOLD_OFF.0 };
            (self.barred, self.excess, self.rise) = ((self.value, self.hold_off), -room, None);
            self.value = self.knob.moved(self.value, step.min(-f64::EPSILON));
            return;
        }
        let higher = self.knob.moved(self.value, step.max(f64::EPSILON));
        let next = self.knob.moved(self.value, f64::EPSILON);
        if next < self.barred.0 {
            self.value = if higher < self.barred.0 { higher } else { next };
        } else if self.barred.1 == 0 || room > 2.0 * *self.rise.get_or_insert(self.excess + room) {
            (self.value, self.barred.1) = (next, 0);
        }
    }
}
