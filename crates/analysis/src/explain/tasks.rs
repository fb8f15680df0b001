//! What tasks add: their causes, their joins, and their work and span.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use weftline_model::{
    Arrival, LabelId, Point, RegionId, Sync, SyncKind, Task, TaskId, Time, TrackId,
};
use weftline_store::{Result, Trace};

use super::activities::{Code, code_of};
use super::graph::{Graph, Kind};
use super::patterns::is_tiny;

/// A task that resumes within this time after a join is taken to be the one that joined.
const RESUMPTION: u64 = 100_000;

/// What a thread does for less than this before a task is taken to be spawning it.
const SPAWNING: u64 = 2000;

/// A run of a task, or with no length the end of a join.
#[derive(Clone, Copy)]
pub struct Run {
    pub eligible: Time,
    pub start: Time,
    pub end: Time,
    pub task: TaskId,
    pub track: TrackId,
    /// The join that it is, or that awaits it, as a place plus 1.
    join: u32,
    pub is_join: bool,
    resumes: bool,
}

struct Join {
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

/// What limits the tasks' speed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Parallelism {
    /// The time for which they ran.
    pub work_ns: u64,
    /// That of their longest chain of spawns, dependencies and joins.
    pub span_ns: u64,
    /// The one over the other: what no number of threads could beat.
    pub best_speedup: f64,
}

#[derive(Default)]
pub struct TaskFacts {
    /// The start of a run, and something that it needed.
    pub inputs: Vec<(Point, Point)>,
    /// By start.
    pub runs: Vec<Run>,
    /// For the tasks of each tiny type, the time that their threads took to get to them.
    pub overheads: BTreeMap<LabelId, u64>,
    joins: Vec<Join>,
    places: FxHashMap<u64, u32>,
}

impl TaskFacts {
    pub fn add_join(&mut self, scope: u64, sync: &Sync, first: &Arrival) {
        let (left, is_barrier) =
            (Point { track: first.track, time: first.left }, sync.kind == SyncKind::Barrier);
        self.joins.push(Join {
            region: sync.region,
            left,
            is_barrier,
            tasks: 0,
            last: None,
            before: None,
        });
        let join = self.joins.len() as u32;
        self.places.insert(scope, join);
        for &Arrival { track, left, .. } in &sync.members {
            self.runs.push(Run {
                eligible: left,
                start: left,
                end: left,
                task: TaskId(0),
                track,
                join,
                is_join: true,
                resumes: false,
            });
        }
    }

    pub fn gather(&mut self, trace: &Trace, graph: &mut Graph) -> Result<()> {
        let mut tiny = vec![false; trace.labels()?.len()];
        trace
            .task_totals()?
            .unwrap_or_default()
            .iter()
            .for_each(|((_, label), it)| tiny[label.index()] |= is_tiny(it));
        let (tracks, mut hints) = (trace.tracks()?, vec![0; graph.lines.len()]);
        let mut last_ends = BTreeMap::new();
        trace.scan_tasks(|task| {
            self.add_task(&task, graph);
            for run in task.runs.iter().filter(|run| (graph.start..=graph.end).contains(&run.start))
            {
                let last =
                    last_ends.entry(tracks[run.track.index()].process).or_insert((0, run.track));
                *last = (run.end, run.track).max(*last);
                let before = Point { track: run.track, time: run.start.saturating_sub(1) };
                if tiny[task.label.index()]
                    && let Some((deed, start, _)) =
                        graph.step_at(before, &mut hints[run.track.index()])
                {
                    let waited = if graph.activities.waits[deed as usize] {
                        run.start
                            .saturating_sub(start.max(task.created.time.saturating_sub(RESUMPTION)))
                    } else {
                        Some(run.start - start.min(run.start))
                            .filter(|it| *it < SPAWNING)
                            .unwrap_or(0)
                    };
                    *self.overheads.entry(task.label).or_default() += waited;
                }
            }
            Ok(())
        })?;
        self.inputs.par_sort_unstable_by_key(|(to, _)| (to.time, to.track));
        self.runs.par_sort_unstable_by_key(|run| (run.start, !run.is_join, run.end));
        for &(to, from) in self.inputs.iter().filter(|(to, from)| to.track != from.track) {
            let deed = graph.step_at(to, &mut hints[to.track.index()]).map_or(0, |it| it.0);
            let is_dispatch = tiny.get(deed as usize) == Some(&true)
                && graph
                    .step_at(
                        Point { time: to.time.saturating_sub(1), ..to },
                        &mut hints[to.track.index()],
                    )
                    .is_some_and(|it| to.time.saturating_sub(it.1) < RESUMPTION);
            graph.add(if is_dispatch { Kind::Dispatch } else { Kind::TaskInput }, from, to);
        }
        // A worker that has run its last task idles until all have.
        for (id, track) in (0..).map(TrackId).zip(tracks) {
            let steps = &graph.lines[id.index()].steps;
            if let Some(&(time, last)) = last_ends.get(&track.process)
                && steps.nodes.last() == Some(&0)
                && time > steps.times[steps.nodes.len() - 1]
            {
                graph.add(Kind::TaskInput, Point { track: last, time }, Point { track: id, time });
            }
        }
        Ok(())
    }

    fn add_task(&mut self, task: &Task, graph: &mut Graph) {
        let join = task.scope.and_then(|scope| self.places.get(&scope)).copied().unwrap_or(0);
        let mut before = task.created;
        for (nth, run) in task.runs.iter().enumerate() {
            let start = Point { track: run.track, time: run.start };
            if run.start <= graph.end && run.end >= graph.start {
                self.inputs.push((start, before));
                let [eligible, start, end] =
                    [run.eligible, run.start, run.end].map(|it| it.clamp(graph.start, graph.end));
                self.runs.push(Run {
                    eligible,
                    start,
                    end: end.max(start),
                    task: task.id,
                    track: run.track,
                    join,
                    is_join: false,
                    resumes: nth > 0,
                });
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
            graph.add(Kind::Join, end, join.left);
        }
    }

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

    /// Code outside tasks takes no time here, but passes on what its joins awaited.
    pub fn parallelism(&self, tracks: usize) -> Option<Parallelism> {
        // For each track, its runs and its joins: start, end, and the longest chain until the start.
        let mut done = vec![[Vec::<(Time, Time, u64)>::new(), Vec::new()]; tracks];
        let (mut awaited, mut inputs) = (vec![0u64; self.joins.len() + 1], &self.inputs[..]);
        let (mut work_ns, mut span_ns) = (0u64, 0);
        for run in &self.runs {
            let chain_at = |Point { track, time }: Point| {
                let [run, join] = done[track.index()].each_ref().map(|all| {
                    all[..super::steps::count_near(all, all.len(), |it| it.0 <= time)].last()
                });
                run.filter(|it| time <= it.1)
                    .map_or(join.map_or(0, |it| it.2), |it| it.2 + (time - it.0))
            };
            let joined = done[run.track.index()][1].last();
            let chain = if run.is_join {
                awaited[run.join as usize]
            } else {
                inputs = &inputs[inputs.iter().take_while(|it| it.0.time < run.start).count()..];
                let own = inputs
                    .iter()
                    .take_while(|it| it.0.time == run.start)
                    .filter(|it| it.0.track == run.track);
                let joined = joined.filter(|it| run.resumes && run.start - it.0 < RESUMPTION);
                own.map(|it| chain_at(it.1)).chain(joined.map(|it| it.2)).max().unwrap_or(0)
            };
            done[run.track.index()][usize::from(run.is_join)].push((run.start, run.end, chain));
            let length = run.end - run.start;
            awaited[run.join as usize] =
                awaited[run.join as usize].max(chain.saturating_add(length));
            (work_ns, span_ns) =
                (work_ns.saturating_add(length), span_ns.max(chain.saturating_add(length)));
        }
        (span_ns > 0).then(|| Parallelism {
            work_ns,
            span_ns,
            best_speedup: work_ns as f64 / span_ns as f64,
        })
    }
}
