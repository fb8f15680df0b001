//! The sampled functions along the timeline.

use std::collections::HashMap;

use rayon::prelude::*;
use weftline_analysis::samples::{SampledStretch, sampled_stretches};
use weftline_model::{Time, TrackId};
use weftline_store::{Interval, Trace};

use super::criteria::grid;
use super::tiles::MAX_TRACKS;
use super::{List, Subject};
use crate::error::Result;

/// A stretch names its heaviest functions, up to this many.
const MAX_NAMED: usize = 4;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    start: Time,
    end: Time,
    columns: usize,
    tracks: List,
}

replies! {
    /// What one track ran. Of each sample's stack, the innermost function of the program's own counts.
    pub struct Functions {
        /// The samples in a column of this width were taken together.
        width: Time,
        names: Vec<String>,
        /// In order: start, end, the samples' weight, and the heaviest names' places with their weights.
        #[allow(clippy::type_complexity, reason = "as in the other replies, a row is a tuple")]
        stretches: Vec<(Time, Time, Time, Vec<(usize, Time)>)>,
    }
}

impl Functions {
    pub fn of(trace: &Trace, track: TrackId, interval: &Interval, width: Time) -> Result<Self> {
        let (mut names, mut places) = (Vec::new(), HashMap::new());
        let mut stretches = Vec::new();
        for SampledStretch { start, end, functions } in
            sampled_stretches(trace, track, interval, width)?
        {
            let all = functions.iter().fold(0, |sum: Time, it| sum.saturating_add(it.1));
            let named = functions.into_iter().take(MAX_NAMED).map(|(name, weight)| {
                let place = places.entry(name).or_insert_with(|| {
                    names.push(name.to_owned());
                    names.len() - 1
                });
                (*place, weight)
            });
            stretches.push((start, end, all, named.collect()));
        }
        Ok(Self { width, names, stretches })
    }
}

/// In the order of the tracks' rows.
pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Vec<Functions>> {
    let (trace, Parameters { start, end, columns, tracks }) = (&subject.trace, parameters);
    // With a power of two, the columns stay where they are as the view moves.
    let width = grid(start, end, columns)?.width.next_power_of_two();
    let tracks = tracks.rows("tracks", trace.tracks()?.len(), MAX_TRACKS)?;
    let of_track = |track| Functions::of(trace, TrackId(track), &(start..=end), width);
    tracks.into_par_iter().map(of_track).collect()
}
