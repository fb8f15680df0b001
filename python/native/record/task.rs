//! One call of a decorated generator or coroutine, which runs in pieces.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use super::Span;
use super::library::preloaded;
use super::open::{self, Open};

/// `WEFTLINE_DETACHED`: no join of the program's runtime awaits it.
const DETACHED: u32 = 1;

/// A task whose type is a span's region. Each `with` is one run of it.
#[pyclass(frozen, module = "weftline._native")]
pub struct Task {
    /// 0 if it is not recorded, which the recorder ignores.
    #[pyo3(get)]
    id: u64,
    span: Py<Span>,
    started: AtomicBool,
    /// The spans that it is in while it is suspended.
    carried: Mutex<Vec<Open>>,
}

#[pymethods]
impl Task {
    /// Parent 0 is the task that this thread runs.
    #[new]
    fn new(span: Py<Span>, parent: u64) -> Self {
        let id = preloaded().map_or(0, |library| {
            // SAFETY: the site may be null.
            unsafe {
                (library.task_create_at)(span.get().region, parent, std::ptr::null(), DETACHED)
            }
        });
        Self { id, span, started: AtomicBool::new(false), carried: Mutex::default() }
    }

    fn __enter__(&self) {
        let Some(library) = preloaded().filter(|_| self.id != 0) else { return };
        open::resume(&mut self.carried.lock().unwrap_or_else(PoisonError::into_inner));
        if self.started.swap(true, Relaxed) {
            (library.task_resume)(self.id);
        } else {
            (library.task_start)(self.id);
            self.span.get().arguments.attach(library);
        }
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(&self, _kind: &Bound<PyAny>, _error: &Bound<PyAny>, _traceback: &Bound<PyAny>) {
        let Some(library) = preloaded().filter(|_| self.id != 0) else { return };
        (library.task_suspend)(self.id);
        open::suspend(&mut self.carried.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// Completes it, after its last run.
    fn finish(&self) {
        preloaded().inspect(|library| (library.task_finish)(self.id));
    }
}
