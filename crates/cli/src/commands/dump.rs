//! `weftline dump`.

use std::io::Write;

use anyhow::Result;
use weftline_tables::jsonl;

use crate::{selection, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: selection::Args,
}

pub fn run(args: Args) -> Result<()> {
    let mut out = terminal::stdout();
    args.selection.ask(|trace, filter| jsonl::write(trace, &filter.select(trace)?, &mut out))?;
    Ok(out.flush()?)
}
