//! The surroundings of one import.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashSet;
use tempfile::NamedTempFile;
use weftline_model::{Run, Time, TrackKind};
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

/// Passes small amounts of progress on in large ones.
pub fn ticker(progress: &dyn Progress) -> impl FnMut(usize) {
    let mut untold = 0;
    move |amount| {
        untold += amount as u64;
        if untold >= 1 << 12 {
            progress.advance(std::mem::take(&mut untold));
        }
    }
}

/// What tells a file from every other, by whichever name it is reached.
pub fn identity(path: &Path) -> Option<Identity> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        path.metadata().ok().map(|file| Identity((file.dev(), file.ino())))
    }
    #[cfg(not(unix))]
    path.canonicalize().ok().map(Identity)
}

/// A device and an inode, or where there are none, a full path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] std::path::PathBuf);

/// Some files.
#[derive(Clone, Debug, Default)]
pub struct Inputs(FxHashSet<Identity>);

impl Inputs {
    /// Whether a path leads to one of them, by any name or link.
    pub fn include(&self, path: &Path) -> bool {
        path.is_file() && identity(path).is_some_and(|file| self.0.contains(&file))
    }
}

/// Where an import writes, who hears of its progress, and which files it has read.
pub struct Job<'a> {
    /// Takes the trace and the temporary files.
    pub folder: &'a Path,
    /// Hears how far it has come.
    pub progress: &'a dyn Progress,
    inputs: Mutex<Inputs>,
    /// What went wrong beneath the readers.
    flaws: Mutex<Notes>,
}

/// Takes a lock, even if a thread has panicked with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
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
        lock(&self.inputs).0.extend(identity(path));
        Ok(file)
    }

    /// The files that were opened.
    pub fn inputs(&self) -> Inputs {
        lock(&self.inputs).clone()
    }

    /// For what goes wrong beneath the readers.
    pub fn flaws(&self) -> MutexGuard<'_, Notes> {
        lock(&self.flaws)
    }

    /// Completes a trace of this `format`. `run` gets from `notes` whether it is complete, its
    /// warnings and its source.
    pub fn finish(
        &self,
        format: &str,
        mut writer: TraceWriter,
        run: Run,
        mut notes: Notes,
    ) -> Result<NamedTempFile> {
        notes.add(std::mem::take(&mut self.flaws()));
        // A device is there for the whole run, however little it is used.
        let tracks = &mut writer.definitions.tracks;
        let end = tracks.iter().map(|track| track.end).fold(run.duration, Time::max);
        for stream in tracks.iter_mut().filter(|track| track.kind == TrackKind::Stream) {
            (stream.start, stream.end) = (0, end);
        }
        Ok(writer.finish(notes.describe(format, run))?)
    }
}
