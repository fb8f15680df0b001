//! `weftline merge`, also known as `recover`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use weftline_spool::read::Spool;

use crate::output::Output;
use crate::record::{self, spool_folder};
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    /// The spool, or a folder that holds one
    #[arg(default_value = ".")]
    spool: PathBuf,
    /// The trace to write [default: the program's name; overwrites nothing]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let folder = spool_folder::find(&args.spool)?;
    let shown = folder.display();
    let spool = Spool::open(&folder).with_context(|| format!("cannot read the spool {shown}"))?;
    ensure!(!spool.hosts.is_empty(), "{shown} is damaged from its first byte, or is no spool");
    let target = args.output.as_ref().and_then(|path| path.canonicalize().ok());
    ensure!(
        !target.is_some_and(|target| folder
            .canonicalize()
            .is_ok_and(|folder| target.starts_with(folder))),
        "-o names a file of the spool; choose another name"
    );
    Output::new(args.output)?.build(&spool)?;
    record::release_abandoned(&spool, true);
    say!("{shown} is kept; remove it when you no longer need it");
    Ok(())
}
