//! Chooses the folder in which a spool's files are set aside, and finds it again.
//!
//! It is named `.HASH.weftline-ID.spool`, where the hash is that of the trace's folder.

use std::path::{Path, PathBuf};

use crate::hash::short_hash;

/// The folders in which it may be made, best first. A command is less likely to look in the
/// farther ones, and `/tmp` may not outlast a crash of the machine.
fn places(folder: &Path) -> impl Iterator<Item = &Path> {
    let above = Vec::from_iter(folder.ancestors().skip(1)).into_iter().rev();
    std::iter::once(Path::new("/var/tmp")).chain(above).chain([Path::new("/tmp")])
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
    let choices = candidates(spool)?.into_iter().filter_map(|path| {
        // All lies under the root, which is the current folder of many containers.
        let is_outside = |it: &Path| !path.starts_with(it) || it.parent().is_none();
        let place = path.parent()?;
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
