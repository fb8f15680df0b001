//! `weftline import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use weftline_formats::Job;

use crate::output::Output;
use crate::progress::Bar;
use crate::scratch::Scratch;
use crate::{destination, traces};

#[derive(clap::Args)]
pub struct Args {
    /// OTF2, Chrome JSON, Perfetto, CLOG, CLOG2, SLOG2, TAU profiles or pprof, gzipped or not
    file: PathBuf,
    /// The trace to write [default: the file's name with .weft; overwrites nothing]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
}

pub fn run(Args { file, output }: Args) -> Result<()> {
    traces::refuse_spool(&file)?;
    let target = Output::new(output.clone())?;
    let (scratch, bar) =
        (Scratch::new(target.folder()).with_context(|| target.cannot())?, Bar::start());
    let job = Job::new(scratch.path(), &bar);
    let cannot = || format!("cannot import {}", file.display());
    let spare_inputs =
        || output.iter().try_for_each(|path| destination::refuse_input(path, &job.inputs()));
    if file.is_file() {
        job.open(&file).with_context(cannot)?;
        spare_inputs()?;
    }
    let trace = weftline_formats::import(&file, &job).with_context(cannot)?;
    spare_inputs()?;
    drop(bar);
    target.keep(trace, &stem(&file)).map(drop)
}

/// Such as `run` for `run.json.gz`.
fn stem(file: &Path) -> String {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = Path::new(name.strip_suffix(".gz").unwrap_or(&name)).file_stem();
    stem.map_or("trace".into(), |stem| stem.to_string_lossy().into_owned())
}
