//! `weftline summary`.

mod counters;
mod csv;
mod functions;
mod proposal;
mod tasks;
pub mod text;
mod tuning;
mod waits;

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use weftline_analysis::Summary;

use crate::terminal::{self, say};
use crate::{comm, selection};

#[derive(clap::Args)]
pub struct Args {
    /// Print everything as one JSON value
    #[arg(long, conflicts_with_all = ["csv", "table"])]
    json: bool,
    /// Print a table as CSV: the profile, unless --table names another
    #[arg(long)]
    csv: bool,
    /// The table to print as CSV
    #[arg(long, value_name = "NAME")]
    table: Option<csv::Table>,
    /// Print a scope that leaves out tiny, frequent regions, for `run --scope`
    #[arg(long, conflicts_with_all = ["json", "csv", "table"])]
    propose_scope: bool,
    #[command(flatten)]
    selection: selection::Args,
    #[command(flatten)]
    comm: comm::Args,
}

pub fn run(args: Args) -> Result<()> {
    args.comm.read(&args.selection, |chosen, comm| {
        let summary = chosen.ask(|trace, filter| Summary::collectively(trace, filter, comm))?;
        summary.map_or(Ok(()), |summary| show(&summary, &args))
    })
}

fn show(summary: &Summary, args: &Args) -> Result<()> {
    let mut out = terminal::stdout();
    if args.json {
        terminal::json(&mut out, summary)?;
    } else if args.propose_scope {
        proposal::print(summary, &mut out)?;
    } else if args.csv || args.table.is_some() {
        summary.warnings.iter().for_each(|warning| say!("warning: {warning}"));
        let table = args.table.unwrap_or_default();
        // CSV has no escapes of its own, so a program that reads it gets the names as they are.
        match io::stdout().is_terminal() {
            true => csv::print(summary, table, &mut out)?,
            false => csv::print(summary, table, &mut io::stdout().lock())?,
        }
    } else {
        text::print(summary, &mut out)?;
    }
    Ok(out.flush()?)
}
