//! Takes small steps from the start, before a strategy looks far.
//!
//! Near good values such steps lose little. Near poor ones they gain what pays for the search.

use super::duel::lead;
use super::trial_log::{Setting, TrialLog};

/// The first step, as a part of a knob's range. It doubles while steps gain.
pub const STEP: f64 = 0.0625;
/// It ends at this gain.
const ENOUGH: f64 = 0.35;

pub async fn scout(log: &TrialLog) {
    let (space, mut here): (_, Setting) = (log.space(), 0);
    let cost = |setting: Setting| log.notes().tried[setting].cost;
    for (index, knob) in space.knobs().iter().enumerate() {
        let inward = if log.notes().tried[here].places[index] > 0.5 { -STEP } else { STEP };
        let before = here;
        for mut stride in [inward, -inward] {
            while lead(cost(here), cost(0)) < ENOUGH {
                let mut values = space.values(&log.notes().tried[here].places);
                values[index] = knob.moved(values[index], stride);
                let next = log.notes().setting(values);
                log.measure(&[next]).await;
                let noise = log.notes().noise();
                if lead(cost(next), cost(here)) <= noise {
                    break;
                }
                (here, stride) = (next, 2.0 * stride);
            }
            if here != before {
                break;
            }
        }
    }
}
