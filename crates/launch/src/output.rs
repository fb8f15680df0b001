//! Where a trace goes.
//!
//! A trace replaces only an earlier trace, or an empty file, that was there when the command began
//! and has not changed since. Otherwise it takes the next free name.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use weftline_spool::read::Spool;
use weftline_store::MAGIC;

use crate::scratch;

/// Where Slurm, PBS, LSF, Flux and Grid Engine put the batch job's id.
const JOB_VARIABLES: [&str; 5] =
    ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID"];

/// The name that a trace is to get, and what it may replace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    /// `None` for a name of our own in the current folder, which overwrites nothing.
    path: Option<OsString>,
    /// What that name begins with, if not the program's name.
    stem: Option<String>,
    /// The file at `path` that may be replaced.
    earlier: Option<Version>,
    /// Whether it held some other file.
    is_taken: bool,
}

/// Tells a file from any other, and from itself after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Version {
    inode: u64,
    length: u64,
    modified: SystemTime,
}

impl Version {
    fn of(file: io::Result<Metadata>) -> Option<Self> {
        let file = file.ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self { inode, length: file.len(), modified: file.modified().ok()? })
    }

    /// That of the file at `path`, if it is a trace or is empty.
    fn if_replaceable(path: &Path) -> Option<Self> {
        let (file, mut head) = (File::open(path).ok()?, Vec::new());
        let version = Self::of(file.metadata())?;
        file.take(MAGIC.len() as u64).read_to_end(&mut head).ok()?;
        (head.is_empty() || head == MAGIC).then_some(version)
    }
}

impl Output {
    /// Refuses a path that holds anything but a trace.
    pub fn new(path: Option<PathBuf>) -> Result<Self> {
        let output = Self::or_another_name(path)?;
        output.refuse_other_file().map(|()| output)
    }

    /// Fails if the path held anything but a trace at the start.
    pub fn refuse_other_file(&self) -> Result<()> {
        match self.path().filter(|_| self.is_taken) {
            Some(path) => bail!("{} is not a Weftline trace; give -o another name", path.display()),
            None => Ok(()),
        }
    }

    /// For a command that must run whatever `path` holds, and whose inputs must stay.
    #[cfg(target_os = "linux")]
    pub fn for_command(path: Option<PathBuf>, command: &[OsString]) -> Result<Self> {
        use std::ffi::OsStr;
        use std::os::unix::ffi::OsStrExt;

        let output = Self::or_another_name(path)?;
        let values = command.iter().flat_map(|word| word.as_bytes().splitn(2, |&it| it == b'='));
        let mut inputs = values.map(OsStr::from_bytes).chain(["/dev/stdin".as_ref()]);
        let earlier = output.earlier.filter(|earlier| {
            !inputs.any(|input| Version::of(fs::metadata(input)).as_ref() == Some(earlier))
        });
        Ok(Self { earlier, ..output })
    }

    /// Accepts a path that holds any file.
    pub fn or_another_name(path: Option<PathBuf>) -> Result<Self> {
        let existing = path.as_ref().and_then(|path| fs::metadata(path).ok());
        ensure!(
            existing.as_ref().is_none_or(|existing| existing.is_file()),
            "{} is not a regular file; give -o the name of a file, such as run.weft",
            path.unwrap_or_default().display()
        );
        let earlier = path.as_deref().and_then(Version::if_replaceable);
        let is_taken = existing.is_some() && earlier.is_none();
        Ok(Self { path: path.map(Into::into), stem: None, earlier, is_taken })
    }

    /// The same, but it does not replace a file that was written after `time`.
    #[cfg(target_os = "linux")]
    pub fn sparing_since(&self, time: SystemTime) -> Self {
        Self { earlier: self.earlier.clone().filter(|it| it.modified < time), ..self.clone() }
    }

    /// The path that the user chose.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref().map(Path::new)
    }

    /// The same, but a name of our own begins with `stem`.
    pub fn with_stem(self, stem: &str) -> Self {
        Self { stem: Some(stem.to_owned()), ..self }
    }

    /// The folder that the trace goes in.
    pub fn folder(&self) -> &Path {
        let parent = self.path.as_ref().and_then(|path| Path::new(path).parent());
        parent.filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// The context for an error in writing it.
    pub fn cannot(&self) -> String {
        format!("cannot write the trace in {}", self.folder().display())
    }

    /// Gives a finished trace its name, and returns that.
    pub fn persist(&self, mut file: NamedTempFile, program: &str) -> io::Result<PathBuf> {
        if let (Some(path), Some(earlier)) = (self.path(), &self.earlier)
            && let Ok(old) = File::options().write(true).open(path).or_else(|_| File::open(path))
        {
            // Of the runs that saw the same earlier trace, one replaces it. Some file systems
            // have no locks.
            let _ = old.lock();
            if Version::of(fs::metadata(path)).as_ref() == Some(earlier) {
                return replace(file, path).map(|()| path.into());
            }
        }
        let wanted = self.path().map_or_else(
            || format!("{}.weft", default_stem(self.stem.as_deref().unwrap_or(program))).into(),
            Path::to_owned,
        );
        scratch::set_final_mode(file.path(), None);
        let mut attempt = 1;
        loop {
            let path = if attempt == 1 { wanted.clone() } else { numbered(&wanted, attempt) };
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

/// Such as `a-2.weft`, for `a.weft` or `a`.
fn numbered(path: &Path, number: u32) -> PathBuf {
    let is_usual = path.extension().is_some_and(|ending| ending == "weft");
    let mut name = if is_usual { path.with_extension("") } else { path.into() }.into_os_string();
    name.push(format!("-{number}.weft"));
    name.into()
}

/// Puts `file` in the place of the one that `path` leads to, and gives it that one's mode and group.
fn replace(mut file: NamedTempFile, path: &Path) -> io::Result<()> {
    let target = path.canonicalize()?;
    loop {
        scratch::set_final_mode(file.path(), Some(&target));
        match (file.persist(&target), target.parent()) {
            // A link may lead to another file system.
            (Err(failure), Some(folder))
                if failure.error.kind() == ErrorKind::CrossesDevices
                    && failure.file.path().parent() != Some(folder) =>
            {
                file = NamedTempFile::new_in(folder)?;
                io::copy(&mut failure.file.reopen()?, &mut file)?;
            }
            (placed, _) => return placed.map(drop).map_err(|failure| failure.error),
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
