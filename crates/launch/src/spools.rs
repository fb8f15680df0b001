//! Finds and opens the spool that a command is about.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};
use weftline_spool::read::{Spool, logs_in};

use crate::aside;

/// Indexes the parts of a spool. Each host's log takes a descriptor.
pub fn open(folders: &[impl AsRef<Path>]) -> io::Result<Spool> {
    #[cfg(unix)]
    // SAFETY: all-zero is a valid limit, and the calls use no other memory.
    unsafe {
        let mut limit: libc::rlimit = std::mem::zeroed();
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            libc::setrlimit(
                libc::RLIMIT_NOFILE,
                &libc::rlimit { rlim_cur: limit.rlim_max, ..limit },
            );
        }
    }
    Spool::open_all(&Vec::from_iter(folders.iter().flat_map(|it| parts(it.as_ref()))))
}

/// The folders that hold a spool's files: its own, and the one in which some are set aside.
pub fn parts(spool: &Path) -> Vec<PathBuf> {
    let aside = aside::of(spool);
    let own = (aside.is_none() || spool.exists()).then(|| spool.to_owned());
    own.into_iter().chain(aside).collect()
}

/// A spool's logs, wherever they are.
pub fn logs(spool: &Path) -> Vec<PathBuf> {
    parts(spool).iter().flat_map(|part| logs_in(part)).flatten().collect()
}

/// The spool that `path` is, or the only one that it holds.
pub fn find(path: &Path) -> Result<PathBuf> {
    let is_spool = |path: &Path| {
        logs(path)
            .iter()
            .filter_map(|log| log.file_name())
            .any(|name| name.as_encoded_bytes().starts_with(b"host-"))
    };
    if is_spool(path) {
        return Ok(path.to_owned());
    }
    let shown = path.display();
    let entries = fs::read_dir(path).with_context(|| format!("cannot read the folder {shown}"))?;
    let mut spools = aside::taken_from(path);
    spools.extend(entries.flatten().map(|entry| entry.path()));
    spools
        .retain(|path| path.extension().is_some_and(|ending| ending == "spool") && is_spool(path));
    spools.sort();
    spools.dedup();
    match spools.as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!(
            "{shown} holds no spool; `weftline run --no-merge`, or a run that is killed, leaves \
             one beside where the trace was to go, named weftline-….spool"
        ),
        several => {
            let names: Vec<_> = several.iter().map(|path| path.display().to_string()).collect();
            bail!("{shown} holds several spools; name one of {}", names.join(", "))
        }
    }
}
