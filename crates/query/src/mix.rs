//! How many threads are in each state over time, for all of them or for groups.

use rayon::prelude::*;
use weftline_analysis::{Occupancy, first_of_name};
use weftline_model::{Time, TrackId};
use weftline_store::Trace;

use super::tiles::MAX_TRACKS;
use super::{Criteria, List, Separated, Subject};
use crate::error::{Result, at_most};

/// The events that one request may decode.
const BUDGET: u64 = 4_000_000;
/// States that take less time than this many others are sent as one.
const MAX_STATES: usize = 48;

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub columns: usize,
    /// Lists of tracks. Without it there is one group of all.
    pub groups: Option<Separated<List, ';'>>,
}

replies! {
    /// Each list has the mean number of threads in each column.
    pub struct Mix {
        start: Time,
        /// Of a column.
        width: Time,
        threads: usize,
        /// How many of them were read. If not all, the figures are scaled up from these.
        sampled: usize,
        /// By the first region of a name.
        states: Vec<(u32, Vec<f32>)>,
        /// In the states that are not listed.
        other: Vec<f32>,
        /// In no state.
        running: Vec<f32>,
        /// Workers in no state.
        idle: Vec<f32>,
    }
}

/// To three decimals, which keeps the text short.
pub fn rounded(values: Vec<f32>) -> Vec<f32> {
    values.into_iter().map(|value| (value * 1000.0).round() / 1000.0).collect()
}

/// Of some tracks, those that are threads, or all if none is.
fn threads(trace: &Trace, mut tracks: Vec<TrackId>) -> Result<Vec<TrackId>> {
    let rows = trace.tracks()?;
    let is_thread = |track: &TrackId| rows[track.index()].kind.is_thread();
    if tracks.iter().any(is_thread) {
        tracks.retain(is_thread);
    }
    Ok(tracks)
}

pub fn answer(subject: &Subject, criteria: &Criteria, parameters: Parameters) -> Result<Vec<Mix>> {
    let trace = &subject.trace;
    let grid = criteria.grid(trace, parameters.columns)?;
    let (selection, wanted) = (criteria.selection(trace)?, criteria.regions(trace)?);
    let lists = parameters.groups.map_or(Vec::new(), |groups| groups.0);
    at_most("the number of groups", lists.len() as u64, MAX_TRACKS as u64)?;
    let group = |list: List| {
        let tracks =
            list.rows("groups", trace.tracks()?.len(), usize::MAX)?.into_iter().map(TrackId);
        threads(trace, tracks.filter(|track| selection.has_track(*track)).collect())
    };
    let mut groups = lists.into_iter().map(group).collect::<Result<Vec<_>, _>>()?;
    if groups.is_empty() {
        groups.push(threads(trace, selection.tracks().collect())?);
    }
    let (budget, names) = (BUDGET / groups.len() as u64, first_of_name(trace)?);
    let add = |sums: &mut [f32], more: &[f32]| sums.iter_mut().zip(more).for_each(|(a, b)| *a += b);
    let mix = |tracks: Vec<TrackId>| {
        let Occupancy { mut regions, running, idle, sampled, .. } =
            Occupancy::of(trace, &tracks, grid, budget)?;
        regions.retain(|(region, _)| wanted[region.index()]);
        regions.iter_mut().for_each(|(region, _)| *region = names[region.index()]);
        regions.sort_by_key(|(region, _)| *region);
        regions.dedup_by(|later, state| {
            (later.0 == state.0).then(|| add(&mut state.1, &later.1)).is_some()
        });
        regions.sort_by_cached_key(|(_, it)| std::cmp::Reverse(it.iter().sum::<f32>().to_bits()));
        let mut other = vec![0.0; grid.columns];
        regions.drain(MAX_STATES.min(regions.len())..).for_each(|(_, more)| add(&mut other, &more));
        Ok(Mix {
            start: grid.start,
            width: grid.width,
            threads: tracks.len(),
            sampled,
            states: regions.into_iter().map(|(region, it)| (region.0, rounded(it))).collect(),
            other: rounded(other),
            running: rounded(running),
            idle: rounded(idle),
        })
    };
    groups.into_par_iter().map(mix).collect()
}
