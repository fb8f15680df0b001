//! `weftline.span`.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

use super::arguments::Arguments;
use super::library::preloaded;
use super::open::{self, Open};
use super::{holder, numbers};

/// Stands in for a span that begins while recording is off, so that the others' order leaves it out.
const HIDDEN: u32 = 0;

/// A named state: a context manager, and a decorator. `weftline.span` makes one.
///
/// It can be kept, and entered again and again, on any thread and inside itself.
#[pyclass(frozen, module = "weftline")]
#[derive(Default)]
pub struct Span {
    pub(super) region: u32,
    pub(super) arguments: Arguments,
    /// Whether it wraps a function, whose calls always nest.
    is_decorator: bool,
}

/// Names a state at the caller's line, for `with` or as a decorator.
///
/// Keywords become the span's arguments. As a bare decorator, `@span`, it takes the function's name.
#[pyfunction]
#[pyo3(signature = (name, /, **arguments))]
pub fn span<'py>(
    name: &Bound<'py, PyAny>,
    arguments: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    match name.cast::<PyString>() {
        Ok(name) => Ok(Span::named(name, arguments)?.into_any()),
        Err(_) => match name.getattr_opt("__qualname__")?.map(Bound::cast_into::<PyString>) {
            Some(Ok(own)) => Span::__call__(&Span::named(&own, arguments)?, name),
            _ => Err(PyTypeError::new_err(format!(
                "span() takes a name or a function that has one, not {}",
                name.get_type().name()?
            ))),
        },
    }
}

impl Span {
    #[inline]
    fn named<'py>(
        name: &Bound<'py, PyString>,
        arguments: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, Self>> {
        static NOTHING: PyOnceLock<Py<Span>> = PyOnceLock::new();
        let py = name.py();
        let Some(library) = preloaded() else {
            return Ok(NOTHING
                .get_or_try_init(py, || Py::new(py, Self::default()))?
                .bind(py)
                .clone());
        };
        let region = numbers::region(py, library, &name.to_string_lossy())?;
        Bound::new(
            py,
            Self { region, arguments: Arguments::of(library, arguments)?, is_decorator: false },
        )
    }

    /// This span, as the caller's.
    #[inline]
    fn open(&self, py: Python, region: u32) -> Open {
        let holder = if self.is_decorator { 0 } else { holder::current(py) };
        Open { region, span: std::ptr::from_ref(self).addr(), holder }
    }
}

#[pymethods]
impl Span {
    fn __enter__(&self, py: Python) {
        if let Some(library) = preloaded() {
            let region = if (library.is_recording)() != 0 { self.region } else { HIDDEN };
            open::enter(self.open(py, region));
            (library.enter)(region);
            self.arguments.attach(library);
        }
    }

    #[pyo3(signature = (_kind, _error, _traceback, /))]
    fn __exit__(&self, _kind: &Bound<PyAny>, _error: &Bound<PyAny>, _traceback: &Bound<PyAny>) {
        if let Some(library) = preloaded() {
            match open::leave(self.open(_kind.py(), self.region)) {
                (region, 0) | (region @ HIDDEN, _) => (library.leave)(region),
                (region, later) => (library.leave_earlier)(region, later),
            }
        }
    }

    #[pyo3(signature = (function, /))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        function: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Self { region, arguments, .. } = this.get();
        let span = Self { region: *region, arguments: arguments.clone(), is_decorator: true };
        this.py().import("weftline._decorate")?.call_method1("decorate", (span, function))
    }

    /// Says that a thread in this state waits for others, which counts as idle time.
    fn waits(this: Bound<'_, Self>) -> Bound<'_, Self> {
        if let Some(library) = preloaded() {
            (library.waits)(this.get().region);
        }
        this
    }

    /// Gives this state the colour 0xRRGGBB in the viewer.
    #[pyo3(signature = (rgb, /))]
    fn colour(this: Bound<'_, Self>, rgb: i64) -> PyResult<Bound<'_, Self>> {
        let Ok(rgb @ ..=0xff_ffff) = u32::try_from(rgb) else {
            return Err(PyValueError::new_err("a colour is a number such as 0xE06C4F"));
        };
        if let Some(library) = preloaded() {
            (library.colour)(this.get().region, rgb);
        }
        Ok(this)
    }
}
