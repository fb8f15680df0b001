//! An open `.weft` file and its tables. The queries are in `timeline` and `series`.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use weftline_model::{
    Abilities, Communicator, Correction, Counter, CounterId, Group, Host, Label, LabelId, Process,
    Region, Run, Site, Stack, Time, Track, TrackId, secrets,
};

use crate::file::footer::Footer;
use crate::file::shards::{Blocks, map};
use crate::file::table::Table;
use crate::file::tree::Root;
use crate::kept::KeptTables;
use crate::series::{PairRow, TaskKind, TaskRow};
use crate::{Error, MessageTotals, Name, Result, Tag};

/// The trees that a trace has one of. Each is a section.
pub(crate) struct Roots {
    pub links: Vec<Root>,
    pub syncs: Root,
    pub tasks: Root,
    pub samples: Root,
    pub send_stacks: Root,
    pub activities: Root,
}

/// How many rows the tables have, to check references against.
pub(crate) struct Rows {
    pub processes: u32,
    pub tracks: u32,
    pub regions: u32,
    pub labels: u32,
    pub keys: u32,
    pub communicators: u32,
    pub counters: u32,
    pub stacks: u32,
}

/// A trace. Opening it reads only its footer.
///
/// Every id that it returns is a row of the table that it belongs to.
pub struct Trace {
    map: Blocks,
    run: Run,
    /// Whether anything that was read so far had to be masked.
    was_masked: AtomicBool,
    pub(crate) roots: Roots,
    messages: MessageTotals,
    hosts: Table<Host>,
    processes: Table<Process>,
    tracks: Table<Track>,
    timelines: Table<Root>,
    regions: Table<Region>,
    sites: Table<Site>,
    labels: Table<Label>,
    keys: Table<String>,
    communicators: Table<Communicator>,
    groups: Table<Group>,
    counters: Table<Counter>,
    counter_values: Table<Root>,
    stacks: Table<Stack>,
    pairs: Table<PairRow>,
    task_totals: Table<TaskRow>,
    kept: KeptTables,
    tags: OnceLock<Vec<Tag>>,
    has_one_clock: OnceLock<bool>,
}

impl Trace {
    /// Maps a file. It must not be changed while it is open, though it may be replaced.
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_file_at(&File::open(path)?, Some(path))
    }

    /// The same for a file that is open, and has no shards.
    pub fn from_file(file: &File) -> Result<Self> {
        Self::from_file_at(file, None)
    }

    /// The same, with the path beside which its shards lie.
    pub fn from_file_at(file: &File, path: Option<&Path>) -> Result<Self> {
        let map = map(file)?;
        let footer = Footer::read(&map)?;
        Self::new(Blocks::new(map, &footer.get("shards")?, path)?, &footer)
    }

    pub(crate) fn new(map: Blocks, footer: &Footer) -> Result<Self> {
        let stored: Run = footer.get("run")?;
        let command = secrets::mask_command(&stored.command);
        Ok(Self {
            was_masked: AtomicBool::new(command != stored.command),
            run: Run { command, ..stored },
            roots: Roots {
                links: footer.get("links")?,
                syncs: footer.get("syncs")?,
                tasks: footer.get("tasks")?,
                samples: footer.get("samples")?,
                send_stacks: footer.get("send-stacks")?,
                activities: footer.get("activities")?,
            },
            messages: footer.get("messages")?,
            hosts: Table::open(footer, "hosts")?,
            processes: Table::open(footer, "processes")?,
            tracks: Table::open(footer, "tracks")?,
            timelines: Table::open(footer, "timelines")?,
            regions: Table::open(footer, "regions")?,
            sites: Table::open(footer, "sites")?,
            labels: Table::open(footer, "labels")?,
            keys: Table::open(footer, "keys")?,
            communicators: Table::open(footer, "communicators")?,
            groups: Table::open(footer, "groups")?,
            counters: Table::open(footer, "counters")?,
            counter_values: Table::open(footer, "counter-values")?,
            stacks: Table::open(footer, "stacks")?,
            pairs: Table::open(footer, "pairs")?,
            task_totals: Table::open(footer, "task-totals")?,
            kept: KeptTables::open(footer)?,
            tags: OnceLock::new(),
            has_one_clock: OnceLock::new(),
            map,
        })
    }

    /// The folder of its shards, if it has any.
    pub fn shards(&self) -> Option<&Path> {
        self.map.folder.as_deref()
    }

    /// Makes it give times as each host saw them, before anything is read. Returns the true hosts.
    pub fn forget_corrections(&self) -> Result<Vec<Host>> {
        let mut hosts = Vec::new();
        self.hosts.rows(&self.map, |host| {
            hosts.push(host.clone());
            std::mem::take(&mut host.correction).knots.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1)
        })?;
        Ok(hosts)
    }

    /// What was recorded, and how well.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// What its source can tell.
    pub fn abilities(&self) -> Result<Abilities> {
        Ok(self.run.abilities(self.regions()?))
    }

    /// The hosts.
    #[inline]
    pub fn hosts(&self) -> Result<&[Host]> {
        self.hosts.rows(&self.map, |host| {
            host.correction.knots.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1)
        })
    }

    /// The processes, by world and number.
    #[inline]
    pub fn processes(&self) -> Result<&[Process]> {
        self.processes.rows(&self.map, |process| {
            self.was_masked.fetch_or(secrets::mask_process(process), Relaxed);
            process.host.0 < self.hosts.len()
        })
    }

    /// Whether the file holds secrets or unknown settings, as older ones may. No query returns them.
    pub fn holds_secrets(&self) -> Result<bool> {
        self.processes().map(|_| self.was_masked.load(Relaxed))
    }

    /// The tracks, by process.
    #[inline]
    pub fn tracks(&self) -> Result<&[Track]> {
        let (hosts, processes) = (self.hosts()?, self.processes()?);
        self.tracks.rows(&self.map, |track| {
            let Some(process) = processes.get(track.process.index()) else { return false };
            let correction = &hosts[process.host.index()].correction;
            (track.start, track.end) = (correction.apply(track.start), correction.apply(track.end));
            track.start <= track.end
        })
    }

    /// The regions.
    pub fn regions(&self) -> Result<&[Region]> {
        let mut rows = 0..;
        self.regions.rows(&self.map, |region| {
            region.role = region.likely_role();
            region.node.and_then(|node| node.parent).map(|parent| parent.0) < rows.next()
        })
    }

    /// The call sites and stack frames.
    pub fn sites(&self) -> Result<&[Site]> {
        self.sites.rows(&self.map, |site| site.path.is_none_or(|path| path.0 < self.stacks.len()))
    }

    /// The labels.
    pub fn labels(&self) -> Result<&[Label]> {
        self.labels.rows(&self.map, |label| {
            label.region.0 < self.regions.len()
                && label.site.is_none_or(|site| site.0 < self.sites.len())
        })
    }

    /// The names of arguments.
    pub fn keys(&self) -> Result<&[String]> {
        self.keys.rows(&self.map, |_| true)
    }

    /// The communicators.
    pub fn communicators(&self) -> Result<&[Communicator]> {
        self.communicators.rows(&self.map, |communicator| {
            communicator.group.max(communicator.remote_group.unwrap_or(0)) < self.groups.len()
        })
    }

    /// The communicators' groups.
    pub fn groups(&self) -> Result<&[Group]> {
        self.groups.rows(&self.map, |_| true)
    }

    /// The counters.
    pub fn counters(&self) -> Result<&[Counter]> {
        self.counters.rows(&self.map, |counter| counter.process.0 < self.processes.len())
    }

    /// The samples' stacks. A stack's caller is an earlier row.
    pub fn stacks(&self) -> Result<&[Stack]> {
        let mut rows = 0..;
        self.stacks.rows(&self.map, |stack| {
            stack.caller.map(|caller| caller.0) < rows.next() && stack.site.0 < self.sites.len()
        })
    }

    /// The totals of all messages.
    pub fn message_totals(&self) -> Result<MessageTotals> {
        let known = |((from, to), _): &mut PairRow| from.0.max(to.0) < self.processes.len();
        let pairs = self.pairs.rows(&self.map, known)?.iter().copied().collect();
        Ok(MessageTotals { pairs, ..self.messages.clone() })
    }

    /// How many messages have both ends.
    pub fn matched_messages(&self) -> u64 {
        self.messages.matched
    }

    /// The totals of all tasks.
    pub fn task_totals(&self) -> Result<&[TaskRow]> {
        let known = |(TaskKind { process, label }, _): &mut TaskRow| {
            process.0 < self.processes.len() && label.0 < self.labels.len()
        };
        self.task_totals.rows(&self.map, known)
    }

    pub(crate) fn kept(&self) -> &KeptTables {
        &self.kept
    }

    /// Takes what has been read of the file out of the process's memory, for a reader that goes through it once.
    pub fn release_pages(&self) {
        self.map.release_pages();
    }

    pub(crate) fn bytes(&self) -> &Blocks {
        &self.map
    }

    pub(crate) fn roots(&self) -> &Roots {
        &self.roots
    }

    #[inline]
    pub(crate) fn rows(&self) -> Rows {
        Rows {
            processes: self.processes.len(),
            tracks: self.tracks.len(),
            regions: self.regions.len(),
            labels: self.labels.len(),
            keys: self.keys.len(),
            communicators: self.communicators.len(),
            counters: self.counters.len(),
            stacks: self.stacks.len(),
        }
    }

    pub(crate) fn link_tiers(&self) -> usize {
        self.roots.links.len()
    }

    pub(crate) fn link_tier(&self, tier: usize) -> Root {
        *self.roots.links.get(tier)?
    }

    pub(crate) fn timeline(&self, track: TrackId) -> Result<Root> {
        let roots = self.timelines.rows(&self.map, |_| true)?;
        roots.get(track.index()).copied().ok_or(Error::NoSuch("track"))
    }

    pub(crate) fn counter_root(&self, counter: CounterId) -> Result<Root> {
        let roots = self.counter_values.rows(&self.map, |_| true)?;
        roots.get(counter.index()).copied().ok_or(Error::NoSuch("counter"))
    }

    #[inline]
    pub(crate) fn correction(&self, track: TrackId) -> Result<&Correction> {
        let Some(track) = self.tracks()?.get(track.index()) else {
            return Err(Error::NoSuch("track"));
        };
        Ok(&self.hosts()?[self.processes()?[track.process.index()].host.index()].correction)
    }

    /// Whether every host's times are the trace's.
    #[inline(always)]
    pub(crate) fn has_one_clock(&self) -> bool {
        let is_plain = |hosts: &[Host]| hosts.iter().all(|host| host.correction.knots.is_empty());
        *self.has_one_clock.get_or_init(|| self.hosts().is_ok_and(is_plain))
    }

    /// The trace's time for what a track's host saw.
    #[inline(always)]
    pub(crate) fn corrected(&self, track: TrackId, time: Time) -> Result<Time> {
        match self.has_one_clock() {
            true => Ok(time),
            false => Ok(self.correction(track)?.apply(time)),
        }
    }

    /// One for each label.
    pub(crate) fn tags(&self) -> Result<&[Tag]> {
        let (labels, regions) = (self.labels()?, self.regions()?);
        Ok(self.tags.get_or_init(|| {
            let mut names = FxHashMap::default();
            let tag = |(label, Label { region, .. }): (u32, &Label)| {
                let name = *names.entry(&regions[region.index()].name).or_insert(region.0);
                Tag { label: LabelId(label), region: *region, name: Name(name) }
            };
            (0..).zip(labels).map(tag).collect()
        }))
    }
}
