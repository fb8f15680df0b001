//! The drainer's process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use weftline_spool::drain::Drainer;
use weftline_store::Trace;

use super::buffers::{self, Members};
use super::counters::{Plan, Sampler};
use super::spool_folder::SpoolFolder;
use crate::output::Output;
use crate::terminal::say;

/// How long recorded processes get to end after the command has.
const STRAGGLERS: Duration = Duration::from_secs(1);
/// How often the `run`s are looked at while the drainer is busy.
const CHECK_PERIOD: Duration = Duration::from_millis(50);

/// What becomes of a recording.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub spool: SpoolFolder,
    pub output: Output,
    pub merge: bool,
    pub max_size: u64,
    pub profile: bool,
    pub counters: Plan,
    pub sample: bool,
    /// How many there are, if each rank has a `run` of its own.
    pub ranks: Option<u32>,
}

impl Job {
    /// Builds the trace and removes the spool, or else says how to build it later.
    pub fn conclude(&self) -> Option<PathBuf> {
        let shown = self.spool.path().display();
        if !self.merge {
            say!("kept the spool; build the trace with: weftline merge {shown}");
            return None;
        }
        let build = || {
            let spool =
                crate::spools::open(&[self.spool.path()]).context("cannot read the spool")?;
            let path = self.output.build(&spool)?;
            // A network file system may report a full disk only now.
            File::open(&path).and_then(|file| file.sync_data()).context("cannot save the trace")?;
            buffers::release_abandoned(&spool, false);
            if Trace::open(&path)?.run().missing_ranks > 0 && self.spool.has_roll() {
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
        build().inspect_err(explain).ok()
    }
}

/// Starts the drainer, which holds `lock` as its standard input for as long as it lives.
pub fn start(job: &Job, folder: &Path, lock: File) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("drain").arg(serde_json::to_string(&(job, folder.as_os_str()))?);
    // Under a launcher the drainer builds the trace, and so has something to say.
    let stderr = if job.ranks.is_some() { Stdio::inherit() } else { Stdio::null() };
    command.stdin(lock).stdout(Stdio::null()).stderr(stderr);
    // SAFETY: `setsid` is safe to call between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            Ok(())
        })
    };
    command.spawn().map(drop)
}

/// The drainer's `main`.
pub fn keep(arguments: &str) -> Result<()> {
    close_inherited_descriptors();
    use_all_cores();
    let (job, folder): (Job, OsString) = serde_json::from_str(arguments)?;
    let folder = Path::new(&folder);
    let mut drainer = Drainer::new(folder, &job.spool.host_log(), job.max_size)?;
    let mut sampler = Sampler::new(&job.counters, folder);
    let mut busy = Instant::now();
    let (gate, members) = loop {
        let before = drainer.saved_bytes();
        let live = drainer.drain();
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
    if drainer.finish() {
        fs::remove_dir_all(folder)?;
    }
    drop(gate);

    if let Some(ranks) = job.ranks {
        job.spool.mark_done(|rank| members.ranks.contains(&rank))?;
        if job.spool.claim(ranks) {
            job.conclude();
        }
    }
    Ok(())
}

/// A launcher takes a rank for alive while anything holds its socket.
fn close_inherited_descriptors() {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: this process has opened nothing that is still in use.
        unsafe { libc::close(descriptor) };
    }
}

/// Leaves the one core that the launcher bound our rank to. The job's own limits still hold.
fn use_all_cores() {
    let all = [u64::MAX; 64];
    // SAFETY: the mask is as long as the call is told.
    unsafe { libc::sched_setaffinity(0, size_of_val(&all), all.as_ptr().cast()) };
}
