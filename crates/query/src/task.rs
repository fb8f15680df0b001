//! A task with its life and its relations, and the tasks that a join awaited.
//!
//! Ids and scopes are sent as text, since a JavaScript number cannot hold all of them.

use std::cmp::Reverse;

use weftline_model::{self as model, TaskId, TaskState, Time};
use weftline_store::Found;

use super::Subject;
use super::entry::Entry;
use super::links::{Link, Point};
use crate::error::Result;

/// The most items of a list that are sent.
pub const MAX_LISTED: usize = 50;
/// The most that are looked for.
const MAX_COUNTED: usize = 10_000;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    id: u64,
    /// Of many runs, those around this time are listed.
    #[serde(default)]
    at: Time,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScopeParameters {
    scope: u64,
}

replies! {
    pub struct Task {
        id: String,
        /// Its type and spawn site.
        entry: Entry,
        depth: u32,
        created: Point,
        /// Where its first run began.
        start: Option<Point>,
        /// `null` if it never completed.
        end: Option<Point>,
        waiting: Time,
        eligible: Time,
        executing: Time,
        runs: Listed<Run>,
        parent: Option<Relative>,
        children: Listed<Relative>,
        /// The dependencies and wakes that lead to it, latest first.
        inputs: Listed<Relation>,
        /// Those that lead from it.
        dependents: Listed<Relation>,
        join: Option<Join>,
    }

    /// Some items of a list.
    pub struct Listed<T> {
        items: Vec<T>,
        /// How long the list is.
        count: usize,
        /// Whether it may be longer than that.
        more: bool,
    }

    pub struct Run {
        track: u32,
        eligible: Time,
        start: Time,
        end: Time,
    }

    /// Another task, in brief.
    pub struct Relative {
        id: String,
        region: u32,
        created: Point,
        /// Where its first run began.
        start: Option<Point>,
        end: Option<Point>,
        executing: Time,
    }

    pub struct Relation {
        link: Link,
        /// The task at the other end, if that is a task.
        task: Option<Relative>,
    }

    /// The join or barrier that awaited a task, as the thread that created the task saw it, or
    /// else its first member.
    pub struct Join {
        region: u32,
        track: u32,
        arrived: Time,
        left: Time,
    }
}

impl<T> Listed<T> {
    fn of<Item>(found: Found<Item>, describe: impl Fn(&Item) -> Result<T>) -> Result<Self> {
        let items = found.items.iter().take(MAX_LISTED).map(describe).collect::<Result<_, _>>()?;
        Ok(Self { items, count: found.items.len(), more: found.more })
    }
}

impl From<&model::TaskRun> for Run {
    fn from(&model::TaskRun { track, eligible, start, end }: &model::TaskRun) -> Self {
        Self { track: track.0, eligible, start, end }
    }
}

/// Where its first run began.
pub(crate) fn start_of(task: &model::Task) -> Option<Point> {
    task.runs.first().map(|run| model::Point { track: run.track, time: run.start }.into())
}

fn runs_around(runs: &[model::TaskRun], time: Time) -> Listed<Run> {
    let first = runs.partition_point(|run| run.start <= time).saturating_sub(MAX_LISTED / 2);
    let listed = runs.iter().skip(first.min(runs.len().saturating_sub(MAX_LISTED)));
    let items = listed.take(MAX_LISTED).map(Run::from);
    Listed { items: items.collect(), count: runs.len(), more: false }
}

impl Relative {
    fn describe(subject: &Subject, task: &model::Task) -> Result<Self> {
        let label = subject.trace.labels()?.get(task.label.index()).copied().unwrap_or_default();
        Ok(Self {
            id: task.id.0.to_string(),
            region: label.region.0,
            created: task.created.into(),
            start: start_of(task),
            end: task.end().map(Point::from),
            executing: task.time_in(TaskState::Executing),
        })
    }

    fn find(subject: &Subject, id: Option<TaskId>) -> Result<Option<Self>> {
        let task = id.map(|id| subject.trace.task(id)).transpose()?.flatten();
        task.map(|task| Self::describe(subject, &task)).transpose()
    }
}

pub fn answer(subject: &Subject, Parameters { id, at }: Parameters) -> Result<Option<Task>> {
    let trace = &subject.trace;
    let Some(task) = trace.task(TaskId(id))? else { return Ok(None) };
    let relation = |link: &model::Link, other| {
        Ok(Relation { link: Link::describe(subject, link)?, task: Relative::find(subject, other)? })
    };
    let mut inputs = trace.inputs(task.id, MAX_COUNTED)?;
    inputs.items.sort_by_key(|link| Reverse(link.from.map_or(Time::MAX, |from| from.time)));
    let mut dependents = trace.dependents(task.id, MAX_COUNTED)?;
    dependents.items.sort_by_key(|link| link.to.map_or(Time::MAX, |to| to.time));
    let mut children = trace.children(task.id, MAX_COUNTED)?;
    children.items.sort_by_key(|child| child.created.time);
    let join = trace.scope_of(&task)?.and_then(|sync| {
        let own = sync.members.iter().find(|member| member.track == task.created.track);
        let model::Arrival { track, arrived, left, .. } = *own.or(sync.members.first())?;
        Some(Join { region: sync.region.0, track: track.0, arrived, left })
    });
    Ok(Some(Task {
        id: id.to_string(),
        entry: Entry::describe(subject, task.label, &[])?,
        depth: task.depth,
        created: task.created.into(),
        start: start_of(&task),
        end: task.end().map(Point::from),
        waiting: task.time_in(TaskState::Waiting),
        eligible: task.time_in(TaskState::Eligible),
        executing: task.time_in(TaskState::Executing),
        parent: Relative::find(subject, task.parent)?,
        children: Listed::of(children, |child| Relative::describe(subject, child))?,
        inputs: Listed::of(inputs, |link| relation(link, link.from_task))?,
        dependents: Listed::of(dependents, |link| relation(link, link.to_task))?,
        join,
        runs: runs_around(&task.runs, at),
    }))
}

/// The last to end come first.
pub fn awaited(
    subject: &Subject,
    ScopeParameters { scope }: ScopeParameters,
) -> Result<Listed<Relative>> {
    let mut tasks = subject.trace.awaited(scope, MAX_COUNTED)?;
    tasks.items.sort_by_key(|task| Reverse(task.end().map_or(Time::MAX, |end| end.time)));
    Listed::of(tasks, |task| Relative::describe(subject, task))
}
