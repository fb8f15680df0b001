//! Finds and opens the trace that a command is about.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use weftline_store::Trace;

use crate::record::spool_folder;
use crate::terminal::say;

/// The trace that was named, or else the newest in the current folder.
pub fn named_or_newest(named: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(path) = named {
        return Ok(path);
    }
    let entries = fs::read_dir(".").context("cannot list the current folder")?.flatten();
    let traces = entries.map(|entry| PathBuf::from(entry.file_name()));
    let newest = traces
        .filter(|path| path.extension().is_some_and(|ending| ending == "weft"))
        .max_by_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok())
        .context(
            "this folder has no .weft file; name a trace, or record one with `weftline run`",
        )?;
    say!("opening {}", newest.display());
    Ok(newest)
}

pub fn open(path: &Path) -> Result<Trace> {
    if spool_folder::find(path).is_ok() {
        let path = path.display();
        bail!("{path} is a spool; build a trace from it with `weftline merge {path} -o TRACE`");
    }
    Trace::open(path).with_context(|| format!("cannot open {}", path.display()))
}
