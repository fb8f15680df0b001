//! Records a command.
//!
//! `run` makes a spool and this host's buffers, makes sure that the host has a drainer, and starts
//! the command with the library preloaded. The drainer is a process in a session of its own, so
//! that what kills `run` or the program spares it.
//!
//! Under a launcher there is one `run` a rank. They find one spool by the launch's key, and share
//! their host's drainer. The last drainer to finish builds the trace, since a launcher kills every
//! `run` when one rank fails.

mod buffers;
mod child;
pub mod counters;
mod hpx;
mod keeper;
mod openmp;
mod remote;
pub mod spool_folder;
mod static_mpi;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use weftline_policy::openmp::{self as policy, Request};
use weftline_spool::buffer::FOLDER_VARIABLE;
use weftline_spool::launch::Launch;
use weftline_spool::roll;

pub use self::buffers::{buffer_places, is_buffer_folder, release_abandoned};
pub use self::child::{die_like, exit_code};
pub use self::keeper::keep;
pub use self::remote::join;

use self::buffers::Membership;
use self::child::Signals;
use self::counters::Plan;
use self::keeper::Job;
use self::spool_folder::SpoolFolder;
use crate::library::Library;
use crate::output::Output;
use crate::terminal::say;

pub struct Options {
    /// Not empty.
    pub command: Vec<OsString>,
    pub output: Output,
    /// The folder to make the spool in.
    pub spool: Option<PathBuf>,
    pub merge: bool,
    pub max_size: Option<u64>,
    /// Whether only running statistics are kept.
    pub profile: bool,
    /// Whether GCC's OpenMP runtime is recorded.
    pub gomp: bool,
    pub counters: Plan,
    /// Whether call stacks are sampled.
    pub sample: bool,
    /// The text of the scope.
    pub scope: Option<String>,
    /// Whether the user vouches that every MPI rank is recorded.
    pub all_ranks: bool,
    /// What to tune.
    pub policy: Option<Request>,
}

impl Options {
    /// What `run` does with no flags.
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
            sample: false,
            scope: None,
            all_ranks: false,
            policy: None,
        }
    }
}

pub struct Recorded {
    /// `Err` if the command could not be started.
    pub status: std::io::Result<ExitStatus>,
    /// Whether this is one rank of many.
    pub is_rank: bool,
    /// The trace, if this process built it.
    pub trace: Option<PathBuf>,
}

/// Whatever goes wrong with the recording, the command runs.
pub fn record(options: &Options) -> Recorded {
    let signals = Signals::hold();
    let launch = Launch::detect().filter(|launch| launch.size > 1);
    let is_rank = launch.is_some();
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]);
    let session = prepare(options, launch.as_ref(), &mut command)
        .inspect_err(|error| say!("warning: {error:#}. The command runs without being recorded."))
        .ok();

    let ended = signals.spawn(&mut command).and_then(|child| {
        if let Some((_, membership)) = &session {
            membership.watch(child.id());
        }
        signals.wait(child, is_rank)
    });
    let Some((job, membership)) = session else {
        return Recorded { status: ended.map(|ended| ended.status), is_rank, trace: None };
    };
    // A rank that is in the trace only for its counters does not show by itself that it crashed.
    let sampled = options.counters.period.is_some() || options.sample;
    let signal = |ended: &child::Ended| ended.signal.or(ended.status.signal().filter(|_| sampled));
    if let Some(signal) = ended.as_ref().ok().and_then(signal) {
        job.spool.note(true, &format!("The run was stopped by {}.", child::signal_name(signal)));
    }
    membership.leave();
    let trace = match &ended {
        _ if is_rank => None,
        Ok(_) => {
            signals.release();
            job.conclude()
        }
        Err(_) => {
            job.spool.remove();
            None
        }
    };
    Recorded { status: ended.map(|ended| ended.status), is_rank, trace }
}

/// Says that a program could not be started, and returns the status that a shell would.
pub fn cannot_run(program: &OsStr, error: &std::io::Error) -> u8 {
    let program = program.display();
    say!("error: cannot run {program}: {error}; check its name, PATH and its permissions");
    if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }
}

fn prepare(
    options: &Options,
    launch: Option<&Launch>,
    command: &mut Command,
) -> Result<(Job, Membership)> {
    let library = Library::unpack()?;
    let (counters, lacking) = options.counters.fit();
    let start_in = |parent: &std::path::Path| {
        let cannot = || format!("cannot keep the spool in {}", parent.display());
        let spool = SpoolFolder::join(parent, launch, &options.output).with_context(cannot)?;
        let job = Job {
            spool,
            output: options.output.clone(),
            merge: options.merge,
            max_size: options.max_size.unwrap_or(u64::MAX),
            profile: options.profile,
            counters,
            sample: options.sample,
            ranks: launch.map(|launch| launch.size),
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

    command.env(FOLDER_VARIABLE, membership.folder());
    command.env(roll::VARIABLE, job.spool.path());
    if options.all_ranks {
        command.env(roll::VOUCHED, "1");
    }
    if launch.is_none() {
        remote::invite(&serde_json::to_string(&job)?, command)?;
    }
    match &options.scope {
        Some(text) => command.env(weftline_scope::VARIABLE, text),
        None => command.env_remove(weftline_scope::VARIABLE),
    };
    match &options.policy {
        Some(request) => command.env(policy::VARIABLE, request.encode()),
        None => command.env_remove(policy::VARIABLE),
    };
    prepend(command, "LD_PRELOAD", library.preloaded().into());
    // AddressSanitizer ends a program whose first library is not its own.
    prepend(command, "ASAN_OPTIONS", "verify_asan_link_order=0".into());
    let mut notes = openmp::prepare(&options.command, options.gomp, command);
    notes.extend(hpx::prepare(&options.command, &library, command));
    notes.extend(lacking);
    if launch.is_none_or(|launch| launch.rank == 0) {
        job.spool.describe(&options.command);
        for note in static_mpi::warnings(&options.command).into_iter().chain(notes) {
            job.spool.note(false, &note);
        }
    }
    Ok((job, membership))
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
