//! Chooses the folder in which a spool's files are set aside, and finds it again.
//!
//! It is named `.HASH.weftline-ID.spool`, where the hash is that of the trace's folder.

use std::path::{Path, PathBuf};

use crate::hash::short_hash;

/// The folders in which it may be made, best first. The nearest share the disk, and its room.
fn places(folder: &Path) -> impl Iterator<Item = &Path> {
    folder.ancestors().skip(1).chain(["/var/tmp", "/tmp"].map(Path::new))
}

fn prefix(folder: &Path) -> String {
    format!(".{}.", short_hash(folder))
}

/// Every path that a spool's aside may have.
fn candidates(spool: &Path) -> Option<Vec<PathBuf>> {
    let folder = std::path::absolute(spool).ok()?.parent()?.canonicalize().ok()?;
    let name = prefix(&folder) + spool.file_name()?.to_str()?;
    Some(places(&folder).map(|place| place.join(&name)).collect())
}

/// The first that a file can be moved to, outside the trace's folder and the current one.
#[cfg(target_os = "linux")]
pub fn choose(spool: &Path) -> Option<PathBuf> {
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{Access, access};

    let (folder, current) = (spool.parent()?, std::env::current_dir().ok()?);
    let device = |path: &Path| path.metadata().ok().map(|it| it.dev());
    candidates(spool)?.into_iter().find(|aside| {
        // All lies under the root, which is the current folder of many containers.
        let is_outside = |it: &Path| !aside.starts_with(it) || it.parent().is_none();
        aside.parent().is_some_and(|place| {
            place != folder
                && is_outside(folder)
                && is_outside(&current)
                && device(place) == device(folder)
                && access(place, Access::WRITE_OK | Access::EXEC_OK).is_ok()
        })
    })
}

/// Where some of this spool's files are, if they have been set aside.
pub fn of(spool: &Path) -> Option<PathBuf> {
    candidates(spool)?.into_iter().find(|aside| is_own(aside))
}

/// The spools that were set aside from a folder, by the paths that they had there.
pub fn taken_from(folder: &Path) -> Vec<PathBuf> {
    let Ok(whole) = folder.canonicalize() else { return Vec::new() };
    let (entries, prefix) = (places(&whole).flat_map(std::fs::read_dir).flatten(), prefix(&whole));
    let name =
        |it: std::fs::DirEntry| Some(folder.join(it.file_name().to_str()?.strip_prefix(&prefix)?));
    entries.flatten().filter_map(name).collect()
}

/// Another user's folder of that name is not one that we made.
fn is_own(aside: &Path) -> bool {
    aside.symlink_metadata().is_ok_and(|found| {
        #[cfg(target_os = "linux")]
        if std::os::unix::fs::MetadataExt::uid(&found) != crate::library::user() {
            return false;
        }
        found.is_dir()
    })
}
