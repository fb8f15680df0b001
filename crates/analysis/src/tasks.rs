//! Sums up tasks by their type.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::Misuse;
use weftline_store::{Result, TaskTotals, Trace};

use crate::Selection;

/// The tasks that the program spawned.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tasks {
    /// How many.
    pub count: u64,
    /// The longest chain of parents and children. A task with no parent has depth 1.
    pub max_depth: u32,
    /// One row a name, most time first.
    pub types: Vec<TaskTypeRow>,
    /// How often the rules were broken, in the whole trace.
    pub misuse: Misuse,
}

/// The tasks of one name, over their whole lives.
#[derive(Clone, Debug, Serialize)]
pub struct TaskTypeRow {
    /// The name.
    pub name: String,
    /// How many were spawned.
    pub calls: u64,
    /// How many of them ended.
    pub completed: u64,
    /// The time for which they ran.
    pub total_ns: u64,
    /// That time for each.
    pub mean_ns: u64,
    /// That time as a fraction of the available CPU time.
    pub share: f64,
    /// How often one went on after it had stopped running.
    pub yields: u64,
    /// The time for which they could have run, and waited for a thread.
    pub queued_ns: u64,
    /// That time for each.
    pub mean_queued_ns: u64,
}

impl Tasks {
    /// The tasks that are spawned in the selection. Shares are of `whole_ns`.
    pub(crate) fn of(trace: &Trace, selection: &Selection, whole_ns: u64) -> Result<Self> {
        let (labels, regions) = (trace.labels()?, trace.regions()?);
        let mut by_label = vec![TaskTotals::default(); labels.len()];
        if selection.has_all_time() {
            let rows = trace.task_totals()?.iter();
            for (kind, totals) in rows.filter(|(kind, _)| selection.has_process(kind.process)) {
                by_label[kind.label.index()].add(*totals);
            }
        } else {
            trace.scan_tasks(|task| {
                if selection.has_moment(task.created.track, task.created.time) {
                    by_label[task.label.index()].add(TaskTotals::of(&task));
                }
                Ok(())
            })?;
        }

        let (mut all, mut by_name) = (TaskTotals::default(), BTreeMap::<_, TaskTotals>::new());
        for (label, totals) in labels.iter().zip(by_label).filter(|(_, totals)| totals.count > 0) {
            by_name.entry(&regions[label.region.index()].name).or_default().add(totals);
            all.add(totals);
        }
        let row = |(name, totals): (&String, TaskTotals)| TaskTypeRow {
            name: name.clone(),
            calls: totals.count,
            completed: totals.completed,
            total_ns: totals.executing,
            mean_ns: totals.executing / totals.count,
            share: totals.executing as f64 / whole_ns.max(all.executing).max(1) as f64,
            yields: totals.yields,
            queued_ns: totals.queued,
            mean_queued_ns: totals.queued / totals.count,
        };
        let mut types: Vec<_> = by_name.into_iter().map(row).collect();
        types.sort_by_key(|row| Reverse(row.total_ns));
        Ok(Self { count: all.count, max_depth: all.max_depth, types, misuse: trace.run().misuse })
    }
}
