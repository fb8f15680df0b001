//! Where a trace goes, and building it there.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use weftline_analysis::ClockRow;
use weftline_formats::Progress;
use weftline_spool::read::Spool;
use weftline_store::Trace;

use crate::progress::Bar;
use crate::terminal::say;
use crate::{traces, units};

/// Where Slurm, PBS, LSF, Flux and Grid Engine put the batch job's id.
const JOB_VARIABLES: [&str; 5] =
    ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID"];

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Output {
    /// `None` for a name of our own in the current folder, which overwrites nothing.
    path: Option<std::ffi::OsString>,
    /// What that name begins with, if not the program's name.
    stem: Option<String>,
}

impl Output {
    pub fn new(path: Option<PathBuf>) -> Result<Self> {
        let existing = path.as_ref().and_then(|path| fs::metadata(path).ok());
        ensure!(
            existing.is_none_or(|existing| existing.is_file()),
            "{} is not a regular file; give -o the name of a file, such as run.weft",
            path.unwrap_or_default().display()
        );
        Ok(Self { path: path.map(Into::into), stem: None })
    }

    #[cfg(target_os = "linux")]
    pub fn with_stem(self, stem: &str) -> Self {
        Self { stem: Some(stem.to_owned()), ..self }
    }

    pub fn folder(&self) -> &Path {
        let parent = self.path.as_ref().and_then(|path| Path::new(path).parent());
        parent.filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Builds the trace, and tells the user what it holds.
    pub fn build(&self, spool: &Spool) -> Result<PathBuf> {
        let bar = Bar::start();
        bar.begin("building the trace", spool.size());
        let file = weftline_store::merge(spool, self.folder(), &|bytes| bar.advance(bytes));
        drop(bar);
        self.keep(file.with_context(|| self.cannot())?, program(spool))
    }

    pub fn cannot(&self) -> String {
        format!("cannot write the trace in {}", self.folder().display())
    }

    /// Gives a finished trace its name, and tells the user what it holds.
    pub fn keep(&self, file: NamedTempFile, program: &str) -> Result<PathBuf> {
        let replaced = self.path.as_ref().and_then(|path| Trace::open(path.as_ref()).ok());
        let path = self.persist(file, program).with_context(|| self.cannot())?;
        // A copy of the trace that was replaced may still need them.
        if let Some(shards) = replaced.as_ref().and_then(Trace::shards) {
            say!(
                "{} held the shards of the trace that was replaced; remove it unless a copy needs it",
                shards.display()
            );
        }
        let trace = Trace::open(&path)?;
        let run = trace.run();
        traces::warn_of(run);
        say!(
            "wrote {}: {}, {} over {}, {}{}",
            path.display(),
            units::counted(trace.processes()?.len() as u64, "process", "processes"),
            units::counted(run.events, "event", "events"),
            units::time(run.duration),
            units::size(fs::metadata(&path)?.len()),
            if run.complete { "" } else { ", not complete" },
        );
        ClockRow::sentence(&ClockRow::all(&trace)?).inspect(|sentence| say!("{sentence}"));
        if let Some(sampling) = &run.sampling {
            say!(
                "took {}; see them with: weftline blame",
                weftline_analysis::units::samples(sampling)
            );
        }
        Ok(path)
    }

    fn persist(&self, mut file: NamedTempFile, program: &str) -> std::io::Result<PathBuf> {
        if let Some(path) = &self.path {
            return file.persist(path).map(|_| path.into()).map_err(|failure| failure.error);
        }
        let stem = default_stem(self.stem.as_deref().unwrap_or(program));
        let mut attempt = 1;
        loop {
            let suffix = if attempt == 1 { String::new() } else { format!("-{attempt}") };
            let path = PathBuf::from(format!("{stem}{suffix}.weft"));
            match file.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => {
                    file = failure.file
                }
                Err(failure) => return Err(failure.error),
            }
            attempt += 1;
        }
    }
}

/// The name of the first program that recorded anything, which a launcher does not.
pub fn program(spool: &Spool) -> &str {
    let processes = spool.hosts.iter().flat_map(|host| host.processes.values());
    let processes = processes.filter(|process| !process.is_left_out());
    processes.map(|process| process.name.as_str()).find(|name| !name.is_empty()).unwrap_or("trace")
}

/// The batch job's id.
pub fn job_id() -> Option<String> {
    JOB_VARIABLES.iter().find_map(|name| env::var(name).ok())
}

/// Such as `lulesh` or `lulesh-4711`, in letters that need no quoting.
pub fn default_stem(program: &str) -> String {
    let stem = job_id().map_or_else(|| program.to_owned(), |job| format!("{program}-{job}"));
    let plain = |letter: char| {
        if letter.is_alphanumeric() || ".-_".contains(letter) { letter } else { '_' }
    };
    stem.trim_start_matches(['.', '-']).chars().take(60).map(plain).collect()
}
