//! Policies, custom events and the global view.

use std::ffi::{c_char, c_void};
use std::slice;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use weftline_recorder::exported;
use weftline_recorder::triggers::{self, Event, on};

use super::{Callback, Global, Reduced, Releaser, string};
use crate::engine::{self, Policy};
use crate::{lock, report};

/// How many values a global view may have.
const MAX_VALUES: u32 = 1 << 16;

exported! {
    pub unsafe extern "C" fn weftline_policy_add(
        name: *const c_char,
        kinds: u32,
        subject: u32,
        period: u64,
        callback: Option<Callback>,
        data: *mut c_void,
        release: Option<Releaser>,
    ) -> u64 {
        // SAFETY: the caller passes a C string.
        let name = unsafe { string(name) };
        let Some(callback) = callback else {
            report(&format!("The policy \"{name}\" was not added: its callback is NULL."));
            return 0;
        };
        engine::add(Policy { name, kinds, subject, period, callback, data, release })
    }

    pub extern "C" fn weftline_policy_remove(policy: u64) {
        engine::remove(policy);
    }

    pub unsafe extern "C" fn weftline_event(name: *const c_char) -> u32 {
        static NUMBERS: Mutex<Option<FxHashMap<String, u32>>> = Mutex::new(None);
        let mut numbers = lock(&NUMBERS);
        let numbers = numbers.get_or_insert_default();
        let next = numbers.len() as u32 + 1;
        // SAFETY: the caller passes a C string.
        *numbers.entry(unsafe { string(name) }).or_insert(next)
    }

    pub extern "C" fn weftline_trigger(event: u32, value: f64, data: *mut c_void) {
        if triggers::is_wanted(on::CUSTOM) {
            engine::fire(&Event { subject: event, value, data, ..Event::of(on::CUSTOM) });
        }
    }

    pub extern "C" fn weftline_global(count: u32) -> Option<&'static Global> {
        if count > MAX_VALUES {
            report(&format!("A global view takes at most {MAX_VALUES} values, not {count}."));
        }
        (count <= MAX_VALUES).then(|| Global::open(count as usize))
    }

    pub unsafe extern "C" fn weftline_global_exchange(
        view: Option<&Global>,
        own: *const f64,
        all: *mut Reduced,
    ) -> u64 {
        let Some(view) = view.filter(|_| !engine::is_forked()) else { return 0 };
        // SAFETY: each is null, or has an item for each of the view's values.
        unsafe {
            let own = (!own.is_null()).then(|| slice::from_raw_parts(own, view.count()));
            let all = (!all.is_null()).then(|| slice::from_raw_parts_mut(all, view.count()));
            view.exchange(own, all.unwrap_or_default())
        }
    }
}
