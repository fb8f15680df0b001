//! The drainer's process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};
use std::{env, io};

use anyhow::{Context, Result};
use procfs::process::Process;
use procfs::{Current, Uptime};
use serde::{Deserialize, Serialize};
use weftline_spool::drain::{self, Drainer};
use weftline_spool::launch::{Launch, Size};
use weftline_store::Trace;

use super::buffers::{self, Members};
use super::child::STRAGGLERS;
use super::counters::{Plan, Sampler};
use super::descriptors::{close_inherited, path_of};
use super::moves::Whereabouts;
use super::spool_folder::{Claim, SpoolFolder};
use super::{Build, Sampling, sampling};
use crate::output::Output;
use crate::terminal::say;

/// How often the `run`s are looked at while the drainer is busy.
const CHECK_PERIOD: Duration = Duration::from_millis(50);

/// What becomes of a recording.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub spool: SpoolFolder,
    pub output: Output,
    /// The folder in which the command started.
    pub current: Option<OsString>,
    pub merge: bool,
    pub max_size: u64,
    pub profile: bool,
    pub counters: Plan,
    pub sampling: Sampling,
    /// `Some` if each rank has a `run` of its own.
    pub ranks: Option<Ranks>,
    /// Whether the command is not to see the spool.
    pub hides_spool: bool,
    /// Whether the `run` is on another host or outside this container.
    pub is_joined: bool,
}

/// What a drainer knows of its launch.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ranks {
    /// How many there are at least.
    pub count: u32,
    /// Whether there are no more.
    pub is_exact: bool,
    /// When the launcher started the rank, which may have called `run` much later.
    began: SystemTime,
}

impl Ranks {
    pub fn of(launch: &Launch) -> Self {
        let (Size::Exactly(count) | Size::AtLeast(count)) = launch.size;
        // Launchers give each rank a process group.
        let age = || {
            let leader = Process::new(Process::myself().ok()?.stat().ok()?.pgrp).ok()?;
            let born = leader.stat().ok()?.starttime as f64 / procfs::ticks_per_second() as f64;
            Duration::try_from_secs_f64(Uptime::current().ok()?.uptime - born + 0.01).ok()
        };
        let began = age().map_or(SystemTime::UNIX_EPOCH, |age| SystemTime::now() - age);
        Self { count, is_exact: launch.size == Size::Exactly(count), began }
    }
}

impl Job {
    /// Whether the drainer may come to know that nobody else needs the spool where it is.
    pub fn sets_aside(&self) -> bool {
        self.hides_spool && self.ranks.as_ref().is_none_or(|it| it.is_exact) && !self.is_joined
    }

    /// Makes the trace's folder and the current one again, if the command has removed them.
    fn remake_folders(&self) {
        let folder = self.output.folder();
        // Where either fails, so does writing the trace, which says why.
        if let Some(current) = &self.current
            && folder.is_relative()
            && env::current_dir().is_err()
        {
            let _ = fs::create_dir_all(current).and_then(|()| env::set_current_dir(current));
        }
        let _ = fs::create_dir_all(folder);
    }

    /// Builds the trace and removes the spool, or else says how to build it later.
    pub fn conclude(&self, build: Build) -> Option<PathBuf> {
        let shown = self.spool.path().display();
        if !self.spool.has_events() {
            say!("error: there is no trace, since {shown} was removed while the command ran");
            say!("give --spool a folder that the command leaves alone");
            self.spool.remove();
            return None;
        }
        if !self.merge {
            say!("kept the spool; build the trace with: weftline merge {shown}");
            return None;
        }
        let save = || {
            self.remake_folders();
            let spool =
                crate::spools::open(&[self.spool.path()]).context("cannot read the spool")?;
            let path = build(&self.output, &spool)?;
            // A network file system may report a full disk only now.
            File::open(&path).and_then(|file| file.sync_data()).context("cannot save the trace")?;
            buffers::release_abandoned(&spool, false);
            if Trace::open(&path)?.run().missing_ranks > 0 && self.spool.has_rendezvous() {
                say!(
                    "kept {shown}, since other hosts may hold the rest of it; with no shared file system, \
                     run on all of them: weftline merge {shown} -o FILE"
                );
            } else {
                self.spool.remove();
            }
            anyhow::Ok(path)
        };
        let explain = |error: &anyhow::Error| {
            say!("error: {error:#}");
            say!("the recording is kept; build the trace with: weftline recover {shown} -o FILE");
        };
        save().inspect_err(explain).ok()
    }
}

/// What a drainer is told. It inherits its files, since the command may remove them, or mount
/// something over them, before the drainer could open them.
#[derive(Serialize, Deserialize)]
struct Orders {
    job: Job,
    samples: bool,
    /// The folder that holds the folder of buffers, and the name of that.
    place: RawFd,
    name: OsString,
    log: RawFd,
    /// The folder that holds the spool.
    parent: RawFd,
}

/// Starts the drainer, which holds `lock` as its standard input until it is done. Returns its id if it
/// takes samples.
pub fn start(
    job: &Job,
    place: &File,
    name: &str,
    log: &Path,
    lock: File,
) -> io::Result<Option<u32>> {
    let samples = job.sampling == Sampling::Outside && sampling::is_allowed();
    let files = (File::open(log)?, job.spool.open_parent()?);
    let kept @ [place, log, parent] = [place, &files.0, &files.1].map(File::as_raw_fd);
    let orders = Orders { job: job.clone(), samples, place, name: name.into(), log, parent };
    let mut command = Command::new(env::current_exe()?);
    command.arg("drain").arg(serde_json::to_string(&orders)?);
    // Under a launcher the drainer builds the trace, and so has something to say.
    let stderr = if job.ranks.is_some() { Stdio::inherit() } else { Stdio::null() };
    command.stdin(lock).stdout(Stdio::null()).stderr(stderr);
    // SAFETY: both calls are safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::setsid();
            for descriptor in kept {
                libc::fcntl(descriptor, libc::F_SETFD, 0);
            }
            Ok(())
        })
    };
    command.spawn().map(|drainer| samples.then(|| drainer.id()))
}

/// The drainer's `main`.
pub fn drain(arguments: &str, build: Build) -> Result<()> {
    let Orders { mut job, samples, place, name, log, parent } = serde_json::from_str(arguments)?;
    // A launcher takes a rank for alive while anything holds its socket.
    close_inherited(&[place, log, parent]);
    use_all_cores();
    // SAFETY: both were inherited for this, and nothing else owns them.
    let [log, parent] = [log, parent].map(|it| unsafe { File::from_raw_fd(it) });
    let folder = &path_of(place).join(name);
    let mut drainer = Drainer::new(folder, &path_of(log.as_raw_fd()), job.max_size)?;
    // A network file system keeps a removed file in sight for as long as it is open.
    drop(log);
    let mut whereabouts = Whereabouts::new(job.spool.clone(), parent);
    let mut sampler = Sampler::new(&job.counters, folder);
    let stacks = samples.then(|| sampling::Sampler::start(folder)).flatten();
    let mut busy = Instant::now();
    let (gate, members) = loop {
        whereabouts.serve(&job, folder, &mut drainer);
        let before = drainer.saved_bytes();
        let live = drainer.drain();
        stacks.iter().for_each(|it| it.save(&mut drainer));
        let rest = sampler.as_mut().map_or(Duration::MAX, |sampler| sampler.sample(&mut drainer));
        if drainer.saved_bytes() == before || live == 0 || busy.elapsed() > CHECK_PERIOD {
            let gate = buffers::gate(folder)?;
            let members = Members::of(folder);
            if members.running || (members.silent && live > 0) {
                busy = Instant::now();
            } else if live == 0 || busy.elapsed() > STRAGGLERS {
                break (gate, members);
            }
        }
        drainer.nap(rest);
    };
    stacks.into_iter().for_each(|it| it.finish(&mut drainer));
    let is_saved = drainer.finish();
    drainer.control().aside.offer(false);
    // Where this fails, `conclude` says that the spool is gone, and the trace which ranks are missing.
    if let Ok(spool) = whereabouts.bring_back(&mut drainer) {
        job.spool = spool.clone();
    }
    drop(drainer);
    if is_saved {
        drain::remove_buffers(folder)?;
    }
    drop(gate);

    if let Some(ranks) = &job.ranks {
        job.spool.mark_done(&members.ranks)?;
        match job.spool.claim(ranks) {
            Claim::Lost => {}
            Claim::AllRanks => _ = job.conclude(build),
            // The other ranks may have given up waiting for these, and written their own trace.
            Claim::SomeRanks => {
                Job { output: job.output.sparing_since(ranks.began), ..job.clone() }
                    .conclude(build);
            }
        }
    }
    // The sampler's thread may hold our exit up in the kernel, and `run` need not wait for that.
    Ok(rustix::fs::flock(io::stdin(), rustix::fs::FlockOperation::Unlock)?)
}

/// Leaves the one core that the launcher bound our rank to. The job's own limits still hold.
fn use_all_cores() {
    let all = [u64::MAX; 64];
    // SAFETY: the mask is as long as the call is told.
    unsafe { libc::sched_setaffinity(0, size_of_val(&all), all.as_ptr().cast()) };
}
