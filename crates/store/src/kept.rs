//! Statistics that no events in the trace stand behind: all that a profile holds, what perf
//! events counted in each region, what tuning arrived at, what each resource cost, and what never ended.

use serde::{Deserialize, Serialize};
use weftline_model::{
    Awaited, CounterId, CounterStatistics, LabelId, LinkKind, ProcessId, RegionId, ResourceUse,
    TrackId, Tuning,
};

use crate::file::block::BlockFile;
use crate::file::footer::Footer;
use crate::file::table::{Table, TableWriter};
use crate::{Profile, RegionTotals, Result, Trace};

/// How often tasks of one label spawned, woke or were an input of tasks of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskEdge {
    /// Where.
    pub process: ProcessId,
    /// Which of the three.
    pub kind: LinkKind,
    /// The cause.
    pub from: LabelId,
    /// The effect.
    pub to: LabelId,
    /// How often.
    pub count: u64,
}

/// What a perf event counted while a region was the latest open span of a process's threads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meter {
    /// The process.
    pub process: ProcessId,
    /// The region.
    pub region: RegionId,
    /// Such as `instructions`.
    pub event: String,
    /// The count.
    pub value: u64,
}

#[derive(Serialize, Deserialize)]
struct ProfileRow {
    track: TrackId,
    events: u64,
    regions: Vec<(RegionId, RegionTotals)>,
}

#[derive(Serialize, Deserialize)]
struct CounterRow {
    counter: CounterId,
    count: u64,
    /// The bits of the minimum, maximum, last, sum and squares, since JSON has no infinity.
    bits: [u64; 5],
}

/// The tables while they are written.
#[derive(Default)]
pub struct Kept {
    profiles: Vec<ProfileRow>,
    counters: Vec<CounterRow>,
    pub edges: Vec<TaskEdge>,
    pub meters: Vec<Meter>,
    pub tunings: Vec<Tuning>,
    pub awaited: Vec<Awaited>,
    pub resources: Vec<ResourceUse>,
}

/// The tables of an open trace.
pub struct KeptTables {
    profiles: Table<ProfileRow>,
    counters: Table<CounterRow>,
    edges: Table<TaskEdge>,
    meters: Table<Meter>,
    tunings: Table<Tuning>,
    awaited: Table<Awaited>,
    resources: Table<ResourceUse>,
}

impl Kept {
    pub fn add_profile(&mut self, track: TrackId, profile: Profile) {
        let regions = profile.regions.into_iter().collect();
        self.profiles.push(ProfileRow { track, events: profile.events, regions });
    }

    /// Counters come in order.
    pub fn add_counter(&mut self, counter: CounterId, statistics: CounterStatistics) {
        let CounterStatistics { count, min, max, last, total, squares } = statistics;
        let bits = [min, max, last, total, squares].map(f64::to_bits);
        self.counters.push(CounterRow { counter, count, bits });
    }

    pub fn write(
        &mut self,
        tables: &mut TableWriter,
        block_file: &BlockFile,
        footer: &mut Footer,
    ) -> Result<()> {
        self.profiles.sort_by_key(|row| row.track);
        tables.write(block_file, footer, "profiles", &self.profiles)?;
        tables.write(block_file, footer, "counter-statistics", &self.counters)?;
        tables.write(block_file, footer, "task-edges", &self.edges)?;
        self.awaited.sort_by_key(|row| row.track);
        tables.write(block_file, footer, "awaited", &self.awaited)?;
        tables.write(block_file, footer, "resources", &self.resources)?;
        tables.write(block_file, footer, "tunings", &self.tunings)?;
        tables.write(block_file, footer, "meters", &self.meters)
    }
}

impl KeptTables {
    pub fn open(footer: &Footer) -> Result<Self> {
        Ok(Self {
            profiles: Table::open(footer, "profiles")?,
            counters: Table::open(footer, "counter-statistics")?,
            edges: Table::open(footer, "task-edges")?,
            meters: Table::open(footer, "meters")?,
            tunings: Table::open(footer, "tunings")?,
            awaited: Table::open(footer, "awaited")?,
            resources: Table::open(footer, "resources")?,
        })
    }
}

impl Trace {
    /// The task graph of a profile. That of a trace follows from its tasks and links.
    pub fn task_edges(&self) -> Result<&[TaskEdge]> {
        let rows = self.rows();
        self.kept().edges.rows(self.bytes(), |edge| {
            edge.process.0 < rows.processes && edge.from.0.max(edge.to.0) < rows.labels
        })
    }

    /// What perf events counted in regions, over the whole run.
    pub fn meters(&self) -> Result<&[Meter]> {
        let rows = self.rows();
        let known =
            |meter: &mut Meter| meter.process.0 < rows.processes && meter.region.0 < rows.regions;
        self.kept().meters.rows(self.bytes(), known)
    }

    /// What each process spent on its locks, files and other resources.
    pub fn resources(&self) -> Result<&[ResourceUse]> {
        self.kept().resources.rows(self.bytes(), |it| it.process.0 < self.rows().processes)
    }

    /// The tuning sessions, by process.
    pub fn tunings(&self) -> Result<&[Tuning]> {
        self.kept().tunings.rows(self.bytes(), |tuning| tuning.process.0 < self.rows().processes)
    }

    /// What threads were blocked on when their recording ended, by track.
    pub fn unfinished_waits(&self) -> Result<&[Awaited]> {
        let rows = self.rows();
        self.kept().awaited.rows(self.bytes(), |it| {
            it.track.0 < rows.tracks
                && it.label.0 < rows.labels
                && it.peer.is_none_or(|peer| peer.0 < rows.processes)
                && it.communicator.is_none_or(|id| id.0 < rows.communicators)
        })
    }

    pub(crate) fn kept_profile(&self, track: TrackId) -> Result<Option<Profile>> {
        let known =
            |row: &mut ProfileRow| row.regions.iter().all(|(id, _)| id.0 < self.rows().regions);
        let rows = self.kept().profiles.rows(self.bytes(), known)?;
        let row = rows.binary_search_by_key(&track, |row| row.track).ok().map(|at| &rows[at]);
        Ok(row.map(|row| Profile {
            regions: row.regions.iter().copied().collect(),
            events: row.events,
        }))
    }

    pub(crate) fn kept_statistics(&self, counter: CounterId) -> Result<Option<CounterStatistics>> {
        let rows = self.kept().counters.rows(self.bytes(), |_| true)?;
        Ok(rows.binary_search_by_key(&counter, |row| row.counter).ok().map(|at| {
            let [min, max, last, total, squares] = rows[at].bits.map(f64::from_bits);
            CounterStatistics { count: rows[at].count, min, max, last, total, squares }
        }))
    }
}
