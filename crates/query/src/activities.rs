//! The activities of a range, for drawing, and the bytes that move between places.

use std::ops::ControlFlow;

use weftline_model::{self as model, LinkKind, Point, TaskId, Time};
use weftline_store::Trace;

use super::criteria::MAX_COLUMNS;
use super::{MAX_TIME, Subject};
use crate::error::{Result, at_most, bad};
use crate::greatest::Greatest;

/// The longest ones are sent.
pub const MAX_DRAWN: usize = 600;
/// They are sought among this many.
const MAX_READ: u64 = 2_000_000;
/// How many moves are sent of one activity, and of none. The largest are.
const MAX_MOVES: usize = 300;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    start: Time,
    end: Time,
    columns: usize,
}

replies! {
    pub struct Activities {
        /// In the order of their creation.
        drawn: Vec<Drawn>,
        /// How many live in the range.
        count: u64,
        /// Whether there are more than that, which were not looked at.
        more: bool,
        /// Puts, gets and moves whose activity is not known.
        others: Vec<Hop>,
        /// For each column, the bytes that set off in it.
        bytes: Vec<u64>,
    }

    pub struct Drawn {
        id: String,
        /// Such as `0-0`.
        name: String,
        region: u32,
        parent: Option<String>,
        /// When it was created and last seen.
        start: Time,
        end: Time,
        /// Its runs as process, start and end. Those within a column of one another are one.
        busy: Vec<(u32, Time, Time)>,
        /// Its waits as process, start, end and region, but for those much shorter than a column.
        blocked: Vec<(u32, Time, Time, u32)>,
        moves: Vec<Hop>,
    }

    /// Both ends are a process and a time.
    pub struct Hop {
        region: u32,
        from: (u32, Time),
        to: (u32, Time),
        bytes: u64,
    }
}

struct Window<'a> {
    trace: &'a Trace,
    tracks: &'a [model::Track],
    start: Time,
    end: Time,
    /// The length of a column.
    grain: u64,
}

/// Spreads those of one size over the range.
fn scatter(time: Time) -> u64 {
    time.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Window<'_> {
    fn touches(&self, start: Time, end: Time) -> bool {
        start <= self.end && end >= self.start
    }

    fn spot(&self, point: Point) -> (u32, Time) {
        (self.tracks[point.track.index()].process.0, point.time)
    }

    fn offer(
        &self,
        hops: &mut Greatest<(u32, u64), Hop>,
        region: u32,
        ends: [Point; 2],
        bytes: u64,
    ) {
        let [from, to] = ends.map(|end| self.spot(end));
        hops.offer((bytes.max(1024).ilog2(), scatter(from.1)), Hop { region, from, to, bytes });
    }

    fn draw(&self, activity: &model::Activity, task: &model::Task) -> Result<Drawn> {
        let labels = self.trace.labels()?;
        let region = |label: model::LabelId| labels[label.index()].region.0;
        let mut busy: Vec<(u32, Time, Time)> = Vec::new();
        for run in task.runs.iter().filter(|run| self.touches(run.start, run.end)) {
            let process = self.tracks[run.track.index()].process.0;
            // A run between two others may be at another place.
            let near = |it: &&mut (u32, Time, Time)| {
                it.0 == process && run.start.saturating_sub(it.2) < self.grain
            };
            match busy.iter_mut().rev().take(8).find(near) {
                Some(before) => before.2 = before.2.max(run.end),
                None => busy.push((process, run.start, run.end)),
            }
        }
        let waits = activity.waits.iter().filter(|wait| {
            self.touches(wait.start.time, wait.end) && wait.end - wait.start.time >= self.grain / 4
        });
        let mut moves = Greatest::new(MAX_MOVES);
        for step in &activity.moves {
            let (from, to, bytes) = (step.from, step.to.unwrap_or(step.from), step.bytes());
            if self.touches(from.time, to.time) {
                self.offer(&mut moves, region(step.label), [from, to], bytes);
            }
        }
        Ok(Drawn {
            id: task.id.0.to_string(),
            name: activity.name(),
            region: region(task.label),
            parent: task.parent.map(|parent| parent.0.to_string()),
            start: activity.created.time,
            end: activity.last.time,
            busy,
            blocked: waits
                .map(|it| (self.spot(it.start).0, it.start.time, it.end, region(it.label)))
                .collect(),
            moves: moves.items,
        })
    }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Activities> {
    let (trace, Parameters { start, end, columns }) = (&subject.trace, parameters);
    at_most("columns", columns as u64, MAX_COLUMNS as u64)?;
    if start >= end || end > MAX_TIME || columns == 0 {
        return Err(bad("start must lie before end, and there must be a column"));
    }
    let grain = (end - start) / columns as u64;
    let window = Window { trace, tracks: trace.tracks()?, start, end, grain };

    let (mut longest, mut count) = (Greatest::new(MAX_DRAWN), 0);
    trace.scan_activities(start..=end, |activity| {
        let length = activity.last.time.min(end).saturating_sub(activity.created.time.max(start));
        longest.offer((length / (4 * grain + 1), scatter(activity.task.0)), activity);
        count += 1;
        if count < MAX_READ { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let mut activities = longest.items;
    activities.sort_by_key(|activity| activity.task);
    let ids: Vec<TaskId> = activities.iter().map(|activity| activity.task).collect();
    let mut drawn = Vec::new();
    for task in trace.tasks(&ids)? {
        let found = ids.binary_search(&task.id).ok();
        drawn.extend(found.map(|index| window.draw(&activities[index], &task)).transpose()?);
    }
    drawn.sort_by_key(|it| it.start);

    let (mut bytes, mut others) = (vec![0u64; columns], Greatest::new(MAX_MOVES));
    trace.scan_links(start..=end, |link| {
        let crosses = matches!(link.kind, LinkKind::Move | LinkKind::Put | LinkKind::Get);
        let Some(from) = link.from.or(link.to).filter(|_| crosses) else { return Ok(()) };
        if (start..end).contains(&from.time) {
            let column = u128::from(from.time - start) * columns as u128 / u128::from(end - start);
            bytes[column as usize] = bytes[column as usize].saturating_add(link.bytes);
        }
        if let Some(region) = link.region.filter(|_| link.to_task.is_none()) {
            window.offer(&mut others, region.0, [from, link.to.unwrap_or(from)], link.bytes);
        }
        Ok(())
    })?;
    Ok(Activities { drawn, count, more: count == MAX_READ, others: others.items, bytes })
}
