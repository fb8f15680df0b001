//! One sample's values, and the arithmetic of amounts and rates.

use std::time::{Duration, Instant};

pub struct Values {
    period: Duration,
    /// Each is a name, a unit and a value.
    values: Vec<(String, &'static str, f64)>,
}

impl Values {
    pub fn new(period: Duration) -> Self {
        Self { period, values: Vec::new() }
    }

    /// Leaves out what is not known.
    pub fn add(&mut self, name: &str, unit: &'static str, value: Option<f64>) {
        self.values.extend(value.map(|value| (name.to_owned(), unit, value)));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, f64)> {
        self.values.iter().map(|(name, unit, value)| (name.as_str(), *unit, *value))
    }
}

/// The highest reading of a count that only grows.
#[derive(Clone, Copy, Default)]
pub struct Total(pub u64);

impl Total {
    /// What was added since the last reading.
    pub fn advance(&mut self, reading: u64) -> f64 {
        let added = reading.saturating_sub(self.0);
        self.0 += added;
        added as f64
    }
}

/// The time over which a rate is taken, and the amounts in it.
pub struct Window<const N: usize> {
    since: Instant,
    amounts: [f64; N],
    first: bool,
}

impl<const N: usize> Window<N> {
    pub fn open() -> Self {
        Self { since: Instant::now(), amounts: [0.0; N], first: true }
    }

    /// Adds amounts, and gives their rates a second. A sliver of a period, whose rates would be
    /// noise, waits for more, unless it is all that there is.
    pub fn rates(&mut self, amounts: [f64; N], sample: &Values) -> Option<[f64; N]> {
        self.amounts = std::array::from_fn(|index| self.amounts[index] + amounts[index]);
        let length = self.since.elapsed();
        let least = (sample.period / 2).min(if self.first { SHORTEST } else { Duration::MAX });
        (length >= least).then(|| {
            let ended = std::mem::replace(self, Self { first: false, ..Self::open() });
            ended.amounts.map(|amount| amount / length.as_secs_f64())
        })
    }
}

/// The kernel and the sensors bring their counts up to date every few milliseconds.
const SHORTEST: Duration = Duration::from_millis(10);
