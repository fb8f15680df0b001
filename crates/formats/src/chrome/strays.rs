//! Holds back events at time 0, until it is known whether the file begins there.
//!
//! Kineto gives that time to an event whose own it has lost. In a file that counts from 1970, one such
//! event would stretch the trace over decades.

use weftline_model::Time;

use super::event::{Batch, Event};
use super::time::Micros;
use crate::signed;

/// With more, the file does begin there.
const MAX_HELD: usize = 1 << 16;
const SECOND: Time = 1_000_000_000;

#[derive(Default)]
pub struct Strays {
    held: Batch,
    /// The longest that any lasts, or `None` if one has no length of its own.
    longest: Option<u64>,
    is_decided: bool,
}

impl Strays {
    /// Keeps an event at time 0, unless that is known to be a real time.
    pub fn hold(&mut self, event: &Event, batch: &Batch) -> bool {
        if self.is_decided {
            return false;
        }
        let length = Micros::parse(event.length.raw(&batch.bytes)).and_then(|it| it.nanoseconds(0));
        self.longest = self.longest.max(length.map(i64::unsigned_abs));
        self.held.adopt(event, batch);
        true
    }

    /// Gives back the held events if the others' `extent`, so far or `at_end`, shows that they are no strays.
    pub fn release(&mut self, extent: Option<(Time, Time)>, at_end: bool) -> Option<Batch> {
        let least_gap = if self.longest == Some(0) { 10 * SECOND } else { 3600 * SECOND };
        let is_apart = |(first, last): (Time, Time)| {
            let gap = first.saturating_sub(signed(0));
            gap > least_gap && gap / 100 > self.longest.unwrap_or(0).max(last - first)
        };
        let is_near = extent
            .map_or(at_end, |(first, last)| !is_apart((first, if at_end { last } else { first })));
        let are_real =
            self.held.events.len() > MAX_HELD || (is_near && !self.held.events.is_empty());
        self.is_decided |= are_real;
        are_real.then(|| std::mem::take(&mut self.held))
    }

    pub fn count(&self) -> u64 {
        self.held.events.len() as u64
    }
}
