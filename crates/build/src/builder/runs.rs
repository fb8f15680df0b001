//! The tasks of a source that marks each run's span with its task's id, as APEX does.

use std::path::Path;

use rustc_hash::FxHashMap;
use weftline_model::{LabelId, Misuse, ProcessId};
use weftline_store::TraceWriter;
use weftline_store::sort::Sorter;

use crate::tasks::{Number, Rows, TaskSource, Tasks};
use crate::{Notes, Result, limits};

pub struct Runs {
    numbers: FxHashMap<(ProcessId, u64), Number>,
    /// By number less 1: the type, and the parent's id in the same process.
    tasks: Vec<(LabelId, (ProcessId, u64))>,
    pub events: Tasks,
}

impl TaskSource for Vec<LabelId> {
    fn label(&self, task: Number) -> LabelId {
        self[task as usize - 1]
    }
}

impl Runs {
    pub fn new(folder: &Path) -> Self {
        Self {
            numbers: FxHashMap::default(),
            tasks: Vec::new(),
            events: Tasks::new(folder, Sorter::small),
        }
    }

    /// A task's number, and whether it has been seen before.
    pub fn number(
        &mut self,
        process: ProcessId,
        [id, parent]: [u64; 2],
        label: LabelId,
    ) -> Result<(Number, bool)> {
        let next = self.tasks.len() as Number + 1;
        limits::check(next.into(), u64::from(Number::MAX - 1), "the number of tasks")?;
        let number = *self.numbers.entry((process, id)).or_insert(next);
        self.tasks.extend((number == next).then_some((label, (process, parent))));
        Ok((number, number != next))
    }

    /// Once all are numbered.
    pub fn rows(&self, folder: &Path) -> Result<Rows> {
        let rows = Rows::new(self.tasks.len() as Number, folder)?;
        for (task, (_, parent)) in (1..).zip(&self.tasks) {
            rows.set_parent(task, self.numbers.get(parent).copied().unwrap_or(0));
        }
        Ok(rows)
    }

    pub fn write(self, rows: &Rows, writer: &mut TraceWriter, notes: &mut Notes) -> Result<()> {
        let (mut labels, mut misuse) =
            (Vec::from_iter(self.tasks.iter().map(|it| it.0)), Misuse::default());
        self.events.write(rows, &mut labels, writer, &mut misuse)?;
        notes.repair("task that is its own ancestor", misuse.cyclic);
        Ok(())
    }
}
