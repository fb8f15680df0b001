//! Sums up tasks.

use serde::{Deserialize, Serialize};
use weftline_model::{LabelId, ProcessId, Task};

/// Some tasks, over their whole lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskTotals {
    /// How many there are.
    pub count: u64,
    /// How many of them ended.
    pub completed: u64,
    /// Their runs, less each one's first.
    pub yields: u64,
    /// The time for which they ran.
    pub executing: u64,
    /// The time for which they could have run, and did not.
    pub queued: u64,
    /// The depth of the deepest.
    pub max_depth: u32,
}

/// The tasks of one label that one process created. It is stored as a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct TaskKind {
    /// Their creator's.
    pub process: ProcessId,
    /// Theirs.
    pub label: LabelId,
}

impl Serialize for TaskKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.process, self.label).serialize(serializer)
    }
}

/// A row of the table of totals.
pub type TaskRow = (TaskKind, TaskTotals);

impl TaskTotals {
    /// Of one task.
    #[inline]
    pub fn of(task: &Task) -> Self {
        let mut totals = Self {
            count: 1,
            completed: task.completed.into(),
            yields: (task.runs.len() as u64).saturating_sub(1),
            max_depth: task.depth,
            ..Self::default()
        };
        for run in &task.runs {
            let (executing, queued) =
                (run.end.saturating_sub(run.start), run.start.saturating_sub(run.eligible));
            totals.add(Self { executing, queued, ..Self::default() });
        }
        totals
    }

    /// Adds other tasks.
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.completed = self.completed.saturating_add(other.completed);
        self.yields = self.yields.saturating_add(other.yields);
        self.executing = self.executing.saturating_add(other.executing);
        self.queued = self.queued.saturating_add(other.queued);
        self.max_depth = self.max_depth.max(other.max_depth);
    }
}
