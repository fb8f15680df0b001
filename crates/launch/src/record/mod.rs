//! Records a command.
//!
//! `run` makes a spool and this host's buffers, makes sure that the host has a drainer, and starts
//! the command with the library preloaded. The drainer is a process in a session of its own, so
//! that what kills `run` or the program spares it.
//!
//! Under a launcher there is one `run` a rank. They find one spool by the launch's key, and share
//! their host's drainer, or their container's. The last drainer to finish builds the trace, since a launcher kills every
//! `run` when one rank fails.

mod buffers;
mod child;
pub mod counters;
mod descriptors;
mod drainer;
mod gpus;
mod hpx;
mod moves;
mod openmp;
mod orphans;
mod relay;
mod remote;
#[cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "sampling/unsupported.rs"
)]
mod sampling;
mod signals;
mod spool_folder;
mod static_mpi;
mod strays;
mod terminal;
mod witness;

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use anyhow::{Context, Result};
use weftline_policy::openmp::{self as policy, Request};
use weftline_preload::HIDE_SPOOL_VARIABLE;
use weftline_preload::loadable::{self, Program};
use weftline_spool::launch::{Launch, namespace};
use weftline_spool::read::Spool;
use weftline_spool::rendezvous;

pub use self::buffers::{buffer_places, is_buffer_folder, release_abandoned};
pub use self::child::{end_like, exit_code};
pub use self::drainer::drain;
pub use self::remote::join;
pub use self::witness::testify;

use self::buffers::Membership;
use self::child::{Ended, Signals};
use self::counters::Plan;
use self::drainer::{Job, Ranks};
use self::orphans::Orphans;
use self::relay::Relay;
use self::spool_folder::SpoolFolder;
use self::strays::Strays;
use crate::library::{Library, preload_item};
use crate::output::Output;
use crate::terminal::say;

/// The kernel's `PROC_PID_INIT_INO`.
const HOST_PID_NAMESPACE: u64 = 0xEFFF_FFFC;

/// Builds a spool's trace where it is to go, and returns its path.
pub type Build = fn(&Output, &Spool) -> Result<PathBuf>;

/// Who samples call stacks.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Sampling {
    /// Nobody.
    Off,
    /// The drainer, where perf events are allowed.
    Outside,
    /// Each thread itself, at a higher rate.
    Inside,
}

/// What to run, and what to record of it.
pub struct Options {
    /// Not empty.
    pub command: Vec<OsString>,
    /// Where the trace goes.
    pub output: Output,
    /// The folder to make the spool in.
    pub spool: Option<PathBuf>,
    /// Whether the trace is built when the command ends.
    pub merge: bool,
    /// The most bytes that a host's spool may take.
    pub max_size: Option<u64>,
    /// Whether only running statistics are kept.
    pub profile: bool,
    /// Whether GCC's OpenMP runtime is recorded.
    pub gomp: bool,
    /// Which counters are recorded.
    pub counters: Plan,
    /// Who samples call stacks.
    pub sampling: Sampling,
    /// The text of the scope.
    pub scope: Option<String>,
    /// Whether the user vouches that every MPI rank is recorded.
    pub all_ranks: bool,
    /// What to tune.
    pub policy: Option<Request>,
    /// Whether this process needs its stdin and stdout afterwards.
    pub keeps_streams: bool,
}

impl Options {
    /// What `run` does with no flags, for a caller that goes on afterwards.
    pub fn new(command: Vec<OsString>, output: Output) -> Self {
        Self {
            command,
            output,
            spool: None,
            merge: true,
            max_size: None,
            profile: false,
            gomp: true,
            counters: Plan::default(),
            sampling: Sampling::Outside,
            scope: None,
            all_ranks: false,
            policy: None,
            keeps_streams: true,
        }
    }
}

/// What became of a command.
pub struct Recorded {
    /// `Err` if the command could not be started.
    pub status: std::io::Result<ExitStatus>,
    /// The trace, if this process built it.
    pub trace: Option<PathBuf>,
}

/// A recording that is ready for the command to start.
struct Session {
    job: Job,
    membership: Membership,
    library: Library,
    /// Sentences for the user, if this `run` is the one to describe the command.
    notes: Option<Vec<String>>,
}

/// Whatever goes wrong with the recording, the command runs.
pub fn record(options: &Options, build: Build) -> Recorded {
    let signals = Signals::hold();
    let launch = Launch::of_several();
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]);
    let session = prepare(options, launch.as_ref(), &mut command)
        .inspect_err(|error| say!("warning: {error:#}. The command runs without being recorded."))
        .ok();
    let describe = |Session { job, notes, .. }: &Session| {
        notes.iter().for_each(|notes| job.spool.describe(&options.command, notes));
    };
    session.iter().for_each(describe);
    session.iter().for_each(|it| it.membership.before_start(&options.command[0]));
    let recording = session.as_ref().map(|session| (&session.job.spool, &session.membership));
    let ended =
        supervise(&signals, &mut command, launch.as_ref(), recording, options.keeps_streams);
    let Some(mut session) = session else {
        return Recorded { status: ended.map(|ended| ended.status), trace: None };
    };
    // The command may have renamed its folder, or cleaned it.
    session.job.spool = session.membership.follow(&session.job.spool);
    describe(&session);
    let Session { job, membership, library, notes } = session;
    // A program among the later words may never have been started.
    let program = &options.command[..1];
    let lost = notes.iter().flat_map(|notes| {
        let own = [static_mpi::warnings(program), openmp::warnings(program)].concat();
        own.into_iter().filter(|text| notes.contains(text))
    });
    lost.for_each(|text| job.spool.note(true, &text));
    if !library.is_loadable() {
        let path = library.preloaded();
        let text = format!("{} was removed, so later programs were not recorded.", path.display());
        job.spool.note(true, &text);
    }
    // A launcher reports a rank's signal itself, and the trace names the rank. A rank that is in
    // the trace only for its counters or samples does not show by itself that it crashed.
    let sampled = options.counters.period.is_some() || options.sampling == Sampling::Inside;
    let signal = |ended: &Ended| match launch {
        None => ended.stopped_by.or(ended.status.signal()),
        Some(_) => ended.status.signal().filter(|_| sampled),
    };
    if let Some(signal) = ended.as_ref().ok().and_then(signal) {
        job.spool.note(true, &format!("The run was stopped by {}.", child::signal_name(signal)));
    }
    if job.sampling == Sampling::Outside
        && !membership.is_sampled()
        && notes.is_some()
        && ended.is_ok()
    {
        say!(
            "took no samples, since perf events are denied; add --sample, or set kernel.perf_event_paranoid to 2"
        );
    }
    membership.leave(&job);
    let trace = match &ended {
        _ if launch.is_some() => {
            let has_failed = ended.as_ref().is_ok_and(|ended| !ended.status.success());
            if has_failed && namespace("pid") != HOST_PID_NAMESPACE && job.spool.has_events() {
                say!(
                    "if the launcher now kills the other ranks' containers, build the trace with: \
                     weftline recover {}",
                    job.spool.path().display()
                );
            }
            None
        }
        Ok(_) => {
            signals.release();
            job.conclude(build)
        }
        Err(_) => {
            job.spool.remove();
            None
        }
    };
    Recorded { status: ended.map(|ended| ended.status), trace }
}

/// Runs the command to its end, and notes what it leaves running.
fn supervise(
    signals: &Signals,
    command: &mut Command,
    launch: Option<&Launch>,
    recording: Option<(&SpoolFolder, &Membership)>,
    keeps_streams: bool,
) -> std::io::Result<Ended> {
    let recording = recording.map(|(spool, membership)| (spool, membership, Orphans::adopt()));
    let relay = Relay::start(command);
    let began = Instant::now();
    recording.iter().for_each(|(_, membership, _)| membership.name_leader(command));
    let child = signals.spawn(command)?;
    recording.iter().for_each(|(_, membership, _)| membership.watch(child.id()));
    let stderr = (!keeps_streams).then(|| descriptors::hand_over(child.id(), launch.is_some()));
    let strays = recording.as_ref().map(|it| Strays::new(it.1.gaps(), &it.2));
    let ended = signals.wait(child, relay, stderr.flatten(), strays);
    if let Some((spool, membership, orphans)) = recording {
        let spool = membership.follow(spool);
        // One rank writes it, since a network file system does not append atomically.
        if launch.is_none_or(|launch| launch.rank == 0) {
            spool.note_elapsed(began.elapsed());
        }
        let left = Vec::from_iter(signals.wait_for_orphans(&orphans)).join(", ");
        if !left.is_empty() {
            let text = format!(
                "Some processes outlived the command: {left}. What they do or start later is \
                 missing. To record it, make the command wait for them."
            );
            spool.note(true, &text);
        }
    }
    Ok(ended)
}

/// Says that a program could not be started, and returns the status that a shell would.
pub fn cannot_run(program: &OsStr, error: &std::io::Error) -> u8 {
    let program = program.display();
    say!("error: cannot run {program}: {error}; check its name, PATH and its permissions");
    if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }
}

fn prepare(options: &Options, launch: Option<&Launch>, command: &mut Command) -> Result<Session> {
    let library = Library::unpack()?;
    let (counters, lacking) = options.counters.fit();
    let start_in = |parent: &std::path::Path| {
        let cannot = || format!("cannot keep the spool in {}", parent.display());
        let spool = SpoolFolder::join(parent, launch, &options.output).with_context(cannot)?;
        // A spool that the user has asked for, or that lies elsewhere, stays in sight.
        let is_beside_trace =
            spool.path().parent() == options.output.folder().canonicalize().ok().as_deref();
        let job = Job {
            spool,
            hides_spool: is_beside_trace && options.spool.is_none() && options.merge,
            output: options.output.clone(),
            current: std::env::current_dir().ok().map(Into::into),
            merge: options.merge,
            max_size: options.max_size.unwrap_or(u64::MAX),
            profile: options.profile,
            counters,
            sampling: if options.profile { Sampling::Off } else { options.sampling },
            ranks: launch.map(Ranks::of),
            is_joined: false,
        };
        let membership = Membership::join(&job, launch.map_or(0, |launch| launch.rank));
        if membership.is_err() && launch.is_none() {
            job.spool.remove();
        }
        anyhow::Ok((job, membership.with_context(cannot)?))
    };
    let (job, membership) = start_in(options.spool.as_deref().unwrap_or(options.output.folder()))
        .or_else(|error| {
        let fallback = std::env::temp_dir();
        say!("warning: {error:#}; trying {} instead", fallback.display());
        start_in(&fallback)
    })?;

    command.env(rendezvous::VARIABLE, job.spool.path());
    match job.hides_spool {
        true => command.env(HIDE_SPOOL_VARIABLE, "1"),
        false => command.env_remove(HIDE_SPOOL_VARIABLE),
    };
    if options.all_ranks {
        command.env(rendezvous::VOUCHED, "1");
    }
    remote::invite(&job, membership.folder(), command)?;
    match &options.scope {
        Some(text) => command.env(weftline_scope::VARIABLE, text),
        None => command.env_remove(weftline_scope::VARIABLE),
    };
    match &options.policy {
        Some(request) => command.env(policy::VARIABLE, request.encode()),
        None => command.env_remove(policy::VARIABLE),
    };
    prepend(command, "LD_PRELOAD", preload_item(&library.preloaded(), &options.command[0]).into());
    // AddressSanitizer ends a program whose first library is not its own.
    prepend(command, "ASAN_OPTIONS", "verify_asan_link_order=0".into());
    gpus::prepare(command);
    let mut notes = openmp::prepare(&options.command, options.gomp, command);
    notes.extend(hpx::prepare(&options.command, &library, command));
    notes.extend(lacking);
    if !can_load(&options.command[0], &library) {
        match std::env::var_os("LD_PRELOAD") {
            Some(own) => command.env("LD_PRELOAD", own),
            None => command.env_remove("LD_PRELOAD"),
        };
        notes.push(format!(
            "{} was not recorded, since its C library is too old for the recorder, or lacks a part.",
            options.command[0].display()
        ));
    }
    let is_first = launch.is_none_or(|launch| launch.rank == 0);
    let notes = is_first.then(|| [static_mpi::warnings(&options.command), notes].concat());
    Ok(Session { job, membership, library, notes })
}

fn can_load(program: &OsStr, library: &Library) -> bool {
    let [program, library] = [program, library.preloaded().as_os_str()]
        .map(|path| CString::new(path.as_bytes()).unwrap_or_default());
    loadable::note_own_loader();
    loadable::can_load(Program::Searched(&program), &library)
}

/// Adds to the front of a list that is parted by colons.
fn prepend(command: &mut Command, variable: &str, mut value: OsString) {
    let set = command.get_envs().find(|(name, _)| *name == variable);
    let current =
        set.map_or_else(|| std::env::var_os(variable), |(_, value)| value.map(Into::into));
    if let Some(rest) = current.filter(|rest| !rest.is_empty()) {
        value.extend([":".into(), rest]);
    }
    command.env(variable, value);
}
