//! Counters' values, column by column.

use rayon::prelude::*;
use weftline_model::{CounterId, CounterValue, Time};
use weftline_store::{Grid, Interval};

use super::criteria::grid;
use super::tiles::MAX_TRACKS;
use super::{List, Subject};
use crate::error::Result;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    start: Time,
    end: Time,
    columns: usize,
    counters: List,
}

replies! {
    #[derive(Default)]
    pub struct Series {
        start: Time,
        /// Of a column.
        width: Time,
        /// The last value before the first column.
        before: Option<f64>,
        /// Each column that has any: its place, the least, the greatest and the last.
        values: Vec<(usize, f64, f64, f64)>,
    }
}

impl Series {
    /// With a column for each nanosecond.
    pub fn whole(subject: &Subject, counter: CounterId, interval: Interval) -> Result<Self> {
        let start = *interval.start();
        let before = subject.trace.counter_columns(counter, Grid::over(&interval, 1))?.before;
        let mut values = Vec::new();
        subject.trace.scan_counter(counter, interval, |CounterValue { time, value, .. }| {
            if value.is_finite() {
                values.push(((time - start) as usize, value, value, value));
            }
            Ok(())
        })?;
        Ok(Self { start, width: 1, before, values })
    }

    pub fn of(subject: &Subject, counter: u32, grid: Grid) -> Result<Self> {
        let found = subject.trace.counter_columns(CounterId(counter), grid)?;
        let values = found.columns.iter().enumerate().filter(|(_, column)| column.count > 0);
        let values = values.map(|(place, it)| (place, it.min, it.max, it.last)).collect();
        Ok(Self { start: grid.start, width: grid.width, before: found.before, values })
    }
}

/// In the order of the counters' rows.
pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Vec<Series>> {
    let grid = grid(parameters.start, parameters.end, parameters.columns)?;
    let counters =
        parameters.counters.rows("counters", subject.trace.counters()?.len(), MAX_TRACKS)?;
    counters.into_par_iter().map(|counter| Series::of(subject, counter, grid)).collect()
}
