//! Hill climbing, one knob at a time, with a stride that shrinks.

use super::space::Knob;
use super::trial_log::{Setting, TrialLog};

/// The shortest stride, as a part of a knob's range.
pub const FINEST: f64 = 1.0 / 128.0;
/// Noise can lead in a circle of known settings, which no budget ends.
const MAX_MOVES: usize = 1000;

fn neighbours(knob: &Knob, value: f64, stride: f64) -> Vec<f64> {
    let mut values = match knob.levels() {
        Some(levels) if knob.is_choice() => (0..levels).map(|it| knob.level(it)).collect(),
        _ => vec![knob.moved(value, stride), knob.moved(value, -stride)],
    };
    values.retain(|&other| other != value);
    values
}

pub async fn climb(log: &TrialLog, from: Setting, mut stride: f64) {
    let space = log.space();
    let mut here = {
        let notes = &mut *log.notes();
        notes.setting_at(&notes.tried[from].places.clone())
    };
    for _ in 0..MAX_MOVES {
        let before = here;
        for (index, knob) in space.knobs().iter().enumerate() {
            let mut values = log.notes().tried[here].values.clone();
            for value in neighbours(knob, values[index], stride) {
                values[index] = value;
                let next = log.notes().setting(values.clone());
                if log.beats(next, here).await {
                    here = next;
                    if !knob.is_choice() {
                        break;
                    }
                }
            }
        }
        if here == before {
            stride /= 2.0;
        }
        if stride < FINEST {
            return;
        }
    }
}
