//! Timers as spans.

use std::cell::RefCell;
use std::ffi::{CStr, CString};

use rustc_hash::FxHashMap;
use weftline_recorder::{self as recorder, c_api};

/// How many names and running timers a thread remembers.
const MOST: usize = 4096;

#[derive(Default)]
struct Thread {
    /// Spares the recorder's lock where timers are started by name.
    regions: FxHashMap<CString, u32>,
    running: Vec<u32>,
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

/// `None` in a signal handler that interrupted us, and once the thread's destructors have run.
fn with<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    THREAD.try_with(|thread| Some(work(&mut *thread.try_borrow_mut().ok()?))).ok()?
}

/// Splits TAU's form of a function's name: `solve [{grid.c} {12}]`, or with `{12,0}` and more.
fn split(name: &str) -> Option<(&str, &str, u32)> {
    let (function, place) = name.strip_suffix("}]")?.rsplit_once(" [{")?;
    let (file, lines) = place.split_once("} {")?;
    Some((function, file, lines.split([',', '}']).next()?.parse().ok()?))
}

fn define(name: &CStr) -> u32 {
    let parts = name.to_str().ok().and_then(split);
    let parts = parts.and_then(|(name, file, line)| {
        Some((CString::new(name).ok()?, CString::new(file).ok()?, line))
    });
    let (name, file, line) = parts.unwrap_or_else(|| (name.into(), CString::default(), 0));
    // SAFETY: both are C strings.
    unsafe { c_api::weftline_region(name.as_ptr(), file.as_ptr(), line) }
}

/// The region of the timer with this name.
pub fn named(name: &CStr) -> u32 {
    let known = with(|Thread { regions, .. }| {
        regions.get(name).copied().unwrap_or_else(|| {
            if regions.len() >= MOST {
                regions.clear();
            }
            *regions.entry(name.into()).or_insert(define(name))
        })
    });
    known.unwrap_or_else(|| define(name))
}

pub fn start(region: u32) {
    with(|Thread { running, .. }| {
        if running.len() >= MOST {
            running.drain(..MOST / 2);
        }
        running.push(region);
    });
    recorder::enter(region);
}

pub fn stop(region: u32) {
    recorder::leave(region);
    with(|Thread { running, .. }| {
        running.iter().rposition(|&other| other == region).map(|index| running.remove(index))
    });
}

pub fn stop_latest() {
    if let Some(region) = with(|thread| thread.running.pop()).flatten() {
        recorder::leave(region);
    }
}
