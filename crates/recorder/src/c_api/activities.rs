//! The functions for places and activities.

use std::ffi::c_char;

use super::bytes;
use crate::activities;
pub use crate::activities::Ticket;
use crate::exported;

exported! {
    pub extern "C" fn weftline_place(number: u32, count: u32) {
        activities::place(number, count, b"place", true);
    }

    pub unsafe extern "C" fn weftline_probe(
        word: *const c_char,
        type_name: *const c_char,
        method: *const c_char,
        file: *const c_char,
        line: u32,
    ) -> u32 {
        // SAFETY: the caller passes C strings.
        activities::probe([word, type_name, method, file].map(|text| unsafe { bytes(text) }), line)
    }

    pub extern "C" fn weftline_activity_spawn(probe: u32) -> Ticket {
        activities::spawn(probe, false)
    }

    pub extern "C" fn weftline_activity_begin(ticket: Ticket) -> u32 {
        activities::begin(ticket)
    }

    pub extern "C" fn weftline_activity_depart(probe: u32) -> u32 {
        activities::depart(probe)
    }

    pub extern "C" fn weftline_activity_ticket() -> Ticket {
        activities::ticket()
    }

    pub extern "C" fn weftline_activity_arrive(ticket: Ticket) -> u32 {
        activities::arrive(ticket)
    }

    pub extern "C" fn weftline_activity_cargo(task: u64, key: u32, bytes: u64, digest: u64) {
        activities::cargo(task, key, bytes, digest);
    }

    pub extern "C" fn weftline_activity_finish(probe: u32) -> u32 {
        activities::begin_finish(probe)
    }

    pub extern "C" fn weftline_activity_await() {
        activities::await_finish();
    }

    pub extern "C" fn weftline_activity_wait(probe: u32) -> u32 {
        activities::wait(probe)
    }

    pub extern "C" fn weftline_activity_close(mark: u32) {
        activities::close(mark);
    }
}
