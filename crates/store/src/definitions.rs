//! The tables of a trace that is being written.

use std::hash::Hash;
use std::ops::Deref;

use rustc_hash::FxHashMap;
use weftline_model::{
    Communicator, Correction, Group, Host, Label, LabelId, Process, Region, RegionId, Site, SiteId,
    Stack, Track, TrackId,
};

/// Rows that are each stored once.
pub struct Interned<T> {
    rows: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    /// The row that holds `value`, which is added if need be.
    pub fn intern<Id: From<u32>>(&mut self, value: T) -> Id {
        let rows = &mut self.rows;
        Id::from(*self.numbers.entry(value).or_insert_with_key(|value| {
            rows.push(value.clone());
            rows.len() as u32 - 1
        }))
    }
}

impl<T> Deref for Interned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.rows
    }
}

/// A label, with what a [`TrackWriter`](crate::TrackWriter) needs to know of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tag {
    /// The label.
    pub label: LabelId,
    /// Its region.
    pub region: RegionId,
    /// Its region's name. Inclusive time counts once where spans of one name nest.
    pub name: Name,
}

/// A number that is the same for all regions of one name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(pub u32);

/// Everything that events refer to.
#[derive(Default)]
pub struct Definitions {
    /// The hosts.
    pub hosts: Vec<Host>,
    /// The processes, by world and number.
    pub processes: Vec<Process>,
    /// The tracks, by process. The writer fills in `lanes`.
    pub tracks: Vec<Track>,
    /// Call sites and stack frames.
    pub sites: Interned<Site>,
    /// The names of arguments.
    pub keys: Interned<String>,
    /// The communicators.
    pub communicators: Vec<Communicator>,
    /// Their groups.
    pub groups: Interned<Group>,
    /// The samples' stacks.
    pub stacks: Interned<Stack>,
    pub(crate) regions: Interned<Region>,
    pub(crate) labels: Interned<Label>,
    names: Interned<String>,
}

impl Definitions {
    /// Defines a region as entered from a site. One that has no role gets the likely one.
    pub fn tag(&mut self, region: Region, site: Option<SiteId>) -> Tag {
        let name = self.name(&region.name);
        let region = self.regions.intern(Region { role: region.likely_role(), ..region });
        Tag { label: self.labels.intern(Label { region, site }), region, name }
    }

    /// The number of a name, whether or not a region has it yet.
    pub fn name(&mut self, name: &str) -> Name {
        let known = self.names.numbers.get(name).copied();
        Name(known.unwrap_or_else(|| self.names.intern(name.to_owned())))
    }

    /// The regions so far.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The labels so far.
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// One for each label.
    pub fn tags(&self) -> Vec<Tag> {
        let tag = |(label, &Label { region, .. }): (u32, &Label)| {
            let name = Name(self.names.numbers[&self.regions[region.index()].name]);
            Tag { label: LabelId(label), region, name }
        };
        (0..).zip(self.labels.iter()).map(tag).collect()
    }

    /// Turns the times that a track's host saw into the trace's.
    #[inline]
    pub fn correction(&self, track: TrackId) -> &Correction {
        let process = &self.processes[self.tracks[track.index()].process.index()];
        &self.hosts[process.host.index()].correction
    }
}
