//! `weftline join`: what a rank becomes on a host that has no `run`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::Result;
use weftline_preload::remote::VARIABLE;
use weftline_spool::buffer::FOLDER_VARIABLE;
use weftline_spool::launch::{Launch, host_name};

use super::buffers::Membership;
use super::child::{self, Signals};
use super::keeper::Job;
use crate::terminal::say;

/// Lets the command's ranks join the job from other hosts.
pub fn invite(job: &str, command: &mut Command) -> Result<()> {
    let lines = [host_name().into(), env::current_exe()?.into(), OsString::from(job)];
    command.env(VARIABLE, lines.join("\n".as_ref()));
    Ok(())
}

/// `words` are the program's file, and then its arguments from the name that it was called by.
pub fn join(job: &str, words: &[OsString]) -> ExitCode {
    let (signals, mut command) = (Signals::hold(), Command::new(&words[0]));
    command.arg0(&words[1]).args(&words[2..]).env_remove(VARIABLE).env_remove(FOLDER_VARIABLE);
    // SAFETY: this process has one thread. The drainer must not take itself for a rank.
    unsafe { env::remove_var(VARIABLE) };
    let mut enter = || {
        let parsed: Job = serde_json::from_str(job)?;
        fs::create_dir_all(parsed.spool.path())?;
        let membership = Membership::join(&parsed, Launch::detect().map_or(0, |it| it.rank))?;
        invite(job, command.env(FOLDER_VARIABLE, membership.folder()))?;
        anyhow::Ok(membership)
    };
    let membership = enter()
        .inspect_err(|error| say!("warning: {} is not recorded: {error:#}", host_name()))
        .ok();
    let ended = signals.spawn(&mut command).and_then(|child| {
        membership.iter().for_each(|membership| membership.watch(child.id()));
        signals.wait(child, true)
    });
    membership.into_iter().for_each(Membership::leave);
    ExitCode::from(match ended {
        Ok(ended) => {
            child::die_like(ended.status);
            child::exit_code(ended.status)
        }
        Err(error) => super::cannot_run(&words[0], &error),
    })
}
