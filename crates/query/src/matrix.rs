//! Who sent how much to whom.

use weftline_store::Traffic;

use super::{Criteria, Subject};
use crate::error::{Result, at_most};

/// With more processes than this, a cell stands for several.
pub const MAX_SIDE: usize = 64;

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// The first sender and the first receiver, and how many of each.
    #[serde(default)]
    pub top: usize,
    #[serde(default)]
    pub left: usize,
    pub side: Option<usize>,
}

replies! {
    pub struct Matrix {
        /// How many senders a row has, and how many receivers a column.
        step: usize,
        /// Row, column, messages and bytes.
        cells: Vec<(usize, usize, u64, u64)>,
    }
}

pub fn answer(subject: &Subject, criteria: &Criteria, parameters: Parameters) -> Result<Matrix> {
    let (trace, processes) = (&subject.trace, subject.trace.processes()?.len());
    let side = parameters.side.unwrap_or(processes);
    at_most("side", side as u64, processes as u64)?;
    let (step, mut cells) =
        (side.div_ceil(MAX_SIDE).max(1), vec![Traffic::default(); MAX_SIDE * MAX_SIDE]);
    let place =
        |process: usize, first| Some(process.checked_sub(first).filter(|it| *it < side)? / step);
    let (Parameters { top, left, .. }, filter) = (parameters, criteria.filter(trace)?);
    trace.scan_traffic(&filter, &criteria.interval()?, |(from, to), traffic| {
        if let Some((row, column)) = place(from.index(), top).zip(place(to.index(), left)) {
            cells[row * MAX_SIDE + column].add(traffic);
        }
    })?;
    let cells = cells.iter().enumerate().filter(|(_, traffic)| traffic.count > 0);
    let cells = cells.map(|(at, it)| (at / MAX_SIDE, at % MAX_SIDE, it.count, it.bytes));
    Ok(Matrix { step, cells: cells.collect() })
}
