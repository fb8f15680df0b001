//! What changed from one run to another. All but the runs' lengths are means over a run's
//! processes, so that runs of different sizes compare.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::Summary;

/// A figure in both runs.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Change {
    /// In the first.
    pub before: u64,
    /// In the second.
    pub after: u64,
}

impl Change {
    /// By how many percent it grew. `None` if it grew from nothing.
    pub fn percent(self) -> Option<f64> {
        let growth = 100.0 * (self.after as f64 - self.before as f64) / self.before.max(1) as f64;
        (self.before > 0 || self.after == 0).then_some(growth)
    }
}

/// The regions or the tasks of one name.
#[derive(Clone, Debug, Default, Serialize)]
pub struct DiffRow {
    /// The name.
    pub name: String,
    /// Whether it is waiting.
    pub waits: bool,
    /// A region's exclusive time, or the time for which tasks ran.
    pub ns: Change,
    /// Its calls or tasks, over all processes. `None` if either run does not count them.
    pub calls: Option<Change>,
}

/// Field names are the keys of `diff --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// The runs' lengths.
    pub duration_ns: Change,
    /// How many processes they had.
    pub processes: Change,
    /// The time spent waiting.
    pub idle_ns: Change,
    /// The time in no region.
    pub outside_ns: Change,
    /// The bytes of messages.
    pub bytes: Change,
    /// How many messages.
    pub messages: Change,
    /// The greatest change first.
    pub regions: Vec<DiffRow>,
    /// The same for the types of task.
    pub tasks: Vec<DiffRow>,
    /// The processes of both runs whose bytes changed, the greatest change first.
    pub senders: Vec<SenderRow>,
}

/// What one process sent.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SenderRow {
    /// Its number.
    pub process: u32,
    /// Its bytes.
    pub bytes: Change,
}

/// A region or a type of task in one run.
struct Row<'a> {
    name: &'a String,
    waits: bool,
    ns: u64,
    calls: Option<u64>,
}

impl Diff {
    /// Of two summaries.
    pub fn of(before: &Summary, after: &Summary) -> Self {
        let mean = |run: &Summary, total: u64| total / u64::from(run.processes.max(1));
        let both = |of: &dyn Fn(&Summary) -> u64| Change { before: of(before), after: of(after) };
        let rows = |of: fn(&Summary) -> Vec<Row>| {
            let mut rows = BTreeMap::<&String, DiffRow>::new();
            let counted = [before, after].into_iter().flat_map(of).all(|row| row.calls.is_some());
            for (run, is_after) in [(before, false), (after, true)] {
                let set = |change: &mut Change, value| {
                    *if is_after { &mut change.after } else { &mut change.before } = value;
                };
                for Row { name, waits, ns, calls } in of(run) {
                    let new = || DiffRow { name: name.clone(), waits, ..DiffRow::default() };
                    let row = rows.entry(name).or_insert_with(new);
                    set(&mut row.ns, mean(run, ns));
                    if let Some(calls) = calls.filter(|_| counted) {
                        set(row.calls.get_or_insert_default(), calls);
                    }
                }
            }
            let mut rows: Vec<_> = rows.into_values().collect();
            rows.sort_by_key(|row| Reverse(row.ns.before.abs_diff(row.ns.after)));
            rows
        };
        let sent = |run: &Summary| {
            let mut bytes =
                BTreeMap::<u32, u64>::from_iter(run.per_process.iter().map(|it| (it.process, 0)));
            run.messages.pairs.iter().for_each(|it| *bytes.entry(it.from).or_default() += it.bytes);
            bytes
        };
        let later = sent(after);
        let senders = sent(before).into_iter().filter_map(|(process, before)| {
            Some(SenderRow { process, bytes: Change { before, after: *later.get(&process)? } })
        });
        let mut senders: Vec<_> = senders.filter(|it| it.bytes.before != it.bytes.after).collect();
        senders.sort_by_key(|it| Reverse(it.bytes.before.abs_diff(it.bytes.after)));
        Self {
            duration_ns: both(&|run| run.duration_ns),
            processes: both(&|run| run.processes.into()),
            idle_ns: both(&|run| mean(run, run.idle_ns)),
            outside_ns: both(&|run| mean(run, run.outside_ns)),
            bytes: both(&|run| mean(run, run.messages.bytes)),
            messages: both(&|run| mean(run, run.messages.matched)),
            regions: rows(|run| {
                run.regions
                    .iter()
                    .map(|it| Row {
                        name: &it.name,
                        waits: it.waits,
                        ns: it.exclusive_ns,
                        calls: it.calls,
                    })
                    .collect()
            }),
            tasks: rows(|run| {
                run.tasks
                    .types
                    .iter()
                    .map(|it| Row {
                        name: &it.name,
                        waits: false,
                        ns: it.total_ns,
                        calls: Some(it.calls),
                    })
                    .collect()
            }),
            senders,
        }
    }
}
