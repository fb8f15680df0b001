//! The stretches in which a process's workers had too few tasks, or left tasks unrun.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use weftline_model::{ProcessId, Task, TaskId, Time};
use weftline_store::{Result, Trace};

use super::activities::{Code, code_of};
use super::graph::Graph;
use super::tasks::Run;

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

fn stretches(runs: &[&Run], workers: i64, least: u64) -> Vec<IdleRegion> {
    // In the low bits: 0 a run ends, 1 it is eligible, 2 it starts.
    let changes = runs
        .iter()
        .flat_map(|it| [it.end << 2, it.eligible.min(it.start) << 2 | 1, it.start << 2 | 2]);
    let mut changes: Vec<u64> = changes.collect();
    changes.par_sort_unstable();
    let (mut found, mut running, mut eligible) =
        ([Vec::<IdleRegion>::new(), Vec::new()], 0i64, 0i64);
    for pair in changes.windows(2) {
        let (more_running, more_eligible) = [(-1, 0), (0, 1), (1, -1)][(pair[0] & 3) as usize];
        (running, eligible) = (running + more_running, eligible + more_eligible);
        let (start_ns, end_ns, idle) = (pair[0] >> 2, pair[1] >> 2, (workers - running).max(0));
        let counts = [("starved", idle - eligible), ("unscheduled", idle.min(eligible))];
        for (list, (kind, count)) in
            found.iter_mut().zip(counts).filter(|it| it.1.1 > 0 && end_ns > start_ns)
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

/// What a task last had to wait for before `time`: an input, or else its parent.
fn last_input(trace: &Trace, task: &Task, time: Time) -> Result<Option<TaskId>> {
    let inputs = trace.inputs(task.id, 1000)?.items.into_iter();
    let inputs = inputs.filter_map(|link| Some((link.from?.time, link.from_task?)));
    let spawn = task.parent.map(|parent| (task.created.time, parent));
    Ok(inputs.chain(spawn).filter(|it| it.0 <= time).max().map(|it| it.1))
}

fn trace_back(trace: &Trace, runs: &[&Run], region: &mut IdleRegion) -> Result<()> {
    let (start, end) = (region.start_ns, region.end_ns);
    let within = |task: &Task| {
        task.runs.iter().map(|it| it.end.min(end).saturating_sub(it.start.max(start))).sum::<u64>()
    };
    let mut freed: Vec<_> = runs
        .iter()
        .filter(|it| (start + 1..=end + (end - start) / 50).contains(&it.eligible))
        .collect();
    freed.sort_by_key(|run| std::cmp::Reverse(run.eligible.min(end)));
    let mut causes = BTreeMap::<TaskId, (usize, Time)>::new();
    for run in freed.into_iter().take(MAX_TASKS) {
        if let Some(cause) =
            trace.task(run.task)?.map_or(Ok(None), |it| last_input(trace, &it, run.start))?
        {
            causes.entry(cause).or_insert((0, run.eligible)).0 += 1;
        }
    }
    let ender = causes.into_iter().filter(|it| it.1.0 > 1).min_by_key(|it| it.1.1).map(|it| it.0);
    let last =
        runs.iter().filter(|it| it.start < end).max_by_key(|it| (it.end.min(end), end - it.start));
    let (mut next, mut longest) = (ender.or(last.map(|run| run.task)), None::<Task>);
    for _ in 0..MAX_TASKS {
        let Some(task) = next.map_or(Ok(None), |id| trace.task(id))?.filter(|it| within(it) > 0)
        else {
            break;
        };
        next = last_input(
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

/// The costliest first.
pub fn regions(trace: &Trace, graph: &Graph, runs: &[Run]) -> Result<Vec<IdleRegion>> {
    let (tracks, mut processes) = (trace.tracks()?, BTreeMap::<ProcessId, Vec<&Run>>::new());
    for run in runs
        .iter()
        .filter(|run| !run.is_join && run.end < 1 << 62 && graph.lines[run.track.index()].counts)
    {
        processes.entry(tracks[run.track.index()].process).or_default().push(run);
    }
    let mut all = Vec::new();
    for (process, runs) in &processes {
        let own = tracks.partition_point(|it| it.process < *process)
            ..tracks.partition_point(|it| it.process <= *process);
        let workers =
            graph.lines.get(own).unwrap_or_default().iter().filter(|line| line.works).count();
        let (number, least) =
            (trace.processes()?[process.index()].number, (graph.end - graph.start) / PARTS + 1);
        all.extend(
            stretches(runs, workers as i64, least)
                .into_iter()
                .map(|it| (runs, IdleRegion { process: number, ..it })),
        );
    }
    all.sort_by_key(|(_, region)| std::cmp::Reverse(region.idle_ns));
    for (runs, region) in all.iter_mut().filter(|it| it.1.kind == "starved").take(MAX_TRACED) {
        trace_back(trace, runs, region)?;
    }
    Ok(all.into_iter().map(|(_, region)| region).collect())
}
