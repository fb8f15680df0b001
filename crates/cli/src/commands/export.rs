//! `weftline export`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use weftline_analysis::TaskGraph;
use weftline_store::{Error, Trace};

use crate::{selection, units};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The task graph by type, and the program's own tree, for Graphviz
    Dot,
}

#[derive(clap::Args)]
pub struct Args {
    /// The format to write
    #[arg(long, value_name = "FORMAT")]
    to: Format,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: selection::Args,
}

pub fn run(args: Args) -> Result<()> {
    let mut bytes = Vec::new();
    match args.to {
        Format::Dot => {
            let graph = args.selection.ask(TaskGraph::of)?;
            ensure!(
                !graph.types.is_empty() || !graph.tree.is_empty(),
                "there are no tasks to draw; record a program with OpenMP tasks, HPX, tokio, rayon \
                 or the task API"
            );
            weftline_formats::dot::write(&graph, units::time, &mut bytes)?;
        }
    }
    match args.output.filter(|path| path != Path::new("-")) {
        None => Ok(io::stdout().write_all(&bytes)?),
        Some(path) => {
            let is_trace = path.is_file()
                && !matches!(Trace::open(&path), Err(Error::NotATrace | Error::Io(_)));
            ensure!(!is_trace, "{} is a trace; give -o another name", path.display());
            std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
        }
    }
}
