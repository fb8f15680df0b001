//! `weftline import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use weftline_formats::Job;
use weftline_store::Trace;

use crate::output::{self, Output};
use crate::progress::Bar;
use crate::scratch::Scratch;
use crate::{destination, traces};

#[derive(clap::Args)]
pub struct Args {
    /// OTF2, Chrome JSON, Perfetto, Paraver, perf, CLOG, CLOG2, SLOG2, TAU profiles or pprof, gzipped or not; or a file for each rank
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The trace to write [default: the file's name with .weft; overwrites nothing]
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Line up the clocks of hosts, or of processes, so that no message arrives before it is sent
    #[arg(long)]
    repair_clocks: bool,
}

pub fn run(Args { files, output, repair_clocks }: Args) -> Result<()> {
    return_freed_memory();
    files.iter().try_for_each(|file| traces::refuse_spool(file))?;
    let target = Output::or_another_name(output.clone())?;
    let (scratch, bar) =
        (Scratch::new(target.folder()).with_context(|| target.cannot())?, Bar::start());
    let job = Job::new(scratch.path(), &bar);
    let cannot = || format!("cannot import {}", traces::title(&files));
    let spare_inputs = || {
        output.iter().try_for_each(|path| destination::refuse_input(path, &job.inputs()))?;
        target.refuse_other_file()
    };
    for file in files.iter().filter(|file| file.is_file()) {
        job.open(file).with_context(cannot)?;
    }
    if files[0].is_file() {
        spare_inputs()?;
    }
    let is_sharded =
        |file: &Path| file.is_file() && Trace::open(file).is_ok_and(|it| it.shards().is_some());
    let mut trace = match &files[..] {
        [file] if is_sharded(file) => {
            weftline_store::rewrite(file, scratch.path()).with_context(cannot)?
        }
        _ => weftline_formats::import_all(&files, &job).with_context(cannot)?,
    };
    if repair_clocks {
        trace = weftline_build::clocks::repair(trace.path(), scratch.path())
            .with_context(cannot)?
            .unwrap_or(trace);
    }
    spare_inputs()?;
    drop(bar);
    output::keep(&target, trace, &stem(&files[0])).map(drop)
}

/// Once large blocks have been freed, glibc keeps the next ones, and each thread's for that thread.
/// What reading had needed would then add to what writing needs.
fn return_freed_memory() {
    // SAFETY: the call only changes a setting, under the allocator's own lock.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10)
    };
}

/// Such as `run` for `run.json.gz`.
fn stem(file: &Path) -> String {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = Path::new(name.strip_suffix(".gz").unwrap_or(&name)).file_stem();
    stem.map_or("trace".into(), |stem| stem.to_string_lossy().into_owned())
}
