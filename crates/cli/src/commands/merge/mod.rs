//! `weftline merge`, also known as `recover`.

mod together;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use weftline_spool::read::Spool;

use crate::output::{self, Output};
use crate::terminal::say;
use crate::{comm, spools};

#[derive(Hash, clap::Args)]
pub struct Args {
    /// The spool, or a folder that holds one; or the parts of one that several hosts kept
    #[arg(default_value = ".", value_name = "SPOOL")]
    spools: Vec<PathBuf>,
    /// The trace to write [default: the program's name; overwrites nothing]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    comm: comm::Args,
}

pub fn run(args: Args) -> Result<()> {
    match args.comm.join()? {
        Some(comm) => together::run(&args, &*comm).map(|()| comm.leave()),
        None => alone(&args),
    }
}

fn alone(args: &Args) -> Result<()> {
    let (folders, spool) = open(args)?;
    output::build(&Output::new(args.output.clone())?, &spool)?;
    conclude(&folders, &spool);
    Ok(())
}

fn shown(folders: &[PathBuf]) -> String {
    folders.iter().flat_map(|it| spools::parts(it)).map(|it| it.display().to_string()).join(", ")
}

fn open(args: &Args) -> Result<(Vec<PathBuf>, Spool)> {
    let folders: Vec<_> = args.spools.iter().map(|it| spools::find(it)).collect::<Result<_>>()?;
    let (spool, shown) = (spools::open(&folders), shown(&folders));
    let spool = spool.with_context(|| format!("cannot read the spool {shown}"))?;
    ensure!(!spool.hosts.is_empty(), "{shown} is damaged from its first byte, or is no spool");
    if let Some(target) = args.output.as_ref().and_then(|path| path.canonicalize().ok()) {
        let holds = |folder: &PathBuf| folder.canonicalize().is_ok_and(|it| target.starts_with(it));
        ensure!(!folders.iter().any(holds), "-o names a file of the spool; choose another name");
    }
    Ok((folders, spool))
}

fn conclude(folders: &[PathBuf], _spool: &Spool) {
    #[cfg(target_os = "linux")]
    crate::record::release_abandoned(_spool, true);
    say!("{} is kept; remove it when you no longer need it", shown(folders));
}
