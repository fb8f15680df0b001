//! The stretches in which a process's workers had too few tasks, or left tasks unrun.

use std::cmp::Reverse;
use std::collections::{BTreeMap, btree_map};

use rustc_hash::FxHashMap;
use serde::Serialize;
use weftline_model::{ProcessId, Task, TaskId, Time};
use weftline_store::{Result, Trace};

use super::activities::{Code, code_of};
use super::graph::Graph;
use super::timetable::Entry;

/// With more tasks than this, workers and tasks are counted only at about so many moments.
const MOMENTS: u64 = 1 << 17;
/// Stretches shorter than one in this many of the run are not listed, and shorter pauses do not
/// divide one.
const PARTS: u64 = 500;
/// The causes of this many of the costliest are sought,
const MAX_TRACED: usize = 20;
/// each among this many tasks.
const MAX_TASKS: usize = 64;

/// A stretch with fewer running and eligible tasks than workers, or with both idle workers and
/// eligible tasks.
#[derive(Clone, Debug, Default, Serialize)]
pub struct IdleRegion {
    /// `starved` for the first, and `unscheduled` for the second.
    pub kind: &'static str,
    /// Whose workers they are.
    pub process: u32,
    /// When it began.
    pub start_ns: Time,
    /// When it ended.
    pub end_ns: Time,
    /// Summed over the workers.
    pub idle_ns: u64,
    /// The id of the first task during which several others became eligible.
    pub ended_by: Option<u64>,
    /// The id of the one that ran longest in it, of that task and its chain of latest inputs.
    pub held_by: Option<u64>,
    /// That one's type and spawn site.
    pub culprit: Option<Code>,
}

/// How many more tasks run, and how many more are eligible, from each moment on.
pub struct Changes {
    /// For each track that counts.
    processes: Vec<Option<ProcessId>>,
    /// Moments are 2 to this power apart.
    shift: u32,
    moments: FxHashMap<(ProcessId, Time), (i32, i32)>,
}

impl Changes {
    pub fn new(trace: &Trace, graph: &Graph, tasks: u64) -> Result<Self> {
        let each = (MOMENTS / trace.processes()?.len().max(1) as u64).max(20 * PARTS);
        let apart = if tasks > MOMENTS { (graph.end - graph.start) / each } else { 0 };
        let tracks = trace.tracks()?.iter().zip(&graph.lines);
        Ok(Self {
            processes: tracks.map(|(track, line)| line.counts.then_some(track.process)).collect(),
            shift: apart.max(1).ilog2(),
            moments: FxHashMap::default(),
        })
    }

    #[inline]
    pub fn add(&mut self, run: &Entry) {
        let Some(process) = self.processes[run.at.track.index()] else { return };
        let [eligible, start, end] = [run.eligible.min(run.at.time), run.at.time, run.end]
            .map(|time| time >> self.shift << self.shift);
        if eligible < end {
            for (time, more) in [(eligible, (0, 1)), (start, (1, -1)), (end, (-1, 0))] {
                let sums = self.moments.entry((process, time)).or_default();
                *sums = (sums.0 + more.0, sums.1 + more.1);
            }
        }
    }

    pub fn stretches(self, trace: &Trace, graph: &Graph) -> Result<Stretches> {
        let moment =
            |((process, time), (running, eligible))| Moment { process, time, running, eligible };
        let (mut moments, mut all) =
            (Vec::from_iter(self.moments.into_iter().map(moment)), Vec::new());
        moments.sort_unstable();
        let (tracks, least) = (trace.tracks()?, (graph.end - graph.start) / PARTS + 1);
        for moments in moments.chunk_by(|a, b| a.process == b.process) {
            let id = moments[0].process;
            let own = tracks.partition_point(|it| it.process < id)
                ..tracks.partition_point(|it| it.process <= id);
            let workers =
                graph.lines.get(own).unwrap_or_default().iter().filter(|line| line.works).count();
            let process = trace.processes()?[id.index()].number;
            let found = stretches(moments, workers as i64, least).into_iter();
            all.extend(found.map(|it| (id, IdleRegion { process, ..it })));
        }
        all.sort_by_key(|(_, region)| Reverse(region.idle_ns));
        let starved = all.iter().enumerate().filter(|(_, (_, region))| region.kind == "starved");
        let leads = starved.take(MAX_TRACED).map(|(place, (process, region))| Leads {
            place,
            process: *process,
            start: region.start_ns,
            end: region.end_ns,
            freed: Vec::new(),
            last: None,
        });
        Ok(Stretches { leads: leads.collect(), all: all.into_iter().map(|it| it.1).collect() })
    }
}

/// By how many the running and the eligible tasks of a process change at a time.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    process: ProcessId,
    time: Time,
    running: i32,
    eligible: i32,
}

fn stretches(moments: &[Moment], workers: i64, least: u64) -> Vec<IdleRegion> {
    let (mut found, mut running, mut eligible) =
        ([Vec::<IdleRegion>::new(), Vec::new()], 0i64, 0i64);
    for pair in moments.windows(2) {
        running += i64::from(pair[0].running);
        eligible += i64::from(pair[0].eligible);
        let (start_ns, end_ns, idle) = (pair[0].time, pair[1].time, (workers - running).max(0));
        let counts = [("starved", idle - eligible), ("unscheduled", idle.min(eligible))];
        for (list, (kind, count)) in
            found.iter_mut().zip(counts).filter(|(_, (_, count))| *count > 0 && end_ns > start_ns)
        {
            let idle_ns = (end_ns - start_ns).saturating_mul(count as u64);
            match list.last_mut() {
                Some(last) if start_ns - last.end_ns <= least / 10 => {
                    (last.end_ns, last.idle_ns) = (end_ns, last.idle_ns.saturating_add(idle_ns))
                }
                _ => {
                    list.pop_if(|last| last.idle_ns < least);
                    list.push(IdleRegion {
                        kind,
                        start_ns,
                        end_ns,
                        idle_ns,
                        ..IdleRegion::default()
                    });
                }
            }
        }
    }
    found.into_iter().flatten().filter(|it| it.idle_ns >= least).collect()
}

/// By task, what it waited for and until when. Finding them is slow for a task with many runs, and
/// such a task is asked about again and again.
#[derive(Default)]
struct Inputs(BTreeMap<TaskId, Vec<(Time, TaskId)>>);

impl Inputs {
    /// What a task last had to wait for before `time`: an input, or else its parent.
    fn last(&mut self, trace: &Trace, task: &Task, time: Time) -> Result<Option<TaskId>> {
        let inputs = match self.0.entry(task.id) {
            btree_map::Entry::Occupied(known) => known.into_mut(),
            btree_map::Entry::Vacant(place) => {
                let links = trace.inputs(task.id, 1000)?.items.into_iter();
                let inputs = links.filter_map(|link| Some((link.from?.time, link.from_task?)));
                let spawn = task.parent.map(|parent| (task.created.time, parent));
                place.insert(inputs.chain(spawn).collect())
            }
        };
        Ok(inputs.iter().filter(|it| it.0 <= time).max().map(|it| it.1))
    }
}

/// The runs from which the cause of a starved stretch is sought.
struct Leads {
    place: usize,
    process: ProcessId,
    start: Time,
    end: Time,
    /// Those that became eligible last in it, and the one that ran last.
    freed: Vec<Entry>,
    last: Option<Entry>,
}

impl Leads {
    fn keep_latest(&mut self) {
        self.freed.sort_by_key(|run| Reverse(run.eligible.min(self.end)));
        self.freed.truncate(MAX_TASKS);
    }
}

/// Idle regions whose causes are yet to be found.
pub struct Stretches {
    all: Vec<IdleRegion>,
    leads: Vec<Leads>,
}

impl Stretches {
    /// Takes each run, by start.
    #[inline]
    pub fn see(&mut self, process: ProcessId, run: &Entry) {
        for leads in self.leads.iter_mut().filter(|it| it.process == process) {
            let (start, end) = (leads.start, leads.end);
            if run.eligible > start && run.eligible <= end.saturating_add((end - start) / 50) {
                leads.freed.push(*run);
                if leads.freed.len() > 8 * MAX_TASKS {
                    leads.keep_latest();
                }
            }
            let key = |run: &Entry| (run.end.min(end), end - run.at.time);
            if run.at.time < end
                && run.end >= start
                && leads.last.is_none_or(|it| key(&it) <= key(run))
            {
                leads.last = Some(*run);
            }
        }
    }

    /// The costliest first.
    pub fn regions(mut self, trace: &Trace) -> Result<Vec<IdleRegion>> {
        let mut inputs = Inputs::default();
        for mut leads in self.leads {
            leads.keep_latest();
            trace_back(trace, &leads, &mut inputs, &mut self.all[leads.place])?;
        }
        Ok(self.all)
    }
}

fn trace_back(
    trace: &Trace,
    leads: &Leads,
    inputs: &mut Inputs,
    region: &mut IdleRegion,
) -> Result<()> {
    let (start, end) = (region.start_ns, region.end_ns);
    let within = |task: &Task| {
        task.runs.iter().map(|it| it.end.min(end).saturating_sub(it.start.max(start))).sum::<u64>()
    };
    let mut causes = BTreeMap::<TaskId, (usize, Time)>::new();
    for run in &leads.freed {
        if let Some(cause) =
            trace.task(run.task)?.map_or(Ok(None), |it| inputs.last(trace, &it, run.at.time))?
        {
            causes.entry(cause).or_insert((0, run.eligible)).0 += 1;
        }
    }
    let freeing = causes.into_iter().filter(|(_, (freed, _))| *freed > 1);
    let ender = freeing.min_by_key(|(_, (_, time))| *time).map(|(task, _)| task);
    let (mut next, mut longest) = (ender.or(leads.last.map(|run| run.task)), None::<Task>);
    for _ in 0..MAX_TASKS {
        let Some(task) = next.map_or(Ok(None), |id| trace.task(id))?.filter(|it| within(it) > 0)
        else {
            break;
        };
        next = inputs.last(
            trace,
            &task,
            task.runs.iter().rfind(|it| it.start <= end).map_or(0, |it| it.start),
        )?;
        longest = longest.filter(|it| within(it) >= within(&task)).or(Some(task));
    }
    (region.ended_by, region.held_by) = (ender.map(|id| id.0), longest.as_ref().map(|it| it.id.0));
    region.culprit = longest.map(|task| code_of(trace, task.label)).transpose()?;
    Ok(())
}
