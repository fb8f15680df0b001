//! Charges a thread's time to its open spans and runs.

use weftline_spool::nest::{Ending, MAX_FRAMES, Run, Stage};
use weftline_spool::record::{MeterAccumulator, SpanAccumulator, TaskAccumulator, Ticks};

use super::meters::Meters;
use super::sheet::{Cell, Sheet};
use crate::stream::Stream;

pub struct Timeline {
    pub sheet: Sheet,
    /// The time of the latest event.
    pub now: Ticks,
    /// In the order that they began.
    open: Vec<Open>,
    meters: Option<Box<Meters>>,
}

#[derive(Clone, Copy)]
struct Open {
    label: u32,
    start: Ticks,
    /// `None` for one that began while recording was off.
    accumulator: Option<Cell<SpanAccumulator>>,
}

pub fn spans(label: u32) -> SpanAccumulator {
    SpanAccumulator { label: label.into(), ..SpanAccumulator::default() }
}

pub fn tasks(label: u32) -> TaskAccumulator {
    TaskAccumulator { label: label.into(), ..TaskAccumulator::default() }
}

impl Timeline {
    pub fn new(stream: Stream) -> Self {
        Self { sheet: Sheet::new(stream), now: 0, open: Vec::new(), meters: Meters::open() }
    }

    /// The label and the accumulator of the latest open span.
    #[inline]
    pub fn top(&self) -> Option<(u32, Cell<SpanAccumulator>)> {
        self.open.iter().rev().find_map(|open| Some((open.label, open.accumulator?)))
    }

    /// Moves on to an event. An earlier time counts as the latest so far.
    #[inline]
    pub fn advance(&mut self, time: Ticks) -> Ticks {
        let (top, passed) = (self.top(), time.saturating_sub(self.now));
        self.now += passed;
        if let Some((_, accumulator)) = top {
            accumulator.update(|accumulator| accumulator.exclusive += passed);
        }
        if let Some(meters) = &mut self.meters {
            meters.read(|event, counted| {
                if let Some((label, _)) = top {
                    let fresh =
                        MeterAccumulator { label: label.into(), event: event.into(), value: 0 };
                    self.sheet.update(fresh, |accumulator| accumulator.value += counted);
                }
            });
        }
        self.now
    }

    /// Notes a span that began while recording was off, so that its leave ends no other.
    pub fn hide(&mut self, label: u32) {
        self.push(Open { label, start: 0, accumulator: None });
    }

    /// Ends the span with this label that began before the `later` latest.
    #[inline]
    pub fn close_earlier(&mut self, label: u32, later: usize, time: Ticks) {
        let index = (0..self.open.len()).filter(|&at| self.open[at].label == label).nth_back(later);
        if let Some(Open { start, accumulator: Some(accumulator), .. }) =
            index.map(|at| self.open.remove(at))
        {
            accumulator.update(|accumulator| {
                accumulator.longest = accumulator.longest.max(time - start);
                accumulator.open -= 1;
                accumulator.inclusive += time - accumulator.since;
                accumulator.since = time;
            });
        }
    }

    fn push(&mut self, open: Open) -> bool {
        let room = self.open.len() < MAX_FRAMES;
        self.open.extend(room.then_some(open));
        self.sheet.lacked_room |= !room;
        room
    }
}

impl Stage<u32> for Timeline {
    fn open(&mut self, label: u32, _: u64, resumed: bool, start: Ticks) {
        let accumulator = self.sheet.cell(spans(label));
        if let (true, Some(accumulator)) =
            (self.push(Open { label, start, accumulator }), accumulator)
        {
            accumulator.update(|accumulator| {
                accumulator.calls += u64::from(!resumed);
                if accumulator.open == 0 {
                    accumulator.since = start;
                }
                accumulator.open += 1;
            });
        }
    }

    fn close(&mut self, label: u32, _: bool, time: Ticks) {
        self.close_earlier(label, 0, time);
    }

    fn ran(&mut self, run: &Run<u32>, ending: Ending, time: Ticks) {
        self.sheet.update(tasks(run.label), |accumulator| {
            accumulator.executing += time - run.start;
            accumulator.yields += u64::from(run.resumed);
            accumulator.completed += u64::from(ending == Ending::Stopped);
        });
    }
}
