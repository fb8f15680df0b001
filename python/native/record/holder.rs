//! Tells who enters or leaves a span, so that the two can be paired.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{ffi, intern};

/// The code of the methods through which an `ExitStack` or an `AsyncExitStack` enters and leaves.
fn stack_methods(py: Python) -> PyResult<Vec<Py<PyAny>>> {
    let module = py.import("contextlib")?;
    [("ExitStack", "enter_context"), ("ExitStack", "__exit__"), ("AsyncExitStack", "__aexit__")]
        .into_iter()
        .map(|(class, name)| {
            Ok(module.getattr(class)?.getattr(name)?.getattr("__code__")?.unbind())
        })
        .collect()
}

/// The address of the calling frame, or of the stack whose method that is.
#[inline]
pub fn current(py: Python) -> usize {
    static METHODS: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
    let methods = METHODS.get_or_init(py, || stack_methods(py).unwrap_or_default());
    // SAFETY: this thread is attached. The frame is borrowed and outlives this call, and its code is ours.
    let (frame, code) = unsafe {
        let frame = ffi::PyEval_GetFrame();
        let Some(object) = Borrowed::from_ptr_or_opt(py, frame.cast()) else { return 0 };
        (object, Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame).cast()))
    };
    if !methods.iter().any(|method| method.is(&code)) {
        return frame.as_ptr().addr();
    }
    let stack = frame.getattr(intern!(py, "f_locals")).and_then(|it| it.get_item("self"));
    stack.map_or(0, |stack| stack.as_ptr().addr())
}
