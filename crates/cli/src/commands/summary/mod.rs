//! `weftline summary`.

mod csv;
mod text;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use weftline_analysis::Summary;

pub use self::text::print as print_text;
use crate::{selection, traces};

#[derive(clap::Args)]
pub struct Args {
    /// The trace [default: the newest .weft in this folder]
    trace: Option<PathBuf>,
    /// Print everything as one JSON value
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print the profile as CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    selection: selection::Args,
}

pub fn run(args: Args) -> Result<()> {
    let path = traces::named_or_newest(args.trace)?;
    let trace = traces::open(&path)?;
    let filter = args.selection.filter(&trace)?;
    let summary =
        Summary::of(&trace, &filter).with_context(|| format!("cannot read {}", path.display()))?;
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&summary)?)?;
    } else if args.csv {
        csv::print(&summary, &mut out)?;
    } else {
        text::print(&summary, &mut out)?;
    }
    Ok(out.flush()?)
}
