//! Builds a trace from a spool.
//!
//! 1. Each process's definitions are read and numbered for the whole trace. If there is a scope,
//!    every record is judged.
//! 2. Threads are written in parallel. What spans threads goes into sorters.
//! 3. The sorted ends become links, syncs, counters, tasks and samples.

mod catalogue;
mod end;
mod gather;
mod labels;
mod matching;
mod names;
mod one_sided;
mod outcome;
mod places;
mod samples;
mod share;
mod sift;
mod symbols;
mod tallies;
mod tasks;
mod thread;
mod timebase;
mod tunings;

use std::cmp::Reverse;
use std::path::Path;

use rayon::prelude::*;
use tempfile::NamedTempFile;
use weftline_model::{Run, TrackId};
use weftline_spool::read::Spool;

use self::catalogue::Catalogue;
use self::gather::Gathered;
use self::samples::Samples;
use self::tasks::Tasks;
use crate::{Result, TraceWriter};

/// Writes the trace to a temporary file in `folder`, for the caller to `persist`.
///
/// `progress` is told of the spool's bytes as they are dealt with.
pub fn merge(
    spool: &Spool,
    folder: &Path,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<NamedTempFile> {
    let mut writer = TraceWriter::create(folder)?;
    let mut catalogue = Catalogue::read(spool, &mut writer.definitions)?;
    sift::apply(&mut catalogue, &writer.definitions)?;
    catalogue.tunings.drain(..).for_each(|tuning| writer.add_tuning(tuning));
    let mut gathered = Gathered::new(folder);
    let tasks = Tasks::survey(&catalogue, &writer.definitions, folder)?;
    let mut samples = Samples::new(folder);

    // The longest first, so that no core is left alone with it at the end.
    let mut threads: Vec<_> = (0..).map(TrackId).zip(&catalogue.threads).collect();
    threads.sort_by_cached_key(|(_, thread)| Reverse(thread.stream.size()));
    let reports: Vec<_> = threads
        .into_iter()
        .par_bridge()
        .map(|(track, source)| {
            thread::write(
                track,
                source,
                &catalogue,
                &writer,
                (&gathered, &tasks, &samples),
                progress,
            )
        })
        .collect::<Result<_>>()?;

    let mut outcome = outcome::Outcome::new(spool, &catalogue);
    for report in reports {
        outcome.add_thread(&report, &mut writer.definitions);
        samples.add_thread(report.written.track, report.stacks);
        writer.add_track(report.written);
    }
    let sampling = samples.write(&catalogue, &mut writer)?;
    tallies::write(&catalogue, &mut gathered, &mut writer, &mut outcome.misuse)?;
    tasks.write(&catalogue, &mut writer, &mut outcome.misuse)?;
    let matching = gathered.write(&catalogue, &outcome.uncertain, &mut writer)?;
    let run = outcome.into_run(&matching, &writer.definitions);
    writer.finish(Run { sampling, ..run })
}
