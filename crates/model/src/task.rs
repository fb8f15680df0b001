//! Units of work that a runtime schedules.

use crate::{LabelId, Point, TaskId, Time, TrackId, rows};

/// An OpenMP task, an HPX thread, a Rust future or an X10 activity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Task {
    /// Its name in the trace.
    pub id: TaskId,
    /// The task that spawned it.
    pub parent: Option<TaskId>,
    /// 1 if it has no parent, and else 1 more than its parent's.
    pub depth: u32,
    /// Its type and spawn site.
    pub label: LabelId,
    /// The [`Sync::scope`](crate::Sync::scope) that awaits it.
    pub scope: Option<u64>,
    /// Where and when it was spawned.
    pub created: Point,
    /// The stretches for which it ran, in order.
    pub runs: Vec<TaskRun>,
    /// Whether it ended.
    pub completed: bool,
    /// Where it ended, if not with its last run, as a cancelled or a detached one does.
    pub finished: Option<Point>,
}

/// One stretch for which a [`Task`] ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TaskRun {
    /// Where it ran.
    pub track: TrackId,
    /// When it could have begun, or `start` if that is not known.
    pub eligible: Time,
    /// When it began.
    pub start: Time,
    /// When it yielded or ended.
    pub end: Time,
}

/// Why a task's run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The task is still eligible.
    Yielded,
    /// It waits for something, or is set aside.
    Suspended,
    /// It is complete.
    Stopped,
    /// The records end, or make no sense.
    Cut,
}

/// What a [`Task`] does between being created and being completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
pub enum TaskState {
    /// It cannot run: its inputs are not there, or it is set aside.
    Waiting,
    /// It could run, and waits for a thread. This is its queueing delay.
    Eligible,
    /// It runs.
    Executing,
}

impl Task {
    /// Where and when it was completed.
    pub fn end(&self) -> Option<Point> {
        let last = self.runs.last().map(|run| Point { track: run.track, time: run.end });
        self.finished.or(last).filter(|_| self.completed)
    }

    /// Its states in order, each with its start and its end. None is empty.
    pub fn states(&self) -> impl Iterator<Item = (TaskState, Time, Time)> {
        use TaskState::{Eligible, Executing, Waiting};
        let runs = self.runs.iter();
        let ends = runs
            .flat_map(|run| [(Waiting, run.eligible), (Eligible, run.start), (Executing, run.end)]);
        let ends = ends.chain(self.finished.map(|point| (Waiting, point.time)));
        let stretches = ends.scan(self.created.time, |now, (state, end)| {
            Some((state, std::mem::replace(now, end.max(*now)), end))
        });
        stretches.filter(|(_, start, end)| start < end)
    }

    /// How long it was in a state.
    pub fn time_in(&self, wanted: TaskState) -> u64 {
        self.states()
            .filter(|&(state, ..)| state == wanted)
            .map(|(_, start, end)| end - start)
            .sum()
    }
}

rows! {
    /// How often a program's tasks broke the rules.
    #[derive(Copy)]
    pub struct Misuse {
        /// Calls that named no known task.
        pub unknown: u64,
        /// Ends of a run or a join that the thread was not in.
        pub unmatched: u64,
        /// Runs of a task that was running or complete, and second starts.
        pub repeated: u64,
        /// Dependencies that a task did not wait for.
        pub ignored: u64,
        /// Tasks on a cycle of dependencies.
        pub cyclic: u64,
        /// Tasks that never ended.
        pub unended: u64,
    }
}
