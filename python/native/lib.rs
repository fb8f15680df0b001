//! `weftline._native`: what the Python package cannot do, or not fast enough, in Python.
//! `src/weftline/_native.pyi` gives its types.

mod read;
mod record;

/// The native part of the package. Use `weftline` itself.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::read::{Batch, Source, Stream, TraceError, empty};
    #[pymodule_export]
    use crate::record::{
        Span, Task, attach, counter, instant, is_preloaded, is_recording, name_thread, pause,
        resume, span,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
