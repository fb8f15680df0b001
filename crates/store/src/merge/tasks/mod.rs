//! Builds tasks, their links and their joins from what each thread saw of them.
//!
//! 1. The [`Census`] numbers the tasks from 1, and learns what each thread must know in advance.
//! 2. A [`Follower`] puts each thread's runs on its timeline, and sorts the rest by task.
//! 3. `scopes` finds the join that awaits each task.
//! 4. `lives` finds when each run was eligible, and writes the tasks.
//! 5. `activities` adds the moves and waits of those that are activities.
//!
//! Until they are written, times are the trace's, since a task may move between hosts.

mod activities;
mod census;
mod cycles;
mod facts;
mod follower;
mod lives;
mod rows;
mod scopes;

use std::path::Path;

use weftline_model::{Correction, Misuse, Point, TaskId, Time, TrackId};

use self::activities::Diarist;
pub use self::census::{Block, Census};
pub use self::follower::Follower;
use self::rows::Rows;
use super::catalogue::Catalogue;
use crate::sorter::Sorter;
use crate::{Definitions, Result, Team, TraceWriter};

/// Cores may read the clock this far out of the order in which things happened.
const SLACK: Time = 1000;

/// A task's id in the trace. 0 is none.
pub type Number = u32;

fn task_id(task: Number) -> Option<TaskId> {
    (task != 0).then_some(TaskId(task.into()))
}

pub struct Tasks {
    census: Census,
    rows: Rows,
    lives: Sorter,
    owners: Sorter,
    teams: Sorter,
    steps: Sorter,
}

impl Tasks {
    pub fn survey(catalogue: &Catalogue, definitions: &Definitions, folder: &Path) -> Result<Self> {
        let census = Census::take(catalogue, definitions)?;
        let [lives, owners, teams, steps] = [(); 4].map(|()| Sorter::new(folder));
        Ok(Self { rows: Rows::new(census.count(), folder)?, census, lives, owners, teams, steps })
    }

    /// Gives the leader what the others have seen.
    pub fn exchange(&mut self, team: &dyn Team) -> Result<()> {
        let Self { rows, lives, owners, teams, steps, .. } = self;
        rows.exchange(team)?;
        [lives, owners, teams, steps].into_iter().try_for_each(|sorter| sorter.exchange(team))
    }

    /// Adds the misuse that only shows over all threads.
    pub fn write(
        self,
        catalogue: &Catalogue,
        writer: &mut TraceWriter,
        misuse: &mut Misuse,
    ) -> Result<()> {
        let clocks = Clocks::new(&writer.definitions);
        let (teams, roles) = (self.teams.finish()?, &catalogue.geography.roles);
        let scopes = scopes::write(teams, self.owners, &self.rows, &clocks, roles, writer)?;
        lives::write(
            (self.lives.finish()?, Diarist::new(self.steps.finish()?, catalogue)?),
            &self.census,
            &self.rows,
            &scopes,
            &clocks,
            writer,
            misuse,
        )
    }
}

/// Turns the trace's times back into the hosts'.
struct Clocks {
    /// By host.
    inverses: Vec<Correction>,
    /// By track.
    hosts: Vec<u32>,
}

impl Clocks {
    fn new(Definitions { hosts, processes, tracks, .. }: &Definitions) -> Self {
        Self {
            inverses: hosts.iter().map(|host| host.correction.inverse()).collect(),
            hosts: tracks.iter().map(|track| processes[track.process.index()].host.0).collect(),
        }
    }

    #[inline]
    fn local(&self, track: TrackId, time: Time) -> Time {
        self.inverses[self.hosts[track.index()] as usize].apply(time)
    }

    #[inline]
    fn point(&self, Point { track, time }: Point) -> Point {
        Point { track, time: self.local(track, time) }
    }
}
