//! Puts each task together, finds when its runs were eligible, and writes it with its links.

use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{Link, LinkKind, Misuse, Point, Task, TaskId, TaskRun, Time};
use weftline_spool::nest::Ending;

use super::activities::Diarist;
use super::census::Census;
use super::facts::{Event, What};
use super::rows::Rows;
use super::scopes::Scopes;
use super::{Clocks, Number, SLACK, cycles, task_id};
use crate::sorter::Sorted;
use crate::{Result, TraceWriter};

struct Biographer<'a> {
    rows: &'a Rows,
    clocks: &'a Clocks,
    writer: &'a mut TraceWriter,
    misuse: &'a mut Misuse,
    task: Task,
    /// What the current task's next run waits for.
    inputs: Vec<Number>,
    wakes: Vec<(Point, Number)>,
    /// Every dependency, as the input and the task.
    edges: Vec<(Number, Number)>,
    /// Whether any dependency was not met, without which there is no cycle.
    unmet: bool,
}

pub fn write(
    (mut events, mut diarist): (Sorted, Diarist),
    census: &Census,
    rows: &Rows,
    scopes: &Scopes,
    clocks: &Clocks,
    writer: &mut TraceWriter,
    misuse: &mut Misuse,
) -> Result<()> {
    let (task, inputs, wakes, edges) = Default::default();
    let mut biographer =
        Biographer { rows, clocks, writer, misuse, task, inputs, wakes, edges, unmet: false };
    events.next_group();
    let (mut next, mut life, mut next_wait) = (events.next(Event::read)?, Vec::new(), 0);
    while let Some((task, _)) = next {
        life.clear();
        while let Some((_, event)) = next.filter(|(other, _)| *other == task) {
            life.push(event);
            next = events.next(Event::read)?;
        }
        life.sort_by_key(|event| event.at.time);
        biographer.task.label = census.tag(task).label;
        biographer.write(task, &life, scopes.waits_from(&mut next_wait, task))?;
        diarist.write(&biographer.task, biographer.writer)?;
    }
    if biographer.unmet {
        biographer.misuse.cyclic = cycles::count_members(&biographer.edges);
    }
    Ok(())
}

impl Biographer<'_> {
    /// `waits` are its joins, each with when it ended and when it could have.
    fn write(
        &mut self,
        number: Number,
        life: &[Event],
        waits: impl Iterator<Item = (Time, Time)>,
    ) -> Result<()> {
        let (row, mut waits) = (&self.rows[number], waits.peekable());
        let created = life.iter().find(|event| matches!(event.what, What::Created));
        let task = &mut self.task;
        (task.id, task.parent) = (TaskId(number.into()), task_id(row.parent.load(Relaxed)));
        (task.depth, task.scope) =
            (row.depth.load(Relaxed), task_id(row.scope.load(Relaxed)).map(|id| id.0));
        (task.completed, task.finished) = (false, None);
        // Another core may have seen its start a moment sooner.
        let created = Point { time: life[0].at.time, ..created.unwrap_or(&life[0]).at };
        task.created = self.clocks.point(created);
        task.runs.clear();

        // When it last ran, and whether it has been eligible since unless something held it back.
        let (mut since, mut ready) = (created.time, true);
        for &Event { at, what } in life {
            match what {
                What::Created => {}
                What::Depends { input } => self.inputs.push(input),
                What::Woken { by } => self.wakes.push((at, by)),
                What::Finished if self.task.completed => {}
                What::Finished => {
                    (self.task.completed, self.task.finished) = (true, Some(self.clocks.point(at)));
                }
                What::Ran { length, ending, resumed } => {
                    let again = !resumed && !self.task.runs.is_empty();
                    self.misuse.repeated +=
                        u64::from(again || self.task.completed || at.time + SLACK < since);
                    let mut cause = self.link_causes(number, Some(at))?;
                    while let Some((_, possible)) = waits.next_if(|&(left, _)| left <= at.time) {
                        cause = cause.max((possible > 0).then_some(possible));
                    }
                    let eligible =
                        cause.or(ready.then_some(since)).unwrap_or(at.time).max(since).min(at.time);
                    let [eligible, start, end] = [eligible, at.time, at.time + length]
                        .map(|time| self.clocks.local(at.track, time));
                    self.task.runs.push(TaskRun { track: at.track, eligible, start, end });
                    self.task.completed |= ending == Ending::Stopped;
                    (since, ready) = (at.time + length, ending == Ending::Yielded);
                }
            }
        }
        self.wakes.clear();
        if self.task.completed {
            self.inputs.clear();
        } else {
            self.misuse.unended += 1;
            self.link_causes(number, None)?;
        }
        self.writer.add_task(&self.task)
    }

    /// Writes the links to a run, or to one that never came. Returns when they let it begin.
    #[inline]
    fn link_causes(&mut self, task: Number, run: Option<Point>) -> Result<Option<Time>> {
        if self.inputs.is_empty() && self.wakes.is_empty() {
            return Ok(None);
        }
        let (clocks, mut possible) = (self.clocks, self.wakes.first().map(|wake| wake.0.time));
        let link = |kind, from: Option<Point>, cause| Link {
            kind,
            from: from.map(|point| clocks.point(point)),
            to: run.map(|point| clocks.point(point)),
            from_task: task_id(cause),
            to_task: task_id(task),
            ..Link::default()
        };
        for (at, by) in self.wakes.drain(..).filter(|&(_, by)| by != task) {
            self.writer.add_link(&link(LinkKind::Wake, Some(at), by))?;
        }
        self.inputs.sort_unstable();
        self.inputs.dedup();
        for input in self.inputs.drain(..) {
            let end = self.rows[input].end();
            let met = end.zip(run).is_some_and(|(end, run)| end.time <= run.time + SLACK);
            // One that is met only within the slack may still be on a cycle.
            self.unmet |= end.zip(run).is_none_or(|(end, run)| end.time > run.time);
            self.misuse.ignored += u64::from(!met && run.is_some());
            self.edges.push((input, task));
            possible = possible.max(end.filter(|_| met).map(|end| end.time));
            let link = link(LinkKind::Dependency, end, input);
            let to = link.to.or(end.is_none().then_some(self.task.created));
            self.writer.add_link(&Link { to, ..link })?;
        }
        Ok(possible)
    }
}
