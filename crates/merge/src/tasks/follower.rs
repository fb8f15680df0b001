//! Follows one thread through its tasks and joins.

use weftline_build::tasks::{Action, Awaited, Owner, TaskEvent, TaskLog};
use weftline_model::{
    Arrival, Correction, Misuse, Point, ProcessId, SyncKind, TaskId, Time, TrackId,
};
use weftline_spool::nest::{Ending, Nest, Run, Stage};
use weftline_spool::probe;
use weftline_spool::record::{ActivityStep, Join, Payload, Record, TaskCreate, TaskStep};

use super::activities::Step;
use super::numbering::Block;
use super::{Number, Tasks, task_id};
use crate::catalogue::{Catalogue, Recorded};
use crate::timebase::Cursor;
use weftline_store::sort::Sink;
use weftline_store::{Result, Tag, TrackWriter};

pub struct Follower<'a> {
    pub nest: Nest<Tag>,
    pub misuse: Misuse,
    /// The latest time that it has seen.
    pub latest: Time,
    process_id: ProcessId,
    process: &'a Recorded<'a>,
    catalogue: &'a Catalogue<'a>,
    hints: [Block; 2],
    steps: Sink<'a>,
    scratch: Vec<Tag>,
    pub runs: RunLog<'a>,
}

/// Passes on what happens in tasks' lives.
pub struct RunLog<'a> {
    /// Whether the thread ran a task, or was in a team.
    pub runs_tasks: bool,
    track: TrackId,
    correction: &'a Correction,
    tasks: &'a Tasks,
    log: TaskLog<'a>,
}

/// A [`Stage`] that keeps its first failure.
struct Drawing<'a, 'b, 'c> {
    timeline: &'a mut TrackWriter<'b>,
    runs: &'a mut RunLog<'c>,
    result: Result<()>,
}

impl Drawing<'_, '_, '_> {
    #[inline(always)]
    fn keep<T>(&mut self, result: Result<T>) {
        if let (Err(error), Ok(())) = (result, &self.result) {
            self.result = Err(error);
        }
    }
}

impl Stage<Tag> for Drawing<'_, '_, '_> {
    #[inline]
    fn open(&mut self, tag: Tag, task: u64, resumed: bool, time: Time) {
        self.timeline.set_task(task_id(task as Number));
        let result = self.timeline.enter_piece(tag, time, resumed);
        self.keep(result);
    }

    #[inline]
    fn close(&mut self, tag: Tag, finished: bool, time: Time) {
        if let Some(index) = self.timeline.find(tag) {
            let result = self.timeline.end(index, time, finished);
            self.keep(result);
        }
    }

    #[inline]
    fn ran(&mut self, run: &Run<Tag>, ending: Ending, time: Time) {
        self.timeline.set_task(None);
        let (task, runs) = (run.task as Number, &mut *self.runs);
        let (start, end) = (runs.point(run.start), runs.point(time));
        runs.runs_tasks = true;
        let what = TaskEvent::Ran { length: end.time - start.time, ending, resumed: run.resumed };
        let result = runs.note(task, run.start, what);
        self.keep(result);
    }
}

impl RunLog<'_> {
    #[inline(always)]
    fn point(&self, time: Time) -> Point {
        Point { track: self.track, time: self.correction.apply(time) }
    }

    #[inline(always)]
    fn note(&mut self, task: Number, time: Time, what: TaskEvent) -> Result<()> {
        self.log.event(&self.tasks.rows, task, self.point(time), what)
    }
}

impl<'a> Follower<'a> {
    pub fn new(
        tasks: &'a Tasks,
        track: TrackId,
        process_id: ProcessId,
        catalogue: &'a Catalogue<'a>,
        correction: &'a Correction,
    ) -> Self {
        Self {
            nest: Nest::default(),
            misuse: Misuse::default(),
            latest: 0,
            process_id,
            process: &catalogue.processes[process_id.index()],
            catalogue,
            hints: Default::default(),
            steps: tasks.steps.sink(),
            scratch: Vec::new(),
            runs: RunLog { runs_tasks: false, track, correction, tasks, log: tasks.events.log() },
        }
    }

    /// Returns whether the record is about tasks.
    #[inline]
    pub fn add(
        &mut self,
        record: &Record,
        clock: &mut Cursor,
        timeline: &mut TrackWriter,
    ) -> Result<bool> {
        let mut seen = |ticks| {
            self.latest = self.latest.max(clock.time(ticks)).max(timeline.now());
            self.latest
        };
        match *record {
            Record::TaskCreate(create) => {
                let time = seen(create.time);
                self.create(&create, time)?;
            }
            Record::TaskStep(step) => {
                let time = seen(step.time);
                self.step(&step, time, timeline)?;
            }
            Record::TaskDepend(depend) => {
                let time = seen(depend.time);
                if let Some((task, input)) = self.number(depend.id).zip(self.number(depend.input)) {
                    self.runs.note(task, time, TaskEvent::Depends { input })?;
                }
            }
            Record::TaskWake(wake) => {
                let (time, by) = (seen(wake.time), self.nest.running() as Number);
                if let Some(task) = self.number(wake.id) {
                    self.runs.note(task, time, TaskEvent::Woken { by })?;
                }
            }
            Record::TaskType(retype) => drop(self.number(retype.id)),
            Record::GroupBegin(group) => {
                let time = seen(group.time);
                self.did(time, Action::Grouped)?;
            }
            Record::JoinBegin(join) => {
                let (time, tag) = (seen(join.time), self.process.tag(join.label));
                self.draw(timeline, |nest, _, stage| nest.begin_join(tag, time, stage))?;
            }
            Record::Join(join) => {
                let time = seen(join.time);
                self.join(&join, time, timeline)?;
            }
            Record::ActivityStep(ActivityStep { time, id, .. })
            | Record::Payload(Payload { time, id, .. }) => {
                let at = Point { track: self.runs.track, time: seen(time) };
                if let Some((task, step)) = self.number(id).zip(Step::of(record, at, self.process))
                {
                    step.push(task, &mut self.steps)?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Ends the run, since what follows is lost or there is no more.
    pub fn break_off(&mut self, time: Time, timeline: &mut TrackWriter) -> Result<()> {
        self.latest = self.latest.max(time);
        let time = self.latest;
        self.draw(timeline, |nest, _, stage| nest.abandon(time, stage))?;
        self.runs.log.flush()
    }

    #[inline(always)]
    fn draw<T>(
        &mut self,
        timeline: &mut TrackWriter,
        work: impl FnOnce(&mut Nest<Tag>, &mut Vec<Tag>, &mut Drawing) -> T,
    ) -> Result<T> {
        let mut drawing = Drawing { timeline, runs: &mut self.runs, result: Ok(()) };
        let done = work(&mut self.nest, &mut self.scratch, &mut drawing);
        drawing.result.map(|()| done)
    }

    /// The id in the trace of a task that this thread creates.
    pub fn id_of(&mut self, create: &TaskCreate) -> Option<TaskId> {
        task_id(self.runs.tasks.numbering.number(create.id, &mut self.hints[1])?)
    }

    /// The task that the thread runs.
    pub fn running(&self) -> Option<TaskId> {
        task_id(self.nest.running() as Number)
    }

    /// Counts the misuse if there is no such task.
    #[inline(always)]
    fn number(&mut self, id: u64) -> Option<Number> {
        let number = self.runs.tasks.numbering.number(id, &mut self.hints[0]);
        self.misuse.unknown += u64::from(number.is_none());
        number
    }

    fn owner(&self, task: Number) -> Owner {
        if task == 0 { Owner::Thread(self.runs.track) } else { Owner::Task(task) }
    }

    #[inline]
    fn create(&mut self, create: &TaskCreate, time: Time) -> Result<()> {
        let tasks = self.runs.tasks;
        let Some(task) = tasks.numbering.number(create.id, &mut self.hints[1]) else {
            return Ok(());
        };
        let is_for_thread = create.flags & TaskCreate::FOR_THREAD != 0;
        let creator = match create.parent {
            _ if is_for_thread => 0,
            0 => self.nest.owner() as Number,
            parent => self.number(parent).unwrap_or(0),
        };
        if create.flags & TaskCreate::NO_PARENT == 0 {
            tasks.rows.set_parent(task, creator);
        }
        self.runs.note(task, time, TaskEvent::Created)?;
        if create.flags & TaskCreate::DETACHED != 0 {
            tasks.rows.detach(task);
            return Ok(());
        }
        let thread = is_for_thread.then(|| self.process.tracks.get(&create.parent)).flatten();
        let owner = thread.map_or(self.owner(creator), |&track| Owner::Thread(track));
        // Another thread, or its task, may join between two of the children that we give it.
        let is_own =
            create.parent == 0 || (creator != 0 && u64::from(creator) == self.nest.running());
        self.runs.log.spawned(owner, task, self.runs.point(time).time, is_own)
    }

    fn did(&mut self, time: Time, action: Action) -> Result<()> {
        let owner = self.owner(self.nest.owner() as Number);
        self.runs.log.act(owner, self.runs.point(time).time, action)
    }

    #[inline]
    fn step(&mut self, step: &TaskStep, time: Time, timeline: &mut TrackWriter) -> Result<()> {
        let Some(task) = self.number(step.id) else { return Ok(()) };
        let tasks = self.runs.tasks;
        if let Some(ending) = step.ending() {
            if ending != Ending::Stopped {
                self.runs.log.flush()?;
            }
            if self.draw(timeline, |nest, spans, stage| {
                nest.end(task.into(), ending, time, spans, stage)
            })? {
                return Ok(());
            }
            self.misuse.unmatched += 1;
        }
        match step.step {
            TaskStep::START | TaskStep::RESUME => {
                let (label, resumed) = (tasks.numbering.tag(task), step.step == TaskStep::RESUME);
                let carried = tasks.numbering.carried(task, self.runs.point(time).time);
                let run = Run { task: task.into(), label, start: time, resumed };
                self.draw(timeline, |nest, _, stage| nest.start(run, carried, stage))
            }
            TaskStep::STOP | TaskStep::FINISH => self.runs.note(task, time, TaskEvent::Finished),
            _ => Ok(()),
        }
    }

    fn join(&mut self, join: &Join, time: Time, timeline: &mut TrackWriter) -> Result<()> {
        let began = match join.label {
            0 => self.draw(timeline, |nest, _, stage| nest.end_join(time, stage))?,
            label => Some((self.process.tag(label), time)),
        };
        let Some((Tag { region, .. }, start)) = began else {
            self.misuse.unmatched += 1;
            return Ok(());
        };
        let (Point { track, time: arrived }, left) =
            (self.runs.point(start), self.runs.point(time).time);
        let awaited = match join.awaited {
            Join::NOTHING => Awaited::Nothing,
            Join::CHILDREN => Awaited::Children,
            Join::GROUP => Awaited::Group,
            barrier @ Join::TEAM.. => {
                self.runs.runs_tasks = true;
                let arrival = Arrival { track, arrived, left, ..Arrival::default() };
                let task = self.nest.owner() as Number;
                return self.runs.log.barrier(
                    self.process_id,
                    [0, barrier],
                    (region, arrival),
                    task,
                );
            }
            id => self.number(id).map_or(Awaited::Nothing, Awaited::Task),
        };
        let kind = match self.catalogue.geography.roles.get(&region) {
            None => SyncKind::TaskGroup,
            Some(probe::Role::Finish) => SyncKind::Finish,
            // An activity's other waits await no task.
            Some(_) => return self.runs.log.flush(),
        };
        self.did(time, Action::Joined { awaited, track, region, kind, length: left - arrived })
    }
}
