//! The tree of tasks, which is keyed by id, and how a task's relations are found.

mod coding;
mod totals;

use weftline_model::{Link, Sync, Task, TaskId, Time};

pub use self::totals::{TaskKind, TaskRow, TaskTotals};
use super::{Found, Weighted};
use crate::{ALL_TIME, Interval, Result, Trace};

/// The places in a task's digest.
const PARENT: usize = 0;
const SCOPE: usize = 1;
/// The links of a task with more runs than this are sought among its first runs only.
const MAX_RUNS_SOUGHT: usize = 256;
use crate::file::block::{self, Kind};
use crate::file::bytes::Input;
use crate::file::tree::{self, Next};

impl Trace {
    /// Visits every task, in the order that they were added.
    pub fn scan_tasks(&self, visit: impl FnMut(Task) -> Result<()>) -> Result<()> {
        self.scan(self.roots().tasks, &ALL_TIME, visit)
    }

    /// The same, and faster, for a visitor that keeps none.
    pub fn look_at_tasks(&self, mut visit: impl FnMut(&Task)) -> Result<()> {
        let mut task = Task::default();
        tree::walk(self.bytes(), self.roots().tasks, &mut |child| {
            let Some(offset) = child.leaf else { return Ok(Next::Children) };
            let leaf = block::read(self.bytes(), offset, Kind::Tasks)?;
            let (mut input, mut last) = (Input(&leaf), coding::Last::default());
            while !input.0.is_empty() {
                last.read(&mut input, self, &mut task)?;
                visit(&task);
            }
            Ok(Next::Sibling)
        })
    }

    /// The task with this id.
    pub fn task(&self, id: TaskId) -> Result<Option<Task>> {
        let mut found = None;
        self.scan(self.roots().tasks, &(id.0..=id.0), |task| {
            found = Some(task);
            Ok(())
        })?;
        Ok(found)
    }

    /// The tasks with these ids, which rise.
    pub fn tasks(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        let mut found = Vec::new();
        for near in ids.chunk_by(|a, b| b.0.saturating_sub(a.0) < super::LEAF_ITEMS) {
            self.scan(self.roots().tasks, &(near[0].0..=near[near.len() - 1].0), |task: Task| {
                found.extend(near.binary_search(&task.id).is_ok().then_some(task));
                Ok(())
            })?;
        }
        Ok(found)
    }

    /// Up to `limit` of the tasks that a task spawned.
    pub fn children(&self, id: TaskId, limit: usize) -> Result<Found<Task>> {
        self.find_by(self.roots().tasks, (PARENT, id.0), limit, |task: &Task| {
            task.parent == Some(id)
        })
    }

    /// Up to `limit` of the tasks that a join awaited.
    pub fn awaited(&self, scope: u64, limit: usize) -> Result<Found<Task>> {
        self.find_by(self.roots().tasks, (SCOPE, scope), limit, |task: &Task| {
            task.scope == Some(scope)
        })
    }

    /// The join that awaited a task.
    pub fn scope_of(&self, task: &Task) -> Result<Option<Sync>> {
        let Some(scope) = task.scope else { return Ok(None) };
        let wanted = |sync: &Sync| sync.scope == Some(scope);
        Ok(self.find_by(self.roots().syncs, (0, scope), 1, wanted)?.items.pop())
    }

    /// Up to `limit` of the dependencies and wakes that lead to a task's runs.
    pub fn inputs(&self, id: TaskId, limit: usize) -> Result<Found<Link>> {
        let times = |task: &Task| match task.runs.as_slice() {
            [] => vec![0..=Time::MAX],
            runs => runs.iter().map(|run| run.start..=run.start).collect(),
        };
        self.task_links(id, limit, times, |link| link.to_task == Some(id))
    }

    /// Up to `limit` of the dependencies on a task, and of the wakes that it made.
    pub fn dependents(&self, id: TaskId, limit: usize) -> Result<Found<Link>> {
        let times = |task: &Task| {
            let end = task.finished.map(|point| point.time..=point.time);
            task.runs.iter().map(|run| run.start..=run.end).chain(end).collect()
        };
        self.task_links(id, limit, times, |link| link.from_task == Some(id))
    }

    fn task_links(
        &self,
        id: TaskId,
        limit: usize,
        times: impl FnOnce(&Task) -> Vec<Interval>,
        wanted: impl Fn(&Link) -> bool,
    ) -> Result<Found<Link>> {
        let times = self.task(id)?.as_ref().map(times).unwrap_or_default();
        let mut all = Found { items: Vec::new(), more: times.len() > MAX_RUNS_SOUGHT };
        for interval in times.into_iter().take(MAX_RUNS_SOUGHT) {
            let new = |Weighted(link, _): &Weighted| wanted(link) && !all.items.contains(link);
            let found = self.find(self.link_tier(0), interval, limit - all.items.len(), new)?;
            all.items.extend(found.items.into_iter().map(|Weighted(link, _)| link));
            if found.more {
                all.more = true;
                break;
            }
        }
        Ok(all)
    }
}
