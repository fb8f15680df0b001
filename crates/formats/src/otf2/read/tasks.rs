//! Follows which task a location runs.
//!
//! In APEX's archives a run is a span with a GUID. In Score-P's, records switch between tasks,
//! each of which has open regions of its own. Those stay open beneath a task that runs within
//! them, and are split only where they would not nest.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use weftline_build::tasks::{Action, Awaited, Owner, TaskEvent, TaskLog};
use weftline_model::{Arrival, Ending, LabelId, Point, SyncKind, TaskId, Time};

use super::catalogue::{Entry, EntryKind};
use super::fields::Fields;
use super::numbering::{Key, Number, Numbering};
use super::reader::Reader;
use super::records::Step;
use super::spans::{Frame, REACH};
use crate::Result;
use crate::otf2::codes::event::*;

/// How many of its open spans a task takes along when it is set aside.
const MAX_SET_ASIDE: usize = 256;

/// A team that a location is in.
struct Team {
    /// How many spans were open when it began.
    depth: usize,
    /// The task that ran before.
    task: Option<Number>,
    /// Its communicator, and which of that one's teams it is.
    name: u64,
    /// How many of its barriers the location has passed.
    barriers: u64,
}

pub struct Follower<'a> {
    log: TaskLog<'a>,
    numbering: Option<&'a Numbering>,
    /// Where in it the last task was found, and the last parent.
    hints: [usize; 2],
    /// The task that new spans belong to.
    pub task: Option<Number>,
    /// The task that was switched to, and when.
    run: Option<(Number, Time)>,
    set_aside: FxHashMap<Number, Vec<Entry>>,
    /// The innermost last.
    teams: Vec<Team>,
}

impl<'a> Follower<'a> {
    pub fn new(log: TaskLog<'a>) -> Self {
        let (set_aside, teams) = Default::default();
        Self { log, numbering: None, hints: [0; 2], task: None, run: None, set_aside, teams }
    }
}

impl<'a> Reader<'a> {
    fn numbering(&mut self) -> Result<&'a Numbering> {
        let numbering =
            self.shared.gathered.numbering.get_or_try_init(|| Numbering::take(self.shared))?;
        Ok(self.follower.numbering.insert(numbering))
    }

    pub(super) fn task_id(&self) -> Option<TaskId> {
        Some(self.follower.numbering?.id(self.follower.task?))
    }

    fn set_task(&mut self, task: Option<Number>) {
        self.follower.task = task;
        self.timeline.set_task(self.task_id());
    }

    fn note(&mut self, task: Number, time: Time, event: TaskEvent) -> Result<()> {
        let (numbering, at) = (self.numbering()?, Point { time, ..self.here() });
        Ok(self.follower.log.event(&numbering.table, task.get(), at, event)?)
    }

    /// Notes a run that ends now. The first to have a `label` gives the task its type.
    fn note_run(
        &mut self,
        task: Number,
        start: Time,
        ending: Ending,
        label: Option<LabelId>,
    ) -> Result<()> {
        let known = &self.numbering()?.row(task).label;
        label.inspect(|label| _ = known.compare_exchange(0, label.0 + 1, Relaxed, Relaxed));
        self.report.runs_tasks = true;
        self.note(task, start, TaskEvent::Ran { length: self.now - start, ending, resumed: true })
    }

    fn owner(&self, task: Option<Number>) -> Owner {
        task.map_or(Owner::Thread(self.place.track), |task| Owner::Task(task.get()))
    }

    /// Notes the end of a span that waited for tasks, or for a team.
    pub(super) fn end_join(&mut self, frame: &Frame) -> Result<()> {
        let (track, region, owner) =
            (self.place.track, frame.entry.tag.region, self.owner(frame.task));
        let Follower { log, teams, .. } = &mut self.follower;
        let Some(team) = teams.last_mut() else { return Ok(()) };
        if frame.entry.kind == EntryKind::Join {
            let (awaited, kind, length) =
                (Awaited::Children, SyncKind::TaskGroup, self.now - frame.start);
            let joined = Action::Joined { awaited, track, region, kind, length };
            return Ok(log.act(owner, self.now, joined)?);
        }
        team.barriers += 1;
        let arrival = Arrival { track, arrived: frame.start, left: self.now, ..Arrival::default() };
        let barrier = [team.name >> 32, team.name << 32 | team.barriers & u64::from(u32::MAX)];
        Ok(log.barrier(self.place.process, barrier, (region, arrival), 0)?)
    }

    fn by_guid(&mut self, guid: u64, hint: usize) -> Result<Option<Number>> {
        if guid == 0 {
            return Ok(None);
        }
        let key = Key::of_guid(guid, self.place.process, self.shared);
        Ok(self.numbering()?.number(key, &mut self.follower.hints[hint]))
    }

    /// The task that this event's attributes name.
    pub(super) fn marked_task(&mut self) -> Result<Option<Number>> {
        self.by_guid(self.attributes.marks.task, 0)
    }

    /// Returns whether it may be the task's first run.
    pub(super) fn begin_marked_run(
        &mut self,
        task: Number,
        label: LabelId,
        parent: u64,
    ) -> Result<bool> {
        let numbering = self.numbering()?;
        let is_first = numbering.claim(task, self.place.track);
        if is_first {
            numbering.row(task).label.store(label.0 + 1, Relaxed);
            numbering.table.set_parent(task.get(), self.by_guid(parent, 1)?.map_or(0, Number::get));
        }
        // Our own archives state each track's kind.
        self.report.is_worker |= !self.shared.archive.is_ours();
        self.set_task(Some(task));
        // A run under another name is that name's first call.
        let is_renamed = || {
            numbering.row(task).label.load(Relaxed).checked_sub(1).is_some_and(|it| it != label.0)
        };
        Ok(is_first || self.shared.archive.is_ours() || is_renamed())
    }

    /// APEX writes a yield as it does an end, so the last run's end counts.
    pub(super) fn end_marked_run(&mut self, frame: &Frame, finished: bool) -> Result<()> {
        let Some(task) = frame.task else { return Ok(()) };
        self.set_task(self.frames.last().and_then(|frame| frame.task));
        self.note_run(task, frame.start, if finished { Ending::Stopped } else { Ending::Cut }, None)
    }

    pub(super) fn task(&mut self, kind: u8, fields: Fields) -> Step {
        let ((key, _), numbering) =
            (Key::read(kind, fields, self.place.process, &self.local)?, self.numbering()?);
        match (kind, numbering.number(key, &mut self.follower.hints[0])) {
            (OMP_TASK_SWITCH | THREAD_TASK_SWITCH, task) => self.switch(task)?,
            (OMP_TASK_CREATE | THREAD_TASK_CREATE, Some(task)) => {
                let (parent, owner) = (self.follower.task, self.owner(self.follower.task));
                numbering.table.set_parent(task.get(), parent.map_or(0, Number::get));
                self.note(task, self.now, TaskEvent::Created)?;
                self.follower.log.spawned(owner, task.get(), self.now, true)?;
            }
            (_, Some(task)) => {
                if self.follower.task == Some(task) {
                    self.end_run(Ending::Stopped)?;
                    let own =
                        self.frames.iter().rev().take_while(|it| it.task == Some(task)).count();
                    self.set_aside(self.frames.len() - own)?;
                    self.set_task(None);
                } else {
                    self.note(task, self.now, TaskEvent::Finished)?;
                }
                self.follower.set_aside.remove(&task);
            }
            (_, None) => {}
        }
        Ok(())
    }

    fn end_run(&mut self, ending: Ending) -> Result<()> {
        self.follower.log.flush()?;
        let Some((task, start)) = self.follower.run.take() else { return Ok(()) };
        let region = self.numbering()?.row(task).region;
        let label = self.shared.catalogue.regions.get(&region).map(|entry| entry.tag.label);
        self.note_run(task, start, ending, label)
    }

    /// Ends the spans from `depth` on, to go on when their tasks do.
    fn set_aside(&mut self, depth: usize) -> Result<()> {
        while self.frames.len() > depth
            && let Some(frame) = self.frames.pop()
        {
            self.timeline.leave(self.frames.len(), self.now)?;
            let entries = frame.task.map(|task| self.follower.set_aside.entry(task).or_default());
            if let Some(entries) = entries.filter(|it| it.len() < MAX_SET_ASIDE) {
                entries.push(frame.entry);
            }
        }
        Ok(())
    }

    /// `None` is the team's implicit task.
    fn switch(&mut self, task: Option<Number>) -> Result<()> {
        self.end_run(Ending::Suspended)?;
        let floor = self.follower.teams.last().map_or(0, |team| team.depth);
        let open = self.frames.iter().enumerate().skip(floor).rev();
        let own =
            open.take(REACH).find(|(_, frame)| frame.task == task).map(|(index, _)| index + 1);
        if let Some(depth) = own.or(task.is_none().then_some(floor)) {
            self.set_aside(depth)?;
        }
        self.set_task(task);
        let Some(task) = task else { return Ok(()) };
        self.follower.run = Some((task, self.now));
        let numbering = self.numbering()?;
        let is_first = numbering.claim(task, self.place.track);
        // Of a task that comes from another thread, only the outermost span is known.
        let outermost = self.shared.catalogue.regions.get(&numbering.row(task).region);
        let migrated =
            || outermost.filter(|_| !is_first && own.is_none()).into_iter().copied().collect();
        let entries = self.follower.set_aside.remove(&task).unwrap_or_else(migrated);
        entries.into_iter().rev().try_for_each(|entry| self.resume(entry))
    }

    pub(super) fn begin_team(&mut self, communicator: u32, occasion: u64) -> Result<()> {
        if self.follower.teams.len() < REACH {
            let (depth, task) = (self.frames.len(), self.follower.run.map(|(task, _)| task));
            let name = u64::from(communicator) << 32 | occasion & u64::from(u32::MAX);
            self.follower.teams.push(Team { depth, task, name, barriers: 0 });
        }
        if self.follower.run.is_some() { self.switch(None) } else { Ok(()) }
    }

    pub(super) fn end_team(&mut self) -> Result<()> {
        match self.follower.teams.pop() {
            Some(Team { task: task @ Some(_), .. }) => self.switch(task),
            _ => Ok(()),
        }
    }

    pub(super) fn abandon_tasks(&mut self) -> Result<()> {
        self.end_run(Ending::Cut)?;
        let frames = std::mem::take(&mut self.frames);
        frames.iter().filter(|it| it.is_run).try_for_each(|it| self.end_marked_run(it, false))
    }
}
