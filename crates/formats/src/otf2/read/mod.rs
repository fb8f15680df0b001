//! Reads an archive.
//!
//! 1. The global definitions, and each location's first event, give the tables and the origin.
//! 2. Locations are written in parallel, straight into their tracks, with a window of one file in
//!    memory for each core. What spans locations goes into sorters.
//! 3. The sorted records become links, syncs, counters, samples and tasks.

mod anchor;
mod attributes;
mod catalogue;
mod clock;
mod collectives;
mod comms;
mod fields;
mod global;
mod local;
mod measures;
mod moments;
mod numbering;
mod places;
mod reader;
mod records;
mod spans;
mod supplement;
mod survey;
mod tasks;
mod threads;
mod transfers;

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Mutex;

use once_cell::sync::OnceCell;
use rayon::prelude::*;
use tempfile::NamedTempFile;
use weftline_build::collectives::Collectives;
use weftline_build::messages::Messages;
use weftline_build::tasks::Tasks;
use weftline_build::{Placement, counters};
use weftline_model::{Link, Run, Time, TrackKind};
use weftline_store::sort::Sorter;
use weftline_store::{Definitions, TraceWriter};

use self::anchor::Archive;
pub use self::anchor::is_anchor;
use self::catalogue::Catalogue;
use self::clock::Timer;
use self::comms::Comms;
use self::global::Global;
use self::numbering::Numbering;
use self::places::{ABSENT, Places};
use self::reader::Report;
use self::survey::{Glance, Survey};
use crate::{Error, Job, Notes, Result, Source};

/// What spans locations.
struct Gathered {
    messages: Messages,
    collectives: Collectives,
    ties: Sorter,
    tasks: Tasks,
    /// It is taken when the first task is met.
    numbering: OnceCell<Numbering>,
    readings: Sorter,
    samples: Sorter,
}

/// What every location's reader needs.
struct Shared<'a> {
    job: &'a Job<'a>,
    archive: &'a Archive,
    global: &'a Global,
    glances: &'a [Glance],
    timer: Timer,
    expects_definitions: bool,

    /// Whether APEX wrote it, whose threads are all workers and whose spans may overlap.
    is_apex: bool,
    places: Places,
    comms: Comms,
    catalogue: Catalogue,
    gathered: &'a Gathered,
}

pub fn read_folder(folder: &Path, job: &Job) -> Result<Option<NamedTempFile>> {
    match anchor::anchors(folder).as_slice() {
        [] => Ok(None),
        [anchor] => read(Source::open(anchor, job)?, job).map(Some),
        [first, others @ ..] => Err(Error::unsupported(format_args!(
            "it holds {} OTF2 archives; name one, such as {}",
            others.len() + 1,
            first.display()
        ))),
    }
}

pub fn read(anchor: Source, job: &Job) -> Result<NamedTempFile> {
    job.progress.begin("reading definitions", 0);
    let (mut notes, folder) = (Notes::default(), job.folder);
    let archive = &Archive::open(anchor, &mut notes)?;
    let survey = Survey::of(archive, job, &mut notes)?;
    let Survey { ref global, ref glances, timer, started_unix_ns, expects_definitions } = survey;
    let mut tables = Definitions::default();
    let places = Places::of(&survey, &mut tables);
    let gathered = Gathered {
        messages: Messages::new(folder),
        collectives: Collectives::new(folder),
        ties: Sorter::small(folder),
        tasks: Tasks::new(folder, Sorter::small),
        numbering: OnceCell::new(),
        readings: Sorter::small(folder),
        samples: Sorter::small(folder),
    };
    let shared = Shared {
        job,
        archive,
        global,
        glances,
        timer,
        expects_definitions,

        is_apex: archive.creator.starts_with("APEX")
            || global.regions.values().any(|it| is_apexs(global.text(it.name))),
        comms: Comms::of(global, &places, &mut tables),
        places,
        catalogue: Catalogue::of(global, archive.is_ours(), tables),
        gathered: &gathered,
    };

    job.progress.begin("reading", glances.iter().map(|glance| glance.bytes).sum());
    let mut writer = TraceWriter::create(folder)?;
    let reports = read_locations(&shared, &writer, &mut notes)?;
    writer.definitions = shared.catalogue.into_tables();
    let (places, mut run) = (shared.places, settle(reports, &mut writer, &mut notes));
    run.started_unix_ns = started_unix_ns;

    job.progress.begin("indexing links and counters", 0);
    let placement = &Placement::default();
    let without_absent =
        |link: Link| Link { peer: link.peer.filter(|&peer| peer != ABSENT), ..link };
    gathered.messages.write(&mut writer, without_absent)?;
    threads::write_links(gathered.ties, &mut writer)?;
    gathered.collectives.write(&mut writer, placement)?;
    let counter = |key, _: &Definitions| measures::counter(global, key);
    counters::write(gathered.readings, counter, &mut writer, placement)?;
    measures::write_samples(gathered.samples, &mut writer)?;
    let supplement = archive.supplement();
    if archive.is_ours() && supplement.is_file() {
        let source = Source::open(&supplement, job)?;
        supplement::read(source, (&places, timer), &mut writer, &mut run, &mut notes)?;
    } else {
        let Gathered { numbering, tasks, .. } = gathered;
        numbering::write(numbering.get(), tasks, folder, &mut writer, &mut notes)?;
    }
    job.finish("OTF2", writer, run, notes)
}

/// Whether a region is one that only APEX makes.
fn is_apexs(name: &str) -> bool {
    name.starts_with("apex::") || matches!(name, "APEX MAIN" | "hpx_main" | "run_helper")
}

fn read_locations(shared: &Shared, writer: &TraceWriter, notes: &mut Notes) -> Result<Vec<Report>> {
    // The longest first, so that no core is left alone with it at the end.
    let mut glances: Vec<&Glance> = shared.glances.iter().collect();
    glances.sort_by_key(|glance| Reverse(glance.bytes));
    let notes = Mutex::new(notes);
    let reports = glances.into_iter().par_bridge().map(|glance| {
        let (report, more) = reader::read(glance, shared, writer)?;
        weftline_build::lock(&notes).add(more);
        Ok(report)
    });
    reports.collect()
}

/// Completes the tracks and the processes.
fn settle(mut reports: Vec<Report>, writer: &mut TraceWriter, notes: &mut Notes) -> Run {
    let mut run = Run::default();
    if reports.iter().any(|report| report.was_switched_off) {
        notes.warn("Measurement was switched off for a while, so messages may be matched wrongly.");
    }
    reports.sort_unstable_by_key(|report| report.track);
    for report in reports {
        let track = &mut writer.definitions.tracks[report.track.index()];
        let process = &mut writer.definitions.processes[track.process.index()];
        let (start, end) = report.extent.unwrap_or((Time::MAX, 0));
        run.events += report.records - report.arguments;
        run.duration = run.duration.max(end);
        process.complete &= report.is_whole;
        process.pid = process.pid.max(report.pid);
        if let Some(program) = report.command.first().filter(|program| !program.is_empty()) {
            process.name = program.rsplit('/').next().unwrap_or_default().to_owned();
            if run.command.is_empty() {
                run.command = report.command;
            }
        }
        if let Some(written) = report.written {
            track.end = track.end.max(end);
            track.start = track.start.min(start).min(track.end);
            (track.tid, track.runs_tasks) = (report.tid, report.runs_tasks);
            if report.is_worker && track.kind == TrackKind::Thread {
                track.kind = TrackKind::Worker;
            }
            writer.add_track(written);
        }
    }
    run
}
