//! Puts counters' values in order.

use std::path::Path;

use weftline_model::{Counter, CounterId, Time};
use weftline_store::sort::{Group, Inlet, Put, Sorter};
use weftline_store::{Result, TraceWriter};

use super::Placement;

/// Takes values in any order, from any thread.
pub struct Readings(Sorter);

/// One thread's way into [`Readings`]. It holds a lock, so its thread must not call into rayon.
pub struct ReadingInlet<'a>(Inlet<'a>);

impl ReadingInlet<'_> {
    /// Adds a value. `counter` is a place in the list that [`Readings::write`] will get.
    #[inline]
    pub fn push(&mut self, counter: CounterId, time: Time, value: f64) -> Result<()> {
        self.push_keyed([counter.0.into(), 0, 0], time, value)
    }

    /// Adds a value to a counter that has no place yet. [`Readings::write_keyed`] will get its key.
    #[inline]
    pub fn push_keyed(&mut self, key: Group, time: Time, value: f64) -> Result<()> {
        self.0.push(key, time, |out| out.float(value))
    }
}

impl Readings {
    /// What does not fit in memory goes to `folder`.
    pub fn new(folder: &Path) -> Self {
        Self(Sorter::small(folder))
    }

    /// This thread's way in.
    pub fn inlet(&self) -> ReadingInlet<'_> {
        ReadingInlet(self.0.inlet())
    }

    /// Adds the counters that have values.
    pub fn write(
        self,
        counters: &[Counter],
        writer: &mut TraceWriter,
        placement: &Placement,
    ) -> Result<()> {
        self.write_keyed(|[row, ..]| counters[row as usize].clone(), writer, placement)
    }

    /// The same, in the order of their keys.
    pub fn write_keyed(
        self,
        counter: impl Fn(Group) -> Counter,
        writer: &mut TraceWriter,
        placement: &Placement,
    ) -> Result<()> {
        let mut sorted = self.0.finish()?;
        while let Some(key) = sorted.next_group() {
            let counter = counter(key);
            let counter = Counter { process: placement.process(counter.process), ..counter };
            let next = || {
                sorted
                    .next(|time, mut input| Ok((placement.time(time), input.float()?)))
                    .transpose()
            };
            writer.add_counter(counter, std::iter::from_fn(next))?;
        }
        Ok(())
    }
}
