//! One activity: where it came from, what awaits it, and its move or wait at a moment.

use std::ops::ControlFlow;

use itertools::Itertools;
use weftline_analysis::REST;
use weftline_model::{self as model, LabelId, SyncKind, TaskId, Time};

use super::Subject;
use super::entry::Entry;
use super::links::Point;
use super::task::start_of;
use crate::error::Result;

/// How many of a `finish`'s activities are counted.
const MAX_COUNTED: usize = 1 << 20;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    id: u64,
    /// When the move or the wait began that is wanted too.
    at: Option<Time>,
}

replies! {
    pub struct Activity {
        id: String,
        name: String,
        statement: Statement,
        created: Point,
        /// Where its first run began.
        start: Option<Point>,
        /// `null` if it never ended.
        end: Option<Point>,
        executing: Time,
        blocked: Time,
        moves: usize,
        bytes: u64,
        parent: Option<Kin>,
        finish: Option<Finish>,
        /// From its `finish` to its own statement, as function, file and line.
        chain: Vec<(String, String, u32)>,
        wait: Option<Blocked>,
        transfer: Option<Transfer>,
    }

    pub struct Statement {
        entry: Entry,
        class: String,
        method: String,
    }

    /// Another activity.
    pub struct Kin {
        id: String,
        name: String,
        region: u32,
        end: Option<Point>,
    }

    pub struct Finish {
        region: u32,
        /// The activity that waits in it, and from when.
        owner: Option<Kin>,
        since: Time,
    }

    pub struct Blocked {
        statement: Statement,
        start: Point,
        end: Time,
        /// For a `finish`, how many activities it awaited.
        awaited: Option<usize>,
        /// Whether there may be more.
        more: bool,
        /// The last of them to end.
        straggler: Option<Kin>,
        /// How long after the one before it.
        margin: Option<Time>,
    }

    pub struct Transfer {
        kind: &'static str,
        statement: Statement,
        from: Point,
        to: Option<Point>,
        /// Each variable with its bytes, the largest first.
        #[serde(rename = "cargo")]
        payload: Vec<(String, u64)>,
    }
}

fn statement(subject: &Subject, label: LabelId) -> Result<Statement> {
    let (trace, entry) = (&subject.trace, Entry::describe(subject, label, &[])?);
    let class = trace.regions()?[entry.region as usize].class.clone();
    let site = trace.labels()?[label.index()].site;
    let function =
        site.map(|site| trace.sites().map(|all| &*all[site.index()].function)).transpose()?;
    let function = function.unwrap_or_default();
    let method = function.strip_prefix(&format!("{class}.")).unwrap_or(function).to_owned();
    Ok(Statement { entry, class, method })
}

fn kin(subject: &Subject, id: Option<TaskId>) -> Result<Option<Kin>> {
    let trace = &subject.trace;
    let Some(task) = id.map(|id| trace.task(id)).transpose()?.flatten() else { return Ok(None) };
    Ok(Some(Kin {
        id: task.id.0.to_string(),
        name: trace.activity(&task)?.map_or_else(|| format!("#{}", task.id.0), |it| it.name()),
        region: trace.labels()?[task.label.index()].region.0,
        end: task.end().map(Point::from),
    }))
}

fn finish(subject: &Subject, task: &model::Task) -> Result<Option<Finish>> {
    let Some(sync) = subject.trace.scope_of(task)? else { return Ok(None) };
    let Some(member) = sync.members.first() else { return Ok(None) };
    let (start, mut owner) = (model::Point { track: member.track, time: member.arrived }, None);
    subject.trace.scan_activities(start.time..=start.time, |activity| {
        owner = activity.waits.iter().any(|wait| wait.start == start).then_some(activity.task);
        if owner.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(Some(Finish { region: sync.region.0, owner: kin(subject, owner)?, since: start.time }))
}

fn blocked(subject: &Subject, wait: &model::Wait) -> Result<Blocked> {
    let (trace, mut scope) = (&subject.trace, None);
    trace.scan_syncs(wait.start.time..=wait.start.time, |sync| {
        let is_own =
            |it: &model::Arrival| (it.track, it.arrived) == (wait.start.track, wait.start.time);
        if sync.kind == SyncKind::Finish && sync.members.iter().any(is_own) {
            scope = sync.scope;
        }
        Ok(())
    })?;
    let awaited = scope.map(|scope| trace.awaited(scope, MAX_COUNTED)).transpose()?;
    let tasks = awaited.iter().flat_map(|found| &found.items);
    let mut ends = tasks.filter_map(|task| Some((task.end()?.time, task.id))).k_largest(2);
    let (last, before) = (ends.next(), ends.next());
    Ok(Blocked {
        statement: statement(subject, wait.label)?,
        start: wait.start.into(),
        end: wait.end,
        more: awaited.as_ref().is_some_and(|found| found.more),
        awaited: awaited.map(|found| found.items.len()),
        straggler: kin(subject, last.map(|last| last.1))?,
        margin: last.zip(before).map(|(last, before)| last.0 - before.0),
    })
}

fn transfer(subject: &Subject, step: &model::Move) -> Result<Transfer> {
    let keys = subject.trace.keys()?;
    let name = |key: Option<model::KeyId>| key.map_or(REST, |key| &keys[key.index()]).to_owned();
    let mut payload: Vec<_> =
        step.payloads.iter().map(|it| (name(it.variable), it.bytes)).collect();
    payload.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    let (kind, from, to) = (step.kind.name(), step.from.into(), step.to.map(Point::from));
    Ok(Transfer { kind, statement: statement(subject, step.label)?, from, to, payload })
}

pub fn answer(subject: &Subject, Parameters { id, at }: Parameters) -> Result<Option<Activity>> {
    let trace = &subject.trace;
    let Some(task) = trace.task(TaskId(id))? else { return Ok(None) };
    let Some(own) = trace.activity(&task)? else { return Ok(None) };
    let (stacks, sites) = (trace.stacks()?, trace.sites()?);
    let frames = std::iter::successors(own.chain, |stack| stacks[stack.index()].caller);
    let frames = frames.map(|stack| &sites[stacks[stack.index()].site.index()]);
    let mut chain: Vec<_> =
        frames.map(|it| (it.function.clone(), it.file.clone(), it.line)).collect();
    chain.reverse();
    chain.dedup();
    let wait = own.waits.iter().find(|wait| Some(wait.start.time) == at);
    let step = own.moves.iter().find(|step| Some(step.from.time) == at);
    Ok(Some(Activity {
        id: id.to_string(),
        name: own.name(),
        statement: statement(subject, task.label)?,
        created: task.created.into(),
        start: start_of(&task),
        end: task.end().map(Point::from),
        executing: task.time_in(model::TaskState::Executing),
        blocked: own.waits.iter().fold(0, |sum, it| sum.saturating_add(it.end - it.start.time)),
        moves: own.moves.len(),
        bytes: own.moves.iter().fold(0, |sum, step| sum.saturating_add(step.bytes())),
        parent: kin(subject, task.parent)?,
        finish: finish(subject, &task)?,
        chain,
        wait: wait.map(|wait| blocked(subject, wait)).transpose()?,
        transfer: step.map(|step| transfer(subject, step)).transpose()?,
    }))
}
