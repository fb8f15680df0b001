//! Collects, from all threads, the records that only mean something together.

use std::path::Path;

use weftline_model::{Arrival, Counter, ProcessId, RegionId, Sync, SyncKind, Time, TrackId};
use weftline_spool::record::Ticks;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::catalogue::Catalogue;
use super::matching::{self, End, Matching};
use super::one_sided::{self, Access};
use crate::sorter::{Sortable, Sorter};
use crate::{Result, TraceWriter};

pub struct Gathered {
    pub causes: Sorter<End>,
    pub effects: Sorter<End>,
    pub accesses: Sorter<Access>,
    pub members: Sorter<Member>,
    pub readings: Sorter<Reading>,
}

/// One process's part in a collective.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Member {
    pub communicator: u64,
    pub sequence: u64,
    pub arrived: Time,
    pub left: Time,
    pub sent: u64,
    pub received: u64,
    pub world: u32,
    pub track: u32,
    pub region: u32,
    pub root: i32,
    pub barrier: u64,
}

impl Member {
    fn meeting(&self) -> (u32, u64, u64) {
        (self.world, self.communicator, self.sequence)
    }
}

impl Sortable for Member {
    type Key = ((u32, u64, u64), u32);

    fn key(&self) -> Self::Key {
        (self.meeting(), self.track)
    }
}

/// A counter's value.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Reading {
    pub time: Time,
    pub value: f64,
    pub process: u32,
    /// The process's own number for the counter.
    pub key: u32,
}

impl Sortable for Reading {
    type Key = (u32, u32, Time);

    fn key(&self) -> Self::Key {
        (self.process, self.key, self.time)
    }
}

impl Gathered {
    pub fn new(folder: &Path) -> Self {
        Self {
            causes: Sorter::new(folder),
            effects: Sorter::new(folder),
            accesses: Sorter::new(folder),
            members: Sorter::new(folder),
            readings: Sorter::new(folder),
        }
    }

    /// `uncertain` says for each process from when its matches are in doubt.
    pub fn write(
        self,
        catalogue: &Catalogue,
        uncertain: &[Ticks],
        writer: &mut TraceWriter,
    ) -> Result<Matching> {
        write_syncs(self.members, catalogue, writer)?;
        write_counters(self.readings, catalogue, writer)?;
        one_sided::write_accesses(self.accesses.finish()?, catalogue, writer)?;
        matching::write_links(
            self.causes.finish()?,
            self.effects.finish()?,
            catalogue,
            uncertain,
            writer,
        )
    }
}

fn write_syncs(
    members: Sorter<Member>,
    catalogue: &Catalogue,
    writer: &mut TraceWriter,
) -> Result<()> {
    let mut members = members.finish()?;
    let mut sync = Sync::default();
    while let Some(&first) = members.peek() {
        sync.kind = if first.barrier == 0 { SyncKind::Collective } else { SyncKind::Barrier };
        sync.region = RegionId(first.region);
        sync.communicator =
            catalogue.communicators.get(&(first.world, first.communicator)).copied();
        sync.root = None;
        sync.members.clear();
        while let Some(member) = members.next_if(|member| member.meeting() == first.meeting())? {
            let Member { arrived, left, sent, received, .. } = member;
            sync.members.push(Arrival {
                track: TrackId(member.track),
                arrived,
                left,
                sent,
                received,
            });
            sync.root =
                sync.root.or_else(|| catalogue.ranks.get(&(member.world, member.root)).copied());
        }
        writer.add_sync(&sync)?;
    }
    Ok(())
}

fn write_counters(
    readings: Sorter<Reading>,
    catalogue: &Catalogue,
    writer: &mut TraceWriter,
) -> Result<()> {
    let mut readings = readings.finish()?;
    while let Some(&Reading { process, key, .. }) = readings.peek() {
        let known = catalogue.processes[process as usize].keys.get(&key).cloned();
        let (name, unit) = known.unwrap_or((catalogue.unnamed.1, String::new()));
        let name = writer.definitions.keys[name.index()].clone();
        let same = |reading: &Reading| (reading.process, reading.key) == (process, key);
        let values = std::iter::from_fn(|| readings.next_if(same).transpose());
        let values =
            values.map(|reading| Ok(reading.map(|reading| (reading.time, reading.value))?));
        writer.add_counter(Counter { name, unit, process: ProcessId(process) }, values)?;
    }
    Ok(())
}
