//! Builds a trace where it is to go, and tells the user what it holds.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use weftline_analysis::ClockRow;
use weftline_formats::Progress;
pub use weftline_launch::output::{Output, default_stem, program};
use weftline_spool::read::Spool;
use weftline_store::Trace;

use crate::progress::Bar;
use crate::scratch::Scratch;
use crate::terminal::say;
use crate::{traces, units};

/// Builds the trace, and tells the user what it holds.
pub fn build(output: &Output, spool: &Spool) -> Result<PathBuf> {
    let bar = Bar::start();
    bar.begin("building the trace", spool.size());
    // The command may have removed the folder.
    let scratch = fs::create_dir_all(output.folder()).and_then(|()| Scratch::new(output.folder()));
    let scratch = scratch.with_context(|| output.cannot())?;
    let file = weftline_merge::merge(spool, scratch.path(), &|bytes| bar.advance(bytes));
    drop(bar);
    keep(output, file.with_context(|| output.cannot())?, program(spool))
}

/// Gives a finished trace its name, and tells the user what it holds.
pub fn keep(output: &Output, file: NamedTempFile, program: &str) -> Result<PathBuf> {
    let replaced = output.path().and_then(|path| Trace::open(path).ok());
    let path = output.persist(file, program).with_context(|| output.cannot())?;
    let wanted = output.path().filter(|&wanted| wanted != path);
    if let Some(wanted) = wanted {
        say!(
            "left {} as it is, since it is not the trace of an earlier run, or the command uses it",
            wanted.display()
        );
    }
    // A copy of the trace that was replaced may still need them.
    if let Some(shards) = replaced.as_ref().filter(|_| wanted.is_none()).and_then(Trace::shards) {
        say!(
            "{} held the shards of the trace that was replaced; remove it unless a copy needs it",
            shards.display()
        );
    }
    let trace = Trace::open(&path)?;
    let run = trace.run();
    traces::warn_of(run);
    say!(
        "wrote {}: {}, {} over {}, {}{}",
        path.display(),
        units::counted(trace.processes()?.len() as u64, "process", "processes"),
        units::counted(run.events, "event", "events"),
        units::time(run.duration),
        units::size(fs::metadata(&path)?.len()),
        if run.complete { "" } else { ", not complete" },
    );
    ClockRow::sentence(&ClockRow::all(&trace)?).inspect(|sentence| say!("{sentence}"));
    if let Some(sampling) = &run.sampling {
        say!("took {}; see them with: weftline blame", weftline_analysis::units::samples(sampling));
    }
    Ok(path)
}
