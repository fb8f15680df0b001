//! Passes on the records that are kept.

use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{ProcessId, TrackId};
use weftline_spool::record::{Join, Leave, Record, TaskCreate, Ticks};
use weftline_spool::stream::Visitor;

use super::{Bits, Sifted};
use crate::merge::tasks::Block;
use crate::{Error, MAX_LANES, Result};

pub struct Sieve<'a> {
    sifted: &'a Sifted,
    bits: &'a Bits,
    next: usize,
    /// Whether joins are kept whatever the rules say, so that each task has its own.
    has_tasks: bool,
    hint: Block,
    /// For each run that the thread is in, its task and whether that is kept.
    runs: Vec<(u64, bool)>,
    /// For each join that it is in, whether that is kept.
    joins: Vec<bool>,
    inner: &'a mut dyn Visitor<Error = Error>,
}

impl<'a> Sieve<'a> {
    pub fn new(
        sifted: &'a Sifted,
        process: ProcessId,
        track: TrackId,
        inner: &'a mut dyn Visitor<Error = Error>,
    ) -> Self {
        let (bits, has_tasks) = (&sifted.records[track.index()], sifted.has_tasks[process.index()]);
        let (hint, runs, joins) = Default::default();
        Self { sifted, bits, next: 0, has_tasks, hint, runs, joins, inner }
    }

    fn take_bit(&mut self) -> bool {
        self.next += 1;
        self.bits.get(self.next - 1)
    }

    /// An unknown task is passed on, to be counted as misuse.
    fn keeps(&mut self, id: u64) -> bool {
        let number = self.sifted.census.number(id, &mut self.hint);
        number.is_none_or(|task| self.sifted.tasks[task as usize].is_kept.load(Relaxed))
    }

    /// Whether the thread is in no task that is left out, whose joins go with it.
    fn is_in_sight(&self) -> bool {
        self.runs.last().is_none_or(|run| run.1)
    }
}

impl Visitor for Sieve<'_> {
    type Error = Error;

    fn enter(&mut self, label: u32, time: Ticks) -> Result<()> {
        if self.take_bit() { self.inner.enter(label, time) } else { Ok(()) }
    }

    fn leave(&mut self, label: u32, time: Ticks) -> Result<()> {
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
                    (Some(_), Some(index)) => drop(self.runs.remove(index)),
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
            Record::Cargo(cargo) => self.keeps(cargo.id),
            Record::ActivityStep(step) => self.keeps(step.id),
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
        self.inner.hole()
    }
}
