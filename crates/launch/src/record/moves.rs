//! The drainer's part in setting a spool aside, and in bringing it back.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use weftline_spool::drain::Drainer;

use super::buffers::Members;
use super::descriptors::path_of;
use super::drainer::{Job, Ranks};
use super::spool_folder::{SpoolFolder, is_host_log};
use crate::aside;
use crate::library::private_folder;

/// Where a drainer's spool is.
pub struct Whereabouts {
    /// Its usual place.
    home: SpoolFolder,
    /// What that was at the start.
    first: PathBuf,
    /// The folder that holds it, which the command may rename.
    parent: File,
    /// Whether it is on another disk than the trace, which may be small or may end with the job.
    is_on_other_disk: bool,
}

impl Whereabouts {
    pub fn new(home: SpoolFolder, parent: File) -> Self {
        Self { first: home.path().into(), home, parent, is_on_other_disk: false }
    }

    /// Serves the processes that wait for the spool to be set aside. If that fails, it stays in sight.
    pub fn serve(&mut self, job: &Job, buffers: &Path, drainer: &mut Drainer) {
        if self.is_on_other_disk && drainer.has_work() {
            let _ = self.bring_back(drainer);
        }
        let control = drainer.control();
        control.aside.answer(|| {
            // Ranks find one another through the spool, so all must have come.
            let lacks = |ranks: &Ranks| Members::of(buffers).ranks.len() < ranks.count as usize;
            let lacks_ranks = job.ranks.as_ref().is_some_and(lacks);
            self.home = self.home.followed(&self.parent);
            let is_shared = self.home.logs().any(|log| !is_same(&log, drainer.log()));
            if !is_shared && !lacks_ranks && self.home.path().exists() {
                let _ = self.set_aside(drainer);
            }
            is_shared || !lacks_ranks
        });
    }

    fn set_aside(&mut self, drainer: &mut Drainer) -> io::Result<()> {
        let home = self.home.path();
        let place = match self.folder_of_log(drainer) {
            Some(folder) if folder != home => folder,
            _ => {
                let choice = aside::choose(home, !drainer.has_work()).ok_or(ErrorKind::NotFound)?;
                self.is_on_other_disk = !choice.is_on_same_disk;
                choice.path
            }
        };
        private_folder(&place)?;
        move_contents(home, &place, Direction::Aside, drainer)
    }

    /// The spool or its aside, unless the command has removed the log or taken it elsewhere.
    fn folder_of_log(&self, drainer: &Drainer) -> Option<PathBuf> {
        let log = fs::read_link(path_of(drainer.log().as_raw_fd())).ok()?;
        let (folder, name) = (log.parent()?, self.home.path().file_name()?.to_str()?);
        (is_same(&log, drainer.log()) && folder.to_str()?.ends_with(name)).then(|| folder.into())
    }

    /// Puts the spool in its usual place, and returns that. A log that the command has removed is
    /// written again.
    pub fn bring_back(&mut self, drainer: &mut Drainer) -> io::Result<&SpoolFolder> {
        self.home = self.home.followed(&self.parent);
        self.is_on_other_disk = false;
        self.home.make()?;
        match self.folder_of_log(drainer) {
            Some(folder) if folder == self.home.path() => {}
            Some(folder) => move_contents(&folder, self.home.path(), Direction::Home, drainer)?,
            None => drainer.copy_log_to(&self.home.new_log()?)?,
        }
        // Other hosts know only the path that it had at the start.
        if self.first.canonicalize().is_ok_and(|first| first != self.home.path()) {
            move_contents(&self.first, self.home.path(), Direction::Home, drainer)?;
        }
        Ok(&self.home)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Aside,
    Home,
}

fn is_same(path: &Path, file: &File) -> bool {
    let identity = |found: io::Result<fs::Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
    identity(path.symlink_metadata()).is_some_and(|it| Some(it) == identity(file.metadata()))
}

/// Empties `from` into `to`, and removes it. A spool's files only grow, so two of one name are joined.
fn move_contents(
    from: &Path,
    to: &Path,
    direction: Direction,
    drainer: &mut Drainer,
) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, mut target, kind) =
            (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        let is_own_log = is_same(&source, drainer.log());
        let is_log = is_host_log(&source);
        // Another host has just come, and needs its log where it is.
        if is_log && !is_own_log && direction == Direction::Aside {
            continue;
        }
        if is_log && target.exists() {
            target = SpoolFolder::at(to).new_log()?;
        }
        let is_free = is_log || target.symlink_metadata().is_err();
        if is_free && fs::rename(&source, &target).is_ok() {
            continue;
        }
        if kind.is_dir() {
            private_folder(&target)?;
            move_contents(&source, &target, direction, drainer)?;
            continue;
        }
        if is_own_log {
            drainer.copy_log_to(&target)?;
        } else if kind.is_file() {
            let mut target = File::options().append(true).create(true).open(target)?;
            io::copy(&mut File::open(&source)?, &mut target)?;
        }
        fs::remove_file(source)?;
    }
    fs::remove_dir(from)
}
