//! `weftline demo`.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use weftline_analysis::{Filter, Summary};

use super::{summary, view};
use crate::output::{self, Output};
use crate::record::{self, Options};
use crate::terminal::say;
use crate::{demo_program, traces};

#[derive(clap::Args)]
pub struct Args {
    /// The trace to write [default: demo.weft; overwrites nothing]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Do not open the viewer
    #[arg(long)]
    no_view: bool,
}

pub fn run(args: Args) -> Result<()> {
    say!(
        "recording a Cholesky factorisation on {} workers, one of whose tasks is a straggler",
        demo_program::workers()
    );
    let output = Output::new(args.output)?.with_stem("demo");
    let side = demo_program::SIDE.to_string();
    let command = vec![std::env::current_exe()?.into(), "demo-program".into(), side.into()];
    let recorded = record::record(&Options::new(command, output), output::build);
    let status = recorded.status.context("cannot start the demo's program")?;
    ensure!(status.success(), "the demo's program failed: {status}");
    let path = recorded.trace.context("the demo left no trace; `weftline doctor` may say why")?;

    let summary = Summary::of(&traces::open(&path)?, &Filter::default())?;
    summary::text::print(&summary, &mut io::stdout().lock())?;
    if args.no_view {
        say!("see it with: weftline view {}", path.display());
        return Ok(());
    }
    view::serve(&[path], Default::default(), None, true)
}
