//! The `weftline` command: argument parsing and printing.

mod comm;
mod commands;
#[cfg(target_os = "linux")]
mod demo_program;
mod destination;
mod excerpt;
mod follow;
#[cfg(target_os = "linux")]
mod installation;
mod output;
#[cfg(target_os = "linux")]
mod policy_file;
mod progress;
mod selection;
mod terminal;
mod traces;
mod units;
mod user_file;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use weftline_launch::{hash, scratch, spools};
#[cfg(target_os = "linux")]
use weftline_launch::{library, record};

#[cfg(target_os = "linux")]
use crate::commands::recording;
use crate::commands::{
    blame, diff, dump, explain, export, import, merge, scaling, summary, view, x10,
};
use crate::terminal::say;

const START: &str = if cfg!(target_os = "linux") {
    "Start with:  weftline demo\nThen:        \
    weftline run -- mpiexec -n 4 ./app  &&  weftline explain  &&  weftline view"
} else {
    "Recording needs Linux. Copy a trace here, and then:  weftline explain  &&  weftline view"
};

/// Records a parallel program almost for free, and shows why it is slow.
#[derive(Parser)]
#[command(name = "weftline", version, after_help = START)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    Recording(recording::Command),
    /// Print the profile, idle time, tasks, messages and counters
    Summary(summary::Args),
    /// Say why the run was slow, whose fault it was, and what a fix would gain
    Explain(explain::Args),
    /// Charge time to variables and their fields
    Blame(blame::Args),
    /// Prepare an X10 program for recording
    #[command(subcommand)]
    X10(x10::Command),
    /// Say what got slower or faster from one run to another
    Diff(diff::Args),
    /// Say how a program scales over several runs, and what keeps it from scaling
    Scaling(scaling::Args),
    /// Show a trace in the browser
    View(view::Args),
    /// Print every record as JSON Lines
    Dump(selection::Args),
    /// Convert another tool's trace once; every command also opens one as it is
    Import(import::Args),
    /// Write a trace in another tool's format
    Export(export::Args),
    /// Build a trace from a spool: one kept by --no-merge, or what a killed run left
    #[command(visible_alias = "recover")]
    Merge(merge::Args),
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(status) = recording::wrap_rustc() {
        return status;
    }
    let done = |result: anyhow::Result<()>| result.map(|()| ExitCode::SUCCESS);
    let result = match Cli::parse().command {
        #[cfg(target_os = "linux")]
        Command::Recording(command) => recording::run(command),
        Command::Summary(args) => done(summary::run(args)),
        Command::Explain(args) => done(explain::run(args)),
        Command::Blame(args) => done(blame::run(args)),
        Command::X10(command) => done(x10::run(command)),
        Command::Diff(args) => done(diff::run(args)),
        Command::Scaling(args) => done(scaling::run(args)),
        Command::View(args) => done(view::run(args)),
        Command::Dump(args) => done(dump::run(args)),
        Command::Import(args) => done(import::run(args)),
        Command::Export(args) => done(export::run(args)),
        Command::Merge(args) => done(merge::run(args)),
    };
    result.unwrap_or_else(|error| {
        if reader_left(&error) {
            return ExitCode::SUCCESS;
        }
        match error.downcast_ref::<excerpt::Excerpt>() {
            Some(excerpt) => excerpt.show(),
            None => say!("error: {error:#}"),
        }
        ExitCode::FAILURE
    })
}

/// Whether the output went to something like `head`, which has had enough.
fn reader_left(error: &anyhow::Error) -> bool {
    let cause = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(weftline_store::Error::Io(cause)), _)
        | (_, Some(weftline_formats::Error::Io(cause))) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
