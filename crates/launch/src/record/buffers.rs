//! A host's folder of buffers, and who uses it. Each container has its own, since a drainer dies
//! with the PID namespace that it was started in.
//!
//! Besides the recorder's files it holds `drainer`, which the drainer keeps locked, and a file
//! for each `run`, named `RANK.PID.running` and then `RANK.PID.left`. The first lists the processes whose
//! life keeps the drainer going: `run` and its child.
//!
//! A lock on the folder itself, the gate, is held while a `run` joins and while the drainer ends.

use std::ffi::{CString, OsStr};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use weftline_preload::contents::before_equipped_start;
use weftline_preload::loadable::Program;
use weftline_spool::appointment::PUNCTUAL;
use weftline_spool::buffer::{CONTROL_FILE, Control};
use weftline_spool::clock::Clock;
use weftline_spool::drain::{self, Drainer, MappedControl};
use weftline_spool::gaps::Gaps;
use weftline_spool::launch::namespace;
use weftline_spool::process::Status;
use weftline_spool::read::Spool;

use super::Sampling;
use super::descriptors::path_of;
use super::drainer::{self, Job};
use super::spool_folder::{SpoolFolder, host_name};
use crate::hash::short_hash;
use crate::library::{private_folder, user};
use crate::terminal::say;

const DRAINER_LOCK: &str = "drainer";

/// Where buffers may go, best first.
pub fn buffer_places() -> Vec<PathBuf> {
    let chosen =
        std::env::var_os("WEFTLINE_BUFFER_DIR").and_then(|path| std::path::absolute(path).ok());
    chosen.into_iter().chain(["/dev/shm".into(), std::env::temp_dir(), "/var/tmp".into()]).collect()
}

fn prefix() -> String {
    format!("weftline-buffers-{}-", user())
}

fn folder_name(spool: &SpoolFolder, is_joined: bool) -> String {
    prefix() + &short_hash(&(spool.path(), host_name(), ["pid", "mnt"].map(namespace), is_joined))
}

/// Whether this is the name of one of this user's folders of buffers.
pub fn is_buffer_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix().as_bytes()))
}

/// Locks the gate. `NotFound` if the folder is gone by then.
pub fn gate(folder: &Path) -> io::Result<File> {
    let gate = File::open(folder)?;
    gate.lock()?;
    let same = fs::metadata(folder)?.ino() == gate.metadata()?.ino();
    if same { Ok(gate) } else { Err(io::ErrorKind::NotFound.into()) }
}

/// The lock that makes its holder the drainer, if it is free.
fn drainer_lock(folder: &Path) -> io::Result<Option<File>> {
    let lock = OpenOptions::new().append(true).create(true).open(folder.join(DRAINER_LOCK))?;
    Ok(lock.try_lock().is_ok().then_some(lock))
}

/// One `run`'s place among the users of a host's buffers.
pub struct Membership {
    folder: PathBuf,
    /// The folder above, by which ours is reached even if the command mounts something over it.
    _place: File,
    /// The folder that holds the spool.
    parent: File,
    file: PathBuf,
    control: MappedControl,
    drainer: File,
}

impl Membership {
    /// Makes the buffers and starts their drainer, unless another rank has.
    pub fn join(job: &Job, rank: u32) -> io::Result<Self> {
        let name = folder_name(&job.spool, job.is_joined);
        let mut result = Err(io::ErrorKind::NotFound.into());
        for place in buffer_places() {
            // A drainer whose ranks were all quick may be removing the folder.
            for _ in 0..10 {
                result = private_folder(&place.join(&name))
                    .and_then(|()| Self::join_in(&place, &name, job, rank));
                if !result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
                    break;
                }
            }
            if result.is_ok() {
                break;
            }
        }
        result
    }

    fn join_in(place: &Path, name: &str, job: &Job, rank: u32) -> io::Result<Self> {
        let (folder, place) = (&place.join(name), File::open(place)?);
        let _gate = gate(folder)?;
        let first = !folder.join(CONTROL_FILE).exists();
        let join = || {
            let control = match first {
                true => MappedControl::create(folder, Clock::choose())?,
                false => MappedControl::open(folder)?,
            };
            control.profile.store(job.profile.into(), Relaxed);
            control.samples.store((job.sampling == Sampling::Inside).into(), Relaxed);
            // The first `run` starts the drainer, and so decides for the host.
            if first {
                control.spares.offer(folder, &buffer_places());
                control.gauges.store(job.counters.period.map_or(0, |_| PUNCTUAL), Relaxed);
                control.meters.store(job.counters.by_region, Relaxed);
            }
            let pid = std::process::id();
            let file = path_of(place.as_raw_fd()).join(name).join(format!("{rank}.{pid}.running"));
            fs::write(&file, life(pid))?;
            if let Some(lock) = drainer_lock(folder)? {
                let log = job.spool.new_log()?;
                drain::begin_log(&log, &host_name(), folder)?;
                let sampler = drainer::start(job, &place, name, &log, lock)?;
                control.aside.offer(job.sets_aside());
                control.notices.namespace.store(namespace("pid"), Relaxed);
                control.notices.sampler.store(sampler.unwrap_or(0), Relaxed);
            }
            let drainer = File::open(folder.join(DRAINER_LOCK))?;
            let parent = job.spool.open_parent()?;
            Ok(Self { folder: folder.to_owned(), _place: place, parent, file, control, drainer })
        };
        join().inspect_err(|_| drop(first.then(|| fs::remove_dir_all(folder))))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the spool is to be now, if the command has renamed a folder above it.
    pub fn follow(&self, spool: &SpoolFolder) -> SpoolFolder {
        spool.followed(&self.parent)
    }

    /// Whether the drainer takes samples.
    pub fn is_sampled(&self) -> bool {
        self.control.notices.sampler.load(Relaxed) != 0
    }

    pub fn gaps(&self) -> &Gaps {
        &self.control.gaps
    }

    /// Does for the command what the recorder does for each program that it sees start.
    pub fn before_start(&self, program: &OsStr) {
        let program = CString::new(program.as_bytes()).unwrap_or_default();
        before_equipped_start(&self.control, Program::Searched(&program));
    }

    /// If this process leads its group, has the command say that it would have.
    pub fn name_leader(&self, command: &mut Command) {
        let (group, control) =
            (std::process::id(), std::ptr::from_ref(&*self.control).expose_provenance());
        // SAFETY: the mapping outlives the command's start, and the closure only writes an atomic in it.
        unsafe {
            command.pre_exec(move || {
                if libc::getpgrp() as u32 == group {
                    let control = &*std::ptr::with_exposed_provenance::<Control>(control);
                    control.note_leader(group, std::process::id());
                }
                Ok(())
            })
        };
    }

    /// Keeps the drainer going for the child, even if we are killed.
    pub fn watch(&self, child: u32) {
        // Without this, the drainer still goes on while any recorded process lives.
        let file = OpenOptions::new().append(true).open(&self.file);
        let _ = file.and_then(|mut file| file.write_all(life(child).as_bytes()));
    }

    /// Says that the command has ended. The host's last `run` waits for the drainer. The others
    /// return at once, so that a launcher learns of a failed rank.
    pub fn leave(self, job: &Job) {
        if fs::rename(&self.file, self.file.with_extension("left")).is_err() {
            let text = format!("{} was removed, with the events in it.", self.folder.display());
            job.spool.note(true, &text);
            if job.ranks.is_some() {
                say!(
                    "warning: {text} For the rest: weftline recover {}",
                    job.spool.path().display()
                );
            }
        }
        self.control.wake.ring();
        if !self.file.parent().is_some_and(|folder| Members::of(folder).running) {
            let _ = self.drainer.lock_shared();
        }
    }
}

/// A line that tells a process from any later one with its id.
fn life(pid: u32) -> String {
    format!("{pid} {}\n", Status::of(pid).map_or(0, |status| status.started))
}

/// The `run`s of a folder.
#[derive(Default)]
pub struct Members {
    pub ranks: Vec<u32>,
    /// Whether any `run`, or its child, still lives.
    pub running: bool,
    /// Whether any `run` has not said that its command ended.
    pub silent: bool,
}

impl Members {
    /// Those of a spool's buffers on this host, wherever they are.
    pub fn of_spool(spool: &SpoolFolder) -> impl Iterator<Item = Self> {
        let name = folder_name(spool, false);
        buffer_places().into_iter().map(move |place| Self::of(&place.join(&name)))
    }

    pub fn of(folder: &Path) -> Self {
        let lives = |line: &str| {
            let pid = line.split(' ').next().and_then(|pid| pid.parse().ok());
            pid.is_some_and(|pid| {
                Status::of(pid).is_some_and(|status| !status.ended) && life(pid).trim() == line
            })
        };
        let mut members = Self::default();
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let rank = path
                .extension()
                .filter(|ending| *ending == "running" || *ending == "left")
                .and_then(|_| path.file_name()?.to_str()?.split('.').next()?.parse::<u32>().ok());
            members.ranks.extend(rank);
            if path.extension().is_some_and(|ending| ending == "running") {
                members.silent = true;
                members.running = members.running
                    || fs::read_to_string(&path).is_ok_and(|text| text.lines().any(lives));
            }
        }
        members
    }
}

/// Frees the memory of a spool's buffers on this host, if their drainer and their processes are
/// gone. With `save`, what they hold goes into the spool first, and they stay if it cannot.
pub fn release_abandoned(spool: &Spool, save: bool) {
    let logs = spool.hosts.iter().flat_map(|host| &host.logs);
    for log in logs.filter(|log| is_buffer_folder(&log.buffers)) {
        let release = || {
            let _gate = gate(&log.buffers)?;
            let Some(_lock) = drainer_lock(&log.buffers)? else { return Ok(()) };
            if save {
                if Members::of(&log.buffers).running {
                    return Ok(());
                }
                // A drainer that was killed may have left half a frame.
                OpenOptions::new().write(true).open(&log.path)?.set_len(log.length)?;
                if !Drainer::new(&log.buffers, &log.path, u64::MAX)?.finish() {
                    return Ok(());
                }
            }
            drain::remove_buffers(&log.buffers)
        };
        // Buffers that stay are listed by `doctor`.
        let _: io::Result<()> = release();
    }
}
