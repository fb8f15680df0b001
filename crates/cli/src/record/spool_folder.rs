//! The folder that holds a run's logs until its trace is built.
//!
//! ```text
//! weftline-ID.spool/run.log         the command, and notes for the user
//!                   host-NAME.log   what one host's drainer saved
//!                   roll-ID/        which of a launch's ranks are recorded, in a file a host
//!                   ranks/NAME      under a launcher: a host's ranks whose `run` has begun
//!                   claimed/        … all are saved, and one drainer is building the trace
//! ```

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use weftline_spool::frame::{self, Command, LOG_EXTENSION, NOTES_LOG, Note};
use weftline_spool::launch::Launch;
pub use weftline_spool::launch::host_name;

use crate::hash::short_hash;
use crate::output::Output;

/// How long the ranks that have ended wait for one that has not begun, in case only some ranks
/// were started through `run`.
const LATECOMERS: Duration = Duration::from_secs(5);
/// A longer command is stored cut.
const MAX_COMMAND_BYTES: usize = 64 << 10;
const RANKS: &str = "ranks";
/// Is set in a rank's word once its host has saved all of it.
const DONE: u32 = 1 << 31;

/// The words of a host's file of ranks.
fn ranks_in(file: &Path) -> Vec<u32> {
    let bytes = fs::read(file).unwrap_or_default();
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SpoolFolder(OsString);

impl SpoolFolder {
    /// Makes a spool in `parent`, or joins the one that another rank of the launch made.
    pub fn join(parent: &Path, launch: Option<&Launch>, output: &Output) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let parent = parent.canonicalize()?;
        let Some(launch) = launch else {
            let id = short_hash(&(host_name(), std::process::id(), SystemTime::now()));
            let path = parent.join(format!("weftline-{id}.spool"));
            return fs::create_dir(&path).map(|()| Self(path.into()));
        };
        // A rank may call `run` several times. Its turns are counted in files that stay until the
        // spool goes, so it takes the first spool that still lacks it, or else a new one.
        let id = short_hash(&(&launch.key, output));
        let path = |turn: u32| parent.join(format!("weftline-{id}-{turn}.spool"));
        let mut turns: Vec<u32> = (0..64).collect();
        turns.sort_by_key(|&turn| !path(turn).exists());
        for path in turns.into_iter().map(path).filter(|path| !path.join("claimed").exists()) {
            fs::create_dir_all(path.join(RANKS))?;
            let spool = Self(path.into());
            if !ranks_in(&spool.host_ranks()).iter().any(|word| word & !DONE == launch.rank) {
                let mut file =
                    File::options().create(true).append(true).open(spool.host_ranks())?;
                return file.write_all(&launch.rank.to_le_bytes()).map(|()| spool);
            }
        }
        Err(io::Error::other("this launch has too many spools there; merge and remove some"))
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn host_log(&self) -> PathBuf {
        self.path().join(format!("host-{}.{LOG_EXTENSION}", host_name().replace('/', "_")))
    }

    /// Only this host writes it, since a network file system does not append atomically.
    fn host_ranks(&self) -> PathBuf {
        self.path().join(RANKS).join(host_name().replace('/', "_"))
    }

    // On a full disk these two are lost, and the drainer reports the full disk.

    pub fn describe(&self, command: &[OsString]) {
        let mut words = command.iter().map(|word| word.as_bytes()).collect::<Vec<_>>().join(&0);
        words.truncate(MAX_COMMAND_BYTES);
        let _ = frame::append(&self.path().join(NOTES_LOG), &Command { words: &words });
        if let Some(id) = crate::output::job_id() {
            let _ = frame::append(&self.path().join(NOTES_LOG), &frame::Job { id: id.as_bytes() });
        }
    }

    pub fn note(&self, incomplete: bool, text: &str) {
        let note = Note { incomplete, text: text.as_bytes() };
        let _ = frame::append(&self.path().join(NOTES_LOG), &note);
    }

    /// Says that all the records of some of this host's ranks are saved. It needs no room on a full disk.
    pub fn mark_done(&self, is_done: impl Fn(u32) -> bool) -> io::Result<()> {
        let file = File::options().write(true).open(self.host_ranks())?;
        let words = (0..).step_by(size_of::<u32>()).zip(ranks_in(&self.host_ranks()));
        words
            .filter(|&(_, rank)| is_done(rank))
            .try_for_each(|(offset, rank)| file.write_all_at(&(rank | DONE).to_le_bytes(), offset))
    }

    /// How many ranks have joined, if all of those are done.
    fn count_if_done(&self) -> Option<usize> {
        let hosts = fs::read_dir(self.path().join(RANKS)).ok()?.flatten();
        let ranks = hosts.map(|host| ranks_in(&host.path()));
        ranks.map(|ranks| ranks.iter().all(|word| word & DONE != 0).then_some(ranks.len())).sum()
    }

    /// Whether all ranks are done, and the caller is the one to build the trace.
    pub fn claim(&self, ranks: u32) -> bool {
        let began = Instant::now();
        loop {
            let Some(joined @ 1..) = self.count_if_done() else { return false };
            if joined >= ranks as usize || began.elapsed() > LATECOMERS {
                let claimed = fs::create_dir(self.path().join("claimed"));
                return !claimed.is_err_and(|error| {
                    matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound)
                });
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Whether a launcher started any MPI rank, and so perhaps some on other hosts.
    pub fn has_roll(&self) -> bool {
        let mut entries = fs::read_dir(self.path()).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().as_bytes().starts_with(b"roll-"))
    }

    pub fn remove(&self) {
        // What cannot be removed does no harm, and its name says what it is.
        let _ = fs::remove_dir_all(self.path());
    }
}
