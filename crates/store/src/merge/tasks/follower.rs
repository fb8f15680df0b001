//! Follows one thread through its tasks and joins.

use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{Arrival, Correction, Misuse, Point, ProcessId, TaskId, Time, TrackId};
use weftline_spool::nest::{Ending, Nest, Run, Stage};
use weftline_spool::record::{ActivityStep, Cargo, Join, Record, TaskCreate, TaskStep};

use super::activities::Step;
use super::census::Block;
use super::facts::{Act, Awaited, Deed, Event, Member, Owner, What};
use super::{Number, Tasks, task_id};
use crate::merge::catalogue::Recorded;
use crate::merge::timebase::Cursor;
use crate::sorter::Inlet;
use crate::{Result, Tag, TrackWriter};

pub struct Follower<'a> {
    pub nest: Nest<Tag>,
    pub misuse: Misuse,
    /// The latest time that it has seen.
    pub latest: Time,
    process: (ProcessId, &'a Recorded<'a>),
    hints: [Block; 2],
    /// Tasks that one owner has just created in a row, which make one deed.
    spawned: Option<(Owner, Deed)>,
    owners: Inlet<'a>,
    teams: Inlet<'a>,
    steps: Inlet<'a>,
    scratch: Vec<Tag>,
    pub scribe: Scribe<'a>,
}

/// Passes on what happens in tasks' lives.
pub struct Scribe<'a> {
    /// Whether the thread ran a task, or was in a team.
    pub runs_tasks: bool,
    track: TrackId,
    correction: &'a Correction,
    tasks: &'a Tasks,
    lives: Inlet<'a>,
}

/// A [`Stage`] that keeps its first failure.
struct Drawing<'a, 'b, 'c> {
    timeline: &'a mut TrackWriter<'b>,
    scribe: &'a mut Scribe<'c>,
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
        let (task, scribe) = (run.task as Number, &mut *self.scribe);
        let (start, end) = (scribe.point(run.start), scribe.point(time));
        if ending == Ending::Stopped {
            scribe.tasks.rows[task].set_end(end);
        }
        scribe.runs_tasks = true;
        let what = What::Ran { length: end.time - start.time, ending, resumed: run.resumed };
        let result = scribe.note(task, run.start, what);
        self.keep(result);
    }
}

impl Scribe<'_> {
    #[inline(always)]
    fn point(&self, time: Time) -> Point {
        Point { track: self.track, time: self.correction.apply(time) }
    }

    #[inline(always)]
    fn note(&mut self, task: Number, time: Time, what: What) -> Result<()> {
        Event { at: self.point(time), what }.push(task, &mut self.lives)
    }
}

impl<'a> Follower<'a> {
    pub fn new(
        tasks: &'a Tasks,
        track: TrackId,
        process: (ProcessId, &'a Recorded<'a>),
        correction: &'a Correction,
    ) -> Self {
        Self {
            nest: Nest::default(),
            misuse: Misuse::default(),
            latest: 0,
            process,
            hints: Default::default(),
            spawned: None,
            owners: tasks.owners.inlet(),
            teams: tasks.teams.inlet(),
            steps: tasks.steps.inlet(),
            scratch: Vec::new(),
            scribe: Scribe {
                runs_tasks: false,
                track,
                correction,
                tasks,
                lives: tasks.lives.inlet(),
            },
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
                    self.scribe.note(task, time, What::Depends { input })?;
                }
            }
            Record::TaskWake(wake) => {
                let (time, by) = (seen(wake.time), self.nest.running() as Number);
                if let Some(task) = self.number(wake.id) {
                    self.scribe.note(task, time, What::Woken { by })?;
                }
            }
            Record::TaskType(retype) => drop(self.number(retype.id)),
            Record::GroupBegin(group) => {
                let time = seen(group.time);
                self.did(time, Act::Grouped)?;
            }
            Record::JoinBegin(join) => {
                let (time, tag) = (seen(join.time), self.process.1.tag(join.label));
                self.draw(timeline, |nest, _, stage| nest.begin_join(tag, time, stage))?;
            }
            Record::Join(join) => {
                let time = seen(join.time);
                self.join(&join, time, timeline)?;
            }
            Record::ActivityStep(ActivityStep { time, id, .. })
            | Record::Cargo(Cargo { time, id, .. }) => {
                let at = Point { track: self.scribe.track, time: seen(time) };
                if let Some((task, step)) =
                    self.number(id).zip(Step::of(record, at, self.process.1))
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
        self.pass_on_spawned()
    }

    #[inline(always)]
    fn draw<T>(
        &mut self,
        timeline: &mut TrackWriter,
        work: impl FnOnce(&mut Nest<Tag>, &mut Vec<Tag>, &mut Drawing) -> T,
    ) -> Result<T> {
        let mut drawing = Drawing { timeline, scribe: &mut self.scribe, result: Ok(()) };
        let done = work(&mut self.nest, &mut self.scratch, &mut drawing);
        drawing.result.map(|()| done)
    }

    /// The id in the trace of a task that this thread creates.
    pub fn id_of(&mut self, create: &TaskCreate) -> Option<TaskId> {
        task_id(self.scribe.tasks.census.number(create.id, &mut self.hints[1])?)
    }

    /// The task that the thread runs.
    pub fn running(&self) -> Option<TaskId> {
        task_id(self.nest.running() as Number)
    }

    /// Counts the misuse if there is no such task.
    #[inline(always)]
    fn number(&mut self, id: u64) -> Option<Number> {
        let number = self.scribe.tasks.census.number(id, &mut self.hints[0]);
        self.misuse.unknown += u64::from(number.is_none());
        number
    }

    fn owner(&self, task: Number) -> Owner {
        if task == 0 { Owner::Thread(self.scribe.track) } else { Owner::Task(task) }
    }

    #[inline]
    fn create(&mut self, create: &TaskCreate, time: Time) -> Result<()> {
        let tasks = self.scribe.tasks;
        let Some(task) = tasks.census.number(create.id, &mut self.hints[1]) else { return Ok(()) };
        let is_for_thread = create.flags & TaskCreate::FOR_THREAD != 0;
        let creator = match create.parent {
            _ if is_for_thread => 0,
            0 => self.nest.owner() as Number,
            parent => self.number(parent).unwrap_or(0),
        };
        if create.flags & TaskCreate::NO_PARENT == 0 {
            tasks.rows[task].parent.store(creator, Relaxed);
        }
        self.scribe.note(task, time, What::Created)?;
        if create.flags & TaskCreate::DETACHED != 0 {
            tasks.rows[task].detached.store(1, Relaxed);
            return Ok(());
        }
        let thread = is_for_thread.then(|| self.process.1.tracks.get(&create.parent)).flatten();
        let owner = thread.map_or(self.owner(creator), |&track| Owner::Thread(track));
        // Another thread, or its task, may join between two of the children that we give it.
        if let Some((same, Deed { act: Act::Spawned { first, count }, .. })) = &mut self.spawned
            && (*same, *first + *count) == (owner, task)
            && (create.parent == 0 || (creator != 0 && u64::from(creator) == self.nest.running()))
        {
            *count += 1;
            return Ok(());
        }
        self.pass_on_spawned()?;
        let (time, act) = (self.scribe.point(time).time, Act::Spawned { first: task, count: 1 });
        self.spawned = Some((owner, Deed { time, act }));
        Ok(())
    }

    fn pass_on_spawned(&mut self) -> Result<()> {
        self.spawned.take().map_or(Ok(()), |(owner, deed)| deed.push(owner, &mut self.owners))
    }

    fn did(&mut self, time: Time, act: Act) -> Result<()> {
        self.pass_on_spawned()?;
        let owner = self.owner(self.nest.owner() as Number);
        Deed { time: self.scribe.point(time).time, act }.push(owner, &mut self.owners)
    }

    #[inline]
    fn step(&mut self, step: &TaskStep, time: Time, timeline: &mut TrackWriter) -> Result<()> {
        let Some(task) = self.number(step.id) else { return Ok(()) };
        let tasks = self.scribe.tasks;
        if let Some(ending) = step.ending() {
            if ending != Ending::Stopped {
                self.pass_on_spawned()?;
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
                let (label, resumed) = (tasks.census.tag(task), step.step == TaskStep::RESUME);
                let carried = tasks.census.carried(task, self.scribe.point(time).time);
                let run = Run { task: task.into(), label, start: time, resumed };
                self.draw(timeline, |nest, _, stage| nest.start(run, carried, stage))
            }
            TaskStep::STOP | TaskStep::FINISH => {
                tasks.rows[task].set_end(self.scribe.point(time));
                self.scribe.note(task, time, What::Finished)
            }
            _ => Ok(()),
        }
    }

    fn join(&mut self, join: &Join, time: Time, timeline: &mut TrackWriter) -> Result<()> {
        let began = match join.label {
            0 => self.draw(timeline, |nest, _, stage| nest.end_join(time, stage))?,
            label => Some((self.process.1.tag(label), time)),
        };
        let Some((Tag { region, .. }, start)) = began else {
            self.misuse.unmatched += 1;
            return Ok(());
        };
        let (Point { track, time: arrived }, left) =
            (self.scribe.point(start), self.scribe.point(time).time);
        let awaited = match join.awaited {
            Join::NOTHING => Awaited::Nothing,
            Join::CHILDREN => Awaited::Children,
            Join::GROUP => Awaited::Group,
            barrier @ Join::TEAM.. => {
                self.scribe.runs_tasks = true;
                self.pass_on_spawned()?;
                let arrival = Arrival { track, arrived, left, ..Arrival::default() };
                let task = self.nest.owner() as Number;
                return Member { barrier, arrival, region, task }
                    .push(self.process.0.0, &mut self.teams);
            }
            id => self.number(id).map_or(Awaited::Nothing, Awaited::Task),
        };
        self.did(time, Act::Joined { awaited, track, region, length: left - arrived })
    }
}
