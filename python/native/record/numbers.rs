//! Remembers the recorder's numbers for names, since asking for one takes its lock.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{ffi, intern};
use rustc_hash::FxHashMap;

use super::library::{Library, c_string};

/// More than the recorder has room for. Beyond it all are forgotten, so that a program that makes
/// up names or code without end does not grow.
const MAX_NUMBERS: usize = 1 << 16;

type ByName<T> = FxHashMap<Box<str>, T>;

#[derive(Default)]
struct Numbers {
    /// By the address of a code object, and the instruction in it.
    regions: FxHashMap<(usize, i64), ByName<u32>>,
    /// Those code objects, so that no other takes an address over.
    codes: Vec<Py<PyAny>>,
    keys: ByName<u32>,
    /// By unit, then by name.
    counters: ByName<ByName<u32>>,
    count: usize,
}

/// No Python code runs while this is held, so the GIL stays put, and nobody waits or forks.
fn numbers(_: Python) -> MutexGuard<'static, Numbers> {
    static NUMBERS: LazyLock<Mutex<Numbers>> = LazyLock::new(Mutex::default);
    NUMBERS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cold]
fn remember(py: Python, number: u32, insert: impl FnOnce(&mut Numbers)) -> u32 {
    let mut numbers = numbers(py);
    let forgotten = (numbers.count >= MAX_NUMBERS).then(|| std::mem::take(&mut *numbers));
    numbers.count += 1;
    insert(&mut numbers);
    drop(numbers);
    // Freeing a code object can run Python code.
    drop(forgotten);
    number
}

fn define_region(library: &Library, name: &str, file: &str, line: u32) -> u32 {
    // SAFETY: the strings outlive the call.
    unsafe { (library.region)(c_string(name).as_ptr(), c_string(file).as_ptr(), line) }
}

/// The region of this name at the line of Python that called.
#[inline]
pub fn region(py: Python, library: &Library, name: &str) -> PyResult<u32> {
    // SAFETY: this thread is attached, and the result is null or a borrowed frame.
    let frame = unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) };
    let Some(frame) = frame else { return Ok(define_region(library, name, "", 0)) };
    // SAFETY: it is a frame, and the result is a new reference that is never null.
    let code =
        unsafe { Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast()) };
    // Finding the line would take as long as the code before it is.
    let place = (code.as_ptr().addr(), frame.getattr(intern!(py, "f_lasti"))?.extract()?);
    if let Some(&number) = numbers(py).regions.get(&place).and_then(|names| names.get(name)) {
        return Ok(number);
    }
    let file = code.getattr("co_filename")?.cast_into::<PyString>()?;
    let line = frame.getattr("f_lineno")?.extract().unwrap_or(0);
    let number = define_region(library, name, &file.to_string_lossy(), line);
    Ok(remember(py, number, |numbers| {
        numbers.regions.entry(place).or_default().insert(name.into(), number);
        numbers.codes.push(code.unbind());
    }))
}

/// The number of an argument's name.
pub fn key(py: Python, library: &Library, name: &str) -> u32 {
    if let Some(&number) = numbers(py).keys.get(name) {
        return number;
    }
    // SAFETY: the string outlives the call.
    let number = unsafe { (library.key)(c_string(name).as_ptr()) };
    remember(py, number, |numbers| _ = numbers.keys.insert(name.into(), number))
}

/// The number of a counter.
pub fn counter(py: Python, library: &Library, name: &str, unit: &str) -> u32 {
    if let Some(&number) = numbers(py).counters.get(unit).and_then(|names| names.get(name)) {
        return number;
    }
    // SAFETY: the strings outlive the call.
    let number = unsafe { (library.counter)(c_string(name).as_ptr(), c_string(unit).as_ptr()) };
    remember(py, number, |numbers| {
        numbers.counters.entry(unit.into()).or_default().insert(name.into(), number);
    })
}
