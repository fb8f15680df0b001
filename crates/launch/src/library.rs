//! Unpacks the embedded libraries and headers.
//!
//! They go to a folder named by their hash, under the user's home, which other hosts usually see
//! too. It is data and no cache, since programs that link the API find the library there.

use std::ffi::{CString, OsStr};
use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use weftline_preload::loadable::{self, Program};
use weftline_preload::{NATIVE_FOLDER, PLATFORM_TOKEN};

use crate::preload_stub;

/// What glibc's loader may put for [`PLATFORM_TOKEN`], in 64-bit and in 32-bit programs.
const PLATFORMS: [&[&str]; 2] = match cfg!(target_arch = "aarch64") {
    true => [&["aarch64"], &["v8l", "v7l"]],
    false => [&["x86_64", "haswell", "xeon_phi"], &["i686"]],
};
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
    /// Unpacks them in the first folder that will do, unless they are there already.
    pub fn unpack() -> Result<Self> {
        let absolute =
            |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let data =
            absolute("XDG_DATA_HOME").or_else(|| Some(absolute("HOME")?.join(".local/share")));
        let own = data.map(|data| (data.join("weftline"), false));
        let shared = [env::temp_dir(), "/var/tmp".into(), "/dev/shm".into()];
        let shared = shared.into_iter().chain(absolute("XDG_RUNTIME_DIR"));
        let shared = shared.map(|folder| (folder.join(format!("weftline-{}", user())), true));
        // LD_PRELOAD, and flags that a shell splits, have no way to quote these.
        let is_plain = |path: &Path| {
            path.is_absolute() && !path.to_string_lossy().contains([' ', ':', ',', '$'])
        };
        let unpack = |(folder, is_shared): (PathBuf, bool)| {
            (is_plain(&folder) && (!is_shared || private_folder(&folder).is_ok())).then_some(())?;
            Self::unpack_in(&folder).ok().filter(Self::is_loadable)
        };
        own.into_iter().chain(shared).find_map(unpack).context(
            "cannot unpack libweftline.so in the home or a temporary folder; set XDG_DATA_HOME to a \
             folder that you can write, and that is not mounted noexec",
        )
    }

    /// It is not if it is gone, or its folder is mounted `noexec`.
    pub fn is_loadable(&self) -> bool {
        let path = CString::new(self.preloaded().as_os_str().as_bytes());
        // SAFETY: the path is a C string.
        path.is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::X_OK) } == 0)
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

/// How `LD_PRELOAD` names a library that lies beside [`Library::preloaded`], so that the programs that cannot
/// load it run as they would without it. `program` is the first to get it.
pub fn preload_item(library: &Path, program: &OsStr) -> PathBuf {
    let (Some(folder), Some(name)) = (library.parent(), library.file_name()) else {
        return library.to_owned();
    };
    // The loader keeps the backslash, and a shell takes it away.
    let folders = |name: &OsStr| {
        ["\\", ""].map(|prefix| folder.join([prefix.as_ref(), name].join(OsStr::new(""))))
    };
    let [native, narrow] = PLATFORMS.map(|all| all.iter().flat_map(|it| folders(it.as_ref())));
    let has_link = |link: PathBuf| symlink(".", &link).is_ok() || link.is_symlink();
    let has = |stub: PathBuf, bytes: fn() -> Vec<u8>| {
        stub.exists() || write_atomically(&stub, &bytes()).is_ok()
    };
    // SAFETY: the call takes no memory.
    let is_known = unsafe { libc::getauxval(libc::AT_PLATFORM) } != 0
        && cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    let [item, unescaped] = folders(PLATFORM_TOKEN.as_ref()).map(|folder| folder.join(name));
    let is_ready = is_known
        && native.into_iter().chain([folder.join(NATIVE_FOLDER)]).all(has_link)
        && narrow.into_iter().all(|it| has(it.join(name), preload_stub::bytes))
        && [item.clone(), unescaped].into_iter().all(|it| has(it, preload_stub::placeholder));
    if !is_ready {
        return library.to_owned();
    }
    // `make`, or a second shell, puts its own variable in the token's place, or nothing.
    let variable = env::var_os("PLATFORM").filter(|it| Path::new(it).file_name() == Some(it));
    let [backslash, _] = folders("".as_ref());
    has_link(backslash);
    variable.iter().flat_map(|platform| folders(platform)).for_each(|link| _ = has_link(link));
    loadable::note_own_loader();
    let is_shell =
        CString::new(program.as_bytes()).is_ok_and(|it| loadable::is_shell(Program::Searched(&it)));
    if is_shell { folder.join(NATIVE_FOLDER).join(name) } else { item }
}

/// Ranks start at once, and none may see half a file.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let is_library = path.extension().is_some_and(|ending| ending == "so");
    let mode = std::os::unix::fs::PermissionsExt::from_mode(if is_library { 0o755 } else { 0o644 });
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

pub(crate) fn user() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}
