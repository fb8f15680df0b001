//! Does long work on another thread, while the caller waits without the GIL and heeds Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

const PATIENCE: Duration = Duration::from_millis(50);

/// The work goes on until it finds that this has been dropped.
pub struct Worker<T>(Mutex<Receiver<T>>);

impl<T: Send + 'static> Worker<T> {
    /// The work gets at most one reply ahead of the caller.
    pub fn start(work: impl FnOnce(SyncSender<T>) + Send + 'static) -> PyResult<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        std::thread::Builder::new().name("weftline".into()).spawn(move || work(sender))?;
        Ok(Self(Mutex::new(receiver)))
    }

    /// Waits for the next reply, and calls `meanwhile` now and then.
    pub fn next(&self, py: Python, mut meanwhile: impl FnMut() -> PyResult<()>) -> PyResult<T> {
        let wait = || self.0.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(PATIENCE);
        loop {
            py.check_signals()?;
            match py.detach(wait) {
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Timeout) => meanwhile()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("Weftline's reader stopped early"));
                }
            }
        }
    }
}

/// Does work that may be parallel. It gets a pool of its own, since the global one would have no
/// threads in a child that `multiprocessing` forks.
pub fn finish<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> T + Send + 'static,
    meanwhile: impl FnMut() -> PyResult<()>,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(8 << 20).build();
    let pool = pool.map_err(std::io::Error::other)?;
    Worker::start(move |reply| _ = reply.send(pool.install(work)))?.next(py, meanwhile)
}
