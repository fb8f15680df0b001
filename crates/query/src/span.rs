//! The span at a point on the timeline, with its messages and collectives.

use weftline_model::{self as model, TaskId, Time, TrackId};
use weftline_store::{Activity, Trace};

use super::entry::Entry;
use super::links::Link;
use super::relations::Relations;
use super::syncs::Sync;
use super::tiles::MAX_LANES;
use super::wait::Wait;
use super::{MAX_TIME, Subject};
use crate::error::{Result, at_most};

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

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Option<Span>> {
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

fn run_at(trace: &Trace, track: TrackId, time: Time, task: TaskId) -> Result<Option<model::Span>> {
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

fn describe(subject: &Subject, span: &model::Span) -> Result<Span> {
    let trace = &subject.trace;
    let entry = Entry::describe(subject, span.label, &span.arguments)?;
    let Relations { links, syncs, idle, wait } = Relations::of(trace, trace, span)?;
    let link = |link| Link::describe(subject, link);
    let sync = |sync| Sync::describe(subject, sync, Some(span.track));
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
        more_syncs: syncs.more,
        wait,
    })
}
