//! Passes on the records that are kept.

use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{ProcessId, TrackId};
use weftline_spool::record::{Join, Leave, Record, TaskCreate, Ticks};
use weftline_spool::stream::Visitor;

use super::{Bits, Filtered};
use crate::tasks::Block;
use weftline_store::{Error, MAX_LANES, Result};

struct Open {
    label: u32,
    is_kept: bool,
    /// How many runs it is in.
    depth: usize,
}

pub struct Filter<'a> {
    filtered: &'a Filtered,
    bits: &'a Bits,
    next: usize,
    /// Whether joins are kept whatever the rules say, so that each task has its own.
    has_tasks: bool,
    hint: Block,
    /// For each run that the thread is in, its task and whether that is kept.
    runs: Vec<(u64, bool)>,
    /// For each join that it is in, whether that is kept.
    joins: Vec<bool>,
    /// The spans that are open outside any run, or began in a run that goes on.
    spans: Vec<Open>,
    inner: &'a mut dyn Visitor<Error = Error>,
}

impl<'a> Filter<'a> {
    pub fn new(
        filtered: &'a Filtered,
        process: ProcessId,
        track: TrackId,
        inner: &'a mut dyn Visitor<Error = Error>,
    ) -> Self {
        let (bits, has_tasks) =
            (&filtered.records[track.index()], filtered.has_tasks[process.index()]);
        let (hint, runs, joins, spans) = Default::default();
        Self { filtered, bits, next: 0, has_tasks, hint, runs, joins, spans, inner }
    }

    fn take_bit(&mut self) -> bool {
        self.next += 1;
        self.bits.get(self.next - 1)
    }

    /// Ends the span before the `later` latest with this label. Returns how many of those are kept.
    fn end_span(&mut self, label: u32, later: u32) -> u32 {
        let is_same = |open: &Open| (open.label, open.depth) == (label, self.runs.len());
        let mut same = (0..self.spans.len()).filter(|&at| is_same(&self.spans[at]));
        let Some(index) = same.nth_back(later as usize) else { return later };
        self.spans.remove(index);
        self.spans[index..].iter().filter(|open| open.label == label && open.is_kept).count() as u32
    }

    /// An unknown task is passed on, to be counted as misuse.
    fn keeps(&mut self, id: u64) -> bool {
        let number = self.filtered.numbering.number(id, &mut self.hint);
        number.is_none_or(|task| self.filtered.tasks[task as usize].is_kept.load(Relaxed))
    }

    /// Whether the thread is in no task that is left out, whose joins go with it.
    fn is_in_sight(&self) -> bool {
        self.runs.last().is_none_or(|run| run.1)
    }
}

impl Visitor for Filter<'_> {
    type Error = Error;

    fn enter(&mut self, label: u32, time: Ticks) -> Result<()> {
        let is_kept = self.take_bit();
        if self.spans.len() < MAX_LANES as usize {
            self.spans.push(Open { label, is_kept, depth: self.runs.len() });
        }
        if is_kept { self.inner.enter(label, time) } else { Ok(()) }
    }

    fn leave(&mut self, label: u32, time: Ticks) -> Result<()> {
        self.end_span(label, 0);
        match self.take_bit() {
            true => self.inner.leave(label, time),
            false => self.inner.left_out(&Leave { time, label }.into()),
        }
    }

    fn record(&mut self, record: &Record) -> Result<()> {
        let (is_chosen, mut record) = (self.take_bit(), *record);
        let is_needed = self.has_tasks && self.is_in_sight();
        let is_kept = match &mut record {
            Record::TaskCreate(TaskCreate { id, .. }) => self.keeps(*id),
            Record::TaskStep(step) => {
                let is_kept = self.keeps(step.id);
                match (step.ending(), self.runs.iter().rposition(|run| run.0 == step.id)) {
                    (Some(_), Some(index)) => {
                        self.runs.remove(index);
                        while self.spans.pop_if(|open| open.depth > self.runs.len()).is_some() {}
                    }
                    _ if step.begins_run() && self.runs.len() < MAX_LANES as usize => {
                        self.runs.push((step.id, is_kept));
                    }
                    _ => {}
                }
                is_kept
            }
            Record::TaskDepend(depend) => self.keeps(depend.id) && self.keeps(depend.input),
            Record::TaskWake(wake) => self.keeps(wake.id),
            Record::TaskType(retype) => self.keeps(retype.id),
            Record::Payload(payload) => self.keeps(payload.id),
            Record::ActivityStep(step) => self.keeps(step.id),
            Record::LeaveEarlier(leave) => {
                leave.later = self.end_span(leave.label, leave.later);
                is_chosen
            }
            Record::GroupBegin(_) => self.is_in_sight(),
            Record::JoinBegin(_) => {
                self.joins.push(is_chosen || is_needed);
                is_chosen || is_needed
            }
            Record::Join(join) => {
                if !self.is_in_sight() || (join.awaited < Join::TEAM && !self.keeps(join.awaited)) {
                    join.awaited = Join::NOTHING;
                }
                let begun = if join.label == 0 { self.joins.pop() } else { None };
                begun.unwrap_or(is_chosen || is_needed)
            }
            _ => is_chosen,
        };
        if is_kept { self.inner.record(&record) } else { self.inner.left_out(&record) }
    }

    fn hole(&mut self) -> Result<()> {
        self.runs.clear();
        self.joins.clear();
        self.spans.clear();
        self.inner.hole()
    }
}
