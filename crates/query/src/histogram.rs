//! How the lengths of spans, or a measure of messages, are spread.

use weftline_analysis::Binning;

use super::{Criteria, Subject};
use crate::error::{Result, at_most};

pub const MAX_BINS: usize = 400;
const USUAL_BINS: usize = 50;

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub bins: Option<usize>,
    #[serde(default)]
    pub linear: bool,
}

replies! {
    pub struct Histogram {
        /// The least value of each bin, and of one after the last. Empty if there are no values.
        edges: Vec<u64>,
        counts: Vec<u64>,
        /// Whether the edges had to be those of the summaries' buckets, which are 4% wide.
        coarse: bool,
        /// The bottom 1% and 5%, and the top 5% and 1%: the least value, the greatest, how many.
        tails: Vec<(u64, u64, u64)>,
    }
}

pub fn answer(subject: &Subject, criteria: &Criteria, parameters: Parameters) -> Result<Histogram> {
    let bins = parameters.bins.unwrap_or(USUAL_BINS);
    at_most("bins", bins as u64, MAX_BINS as u64)?;
    let binning = Binning { bins, is_logarithmic: !parameters.linear };
    let trace = &subject.trace;
    let found = criteria.events(trace, false)?.histogram(trace, binning)?;
    let tails = found.tails.iter().map(|it| (*it.values.start(), *it.values.end(), it.count));
    Ok(Histogram {
        tails: tails.collect(),
        edges: found.edges,
        counts: found.counts,
        coarse: found.is_coarse,
    })
}
