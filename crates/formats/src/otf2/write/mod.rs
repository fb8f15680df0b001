//! Writes an archive.
//!
//! Links, syncs and counters are sorted by track, and merged into each track's replay. Definitions
//! are written as they are first needed, and the anchor last.

mod chunks;
mod comms;
mod definitions;
mod side;
mod track;

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use weftline_model::{Process, ProcessId, TaskId, Time, TrackId, TrackKind};
use weftline_store::sort::Sorted;

use self::chunks::{Chunks, fields};
use self::comms::Comms;
use self::definitions::{Attribute, Definitions};
use self::track::Track;
use super::codes::definition::{CLOCK_PROPERTIES, LOCATION, LOCATION_GROUP, LOCATION_PROPERTY};
use super::codes::event::{PROGRAM_BEGIN, PROGRAM_END};
use super::codes::frame::*;
use super::codes::{
    CREATOR, INCOMPLETE, LEFT_OUT, PROCESS_ID, SUPPLEMENT, TRACK_KIND, TRACK_LIFE, UNDEFINED,
    location, value,
};
use crate::{Export, Result, files, supplement};

/// Readers hold a chunk of every location at once.
const EVENT_CHUNK: usize = MIN_CHUNK;

#[derive(Default)]
struct Location {
    process: ProcessId,
    name: String,
    kind: TrackKind,
    /// Its track's first and last time in the part.
    life: Option<(Time, Time)>,
    events: u64,
}

struct Archive<'a> {
    export: &'a Export<'a>,
    /// The folder of the locations' files.
    stem: PathBuf,
    definitions: Definitions<'a>,
    /// Each process's first, and then the others.
    locations: Vec<Location>,
    /// The tasks that have a parent, in order, each with that.
    parents: Vec<(TaskId, TaskId)>,
    /// By track.
    location_of: Vec<u64>,
}

/// Writes `traces.otf2` and the files that belong to it into an empty folder.
pub fn write(export: &Export, folder: &Path) -> Result<()> {
    export.need_timeline("OTF2")?;
    let (trace, stem) = (export.trace, folder.join("traces"));
    fs::create_dir(&stem)?;
    // libotf2 takes an archive with no location for a damaged one.
    let nobody = [Process::default()];
    let processes = Some(trace.processes()?).filter(|all| !all.is_empty()).unwrap_or(&nobody);
    let mut archive = Archive {
        export,
        definitions: Definitions::new(export, stem.with_extension("def")),
        stem,
        locations: processes.iter().map(|_| Location::default()).collect(),
        parents: parents(export)?,
        location_of: vec![0; trace.tracks()?.len()],
    };
    archive.define_clock()?;
    export.leave_out_samples()?;
    let mut comms = Comms::new(trace)?;
    let mut sorted = side::sort(export, &mut comms, &mut archive.definitions)?;
    let mut tracks = vec![Vec::new(); processes.len()];
    for (id, track) in export.tracks()? {
        tracks[track.process.index()].push((id, track));
    }
    for ((id, process), tracks) in (0..).map(ProcessId).zip(processes).zip(tracks) {
        // A process that is not chosen keeps an empty location, so that no rank changes.
        archive.write_track((id, process), 0, tracks.first().copied(), &mut sorted)?;
        for (index, &track) in tracks.iter().enumerate().skip(1) {
            archive.write_track((id, process), index, Some(track), &mut sorted)?;
        }
    }
    let mut file = BufWriter::new(fs::File::create(archive.stem.join(SUPPLEMENT))?);
    let key = &|track: TrackId| archive.location_of[track.index()];
    let native = supplement::Native { sync: side::has_sync, link: Some(side::has_link), key };
    supplement::write(export, native, |_, record| Ok(writeln!(file, "{record}")?))?;
    file.flush()?;
    archive.define_places(processes)?;
    comms.define(&mut archive.definitions)?;
    archive.finish()
}

/// The files that [`write`] made in a folder, by the anchor that it left there.
pub fn own_files(folder: &Path) -> Vec<PathBuf> {
    /// Where an anchor has the number of locations: after the versions, the chunks' sizes, the
    /// substrate and the compression. The number of definitions and the machine's name follow.
    const LOCATIONS: usize = 2 + MAGIC.len() + 5 + 16 + 2;
    let anchor = crate::head(&folder.join("traces.otf2")).unwrap_or_default();
    let rest = anchor.get(LOCATIONS..).and_then(<[u8]>::split_first_chunk);
    let creator = format!("\0{CREATOR} ");
    let is_ours = |rest: &[u8]| rest.get(8..).is_some_and(|it| it.starts_with(creator.as_bytes()));
    let Some((locations, _)) = rest.filter(|(_, rest)| is_ours(rest)) else { return Vec::new() };
    let is_location = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let id = name.strip_suffix(".evt").or(name.strip_suffix(".def"));
        let number = id.and_then(|id| id.parse::<u64>().ok().filter(|it| it.to_string() == id));
        name == SUPPLEMENT || number.is_some_and(|number| number < u64::from_le_bytes(*locations))
    };
    let locations =
        files::entries(&folder.join("traces")).into_iter().flatten().filter(is_location);
    locations.chain(["traces.def", "traces.otf2"].map(|name| folder.join(name))).collect()
}

/// Whether a folder's entry of this name would be read as a part of what [`write`] makes there.
pub fn is_part(name: &str) -> bool {
    matches!(name.strip_suffix(".gz").unwrap_or(name), "traces.otf2" | "traces.def")
}

fn parents(export: &Export) -> Result<Vec<(TaskId, TaskId)>> {
    let mut parents = Vec::new();
    export.trace.scan_tasks(|task| {
        parents.extend(task.parent.map(|parent| (task.id, parent)));
        Ok(())
    })?;
    parents.sort_unstable();
    Ok(parents)
}

impl Archive<'_> {
    /// The id of a task's parent, or 0 as in APEX.
    fn parent(&self, task: TaskId) -> u64 {
        let found = self.parents.binary_search_by_key(&task, |&(task, _)| task);
        found.map_or(0, |index| self.parents[index].1.0)
    }

    fn events(&self, location: u32) -> Chunks {
        Chunks::new(self.stem.join(format!("{location}.evt")), EVENT_CHUNK)
    }

    /// Spans that do not nest on a location go on another.
    fn add_strand(&mut self, of: u32, strand: usize) -> u32 {
        let &Location { process, ref name, .. } = &self.locations[of as usize];
        let name = format!("{name} (overlap {strand})");
        let kind = TrackKind::Async;
        self.locations.push(Location { process, name, kind, ..Location::default() });
        self.locations.len() as u32 - 1
    }

    fn define_clock(&mut self) -> Result<()> {
        let (run, interval) = (self.export.trace.run(), &self.export.selection.interval);
        let (start, end) = (*interval.start(), run.duration.min(*interval.end()));
        let date = match run.started_unix_ns {
            0 => u64::MAX,
            date => date.saturating_add(start),
        };
        let clock = fields().number(1_000_000_000).number(start).number(end.saturating_sub(start));
        self.definitions.file.definition(CLOCK_PROPERTIES, clock.number(date))
    }

    /// `index` is its place among its process's.
    fn write_track(
        &mut self,
        (id, process): (ProcessId, &Process),
        index: usize,
        track: Option<(TrackId, &weftline_model::Track)>,
        sorted: &mut Sorted,
    ) -> Result<()> {
        let (export, row) = (self.export, track.map(|(_, row)| row));
        let (from, to) = export.selection.interval.clone().into_inner();
        let life = row.map(|row| (row.start.max(from), row.end.min(to))).filter(|it| it.0 <= it.1);
        let (name, kind) = row.map_or(("", TrackKind::Thread), |row| (&row.name, row.kind));
        let name = if name.is_empty() { format!("thread {index}") } else { name.to_owned() };
        let location = if index == 0 { id.index() } else { self.locations.len() };
        self.locations.resize_with(self.locations.len().max(location + 1), Location::default);
        self.locations[location] = Location { process: id, name, kind, life, events: 0 };
        track.inspect(|(track, _)| self.location_of[track.index()] = location as u64);
        let group = [id.0.into(), track.map_or(0, |(track, _)| u64::from(track.0) + 1), 0];
        if sorted.peek_group() == Some(group) {
            sorted.next_group();
        }

        let program = life.filter(|_| index == 0);
        let mut writer = Track::new(self, location as u32, sorted)?;
        if let Some((start, _)) = program {
            let start = start.min(writer.next_time().unwrap_or(start));
            writer.add(Attribute::Named(PROCESS_ID), value::UINT64, process.pid.into())?;
            let name = writer.archive.definitions.string(&process.name)?;
            writer.write(0, start, PROGRAM_BEGIN, fields().ids([name, 0]))?;
        }
        track.map_or(Ok(()), |(track, _)| export.replay(track, |moment| writer.play(moment)))?;
        writer.catch_up(u64::MAX)?;
        if let Some((_, end)) = program {
            let unknown_status = fields().number(i64::MIN as u64);
            writer.write(0, end, PROGRAM_END, unknown_status)?;
        }
        for (location, mut file) in writer.strands {
            file.finish()?;
            Chunks::new(self.stem.join(format!("{location}.def")), MAX_CHUNK).finish()?;
            self.locations[location as usize].events = file.events;
        }
        Ok(())
    }

    fn define_places(&mut self, processes: &[Process]) -> Result<()> {
        let (trace, definitions) = (self.export.trace, &mut self.definitions);
        let machine = definitions.node("machine", "machine", None)?;
        for host in trace.hosts()? {
            definitions.node(&host.name, "node", Some(machine))?;
        }
        for process in processes {
            let noun = if process.world.is_some() { "MPI Rank" } else { "Process" };
            let name = fields().ids([definitions.string(&format!("{noun} {}", process.number))?]);
            let host = trace.hosts()?.get(process.host.index()).map_or(0, |_| process.host.0 + 1);
            let parents = [machine + host, UNDEFINED];
            definitions.add(LOCATION_GROUP, name.byte(location::PROCESS).ids(parents))?;
        }
        for Location { process, name, kind, life, events } in &self.locations {
            let name = fields().ids([definitions.string(name)?]).byte(location::CPU_THREAD);
            let id = definitions.add(LOCATION, name.number(*events).ids([process.0]))?;
            let kind = (*kind != TrackKind::Thread).then(|| (TRACK_KIND, kind.name().to_owned()));
            let life = life.map(|(start, end)| (TRACK_LIFE, format!("{start} {end}")));
            let left_out = (!trace.processes()?.is_empty()
                && !self.export.selection.has_process(*process))
            .then(|| (LEFT_OUT, "true".to_owned()));
            for (name, text) in [kind, life, left_out].into_iter().flatten() {
                let (name, text) = (definitions.string(name)?, definitions.string(&text)?);
                let property = fields().ids([id, name, text]).byte(value::STRING).ids([text]);
                definitions.file.definition(LOCATION_PROPERTY, property)?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        /// Of the anchor, of the layout, and of the library whose records these are.
        const VERSIONS: [u8; 5] = [3, 2, 3, 0, 0];
        self.definitions.file.finish()?;
        let (run, full) = (self.export.trace.run(), u64::to_le_bytes);
        let mut anchor = fields().raw(&[CHUNK_HEADER, LITTLE_ENDIAN]).raw(MAGIC).raw(&VERSIONS);
        anchor = anchor.raw(&full(EVENT_CHUNK as u64)).raw(&full(MAX_CHUNK as u64));
        anchor = anchor.raw(&[POSIX, UNCOMPRESSED]).raw(&full(self.locations.len() as u64));
        anchor = anchor.raw(&full(self.definitions.file.definitions));
        anchor = anchor.text("").text(&format!("{CREATOR} {}", env!("CARGO_PKG_VERSION"))).text("");
        anchor = anchor.raw(&u32::from(!run.complete).to_le_bytes());
        if !run.complete {
            anchor = anchor.text(INCOMPLETE).text("true");
        }
        let (trace_id, snapshots_and_thumbnails) =
            ((run.started_unix_ns ^ run.duration) | 1, [0; 8]);
        anchor = anchor.raw(&full(trace_id)).raw(&snapshots_and_thumbnails);
        let anchor = anchor.raw(&[END_OF_FILE, END_OF_BUFFER, END_OF_CHUNK]);
        Ok(fs::write(self.stem.with_extension("otf2"), anchor.0)?)
    }
}
