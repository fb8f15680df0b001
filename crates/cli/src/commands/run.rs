//! `weftline run`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::output::Output;
use crate::record::{self, Options, Recorded};
use crate::terminal::say;
use crate::units::parse_size;

#[derive(clap::Args)]
pub struct Args {
    /// The trace to write [default: the program's name and the batch job's id; overwrites nothing]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The folder to keep the spool in while the command runs [default: the trace's]
    #[arg(long, value_name = "DIR")]
    spool: Option<PathBuf>,
    /// Leave the spool for `weftline merge`, to spare the allocation
    #[arg(long)]
    no_merge: bool,
    /// Stop saving events when a host's spool is this large, such as 500M, and count the rest
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    max_size: Option<u64>,
    /// The command to record
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { output, spool, no_merge, max_size, command } = args;
    let options =
        Options { command, output: Output::new(output)?, spool, merge: !no_merge, max_size };
    let Recorded { status, is_rank, .. } = record::record(&options);
    Ok(ExitCode::from(match status {
        Ok(status) => {
            if is_rank {
                record::die_like(status);
            }
            record::exit_code(status)
        }
        Err(error) => {
            let program = options.command[0].display();
            say!("error: cannot run {program}: {error}; check its name, PATH and its permissions");
            // As a shell would.
            if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
        }
    }))
}
