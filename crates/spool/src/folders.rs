//! The folders that hold a host's buffers: the first, which `run` makes, and spare ones, which a
//! process makes when those before have too little room.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, Metadata};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

const MAX_SPARES: usize = 4;
const MAX_PATH: usize = 512;
/// How many folders a host can have.
pub const MAX_FOLDERS: usize = MAX_SPARES + 1;

/// A spare folder, as the host's processes share it. All-zero is none.
#[repr(C)]
struct Spare {
    /// Tells its parent from another of that path, as in a container with a `/tmp` of its own.
    parent: AtomicU64,
    /// Not 0 once a process has made it, and has checked that it is this user's own.
    made: AtomicU32,
    /// Padded with zeros.
    path: [AtomicU8; MAX_PATH],
}

/// The spare folders, best first.
#[repr(C)]
pub struct Spares([Spare; MAX_SPARES]);

fn identity(metadata: &Metadata) -> u64 {
    metadata.dev().rotate_left(32) ^ metadata.ino()
}

impl Spares {
    /// Offers a folder in each of the other `places`. Its name is that of no other drainer's folder,
    /// even one whose `first` has the same name in another place.
    pub fn offer(&self, first: &Path, places: &[PathBuf]) {
        let parent = first.parent().and_then(|parent| fs::metadata(parent).ok());
        let mut seen = Vec::from_iter(parent.as_ref().map(identity));
        let mut name = first.file_name().unwrap_or_default().to_owned();
        name.push(format!("-{:x}", seen.first().unwrap_or(&0)));
        let usable = places.iter().filter_map(|place| {
            let (path, parent) = (place.join(&name), identity(&place.metadata().ok()?));
            let is_new = !seen.contains(&parent);
            seen.push(parent);
            (is_new && path.as_os_str().len() <= MAX_PATH).then_some((path, parent))
        });
        for (spare, (path, parent)) in self.0.iter().zip(usable) {
            spare.parent.store(parent, Relaxed);
            let bytes = path.as_os_str().as_bytes();
            spare.path.iter().zip(bytes).for_each(|(slot, &byte)| slot.store(byte, Relaxed));
        }
    }

    /// All of the host's folders, the `first` among them.
    pub fn folders(&self, first: &Path) -> Vec<PathBuf> {
        let path = |spare: &Spare| {
            let bytes = spare.path.iter().map(|byte| byte.load(Relaxed));
            let bytes: Vec<_> = bytes.take_while(|&byte| byte != 0).collect();
            (!bytes.is_empty()).then(|| OsString::from_vec(bytes).into())
        };
        std::iter::once(first.to_owned()).chain(self.0.iter().map_while(path)).collect()
    }

    /// Whether the folder with this index in [`folders`](Self::folders) is in use. Any other may
    /// belong to another user.
    pub fn is_made(&self, folder: usize) -> bool {
        folder == 0 || self.0.get(folder - 1).is_some_and(|spare| spare.made.load(Acquire) != 0)
    }

    /// Makes the folder with this index and path, if need be. False if it cannot be used.
    pub fn make(&self, folder: usize, path: &Path) -> bool {
        let Some(spare) = folder.checked_sub(1).map(|index| &self.0[index]) else { return true };
        let parent = path.parent().and_then(|parent| fs::metadata(parent).ok());
        if parent.as_ref().map(identity) != Some(spare.parent.load(Relaxed)) {
            return false;
        }
        // It may be there already.
        let _ = DirBuilder::new().mode(0o700).create(path);
        // SAFETY: the call takes nothing and cannot fail.
        let user = unsafe { libc::geteuid() };
        let is_private =
            |found: Metadata| found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
        fs::symlink_metadata(path).is_ok_and(is_private) && {
            spare.made.store(1, Release);
            true
        }
    }
}

/// How much a process needs more memory for its buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It can wait for the drainer, or go to another folder.
    Ordinary,
    /// It would lose events without it.
    Dire,
}

/// Whether the file system of `file` can spare these bytes. What counts is the room that is left, so
/// the rule holds for all processes and runs of a host together, with nothing shared between them.
pub fn has_room(file: &fs::File, bytes: usize, need: Need) -> bool {
    let mut found = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the descriptor is open, and the call fills `found` when it succeeds.
    let found = unsafe {
        if libc::fstatfs(file.as_raw_fd(), found.as_mut_ptr()) != 0 {
            return true;
        }
        found.assume_init()
    };
    let [total, free] =
        [found.f_blocks, found.f_bavail].map(|blocks| blocks.saturating_mul(found.f_bsize as u64));
    let left_to_others = match need {
        Need::Ordinary if found.f_type == libc::TMPFS_MAGIC => (total / 8 * 7).min(4 << 30),
        Need::Ordinary => (total / 2).min(256 << 20),
        Need::Dire => (total / 8).min(16 << 20),
    };
    // A file system with no limit says that it has no blocks.
    total == 0 || free >= left_to_others + bytes as u64
}
