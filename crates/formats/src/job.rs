//! The surroundings of one import.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;
use tempfile::NamedTempFile;
use weftline_model::Run;
use weftline_store::TraceWriter;

use crate::{Notes, Result};

/// Hears how far the work has come, from any thread.
pub trait Progress: Sync {
    /// A stage begins, such as "reading", with this much to do, or 0 if that is not known.
    fn begin(&self, stage: &'static str, total: u64);
    /// This much more is done. It should be called every few milliseconds, and not more often.
    fn advance(&self, amount: u64);
}

impl Progress for () {
    fn begin(&self, _: &'static str, _: u64) {}
    fn advance(&self, _: u64) {}
}

/// Where an import writes, who hears of its progress, and which files it has read.
pub struct Job<'a> {
    /// Takes the trace and the temporary files.
    pub folder: &'a Path,
    /// Hears how far it has come.
    pub progress: &'a dyn Progress,
    /// Each is a device and an inode.
    inputs: Mutex<FxHashSet<(u64, u64)>>,
    /// What went wrong beneath the readers.
    flaws: Mutex<Notes>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Job<'a> {
    /// Nothing is written until something is imported.
    pub fn new(folder: &'a Path, progress: &'a dyn Progress) -> Self {
        Self { folder, progress, inputs: Mutex::default(), flaws: Mutex::default() }
    }

    /// Opens one of the trace's files, and remembers it so that no output replaces it.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        lock(&self.inputs).insert((metadata.dev(), metadata.ino()));
        Ok(file)
    }

    /// Whether this is one of the files that were opened, under any name.
    pub fn has_read(&self, file: &Metadata) -> bool {
        lock(&self.inputs).contains(&(file.dev(), file.ino()))
    }

    pub(crate) fn flaws(&self) -> MutexGuard<'_, Notes> {
        lock(&self.flaws)
    }

    /// Completes a trace of this `format`. `run` gets from `notes` whether it is complete, its
    /// warnings and its source.
    pub fn finish(
        &self,
        format: &str,
        writer: TraceWriter,
        run: Run,
        mut notes: Notes,
    ) -> Result<NamedTempFile> {
        notes.add(std::mem::take(&mut self.flaws()));
        Ok(writer.finish(notes.describe(format, run))?)
    }
}
