//! `gil`: Python's threads take turns, since only one of them can run Python code at a time.
//!
//! Processes and native code each have costs of their own, so the gain is a bound.

use weftline_model::Reason;

use super::Diagnosis;
use crate::explain::case::Case;
use crate::units::time;

pub fn diagnose(case: &Case) -> Diagnosis {
    let message = format!(
        "Threads take turns at Python's GIL in {}, so only one of them runs at a time. That leaves {} of their time unused.",
        case.what,
        time(case.group.cost as u64)
    );
    let advice = "Run that work in processes, as with ProcessPoolExecutor, or in native code that releases the GIL.";
    Diagnosis {
        reason: Reason::Lock,
        is_bound: true,
        ..Diagnosis::new(case, "gil", message, advice)
    }
}
