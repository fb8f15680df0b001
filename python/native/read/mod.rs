//! Opens a trace, and streams its tables.

mod batch;
mod open;
mod worker;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use weftline_analysis::{Filter, Summary};
use weftline_store::{Error, Trace};
use weftline_tables::Table;

pub use self::batch::Batch;
use self::worker::Worker;

pyo3::create_exception!(weftline, TraceError, PyValueError, "A file is no trace, or is damaged.");

/// A start, an end, and runs of process numbers with both their ends.
type Part = (Option<u64>, Option<u64>, Option<Vec<(u32, u32)>>);

/// An open trace.
#[pyclass(frozen, module = "weftline._native")]
pub struct Source {
    path: PathBuf,
    trace: Arc<Trace>,
}

/// A table's batches.
#[pyclass(frozen, module = "weftline._native")]
pub struct Stream {
    path: PathBuf,
    /// `None` follows the last batch.
    batches: Worker<Result<Option<Batch>, Error>>,
}

/// A batch with a table's columns and no rows.
#[pyfunction]
pub fn empty(table: &str) -> PyResult<Batch> {
    Ok(Batch(RecordBatch::new_empty(named(table)?.schema())))
}

#[pymethods]
impl Source {
    #[new]
    fn new(paths: Vec<PathBuf>, report: &Bound<PyAny>) -> PyResult<Self> {
        let path = paths.first().cloned().unwrap_or_default();
        Ok(Self { trace: open::open(paths, &path, report)?.into(), path })
    }

    /// The facts about the whole run, as JSON.
    fn run(&self) -> PyResult<String> {
        Ok(serde_json::to_string(self.trace.run()).map_err(io::Error::from)?)
    }

    /// Each process's number.
    fn processes(&self, py: Python) -> PyResult<Vec<u32>> {
        let rows =
            py.detach(|| self.trace.processes()).map_err(|error| raise(&self.path, error))?;
        Ok(rows.iter().map(|process| process.number).collect())
    }

    /// What `weftline summary --json` prints.
    fn summary(&self, py: Python, part: Part) -> PyResult<String> {
        let (trace, filter) = (self.trace.clone(), filter(part));
        let work = move || {
            Ok(serde_json::to_string(&Summary::of(&trace, &filter)?).map_err(io::Error::from)?)
        };
        worker::finish(py, work, || Ok(()))?.map_err(|error| raise(&self.path, error))
    }

    /// Starts to read these columns of a table, given by their places.
    fn stream(
        &self,
        table: &str,
        part: Part,
        columns: Vec<usize>,
        rows: usize,
    ) -> PyResult<Stream> {
        let (trace, table, filter) = (self.trace.clone(), named(table)?, filter(part));
        let batches = Worker::start(move |reply| {
            let end = filter.select(&trace).and_then(|selection| {
                table.scan(&trace, &selection, rows, &mut |batch| {
                    let chosen = batch.project(&columns).map_err(io::Error::other)?;
                    let sent = reply.send(Ok(Some(Batch(chosen))));
                    Ok(sent.map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))?)
                })
            });
            _ = reply.send(end.map(|()| None));
        })?;
        Ok(Stream { path: self.path.clone(), batches })
    }
}

#[pymethods]
impl Stream {
    /// The next batch, or `None` once.
    fn read(&self, py: Python) -> PyResult<Option<Batch>> {
        self.batches.next(py, || Ok(()))?.map_err(|error| raise(&self.path, error))
    }
}

fn named(table: &str) -> PyResult<Table> {
    Table::from_name(table).ok_or_else(|| {
        let names = Table::ALL.map(Table::name).join(", ");
        PyValueError::new_err(format!("there is no table {table:?}; the tables are {names}"))
    })
}

fn filter((start, end, runs): Part) -> Filter {
    let processes = runs.map(|runs| runs.into_iter().map(|(first, last)| first..=last).collect());
    Filter { start, end, processes }
}

/// What the system refused is an `OSError`, such as `FileNotFoundError`.
fn raise(path: &Path, error: Error) -> PyErr {
    if let Error::Io(error) = &error
        && let Some(code) = error.raw_os_error()
    {
        let text = error.to_string().replace(&format!(" (os error {code})"), "");
        return PyOSError::new_err((code, text, path.as_os_str().to_owned()));
    }
    // The error may quote the file, and a terminal would obey an escape in it.
    let error = error.to_string().replace(char::is_control, "\u{fffd}");
    TraceError::new_err(format!("cannot read {}: {error}", path.display()))
}
