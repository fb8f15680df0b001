//! The folder that holds a run's logs until its trace is built.
//!
//! ```text
//! weftline-ID.spool/run.log         the command, and notes for the user
//!                   host-NAME.log   what one host's drainer saved
//!                   host-NAME+2.log … and its second, as in another container
//!                   rendezvous-ID/  which of a launch's ranks are recorded, in a file a host
//!                   ranks/NAME      under a launcher: a host's ranks whose `run` has begun
//!                   claimed/        … all are saved, and one drainer is building the trace
//! ```
//!
//! Only its owner can enter it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use weftline_spool::frame::{self, Command, LOG_EXTENSION, NOTES_LOG, Note};
use weftline_spool::launch::Launch;
pub use weftline_spool::launch::host_name;
use weftline_spool::wire::Encode;
use weftline_spool::{REMOTE_MARK, UNREACHED_MARK};

use super::buffers::Members;
use super::descriptors::path_of;
use super::drainer::Ranks;
use crate::hash::short_hash;
use crate::library::private_folder;
use crate::output::{Output, job_id};

/// How long the ranks that have ended wait for one that has not begun, in case only some ranks
/// were started through `run`.
const LATECOMERS: Duration = Duration::from_secs(5);
/// The same where nothing says how many ranks there are.
const UNKNOWN_RANKS: Duration = Duration::from_secs(1);
/// A longer command is stored cut.
const MAX_COMMAND_BYTES: usize = 64 << 10;
const RANKS: &str = "ranks";
const CLAIMED: &str = "claimed";
/// Is set in a rank's word once its host has saved all of it.
const DONE: u32 = 1 << 31;

/// The words of a host's file of ranks.
fn ranks_in(file: &Path) -> Vec<u32> {
    let bytes = fs::read(file).unwrap_or_default();
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Whether a file of a spool is a drainer's log.
pub fn is_host_log(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"host-"))
        && path.extension() == Some(LOG_EXTENSION.as_ref())
}

/// Whether a drainer is the one to build the trace, and of what.
pub enum Claim {
    Lost,
    AllRanks,
    SomeRanks,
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
            let spool = Self(parent.join(format!("weftline-{id}.spool")).into());
            return spool.make().map(|()| spool);
        };
        // A rank may call `run` several times. Its turns are counted in files that stay until the
        // spool goes, so it takes the first spool that still lacks it, or else a new one.
        let id = short_hash(&(&launch.key, job_id().filter(|_| !launch.is_unique), output.path()));
        let spool = |turn: u32| Self(parent.join(format!("weftline-{id}-{turn}.spool")).into());
        let (used, free): (Vec<u32>, Vec<u32>) = (0..64).partition(|&it| spool(it).path().exists());
        for spool in used.into_iter().chain(free).chain(64..).map(spool) {
            // The list is not there while the spool is set aside.
            let has_rank = || {
                ranks_in(&spool.host_ranks()).iter().any(|it| it & !DONE == launch.rank)
                    || Members::of_spool(&spool).any(|it| it.ranks.contains(&launch.rank))
            };
            if !spool.path().join(CLAIMED).exists() && !has_rank() {
                return spool.add_ranks([launch.rank]).map(|()| spool);
            }
        }
        Err(ErrorKind::AlreadyExists.into())
    }

    pub fn at(path: &Path) -> Self {
        Self(path.into())
    }

    /// Makes the folder, unless it is there.
    pub fn make(&self) -> io::Result<()> {
        let parent = self.path().parent().unwrap_or(self.path());
        fs::create_dir_all(parent)?;
        // Where all can write, another user may have guessed the name.
        if fs::metadata(parent)?.mode() & libc::S_ISVTX != 0 {
            return private_folder(self.path());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(self.path())
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    /// Makes an empty log for a drainer.
    pub fn new_log(&self) -> io::Result<PathBuf> {
        self.make()?;
        let mut name = format!("host-{}.{LOG_EXTENSION}", host_name().replace('/', "_"));
        for number in 2.. {
            match File::create_new(self.path().join(&name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|_| self.path().join(name)),
            }
            name = format!("host-{}+{number}.{LOG_EXTENSION}", host_name().replace('/', "_"));
        }
        Err(ErrorKind::AlreadyExists.into())
    }

    /// The same spool, after the command has renamed `parent` or a folder above it.
    pub fn followed(&self, parent: &File) -> Self {
        let now = fs::read_link(path_of(parent.as_raw_fd())).ok().filter(|now| now.is_dir());
        let moved = now.zip(self.path().file_name()).map(|(now, name)| Self::at(&now.join(name)));
        moved.unwrap_or_else(|| self.clone())
    }

    /// Opens the folder that holds it, for [`Self::followed`].
    pub fn open_parent(&self) -> io::Result<File> {
        let parent = self.path().parent().unwrap_or(self.path());
        File::options().read(true).custom_flags(libc::O_PATH).open(parent)
    }

    /// The drainers' logs.
    pub fn logs(&self) -> impl Iterator<Item = PathBuf> {
        self.entries("").filter(|it| is_host_log(it))
    }

    /// Whether there is any, here or set aside.
    pub fn has_events(&self) -> bool {
        self.logs().next().is_some() || crate::aside::of(self.path()).is_some()
    }

    /// Those whose names begin so.
    fn entries(&self, prefix: &str) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(self.path()).into_iter().flatten().flatten();
        let named =
            entries.filter(move |it| it.file_name().as_bytes().starts_with(prefix.as_bytes()));
        named.map(|entry| entry.path())
    }

    /// Only this host writes it, since a network file system does not append atomically.
    fn host_ranks(&self) -> PathBuf {
        self.path().join(RANKS).join(host_name().replace('/', "_"))
    }

    fn add_ranks(&self, words: impl IntoIterator<Item = u32>) -> io::Result<()> {
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        let add = || {
            self.make()?;
            DirBuilder::new().recursive(true).mode(0o700).create(self.path().join(RANKS))?;
            File::options().create(true).append(true).open(self.host_ranks())?.write_all(&bytes)
        };
        // Another rank's command may be cleaning the folder.
        let is_settled = |result: &io::Result<()>| {
            !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        std::iter::repeat_with(add).take(10).find(is_settled).unwrap_or_else(add)
    }

    /// Adds to the notes, without bringing back a spool that is set aside. On a full disk the record is
    /// lost, and the drainer reports the full disk.
    fn append(&self, record: &impl Encode) {
        let append = |folder: &Path| frame::append(&folder.join(NOTES_LOG), record);
        let _ = append(self.path())
            .or_else(|error| append(&crate::aside::of(self.path()).ok_or(error)?))
            .or_else(|_| self.make().and_then(|()| append(self.path())));
    }

    /// It may be done again, and then changes nothing for a reader.
    pub fn describe(&self, command: &[OsString], notes: &[String]) {
        let words = Vec::from_iter(command.iter().map(|word| word.to_string_lossy()));
        let mut words = weftline_model::secrets::mask_command(&words).join("\0").into_bytes();
        words.truncate(MAX_COMMAND_BYTES);
        self.append(&Command { words: &words });
        if let Some(id) = job_id() {
            self.append(&frame::Job { id: id.as_bytes() });
        }
        notes.iter().for_each(|note| self.note(false, note));
    }

    /// Says how long the command took.
    pub fn note_elapsed(&self, elapsed: Duration) {
        self.append(&frame::Elapsed { ns: elapsed.as_nanos() as u64 });
    }

    pub fn note(&self, incomplete: bool, text: &str) {
        self.append(&Note { incomplete, text: text.as_bytes() });
    }

    /// Says that all the records of some of this host's ranks are saved. It needs no room on a full disk.
    pub fn mark_done(&self, ranks: &[u32]) -> io::Result<()> {
        let words = ranks_in(&self.host_ranks());
        // The command may have removed the list.
        let unlisted = ranks.iter().filter(|&rank| !words.iter().any(|it| it & !DONE == *rank));
        self.add_ranks(unlisted.map(|rank| rank | DONE))?;
        let file = File::options().write(true).open(self.host_ranks())?;
        let words = (0..).step_by(size_of::<u32>()).zip(words);
        words
            .filter(|(_, rank)| ranks.contains(rank))
            .try_for_each(|(offset, rank)| file.write_all_at(&(rank | DONE).to_le_bytes(), offset))
    }

    /// The ranks that have joined, if all of those are done.
    fn ranks_if_done(&self) -> Option<BTreeSet<u32>> {
        let hosts = fs::read_dir(self.path().join(RANKS)).ok()?.flatten();
        let words = hosts.flat_map(|host| ranks_in(&host.path()));
        words.map(|word| (word & DONE != 0).then_some(word & !DONE)).collect()
    }

    /// Only one drainer wins the claim, and only when all ranks are done.
    pub fn claim(&self, ranks: &Ranks) -> Claim {
        let began = Instant::now();
        loop {
            let joined = self.ranks_if_done().unwrap_or_default();
            let Some(highest) = joined.last() else { return Claim::Lost };
            let are_all = joined.len() >= ranks.count.max(highest + 1) as usize;
            let patience = match are_all {
                false => LATECOMERS,
                // No MPI rank ends before all have begun.
                true if ranks.is_exact || self.has_rendezvous() => Duration::ZERO,
                true => UNKNOWN_RANKS,
            };
            if began.elapsed() >= patience {
                return match fs::create_dir(self.path().join(CLAIMED)).map_err(|it| it.kind()) {
                    Err(ErrorKind::AlreadyExists | ErrorKind::NotFound) => Claim::Lost,
                    _ if are_all => Claim::AllRanks,
                    _ => Claim::SomeRanks,
                };
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Whether a launcher started any MPI rank, and so perhaps some on other hosts.
    pub fn has_rendezvous(&self) -> bool {
        self.entries("rendezvous-").next().is_some()
    }

    /// Removes what we wrote. What cannot be removed does no harm, and its name says what it is.
    pub fn remove(&self) {
        for file in self
            .logs()
            .chain([NOTES_LOG, REMOTE_MARK, UNREACHED_MARK].map(|name| self.path().join(name)))
        {
            let _ = fs::remove_file(file);
        }
        for folder in
            self.entries("rendezvous-").chain([RANKS, CLAIMED].map(|it| self.path().join(it)))
        {
            let _ = fs::remove_dir_all(folder);
        }
        let _ = fs::remove_dir(self.path());
    }
}
