//! `tiny-tasks`, which cost more to schedule than to run, or else `unscheduled-tasks`, which wait while
//! workers idle.

use weftline_store::{Result, TaskTotals};

use super::{MANY, Patterns};
use crate::explain::activities::{Code, code_of};
use crate::explain::findings::Culprit;
use crate::explain::idle::IdleRegion;
use crate::explain::tasks::TaskFacts;
use crate::units::{count, time};

const TINY_TASK: u64 = 10_000;

pub fn is_tiny(tasks: &TaskTotals) -> bool {
    tasks.count >= MANY && tasks.executing / tasks.count < TINY_TASK
}

impl Patterns<'_, '_> {
    pub fn tasks(&mut self, tasks: &TaskFacts, idle: &[IdleRegion]) -> Result<()> {
        let workers = self.graph.lines.iter().filter(|line| line.works).count() as u64;
        let (totals, before) = (self.trace.task_totals()?, self.found.len());
        for (&label, &overhead) in &tasks.overheads {
            let own = totals.iter().filter(|(kind, _)| kind.label == label);
            let Some((kind, most)) = own.max_by_key(|it| it.1.count) else { continue };
            let process = &kind.process;
            let (code, mean) = (code_of(self.trace, label)?, most.executing / most.count.max(1));
            let message = format!(
                "{} tasks of {} run for only {} each, and threads spend {} getting from one to the next.",
                count(most.count),
                code.phrase(),
                time(mean),
                time(overhead)
            );
            let advice = "Give each task more work, 100 µs or so: raise the grain size, or stop spawning below a cut-off.".into();
            let process = self.trace.processes()?[process.index()].number;
            let culprit = Culprit::named(process, code, &self.function_in(label.0)?);
            self.add(
                ["tiny-tasks", "granularity"],
                (overhead, workers),
                culprit,
                [message, advice],
            );
        }
        let unrun = || idle.iter().filter(|it| it.kind == "unscheduled");
        if let Some(worst) = unrun().next().filter(|_| self.found.len() == before) {
            let lost = unrun().fold(0u64, |sum, it| sum.saturating_add(it.idle_ns));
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
