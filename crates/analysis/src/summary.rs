//! The profile, idle time, messages, tasks and counters of a trace, or of a part of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use weftline_model::{Abilities, CounterId, Origin, ProcessId, Region, Tuning};
use weftline_store::{Alone, Comm, CounterStatistics, Meter, RegionTotals, Result, Trace};

use crate::rows::{CounterRow, InstantRow, ProcessRow, RegionRow, ThreadRow};
use crate::samples::HotFunctions;
use crate::scan::{LinkSums, TrackSums};
use crate::transfers::{TransferRow, transfers};
use crate::{
    Capacity, ClockRow, DeviceRow, Filter, Messages, NodeRow, Resources, Selection, Stuck, Tasks,
    ThreadTime, TuningRow, tree, tuning,
};

/// What `weftline summary --json` prints.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// False where a process ended without closing its recording, or a file was cut short.
    pub complete: bool,
    /// Whether only statistics were kept.
    pub profile: bool,
    /// What its source can tell. A figure that it cannot is unknown, whatever stands here.
    pub tells: Abilities,
    /// The batch job's id.
    pub job: Option<String>,
    /// The length of the run.
    pub duration_ns: u64,
    /// Where the threads' time went.
    pub time: ThreadTime,
    /// Whether over 1% of that is time with no processor that was estimated, for lack of switch records.
    pub preemption_estimated: bool,
    /// The time that threads spent in regions that wait for others, and workers in none.
    pub idle_ns: u64,
    /// The time that threads spent in no region.
    #[serde(skip)]
    pub outside_ns: u64,
    /// Cores, workers and their time.
    #[serde(flatten)]
    pub capacity: Capacity,
    /// Every enter, leave and other record.
    pub events: u64,
    /// Events that happened but are not in the trace.
    pub dropped_events: u64,
    /// How many processes there are.
    pub processes: u32,
    /// How many threads there are.
    pub threads: u32,
    /// The sampled functions.
    #[serde(flatten)]
    pub hot: HotFunctions,
    /// One row a name, most exclusive time first.
    pub regions: Vec<RegionRow>,
    /// The files and the locks.
    #[serde(flatten)]
    pub resources: Resources,
    /// One row a GPU or other device.
    pub devices: Vec<DeviceRow>,
    /// Point-to-point messages.
    pub messages: Messages,
    /// Tasks.
    pub tasks: Tasks,
    /// What moved between places.
    pub transfers: Vec<TransferRow>,
    /// What each process's tuning sessions arrived at.
    pub tuning: Vec<TuningRow>,
    /// How each host's clock was lined up, if there are several.
    pub clocks: Vec<ClockRow>,
    /// Who was waiting for whom at the end.
    pub stuck: Stuck,
    /// The text of each scope that chose the events.
    pub scopes: Vec<String>,
    /// The program's own tree.
    pub tree: Vec<NodeRow>,
    /// One row a name.
    pub counters: Vec<CounterRow>,
    /// One row a name.
    pub instants: Vec<InstantRow>,
    /// One row a process.
    pub per_process: Vec<ProcessRow>,
    /// One row a thread.
    pub per_thread: Vec<ThreadRow>,
    /// What a reader should know before trusting the rest.
    pub warnings: Vec<String>,
    /// What became of the records of another tool's file.
    pub source: Option<Origin>,
}

impl Summary {
    /// For the whole trace this reads summaries and samples only. For a part, it reads that part's links too.
    pub fn of(trace: &Trace, filter: &Filter) -> Result<Self> {
        Ok(Self::collectively(trace, filter, &Alone)?.unwrap_or_default())
    }

    /// The same, called by all ranks of a communicator. Only the leader gets it.
    pub fn collectively(trace: &Trace, filter: &Filter, comm: &dyn Comm) -> Result<Option<Self>> {
        Self::gather(trace, filter, comm, true)
    }

    /// All but the hot functions, which need every sample to be read.
    pub fn without_functions(trace: &Trace, filter: &Filter) -> Result<Self> {
        Ok(Self::gather(trace, filter, &Alone, false)?.unwrap_or_default())
    }

    fn gather(
        trace: &Trace,
        filter: &Filter,
        comm: &dyn Comm,
        with_functions: bool,
    ) -> Result<Option<Self>> {
        let (run, selection) = (trace.run(), filter.select(trace)?);
        let sums =
            (TrackSums::of(trace, &selection, comm)?, LinkSums::of(trace, &selection, comm)?);
        let work = sums.0.as_ref().map_or(&[][..], |tracks| &tracks.work);
        let hot = with_functions.then(|| HotFunctions::of(trace, &selection, work, comm));
        let hot = hot.transpose()?.unwrap_or_default();
        let (Some(tracks), Some(links)) = sums else { return Ok(None) };
        let mut summary = Self {
            hot,
            complete: run.complete,
            duration_ns: selection.overlap(0, run.duration),
            dropped_events: run.dropped_events,
            profile: run.profile,
            tells: trace.abilities()?,
            job: run.job.clone(),
            warnings: run.warnings.clone(),
            source: run.source.clone(),
            scopes: run.scopes.clone(),
            transfers: transfers(trace, &selection)?,
            resources: Resources::of(trace, &selection)?,
            devices: DeviceRow::all(trace, &selection)?,
            clocks: ClockRow::all(trace)?,
            stuck: Stuck::of(trace)?,
            tuning: tuning::rows(trace, &selection)?,
            ..Self::default()
        };
        summary.add_profile(trace, &selection, tracks)?;
        summary.capacity = Capacity::of(trace, &summary.per_thread, summary.duration_ns)?;
        let Capacity { available_ns, busy_ns, .. } = summary.capacity;
        summary.tasks = Tasks::of(trace, &selection, available_ns.max(busy_ns))?;
        summary.add_meters(trace, &selection)?;
        let weight = |row: &RegionRow| (row.exclusive_ns, row.perf.values().max().copied());
        summary.regions.sort_by_cached_key(|row| Reverse(weight(row)));
        summary.add_counters(trace, &selection)?;
        summary.messages = Messages::of(trace, links.messages)?;
        if selection.whole {
            summary.events = run.events;
        } else if !run.profile {
            summary.events += summary.tasks.count + links.events;
        }
        Ok(Some(summary))
    }

    /// Only the regions, instants, threads and processes, which need no link to be read.
    pub fn of_regions(trace: &Trace, selection: &Selection) -> Result<Self> {
        let mut summary = Self::default();
        let sums = TrackSums::of(trace, selection, &Alone)?.unwrap_or_default();
        summary.add_profile(trace, selection, sums)?;
        summary.regions.sort_by_key(|row| Reverse(row.exclusive_ns));
        Ok(summary)
    }

    fn add_profile(&mut self, trace: &Trace, selection: &Selection, sums: TrackSums) -> Result<()> {
        let (regions, tracks) = (trace.regions()?, trace.tracks()?);
        let TrackSums { totals, idle, events, on_threads, time, estimated, .. } = sums;
        (self.events, self.time) = (events, time);
        self.preemption_estimated = estimated > time.total() / 100;
        let mut processes = BTreeMap::new();
        for (id, process) in (0..).map(ProcessId).zip(trace.processes()?) {
            let (name, world, settings) =
                (process.name.clone(), process.world, process.settings.clone());
            let row = ProcessRow {
                process: process.number,
                world,
                name,
                settings,
                ..ProcessRow::default()
            };
            processes.extend(selection.has_process(id).then_some((id, row)));
        }
        for (id, idle_ns) in idle {
            let track = &tracks[id.index()];
            let elapsed_ns = selection.overlap(track.start, track.end);
            let row = processes.entry(track.process).or_default();
            if track.kind.is_thread() {
                row.threads += 1;
                row.elapsed_ns = row.elapsed_ns.saturating_add(elapsed_ns);
                row.idle_ns = row.idle_ns.saturating_add(idle_ns);
            }
            let (process, world, name) = (row.process, row.world, track.name.clone());
            self.per_thread.push(ThreadRow {
                process,
                world,
                thread: id,
                name,
                elapsed_ns,
                idle_ns,
                kind: track.kind,
                cpus: track.cpus.clone(),
                numa_node: track.numa_node,
            });
        }
        self.per_process = processes.into_values().collect();
        self.processes = self.per_process.len() as u32;
        self.threads = self.per_process.iter().map(|row| row.threads).sum();
        self.idle_ns = self.per_process.iter().map(|row| row.idle_ns).fold(0, u64::saturating_add);
        let elapsed =
            self.per_process.iter().map(|row| row.elapsed_ns).fold(0, u64::saturating_add);
        self.outside_ns = elapsed.saturating_sub(on_threads);
        self.tree = tree::rows(regions, &totals);
        let metered = trace.meters()?.iter().filter(|meter| selection.has_process(meter.process));
        let metered = metered.filter(|_| trace.run().profile);
        self.add_regions(
            regions,
            totals,
            trace.abilities()?,
            metered.map(|it| &*regions[it.region.index()].name).collect(),
        );
        Ok(())
    }

    /// A name that is `metered` gets a row even with no time, as in a profile of memory.
    fn add_regions(
        &mut self,
        regions: &[Region],
        totals: Vec<RegionTotals>,
        abilities: Abilities,
        metered: BTreeSet<&str>,
    ) {
        let mut names: BTreeMap<&str, (&Region, RegionTotals)> = BTreeMap::new();
        for (region, totals) in regions.iter().zip(totals) {
            names.entry(&region.name).or_insert((region, RegionTotals::default())).1.add(totals);
        }
        for (region, totals) in names.into_values() {
            if totals.instants > 0 {
                self.instants
                    .push(InstantRow { name: region.name.clone(), count: totals.instants });
            }
            if totals.calls > 0 || totals.inclusive > 0 || metered.contains(&*region.name) {
                self.regions.push(RegionRow {
                    name: region.name.clone(),
                    calls: abilities.calls.then_some(totals.calls),
                    inclusive_ns: totals.inclusive,
                    exclusive_ns: totals.exclusive,
                    longest_ns: totals.known_longest(abilities),
                    role: region.role,
                    category: region.category,
                    waits: region.waits,
                    perf: BTreeMap::new(),
                });
            }
        }
    }

    fn add_meters(&mut self, trace: &Trace, selection: &Selection) -> Result<()> {
        let mut rows: BTreeMap<_, _> =
            self.regions.iter_mut().map(|row| (row.name.as_str(), &mut row.perf)).collect();
        let wanted =
            |meter: &&Meter| selection.has_all_time() && selection.has_process(meter.process);
        for Meter { region, event, value, .. } in trace.meters()?.iter().filter(wanted) {
            if let Some(perf) = rows.get_mut(trace.regions()?[region.index()].name.as_str()) {
                let sum = perf.entry(event.clone()).or_default();
                *sum = sum.saturating_add(*value);
            }
        }
        Ok(())
    }

    fn add_counters(&mut self, trace: &Trace, selection: &Selection) -> Result<()> {
        let mut names: BTreeMap<_, CounterStatistics> = BTreeMap::new();
        for (id, counter) in (0..).map(CounterId).zip(trace.counters()?) {
            if selection.has_process(counter.process) {
                let statistics = trace.counter_statistics(id, selection.interval.clone())?;
                names
                    .entry((&counter.name, &counter.unit, counter.is_level()))
                    .or_default()
                    .add(statistics);
                self.events += statistics.count;
            }
        }
        let tuned = BTreeSet::from_iter(trace.tunings()?.iter().flat_map(|tuning| {
            let names = tuning.knobs.iter().map(|knob| knob.name.as_str());
            names.chain([Tuning::OBJECTIVE]).map(|name| tuning.counter(name))
        }));
        let rows = names.into_iter().filter(|(_, statistics)| statistics.count > 0);
        self.counters.extend(rows.map(|((name, unit, is_level), statistics)| CounterRow {
            name: name.clone(),
            unit: unit.clone(),
            samples: statistics.count,
            min: statistics.min,
            mean: statistics.mean(),
            max: statistics.max,
            total: (!is_level && !tuned.contains(name)).then_some(statistics.total),
            stddev: statistics.deviation(),
        }));
        Ok(())
    }
}
