//! Follows which task a location runs.
//!
//! In APEX's archives a run is a span with a GUID. In Score-P's, records switch between tasks,
//! each of which has open regions of its own. Those stay open beneath a task that runs within
//! them, and are split only where they would not nest.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use weftline_model::{Point, TaskId, Time};
use weftline_store::sort::Inlet;

use super::catalogue::Entry;
use super::census::{Census, Key, Number};
use super::fields::Fields;
use super::lives::Fact;
use super::reader::Reader;
use super::records::Step;
use super::spans::{Frame, REACH};
use crate::Result;
use crate::otf2::codes::event::*;

/// How many of its open spans a task takes along when it is set aside.
const MAX_SET_ASIDE: usize = 256;

pub struct Follower<'a> {
    facts: Inlet<'a>,
    census: Option<&'a Census>,
    /// Where in it the last task was found, and the last parent.
    hints: [usize; 2],
    /// The task that new spans belong to.
    pub task: Option<Number>,
    /// The task that was switched to, and when.
    run: Option<(Number, Time)>,
    set_aside: FxHashMap<Number, Vec<Entry>>,
    /// For each team that it is in, the spans that were open and the task that ran before.
    teams: Vec<(usize, Option<Number>)>,
}

impl<'a> Follower<'a> {
    pub fn new(facts: Inlet<'a>) -> Self {
        let (set_aside, teams) = Default::default();
        Self { facts, census: None, hints: [0; 2], task: None, run: None, set_aside, teams }
    }
}

impl<'a> Reader<'a> {
    fn census(&mut self) -> Result<&'a Census> {
        let census = self.shared.gathered.tasks.census(self.shared)?;
        Ok(self.follower.census.insert(census))
    }

    pub(super) fn task_id(&self) -> Option<TaskId> {
        Some(self.follower.census?.id(self.follower.task?))
    }

    fn set_task(&mut self, task: Option<Number>) {
        self.follower.task = task;
        self.timeline.set_task(self.task_id());
    }

    fn note(&mut self, task: Number, time: Time, fact: Fact) -> Result<()> {
        self.report.runs_tasks |= matches!(fact, Fact::Ran(..));
        fact.push(task, Point { time, ..self.here() }, &mut self.follower.facts)
    }

    fn by_guid(&mut self, guid: u64, hint: usize) -> Result<Option<Number>> {
        if guid == 0 {
            return Ok(None);
        }
        let key = Key::of_guid(guid, self.place.process, self.shared);
        Ok(self.census()?.number(key, &mut self.follower.hints[hint]))
    }

    /// The task that this event's attributes name.
    pub(super) fn marked_task(&mut self) -> Result<Option<Number>> {
        self.by_guid(self.attributes.marks.task, 0)
    }

    /// Returns whether it may be the task's first run.
    pub(super) fn begin_marked_run(&mut self, task: Number, parent: u64) -> Result<bool> {
        let census = self.census()?;
        let is_first = census.claim(task, self.place.track);
        if is_first && let Some(parent) = self.by_guid(parent, 1)? {
            census.row(task).parent.store(parent.get(), Relaxed);
        }
        self.set_task(Some(task));
        Ok(is_first || self.shared.archive.is_ours())
    }

    /// APEX writes a yield as it does an end, so the last run's end counts.
    pub(super) fn end_marked_run(&mut self, frame: &Frame, finished: bool) -> Result<()> {
        let Some(task) = frame.task else { return Ok(()) };
        self.set_task(self.frames.last().and_then(|frame| frame.task));
        self.note(
            task,
            frame.start,
            Fact::Ran(self.now - frame.start, Some(frame.entry.tag.label)),
        )?;
        self.note(task, self.now, if finished { Fact::Completed } else { Fact::Abandoned })
    }

    pub(super) fn task(&mut self, kind: u8, fields: Fields) -> Step {
        let ((key, _), census) =
            (Key::read(kind, fields, self.place.process, &self.local)?, self.census()?);
        match (kind, census.number(key, &mut self.follower.hints[0])) {
            (OMP_TASK_SWITCH | THREAD_TASK_SWITCH, task) => self.switch(task)?,
            (OMP_TASK_CREATE | THREAD_TASK_CREATE, Some(task)) => {
                census.row(task).parent.store(self.follower.task.map_or(0, Number::get), Relaxed);
                self.note(task, self.now, Fact::Created)?;
            }
            (_, Some(task)) => {
                if self.follower.task == Some(task) {
                    self.end_run()?;
                    let own =
                        self.frames.iter().rev().take_while(|it| it.task == Some(task)).count();
                    self.set_aside(self.frames.len() - own)?;
                    self.set_task(None);
                }
                self.follower.set_aside.remove(&task);
                self.note(task, self.now, Fact::Completed)?;
            }
            (_, None) => {}
        }
        Ok(())
    }

    fn end_run(&mut self) -> Result<()> {
        let Some((task, start)) = self.follower.run.take() else { return Ok(()) };
        let region = self.census()?.row(task).region;
        let label = self.shared.catalogue.regions.get(&region).map(|entry| entry.tag.label);
        self.note(task, start, Fact::Ran(self.now - start, label))
    }

    /// Ends the spans from `depth` on, to go on when their tasks do.
    fn set_aside(&mut self, depth: usize) -> Result<()> {
        while self.frames.len() > depth
            && let Some(frame) = self.frames.pop()
        {
            self.timeline.leave(self.frames.len(), self.now)?;
            let entries = frame.task.map(|task| self.follower.set_aside.entry(task).or_default());
            entries
                .filter(|it| it.len() < MAX_SET_ASIDE)
                .into_iter()
                .for_each(|it| it.push(frame.entry));
        }
        Ok(())
    }

    /// `None` is the team's implicit task.
    fn switch(&mut self, task: Option<Number>) -> Result<()> {
        self.end_run()?;
        let floor = self.follower.teams.last().map_or(0, |team| team.0);
        let open = self.frames.iter().enumerate().skip(floor).rev();
        let own =
            open.take(REACH).find(|(_, frame)| frame.task == task).map(|(index, _)| index + 1);
        if let Some(depth) = own.or(task.is_none().then_some(floor)) {
            self.set_aside(depth)?;
        }
        self.set_task(task);
        let Some(task) = task else { return Ok(()) };
        self.follower.run = Some((task, self.now));
        let census = self.census()?;
        let is_first = census.claim(task, self.place.track);
        // Of a task that comes from another thread, only the outermost span is known.
        let outermost = self.shared.catalogue.regions.get(&census.row(task).region);
        let migrated =
            || outermost.filter(|_| !is_first && own.is_none()).into_iter().copied().collect();
        let entries = self.follower.set_aside.remove(&task).unwrap_or_else(migrated);
        entries.into_iter().rev().try_for_each(|entry| self.resume(entry))
    }

    pub(super) fn begin_team(&mut self) -> Result<()> {
        if self.follower.teams.len() < REACH {
            self.follower.teams.push((self.frames.len(), self.follower.run.map(|run| run.0)));
        }
        if self.follower.run.is_some() { self.switch(None) } else { Ok(()) }
    }

    pub(super) fn end_team(&mut self) -> Result<()> {
        match self.follower.teams.pop() {
            Some((_, task @ Some(_))) => self.switch(task),
            _ => Ok(()),
        }
    }

    pub(super) fn abandon_tasks(&mut self) -> Result<()> {
        self.end_run()?;
        let frames = std::mem::take(&mut self.frames);
        frames.iter().filter(|it| it.is_run).try_for_each(|it| self.end_marked_run(it, false))
    }
}
