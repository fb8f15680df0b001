//! Time by call path.

use weftline_analysis::call_paths;
use weftline_model::Time;

use super::{Criteria, NoParameters, Subject};
use crate::error::Result;

/// The paths with the least time are left out beyond this many.
const MAX_FRAMES: usize = 4000;

replies! {
    pub struct Flame {
        /// Each after its parent: the parent's place, the region, calls, own time, and all time.
        /// The first is the root, and has no region.
        frames: Vec<(usize, u32, u64, Time, Time)>,
        /// Whether there were too many paths to tell all apart.
        cut: bool,
    }
}

pub fn answer(subject: &Subject, criteria: &Criteria, _: NoParameters) -> Result<Flame> {
    let trace = &subject.trace;
    let paths = call_paths(
        trace,
        &criteria.tracks(trace)?,
        &criteria.interval()?,
        &criteria.regions(trace)?,
    )?;
    let mut totals: Vec<Time> = paths.nodes.iter().map(|node| node.own).collect();
    for (place, node) in paths.nodes.iter().enumerate().skip(1).rev() {
        totals[node.parent as usize] = totals[node.parent as usize].saturating_add(totals[place]);
    }
    let mut sorted = totals.clone();
    sorted.sort_unstable_by(|a, b| b.cmp(a));
    let too_little = sorted.get(MAX_FRAMES).copied().unwrap_or(0);
    let (mut frames, mut places) = (Vec::new(), Vec::new());
    for (node, total) in paths.nodes.iter().zip(totals) {
        places.push(frames.len());
        if total > too_little || frames.is_empty() {
            frames.push((places[node.parent as usize], node.region.0, node.calls, node.own, total));
        }
    }
    Ok(Flame { frames, cut: paths.is_cut })
}
