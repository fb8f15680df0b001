//! What the ids in a record stand for: names are spelt out, and processes have their numbers.

use serde::Serialize;
use weftline_model::{
    Host, Label, LabelId, Process, ProcessId, Region, RegionId, Site, SiteId, StackId, Track,
    TrackId,
};
use weftline_store::{Result, Trace};

pub struct Lookup<'a> {
    pub hosts: &'a [Host],
    pub processes: &'a [Process],
    pub tracks: &'a [Track],
    regions: &'a [Region],
    sites: &'a [Site],
    labels: &'a [Label],
    pub keys: &'a [String],
}

/// A thread and its process.
#[derive(Clone, Copy, Serialize)]
pub struct Location {
    pub process: u32,
    pub world: Option<u32>,
    /// Numbered over the whole trace.
    pub thread: u32,
}

/// A place in the code. What is not known is empty or 0.
#[derive(Default, Serialize)]
pub struct Source<'a> {
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub module: &'a str,
    address: u64,
}

/// A region as it was entered.
pub struct Entry<'a> {
    pub region: &'a Region,
    pub call_site: Option<Source<'a>>,
}

impl<'a> Entry<'a> {
    /// The call site, or else the line that declares the region.
    #[inline]
    pub fn source(self) -> Option<Source<'a>> {
        let Region { file, line, .. } = self.region;
        let declared = || Source { file, line: *line, ..Source::default() };
        self.call_site.or_else(|| (!file.is_empty()).then(declared))
    }
}

impl<'a> Lookup<'a> {
    pub fn of(trace: &'a Trace) -> Result<Self> {
        let (hosts, processes, tracks) = (trace.hosts()?, trace.processes()?, trace.tracks()?);
        let (regions, sites, labels) = (trace.regions()?, trace.sites()?, trace.labels()?);
        Ok(Self { hosts, processes, tracks, regions, sites, labels, keys: trace.keys()? })
    }

    pub fn name(&self, region: RegionId) -> &'a str {
        &self.regions[region.index()].name
    }

    pub fn number(&self, process: ProcessId) -> u32 {
        self.processes[process.index()].number
    }

    #[inline]
    pub fn owner(&self, track: TrackId) -> &'a Process {
        &self.processes[self.tracks[track.index()].process.index()]
    }

    #[inline]
    pub fn location(&self, track: TrackId) -> Location {
        let process = self.owner(track);
        Location { process: process.number, world: process.world, thread: track.0 }
    }

    #[inline]
    pub fn site(&self, site: SiteId) -> Source<'a> {
        let Site { function, file, line, module, address, .. } = &self.sites[site.index()];
        Source { function, file, line: *line, module, address: *address }
    }

    /// The whole call path, where the label has one.
    #[inline]
    pub fn path(&self, label: LabelId) -> Option<StackId> {
        self.sites[self.labels[label.index()].site?.index()].path
    }

    #[inline]
    pub fn entry(&self, label: LabelId) -> Entry<'a> {
        let Label { region, site } = self.labels[label.index()];
        Entry { region: &self.regions[region.index()], call_site: site.map(|site| self.site(site)) }
    }
}
