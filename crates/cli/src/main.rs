//! The `weftline` command: argument parsing and printing.

mod commands;
mod demo_program;
mod destination;
mod excerpt;
mod follow;
mod installation;
mod library;
mod output;
mod policy_file;
mod progress;
mod record;
mod scope_file;
mod scratch;
mod selection;
mod team;
mod terminal;
mod traces;
mod units;
mod user_file;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{
    blame, cc, config, demo, diff, doctor, dump, explain, export, import, merge, run, summary,
    view, x10,
};
use crate::terminal::say;

/// Records a parallel program almost for free, and shows why it is slow.
#[derive(Parser)]
#[command(
    name = "weftline",
    version,
    after_help = "Start with:  weftline demo\nThen:        \
    weftline run -- mpiexec -n 4 ./app  &&  weftline explain  &&  weftline view"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Record a built-in parallel program, print its summary, and open the viewer
    Demo(demo::Args),
    /// Record a command and its children
    Run(run::Args),
    /// Print the profile, idle time, tasks, messages and counters
    Summary(summary::Args),
    /// Say why the run was slow, whose fault it was, and what a fix would gain
    Explain(explain::Args),
    /// Charge time to variables and their fields, from a trace of `run --sample`
    Blame(blame::Args),
    /// Compile as COMPILER would, and keep what `blame` needs
    Cc(cc::Args),
    /// Prepare an X10 program for recording
    #[command(subcommand)]
    X10(x10::Command),
    /// Say what got slower or faster from one run to another
    Diff(diff::Args),
    /// Show a trace in the browser
    View(view::Args),
    /// Print every record as JSON Lines
    Dump(dump::Args),
    /// Convert another tool's trace once; every command also opens one as it is
    Import(import::Args),
    /// Write a trace in another tool's format
    Export(export::Args),
    /// Build a trace from a spool: one kept by --no-merge, or what a killed run left
    #[command(visible_alias = "recover")]
    Merge(merge::Args),
    /// Say what this machine lets Weftline record, and how to get the rest
    Doctor,
    /// Print the flags that build a C, C++ or Fortran program against the API
    Config(config::Args),
    /// Drain this host's buffers, for `run`
    #[command(hide = true)]
    Drain { job: String },
    /// Record one rank on another host, for `run`
    #[command(hide = true)]
    Join {
        job: String,
        #[arg(last = true, required = true, num_args = 2..)]
        words: Vec<std::ffi::OsString>,
    },
    /// Be the program that `demo` and `doctor` record
    #[command(hide = true)]
    DemoProgram { steps: u32 },
}

fn main() -> ExitCode {
    // `RUSTC_WRAPPER` can be only one word.
    let command: Vec<_> = std::env::args_os().skip(1).collect();
    if command.first().is_some_and(|first| cc::is_rustc(first)) {
        return cc::run(cc::Args { command });
    }
    let done = |result: anyhow::Result<()>| result.map(|()| ExitCode::SUCCESS);
    let result = match Cli::parse().command {
        Command::Demo(args) => done(demo::run(args)),
        Command::Run(args) => run::run(args),
        Command::Summary(args) => done(summary::run(args)),
        Command::Explain(args) => done(explain::run(args)),
        Command::Blame(args) => done(blame::run(args)),
        Command::Cc(args) => Ok(cc::run(args)),
        Command::X10(command) => done(x10::run(command)),
        Command::Diff(args) => done(diff::run(args)),
        Command::View(args) => done(view::run(args)),
        Command::Dump(args) => done(dump::run(args)),
        Command::Import(args) => done(import::run(args)),
        Command::Export(args) => done(export::run(args)),
        Command::Merge(args) => done(merge::run(args)),
        Command::Doctor => doctor::run(),
        Command::Config(args) => done(config::run(args)),
        Command::Drain { job } => done(record::keep(&job)),
        Command::Join { job, words } => Ok(record::join(&job, &words)),
        Command::DemoProgram { steps } => done(demo_program::run(steps)),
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
