//! Tuning sessions.

use std::ffi::c_int;

use weftline_recorder::exported;

use super::CPlan;
use crate::tuning::{Session, Trial};

exported! {
    pub unsafe extern "C" fn weftline_tuning_open(
        plan: *const CPlan,
        size: usize,
    ) -> Option<&'static Session> {
        // SAFETY: the caller passes a plan of that size.
        Some(unsafe { CPlan::translate(plan, size) }.open())
    }

    pub unsafe extern "C" fn weftline_tuning_begin(
        session: Option<&Session>,
        values: *mut f64,
    ) -> Trial {
        let Some(session) = session else { return Trial::default() };
        if values.is_null() {
            return session.begin(&mut vec![0.0; session.knobs()]);
        }
        // SAFETY: the caller passes room for a value of each knob.
        session.begin(unsafe { std::slice::from_raw_parts_mut(values, session.knobs()) })
    }

    pub extern "C" fn weftline_tuning_end(session: Option<&Session>, trial: Trial, work: f64) {
        session.inspect(|session| _ = session.end(trial, work));
    }

    pub extern "C" fn weftline_tuning_report(
        session: Option<&Session>,
        trial: Trial,
        objective: f64,
    ) {
        session.inspect(|session| session.report(trial, objective));
    }

    pub extern "C" fn weftline_tuning_count(session: Option<&Session>, items: u64) {
        session.inspect(|session| session.count(items));
    }

    pub extern "C" fn weftline_tuning_value(session: Option<&Session>, knob: u32) -> f64 {
        session.map_or(f64::NAN, |session| session.value(knob as usize))
    }

    pub extern "C" fn weftline_tuning_is_settled(session: Option<&Session>) -> c_int {
        session.is_some_and(Session::is_settled).into()
    }
}
