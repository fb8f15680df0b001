//! Simulated annealing.

use super::trial_log::TrialLog;

/// In scores: at first a setting that is 50% worse is often taken, and at last none but noise.
const TEMPERATURES: (f64, f64) = (0.5, 0.005);
/// As parts of a knob's range.
const STRIDES: (f64, f64) = (0.4, 0.02);
/// How many moves are made for each measurement of the budget, since known settings are free.
const MOVES: usize = 4;

pub async fn anneal(log: &TrialLog, budget: usize) {
    let (space, mut here) = (log.space(), 0);
    for moves in 0..budget.saturating_mul(MOVES) {
        let progress = log.notes().evaluations.max(moves / MOVES) as f64 / budget as f64;
        let cooled = |(first, last): (f64, f64)| first * (last / first).powf(progress);
        let next = {
            let notes = &mut *log.notes();
            let mut values = space.values(&notes.tried[here].places);
            let surely = notes.random.below(values.len());
            for (index, (knob, value)) in space.knobs().iter().zip(&mut values).enumerate() {
                if index == surely || notes.random.below(space.knobs().len()) == 0 {
                    *value = match knob.is_choice() {
                        true => knob.value(notes.random.unit()),
                        false => knob.moved(*value, notes.random.normal() * cooled(STRIDES)),
                    };
                }
            }
            notes.setting(values)
        };
        let is_better = log.beats(next, here).await;
        let notes = &mut *log.notes();
        let loss = notes.score(next) - notes.score(here);
        if is_better || notes.random.unit() < (-loss / cooled(TEMPERATURES)).exp() {
            here = next;
        }
    }
}
