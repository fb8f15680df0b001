//! Puts each task together, finds when its runs were eligible, and writes it with its links.

use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{Ending, Link, LinkKind, Misuse, Point, Task, TaskRun, Time};
use weftline_store::sort::Sorted;
use weftline_store::{Result, TraceWriter};

use super::events::TaskEvent;
use super::rows::Rows;
use super::scopes::Scopes;
use super::{Clocks, Number, SLACK, TaskSource, cycles};

struct TaskBuilder<'a, Source> {
    source: &'a mut Source,
    rows: &'a Rows,
    clocks: &'a Clocks,
    writer: &'a mut TraceWriter,
    misuse: &'a mut Misuse,
    task: Task,
    /// TaskEvent the current task's next run waits for.
    inputs: Vec<Number>,
    wakes: Vec<(Point, Number)>,
    /// Every dependency, as the input and the task.
    edges: Vec<(Number, Number)>,
    /// Whether any dependency was not met, without which there is no cycle.
    unmet: bool,
}

pub fn write(
    mut events: Sorted,
    source: &mut impl TaskSource,
    rows: &Rows,
    scopes: &Scopes,
    clocks: &Clocks,
    writer: &mut TraceWriter,
    misuse: &mut Misuse,
) -> Result<()> {
    let (task, inputs, wakes, edges) = Default::default();
    let mut builder = TaskBuilder {
        source,
        rows,
        clocks,
        writer,
        misuse,
        task,
        inputs,
        wakes,
        edges,
        unmet: false,
    };
    events.next_group();
    let (mut next, mut life, mut next_wait) = (events.next(TaskEvent::read)?, Vec::new(), 0);
    while let Some((task, _)) = next {
        life.clear();
        while let Some((_, event)) = next.filter(|(other, _)| *other == task) {
            life.push(event);
            next = events.next(TaskEvent::read)?;
        }
        life.sort_by_key(|(at, _)| at.time);
        builder.write(task, &life, scopes.waits_from(&mut next_wait, task))?;
        builder.source.written(&builder.task, builder.writer)?;
    }
    if builder.unmet {
        builder.misuse.cyclic += cycles::count_members(&builder.edges);
    }
    Ok(())
}

impl<Source: TaskSource> TaskBuilder<'_, Source> {
    /// `waits` are its joins, each with when it ended and when it could have.
    fn write(
        &mut self,
        number: Number,
        life: &[(Point, TaskEvent)],
        waits: impl Iterator<Item = (Time, Time)>,
    ) -> Result<()> {
        let (row, mut waits) = (&self.rows[number], waits.peekable());
        let created = life.iter().find(|(_, event)| matches!(event, TaskEvent::Created));
        let (task, source) = (&mut self.task, &*self.source);
        let [parent, scope] =
            [&row.parent, &row.scope].map(|it| Some(it.load(Relaxed)).filter(|&it| it != 0));
        (task.id, task.label) = (source.id(number), source.label(number));
        (task.parent, task.scope) = (parent.map(|it| source.id(it)), scope.map(u64::from));
        task.depth = row.depth.load(Relaxed);
        (task.completed, task.finished) = (false, None);
        // Another core may have seen its start a moment sooner.
        let ((first, _), (created, _)) = (life[0], *created.unwrap_or(&life[0]));
        let created = Point { time: first.time, ..created };
        task.created = self.clocks.point(created);
        task.runs.clear();

        // When it last ran, and whether it has been eligible since unless something held it back.
        let (mut since, mut ready) = (created.time, true);
        for &(at, event) in life {
            match event {
                TaskEvent::Created => {}
                TaskEvent::Depends { input } => self.inputs.push(input),
                TaskEvent::Woken { by } => self.wakes.push((at, by)),
                TaskEvent::Finished if self.task.completed => {}
                TaskEvent::Finished => {
                    (self.task.completed, self.task.finished) = (true, Some(self.clocks.point(at)));
                }
                TaskEvent::Ran { length, ending, resumed } => {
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
                    // APEX writes a yield as it does an end, so a last run that is cut short counts.
                    self.task.completed =
                        ending == Ending::Stopped || (self.task.completed && ending != Ending::Cut);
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
        let task_id = |task: Number| (task != 0).then(|| self.source.id(task));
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
