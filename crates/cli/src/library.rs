//! Unpacks the embedded libraries and headers.
//!
//! They go to a folder named by their hash, under the user's home, which other hosts usually see
//! too. It is data and no cache, since programs that link the API find the library there.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

const PRELOADED: &str = "preload/libweftline.so";
const HPX_HOOKS: &str = "src/weftline_hpx_hooks.cpp";
const FILES: &[(&str, &[u8])] = &[
    (PRELOADED, include_bytes!(concat!(env!("OUT_DIR"), "/preloaded.so"))),
    ("lib/libweftline.so", include_bytes!(concat!(env!("OUT_DIR"), "/linked.so"))),
    ("include/weftline.h", weftline_recorder::C_HEADER.as_bytes()),
    ("include/weftline_policy.h", weftline_policy::HEADERS[0].as_bytes()),
    ("include/weftline_policy.hpp", weftline_policy::HEADERS[1].as_bytes()),
    ("include/weftline.f90", weftline_recorder::FORTRAN_MODULE.as_bytes()),
    ("include/weftline_hpx.hpp", include_bytes!("../hpx/weftline_hpx.hpp")),
    ("include/weftline_hpx_counters.hpp", include_bytes!("../hpx/weftline_hpx_counters.hpp")),
    ("include/weftline_hpx_future.hpp", include_bytes!("../hpx/weftline_hpx_future.hpp")),
    ("include/weftline_hpx_policy.hpp", include_bytes!("../hpx/weftline_hpx_policy.hpp")),
    ("include/weftline_hpx_run.hpp", include_bytes!("../hpx/weftline_hpx_run.hpp")),
    (HPX_HOOKS, include_bytes!("../hpx/weftline_hpx_hooks.cpp")),
];

/// The unpacked files.
pub struct Library(PathBuf);

/// What programs are built against, each with its path under a prefix.
pub fn public_files() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().copied().filter(|(name, _)| ![PRELOADED, HPX_HOOKS].contains(name))
}

impl Library {
    pub fn unpack() -> Result<Self> {
        let absolute =
            |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let data =
            absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(".local/share")));
        // LD_PRELOAD, and flags that a shell splits, have no way to quote these.
        let data = data.filter(|path| !path.to_string_lossy().contains([' ', ':', ',']));
        if let Some(Ok(library)) = data.map(|data| Self::unpack_in(&data.join("weftline"))) {
            return Ok(library);
        }
        let fallback = env::temp_dir().join(format!("weftline-{}", user()));
        private_folder(&fallback).and_then(|()| Self::unpack_in(&fallback)).context(
            "cannot unpack libweftline.so in the home or the temporary folder; set XDG_DATA_HOME \
             to a folder that you can write",
        )
    }

    fn unpack_in(parent: &Path) -> io::Result<Self> {
        let headers = crate::hash::short_hash(&FILES[2..]);
        let root = parent.join(format!("{}-{}", env!("WEFTLINE_LIBRARY_HASH"), &headers[..4]));
        for (name, bytes) in FILES.iter().copied() {
            let path = root.join(name);
            if !path.metadata().is_ok_and(|found| found.len() == bytes.len() as u64) {
                write_atomically(&path, bytes)?;
            }
        }
        Ok(Self(root))
    }

    /// What `run` preloads.
    pub fn preloaded(&self) -> PathBuf {
        self.0.join(PRELOADED)
    }

    /// The folder of the library that programs link.
    pub fn lib(&self) -> PathBuf {
        self.0.join("lib")
    }

    /// The source of the shim for HPX's hooks.
    pub fn hpx_hooks(&self) -> PathBuf {
        self.0.join(HPX_HOOKS)
    }

    /// The folder of the headers and the Fortran module.
    pub fn include(&self) -> PathBuf {
        self.0.join("include")
    }
}

/// Ranks start at once, and none may see half a file.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    let file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    fs::write(&file, bytes)?;
    // Replacing a library that another host has mapped over NFS would crash that host's ranks.
    let placed = if path.metadata().is_ok_and(|found| found.len() != bytes.len() as u64) {
        file.persist(path)
    } else {
        file.persist_noclobber(path)
    };
    match placed {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

/// Makes a folder in a place that all users can write, or checks that the one there is ours alone.
pub fn private_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let found = fs::symlink_metadata(path)?;
    if found.is_dir() && found.uid() == user() && found.mode() & 0o077 == 0 {
        Ok(())
    } else {
        Err(io::Error::other(format!("{} is not this user's own folder", path.display())))
    }
}

pub fn user() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}
