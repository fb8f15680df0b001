//! Collects one thread's stacks, and follows what it works for.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use weftline_model::{ProcessId, TaskId, Time, TrackId};
use weftline_spool::record::{Record, Team};

use super::{Code, Collected, Context, StackInContext, Taken, push};
use crate::names::python_site;
use crate::tasks::Follower;
use crate::timebase::Cursor;
use weftline_store::Result;
use weftline_store::sort::Sink;

/// A sample is written late, but not after more changes of task than this.
const MAX_HISTORY: usize = 1 << 18;

pub struct Collector<'a> {
    track: TrackId,
    process: ProcessId,
    sink: Sink<'a>,
    collected: Collected,
    places: FxHashMap<(Code, u32), u32>,
    /// The stacks of calls by their hashes, and the latest.
    calls: FxHashMap<u64, u32>,
    calling: u32,
    /// The teams that it is in, each with the task that ran when it entered.
    teams: Vec<(u64, Option<TaskId>)>,
    last_task: Option<(u64, StackInContext)>,
    /// What it has worked for since its last sample, each from when, and its team's last step.
    history: VecDeque<(Time, Context, Option<TaskId>)>,
    stepped: Time,
}

impl<'a> Collector<'a> {
    pub(super) fn new(track: TrackId, process: ProcessId, sink: Sink<'a>) -> Self {
        let (collected, places, calls, teams) = Default::default();
        Self {
            track,
            process,
            sink,
            collected,
            places,
            calls,
            calling: 0,
            history: VecDeque::new(),
            stepped: 0,
            teams,
            last_task: None,
        }
    }

    /// `shift` is added to the innermost address.
    fn intern(&mut self, frames: &[u8], generation: u32, shift: u64) -> u32 {
        let frames = frames.as_chunks::<8>().0.iter().enumerate().rev();
        frames.fold(0, |caller, (depth, bytes)| {
            let address =
                u64::from_le_bytes(*bytes).wrapping_add(if depth == 0 { shift } else { 0 });
            let frame = (Code { address, generation }, caller);
            *self.places.entry(frame).or_insert_with(|| {
                self.collected.frames.push(frame);
                self.collected.frames.len() as u32
            })
        })
    }

    fn place(&self, frame: u32, task: Option<TaskId>) -> StackInContext {
        let context = match (self.teams.last(), task) {
            (Some(&(number, outer)), _) if task.is_none() || task == outer => {
                Context::Team(self.process, number)
            }
            (_, Some(task)) => Context::Task(task.0),
            _ => self.collected.own,
        };
        StackInContext { track: self.track, frame, context }
    }

    /// Returns whether the record is about stacks alone.
    pub fn add(
        &mut self,
        record: &Record,
        clock: &mut Cursor,
        follower: &mut Follower,
    ) -> Result<bool> {
        let task = follower.running();
        let here = self.place(self.calling, task);
        if self.history.back().is_none_or(|last| (last.1, last.2) != (here.context, task)) {
            self.history.drain(..self.history.len().saturating_sub(MAX_HISTORY));
            self.history.push_back((follower.latest.max(self.stepped), here.context, task));
        }
        match *record {
            Record::Sample(sample) => {
                let frame = self.intern(sample.frames, sample.generation, 1);
                self.collected.missed += u64::from(sample.missed);
                let time = clock.time(sample.time).saturating_sub(sample.age);
                self.history
                    .drain(..self.history.partition_point(|it| it.0 <= time).saturating_sub(1));
                let (_, context, task) = self.history[0];
                push(
                    &mut self.sink,
                    false,
                    self.track,
                    Taken { time, weight: sample.weight, frame, context, task },
                )?;
            }
            Record::Source(source) => {
                _ = self.collected.sources.insert(source.frame, python_site(&source))
            }
            Record::Calling(call) => {
                if !call.frames.is_empty() {
                    let frame = self.intern(call.frames, call.generation, 0);
                    self.calls.insert(call.hash, frame);
                }
                self.calling = self.calls.get(&call.hash).copied().unwrap_or(0);
                if call.sends {
                    let (time, frame, context) =
                        (clock.time(call.time), self.calling, here.context);
                    push(
                        &mut self.sink,
                        true,
                        self.track,
                        Taken { time, weight: 0, frame, context, task },
                    )?;
                }
            }
            Record::Team(Team { time, number, step }) => {
                self.stepped = clock.time(time);
                match step {
                    Team::FORK => {
                        self.collected.origins.push((Context::Team(self.process, number), here))
                    }
                    Team::ENTER => self.teams.push((number, task)),
                    _ => drop(self.teams.pop_if(|team| team.0 == number)),
                }
            }
            Record::TaskCreate(create) => {
                if let Some(TaskId(id)) = follower.id_of(&create)
                    && self.last_task.replace((id, here)) != Some((id - 1, here))
                {
                    self.collected.origins.push((Context::Task(id), here));
                }
                return Ok(false);
            }
            Record::ThreadLink(link) if !link.joins => {
                let thread = Context::Thread(self.process, link.id);
                match link.arrives {
                    true => self.collected.own = thread,
                    false => self.collected.origins.push((thread, here)),
                }
                return Ok(false);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn finish(self) -> Collected {
        self.collected
    }
}
