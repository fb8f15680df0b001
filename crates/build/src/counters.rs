//! Puts counters' values in order.

use weftline_model::{Counter, Time};
use weftline_store::sort::{Group, Put, Sink, Sorter};
use weftline_store::{Definitions, Result, TraceWriter};

use crate::Placement;

/// Adds a value to the counter that has this key.
#[inline]
pub fn push(key: Group, time: Time, value: f64, sink: &mut Sink) -> Result<()> {
    sink.push(key, time, |out| out.float(value))
}

/// Adds the counters that have values, in the order of their keys.
pub fn write(
    values: Sorter,
    counter: impl Fn(Group, &Definitions) -> Counter,
    writer: &mut TraceWriter,
    placement: &Placement,
) -> Result<()> {
    let mut sorted = values.finish()?;
    while let Some(key) = sorted.next_group() {
        let counter = counter(key, &writer.definitions);
        let row = placement.process(counter.process);
        let next =
            || sorted.next(|time, mut input| Ok((row.time(time), input.float()?))).transpose();
        writer.add_counter(Counter { process: row.id, ..counter }, std::iter::from_fn(next))?;
    }
    Ok(())
}
