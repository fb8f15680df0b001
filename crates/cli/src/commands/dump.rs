//! `weftline dump`.

use std::io::Write;

use anyhow::Result;
use weftline_tables::jsonl;

use crate::{selection, terminal};

pub fn run(args: selection::Args) -> Result<()> {
    let mut out = terminal::stdout();
    args.open()?.ask(|trace, filter| jsonl::write(trace, &filter.select(trace)?, &mut out))?;
    Ok(out.flush()?)
}
