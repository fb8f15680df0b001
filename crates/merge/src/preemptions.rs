//! Adds up the time in which a thread had no processor and was in no wait, from the kernel's records of
//! its switches.
//!
//! A thread records nothing while it is preempted. So each such stretch lies between two of its records.

use std::collections::VecDeque;
use std::ops::Range;

use weftline_model::Time;

/// The share of a thread's life in which its switches must have been seen.
const ENOUGH: f64 = 0.8;

/// One thread's.
pub struct Preemptions {
    /// Each as its middle, which no error of the clocks takes out of it, and its length.
    pending: VecDeque<(Time, u64)>,
    /// The first of those middles.
    next: Time,
    /// When its switches were seen.
    seen: Vec<Range<Time>>,
    at_work: u64,
}

impl Default for Preemptions {
    fn default() -> Self {
        Self { pending: VecDeque::new(), next: Time::MAX, seen: Vec::new(), at_work: 0 }
    }
}

impl Preemptions {
    /// They come in order.
    pub fn add(&mut self, end: Time, length: u64) {
        self.pending.push_back((end.saturating_sub(length / 2), length));
        self.next = self.pending[0].0;
    }

    pub fn add_seen(&mut self, stretch: Range<Time>) {
        match self.seen.last_mut().filter(|last| last.end == stretch.start) {
            Some(last) => last.end = stretch.end,
            None => self.seen.push(stretch),
        }
    }

    /// Whether any lies before a time.
    #[inline(always)]
    pub fn are_due(&self, time: Time) -> bool {
        self.next < time
    }

    /// Says whether the thread has worked from its last record up to a time.
    #[cold]
    pub fn pass(&mut self, time: Time, has_worked: bool) {
        let passed = self.pending.drain(..self.pending.partition_point(|it| it.0 < time));
        let length = passed.fold(0u64, |sum, it| sum.saturating_add(it.1));
        self.at_work = self.at_work.saturating_add(if has_worked { length } else { 0 });
        self.next = self.pending.front().map_or(Time::MAX, |it| it.0);
    }

    /// The total for a life that has been passed, where the part that was not seen counts like the rest.
    /// `None` if that part is large.
    pub fn total(&self, life: Range<Time>) -> Option<u64> {
        let seen = self
            .seen
            .iter()
            .map(|it| it.end.min(life.end).saturating_sub(it.start.max(life.start)));
        let share = seen.fold(0, u64::saturating_add) as f64
            / life.end.saturating_sub(life.start).max(1) as f64;
        (share >= ENOUGH).then(|| (self.at_work as f64 / share) as u64)
    }
}
