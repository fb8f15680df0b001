//! The policies that are ready to use.

use std::ffi::{c_char, c_int};

use weftline_recorder::exported;

use super::{CPlan, Grain, Throttle, string};
use crate::ready;
use crate::tuning::Session;

exported! {
    pub unsafe extern "C" fn weftline_throttle_open(
        plan: *const CPlan,
        size: usize,
        workers: u32,
        cap: f64,
    ) -> Option<&'static Throttle> {
        // SAFETY: the caller passes a plan of that size.
        let plan = unsafe { CPlan::translate(plan, size) };
        Some(Box::leak(Box::new(Throttle::new(plan, workers, cap))))
    }

    pub extern "C" fn weftline_throttle_enter(throttle: Option<&Throttle>) {
        throttle.inspect(|throttle| throttle.enter());
    }

    pub extern "C" fn weftline_throttle_leave(throttle: Option<&Throttle>) {
        throttle.inspect(|throttle| throttle.leave());
    }

    pub extern "C" fn weftline_throttle_tuning(
        throttle: Option<&Throttle>,
    ) -> Option<&'static Session> {
        throttle.map(|throttle| throttle.session)
    }

    pub unsafe extern "C" fn weftline_chunking_open(
        plan: *const CPlan,
        size: usize,
        items: u64,
        start: u64,
    ) -> Option<&'static Session> {
        // SAFETY: the caller passes a plan of that size.
        Some(ready::chunking(unsafe { CPlan::translate(plan, size) }, items, start))
    }

    pub unsafe extern "C" fn weftline_coalescing_open(
        plan: *const CPlan,
        size: usize,
        most: u64,
        longest_hold_ns: u64,
    ) -> Option<&'static Session> {
        // SAFETY: as above.
        Some(ready::coalescing(unsafe { CPlan::translate(plan, size) }, most, longest_hold_ns))
    }

    pub extern "C" fn weftline_coalescing_is_due(
        session: Option<&Session>,
        held: u64,
        since: u64,
    ) -> c_int {
        session.map_or(held > 0, |session| ready::is_due(session, held, since)).into()
    }

    pub extern "C" fn weftline_now() -> u64 {
        crate::now()
    }

    pub unsafe extern "C" fn weftline_grain(
        name: *const c_char,
        threshold_ns: u64,
    ) -> Option<&'static Grain> {
        // SAFETY: the caller passes a C string.
        Some(Box::leak(Box::new(Grain::new(unsafe { string(name) }, threshold_ns))))
    }

    pub extern "C" fn weftline_grain_is_small(grain: Option<&Grain>, size: u64) -> c_int {
        grain.is_some_and(|grain| grain.is_small(size)).into()
    }

    pub extern "C" fn weftline_grain_begin(grain: Option<&Grain>, size: u64) -> u64 {
        grain.map_or(0, |grain| grain.begin(size))
    }

    pub extern "C" fn weftline_grain_end(grain: Option<&Grain>, size: u64, began: u64) {
        grain.inspect(|grain| grain.end(size, began));
    }
}
