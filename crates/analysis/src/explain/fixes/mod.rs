//! The causes that a delay can have, a file for each, with the fix and the replay of that fix.

mod gil;
mod imbalance;
mod lock;
mod ordering;
mod serial;
mod straggler;
mod transfer;

use weftline_model::Reason;
use weftline_store::Result;

use super::case::Case;
use super::groups::Family;

pub struct Diagnosis {
    pub cause: &'static str,
    /// The class of the waiting that the fix is about.
    pub reason: Reason,
    pub gain: u64,
    pub is_bound: bool,
    pub message: String,
    pub advice: String,
    pub patterns: Vec<&'static str>,
}

impl Diagnosis {
    /// One whose fix spreads the work.
    fn new(case: &Case, cause: &'static str, message: String, advice: &str) -> Self {
        let (reason, gain, advice) = (case.group.reason, case.spread, advice.into());
        Self { cause, reason, gain, is_bound: false, message, advice, patterns: Vec::new() }
    }
}

fn capital(text: &str) -> String {
    text[..1].to_uppercase() + &text[1..]
}

pub fn diagnose(case: &Case) -> Result<Diagnosis> {
    match case.group.family {
        Family::Transfer => Ok(transfer::diagnose(case)),
        Family::Gil => Ok(gil::diagnose(case)),
        Family::Turns => Ok(serial::turns(case)),
        Family::Lock => lock::diagnose(case),
        Family::Work | Family::Io => {
            let special = ordering::diagnose(case)
                .or_else(|| straggler::diagnose(case))
                .or_else(|| serial::diagnose(case));
            special.map_or_else(|| imbalance::diagnose(case), Ok)
        }
    }
}
