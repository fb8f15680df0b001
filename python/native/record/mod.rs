//! Records from Python. Outside `weftline run` each function checks its arguments and returns.

mod arguments;
mod holder;
mod library;
mod numbers;
mod open;
mod state;
mod task;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use self::arguments::Arguments;
use self::library::{c_string, preloaded, recording};
pub use self::state::{Span, span};
pub use self::task::Task;

/// Marks this moment, at the caller's line. Keywords become its arguments.
#[pyfunction]
#[pyo3(signature = (name, /, **arguments))]
pub fn instant(name: &Bound<PyString>, arguments: Option<&Bound<PyDict>>) -> PyResult<()> {
    if let Some(library) = recording() {
        let arguments = Arguments::of(library, arguments)?;
        (library.instant)(numbers::region(name.py(), library, &name.to_string_lossy())?);
        arguments.attach(library);
    }
    Ok(())
}

/// Adds arguments to the instant just before, or else to this thread's latest open span.
#[pyfunction]
#[pyo3(signature = (**arguments))]
pub fn attach(arguments: Option<&Bound<PyDict>>) -> PyResult<()> {
    if let Some(library) = recording() {
        Arguments::of(library, arguments)?.attach(library);
    }
    Ok(())
}

/// Records the current value of one of this process's counters.
#[pyfunction]
#[pyo3(signature = (name, value, unit = ""))]
pub fn counter(name: &Bound<PyString>, value: f64, unit: &str) {
    if let Some(library) = recording() {
        (library.count)(numbers::counter(name.py(), library, &name.to_string_lossy(), unit), value);
    }
}

/// Names this thread's timeline.
#[pyfunction]
pub fn name_thread(name: &Bound<PyString>) {
    if let Some(library) = preloaded() {
        // SAFETY: the string outlives the call.
        unsafe { (library.thread_name)(c_string(&name.to_string_lossy()).as_ptr()) }
    }
}

/// Turns recording off for the whole process. A span is recorded, whole, if it began before.
#[pyfunction]
pub fn pause() {
    preloaded().inspect(|library| (library.pause)());
}

/// Turns recording on again.
#[pyfunction]
pub fn resume() {
    preloaded().inspect(|library| (library.resume)());
}

/// Whether the program runs under `weftline run` with recording on.
#[pyfunction]
pub fn is_recording() -> bool {
    recording().is_some()
}

/// Whether the program runs under `weftline run`, with recording on or off.
#[pyfunction]
pub fn is_preloaded() -> bool {
    preloaded().is_some()
}
