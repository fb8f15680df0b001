//! The stream in which the drainer keeps what it measures of one process from outside.

use std::collections::HashMap;

use crate::record::{Count, CountAccumulator, Key, ProcessorTime, Ticks};
use crate::wire::Encode;

/// Above every number that a process gives to a name of its own.
const FIRST_KEY: u32 = 1 << 24;

#[derive(Default)]
pub(crate) struct Gauges {
    /// By name.
    accumulators: HashMap<String, CountAccumulator>,
    /// Where `pending` stands in the stream.
    position: u64,
    pending: Vec<u8>,
    /// The latest reading of each thread, which stands in if the process is killed.
    pub processor_times: Vec<ProcessorTime>,
}

impl Gauges {
    /// With no `time`, the value only adds to the statistics.
    pub fn add(&mut self, name: &str, unit: &str, time: Option<Ticks>, value: f64) {
        let id = FIRST_KEY + self.accumulators.len() as u32;
        let accumulator = self.accumulators.entry(name.to_owned()).or_insert_with(|| {
            self.pending.extend(Key { id, name: name.as_bytes(), unit: unit.as_bytes() }.to_vec());
            CountAccumulator { key: id.into(), ..CountAccumulator::default() }
        });
        match time {
            Some(time) => self.pending.extend(
                Count { time, key: accumulator.key as u32, bits: value.to_bits() }.to_vec(),
            ),
            None => accumulator.add(value),
        }
    }

    /// The records that are not saved yet, and their position. The `last` have the statistics.
    pub fn take(&mut self, last: bool) -> (u64, Vec<u8>) {
        if last {
            self.pending.extend(self.processor_times.drain(..).flat_map(|time| time.to_vec()));
            let accumulators = self.accumulators.drain().map(|(_, accumulator)| accumulator);
            self.pending.extend(
                accumulators.filter(|accumulator| accumulator.samples > 0).flat_map(|t| t.to_vec()),
            );
        }
        let position = self.position;
        self.position += self.pending.len() as u64;
        (position, std::mem::take(&mut self.pending))
    }
}
