//! The span at a point on the timeline, with its messages and collectives.

use weftline_model::{self as model, Category, LinkKind, SyncKind, TaskId, Time, TrackId};
use weftline_store::{Activity, Found, Trace};

use super::entry::Entry;
use super::links::Link;
use super::syncs::Sync;
use super::tiles::MAX_LANES;
use super::wait::Wait;
use super::{MAX_TIME, Subject};
use crate::refusal::{Refusal, at_most};

const MAX_LINKS: usize = 200;
const MAX_SYNCS: usize = 8;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    track: u32,
    /// Without it, the deepest lane that has a span there.
    lane: Option<u32>,
    time: Time,
    #[serde(default)]
    tolerance: Time,
    /// With it, the run of this task that begins at `time`, in whatever lane.
    task: Option<u64>,
}

replies! {
    pub struct Span {
        track: u32,
        lane: u32,
        start: Time,
        end: Time,
        /// False if it was never left.
        finished: bool,
        entry: Entry,
        /// The id of the task that it is a run of, or lies in.
        task: Option<String>,
        /// Of a waiting span that holds others, the time in which its thread did no work.
        idle: Option<Time>,
        /// Those of tasks are left to `api/task`.
        links: Vec<Link>,
        more_links: bool,
        syncs: Vec<Sync>,
        more_syncs: bool,
        wait: Option<Wait>,
    }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Option<Span>, Refusal> {
    let Parameters { track, lane, time, tolerance, task } = parameters;
    at_most("time", time, MAX_TIME)?;
    at_most("tolerance", tolerance, MAX_TIME)?;
    let track = subject.track(track)?;
    if let Some(task) = task {
        let run = run_at(&subject.trace, track, time, TaskId(task))?;
        return run.map(|run| describe(subject, &run)).transpose();
    }
    let depth = subject.trace.tracks()?[track.index()].lanes.min(MAX_LANES);
    for candidate in (0..depth).rev().filter(|&each| lane.is_none_or(|lane| lane == each)) {
        if let Some(span) = subject.trace.span_at(track, candidate, time, tolerance)? {
            return describe(subject, &span).map(Some);
        }
    }
    Ok(None)
}

fn run_at(
    trace: &Trace,
    track: TrackId,
    time: Time,
    task: TaskId,
) -> Result<Option<model::Span>, Refusal> {
    let mut found = Vec::new();
    trace.scan_track(track, time..=time, |activity| {
        if let Activity::Span(span) = activity
            && (span.task, span.start) == (Some(task), time)
        {
            found.push(span);
        }
        Ok(())
    })?;
    Ok(found.into_iter().min_by_key(|span| span.lane))
}

/// A join has its own meeting alone, and nothing of the tasks that ran inside it.
fn relations_of(
    trace: &Trace,
    span: &model::Span,
) -> Result<(Found<model::Link>, Found<model::Sync>), Refusal> {
    let visit = |sync: &model::Sync| {
        let own = sync.members.iter().find(|member| member.track == span.track);
        own.filter(|_| sync.scope.is_some()).map(|member| (member.arrived, member.left))
    };
    let at_end = trace.syncs_of(&model::Span { start: span.end, ..span.clone() }, MAX_SYNCS)?;
    let mut candidates = at_end.items.into_iter();
    if let Some(own) = candidates.find(|sync| visit(sync) == Some((span.start, span.end))) {
        return Ok((Found { items: vec![], more: false }, Found { items: vec![own], more: false }));
    }
    let (mut links, mut syncs) =
        (trace.links_of(span, MAX_LINKS)?, trace.syncs_of(span, MAX_SYNCS)?);
    links.items.retain(|link| {
        let of_tasks = link.from_task.or(link.to_task).is_some();
        !(of_tasks && matches!(link.kind, LinkKind::Dependency | LinkKind::Wake))
    });
    syncs.items.retain(|sync| {
        let inside = |(arrived, left)| span.start <= arrived && left <= span.end;
        sync.kind != SyncKind::TaskGroup && visit(sync).is_none_or(inside)
    });
    Ok((links, syncs))
}

/// `None` if it is all of the span.
fn idle_in(trace: &Trace, span: &model::Span) -> Result<Option<Time>, Refusal> {
    let (regions, profile) = (trace.regions()?, trace.profile(span.track, span.start..=span.end)?);
    let work = profile.regions.iter().filter(|(region, _)| !regions[region.index()].waits);
    let work = work.fold(0, |sum: Time, (_, totals)| sum.saturating_add(totals.exclusive));
    Ok((work > 0).then(|| (span.end - span.start).saturating_sub(work)))
}

fn describe(subject: &Subject, span: &model::Span) -> Result<Span, Refusal> {
    let trace = &subject.trace;
    let entry = Entry::describe(subject, span.label, &span.arguments)?;
    let (links, syncs) = relations_of(trace, span)?;
    // The program's own states hold messages without waiting for them. And where a list is cut
    // short, the latest peer may be missing from it.
    let region = trace.regions()?.get(entry.region as usize);
    let blocks = region.is_some_and(|region| region.waits || region.category != Category::User);
    let tracks = trace.tracks()?;
    let wait = (blocks && !links.more && !syncs.more)
        .then(|| Wait::of(span, &links.items, &syncs.items, tracks));
    let waits = region.is_some_and(|region| region.waits);
    let idle = if waits { idle_in(trace, span)? } else { None };
    // A thread that ran tasks meanwhile was not held up for as long as the other was late.
    let wait = wait.flatten().filter(|wait| idle.is_none_or(|idle| idle >= wait.length(span)));
    let link = |link| Link::describe(subject, link);
    let sync = |sync| Sync::describe(subject, sync, span.track);
    Ok(Span {
        track: span.track.0,
        lane: span.lane,
        start: span.start,
        end: span.end,
        finished: span.finished,
        entry,
        task: span.task.map(|id| id.0.to_string()),
        idle,
        links: links.items.iter().map(link).collect::<Result<_, _>>()?,
        more_links: links.more,
        syncs: syncs.items.iter().map(sync).collect::<Result<_, _>>()?,
        more_syncs: syncs.more && !syncs.items.is_empty(),
        wait,
    })
}
