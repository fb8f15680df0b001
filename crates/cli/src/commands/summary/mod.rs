//! `weftline summary`.

mod csv;
mod text;

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use weftline_analysis::Summary;

pub use self::text::print as print_text;
use crate::selection;

#[derive(clap::Args)]
pub struct Args {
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
    let summary = args.selection.ask(Summary::of)?;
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
