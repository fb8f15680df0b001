//! Builds a trace from a spool.
//!
//! 1. Each process's definitions are read and numbered for the whole trace. If there is a scope,
//!    it decides which records stay.
//! 2. Threads are written in parallel, and then the GPUs' streams. What spans threads goes into sorters.
//! 3. The sorted ends become links, syncs, counters, tasks and samples.
//! 4. If there are several hosts, their clocks are repaired where an effect precedes its cause.
//!
//! In a communicator, each rank does 2 for its own processes, the sorters are exchanged, and each does 3 for
//! what it then holds. Tasks, samples and counters go to the leader.

#![forbid(unsafe_code)]

mod accumulators;
mod catalogue;
mod devices;
mod division;
mod doubts;
mod filter;
mod gather;
mod labels;
mod matching;
mod names;
mod one_sided;
mod outcome;
mod places;
mod pools;
mod preemptions;
mod python;
mod samples;
mod share;
mod tasks;
mod thread;
mod timebase;
mod tunings;
mod waits;

use std::cmp::Reverse;
use std::path::Path;

use rayon::prelude::*;
use tempfile::NamedTempFile;
use weftline_build::clocks;
use weftline_model::{ProcessId, Run, Time, TrackId};
use weftline_spool::read::Spool;

use self::catalogue::{Catalogue, Thread};
use self::division::Division;
use self::gather::Gathered;
use self::samples::Samples;
use self::tasks::Tasks;
use weftline_store::Alone;
use weftline_store::Shards;
use weftline_store::{Comm, Definitions, Error, Result, TraceWriter};

/// Is told of the spool's bytes as they are dealt with.
type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// Writes the trace to a temporary file in `folder`, for the caller to `persist`.
pub fn merge(spool: &Spool, folder: &Path, progress: Progress) -> Result<NamedTempFile> {
    merge_collectively(spool, &folder.join("shards"), &Alone, progress)?
        .ok_or(Error::NoSuch("leader"))
}

/// The same, called by all ranks of a communicator, which see the same spool. The leader gets the file, which
/// must stay beside `shards`, an empty folder that the others write into.
pub fn merge_collectively(
    spool: &Spool,
    shards: &Path,
    comm: &dyn Comm,
    progress: Progress,
) -> Result<Option<NamedTempFile>> {
    let (mut definitions, folder) = (Definitions::default(), shards.parent().unwrap_or(shards));
    let mut catalogue = Catalogue::read(spool, &mut definitions)?;
    // Ranks number alike only if they find the same binaries.
    let shape = (definitions.tags().len(), definitions.tracks.len(), spool.size());
    if comm.broadcast(shape)? != shape {
        let text = "the ranks see different spools or programs; merge once the run has ended, or on one rank";
        return Err(std::io::Error::other(text).into());
    }
    let mut writer = TraceWriter::create_shard(folder, (comm.size() > 1).then(|| comm.rank()))?;
    writer.definitions = definitions;
    catalogue.tunings.drain(..).for_each(|tuning| writer.add_tuning(tuning));
    filter::apply(&mut catalogue, &writer.definitions)?;
    let division = Division::new(&catalogue, comm.size());
    let mut gathered = Gathered::new(folder, &division);
    let mut tasks = Tasks::survey(&catalogue, &writer.definitions, folder)?;
    let mut samples = Samples::new(folder);

    // The longest first, so that no core is left alone with it at the end.
    let mut threads: Vec<_> = (0..).map(TrackId).zip(&catalogue.threads).collect();
    let rank = comm.rank();
    let is_ours = |process| division.owner(process) == rank;
    threads.retain(|(_, thread)| is_ours(thread.process) && thread.number != Thread::NONE);
    threads.sort_by_cached_key(|(_, thread)| Reverse(thread.stream.size()));
    let shared = (&gathered, &tasks, &samples);
    let write =
        |(track, source)| thread::write(track, source, &catalogue, &writer, shared, progress);
    let mut reports: Vec<_> = threads.into_iter().par_bridge().map(write).collect::<Result<_>>()?;
    let with_devices = (0..).map(ProcessId).zip(&catalogue.processes);
    let with_devices =
        with_devices.filter(|(id, it)| is_ours(*id) && !it.device_streams.is_empty());
    let write = |(id, _)| devices::write(id, &catalogue, &writer, &gathered, folder);
    let streams: Vec<_> = with_devices.par_bridge().map(write).collect::<Result<_>>()?;
    reports.extend(streams.into_iter().flatten());
    gathered.exchange(comm)?;
    tasks.exchange(comm)?;
    samples.exchange(comm)?;

    let mut outcome = outcome::Outcome::new(spool, &catalogue);
    for report in comm.gather(reports)? {
        outcome.add_thread(&report, &mut writer.definitions);
        samples.add_thread(report.written.track, report.stacks);
        writer.add_track(report.written);
        report.awaited.into_iter().for_each(|awaited| writer.add_awaited(awaited));
    }
    std::mem::take(&mut outcome.resources).into_values().for_each(|it| writer.add_resource(it));
    let doubts = outcome.uncertain.iter().copied().enumerate().filter(|it| it.1 != Time::MAX);
    for (process, since) in comm.broadcast(doubts.collect::<Vec<_>>())? {
        outcome.uncertain[process] = since;
    }
    let doubts = comm.broadcast(std::mem::take(&mut outcome.doubts))?;
    if comm.rank() > 0 {
        let matching = gathered.write(&catalogue, &outcome.uncertain, &doubts, &mut writer)?;
        let index = writer.finish_shard(&shards.join(comm.rank().to_string()))?;
        return comm.gather(vec![(matching, index)]).map(|_| None);
    }

    let sampling = samples.write(&catalogue, &mut writer)?;
    accumulators::write(&catalogue, &mut gathered, &mut writer, &mut outcome.misuse)?;
    tasks.write(&catalogue, &mut writer, &mut outcome.misuse)?;
    let mut matching = gathered.write(&catalogue, &outcome.uncertain, &doubts, &mut writer)?;
    if comm.size() > 1 {
        let own = (Default::default(), writer.index_links()?);
        let (matchings, indexes): (Vec<_>, _) = comm.gather(vec![own])?.into_iter().unzip();
        matchings.iter().for_each(|other| matching.add(other));
        let folder = shards.file_name().unwrap_or_default().to_string_lossy().into();
        writer.adopt(Shards { folder, count: comm.size() }, indexes);
    }
    let run = outcome.into_run(&matching, &writer.definitions);
    let is_one_clock = writer.definitions.hosts.len() < 2;
    let file = writer.finish(Run { sampling, ..run })?;
    let repaired = if is_one_clock { None } else { clocks::repair(file.path(), folder)? };
    Ok(Some(repaired.unwrap_or(file)))
}
