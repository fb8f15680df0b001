//! `weftline view`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::traces;

#[derive(clap::Args)]
pub struct Args {
    /// The trace [default: the newest .weft in this folder]
    trace: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    serve(&traces::named_or_newest(args.trace)?, None, true)
}

pub fn serve(path: &Path, _port: Option<u16>, _open: bool) -> Result<()> {
    traces::open(path)?;
    anyhow::bail!("the viewer is not built yet")
}
