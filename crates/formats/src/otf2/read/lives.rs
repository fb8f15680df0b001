//! Puts together each task's life from what the locations saw of it.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use weftline_model::{LabelId, Point, Task, TaskRun, Time, TrackId};
use weftline_store::TraceWriter;
use weftline_store::sort::{Inlet, Put, Sorter};

use super::Shared;
use super::census::{Census, Number};
use super::tasks::Follower;
use crate::job::lock;
use crate::{Notes, Result, mpi};

/// What happened to a task at a point.
pub enum Fact {
    Created,
    /// A run began, and lasted so long. It may have entered no region.
    Ran(Time, Option<LabelId>),
    Completed,
    /// The run that ends here was never left.
    Abandoned,
}

impl Fact {
    pub fn push(self, task: Number, at: Point, inlet: &mut Inlet) -> Result<()> {
        let [kind, length, label] = match self {
            Self::Created => [0, 0, 0],
            Self::Ran(length, label) => [1, length, label.map_or(0, |it| u64::from(it.0) + 1)],
            Self::Completed => [2, 0, 0],
            Self::Abandoned => [3, 0, 0],
        };
        let numbers = [u64::from(at.track.0) << 2 | kind, at.time, length, label];
        Ok(inlet.push([0; 3], task.get().into(), |out| out.numbers(numbers))?)
    }

    fn read([head, time, length, label]: [u64; 4]) -> (Point, Self) {
        let fact = match head & 3 {
            0 => Self::Created,
            1 => Self::Ran(length, label.checked_sub(1).map(|it| LabelId(it as u32))),
            2 => Self::Completed,
            _ => Self::Abandoned,
        };
        (Point { track: TrackId((head >> 2) as u32), time }, fact)
    }
}

pub struct Lives {
    facts: Sorter,
    census: OnceLock<Census>,
    counting: Mutex<()>,
}

impl Lives {
    pub fn new(folder: &Path) -> Self {
        Self { facts: Sorter::small(folder), census: OnceLock::new(), counting: Mutex::default() }
    }

    pub fn inlet(&self) -> Follower<'_> {
        Follower::new(self.facts.inlet())
    }

    /// The first to ask takes it, and the others wait.
    pub fn census(&self, shared: &Shared) -> Result<&Census> {
        if let Some(census) = self.census.get() {
            return Ok(census);
        }
        let _alone = lock(&self.counting);
        match self.census.get() {
            Some(census) => Ok(census),
            None => Census::take(shared).map(|census| self.census.get_or_init(|| census)),
        }
    }

    pub fn write(self, writer: &mut TraceWriter, notes: &mut Notes) -> Result<()> {
        let Some(census) = self.census.into_inner() else { return Ok(()) };
        let (depths, mut sorted) = (depths(&census, notes), self.facts.finish()?);
        sorted.next_group();
        let mut next = || sorted.next(|task, mut input| Ok((task, Fact::read(input.numbers()?))));
        let (mut ahead, mut facts, mut task) = (next()?, Vec::new(), Task::default());
        while let Some(number) = ahead.as_ref().and_then(|(task, _)| Number::new(*task as u32)) {
            while let Some((_, fact)) = ahead.take_if(|(task, _)| *task == u64::from(number.get()))
            {
                facts.push(fact);
                ahead = next()?;
            }
            facts.sort_by_key(|(at, _)| at.time);
            let (mut created, mut label, mut end, mut is_open) = (None, None, None, false);
            let first = facts[0].0;
            task.runs.clear();
            for (at @ Point { track, time: start }, fact) in facts.drain(..) {
                match fact {
                    Fact::Created => created = created.or(Some(at)),
                    Fact::Ran(length, entered) => {
                        let eligible =
                            created.filter(|_| task.runs.is_empty()).map_or(start, |it| it.time);
                        task.runs.push(TaskRun { track, eligible, start, end: start + length });
                        label = label.or(entered);
                    }
                    Fact::Completed => end = Some(at),
                    Fact::Abandoned => is_open = true,
                }
            }
            let last = task.runs.last().map(|run| Point { track: run.track, time: run.end });
            task.id = census.id(number);
            task.parent =
                Number::new(census.row(number).parent.load(Relaxed)).map(|it| census.id(it));
            task.depth = depths[number.get() as usize];
            task.label =
                label.unwrap_or_else(|| writer.definitions.tag(mpi::region("task"), None).label);
            task.created = created.unwrap_or(first);
            task.completed = end.is_some() && !is_open;
            task.finished =
                end.filter(|end| task.completed && last.is_none_or(|last| end.time > last.time));
            writer.add_task(&task)?;
        }
        Ok(())
    }
}

/// By number. A task that is its own ancestor loses its parent.
fn depths(census: &Census, notes: &mut Notes) -> Vec<u32> {
    const ON_PATH: u32 = u32::MAX;
    let (mut depths, mut path) = (vec![0; census.rows.len() + 1], Vec::new());
    for first in 1..depths.len() {
        let mut task = first;
        while task != 0 && depths[task] == 0 {
            depths[task] = ON_PATH;
            path.push(task);
            let parent = &census.rows[task - 1].parent;
            task = parent.load(Relaxed) as usize;
            if depths[task] == ON_PATH {
                notes.repair("task that is its own ancestor", 1);
                parent.store(0, Relaxed);
                task = 0;
            }
        }
        for (depth, task) in (depths[task] + 1..).zip(path.drain(..).rev()) {
            depths[task] = depth;
        }
    }
    depths
}
