//! How an activity is stored, and how activities are found.

use std::ops::ControlFlow;

use weftline_model::{Activity, Move, MoveKind, Payload, Point, Task, TaskId, Time, Wait};

use super::{Encode, Item};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put, row};
use crate::{Interval, Result, Trace};

fn put_point(point: Point, base: &mut Time, out: &mut Vec<u8>) {
    out.number(point.track.0.into());
    out.difference(point.time, std::mem::replace(base, point.time));
}

fn point(input: &mut Input, base: &mut Time, trace: &Trace) -> Result<Point> {
    let track = input.row(trace.rows().tracks)?;
    *base = input.difference(*base)?;
    Ok(Point { track, time: trace.corrected(track, *base)? })
}

impl Encode for Activity {
    fn encode(&self, (task, number, time): &mut Self::Base, out: &mut Vec<u8>) {
        out.difference(self.task.0, std::mem::replace(task, self.task.0));
        out.number(self.place.into());
        out.difference(self.number.into(), std::mem::replace(number, self.number.into()));
        out.optionals([self.chain.map(|chain| chain.0.into())]);
        put_point(self.created, time, out);
        let base = &mut { *time };
        out.number(self.moves.len() as u64);
        for Move { kind, label, from, to, payloads } in &self.moves {
            out.numbers([*kind as u64, label.0.into(), to.is_some().into(), payloads.len() as u64]);
            [Some(*from), *to].into_iter().flatten().for_each(|end| put_point(end, base, out));
            for Payload { variable, bytes, digest } in payloads {
                out.numbers([variable.map_or(0, |key| u64::from(key.0) + 1), *bytes, *digest]);
            }
        }
        out.number(self.waits.len() as u64);
        for wait in &self.waits {
            out.number(wait.label.0.into());
            put_point(wait.start, base, out);
            out.difference(wait.end, *base);
        }
        put_point(self.last, base, out);
    }
}

impl Item for Activity {
    const KIND: Kind = Kind::Activities;
    /// The task, the number and the creation of the one before.
    type Base = (u64, u64, Time);
    type Digest = ();

    fn decode(input: &mut Input, base: &mut Self::Base, trace: &Trace) -> Result<Self> {
        let ((task, number, time), rows) = (base, trace.rows());
        *task = input.difference(*task)?;
        let place = input.number()? as u32;
        *number = input.difference(*number)?;
        let [chain] = input.optionals()?;
        let chain = chain.map(|chain| row(chain, rows.stacks)).transpose()?;
        let created = point(input, time, trace)?;
        let (base, mut moves, mut waits) = (&mut { *time }, Vec::new(), Vec::new());
        for _ in 0..input.number()? {
            let [kind, label, arrives, parts] = input.numbers()?;
            let from = point(input, base, trace)?;
            let to = (arrives != 0).then(|| point(input, base, trace)).transpose()?;
            let mut payloads = Vec::new();
            for _ in 0..parts {
                let [key, bytes, digest] = input.numbers()?;
                let variable = key.checked_sub(1).map(|key| row(key, rows.keys)).transpose()?;
                payloads.push(Payload { variable, bytes, digest });
            }
            let (kind, label) = (MoveKind::from_code(kind as u8), row(label, rows.labels)?);
            moves.push(Move { kind, label, from, to, payloads });
        }
        for _ in 0..input.number()? {
            let (label, start) = (input.row(rows.labels)?, point(input, base, trace)?);
            let end = trace.corrected(start.track, input.difference(*base)?)?.max(start.time);
            waits.push(Wait { label, start, end });
        }
        let (task, number, last) = (TaskId(*task), *number as u32, point(input, base, trace)?);
        Ok(Self { task, place, number, created, last, chain, moves, waits })
    }

    fn keys(&self) -> (u64, u64) {
        (self.created.time, self.last.time.max(self.created.time))
    }
}

impl Trace {
    /// Whether it has any activity.
    pub fn has_activities(&self) -> bool {
        self.roots().activities.is_some()
    }

    /// Visits the activities that live in `interval`, by task, until `visit` has had enough.
    pub fn scan_activities(
        &self,
        interval: Interval,
        mut visit: impl FnMut(Activity) -> ControlFlow<()>,
    ) -> Result<()> {
        self.search(self.roots().activities, &interval, |activity| Ok(visit(activity)))
    }

    /// The activity that a task is, if it is one.
    pub fn activity(&self, task: &Task) -> Result<Option<Activity>> {
        let mut found = None;
        self.scan_activities(task.created.time..=task.created.time, |activity| {
            found = Some(activity).filter(|activity| activity.task == task.id);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(found)
    }
}
