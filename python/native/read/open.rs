//! Opens a trace of any format. Converting one can take long, so it is watched and can be stopped.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use weftline_formats::{Error, Job, Progress};
use weftline_store::Trace;

use super::{raise, worker};

#[derive(Clone, Copy, Default)]
struct State {
    stage: &'static str,
    done: u64,
    total: u64,
    abandoned: bool,
}

#[derive(Default)]
struct Watch(Mutex<State>);

impl Watch {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Watch {
    fn begin(&self, stage: &'static str, total: u64) {
        let mut state = self.state();
        (state.stage, state.done, state.total) = (stage, 0, total);
    }

    fn advance(&self, amount: u64) {
        let mut state = self.state();
        state.done = state.done.saturating_add(amount);
        if state.abandoned && !std::thread::panicking() {
            drop(state);
            // Readers cannot be told to stop. Unlike a panic, this prints nothing.
            std::panic::resume_unwind(Box::new(()));
        }
    }
}

/// `report` is called now and then with the stage, how much of it is done, and its total or 0.
/// Errors name `path`.
pub fn open(paths: Vec<PathBuf>, path: &Path, report: &Bound<PyAny>) -> PyResult<Trace> {
    // Held here, so that nothing stays behind if Python exits before the reader has stopped. A
    // `.weft` file needs none, and for any other the reader meets the error again.
    let scratch = weftline_store::private_folder(&std::env::temp_dir(), "weftline-", "");
    let folder = scratch.as_ref().map_or(std::env::temp_dir(), |scratch| scratch.path().into());
    let watch = Arc::new(Watch::default());
    let progress = watch.clone();
    let work = move || weftline_formats::open_all(&paths, &Job::new(&folder, &*progress));
    let opened = worker::finish(report.py(), work, || {
        let State { stage, done, total, .. } = *watch.state();
        report.call1((stage, done, total)).map(drop)
    });
    watch.state().abandoned = true;
    opened?.map_err(|error| match error {
        Error::Io(error)
            if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
                || (scratch.is_err() && path.exists()) =>
        {
            PyOSError::new_err(format!(
                "cannot convert {} in {}: {error}; set TMPDIR to a folder with room",
                path.display(),
                std::env::temp_dir().display()
            ))
        }
        other => raise(path, other.into()),
    })
}
