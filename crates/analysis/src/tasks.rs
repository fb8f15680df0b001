//! Counts tasks.

use serde::Serialize;
use weftline_store::{Result, Trace};

use crate::Selection;

/// The tasks that the program spawned.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tasks {
    /// How many.
    pub count: u64,
    /// The longest chain of parents and children. A task with no parent has depth 1.
    pub max_depth: u32,
}

impl Tasks {
    /// The tasks that are spawned in the selection.
    pub(crate) fn of(trace: &Trace, selection: &Selection) -> Result<Self> {
        let mut rows = Vec::new();
        trace.scan_tasks(|task| {
            rows.push((
                task.id,
                task.parent,
                selection.has_moment(task.created.track, task.created.time),
            ));
            Ok(())
        })?;
        rows.sort_unstable();
        let parent = |row: usize| rows.binary_search_by_key(&rows[row].1?, |row| row.0).ok();

        let (mut tasks, mut depths, mut chain) = (Self::default(), vec![0; rows.len()], Vec::new());
        for row in (0..rows.len()).filter(|&row| rows[row].2) {
            let mut next = Some(row);
            while let Some(unknown) = next.filter(|&row| depths[row] == 0) {
                // Marking it now ends the climb at a cycle.
                depths[unknown] = 1;
                chain.push(unknown);
                next = parent(unknown);
            }
            for (depth, row) in (next.map_or(0, |row| depths[row]) + 1..).zip(chain.drain(..).rev())
            {
                depths[row] = depth;
            }
            tasks.count += 1;
            tasks.max_depth = tasks.max_depth.max(depths[row]);
        }
        Ok(tasks)
    }
}
