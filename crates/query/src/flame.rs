//! Time by call path.

use weftline_analysis::call_paths;
use weftline_model::Time;

use super::{Criteria, NoParameters, Subject};
use crate::error::Result;
use crate::greatest::prune;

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
    let (tracks, interval) = (criteria.tracks(trace)?, criteria.interval()?);
    let paths = call_paths(trace, &tracks, &interval, &criteria.regions(trace)?)?;
    let mut nodes = Vec::from_iter(paths.nodes.iter().map(|it| (it.parent as usize, it.own, it)));
    for place in (1..nodes.len()).rev() {
        let (parent, total, _) = nodes[place];
        nodes[parent].1 = nodes[parent].1.saturating_add(total);
    }
    let frames = prune(nodes, MAX_FRAMES).into_iter();
    let frames = frames.map(|(parent, total, it)| (parent, it.region.0, it.calls, it.own, total));
    Ok(Flame { frames: frames.collect(), cut: paths.is_cut })
}
