//! Worksharing constructs, and the barriers within a region.

use weftline_recorder::{self as recorder, tasks};
use weftline_spool::record::Ticks;

use super::Call;
use super::roles::Work;
use super::team::Member;
use super::thread::{Pending, PossibleWait, Thread};
use crate::openmp::labels::LABELS;

pub fn construct(kind: Work) -> u32 {
    if kind == Work::Sections { LABELS.sections } else { LABELS.looped }
}

impl Member {
    /// Ends its worksharing construct. No call tells of the end of a `single`, so that lasts until
    /// the next construct or barrier.
    #[inline]
    pub fn end_work(&mut self, time: Ticks) {
        if let Some(label) = self.work.take() {
            recorder::leave_at(label, time);
        }
    }

    fn begin_work(&mut self, label: u32) {
        let time = recorder::now();
        self.end_work(time);
        recorder::enter_at(label, time);
        self.work = Some(label);
    }
}

impl Thread {
    /// The member that a construct binds to. A copy of libgomp does not see another's teams.
    #[inline]
    pub(super) fn binding(&mut self, call: &Call) -> &mut Member {
        let index = self.members.iter().rposition(|member| member.is_seen_by(call.runtime));
        &mut self.members[index.unwrap_or(0)]
    }

    pub(super) fn begin_work(&mut self, kind: Work, call: &Call) -> Option<Pending> {
        match kind {
            Work::RuntimeLoop(bounds) => call.note_runtime_schedule(bounds),
            Work::Doacross => self.dimensions = self.dimensions.max(call.argument(0) as u32 as _),
            Work::Loop | Work::Sections => {}
        }
        let label = self.label(construct(kind), call);
        self.binding(call).begin_work(label);
        None
    }

    pub(super) fn end_work(&mut self, call: &Call) -> Option<Pending> {
        self.binding(call).end_work(recorder::now());
        None
    }

    pub(super) fn begin_single(&mut self, call: &Call) -> Option<Pending> {
        let label = self.label(LABELS.single, call);
        let member = self.binding(call);
        if member.work.is_some() {
            member.end_work(recorder::now());
        }
        // Outside a region, no barrier need follow to end the span.
        self.member().is_in_region_of(call.runtime).then_some(Pending::Single(label))
    }

    pub(super) fn end_single(&mut self, label: u32, is_chosen: bool) {
        if is_chosen {
            self.member().begin_work(label);
        }
    }

    /// The threads that are not chosen wait at a barrier within the call.
    pub(super) fn begin_single_copy(&mut self, call: &Call) -> Option<Pending> {
        let Pending::Single(single) = self.begin_single(call)? else { return None };
        Some(Pending::SingleCopy(PossibleWait::new(self.wait_label(LABELS.barrier, call)), single))
    }

    pub(super) fn end_single_copy(&mut self, mut wait: PossibleWait, single: u32, copied: usize) {
        self.end_single(single, copied == 0);
        if copied != 0 {
            wait.begin_join();
            let barrier = self.member().barriers.next();
            self.end_barrier(barrier);
        }
    }

    #[inline]
    pub(super) fn begin_barrier(&mut self, call: &Call) -> Option<Pending> {
        let (label, time) = (self.wait_label(LABELS.barrier, call), recorder::now());
        let member = self.binding(call);
        member.end_work(time);
        tasks::begin_join_at(label, time);
        Some(Pending::Barrier(member.barriers.next()))
    }

    #[inline]
    pub(super) fn end_barrier(&mut self, barrier: u64) {
        tasks::end_join_at(barrier, recorder::now());
        self.frame().graph = None;
    }
}
