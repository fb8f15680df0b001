//! How a task is stored. Each is coded against the one before it in its leaf.
//!
//! ```text
//! task:  flags | those of id, parent, depth, label, scope, track that changed | time created |
//!        if irregular: runs << 2 | finished << 1 | completed |  run… |  if finished: track, time
//! run:   length << 3 | moved << 2 | when it was eligible | if moved: track |
//!        if that is OTHER_TIME: eligible | start
//! ```
//!
//! Times are differences from the time before. An optional number that changed is 0 for none, and
//! else 1 followed by a difference.

use weftline_model::{LabelId, Point, Task, TaskId, TaskRun, Time, TrackId};

use crate::file::block::Kind;
use crate::file::bytes::{Input, Put};
use crate::series::bounds::Bounds;
use crate::series::{Encode, Item};
use crate::{Result, Trace};

const ID: u64 = 1;
const PARENT: u64 = 2;
const DEPTH: u64 = 4;
const LABEL: u64 = 8;
const SCOPE: u64 = 16;
const TRACK: u64 = 32;
/// It is not one that ran once and so was completed.
const IRREGULAR: u64 = 64;
const REGULAR_SHAPE: u64 = 1 << 2 | 1;

const AT_ONCE: u64 = 0;
const AT_START: u64 = 1;
const OTHER_TIME: u64 = 2;
const MOVED: u64 = 4;

/// What the last task had.
#[derive(Default)]
pub struct Last {
    id: u64,
    parent: Option<u64>,
    depth: u32,
    label: LabelId,
    scope: Option<u64>,
    created: Point,
    runner: TrackId,
}

fn put_optional(out: &mut Vec<u8>, value: Option<u64>, base: u64) {
    out.number(value.is_some().into());
    value.inspect(|&value| out.difference(value, base));
}

fn take_optional(input: &mut Input, base: u64) -> Result<Option<u64>> {
    (input.number()? != 0).then(|| input.difference(base)).transpose()
}

impl Encode for Task {
    fn encode(&self, last: &mut Last, out: &mut Vec<u8>) {
        let Self { id: TaskId(id), depth, label, scope, created, .. } = *self;
        let parent = self.parent.map(|parent| parent.0);
        let shape = (self.runs.len() as u64) << 2
            | u64::from(self.finished.is_some()) << 1
            | u64::from(self.completed);
        let changes = [
            (id != last.id.wrapping_add(1), ID),
            (parent != last.parent, PARENT),
            (depth != last.depth, DEPTH),
            (label != last.label, LABEL),
            (scope != last.scope, SCOPE),
            (created.track != last.created.track, TRACK),
            (shape != REGULAR_SHAPE, IRREGULAR),
        ];
        let flags: u64 = changes.iter().map(|&(changed, flag)| u64::from(changed) * flag).sum();
        out.number(flags);
        for (_, flag) in changes.into_iter().filter(|change| change.0) {
            match flag {
                ID => out.difference(id, last.id),
                PARENT => put_optional(out, parent, id),
                DEPTH => out.difference(depth.into(), last.depth.into()),
                LABEL => out.number(label.0.into()),
                SCOPE => put_optional(out, scope, last.scope.unwrap_or(0)),
                TRACK => out.number(created.track.0.into()),
                _ => {}
            }
        }
        out.difference(created.time, last.created.time);
        if flags & IRREGULAR != 0 {
            out.number(shape);
        }
        *last = Last { id, parent, depth, label, scope, created, runner: last.runner };

        let mut now = created.time;
        for &TaskRun { track, eligible, start, end } in &self.runs {
            let moved = std::mem::replace(&mut last.runner, track) != track;
            let when = match eligible {
                _ if eligible == now => AT_ONCE,
                _ if eligible == start => AT_START,
                _ => OTHER_TIME,
            };
            out.number(end.saturating_sub(start) << 3 | (u64::from(moved) * MOVED) | when);
            if moved {
                out.number(track.0.into());
            }
            if when == OTHER_TIME {
                out.difference(eligible, std::mem::replace(&mut now, eligible));
            }
            out.difference(start, now);
            now = end.max(start);
        }
        if let Some(finished) = self.finished {
            out.number(finished.track.0.into());
            out.difference(finished.time, now);
        }
    }
}

#[inline(always)]
fn decode(input: &mut Input, last: &mut Last, trace: &Trace, task: &mut Task) -> Result<()> {
    let (rows, flags) = (trace.rows(), input.number()?);
    last.id = if flags & ID != 0 { input.difference(last.id)? } else { last.id.wrapping_add(1) };
    if flags & PARENT != 0 {
        last.parent = take_optional(input, last.id)?;
    }
    if flags & DEPTH != 0 {
        last.depth = input.difference(last.depth.into())? as u32;
    }
    // One that never changed is row 0, which must exist too.
    let mut row = |flag, same: u32, rows| match flags & flag {
        0 => crate::file::bytes::row::<u32>(same.into(), rows),
        _ => input.row(rows),
    };
    last.label = LabelId(row(LABEL, last.label.0, rows.labels)?);
    if flags & SCOPE != 0 {
        last.scope = take_optional(input, last.scope.unwrap_or(0))?;
    }
    if flags & TRACK != 0 {
        last.created.track = input.row(rows.tracks)?;
    }
    // So must the first track.
    crate::file::bytes::row::<u32>(0, rows.tracks)?;
    last.created.time = input.difference(last.created.time)?;
    let shape = if flags & IRREGULAR != 0 { input.number()? } else { REGULAR_SHAPE };

    last.begin(task, shape & 1 != 0);
    let mut now = last.created.time;
    for _ in 0..shape >> 2 {
        let head = input.number()?;
        if head & MOVED != 0 {
            last.runner = input.row(rows.tracks)?;
        }
        if head & 3 == OTHER_TIME {
            now = input.difference(now)?;
        }
        let start = input.difference(now)?;
        let eligible = if head & 3 == AT_START { start } else { now };
        now = start.saturating_add(head >> 3);
        task.runs.push(TaskRun { track: last.runner, eligible, start, end: now });
    }
    if shape & 2 != 0 {
        task.finished =
            Some(Point { track: input.row(rows.tracks)?, time: input.difference(now)? });
    }
    Ok(())
}

impl Last {
    #[inline(always)]
    fn begin(&self, task: &mut Task, completed: bool) {
        (task.id, task.parent, task.depth) = (TaskId(self.id), self.parent.map(TaskId), self.depth);
        (task.label, task.scope, task.created) = (self.label, self.scope, self.created);
        (task.completed, task.finished) = (completed, None);
        task.runs.clear();
    }

    /// Reads the next task in place of another.
    #[inline(always)]
    pub fn read(&mut self, input: &mut Input, trace: &Trace, task: &mut Task) -> Result<()> {
        decode(input, self, trace, task)?;
        if trace.has_one_clock() {
            return Ok(());
        }
        let correct = |track, time: &mut Time| {
            *time = trace.corrected(track, *time)?;
            Result::Ok(())
        };
        for point in [&mut task.created].into_iter().chain(&mut task.finished) {
            correct(point.track, &mut point.time)?;
        }
        for TaskRun { track, eligible, start, end } in &mut task.runs {
            [eligible, start, end].into_iter().try_for_each(|time| correct(*track, time))?;
        }
        Ok(())
    }
}

impl Item for Task {
    const KIND: Kind = Kind::Tasks;
    type Base = Last;
    type Digest = Bounds<2>;

    fn decode(input: &mut Input, last: &mut Last, trace: &Trace) -> Result<Self> {
        let mut task = Self::default();
        last.read(input, trace, &mut task).map(|()| task)
    }

    fn keys(&self) -> (u64, u64) {
        (self.id.0, self.id.0)
    }

    fn digest(&self) -> Bounds<2> {
        Bounds::of([self.parent.map(|parent| parent.0), self.scope])
    }
}
