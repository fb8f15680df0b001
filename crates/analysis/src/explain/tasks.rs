//! What tasks add: their causes and their joins. It feeds `chains` and `idle` on the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use weftline_model::{
    Arrival, LabelId, Point, Reason, RegionId, Sync, SyncKind, Task, TaskId, Time, Track, TrackId,
};
use weftline_store::{Result, Trace};

use super::activities::{Code, code_of};
use super::chains::{Chains, Parallelism, RESUMPTION};
use super::column::Column;
use super::graph::Graph;
use super::idle::{Changes, IdleRegion};
use super::patterns::is_tiny;
use super::timetable::{Entry, Timetable, What};

/// What a thread does for less than this before a task is taken to be spawning it.
const SPAWNING: u64 = 2000;
/// Of the inputs for which no thread lost time, about this many stay in the graph.
const FREE_INPUTS: u64 = 1 << 20;

struct Join {
    /// `None` if a later join has the same.
    scope: Option<u64>,
    region: RegionId,
    left: Point,
    is_barrier: bool,
    tasks: u64,
    /// The last to end, and when the one before it did.
    last: Option<(Time, TaskId, LabelId)>,
    before: Option<Time>,
}

/// A taskwait, task group, scope or barrier that awaited tasks.
#[derive(Clone, Debug, Serialize)]
pub struct JoinRow {
    /// Its name.
    pub name: Arc<str>,
    /// Where it was.
    pub process: u32,
    /// When it ended.
    pub end_ns: Time,
    /// How many tasks it awaited.
    pub tasks: u64,
    /// The id of the one that ended last.
    pub last_task: u64,
    /// That one's type and spawn site.
    pub last: Arc<Code>,
    /// How long after the one before it, or 0 if it was alone.
    pub margin_ns: u64,
}

pub struct TaskFacts {
    /// For the tasks of each tiny type, the time that their threads took to get to them.
    pub overheads: BTreeMap<LabelId, u64>,
    pub parallelism: Option<Parallelism>,
    /// The costliest first.
    pub idle_regions: Vec<IdleRegion>,
    joins: Column<Join>,
}

pub struct TaskGatherer {
    table: Timetable,
    joins: Column<Join>,
    /// The joins' places plus 1, by scope.
    places: FxHashMap<u64, u32>,
    /// The last that was looked up.
    recent: (Option<u64>, u32),
}

/// Looks at what a thread did before each run, and turns the inputs that cross threads into causes.
struct Starts<'a> {
    /// By label, as are the overheads.
    tiny: &'a [bool],
    overheads: Vec<u64>,
    /// For each track, where it was last looked at, and when it last kept a free input.
    tracks: Vec<(usize, Time)>,
    /// How many more free inputs are all kept, and how far apart those after them are.
    left: u64,
    gap: u64,
}

impl Starts<'_> {
    #[inline]
    fn add(&mut self, graph: &mut Graph, &Entry { what, at: to, from, .. }: &Entry) {
        let ((hint, kept), steps) =
            (&mut self.tracks[to.track.index()], &graph.lines[to.track.index()].steps);
        let step = steps.at(to.time.saturating_sub(1), hint);
        let Some(&before) = steps.nodes.get(step).filter(|_| what != What::Join) else { return };
        let own = steps.nodes.get(step + 1).filter(|_| steps.times[step + 1] <= to.time);
        let (code_region, since) = (
            graph.activities.code_region(*own.unwrap_or(&before)) as usize,
            steps.times[step].min(to.time),
        );
        let is_tiny = self.tiny.get(code_region) == Some(&true);
        if is_tiny && what != What::Input {
            self.overheads[code_region] +=
                match graph.activities.waits[graph.activities.code_region(before) as usize] {
                    true => to.time.saturating_sub(since.max(from.time.saturating_sub(RESUMPTION))),
                    false => Some(to.time - since).filter(|it| *it < SPAWNING).unwrap_or(0),
                };
        }
        if from.track == to.track {
            return;
        }
        let is_dispatch = is_tiny && to.time - since < RESUMPTION;
        if is_dispatch || from.time <= since {
            if self.left == 0 && to.time - *kept < self.gap {
                return;
            }
            (self.left, *kept) = (self.left.saturating_sub(1), to.time);
        }
        graph.add(if is_dispatch { Reason::Dispatch } else { Reason::TaskInput }, from, to);
    }
}

impl TaskGatherer {
    pub fn new(graph: &Graph) -> Self {
        let table = Timetable::new(graph.start, graph.end);
        Self { table, joins: Column::default(), places: FxHashMap::default(), recent: (None, 0) }
    }

    /// Says that the run which starts at `to` needed something.
    pub fn add_input(&mut self, from: Point, to: Point) {
        self.table.add(Entry::moment(What::Input, to, from, 0));
    }

    pub fn add_join(&mut self, scope: u64, sync: &Sync, first: &Arrival) {
        let (left, is_barrier) =
            (Point { track: first.track, time: first.left }, sync.kind == SyncKind::Barrier);
        self.joins.push(Join {
            scope: Some(scope),
            region: sync.region,
            left,
            is_barrier,
            tasks: 0,
            last: None,
            before: None,
        });
        let join = self.joins.len() as u32;
        if let Some(earlier) = self.places.insert(scope, join) {
            self.joins[earlier as usize - 1].scope = None;
        }
        for &Arrival { track, left, .. } in &sync.members {
            let left = Point { track, time: left };
            self.table.add(Entry::moment(What::Join, left, left, join));
        }
    }

    /// Once the inputs and the joins are added.
    pub fn gather(mut self, trace: &Trace, graph: &mut Graph) -> Result<TaskFacts> {
        let (mut tiny, mut count) = (vec![false; trace.labels()?.len()], 0u64);
        for (kind, totals) in trace.task_totals()? {
            tiny[kind.label.index()] |= is_tiny(totals);
            count = count.saturating_add(totals.count);
        }
        let (tracks, mut changes) = (trace.tracks()?, Changes::new(trace, graph, count)?);
        let mut last_ends = vec![None; tracks.len()];
        trace.look_at_tasks(|task| {
            self.add_task(task, graph, &mut changes);
            for run in task.runs.iter().filter(|run| (graph.start..=graph.end).contains(&run.start))
            {
                last_ends[run.track.index()] = last_ends[run.track.index()].max(Some(run.end));
            }
        })?;

        let (mut idle, mut chains) =
            (changes.stretches(trace, graph)?, Chains::new(tracks.len(), self.joins.len()));
        let gap = ((graph.end - graph.start) / FREE_INPUTS).saturating_mul(tracks.len() as u64);
        let mut starts = Starts {
            tiny: &tiny,
            overheads: vec![0; tiny.len()],
            tracks: vec![(0, 0); tracks.len()],
            left: FREE_INPUTS / 4,
            gap,
        };
        self.table.drain(|entry, reach| {
            chains.add(entry, reach);
            starts.add(graph, entry);
            if entry.what >= What::FirstRun && graph.lines[entry.at.track.index()].counts {
                idle.see(tracks[entry.at.track.index()].process, entry);
            }
        });
        idle_until_all_end(tracks, &last_ends, graph);
        Ok(TaskFacts {
            overheads: (0..).map(LabelId).zip(starts.overheads).filter(|it| it.1 > 0).collect(),
            parallelism: chains.parallelism(),
            idle_regions: idle.regions(trace)?,
            joins: self.joins,
        })
    }

    #[inline]
    fn add_task(&mut self, task: &Task, graph: &mut Graph, changes: &mut Changes) {
        if task.scope != self.recent.0 {
            // Most often it is the next, which spares a search of the large table.
            let next = self.recent.1 + 1;
            let is_next =
                self.joins.get(next as usize - 1).is_some_and(|it| it.scope == task.scope);
            let find = |scope| if is_next { Some(next) } else { self.places.get(&scope).copied() };
            self.recent = (task.scope, task.scope.and_then(find).unwrap_or(0));
        }
        let join = self.recent.1;
        let mut before = task.created;
        for (nth, run) in task.runs.iter().enumerate() {
            let start = Point { track: run.track, time: run.start };
            if run.start <= graph.end && run.end >= graph.start {
                let [eligible, time, end] =
                    [run.eligible, run.start, run.end].map(|it| it.clamp(graph.start, graph.end));
                let (at, end) = (Point { time, ..start }, end.max(time));
                let what = if nth == 0 { What::FirstRun } else { What::LaterRun };
                let from = if at == start { before } else { at };
                let entry = Entry { what, at, from, eligible, end, task: task.id, join };
                changes.add(&entry);
                self.table.add(entry);
            }
            before = Point { time: run.end, ..start };
        }
        let Some((join, end)) =
            join.checked_sub(1).map(|it| &mut self.joins[it as usize]).zip(task.end())
        else {
            return;
        };
        let (ours, theirs) = (Some((end.time, task.id, task.label)), join.last);
        (join.tasks, join.last) = (join.tasks + 1, ours.max(theirs));
        join.before = join.before.max(ours.min(theirs).map(|it| it.0));
        if !join.is_barrier && end.track != join.left.track {
            graph.add(Reason::Join, end, join.left);
        }
    }
}

/// A worker that has run its last task idles until all of its process have.
fn idle_until_all_end(tracks: &[Track], last_ends: &[Option<Time>], graph: &mut Graph) {
    let mut lasts = BTreeMap::new();
    for ((id, track), end) in (0..).map(TrackId).zip(tracks).zip(last_ends) {
        let last = lasts.entry(track.process).or_insert(None);
        *last = end.map(|end| (end, id)).max(*last);
    }
    for (id, track) in (0..).map(TrackId).zip(tracks) {
        let steps = &graph.lines[id.index()].steps;
        if let Some((time, last)) = lasts[&track.process]
            && steps.nodes.last() == Some(&0)
            && time > steps.times[steps.nodes.len() - 1]
        {
            graph.add(Reason::TaskInput, Point { track: last, time }, Point { track: id, time });
        }
    }
}

impl TaskFacts {
    /// The greatest margin first.
    pub fn join_rows(&self, trace: &Trace) -> Result<Vec<JoinRow>> {
        let (mut names, mut codes) =
            (FxHashMap::<_, Arc<str>>::default(), FxHashMap::<_, Arc<Code>>::default());
        let (mut rows, regions) = (Vec::new(), trace.regions()?);
        for join in &self.joins {
            let Some((end, task, label)) = join.last else { continue };
            if let std::collections::hash_map::Entry::Vacant(place) = codes.entry(label) {
                place.insert(code_of(trace, label)?.into());
            }
            rows.push(JoinRow {
                name: names
                    .entry(join.region)
                    .or_insert_with(|| regions[join.region.index()].name.as_str().into())
                    .clone(),
                process: super::process_of(trace, join.left.track)?,
                end_ns: join.left.time,
                tasks: join.tasks,
                last_task: task.0,
                last: codes[&label].clone(),
                margin_ns: end - join.before.unwrap_or(end),
            });
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.margin_ns));
        Ok(rows)
    }
}
