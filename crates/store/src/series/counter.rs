//! How a counter's values are stored and summarised. Each counter has a tree of its own.

use std::ops::ControlFlow;

use weftline_model::{CounterId, CounterValue, Time};

use super::{Encode, Item};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put};
use crate::file::tree::{self, Digest, Next};
use crate::{Interval, Result, Trace};

/// Describes a counter's finite values. All but `count` are 0 where there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CounterStatistics {
    /// How many there are.
    pub count: u64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// The latest.
    pub last: f64,
    /// Their sum.
    pub total: f64,
    /// The sum of their squared distances from their mean.
    squares: f64,
}

impl CounterStatistics {
    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.total / self.count.max(1) as f64
    }

    /// Their standard deviation, as a whole population.
    pub fn deviation(&self) -> f64 {
        (self.squares / self.count.max(1) as f64).sqrt()
    }

    /// Adds later values.
    pub fn add(&mut self, later: Self) {
        if self.count == 0 {
            *self = later;
        } else if later.count > 0 {
            let (ours, theirs) = (self.count as f64, later.count as f64);
            let between = (later.mean() - self.mean()).powi(2) * ours * theirs / (ours + theirs);
            *self = Self {
                count: self.count.saturating_add(later.count),
                min: self.min.min(later.min),
                max: self.max.max(later.max),
                last: later.last,
                total: self.total + later.total,
                squares: self.squares + later.squares + between,
            };
        }
    }

    fn decode(mut input: Input) -> Result<Self> {
        let (count, min, max) = (input.number()?, input.float()?, input.float()?);
        Ok(Self {
            count,
            min,
            max,
            last: input.float()?,
            total: input.float()?,
            squares: input.float()?,
        })
    }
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
        let value = self.value;
        let one = CounterStatistics {
            count: 1,
            min: value,
            max: value,
            last: value,
            total: value,
            squares: 0.0,
        };
        if value.is_finite() { one } else { CounterStatistics::default() }
    }
}

impl Trace {
    /// Visits a counter's values in `interval`, in the order of time.
    pub fn scan_counter(
        &self,
        counter: CounterId,
        interval: Interval,
        visit: impl FnMut(CounterValue) -> Result<()>,
    ) -> Result<()> {
        self.scan(self.counter_root(counter)?, &interval, visit)
    }

    /// Describes a counter's values in `interval`, from the digests.
    pub fn counter_statistics(
        &self,
        counter: CounterId,
        interval: Interval,
    ) -> Result<CounterStatistics> {
        let mut statistics = CounterStatistics::default();
        tree::walk(self.bytes(), self.counter_root(counter)?, &mut |child| match child.leaf {
            _ if !child.overlaps(&interval) => Ok(Next::Sibling),
            _ if interval.contains(&child.first) && interval.contains(&child.last) => {
                statistics.add(CounterStatistics::decode(child.digest)?);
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
