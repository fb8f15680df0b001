//! Finds and opens the trace that a command is about.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use weftline_formats::{Inputs, Job};
use weftline_model::{Origin, Run};
use weftline_store::{Error, Trace};

use crate::progress::Bar;
use crate::scratch::Scratch;
use crate::spools;
use crate::terminal::say;
use crate::units;

/// After a conversion that takes longer, the user is told how to keep it.
const WORTH_KEEPING: Duration = Duration::from_secs(3);

/// The files that were named, or else the newest trace in the current folder. There is at least one.
pub fn named_or_newest(named: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if !named.is_empty() {
        return Ok(named);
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
    Ok(vec![newest])
}

/// What to call the trace that is made of some files, in a message.
pub fn title(paths: &[PathBuf]) -> String {
    match paths {
        [path] => path.display().to_string(),
        [first, rest @ ..] => format!("{} and {} more", first.display(), rest.len()),
        [] => String::new(),
    }
}

#[cfg(target_os = "linux")]
pub fn open(path: &Path) -> Result<Trace> {
    Ok(open_with_inputs(&[path.to_owned()])?.0)
}

/// Opens a trace of any format, or a file for each of its ranks, and says which files it is made of.
pub fn open_with_inputs(paths: &[PathBuf]) -> Result<(Trace, Inputs)> {
    paths.iter().try_for_each(|path| refuse_spool(path))?;
    let cannot = || format!("cannot open {}", title(paths));
    if let [path] = paths
        && path.metadata().with_context(cannot)?.is_file()
    {
        // A whole trace of our own needs no folder to write in.
        let job = Job::new(Path::new(""), &());
        match Trace::from_file_at(&job.open(path).with_context(cannot)?, Some(path)) {
            Err(Error::NotATrace | Error::CutShort) => {}
            trace => return Ok((trace.with_context(cannot)?, job.inputs())),
        }
    }
    let folder = env::temp_dir();
    let no_room = || {
        let (title, folder) = (title(paths), folder.display());
        format!("cannot convert {title} in {folder}; set TMPDIR to a folder with room")
    };
    let (scratch, bar, started) =
        (Scratch::new(&folder).with_context(no_room)?, Bar::start(), Instant::now());
    let job = Job::new(scratch.path(), &bar);
    let opened = match weftline_formats::open_all(paths, &job) {
        Err(weftline_formats::Error::Io(error)) if is_full(&error) => {
            Err(error).with_context(no_room)?
        }
        trace => (trace.with_context(cannot)?, job.inputs()),
    };
    drop(bar);
    if started.elapsed() > WORTH_KEEPING {
        let took = units::time(started.elapsed().as_nanos() as u64);
        say!("converting took {took}; `weftline import` does it once for all");
    }
    Ok(opened)
}

pub fn refuse_spool(path: &Path) -> Result<()> {
    if path.metadata().is_ok_and(|it| it.is_file() || it.is_dir()) && spools::find(path).is_ok() {
        let path = path.display();
        bail!("{path} is a spool; build a trace from it with `weftline merge {path} -o TRACE`");
    }
    Ok(())
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// What was skipped and what was repaired, as a sentence each.
pub fn flaws(source: Option<&Origin>) -> impl Iterator<Item = String> {
    let lists =
        source.into_iter().flat_map(|it| [("Skipped", &it.skipped), ("Repaired", &it.repaired)]);
    lists
        .filter(|(_, counts)| !counts.is_empty())
        .map(|(verb, counts)| format!("{verb}: {}.", by_kind(counts)))
}

/// Such as `sample (17), null (1)`, the commonest first.
pub fn by_kind(counts: &BTreeMap<String, u64>) -> String {
    let counts = counts.iter().sorted_by_key(|&(_, count)| Reverse(count));
    counts.map(|(kind, &count)| format!("{kind} ({})", units::count(count))).join(", ")
}

/// Tells the user what to know before trusting a trace.
pub fn warn_of(run: &Run) {
    run.warnings.iter().for_each(|warning| say!("warning: {warning}"));
    flaws(run.source.as_ref()).for_each(|sentence| say!("{sentence}"));
}

/// The same for one warning of one of several traces.
pub fn warn_in(path: &Path, warning: &str) {
    say!("warning: {}: {warning}", path.display());
}
