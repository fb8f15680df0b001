//! Takes a host's part of the default spool out of the trace's folder.
//!
//! The recorder leaves the spool out of a program's listings. It cannot do that for a program that it
//! is not in, so the files are set aside before such a program starts. The drainer writes on through
//! its descriptor, and puts them back when the command ends.

use std::ffi::c_char;
use std::fs::DirBuilder;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

/// With the zero at its end.
const MAX_PATH: usize = 1024;

/// Makes a spool again, or a folder in it, unless it is there.
pub fn make_folder(path: &Path) -> io::Result<&Path> {
    let made = DirBuilder::new().mode(0o700).create(path);
    made.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) }).map(|()| path)
}

#[repr(C)]
struct SharedPath([AtomicU8; MAX_PATH]);

impl SharedPath {
    fn set(&self, path: &Path) -> Option<()> {
        let bytes = path.as_os_str().as_bytes();
        let slots = self.0[..MAX_PATH - 1].get(..bytes.len())?;
        slots.iter().zip(bytes).for_each(|(slot, &byte)| slot.store(byte, Relaxed));
        Some(())
    }

    fn get(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

#[repr(C)]
struct Move {
    from: SharedPath,
    to: SharedPath,
}

/// What is to move, as a host's processes share it. All-zero is nothing.
#[repr(C)]
pub struct Aside {
    is_due: AtomicBool,
    folder: Move,
    files: [Move; 2],
}

impl Aside {
    /// Names the host's logs, and a folder on the same file system that can be made for them.
    pub fn offer(&self, logs: [&Path; 2], aside: &Path) -> Option<()> {
        self.folder.from.set(logs[0].parent()?)?;
        self.folder.to.set(aside)?;
        for (file, log) in self.files.iter().zip(logs) {
            file.from.set(log)?;
            file.to.set(&aside.join(log.file_name()?))?;
        }
        self.is_due.store(true, Release);
        Some(())
    }

    /// Whether the files have yet to move.
    pub fn is_due(&self) -> bool {
        self.is_due.load(Acquire)
    }

    /// Keeps them where they are from now on.
    pub fn cancel(&self) {
        self.is_due.store(false, Release);
    }

    /// Moves them, and removes the spool unless it holds more. It allocates nothing, and several
    /// processes may do it at once.
    pub fn carry_out(&self) {
        if !self.is_due() {
            return;
        }
        let (Move { from: spool, to: aside }, mut found) = (&self.folder, MaybeUninit::uninit());
        // SAFETY: each path ends with a zero and no longer changes, and `lstat64` fills `found` when it succeeds.
        unsafe {
            libc::mkdir(aside.get(), 0o700);
            // Where all can write, another user may have made it.
            if libc::lstat64(aside.get(), found.as_mut_ptr()) != 0
                || found.assume_init().st_uid != libc::geteuid()
            {
                return;
            }
            for Move { from, to } in &self.files {
                libc::rename(from.get(), to.get());
            }
            // Only an empty one goes.
            libc::rmdir(spool.get());
            libc::rmdir(aside.get());
        }
        self.cancel();
    }
}
