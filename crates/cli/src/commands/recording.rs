//! The commands that record a program or prepare one. Only Linux has them.

use std::process::ExitCode;

use anyhow::Result;

use super::{cc, config, demo, doctor, run};
use crate::{demo_program, output, record};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record a built-in parallel program, print its summary, and open the viewer
    Demo(demo::Args),
    /// Record a command and its children
    Run(run::Args),
    /// Compile as COMPILER would, and keep what `blame` needs
    Cc(cc::Args),
    /// Say what this machine lets Weftline record, and how to get the rest
    Doctor,
    /// Print the flags that build a C, C++ or Fortran program against the API
    Config(config::Args),
    /// Drain this host's buffers, for `run`
    #[command(hide = true)]
    Drain { job: String },
    /// Report the signals that reach the command, for `run`
    #[command(hide = true)]
    Witness { words: Vec<std::ffi::OsString> },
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

pub fn run(command: Command) -> Result<ExitCode> {
    let done = |result: Result<()>| result.map(|()| ExitCode::SUCCESS);
    match command {
        Command::Demo(args) => done(demo::run(args)),
        Command::Run(args) => run::run(args),
        Command::Cc(args) => Ok(cc::run(args)),
        Command::Doctor => doctor::run(),
        Command::Config(args) => done(config::run(args)),
        Command::Drain { job } => done(record::drain(&job, output::build)),
        Command::Witness { .. } => done(Ok(record::testify()?)),
        Command::Join { job, words } => Ok(record::join(&job, &words)),
        Command::DemoProgram { steps } => done(demo_program::run(steps)),
    }
}

/// Acts as `cc` if it was called as `RUSTC_WRAPPER`, which can be only one word.
pub fn wrap_rustc() -> Option<ExitCode> {
    let command: Vec<_> = std::env::args_os().skip(1).collect();
    command.first().is_some_and(|first| cc::is_rustc(first)).then(|| cc::run(cc::Args { command }))
}
