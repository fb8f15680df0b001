//! Numbers an archive's tasks, so that every location gives each the same id.
//!
//! It takes a pass over all events, which is made only once a task is met.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use weftline_build::tasks::{self, Rows, TaskSource, Tasks};
use weftline_model::{LabelId, Misuse, ProcessId, Region, Role, TaskId, Time, TrackId};
use weftline_store::TraceWriter;

use super::Shared;
use super::attributes::{self, is_integer};
use super::catalogue::Meaning;
use super::fields::{Fields, Parsed};
use super::local::Local;
use super::records::walk;
use crate::otf2::codes::event::*;
use crate::otf2::codes::frame::ATTRIBUTE_LIST;
use crate::otf2::codes::{UNDEFINED, mapping};
use crate::{Job, Notes, Result, limits};

/// A task's place in the numbering, from 1.
pub type Number = NonZeroU32;

/// Who names a task, and that name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key([u64; 2]);

/// The namer of GUIDs that hold for all processes.
const EVERYWHERE: u64 = u64::MAX;
/// JSON's numbers are exact up to here.
const MAX_ID: u64 = (1 << 53) - 1;

impl Key {
    /// APEX itself counts in each process alike.
    pub fn of_guid(guid: u64, process: ProcessId, shared: &Shared) -> Self {
        let is_apex = shared.archive.creator.starts_with("APEX");
        let is_local = is_apex && shared.places.first.len() > 1;
        let own = u64::from(process.0) << 32 | u64::from(UNDEFINED);
        Self([if is_local { own } else { EVERYWHERE }, guid])
    }

    /// The task that a record names, and whether it must be an explicit one.
    pub fn read(
        kind: u8,
        mut fields: Fields,
        process: ProcessId,
        local: &Local,
    ) -> Parsed<(Self, bool)> {
        let (team, name, is_explicit) = if kind <= OMP_TASK_COMPLETE {
            (UNDEFINED - 1, fields.number()?, false)
        } else {
            let [team, thread, generation] = fields.ids()?;
            let name = u64::from(thread) << 32 | u64::from(generation);
            (local.map(mapping::COMM, team), name, generation != 0)
        };
        let is_created = matches!(kind, OMP_TASK_CREATE | THREAD_TASK_CREATE);
        Ok((Self([u64::from(process.0) << 32 | u64::from(team), name]), is_explicit || is_created))
    }
}

/// A record that names a task. Only the earliest run's is kept.
struct Sighting {
    key: Key,
    time: Time,
    track: TrackId,
    region: u32,
}

pub struct Row {
    key: Key,
    /// The track of its first run, until that has begun.
    first: AtomicU32,
    /// The first region that it entered.
    pub region: u32,
    /// Its type plus 1, or 0 until it has run.
    pub label: AtomicU32,
}

pub struct Numbering {
    rows: Vec<Row>,
    /// What the builder looks up of each.
    pub table: Rows,
    /// Whether the GUIDs will do as ids.
    keeps_guids: bool,
}

/// The second is the type of tasks that entered no region.
struct Types<'a>(Option<&'a Numbering>, LabelId);

impl TaskSource for Types<'_> {
    fn label(&self, task: tasks::Number) -> LabelId {
        let label =
            self.0.map_or(0, |numbering| numbering.rows[task as usize - 1].label.load(Relaxed));
        label.checked_sub(1).map_or(self.1, LabelId)
    }

    fn id(&self, task: tasks::Number) -> TaskId {
        self.0.zip(Number::new(task)).map_or(TaskId(0), |(numbering, task)| numbering.id(task))
    }
}

/// Writes the tasks, and the joins and barriers, which an archive with no task has too.
pub fn write(
    numbering: Option<&Numbering>,
    tasks: Tasks,
    folder: &Path,
    writer: &mut TraceWriter,
    notes: &mut Notes,
) -> Result<()> {
    let (none, mut misuse) = (Rows::new(0, folder)?, Misuse::default());
    let nameless =
        numbering.map(|_| writer.definitions.tag(Region::new("task", Role::Compute), None));
    let mut types = Types(numbering, nameless.unwrap_or_default().label);
    tasks.write(numbering.map_or(&none, |it| &it.table), &mut types, writer, &mut misuse)?;
    notes.repair("task that is its own ancestor", misuse.cyclic);
    Ok(())
}

fn thin(sightings: &mut Vec<Sighting>) -> Result<()> {
    sightings.sort_by_key(|it| (it.key, it.time));
    sightings.dedup_by_key(|it| it.key);
    limits::check(sightings.len() as u64, u64::from(u32::MAX - 1), "the number of tasks")
}

impl Numbering {
    pub fn take(shared: &Shared) -> Result<Self> {
        let (archive, job) = (shared.archive, &Job::new(shared.job.folder, &()));
        let (mut sightings, mut thinned) = (Vec::<Sighting>::new(), 0);
        let keys = &shared.catalogue.attributes;
        for glance in shared.glances {
            let (place, _) = shared.places.locations[&glance.id];
            let (mut local, _) = Local::read(archive, glance.id, job)?;
            let (mut guid, mut has_switched) = (0, false);
            let path = archive.events(glance.id);
            walk::<true>(&path, archive.event_chunk, job, |kind, ticks, mut fields| {
                let (key, is_run) = match (kind, std::mem::take(&mut guid)) {
                    (ATTRIBUTE_LIST, earlier) => {
                        guid = earlier;
                        for attribute in attributes::list(fields)? {
                            let (id, kind, bits) = attribute?;
                            let known = keys.get(&local.map(mapping::ATTRIBUTE, id));
                            if matches!(known, Some((_, Meaning::Task))) && is_integer(kind) {
                                guid = bits;
                            }
                        }
                        return Ok(());
                    }
                    (ENTER | CALLING_CONTEXT_ENTER, guid @ 1..) => {
                        (Key::of_guid(guid, place.process, shared), true)
                    }
                    (ENTER, _) if std::mem::take(&mut has_switched) => {
                        let region = local.map(mapping::REGION, fields.id()?);
                        sightings.last_mut().into_iter().for_each(|it| it.region = region);
                        return Ok(());
                    }
                    (OMP_TASK_CREATE..=OMP_TASK_COMPLETE, _)
                    | (THREAD_TASK_CREATE..=THREAD_TASK_COMPLETE, _) => {
                        has_switched = false;
                        match Key::read(kind, fields, place.process, &local)? {
                            (key, true) => (key, kind == THREAD_TASK_SWITCH),
                            (_, false) => return Ok(()),
                        }
                    }
                    _ => return Ok(()),
                };
                if sightings.len() >= 2 * thinned + (1 << 16) {
                    thin(&mut sightings)?;
                    thinned = sightings.len();
                }
                let time = is_run.then(|| shared.timer.time(local.offsets.apply(ticks)));
                let time = time.unwrap_or(Time::MAX);
                sightings.push(Sighting { key, time, track: place.track, region: UNDEFINED });
                has_switched = kind == THREAD_TASK_SWITCH;
                Ok(())
            })?;
        }
        thin(&mut sightings)?;
        let row = |Sighting { key, track, region, .. }| Row {
            key,
            first: track.0.into(),
            region,
            label: AtomicU32::new(0),
        };
        let rows: Vec<Row> = sightings.into_iter().map(row).collect();
        let keeps_guids =
            rows.iter().all(|row| row.key.0[0] == EVERYWHERE && row.key.0[1] <= MAX_ID);
        Ok(Self { table: Rows::new(rows.len() as u32, job.folder)?, rows, keeps_guids })
    }

    /// It is quick for the task at `hint` and for the next, and moves that on.
    pub fn number(&self, key: Key, hint: &mut usize) -> Option<Number> {
        let near = (*hint..self.rows.len()).take(2).find(|&index| self.rows[index].key == key);
        *hint = near.or_else(|| self.rows.binary_search_by_key(&key, |row| row.key).ok())?;
        Number::new(*hint as u32 + 1)
    }

    pub fn row(&self, number: Number) -> &Row {
        &self.rows[number.get() as usize - 1]
    }

    pub fn id(&self, number: Number) -> TaskId {
        TaskId(if self.keeps_guids { self.row(number).key.0[1] } else { number.get().into() })
    }

    /// Whether a run that begins on this track is the task's first.
    pub fn claim(&self, number: Number, track: TrackId) -> bool {
        self.row(number).first.compare_exchange(track.0, u32::MAX, Relaxed, Relaxed).is_ok()
    }
}
