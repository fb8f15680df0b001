//! Takes what one thread saw of tasks.

use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{Arrival, Ending, Point, ProcessId, RegionId, Time};
use weftline_store::Result;
use weftline_store::sort::Sink;

use super::events::{Action, BarrierMember, Owner, TaskEvent, TimedAction};
use super::{Number, Rows, Tasks};

/// One thread's way into [`Tasks`]. It holds locks, so its thread must not call into rayon.
/// Call [`TaskLog::flush`] at its end.
pub struct TaskLog<'a> {
    lives: Sink<'a>,
    owners: Sink<'a>,
    barriers: Sink<'a>,
    /// Tasks that one owner has just created in a row, which make one action.
    spawned: Option<(Owner, TimedAction)>,
}

impl Tasks {
    /// This thread's way in.
    pub fn log(&self) -> TaskLog<'_> {
        let [lives, owners, barriers] =
            [&self.lives, &self.owners, &self.barriers].map(|it| it.sink());
        TaskLog { lives, owners, barriers, spawned: None }
    }
}

impl TaskLog<'_> {
    /// Notes something in a task's life.
    #[inline(always)]
    pub fn event(&mut self, rows: &Rows, task: Number, at: Point, event: TaskEvent) -> Result<()> {
        match event {
            TaskEvent::Finished => rows[task].set_end(at),
            TaskEvent::Ran { length, ending: Ending::Stopped, .. } => {
                rows[task].set_end(Point { time: at.time + length, ..at });
            }
            _ => {}
        }
        event.push(task, at, &mut self.lives)
    }

    /// Says that `owner`'s joins await a task that is created at `time`. With `is_own`, this thread
    /// sees all of the owner's joins, so none came between its last task and this one.
    #[inline]
    pub fn spawned(&mut self, owner: Owner, task: Number, time: Time, is_own: bool) -> Result<()> {
        if let Some((same, TimedAction { action: Action::Spawned { first, count }, .. })) =
            &mut self.spawned
            && (*same, *first + *count) == (owner, task)
            && is_own
        {
            *count += 1;
            return Ok(());
        }
        self.flush()?;
        let action = Action::Spawned { first: task, count: 1 };
        self.spawned = Some((owner, TimedAction { time, action }));
        Ok(())
    }

    /// Notes that an owner begins a group, or leaves a join.
    pub fn act(&mut self, owner: Owner, time: Time, action: Action) -> Result<()> {
        self.flush()?;
        TimedAction { time, action }.push(owner, &mut self.owners)
    }

    /// Notes a thread's part in the barrier that has this number in its process. `task` is the one
    /// that it is in, or 0.
    pub fn barrier(
        &mut self,
        process: ProcessId,
        barrier: [u64; 2],
        (region, arrival): (RegionId, Arrival),
        task: Number,
    ) -> Result<()> {
        self.flush()?;
        let member = BarrierMember { barrier: barrier[1], arrival, region, task };
        member.push([process.0.into(), barrier[0], 0], &mut self.barriers)
    }

    /// Passes on what it holds. Call it also when a task leaves the thread.
    pub fn flush(&mut self) -> Result<()> {
        self.spawned.take().map_or(Ok(()), |(owner, action)| action.push(owner, &mut self.owners))
    }
}

impl Rows {
    /// Says which task spawned another, or with 0 that none did.
    #[inline]
    pub fn set_parent(&self, task: Number, parent: Number) {
        self[task].parent.store(parent, Relaxed);
    }

    /// Says that only a join that names a task awaits it.
    pub fn detach(&self, task: Number) {
        self[task].detached.store(1, Relaxed);
    }
}
