//! A first pass over the threads of processes with tasks. A thread that runs a task must know its
//! number, its type and the spans that it is in, and all of these come from other threads.

use std::ops::Range;

use rayon::prelude::*;
use weftline_model::{Correction, LabelId, Time, TrackId};
use weftline_spool::marks::flags;
use weftline_spool::nest::{Ending, Nest, Run, Stage};
use weftline_spool::record::{Join, Record, TaskStep, Ticks};
use weftline_spool::stream::Visitor;

use super::Number;
use crate::catalogue::{Catalogue, Recorded};
use crate::timebase::Cursor;
use weftline_store::{Definitions, Error, Result, Tag};

#[derive(Default)]
pub struct Numbering {
    /// By their first id.
    blocks: Vec<Block>,
    /// By number less 1.
    labels: Vec<LabelId>,
    /// By label.
    tags: Vec<Tag>,
    /// The spans that a task is in from some time on, by task and time.
    carried: Vec<(Number, Time, Vec<Tag>)>,
}

/// Tasks whose ids and whose numbers follow one another.
#[derive(Clone, Default)]
pub struct Block {
    ids: Range<u64>,
    first: Number,
}

impl Numbering {
    pub fn take(catalogue: &Catalogue, definitions: &Definitions) -> Result<Self> {
        let survey = |(track, thread): (usize, &crate::catalogue::Thread)| {
            let process = &catalogue.processes[thread.process.index()];
            let mut surveyor = Surveyor {
                process,
                clock: catalogue.timebases[process.host.index()].cursor(),
                correction: definitions.correction(TrackId(track as u32)),
                nest: Nest::default(),
                spans: Vec::new(),
                found: Survey::default(),
            };
            if process.source.flags & flags::TASKS != 0 {
                catalogue.replay(TrackId(track as u32), &|_| (), &mut surveyor)?;
            }
            Ok(surveyor.found)
        };
        let surveys: Vec<Survey> =
            catalogue.threads.par_iter().enumerate().map(survey).collect::<Result<_>>()?;

        let count: usize = surveys.iter().map(|survey| survey.labels.len()).sum();
        if count >= Number::MAX as usize {
            let text = "a trace holds at most 4 billion tasks; record with --profile or --max-size";
            return Err(std::io::Error::other(text).into());
        }
        let mut numbering = Self { tags: definitions.tags(), ..Self::default() };
        numbering.labels.reserve_exact(count);
        let (mut retypes, mut changes) = (Vec::new(), Vec::new());
        for survey in surveys {
            let mut first = numbering.count() + 1;
            for ids in survey.ids {
                let length = (ids.end - ids.start) as Number;
                numbering.blocks.push(Block { ids, first });
                first += length;
            }
            numbering.labels.extend(survey.labels);
            retypes.extend(survey.retypes);
            changes.extend(survey.changes);
        }
        numbering.blocks.sort_by_key(|block| block.ids.start);
        retypes.sort_unstable();
        let hint = &mut Block::default();
        for (id, _, label) in retypes {
            if let Some(number) = numbering.number(id, hint) {
                numbering.labels[number as usize - 1] = label;
            }
        }
        numbering.follow_spans(changes);
        Ok(numbering)
    }

    fn follow_spans(&mut self, mut changes: Vec<Change>) {
        changes.par_sort_by_key(|change| (change.task, change.time));
        let hint = &mut Block::default();
        for changes in changes.chunk_by(|a, b| a.task == b.task) {
            let Some(number) = self.number(changes[0].task, hint) else { continue };
            let mut open = Vec::new();
            for change in changes {
                let tag = self.tags[change.label.index()];
                match open.iter().rposition(|&other| other == tag) {
                    _ if change.enters => open.push(tag),
                    Some(index) => drop(open.remove(index)),
                    None => continue,
                }
                self.carried.pop_if(|last| (last.0, last.1) == (number, change.time));
                self.carried.push((number, change.time, open.clone()));
            }
        }
        self.carried.sort_by_key(|&(number, time, _)| (number, time));
    }

    pub fn count(&self) -> Number {
        self.labels.len() as Number
    }

    /// The number of the task that the program knew by `id`. `hint` makes its neighbours' quick.
    #[inline(always)]
    pub fn number(&self, id: u64, hint: &mut Block) -> Option<Number> {
        if !hint.ids.contains(&id) {
            let after = self.blocks.partition_point(|block| block.ids.start <= id);
            *hint = self.blocks[..after].last().filter(|block| block.ids.contains(&id))?.clone();
        }
        Some(hint.first + (id - hint.ids.start) as Number)
    }

    #[inline(always)]
    pub fn tag(&self, task: Number) -> Tag {
        self.tags[self.labels[task as usize - 1].index()]
    }

    /// The spans that a task is in when it resumes at `time`.
    #[inline]
    pub fn carried(&self, task: Number, time: Time) -> &[Tag] {
        let after =
            self.carried.partition_point(|&(other, since, _)| (other, since) <= (task, time));
        self.carried[..after].last().filter(|last| last.0 == task).map_or(&[], |last| &last.2)
    }
}

/// What one thread's stream holds.
#[derive(Default)]
struct Survey {
    ids: Vec<Range<u64>>,
    labels: Vec<LabelId>,
    retypes: Vec<(u64, Time, LabelId)>,
    changes: Vec<Change>,
}

/// A task ends a run inside a span that it entered in that run, or leaves one of an earlier run.
struct Change {
    task: u64,
    time: Time,
    label: LabelId,
    enters: bool,
}

struct Surveyor<'a> {
    process: &'a Recorded<'a>,
    clock: Cursor<'a>,
    correction: &'a Correction,
    nest: Nest<u32>,
    spans: Vec<u32>,
    found: Survey,
}

struct Unseen;

impl Stage<u32> for Unseen {
    fn open(&mut self, _: u32, _: u64, _: bool, _: u64) {}
    fn close(&mut self, _: u32, _: bool, _: u64) {}
    fn ran(&mut self, _: &Run<u32>, _: Ending, _: u64) {}
}

impl Surveyor<'_> {
    fn time(&mut self, ticks: Ticks) -> Time {
        self.correction.apply(self.clock.time(ticks))
    }

    fn change(&mut self, task: u64, ticks: Ticks, label: u32, enters: bool) {
        let (time, label) = (self.time(ticks), self.process.tag(label).label);
        self.found.changes.push(Change { task, time, label, enters });
    }

    fn step(&mut self, step: TaskStep) {
        if let Some(ending) = step.ending() {
            self.nest.end(step.id, ending, 0, &mut self.spans, &mut Unseen);
            for index in (0..self.spans.len()).filter(|_| ending != Ending::Stopped) {
                self.change(step.id, step.time, self.spans[index], true);
            }
        } else if step.step != TaskStep::FINISH {
            self.nest.start(
                Run { task: step.id, label: 0, start: 0, resumed: false },
                &[],
                &mut Unseen,
            );
        }
    }
}

impl Visitor for Surveyor<'_> {
    type Error = Error;

    #[inline]
    fn enter(&mut self, label: u32, _: Ticks) -> Result<()> {
        if self.nest.running() != 0 {
            self.nest.enter(label);
        }
        Ok(())
    }

    #[inline]
    fn leave(&mut self, label: u32, ticks: Ticks) -> Result<()> {
        if self.nest.running() != 0 && !self.nest.leave(label) {
            self.change(self.nest.running(), ticks, label, false);
        }
        Ok(())
    }

    #[inline]
    fn record(&mut self, record: &Record) -> Result<()> {
        match *record {
            Record::TaskCreate(create) if create.id < Join::TEAM => {
                match self.found.ids.last_mut().filter(|ids| ids.end == create.id) {
                    Some(ids) => ids.end += 1,
                    None => self.found.ids.push(create.id..create.id + 1),
                }
                self.found.labels.push(self.process.tag(create.label).label);
            }
            Record::TaskStep(step) => self.step(step),
            Record::LeaveEarlier(leave) => self.leave(leave.label, leave.time)?,
            Record::TaskType(retype) => {
                let (time, label) = (self.time(retype.time), self.process.tag(retype.label).label);
                self.found.retypes.push((retype.id, time, label));
            }
            Record::JoinBegin(_) => self.nest.begin_join(0, 0, &mut Unseen),
            Record::Join(Join { label: 0, .. }) => drop(self.nest.end_join(0, &mut Unseen)),
            Record::Stall(stall) if stall.dropped > 0 => self.hole()?,
            _ => {}
        }
        Ok(())
    }

    fn hole(&mut self) -> Result<()> {
        self.nest.abandon(0, &mut Unseen);
        Ok(())
    }
}
