//! How spans and messages are searched. A search offers each stretch that may hold matches with
//! what the summaries say of it, and opens only those that its seeker cannot use as they are.

use weftline_model::{Link, RegionId, Time, TrackId};

use crate::{Interval, LogHistogram};

/// Something that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// A span, or with no lane an instant.
    Span {
        /// Where it ran.
        track: TrackId,
        /// Its lane.
        lane: Option<u32>,
        /// Its region.
        region: RegionId,
        /// When it began.
        start: Time,
        /// When it ended.
        end: Time,
    },
    /// A matched message.
    Message(Link),
}

/// What is known of the matches in a stretch of time.
#[derive(Clone, Copy, Default)]
pub struct Stretch<'a> {
    /// No match is earlier.
    pub first: Time,
    /// No match is later, nor does one last longer.
    pub last: Time,
    /// Whether there surely is one.
    pub has_any: bool,
    /// How many there are.
    pub count: Option<u64>,
    /// Their values.
    pub values: Option<&'a LogHistogram>,
    /// The events that opening it decodes at once.
    pub cost: u64,
}

/// Steers a search, and takes what it finds. A span's time is its end, and a message's its start.
pub trait Seeker {
    /// Whether later stretches should come first.
    fn is_backwards(&self) -> bool {
        false
    }

    /// Whether to look at a stretch at all.
    fn wants(&mut self, _first: Time, _last: Time) -> bool {
        true
    }

    /// Whether it has dealt with a stretch, which is then not opened. One that it leaves may be
    /// offered again with more known.
    fn takes(&mut self, _stretch: &Stretch) -> bool {
        false
    }

    /// Takes one match.
    fn found(&mut self, time: Time, value: u64, event: impl FnOnce() -> Event);
}

/// Columns of equal width.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Where the first begins.
    pub start: Time,
    /// The nanoseconds of each, at least 1.
    pub width: u64,
    /// How many there are, at least 1.
    pub columns: usize,
}

impl Grid {
    /// The narrowest of up to `columns` that cover an interval.
    pub fn over(interval: &Interval, columns: usize) -> Self {
        let length = interval.end().saturating_sub(*interval.start()).max(1);
        let width = length.div_ceil(columns.max(1) as u64);
        Self { start: *interval.start(), width, columns: length.div_ceil(width) as usize }
    }

    /// Where a column begins, or the last one ends.
    #[inline]
    pub fn edge(&self, column: usize) -> Time {
        self.start.saturating_add(self.width.saturating_mul(column as u64))
    }

    /// Where the last column ends.
    #[inline]
    pub fn end(&self) -> Time {
        self.edge(self.columns)
    }

    /// The column that holds a time, or the nearest.
    #[inline]
    pub fn column(&self, time: Time) -> usize {
        (time.saturating_sub(self.start) / self.width).min(self.columns as u64 - 1) as usize
    }

    /// Visits the columns from `start` to `end`, each with how much of it that covers.
    #[inline]
    pub fn overlaps(&self, start: Time, end: Time, mut visit: impl FnMut(usize, u64)) {
        let (mut now, end) = (start.max(self.start), end.min(self.end()));
        let mut column = self.column(now);
        while now < end {
            let next = end.min(self.edge(column + 1));
            visit(column, next - now);
            (now, column) = (next, column + 1);
        }
    }
}
