//! Units of work that a runtime schedules.

use crate::{LabelId, Point, TaskId, Time, TrackId};

/// An OpenMP task, an HPX thread, a Rust future or an X10 activity.
///
/// Its states follow from its times: it is *waiting* from `created` to the first run's
/// `eligible`, *eligible* until that run's `start`, *executing* until its `end`, and so on for
/// each run, until it is *completed*.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// Its name in the trace.
    pub id: TaskId,
    /// The task that spawned it.
    pub parent: Option<TaskId>,
    /// Its type and spawn site.
    pub label: LabelId,
    /// The [`Sync::scope`](crate::Sync::scope) that awaits it.
    pub scope: Option<u64>,
    /// Where and when it was spawned.
    pub created: Point,
    /// The stretches for which it ran, in order.
    pub runs: Vec<TaskRun>,
    /// Whether the last run ended it.
    pub completed: bool,
}

/// One stretch for which a [`Task`] ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskRun {
    /// Where it ran.
    pub track: TrackId,
    /// When it could have begun.
    pub eligible: Time,
    /// When it began.
    pub start: Time,
    /// When it yielded or ended.
    pub end: Time,
}
