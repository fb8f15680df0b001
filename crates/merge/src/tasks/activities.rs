//! Puts each activity's moves and waits together. One lasts until the task's next run.

use weftline_build::tasks::TaskSource;
use weftline_model::{
    Activity, KeyId, LabelId, Link, LinkKind, Move, MoveKind, Payload, Point, Task, TrackId, Wait,
};
use weftline_spool::record::{ActivityStep, Record};

use super::{Number, Numbering};
use crate::catalogue::{Catalogue, Recorded};
use weftline_store::sort::{Input, Put};
use weftline_store::sort::{Sink, Sorted};
use weftline_store::{Result, TraceWriter};

/// Follows the codes of an [`ActivityStep`].
const CARGO: u32 = 4;

/// What a thread saw of an activity, at its host's time.
#[derive(Clone, Copy)]
pub struct Step {
    at: Point,
    code: u32,
    /// A label and whether it only fetches; or a number and a chain; or a key plus 1, a size and a digest.
    values: [u64; 3],
}

impl Step {
    pub fn of(record: &Record, at: Point, process: &Recorded) -> Option<Self> {
        let (code, values) = match *record {
            Record::ActivityStep(ActivityStep {
                step: ActivityStep::BORN, label, chain, ..
            }) => (ActivityStep::BORN, [label.into(), chain, 0]),
            Record::ActivityStep(ActivityStep { step: step @ ..CARGO, label, .. }) => (
                step,
                [process.tag(label).label.0.into(), process.fetches.contains(&label).into(), 0],
            ),
            Record::Payload(payload) => {
                let key = process.keys.get(&payload.key).map_or(0, |(key, _)| u64::from(key.0) + 1);
                (CARGO, [key, payload.bytes, payload.digest])
            }
            _ => return None,
        };
        Some(Self { at, code, values })
    }

    pub fn push(self, task: Number, sink: &mut Sink) -> Result<()> {
        sink.push([0; 3], task.into(), |out| {
            out.numbers([self.at.track.0.into(), self.at.time, self.code.into()]);
            out.numbers(self.values);
        })
    }

    fn read(task: u64, mut input: Input) -> Result<(u64, Self)> {
        let ([track, time, code], values) = (input.numbers()?, input.numbers()?);
        let at = Point { track: TrackId(track as u32), time };
        Ok((task, Self { at, code: code as u32, values }))
    }
}

pub struct ActivityBuilder<'a> {
    numbering: &'a Numbering,
    catalogue: &'a Catalogue<'a>,
    steps: Sorted,
    next: Option<(u64, Step)>,
}

impl TaskSource for ActivityBuilder<'_> {
    #[inline]
    fn label(&self, task: Number) -> LabelId {
        self.numbering.tag(task).label
    }

    /// Writes the activity that a task is, if it is one. Tasks come in order.
    #[inline]
    fn written(&mut self, task: &Task, writer: &mut TraceWriter) -> Result<()> {
        let mut own = Vec::new();
        while let Some((id, step)) = self.next.filter(|(id, _)| *id <= task.id.0) {
            own.extend((id == task.id.0).then_some(step));
            self.next = self.steps.next(Step::read)?;
        }
        if own.is_empty() {
            return Ok(());
        }
        let activity = self.activity(task, own, writer);
        for step in &activity.moves {
            writer.add_link(&Link {
                kind: LinkKind::Move,
                from: Some(step.from),
                to: step.to,
                bytes: step.bytes(),
                region: Some(writer.definitions.labels()[step.label.index()].region),
                from_task: if step.kind == MoveKind::Spawn { task.parent } else { Some(task.id) },
                to_task: Some(task.id),
                ..Link::default()
            })?;
        }
        writer.add_activity(&activity)
    }
}

impl<'a> ActivityBuilder<'a> {
    pub fn new(
        mut steps: Sorted,
        numbering: &'a Numbering,
        catalogue: &'a Catalogue,
    ) -> Result<Self> {
        steps.next_group();
        Ok(Self { numbering, catalogue, next: steps.next(Step::read)?, steps })
    }

    fn activity(&self, task: &Task, mut steps: Vec<Step>, writer: &TraceWriter) -> Activity {
        let (definitions, geography) = (&writer.definitions, &self.catalogue.geography);
        let in_trace = |track, time| definitions.correction(track).apply(time);
        let process = |point: Point| definitions.tracks[point.track.index()].process;
        let last = task.runs.last().map(|run| Point { track: run.track, time: run.end });
        let first = task.runs.first().map(|run| Point { track: run.track, time: run.start });
        let mut activity = Activity {
            task: task.id,
            place: definitions.processes[process(task.created).index()].number,
            created: task.created,
            last: last.unwrap_or(task.created),
            ..Activity::default()
        };
        let (kind, label, from) = (MoveKind::Spawn, task.label, task.created);
        activity.moves.push(Move { kind, label, from, to: first, payloads: Vec::new() });

        steps.sort_by_key(|step| (in_trace(step.at.track, step.at.time), step.code == CARGO));
        // Each step but a birth ends a run, so no two lead to the same one.
        let (mut visits, mut next) = (Vec::new(), 0);
        for Step { at, code, values: [value, second, third] } in steps {
            let label = LabelId(value as u32);
            let mut resumed = || {
                let (time, later) = (in_trace(at.track, at.time), task.runs.get(next + 1..)?);
                next += 1 + later.partition_point(|run| in_trace(run.track, run.start) < time);
                task.runs.get(next).map(|run| Point { track: run.track, time: run.start })
            };
            let (kind, label) = match code {
                ActivityStep::BORN => {
                    (activity.number, activity.chain) =
                        (value as u32, geography.chains.get(&second).copied());
                    continue;
                }
                ActivityStep::WAIT => {
                    let end =
                        resumed().map_or(definitions.tracks[at.track.index()].end, |it| it.time);
                    activity.waits.push(Wait { label, start: at, end: end.max(at.time) });
                    continue;
                }
                ActivityStep::DEPART => {
                    visits.push(label);
                    (if second != 0 { MoveKind::Fetch } else { MoveKind::Visit }, label)
                }
                ActivityStep::RETURN => (MoveKind::Return, visits.pop().unwrap_or(task.label)),
                _ => {
                    let variable = value.checked_sub(1).map(|key| KeyId(key as u32));
                    if let Some(latest) = activity.moves.last_mut() {
                        latest.payloads.push(Payload { variable, bytes: second, digest: third });
                    }
                    continue;
                }
            };
            activity.moves.push(Move {
                kind,
                label,
                from: at,
                to: resumed(),
                payloads: Vec::new(),
            });
        }
        if activity.moves[0].payloads.is_empty()
            && first.is_none_or(|to| process(to) == process(from))
        {
            activity.moves.remove(0);
        }
        // One that never ended may be waiting still.
        if let Some(wait) = activity.waits.last().filter(|_| !task.completed)
            && (wait.start.track, wait.start.time) == (activity.last.track, activity.last.time)
        {
            activity.last.time = wait.end;
        }
        activity
    }
}
