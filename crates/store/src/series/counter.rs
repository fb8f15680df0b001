//! How a counter's values are stored and summarised. Each counter has a tree of its own.

use std::ops::ControlFlow;

use weftline_model::{CounterId, CounterStatistics, CounterValue, Time};

use super::{Encode, Item};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put};
use crate::file::tree::{self, Digest, Next};
use crate::{Grid, Interval, Result, Trace};

fn decode_digest(mut input: Input) -> Result<CounterStatistics> {
    let (count, min, max) = (input.number()?, input.float()?, input.float()?);
    let (last, total, squares) = (input.float()?, input.float()?, input.float()?);
    Ok(CounterStatistics { count, min, max, last, total, squares })
}

impl Digest for CounterStatistics {
    fn merge(&mut self, later: Self) {
        self.add(later);
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.number(self.count);
        for value in [self.min, self.max, self.last, self.total, self.squares] {
            out.float(value);
        }
    }
}

impl Encode for CounterValue {
    fn encode(&self, base: &mut u64, out: &mut Vec<u8>) {
        out.difference(self.time, std::mem::replace(base, self.time));
        // Round numbers end in zero bits, and so are short when their bytes are reversed.
        out.number(self.value.to_bits().swap_bytes());
        out.number(self.counter.0.into());
    }
}

impl Item for CounterValue {
    const KIND: Kind = Kind::Counter;
    type Base = Time;
    type Digest = CounterStatistics;

    fn decode(input: &mut Input, base: &mut u64, trace: &Trace) -> Result<Self> {
        *base = input.difference(*base)?;
        let value = f64::from_bits(input.number()?.swap_bytes());
        let counter: CounterId = input.row(trace.rows().counters)?;
        let process = &trace.processes()?[trace.counters()?[counter.index()].process.index()];
        let time = trace.hosts()?[process.host.index()].correction.apply(*base);
        Ok(Self { counter, time, value })
    }

    fn keys(&self) -> (u64, u64) {
        (self.time, self.time)
    }

    fn digest(&self) -> CounterStatistics {
        CounterStatistics::of(self.value)
    }
}

/// A counter's finite values over a [`Grid`].
#[derive(Clone, Debug)]
pub struct CounterColumns {
    /// The last one before the first column.
    pub before: Option<f64>,
    /// Those of each column. A value may be counted one column late.
    pub columns: Vec<CounterStatistics>,
}

impl Trace {
    /// Describes a counter's values column by column, from the digests.
    pub fn counter_columns(&self, counter: CounterId, grid: Grid) -> Result<CounterColumns> {
        let mut before = CounterStatistics::default();
        let mut columns = vec![before; grid.columns];
        let mut add = |time: Time, more| match time < grid.start {
            true => before.add(more),
            false => columns[grid.column(time)].add(more),
        };
        let within = grid.start..=grid.end();
        tree::walk(self.bytes(), self.counter_root(counter)?, &mut |child| match child.leaf {
            _ if child.first > grid.end() => Ok(Next::Stop),
            _ if child.last < grid.start
                || (child.lies_in(&within) && child.last - child.first < grid.width) =>
            {
                add(child.last, decode_digest(child.digest)?);
                Ok(Next::Sibling)
            }
            Some(offset) => self.read_leaf(offset, &(0..=grid.end()), &mut |it: CounterValue| {
                add(it.time, it.digest());
                Ok(ControlFlow::Continue(()))
            }),
            None => Ok(Next::Children),
        })?;
        Ok(CounterColumns { before: (before.count > 0).then_some(before.last), columns })
    }

    /// Visits a counter's values in `interval`, in the order of time.
    pub fn scan_counter(
        &self,
        counter: CounterId,
        interval: Interval,
        visit: impl FnMut(CounterValue) -> Result<()>,
    ) -> Result<()> {
        self.scan(self.counter_root(counter)?, &interval, visit)
    }

    /// Describes a counter's values in `interval`, from the digests. In a profile they are all.
    pub fn counter_statistics(
        &self,
        counter: CounterId,
        interval: Interval,
    ) -> Result<CounterStatistics> {
        let mut statistics = self.kept_statistics(counter)?.unwrap_or_default();
        tree::walk(self.bytes(), self.counter_root(counter)?, &mut |child| match child.leaf {
            _ if !child.overlaps(&interval) => Ok(Next::Sibling),
            _ if child.lies_in(&interval) => {
                statistics.add(decode_digest(child.digest)?);
                Ok(Next::Sibling)
            }
            Some(offset) => self.read_leaf(offset, &interval, &mut |value: CounterValue| {
                statistics.add(value.digest());
                Ok(ControlFlow::Continue(()))
            }),
            None => Ok(Next::Children),
        })?;
        Ok(statistics)
    }
}
