//! Activities: tasks that may go to another process and come back, in the manner of X10.
//! `examples/places.rs` is a small runtime that uses this.
//!
//! Each statement is placed at its caller's line, so mark your own `at` and `finish` with
//! `#[track_caller]`. `method` names the function that holds it.

use std::hash::{DefaultHasher, Hasher};
use std::marker::PhantomData;
use std::panic::Location;

use weftline_recorder::c_api;

use crate::backend::{self, c_string};

/// Says that this process is one of `count` places.
pub fn declare(number: u32, count: u32) {
    (backend::get().weftline_place)(number, count)
}

/// Stands for an activity. Send it to where the activity goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(c_api::Ticket);

/// Ends what this thread has begun when it is dropped, and all that it has begun since.
#[derive(Debug)]
#[must_use = "it ends when this is dropped"]
pub struct Mark(u32, PhantomData<*const ()>);

#[track_caller]
fn probe(word: &'static str, method: &'static str) -> u32 {
    let place = Location::caller();
    let key = (std::ptr::from_ref(place).addr(), word.as_ptr().addr(), method.as_ptr().addr());
    backend::remembered(key, || {
        let (class, method) = method.rsplit_once("::").unwrap_or(("", method));
        let texts = [word, class, method, place.file()].map(c_string);
        let [word, class, method, file] = texts.each_ref().map(|text| text.as_ptr());
        // SAFETY: the strings outlive the call.
        unsafe { (backend::get().weftline_probe)(word, class, method, file, place.line()) }
    })
}

fn mark(number: u32) -> Mark {
    Mark(number, PhantomData)
}

/// Creates an activity beneath the one that this thread runs, as `async` does.
#[track_caller]
pub fn spawn(method: &'static str) -> Ticket {
    let probe = probe("async", method);
    Ticket((backend::get().weftline_activity_spawn)(probe))
}

/// Sends the running activity away, as `at` does. Dropping the mark says that it is back.
#[track_caller]
pub fn depart(method: &'static str) -> (Ticket, Mark) {
    let away = mark((backend::get().weftline_activity_depart)(probe("at", method)));
    (Ticket((backend::get().weftline_activity_ticket)()), away)
}

/// Runs `body`, and then `wait`, which must return once all activities created beneath `body` have
/// ended.
#[track_caller]
pub fn finish<T, U>(
    method: &'static str,
    body: impl FnOnce() -> T,
    wait: impl FnOnce(T) -> U,
) -> U {
    let _open = mark((backend::get().weftline_activity_finish)(probe("finish", method)));
    let result = body();
    (backend::get().weftline_activity_await)();
    wait(result)
}

/// Blocks the running activity, as `when` does, until the mark is dropped.
#[track_caller]
pub fn wait(method: &'static str) -> Mark {
    mark((backend::get().weftline_activity_wait)(probe("when", method)))
}

impl Ticket {
    /// Runs a new activity on this thread. Dropping the mark ends it.
    pub fn begin(self) -> Mark {
        mark((backend::get().weftline_activity_begin)(self.0))
    }

    /// Runs an activity that has departed. Dropping the mark sends it back.
    pub fn arrive(self) -> Mark {
        mark((backend::get().weftline_activity_arrive)(self.0))
    }

    /// Notes what is copied of a variable, once the activity is created, sent away or sent back.
    pub fn carries(self, variable: &'static str, bytes: &[u8]) {
        if self.0.task != 0 {
            let memo = (variable.as_ptr().addr(), variable.len(), usize::MAX);
            let key = backend::remembered(memo, || backend::key(variable));
            let mut digest = DefaultHasher::new();
            digest.write(bytes);
            let (size, digest) = (bytes.len() as u64, digest.finish());
            (backend::get().weftline_activity_cargo)(self.0.task, key, size, digest)
        }
    }

    /// For sending.
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.0.task) << 64 | u128::from(self.0.chain)).to_le_bytes()
    }

    /// Undoes [`Ticket::to_bytes`].
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let both = u128::from_le_bytes(bytes);
        Self(c_api::Ticket { task: (both >> 64) as u64, chain: both as u64 })
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        (backend::get().weftline_activity_close)(self.0)
    }
}
