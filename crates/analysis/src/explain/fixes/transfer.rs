//! `transfer`: a thread stays in a call after its own wait is over, and others wait for it.
//!
//! How much of that time a fix saves depends on the network, so the gain is that of saving all of it.

use super::{Diagnosis, capital};
use crate::explain::case::Case;
use crate::units::time;

pub fn diagnose(case: &Case) -> Diagnosis {
    let message = format!(
        "{} spends up to {} moving data in {}. {}",
        capital(&case.who),
        time(case.times.late as u64),
        case.code.phrase(),
        case.waiting()
    );
    let advice = "Send less data, or overlap the transfer with work through non-blocking calls.";
    let gain = case.gain(case.replay.remove());
    Diagnosis { gain, is_bound: true, ..Diagnosis::new(case, "transfer", message, advice) }
}
