//! Collects records from all threads, for the builder to make links, syncs and counters of.

use std::path::Path;

use weftline_build::{Placement, collectives, counters, link_coding};
use weftline_model::{ProcessId, Time};
use weftline_store::sort::{Group, Sink, Sorter};
use weftline_store::{Comm, Definitions, Result, TraceWriter};

use super::catalogue::Catalogue;
use super::division::Division;
use super::doubts::Doubts;
use super::matching::{self, Matching};
use super::one_sided;

pub struct Gathered<T = Sorter> {
    pub causes: T,
    pub effects: T,
    pub accesses: T,
    /// Links that need no matching, by track.
    pub links: T,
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
            links: Sorter::small(folder),
            members,
            readings: Sorter::new(folder),
        }
    }

    /// One-sided calls and whole links stay where they are, and the leader gets the counters.
    pub fn exchange(&mut self, comm: &dyn Comm) -> Result<()> {
        let Self { causes, effects, members, readings, .. } = self;
        [causes, effects, members, readings]
            .into_iter()
            .try_for_each(|sorter| sorter.exchange(comm))
    }

    pub fn sinks(&self) -> Gathered<Sink<'_>> {
        Gathered {
            causes: self.causes.sink(),
            effects: self.effects.sink(),
            accesses: self.accesses.sink(),
            links: self.links.sink(),
            members: self.members.sink(),
            readings: self.readings.sink(),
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
        let placement = &Placement::default();
        let communicator =
            |[world, id]: [u64; 2]| catalogue.communicators.get(&(world as u32, id)).copied();
        collectives::write(self.members, communicator, writer, placement)?;
        let counter = |[process, key, _]: Group, definitions: &Definitions| {
            catalogue.counter(ProcessId(process as u32), key as u32, definitions)
        };
        counters::write(self.readings, counter, writer, placement)?;
        one_sided::write_accesses(self.accesses.finish()?, catalogue, writer)?;
        let mut links = self.links.finish()?;
        while links.next_group().is_some() {
            while let Some(link) =
                links.next(|start, mut input| link_coding::take(&mut input, start))?
            {
                writer.add_link(&link)?;
            }
        }
        matching::write_links([self.causes, self.effects], catalogue, uncertain, doubts, writer)
    }
}

/// `key` is the process's own number for the counter.
pub fn push_reading(
    process: ProcessId,
    key: u32,
    time: Time,
    value: f64,
    sink: &mut Sink,
) -> Result<()> {
    counters::push([process.0.into(), key.into(), 0], time, value, sink)
}
