//! All of the threads' time by call path, with waits, sleeps and I/O under the stacks that made them.

use std::collections::HashMap;

use weftline_analysis::{Part, samples};
use weftline_model::Time;
use weftline_store::Alone;

use super::{Criteria, NoParameters, Subject};
use crate::error::{Result, bad};
use crate::greatest::prune;

/// The paths with the least time are left out beyond this many.
const MAX_PATHS: usize = 4000;

replies! {
    pub struct WallClock {
        /// Each has a name. A wait or a remainder has its state too, such as `io` or `preempted`.
        frames: Vec<(String, Option<&'static str>)>,
        /// Each after its parent: the parent's place, the frame's, own time, and all time.
        /// The first is the root, and has no frame.
        paths: Vec<(usize, usize, Time, Time)>,
        /// The time that has no whole stack.
        no_stack: Time,
    }
}

pub fn answer(subject: &Subject, criteria: &Criteria, _: NoParameters) -> Result<WallClock> {
    let trace = &subject.trace;
    if trace.run().profile {
        return Err(bad("wall-clock time needs a timeline; record without --profile"));
    }
    let time = samples::WallClock::of(trace, &criteria.selection(trace)?, &Alone)?;
    let profile = time.unwrap_or_default().profile(trace)?;
    let paths = profile.paths.iter().map(|&(parent, at, own, all)| (parent, all, (at, own)));
    let (mut frames, mut places) = (Vec::new(), HashMap::new());
    let mut paths = prune(paths.collect(), MAX_PATHS);
    for (_, _, (at, _)) in paths.iter_mut().skip(1) {
        let row = &profile.functions[*at];
        *at = *places.entry(*at).or_insert_with(|| {
            frames.push((row.name.clone(), row.part.map(Part::key)));
            frames.len() - 1
        });
    }
    let paths = paths.into_iter().map(|(parent, all, (at, own))| (parent, at, own, all)).collect();
    Ok(WallClock { frames, paths, no_stack: profile.with_no_stack() })
}
