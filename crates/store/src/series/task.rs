//! How a task is stored. The tree of tasks is keyed by id.

use weftline_model::{Point, Task, TaskId, TaskRun};

use super::{Encode, Item};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put};
use crate::{ALL_TIME, Result, Trace};

impl Encode for Task {
    fn encode(&self, [last_id, now]: &mut [u64; 2], out: &mut Vec<u8>) {
        let id = self.id.0;
        out.difference(id, std::mem::replace(last_id, id));
        out.optionals([self.parent.map(|parent| id.wrapping_sub(parent.0)), self.scope]);
        out.number(self.label.0.into());
        out.number(self.created.track.0.into());
        out.difference(self.created.time, std::mem::replace(now, self.created.time));
        out.number((self.runs.len() as u64) << 1 | u64::from(self.completed));
        let mut last = self.created.time;
        for run in &self.runs {
            out.number(run.track.0.into());
            for time in [run.eligible, run.start, run.end] {
                out.difference(time, std::mem::replace(&mut last, time));
            }
        }
    }
}

impl Item for Task {
    const KIND: Kind = Kind::Tasks;
    type Base = [u64; 2];
    type Digest = ();

    fn decode(input: &mut Input, [id, now]: &mut [u64; 2], trace: &Trace) -> Result<Self> {
        let rows = trace.rows();
        *id = input.difference(*id)?;
        let [parent, scope] = input.optionals()?;
        let (label, track) = (input.row(rows.labels)?, input.row(rows.tracks)?);
        *now = input.difference(*now)?;
        let created = Point { track, time: trace.correction(track)?.apply(*now) };
        let (head, mut last, mut runs) = (input.number()?, *now, Vec::new());
        for _ in 0..head >> 1 {
            let track = input.row(rows.tracks)?;
            let mut time = || {
                last = input.difference(last)?;
                Result::Ok(trace.correction(track)?.apply(last))
            };
            runs.push(TaskRun { track, eligible: time()?, start: time()?, end: time()? });
        }
        let parent = parent.map(|distance| TaskId(id.wrapping_sub(distance)));
        Ok(Self { id: TaskId(*id), parent, label, scope, created, runs, completed: head & 1 != 0 })
    }

    fn keys(&self) -> (u64, u64) {
        (self.id.0, self.id.0)
    }
}

impl Trace {
    /// Visits every task.
    pub fn scan_tasks(&self, visit: impl FnMut(Task) -> Result<()>) -> Result<()> {
        self.scan(self.roots().tasks, &ALL_TIME, visit)
    }

    /// The task with this id.
    pub fn task(&self, id: TaskId) -> Result<Option<Task>> {
        let mut found = None;
        self.scan(self.roots().tasks, &(id.0..=id.0), |task| {
            found = Some(task);
            Ok(())
        })?;
        Ok(found)
    }
}
