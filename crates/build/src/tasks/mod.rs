//! Assembles tasks, their links and their joins from what each thread saw of them.
//!
//! 1. The source numbers its tasks from 1, and gives each thread's events to a [`TaskLog`].
//! 2. `scopes` finds the join that awaits each task.
//! 3. `lives` finds when each run was eligible, and writes the tasks.
//!
//! Until they are written, times are the trace's, since a task may move between hosts.

mod cycles;
mod events;
mod lives;
mod log;
mod rows;
mod scopes;

use std::path::Path;

use weftline_model::{Correction, LabelId, Misuse, Point, Task, TaskId, Time, TrackId};
use weftline_store::sort::Sorter;
use weftline_store::{Comm, Definitions, Result, TraceWriter};

pub use self::events::{Action, Awaited, Owner, TaskEvent};
pub use self::log::TaskLog;
pub use self::rows::Rows;

/// Cores may read the clock this far out of the order in which things happened.
const SLACK: Time = 1000;

/// A task's place among its source's, from 1. 0 is none.
pub type Number = u32;

/// What only the source knows of its tasks.
pub trait TaskSource {
    /// A task's type and spawn site.
    fn label(&self, task: Number) -> LabelId;

    /// Its id in the trace, which rises with its number.
    #[inline]
    fn id(&self, task: Number) -> TaskId {
        TaskId(task.into())
    }

    /// Hears of each task once it is written.
    #[inline]
    fn written(&mut self, _: &Task, _: &mut TraceWriter) -> Result<()> {
        Ok(())
    }
}

/// All threads' events, on their way to be sorted.
pub struct Tasks {
    lives: Sorter,
    owners: Sorter,
    barriers: Sorter,
}

impl Tasks {
    /// `sorter` makes one that spills to `folder`.
    pub fn new(folder: &Path, sorter: fn(&Path) -> Sorter) -> Self {
        Self { lives: sorter(folder), owners: sorter(folder), barriers: sorter(folder) }
    }

    /// Gives the leader what the others have seen.
    pub fn exchange(&mut self, comm: &dyn Comm) -> Result<()> {
        let Self { lives, owners, barriers } = self;
        [lives, owners, barriers].into_iter().try_for_each(|sorter| sorter.exchange(comm))
    }

    /// Adds the misuse that only shows over all threads.
    pub fn write(
        self,
        rows: &Rows,
        source: &mut impl TaskSource,
        writer: &mut TraceWriter,
        misuse: &mut Misuse,
    ) -> Result<()> {
        let clocks = Clocks::new(&writer.definitions);
        let scopes = scopes::write(self.barriers.finish()?, self.owners, rows, &clocks, writer)?;
        misuse.cyclic += scopes.own_ancestors;
        lives::write(self.lives.finish()?, source, rows, &scopes, &clocks, writer, misuse)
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
