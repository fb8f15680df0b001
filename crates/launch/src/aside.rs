//! Chooses the folder in which a spool's files are set aside, and finds it again.
//!
//! It is named `.HASH.HASH.weftline-ID.spool`, where the hashes stand for the trace's folder.

use std::path::{Path, PathBuf};

use crate::hash::short_hash;

/// The folders in which it may be made, best first. A command is less likely to look in the
/// farther ones, and `/tmp` may not outlast a crash of the machine.
fn places(folder: &Path) -> impl Iterator<Item = &Path> {
    let above = Vec::from_iter(folder.ancestors().skip(1)).into_iter().rev();
    std::iter::once(Path::new("/var/tmp")).chain(above).chain([Path::new("/tmp")])
}

/// The hashes of a folder's path and of the folder itself. The first outlasts its removal, and the second a
/// new name.
fn keys(folder: &Path) -> [String; 2] {
    let identity = folder.metadata().ok().map(|found| {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&found);
        #[cfg(not(unix))]
        let inode = 0;
        (inode, found.created().ok())
    });
    [short_hash(folder), short_hash(&identity)]
}

/// The asides of a folder's spools, each with its spool's name.
fn all(folder: &Path) -> Vec<(PathBuf, String)> {
    let Ok(folder) = folder.canonicalize() else { return Vec::new() };
    let [path, identity] = keys(&folder);
    let named = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let mut parts = name.strip_prefix('.')?.splitn(3, '.');
        let matches = [parts.next()? == path, parts.next()? == identity];
        (matches.contains(&true) && is_own(&entry.path()))
            .then_some((entry.path(), parts.next()?.into()))
    };
    places(&folder).flat_map(std::fs::read_dir).flatten().flatten().filter_map(named).collect()
}

/// A place for a spool's aside.
#[cfg(target_os = "linux")]
pub struct Choice {
    pub path: PathBuf,
    /// Whether files get there by being renamed.
    pub is_on_same_disk: bool,
}

/// The best that lies outside the trace's folder and the current one.
#[cfg(target_os = "linux")]
pub fn choose(spool: &Path, allows_other_disk: bool) -> Option<Choice> {
    use rustix::fs::{Access, AtFlags, CWD, StatxFlags, access, statx};

    let (folder, current) = (spool.parent()?, std::env::current_dir().ok()?);
    // A file cannot be renamed between two mounts, even of one disk.
    let mount = |path: &Path| {
        let found = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID).ok()?;
        Some((found.stx_dev_major, found.stx_dev_minor, found.stx_mnt_id))
    };
    let name = format!(".{}.{}", keys(folder).join("."), spool.file_name()?.to_str()?);
    let choices = places(folder).filter_map(|place| {
        let path = place.join(&name);
        // All lies under the root, which is the current folder of many containers.
        let is_outside = |it: &Path| !path.starts_with(it) || it.parent().is_none();
        let is_on_same_disk = mount(place) == mount(folder);
        let fits = place != folder
            && is_outside(folder)
            && is_outside(&current)
            && (is_on_same_disk || allows_other_disk)
            && access(place, Access::WRITE_OK | Access::EXEC_OK).is_ok();
        fits.then_some(Choice { path, is_on_same_disk })
    });
    choices.min_by_key(|choice| !choice.is_on_same_disk)
}

/// Where some of this spool's files are, if they have been set aside.
pub fn of(spool: &Path) -> Option<PathBuf> {
    let (spool, name) = (std::path::absolute(spool).ok()?, spool.file_name()?);
    all(spool.parent()?).into_iter().find(|it| *it.1 == *name).map(|it| it.0)
}

/// The spools that were set aside from a folder, by the paths that they had there.
pub fn taken_from(folder: &Path) -> Vec<PathBuf> {
    all(folder).into_iter().map(|it| folder.join(it.1)).collect()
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
