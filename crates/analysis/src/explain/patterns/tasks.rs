//! `tiny-tasks`, which cost more to schedule than to run, or else `unscheduled-tasks`, which wait while
//! workers idle.

use std::collections::BTreeSet;

use weftline_store::{Result, TaskTotals};

use super::{MANY, Patterns};
use crate::explain::activities::{Code, code_of};
use crate::explain::evidence::Weights;
use crate::explain::findings::Culprit;
use crate::explain::idle::IdleRegion;
use crate::explain::tasks::TaskFacts;
use crate::units::{count, time};

const TINY_TASK: u64 = 10_000;
const ENOUGH_SAMPLES: u64 = 20;

pub fn is_tiny(tasks: &TaskTotals) -> bool {
    tasks.count >= MANY && tasks.executing / tasks.count < TINY_TASK
}

impl Patterns<'_, '_> {
    /// How much of the tiny tasks' own time goes to the runtime, if enough samples tell.
    fn time_in_runtime(&self, labels: &BTreeSet<u32>, executing: u64) -> u64 {
        let (graph, mut seen) = (self.graph, Weights::default());
        let is_tiny = |node| labels.contains(&graph.activities.code_region(node));
        self.context.evidence.iter().for_each(|it| it.weigh(0, u64::MAX, is_tiny, &mut seen));
        let intensity =
            graph.lines.iter().filter(|it| it.works).map(|it| it.intensity()).fold(1.0, f64::min);
        (f64::from(seen.samples >= ENOUGH_SAMPLES) * (intensity * executing as f64 - seen.sampled))
            as u64
    }

    /// `unscheduled` is the time for which workers idled while tasks were eligible.
    fn tiny_tasks(&mut self, tasks: &TaskFacts, unscheduled: u64, workers: u64) -> Result<()> {
        let totals = self.trace.task_totals()?;
        let tiny = || totals.iter().filter(|it| is_tiny(&it.1));
        let Some((kind, _)) =
            tiny().max_by_key(|it| (tasks.overheads.get(&it.0.label), it.1.count))
        else {
            return Ok(());
        };
        let (mut all, mut own) = (TaskTotals::default(), TaskTotals::default());
        totals.iter().for_each(|it| all.add(it.1));
        tiny().for_each(|it| own.add(it.1));
        let labels = BTreeSet::from_iter(tiny().map(|it| it.0.label.0));
        let idle = if own.executing > all.executing / 2 { unscheduled } else { 0 };
        let between = tasks.overheads.values().sum::<u64>().max(idle);
        let overhead = between.saturating_add(self.time_in_runtime(&labels, own.executing));
        let (code, named) = (code_of(self.trace, kind.label)?, self.function_in(kind.label.0)?);
        let message = format!(
            "{} tasks run for only {} each, above all in {}. Threads spend {} getting from one to the next.",
            count(own.count),
            time(own.executing / own.count),
            self.context.phrase(&named, kind.label.0)?,
            time(overhead)
        );
        let advice = "Give each task more work, 100 µs or so: raise the grain size, or stop spawning below a cut-off.".into();
        let culprit =
            Culprit::named(self.trace.processes()?[kind.process.index()].number, code, &named);
        self.add(["tiny-tasks", "granularity"], (overhead, workers), culprit, [message, advice]);
        Ok(())
    }

    pub fn tasks(&mut self, tasks: &TaskFacts, idle: &[IdleRegion]) -> Result<()> {
        let workers = self.graph.lines.iter().filter(|line| line.works).count() as u64;
        let unrun = || idle.iter().filter(|it| it.kind == "unscheduled");
        let (lost, before) =
            (unrun().fold(0u64, |sum, it| sum.saturating_add(it.idle_ns)), self.found.len());
        self.tiny_tasks(tasks, lost, workers)?;
        if let Some(worst) = unrun().next().filter(|_| self.found.len() == before) {
            let message = format!(
                "Workers ran no task for {} while tasks were eligible. The longest stretch begins at {}.",
                time(lost),
                time(worst.start_ns)
            );
            let advice = "There is enough parallelism. Look for tasks that are tied to a busy thread, and for workers that are blocked or have no core.".into();
            let culprit = Culprit::at(
                worst.process,
                Code { region: "the scheduler".into(), ..Code::default() },
            );
            self.add(
                ["unscheduled-tasks", "scheduling"],
                (lost, 2 * workers),
                culprit,
                [message, advice],
            );
            if let Some(finding) = self.found.get_mut(before) {
                (finding.start_ns, finding.end_ns) = (worst.start_ns, worst.end_ns);
            }
        }
        Ok(())
    }
}
