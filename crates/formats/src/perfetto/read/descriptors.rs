//! The tree of tracks, as the file describes it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Reader;
use super::names::Text;
use super::sequence::Sequence;
use crate::perfetto::proto::{CounterDescriptor, TrackDescriptor, UNITS};
use crate::{Result, limits};

/// How far up a track's thread or process is sought, since parents may form a cycle.
const MAX_DEPTH: usize = 64;

/// Whose a track is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Nobody,
    Process(i32),
    Thread(i32, i64),
}

impl Owner {
    pub fn pid(self) -> Option<i32> {
        match self {
            Self::Nobody => None,
            Self::Process(pid) | Self::Thread(pid, _) => Some(pid),
        }
    }
}

/// How to take a counter's values.
#[derive(Clone, Copy)]
pub struct Scale {
    pub unit: Text,
    pub multiplier: i64,
    pub is_incremental: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    pub parent: u64,
    pub name: Text,
    /// The thread or the process whose own track it is.
    pub stands_for: Owner,
    pub scale: Option<Scale>,
}

#[derive(Default)]
pub struct Descriptors {
    known: FxHashMap<u64, Descriptor>,
    /// Those that were asked for before they were known.
    missed: FxHashSet<u64>,
    /// Whether one of those has come since.
    pub came_late: bool,
}

impl Descriptors {
    pub fn get(&mut self, uuid: u64) -> Option<Descriptor> {
        let descriptor = self.known.get(&uuid).copied();
        self.missed.extend(descriptor.is_none().then_some(uuid));
        descriptor
    }

    /// The nearest thread or process at or above a track.
    pub fn owner(&mut self, mut track: Descriptor) -> Owner {
        for _ in 0..MAX_DEPTH {
            if track.stands_for != Owner::Nobody || track.parent == 0 {
                break;
            }
            track = self.get(track.parent).unwrap_or_default();
        }
        track.stands_for
    }

    /// Of several for one track, the first counts, but a later one may give it a name.
    fn add(&mut self, uuid: u64, descriptor: Descriptor) -> Result<()> {
        limits::check(self.known.len() as u64, limits::DEFINITIONS, "the number of tracks")?;
        self.came_late |= self.missed.remove(&uuid);
        let known = self.known.entry(uuid).or_insert(descriptor);
        if known.name == Text::EMPTY {
            known.name = descriptor.name;
        }
        Ok(())
    }
}

/// The name and the unit that a counter has where it states none.
fn implied(counter: &CounterDescriptor) -> (&'static str, &'static str) {
    match counter.builtin {
        1 => ("thread_time", "ns"),
        2 => ("thread_instruction_count", "count"),
        _ => ("", UNITS.get(counter.unit as usize).copied().unwrap_or_default()),
    }
}

impl Reader<'_> {
    pub fn track_descriptor(
        &mut self,
        track: TrackDescriptor,
        sequence: &mut Sequence,
    ) -> Result<()> {
        let mut descriptor = Descriptor { parent: track.parent_uuid, ..Descriptor::default() };
        let (implied_name, implied_unit) = track.counter.as_ref().map_or(("", ""), implied);
        let names = [&track.name, &track.static_name, &track.atrace_name, implied_name.as_bytes()];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
        descriptor.name = self.names.intern(name)?;
        if let Some(mut thread) = track.thread {
            descriptor.stands_for = Owner::Thread(thread.pid, thread.tid);
            if thread.thread_name.is_empty() {
                thread.thread_name = name.to_vec();
            }
            self.describe_thread(&thread, sequence)?;
        } else if let Some(mut process) = track.process {
            descriptor.stands_for = Owner::Process(process.pid);
            if process.process_name.is_empty() {
                process.process_name = name.to_vec();
            }
            self.describe_process(&process)?;
        } else if let Some(counter) = track.counter {
            descriptor.scale = Some(Scale {
                unit: self.names.intern(match implied_unit {
                    "" => &counter.unit_name,
                    unit => unit.as_bytes(),
                })?,
                multiplier: if counter.unit_multiplier == 0 { 1 } else { counter.unit_multiplier },
                is_incremental: counter.is_incremental,
            });
        }
        if track.uuid == 0 { Ok(()) } else { self.descriptors.add(track.uuid, descriptor) }
    }
}
