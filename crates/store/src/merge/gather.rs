//! Collects records from all threads, and writes the syncs and counters that they make up.

use std::path::Path;

use weftline_model::{Arrival, ProcessId, RegionId, Sync, SyncKind, Time, TrackId};

use super::catalogue::Catalogue;
use super::division::Division;
use super::doubts::Doubts;
use super::matching::{self, Matching};
use super::one_sided;
use crate::file::bytes::{Input, Put};
use crate::sorter::{Inlet, Sorted, Sorter};
use crate::{Result, Team, TraceWriter};

/// How many collectives in a row go to one rank of a team.
const BATCH: u64 = 64;

pub struct Gathered<T = Sorter> {
    pub causes: T,
    pub effects: T,
    pub accesses: T,
    pub members: T,
    pub readings: T,
}

impl Gathered {
    pub fn new(folder: &Path, division: &Division) -> Self {
        let [causes, effects] = [(); 2].map(|()| Sorter::new(folder).shared_by(&division.channels));
        let members = Sorter::new(folder).shared_by(&division.collectives);
        Self {
            causes,
            effects,
            accesses: Sorter::new(folder),
            members,
            readings: Sorter::new(folder),
        }
    }

    /// One-sided calls stay where they are, and the leader gets the counters.
    pub fn exchange(&mut self, team: &dyn Team) -> Result<()> {
        let Self { causes, effects, members, readings, .. } = self;
        [causes, effects, members, readings]
            .into_iter()
            .try_for_each(|sorter| sorter.exchange(team))
    }

    pub fn inlets(&self) -> Gathered<Inlet<'_>> {
        Gathered {
            causes: self.causes.inlet(),
            effects: self.effects.inlet(),
            accesses: self.accesses.inlet(),
            members: self.members.inlet(),
            readings: self.readings.inlet(),
        }
    }

    /// `uncertain` says for each process from when its matches are in doubt.
    pub fn write(
        self,
        catalogue: &Catalogue,
        uncertain: &[Time],
        doubts: &Doubts,
        writer: &mut TraceWriter,
    ) -> Result<Matching> {
        write_syncs(self.members.finish()?, catalogue, writer)?;
        write_counters(self.readings.finish()?, catalogue, writer)?;
        one_sided::write_accesses(self.accesses.finish()?, catalogue, writer)?;
        matching::write_links(
            self.causes.finish()?,
            self.effects.finish()?,
            catalogue,
            uncertain,
            doubts,
            writer,
        )
    }
}

/// One process's part in a collective.
#[derive(Clone, Copy)]
pub struct Member {
    pub sequence: u64,
    pub arrival: Arrival,
    pub region: RegionId,
    pub root: i32,
    pub barrier: bool,
}

impl Member {
    pub fn push(&self, world: u32, communicator: u64, inlet: &mut Inlet) -> Result<()> {
        let Arrival { track, arrived, left, sent, received } = self.arrival;
        let root = u64::from(self.root.wrapping_add(1) as u32) << 1 | u64::from(self.barrier);
        inlet.push([world.into(), communicator, self.sequence / BATCH], self.sequence, |out| {
            out.numbers([track.0.into(), self.region.0.into(), root, sent, received, arrived]);
            out.difference(left, arrived);
        })
    }

    fn read(sequence: u64, mut input: Input) -> Result<Self> {
        let [track, region, root, sent, received, arrived] = input.numbers()?;
        let (track, left) = (TrackId(track as u32), input.difference(arrived)?);
        Ok(Self {
            sequence,
            arrival: Arrival { track, arrived, left, sent, received },
            region: RegionId(region as u32),
            root: ((root >> 1) as i32).wrapping_sub(1),
            barrier: root & 1 != 0,
        })
    }
}

fn write_syncs(mut members: Sorted, catalogue: &Catalogue, writer: &mut TraceWriter) -> Result<()> {
    let mut sync = Sync::default();
    while let Some([world, communicator, _]) = members.next_group() {
        let world = world as u32;
        sync.communicator = catalogue.communicators.get(&(world, communicator)).copied();
        let mut next = members.next(Member::read)?;
        while let Some(first) = next {
            sync.kind = match first.barrier {
                true => SyncKind::Barrier,
                _ if catalogue.geography.roles.contains_key(&first.region) => SyncKind::Clock,
                _ => SyncKind::Collective,
            };
            (sync.region, sync.root) = (first.region, None);
            sync.members.clear();
            while let Some(member) = next.filter(|member| member.sequence == first.sequence) {
                sync.members.push(member.arrival);
                sync.root =
                    sync.root.or_else(|| catalogue.ranks.get(&(world, member.root)).copied());
                next = members.next(Member::read)?;
            }
            sync.members.sort_by_key(|member| member.track);
            writer.add_sync(&sync)?;
        }
    }
    Ok(())
}

/// `key` is the process's own number for the counter.
pub fn push_reading(
    process: ProcessId,
    key: u32,
    time: Time,
    value: f64,
    inlet: &mut Inlet,
) -> Result<()> {
    inlet.push([process.0.into(), key.into(), 0], time, |out| out.float(value))
}

fn write_counters(
    mut readings: Sorted,
    catalogue: &Catalogue,
    writer: &mut TraceWriter,
) -> Result<()> {
    while let Some([process, key, _]) = readings.next_group() {
        let counter = catalogue.counter(ProcessId(process as u32), key as u32, &writer.definitions);
        let next = || readings.next(|time, mut input| Ok((time, input.float()?))).transpose();
        writer.add_counter(counter, std::iter::from_fn(next))?;
    }
    Ok(())
}
