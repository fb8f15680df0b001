//! What a trace knows and a format has no field for: its syncs and tasks, some of its links, and facts
//! about its tracks. An export carries these as JSON records that other tools pass over, so that it
//! is diagnosed as the trace was when Weftline reads it back.
//!
//! A record refers to the exported trace's rows. Earlier records say what those rows are.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use weftline_build::Arguments;
use weftline_model::{
    Abilities, LabelId, Link, Places, Point, ProcessId, Region, RegionId, Run, Sync, Task, TaskId,
    Time, Track, TrackId,
};
use weftline_store::{Definitions, Tag};

use crate::{Builder, Export, Result, signed};

/// What is counted for a record that cannot be used.
pub const UNUSABLE: &str = "damaged record of Weftline's own";
/// The name of an argument that says which of our other arguments a span has, by these bits.
pub const FLAGS: &str = "weftline";
const HAS_TASK: u64 = 1;
const RESUMED: u64 = 2;
pub const UNFINISHED: u64 = 4;

/// What is known of the whole run.
#[derive(Serialize, Deserialize)]
pub struct Facts {
    abilities: Abilities,
    places: Option<Places>,
    command_ns: Option<u64>,
}

impl Facts {
    pub fn state(self, run: &mut Run) {
        (run.stated_abilities, run.places, run.command_ns) =
            (Some(self.abilities), self.places, self.command_ns);
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Record {
    Run {
        start: Time,
        facts: Facts,
    },
    /// `key` is what the format knows the track by.
    Track {
        id: TrackId,
        key: u64,
        row: Track,
    },
    Region {
        id: RegionId,
        row: Region,
    },
    Label {
        id: LabelId,
        row: Region,
        line: u32,
    },
    Sync(Sync),
    Task(Task),
    Link(Link),
}

/// The value of [`FLAGS`] for a span, or 0 if it needs none.
pub fn flags(span: &weftline_model::Span) -> u64 {
    let bit = |is_set: bool, bit: u64| u64::from(is_set) * bit;
    bit(span.task.is_some(), HAS_TASK)
        | bit(span.resumed, RESUMED)
        | bit(!span.finished, UNFINISHED)
}

/// Marks a span's arguments with what its [`flags`] say. `task` takes the argument that holds the id.
pub fn mark(arguments: &mut Arguments, flags: u64, task: impl FnOnce() -> Option<u64>) {
    let has = |flag| flags & flag != 0;
    arguments.mark(has(HAS_TASK).then(task).flatten().map(TaskId), has(RESUMED), has(UNFINISHED));
}

/// The numbers that a flow's step needs beyond its size and tag, at a link's cause or else its effect.
pub fn link_fields(link: &Link, is_cause: bool) -> impl Iterator<Item = (&'static str, u64)> {
    let distance = |(time, end): (Time, Point)| time.abs_diff(end.time);
    let fields = [
        ("posted_before_ns", link.posted.zip(link.to).filter(|_| !is_cause).map(distance)),
        ("released_after_ns", link.released.zip(link.from).filter(|_| is_cause).map(distance)),
        ("from_task", link.from_task.map(|id| id.0)),
        ("to_task", link.to_task.map(|id| id.0)),
        ("resource", link.resource.map(weftline_model::Resource::code)),
        ("ambiguous", link.ambiguous.then_some(1)),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

/// Takes one of those numbers, from a step at `time`.
pub fn set_link_field(link: &mut Link, name: &[u8], value: u64, time: Time) {
    match name {
        b"posted_before_ns" => link.posted = time.checked_sub(value),
        b"released_after_ns" => link.released = time.checked_add(value),
        b"from_task" => link.from_task = Some(TaskId(value)),
        b"to_task" => link.to_task = Some(TaskId(value)),
        b"resource" => link.resource = Some(weftline_model::Resource::from_code(value)),
        b"ambiguous" => link.ambiguous = true,
        _ => {}
    }
}

/// What a format has fields of its own for, and its key for a track.
pub struct Native<'a> {
    pub sync: fn(&Sync) -> bool,
    pub link: Option<fn(&Link) -> bool>,
    pub key: &'a dyn Fn(TrackId) -> u64,
}

/// Gives `emit` each record, with its track if it is about one. Call it after all spans are written.
pub fn write(
    export: &Export,
    native: Native,
    mut emit: impl FnMut(Option<TrackId>, &str) -> Result<()>,
) -> Result<()> {
    let (trace, selection) = (export.trace, &export.selection);
    let (regions, labels, sites) = (trace.regions()?, trace.labels()?, trace.sites()?);
    let mut put = |track, record: &Record| {
        emit(track, &serde_json::to_string(record).map_err(std::io::Error::from)?)
    };
    let (start, places) = (*selection.interval.start(), trace.run().places.clone());
    let command_ns = trace.run().command_ns.filter(|_| selection.has_all_time());
    let facts = Facts { abilities: trace.abilities()?, places, command_ns };
    put(None, &Record::Run { start, facts })?;
    for (id, row) in export.tracks()? {
        let (start, end) = (row.start.max(start), row.end.min(*selection.interval.end()));
        let mut row = Track { start, end, ..row.clone() };
        row.processor_time = row.processor_time.filter(|_| selection.has_all_time());
        put(Some(id), &Record::Track { id, key: (native.key)(id), row })?;
    }
    let mut told = FxHashSet::default();
    let mut put_with_region = |region: Option<RegionId>, record| {
        if let Some(id) = region.filter(|&id| told.insert(id)) {
            put(None, &Record::Region { id, row: regions[id.index()].clone() })?;
        }
        put(None, &record)
    };
    export.syncs(|sync| match (native.sync)(&sync) {
        true => Ok(()),
        false => put_with_region(Some(sync.region), Record::Sync(sync)),
    })?;
    if let Some(is_native) = native.link {
        export.links(|link| match is_native(&link) {
            true => Ok(()),
            false => put_with_region(link.region, Record::Link(link)),
        })?;
    }
    let mut told = FxHashSet::default();
    export.tasks(|mut task| {
        if told.insert(task.label) {
            let label = labels[task.label.index()];
            let row = regions[label.region.index()].clone();
            let line = label.site.map_or(row.line, |site| sites[site.index()].line);
            put(None, &Record::Label { id: task.label, row, line })?;
        }
        let (runs, inside) = (task.runs.len(), |track, time| selection.has_moment(track, time));
        task.runs.retain(|run| inside(run.track, run.start) && inside(run.track, run.end));
        let is_cut = task.finished.take_if(|end| !inside(end.track, end.time)).is_some();
        task.completed &= task.runs.len() == runs && !is_cut;
        put(None, &Record::Task(task))
    })
}

/// A record in the terms of the trace that is being built.
pub enum Restored {
    /// It only said what a row is.
    Nothing,
    /// With when it begins.
    Run(Time, Facts),
    Track(TrackId, Track),
    Sync(Sync),
    Task(Task),
    Link(Link),
}

impl Restored {
    /// Gives a track what the exported one had, but for its place and its life.
    pub fn describe(track: &mut Track, row: &Track) {
        let Track { process, ref name, tid, start, end, lanes, .. } = *track;
        *track = Track { process, name: name.clone(), tid, start, end, lanes, ..row.clone() };
    }
}

/// A track of the trace that is being built, with its process.
pub type Place = (ProcessId, TrackId);

/// Reads records back.
#[derive(Default)]
pub struct Reader {
    tracks: FxHashMap<TrackId, TrackId>,
    processes: FxHashMap<ProcessId, ProcessId>,
    regions: FxHashMap<RegionId, RegionId>,
    labels: FxHashMap<LabelId, LabelId>,
    /// The spans' labels by name and line, and by name alone.
    known: Option<FxHashMap<(String, Option<u32>), Tag>>,
}

impl Reader {
    /// A task's type must be the label of its spans, which the format has defined.
    fn tag(&mut self, row: Region, line: Option<u32>, tables: &mut Definitions) -> Tag {
        let known = self.known.get_or_insert_with(|| {
            // A label with a site comes after its region's plain one, and so wins.
            let labels = tables.tags().into_iter().zip(tables.labels());
            let keyed = labels.flat_map(|(tag, label)| {
                let region = &tables.regions()[tag.region.index()];
                let line = label.site.map_or(region.line, |site| tables.sites[site.index()].line);
                [Some(line), None].map(|line| ((region.name.clone(), line), tag))
            });
            keyed.collect()
        });
        let found = [line, None].into_iter().find_map(|line| known.get(&(row.name.clone(), line)));
        found.copied().unwrap_or_else(|| tables.tag(Region { node: None, ..row }, None))
    }

    /// `None` if it makes no sense. `place` is that of its [key](key_of), and `time` turns the exported
    /// trace's times into the reader's.
    pub fn read(
        &mut self,
        json: &[u8],
        tables: &mut Definitions,
        place: Option<Place>,
        time: impl Fn(Time) -> Time,
    ) -> Option<Restored> {
        /// No trace lasts these 146 years, and so no sum overflows.
        const LATEST: Time = 1 << 62;
        let tracks = &self.tracks;
        let locate = |track: &mut TrackId, times: &mut [&mut Time]| {
            (times.is_sorted() && times.iter().all(|it| **it <= LATEST)).then_some(())?;
            times.iter_mut().for_each(|it| **it = time(**it));
            *track = *tracks.get(track)?;
            Some(())
        };
        Some(match serde_json::from_slice(json).ok()? {
            Record::Run { start, facts } => Restored::Run(time(start.min(LATEST)), facts),
            Record::Track { id, mut row, .. } => {
                let (process, track) = place?;
                self.tracks.insert(id, track);
                self.processes.insert(row.process, process);
                (row.start, row.end) = (time(row.start.min(LATEST)), time(row.end.min(LATEST)));
                Restored::Track(track, row)
            }
            Record::Region { id, row } => {
                let region = self.tag(row, None, tables).region;
                self.regions.insert(id, region);
                Restored::Nothing
            }
            Record::Label { id, row, line } => {
                let label = self.tag(row, Some(line), tables).label;
                self.labels.insert(id, label);
                Restored::Nothing
            }
            Record::Sync(mut sync) => {
                for it in &mut sync.members {
                    locate(&mut it.track, &mut [&mut it.arrived, &mut it.left])?;
                }
                let root = sync.root.and_then(|root| self.processes.get(&root).copied());
                let region =
                    *self.regions.get(&sync.region).filter(|_| !sync.members.is_empty())?;
                Restored::Sync(Sync { region, root, communicator: None, ..sync })
            }
            Record::Task(mut task) => {
                for Point { track, time } in
                    [&mut task.created].into_iter().chain(&mut task.finished)
                {
                    locate(track, &mut [time])?;
                }
                for it in &mut task.runs {
                    locate(&mut it.track, &mut [&mut it.eligible, &mut it.start, &mut it.end])?;
                }
                Restored::Task(Task { label: *self.labels.get(&task.label)?, ..task })
            }
            Record::Link(mut link) => {
                link.from.or(link.to)?;
                for Point { track, time } in link.from.iter_mut().chain(&mut link.to) {
                    locate(track, &mut [time])?;
                }
                link.region = link.region.and_then(|id| self.regions.get(&id).copied());
                link.peer = link.peer.and_then(|id| self.processes.get(&id).copied());
                Restored::Link(Link { communicator: None, posted: None, released: None, ..link })
            }
        })
    }

    /// Reads a record into a builder whose times are the exported trace's.
    pub fn add(&mut self, json: &[u8], builder: &mut Builder, place: Option<Place>) -> Result<()> {
        match self.read(json, builder.definitions(), place, |time| signed(time as i64)) {
            None => builder.notes.skip(UNUSABLE, 1),
            Some(Restored::Nothing) => {}
            Some(Restored::Run(start, facts)) => {
                builder.begin_at(start);
                facts.state(&mut builder.run)
            }
            Some(Restored::Track(id, row)) => {
                Restored::describe(builder.track(id), &row);
                if row.start <= row.end {
                    [row.start, row.end].into_iter().for_each(|time| builder.cover(id, time));
                    // The link that starts a thread arrives a moment before the thread is first seen.
                    builder.track(id).start = row.start;
                }
            }
            Some(Restored::Sync(sync)) => builder.sync(sync)?,
            Some(Restored::Task(task)) => builder.task(task)?,
            Some(Restored::Link(link)) => builder.link(&link)?,
        }
        Ok(())
    }
}

/// The format's key for the track that a record is about, if it is about one.
pub fn key_of(json: &[u8]) -> Option<u64> {
    match json.starts_with(br#"{"track""#).then(|| serde_json::from_slice(json).ok())?? {
        Record::Track { key, .. } => Some(key),
        _ => None,
    }
}
