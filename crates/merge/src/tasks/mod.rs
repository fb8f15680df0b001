//! Feeds a spool's tasks to the builder.
//!
//! 1. The [`Numbering`] numbers the tasks from 1, and learns what each thread must know in advance.
//! 2. A [`Follower`] puts each thread's runs on its timeline, and passes the rest on.
//! 3. `activities` adds the moves and waits of those that are activities.

mod activities;
mod follower;
mod numbering;

use std::path::Path;

pub use weftline_build::tasks::Number;
use weftline_build::tasks::{self, Rows};
use weftline_model::{Misuse, TaskId};
use weftline_store::sort::Sorter;
use weftline_store::{Comm, Definitions, Result, TraceWriter};

use self::activities::ActivityBuilder;
pub use self::follower::Follower;
pub use self::numbering::{Block, Numbering};
use super::catalogue::Catalogue;

fn task_id(task: Number) -> Option<TaskId> {
    (task != 0).then_some(TaskId(task.into()))
}

pub struct Tasks {
    numbering: Numbering,
    rows: Rows,
    events: tasks::Tasks,
    /// What threads saw of activities.
    steps: Sorter,
}

impl Tasks {
    pub fn survey(catalogue: &Catalogue, definitions: &Definitions, folder: &Path) -> Result<Self> {
        let numbering = Numbering::take(catalogue, definitions)?;
        let (events, steps) = (tasks::Tasks::new(folder, Sorter::new), Sorter::new(folder));
        Ok(Self { rows: Rows::new(numbering.count(), folder)?, numbering, events, steps })
    }

    /// Gives the leader what the others have seen.
    pub fn exchange(&mut self, comm: &dyn Comm) -> Result<()> {
        self.rows.exchange(comm)?;
        self.events.exchange(comm)?;
        self.steps.exchange(comm)
    }

    /// Adds the misuse that only shows over all threads.
    pub fn write(
        self,
        catalogue: &Catalogue,
        writer: &mut TraceWriter,
        misuse: &mut Misuse,
    ) -> Result<()> {
        let source = &mut ActivityBuilder::new(self.steps.finish()?, &self.numbering, catalogue)?;
        self.events.write(&self.rows, source, writer, misuse)
    }
}
