//! Writes a `.weft` file, in bounded memory, under another name until it is whole.

use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};
use weftline_model::{
    Activity, Awaited, Counter, CounterId, CounterStatistics, CounterValue, LabelId, Link, Point,
    ProcessId, ResourceUse, Run, Sample, Sync, Task, Time, TrackId, Tuning, secrets,
};

use crate::file::block::BlockFile;
use crate::file::footer::{self, Footer};
use crate::file::shards::Shards;
use crate::file::table::TableWriter;
use crate::file::tree::{self, Branch, Root};
use crate::kept::Kept;
use crate::series::{LinkIndex, PairRow, SendStack, SeriesWriter, TaskKind, TaskRow};
use crate::timeline::Written;
use crate::{
    Definitions, Error, MessageTotals, Meter, Profile, Result, TaskEdge, TaskTotals, TrackWriter,
    Traffic,
};

/// A trace that is being written. Tracks can be written in parallel.
///
/// What an item refers to must be in [`TraceWriter::definitions`] when the item is added.
pub struct TraceWriter {
    /// The tables, to be filled by the caller.
    pub definitions: Definitions,
    file: NamedTempFile,
    block_file: BlockFile,
    timelines: Vec<Written>,
    links: LinkIndex,
    messages: MessageTotals,
    syncs: SeriesWriter<Sync>,
    tasks: SeriesWriter<Task>,
    activities: SeriesWriter<Activity>,
    samples: SeriesWriter<Sample>,
    send_stacks: SeriesWriter<SendStack>,
    counters: Vec<Counter>,
    counter_roots: Vec<Root>,
    task_totals: FxHashMap<TaskKind, TaskTotals>,
    kept: Kept,
    tables: Mutex<TableWriter>,
    /// Set once the first outline is written, to what went wrong with that.
    outlined: OnceLock<Option<Error>>,
    events: u64,
    /// The list of the other shards, and what they hold.
    shards: Option<(Shards, Vec<ShardIndex>)>,
}

/// What the footer needs to know of a shard's links and syncs.
#[derive(Serialize, Deserialize)]
pub struct ShardIndex {
    events: u64,
    messages: MessageTotals,
    pairs: Vec<PairRow>,
    tiers: Vec<Branch>,
    syncs: Option<Branch>,
}

/// A hidden file that only this user can read. It is removed unless it is given a name.
pub fn partial_file(folder: &Path) -> std::io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".weftline-").suffix(".part").tempfile_in(folder)
}

/// A temporary folder that only this user can enter. Its name has random letters between these.
pub fn private_folder(within: &Path, prefix: &str, suffix: &str) -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).suffix(suffix).tempdir_in(within)
}

impl TraceWriter {
    /// Starts a trace in `folder`, which also takes the temporary files.
    pub fn create(folder: &Path) -> Result<Self> {
        Self::create_shard(folder, None)
    }

    /// Starts one shard of a trace, if that has several.
    pub fn create_shard(folder: &Path, shard: Option<u32>) -> Result<Self> {
        let (file, number) = (partial_file(folder)?, shard.unwrap_or(0));
        Ok(Self {
            definitions: Definitions::default(),
            block_file: BlockFile::new(
                file.as_file().try_clone()?,
                &footer::preamble(shard.is_some()),
                number,
            )?,
            file,
            timelines: Vec::new(),
            links: LinkIndex::new(folder),
            messages: MessageTotals::default(),
            syncs: SeriesWriter::default(),
            tasks: SeriesWriter::default(),
            activities: SeriesWriter::default(),
            samples: SeriesWriter::default(),
            send_stacks: SeriesWriter::default(),
            counters: Vec::new(),
            counter_roots: Vec::new(),
            task_totals: FxHashMap::default(),
            kept: Kept::default(),
            tables: Mutex::default(),
            outlined: if number == 0 { OnceLock::new() } else { None.into() },
            events: 0,
            shards: None,
        })
    }

    /// Starts a track's timeline. Pass what [`TrackWriter::finish`] returns to `add_track`.
    pub fn track(&self, track: TrackId) -> TrackWriter<'_> {
        self.outlined.get_or_init(|| {
            let tables = &mut self.tables.lock().unwrap_or_else(PoisonError::into_inner);
            let outline = outline(&self.definitions, tables, &self.block_file);
            outline.and_then(|outline| outline.append(&self.block_file)).err()
        });
        TrackWriter::new(&self.block_file, track, self.definitions.tracks.len())
    }

    /// Adds a finished timeline.
    pub fn add_track(&mut self, written: Written) {
        self.events += written.events;
        self.timelines.push(written);
    }

    /// Adds a link, in any order.
    #[inline(always)]
    pub fn add_link(&mut self, link: &Link) -> Result<()> {
        let mut corrected = *link;
        if !matches!(&self.definitions.hosts[..], [only] if only.correction.knots.is_empty()) {
            let correct = |end: Point| Point { time: self.corrected(end.track, end.time), ..end };
            (corrected.from, corrected.to) = (link.from.map(correct), link.to.map(correct));
        }
        self.messages.add_flaws(&corrected);
        self.events += u64::from(link.from.is_some()) + u64::from(link.to.is_some());
        self.links.push(link, &corrected)
    }

    /// Adds a sync. Queries are fast if those of one communicator come together, in order.
    pub fn add_sync(&mut self, sync: &Sync) -> Result<()> {
        let members = sync.members.iter();
        let first =
            members.clone().map(|member| self.corrected(member.track, member.arrived)).min();
        let last = members.map(|member| self.corrected(member.track, member.left)).max();
        self.events += sync.members.len() as u64;
        self.syncs.push(&self.block_file, sync, (first.unwrap_or(0), last.unwrap_or(0)))
    }

    /// Adds a task. Queries are fast if tasks come in the order of their ids. Its runs belong on
    /// their tracks too, as spans.
    pub fn add_task(&mut self, task: &Task) -> Result<()> {
        self.events += 1;
        let process = self.definitions.tracks[task.created.track.index()].process;
        self.add_task_totals(process, task.label, TaskTotals::of(task));
        self.tasks.push(&self.block_file, task, (task.id.0, task.id.0))
    }

    /// Adds an activity, in the order of their tasks. Its moves belong among the links too.
    pub fn add_activity(&mut self, activity: &Activity) -> Result<()> {
        let [first, last] =
            [activity.created, activity.last].map(|end| self.corrected(end.track, end.time));
        self.activities.push(&self.block_file, activity, (first, last))
    }

    /// Adds a sample. Queries are fast if those of one track come together, in order.
    pub fn add_sample(&mut self, sample: &Sample) -> Result<()> {
        let time = self.corrected(sample.track, sample.time);
        self.events += 1;
        self.samples.push(&self.block_file, sample, (time, time))
    }

    /// Adds the stack from which a track sends, from a moment until its next such stack.
    pub fn add_send_stack(&mut self, stack: &Sample) -> Result<()> {
        let time = self.corrected(stack.track, stack.time);
        self.send_stacks.push(&self.block_file, &SendStack(*stack), (time, time))
    }

    /// Adds a counter with all its values, in the order of time.
    pub fn add_counter(
        &mut self,
        counter: Counter,
        values: impl Iterator<Item = Result<(Time, f64)>>,
    ) -> Result<()> {
        let host = self.definitions.processes[counter.process.index()].host;
        let correction = &self.definitions.hosts[host.index()].correction;
        let id = CounterId(self.counters.len() as u32);
        let mut series = SeriesWriter::default();
        for value in values {
            let (time, value) = value?;
            let key = correction.apply(time);
            series.push(
                &self.block_file,
                &CounterValue { counter: id, time, value },
                (key, key),
            )?;
            self.events += 1;
        }
        self.counter_roots.push(series.finish(&self.block_file)?);
        self.counters.push(counter);
        Ok(())
    }

    /// Adds the profile of a track whose events were not kept.
    pub fn add_profile(&mut self, track: TrackId, profile: Profile) {
        self.events += profile.events;
        self.kept.add_profile(track, profile);
    }

    /// Adds a counter whose values were not kept.
    pub fn add_counter_statistics(&mut self, counter: Counter, statistics: CounterStatistics) {
        self.kept.add_counter(CounterId(self.counters.len() as u32), statistics);
        self.counter_roots.push(None);
        self.counters.push(counter);
    }

    /// Counts tasks that were not kept.
    #[inline]
    pub fn add_task_totals(&mut self, process: ProcessId, label: LabelId, totals: TaskTotals) {
        self.task_totals.entry(TaskKind { process, label }).or_default().add(totals);
    }

    /// Adds an edge between tasks that were not kept.
    pub fn add_task_edge(&mut self, edge: TaskEdge) {
        self.kept.edges.push(edge);
    }

    /// Counts matched messages that were not kept.
    pub fn add_traffic(&mut self, from: ProcessId, to: ProcessId, traffic: Traffic) {
        self.messages.add_matched((from, to), traffic);
    }

    /// Takes over what a profile has in the place of events.
    pub(crate) fn copy_totals(&mut self, old: &crate::Trace) -> Result<()> {
        for track in (0..old.tracks()?.len() as u32).map(TrackId) {
            old.kept_profile(track)?.into_iter().for_each(|it| self.add_profile(track, it));
        }
        self.kept.edges = old.task_edges()?.to_vec();
        self.task_totals = old.task_totals()?.iter().copied().collect();
        self.messages = old.message_totals()?;
        Ok(())
    }

    /// Adds what a perf event counted in a region.
    pub fn add_meter(&mut self, meter: Meter) {
        self.kept.meters.push(meter);
    }

    /// Adds what a process spent on a resource.
    pub fn add_resource(&mut self, resource: ResourceUse) {
        self.kept.resources.push(resource);
    }

    /// Adds what a tuning session arrived at.
    pub fn add_tuning(&mut self, tuning: Tuning) {
        self.kept.tunings.push(tuning);
    }

    /// Adds something that a thread was blocked on at the end.
    pub fn add_awaited(&mut self, awaited: Awaited) {
        self.kept.awaited.push(awaited);
    }

    /// Completes a shard other than the first, whose tracks that one has been given.
    pub fn finish_shard(self, path: &Path) -> Result<ShardIndex> {
        let (events, mut messages) = (self.events, self.messages);
        let syncs = self.syncs.finish_as_branch(&self.block_file)?;
        let tiers = self.links.finish(&self.block_file, &self.definitions.tracks, &mut messages)?;
        let pairs = messages.pairs.drain().collect();
        self.block_file.finish(&[])?;
        self.file.persist(path).map_err(|failure| failure.error)?;
        Ok(ShardIndex { events, messages, pairs, tiers, syncs })
    }

    /// Indexes its own links, so that it does that while the other shards do.
    pub fn index_links(&mut self) -> Result<ShardIndex> {
        let folder = self.file.path().parent().unwrap_or(Path::new("."));
        let links = std::mem::replace(&mut self.links, LinkIndex::new(folder));
        let tiers = links.finish(&self.block_file, &self.definitions.tracks, &mut self.messages)?;
        Ok(ShardIndex {
            events: 0,
            messages: MessageTotals::default(),
            pairs: Vec::new(),
            tiers,
            syncs: None,
        })
    }

    /// Makes the other shards a part of this trace.
    pub fn adopt(&mut self, shards: Shards, indexes: Vec<ShardIndex>) {
        for index in &indexes {
            self.events += index.events;
            self.messages.absorb(&index.messages, &index.pairs);
        }
        self.shards = Some((shards, indexes));
    }

    /// Completes the file, for the caller to `persist` under its name. `run` gets its `events`
    /// here unless it has its source's count, and a `duration` that covers every track.
    pub fn finish(mut self, mut run: Run) -> Result<NamedTempFile> {
        self.outlined.take().flatten().map_or(Ok(()), Err)?;
        let mut timelines = vec![None; self.definitions.tracks.len()];
        for written in &self.timelines {
            timelines[written.track.index()] = written.root;
            self.definitions.tracks[written.track.index()].lanes = written.lanes;
        }
        let tracks = (0..).map(TrackId).zip(&self.definitions.tracks);
        let ends = tracks.map(|(id, track)| self.corrected(id, track.end));
        run.command = secrets::mask_command(&run.command);
        run.duration = ends.fold(run.duration, Time::max);
        // A recorded program's events are its own, so their number does not vary with the samples.
        let sampled =
            run.sampling.as_ref().filter(|_| run.source.is_none()).map_or(0, |it| it.samples);
        run.events = if run.events > 0 { run.events } else { self.events.saturating_sub(sampled) };
        let mut task_totals: Vec<TaskRow> = self.task_totals.drain().collect();
        task_totals.sort_unstable_by_key(|(key, _)| *key);

        // The tables come before the links, which take long, so that a cut among those spares them.
        let (block_file, tables) = (
            &self.block_file,
            &mut self.tables.into_inner().unwrap_or_else(PoisonError::into_inner),
        );
        let footer = &mut outline(&self.definitions, tables, block_file)?;
        tables.write(block_file, footer, "counters", &self.counters)?;
        footer.insert("run", &run)?;
        footer.append(block_file)?;
        let (shards, indexes) = self.shards.unzip();
        shards.iter().try_for_each(|shards| footer.insert("shards", shards))?;
        let (indexes, syncs) =
            (indexes.unwrap_or_default(), self.syncs.finish_as_branch(block_file)?);
        let syncs = syncs.into_iter().chain(indexes.iter().filter_map(|index| index.syncs));
        footer.insert("syncs", &tree::graft(block_file, syncs.collect())?)?;
        footer.insert("tasks", &self.tasks.finish(block_file)?)?;
        footer.insert("activities", &self.activities.finish(block_file)?)?;
        footer.insert("samples", &self.samples.finish(block_file)?)?;
        footer.insert("send-stacks", &self.send_stacks.finish(block_file)?)?;
        let own = self.links.finish(block_file, &self.definitions.tracks, &mut self.messages)?;
        let mut pairs: Vec<PairRow> = self.messages.pairs.drain().collect();
        pairs.sort_unstable_by_key(|(pair, _)| *pair);
        let tiers: Vec<_> = indexes.into_iter().map(|index| index.tiers).chain([own]).collect();
        footer.insert("links", &join_tiers(block_file, &tiers)?)?;
        footer.insert("messages", &self.messages)?;
        tables.write(block_file, footer, "timelines", &timelines)?;
        tables.write(block_file, footer, "counter-values", &self.counter_roots)?;
        tables.write(block_file, footer, "pairs", &pairs)?;
        tables.write(block_file, footer, "task-totals", &task_totals)?;
        self.kept.write(tables, block_file, footer)?;
        footer.write(self.block_file)?;
        Ok(self.file)
    }

    #[inline(always)]
    fn corrected(&self, track: TrackId, time: Time) -> Time {
        self.definitions.correction(track).apply(time)
    }
}

/// A shard with fewer tiers gives its last for the rest.
fn join_tiers(block_file: &BlockFile, shards: &[Vec<Branch>]) -> Result<Vec<Root>> {
    let tier =
        |tier: usize| shards.iter().filter_map(move |own| own.get(tier).or(own.last()).copied());
    let count = shards.iter().map(Vec::len).max().unwrap_or(0);
    (0..count).map(|index| tree::graft(block_file, tier(index).collect())).collect()
}

/// Writes the definitions. A file holds them before its events too, in case it is cut short.
fn outline(
    definitions: &Definitions,
    tables: &mut TableWriter,
    block_file: &BlockFile,
) -> Result<Footer> {
    let mut outline = Footer::default();
    let footer = &mut outline;
    tables.write(block_file, footer, "hosts", &definitions.hosts)?;
    let mut processes = definitions.processes.clone();
    processes.iter_mut().for_each(|process| _ = secrets::mask_process(process));
    tables.write(block_file, footer, "processes", &processes)?;
    tables.write(block_file, footer, "tracks", &definitions.tracks)?;
    tables.write(block_file, footer, "regions", &definitions.regions)?;
    tables.write(block_file, footer, "sites", &definitions.sites)?;
    tables.write(block_file, footer, "labels", &definitions.labels)?;
    tables.write(block_file, footer, "keys", &definitions.keys)?;
    tables.write(block_file, footer, "communicators", &definitions.communicators)?;
    tables.write(block_file, footer, "groups", &definitions.groups)?;
    tables.write(block_file, footer, "stacks", &definitions.stacks)?;
    Ok(outline)
}
