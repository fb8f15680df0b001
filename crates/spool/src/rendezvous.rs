//! Lets the ranks of a launch agree, with no message, whether all of them are recorded.
//!
//! Each signs its host's file in the spool before `MPI_Init`. Afterwards the first of each host counts
//! the signatures, and tries to make a symbolic link that holds its verdict. Only one link can be
//! made, and all go by that. If it says yes, all ranks have signed, and so all see it.

use std::fs::{self, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::aside::make_folder;
use crate::launch::{Launch, Size, host_name};

/// The variable through which `weftline run` names the spool.
pub const VARIABLE: &str = "WEFTLINE_SPOOL";
/// If this is set, the user vouches that all ranks are recorded.
pub const VOUCHED: &str = "WEFTLINE_ALL_RANKS";
/// How long a rank waits for a verdict before it says no.
const PATIENCE: Duration = Duration::from_secs(10);
const VERDICT: &str = "verdict";
const SIGNATURE: u64 = size_of::<u32>() as u64;

/// One rank's part in the rendezvous.
pub struct Rendezvous {
    folder: PathBuf,
    file: PathBuf,
    size: Size,
    /// Whether it is its host's first.
    pub is_first: bool,
}

impl Rendezvous {
    /// Fails for a rank that has signed before, as each does in a launch's second program.
    pub fn sign(spool: &Path, launch: &Launch) -> io::Result<Self> {
        let mut hasher = DefaultHasher::new();
        launch.key.hash(&mut hasher);
        let folder = spool.join(format!("rendezvous-{:016x}", hasher.finish()));
        let file = folder.join(format!("host-{}", host_name().replace('/', "_")));
        // One host has no clocks to compare, and so no reason to make a spool again that is set aside.
        if !launch.is_on_one_host() {
            make_folder(spool)?;
        }
        make_folder(&folder)?;
        let signature = launch.rank.to_le_bytes();
        if fs::read(&file).is_ok_and(|earlier| earlier.as_chunks().0.contains(&signature)) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let mut signatures = OpenOptions::new().append(true).create(true).open(&file)?;
        signatures.write_all(&signature)?;
        Ok(Self {
            is_first: signatures.stream_position()? == SIGNATURE,
            folder,
            file,
            size: launch.size,
        })
    }

    fn signatures(file: &Path) -> u64 {
        // Opening a file is what makes a network file system look again.
        fs::File::open(file).and_then(|file| file.metadata()).map_or(0, |it| it.len() / SIGNATURE)
    }

    /// Whether all ranks have signed, on more than one host. Every rank gets the same answer.
    pub fn is_complete(&self, world_size: u32) -> bool {
        let is_other_world = matches!(self.size, Size::Exactly(size) if size != world_size);
        if is_other_world || Self::signatures(&self.file) >= world_size.into() {
            return false;
        }
        let (link, began) = (self.folder.join(VERDICT), Instant::now());
        let mut proposal = self.is_first.then(|| {
            let files =
                fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|it| it.path());
            let counts: Vec<u64> =
                files.filter(|it| *it != link).map(|it| Self::signatures(&it)).collect();
            counts.len() > 1 && counts.iter().sum::<u64>() == world_size.into()
        });
        loop {
            if let Some(is_complete) = proposal {
                match symlink(if is_complete { "yes" } else { "no" }, &link) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                    made => return made.is_ok() && is_complete,
                }
            }
            // So is listing a folder, for a name that was absent.
            if fs::read_dir(&self.folder).is_err() || began.elapsed() > 12 * PATIENCE {
                return false;
            }
            if let Ok(verdict) = fs::read_link(&link) {
                return verdict == Path::new("yes");
            }
            proposal = proposal.or((began.elapsed() > PATIENCE).then_some(false));
            std::thread::sleep(
                (began.elapsed() / 4).clamp(Duration::from_micros(200), Duration::from_millis(100)),
            );
        }
    }
}
