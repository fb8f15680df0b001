//! What must be known before any event is written: the definitions, and when the trace begins.

use rayon::prelude::*;

use super::anchor::Archive;
use super::clock::Timer;
use super::global::{Global, Location};
use super::local::Local;
use super::records::{Ending, Stop, walk};
use crate::otf2::codes::{LEFT_OUT, UNDEFINED, frame, location};
use crate::{Error, Job, Notes, Result, files, limits};

/// A glance at a location's files.
pub struct Glance {
    pub id: u64,
    pub location: Location,
    /// The corrected ticks and the kind of its first event.
    pub first: Option<(u64, u8)>,
    /// Whether it had events, and none of them can be read.
    pub is_lost: bool,
    /// The stored bytes of its files.
    pub bytes: u64,
    /// How many definitions of its own it has, if it has the file.
    definitions: Option<u64>,
}

pub struct Survey {
    pub global: Global,
    pub glances: Vec<Glance>,
    pub timer: Timer,
    pub started_unix_ns: u64,
    /// A location needs no definitions of its own, but most writers give each one the file.
    pub expects_definitions: bool,
}

impl Survey {
    pub fn of(archive: &Archive, job: &Job, notes: &mut Notes) -> Result<Self> {
        let global = read_global(archive, job, notes)?;
        // Where no location declares any events, a count of 0 says nothing.
        let is_counted = global.locations.values().any(|location| location.events > 0);
        let glances = global
            .locations
            .par_iter()
            .map(|(&id, &location)| glance(archive, id, location, is_counted, job));
        let glances: Vec<Glance> = glances.collect::<Result<_>>()?;
        if archive.markers().is_file() {
            job.open(&archive.markers())?;
            notes.skip("file of markers", 1);
        }

        let clock = global.clock.filter(|clock| clock.ticks_a_second > 0);
        if clock.is_none() {
            notes.warn("The timer's resolution is not defined, so a tick counts as a nanosecond.");
        }
        let rate = clock.map_or(1_000_000_000, |clock| clock.ticks_a_second);
        let first = glances.iter().filter_map(|glance| Some(glance.first?.0)).min();
        // Some writers declare a beginning after their first event, and some the year 1970.
        let declared = clock.filter(|clock| {
            let gap = first.unwrap_or(clock.offset).checked_sub(clock.offset);
            gap.is_some_and(|gap| archive.is_ours() || gap <= rate.max(clock.length / 2))
        });
        let origin = declared.map(|clock| clock.offset).or(first).unwrap_or(0);
        let started = clock.and_then(|clock| {
            let later = (i128::from(origin) - i128::from(clock.offset)) * 1_000_000_000;
            u64::try_from(i128::from(clock.date?) + later / i128::from(rate)).ok()
        });

        let files = glances.iter().filter_map(|glance| glance.definitions);
        let expects_definitions = archive.creator.starts_with("Score-P")
            || files.clone().any(|records| records == 0)
            || 2 * files.count() > glances.len();
        let (timer, started_unix_ns) = (Timer::new(rate, origin), started.unwrap_or(0));
        Ok(Self { global, glances, timer, started_unix_ns, expects_definitions })
    }
}

fn read_global(archive: &Archive, job: &Job, notes: &mut Notes) -> Result<Global> {
    let (mut global, path, mut records) = (Global::default(), archive.global_definitions(), 0);
    let ending = walk::<false>(&path, archive.definition_chunk, job, |kind, _, fields| {
        records += 1;
        limits::check(records, limits::DEFINITIONS, "the number of global definitions")?;
        Ok(global.add(kind, fields)?)
    })?;
    if !ending.tell(&path, notes) {
        for id in archive.locations() {
            let (name, group, kind) = (UNDEFINED, UNDEFINED, location::CPU_THREAD);
            global.locations.entry(id).or_insert(Location { name, kind, events: 0, group });
        }
        if global.locations.is_empty() {
            let path = path.display();
            return Err(match ending {
                Ending::Missing => Error::unsupported(format_args!(
                    "it is only an OTF2 archive's anchor; put {path} and the folder of events \
                     beside it"
                )),
                _ => Error::damaged(format_args!("{path} is not whole, and there are no events")),
            });
        }
    }
    let properties =
        global.properties.iter().filter(|(_, [name, _])| global.text(*name) == LEFT_OUT);
    for (location, _) in Vec::from_iter(properties.copied()) {
        global.locations.remove(&location);
    }
    limits::check(global.locations.len() as u64, limits::TRACKS, "the number of locations")?;
    let stored = files::size([&path]);
    limits::check_expansion(stored, global.named_bytes(), "the names that definitions refer to")?;
    Ok(global)
}

fn glance(
    archive: &Archive,
    id: u64,
    location: Location,
    is_counted: bool,
    job: &Job,
) -> Result<Glance> {
    // What is wrong with these files is told when they are read in earnest.
    let job = &Job::new(job.folder, &());
    let ((mut local, ending), mut first) = (Local::read(archive, id, job)?, None);
    let paths = [archive.events(id), archive.definitions(id)];
    let events = walk::<true>(&paths[0], archive.event_chunk, job, |kind, ticks, _| {
        if kind == frame::ATTRIBUTE_LIST {
            return Ok(());
        }
        first = Some((local.offsets.apply(ticks), kind));
        Err(Stop::Enough)
    })?;
    let definitions = (ending != Ending::Missing).then_some(local.records);
    let is_idle = events == Ending::Whole
        || (events == Ending::Missing && is_counted && location.events == 0);
    let is_lost = first.is_none() && !is_idle;
    Ok(Glance { id, location, first, is_lost, bytes: files::size(paths), definitions })
}
