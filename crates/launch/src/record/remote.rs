//! `weftline join`: what a rank becomes on a host, or in a container, that has no `run`.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use weftline_preload::remote::{VARIABLE, device_of};
use weftline_spool::buffer::FOLDER_VARIABLE;
use weftline_spool::launch::{Launch, host_name};

use super::buffers::Membership;
use super::child::{self, Signals};
use super::drainer::Job;
use crate::terminal::say;

/// Names the buffers, and lets the command's ranks join the job from other hosts and from containers.
pub fn invite(job: &Job, buffers: &Path, command: &mut Command) -> Result<()> {
    let job = serde_json::to_string(&Job { ranks: None, is_joined: true, ..job.clone() })?;
    let lines = [
        host_name().into(),
        device_of(buffers).into(),
        env::current_exe()?.into(),
        OsString::from(job),
    ];
    command.env(FOLDER_VARIABLE, buffers).env(VARIABLE, lines.join("\n".as_ref()));
    Ok(())
}

/// `words` are the program's file, and then its arguments from the name that it was called by.
pub fn join(job: &str, words: &[OsString]) -> ExitCode {
    let (signals, mut command) = (Signals::hold(), Command::new(&words[0]));
    command.arg0(&words[1]).args(&words[2..]).env_remove(VARIABLE).env_remove(FOLDER_VARIABLE);
    // SAFETY: this process has one thread. The drainer must not take itself for a rank.
    unsafe { env::remove_var(VARIABLE) };
    let launch = Launch::detect();
    weftline_preload::loadable::note_own_loader();
    let mut enter = || {
        let job: Job = serde_json::from_str(job)?;
        job.spool.make()?;
        let membership = Membership::join(&job, launch.as_ref().map_or(0, |it| it.rank))?;
        invite(&job, membership.folder(), &mut command)?;
        anyhow::Ok((job, membership))
    };
    let joined = enter()
        .inspect_err(|error| say!("warning: {} is not recorded: {error:#}", host_name()))
        .ok();
    let recording = joined.as_ref().map(|(job, membership)| (&job.spool, membership));
    let ended = super::supervise(&signals, &mut command, launch.as_ref(), recording, false);
    joined.into_iter().for_each(|(job, membership)| membership.leave(&job));
    ExitCode::from(match ended {
        Ok(ended) => child::end_like(ended.status),
        Err(error) => super::cannot_run(&words[0], &error),
    })
}
