//! How many threads are in each state over time.

use rayon::prelude::*;
use weftline_model::{RegionId, TrackId, TrackKind};
use weftline_store::{Grid, Mix, Result, Trace};

/// What following one stretch of a track costs, and a track itself, as so many events.
const STRETCH_COST: u64 = 1500;
const TRACK_COST: u64 = 2000;
/// With fewer stretches than this, the picture would say too little.
const MIN_STRETCHES: u64 = 48;

/// The mean number of threads in each column whose latest open span has each region.
#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    /// By region.
    pub regions: Vec<(RegionId, Vec<f32>)>,
    /// The threads that ran in no span.
    pub running: Vec<f32>,
    /// The workers that were in none.
    pub idle: Vec<f32>,
    /// How many of the tracks were read. If not all, the figures are scaled up from these.
    pub sampled: usize,
    /// Time may have moved by up to this many nanoseconds.
    pub blur: u64,
}

/// `count` of them, at steps of the golden ratio, which fall in with no period of the list.
fn sample(tracks: &[TrackId], count: usize) -> Vec<TrackId> {
    let mut places: Vec<usize> = (0..tracks.len()).collect();
    if count < tracks.len() {
        let turn = |place: &usize| (*place as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        places.select_nth_unstable_by_key(count, turn);
    }
    places.into_iter().take(count).map(|place| tracks[place]).collect()
}

impl Occupancy {
    /// Decodes about `budget` events. To stay within it, it first blurs time and then samples.
    pub fn of(trace: &Trace, all: &[TrackId], grid: Grid, budget: u64) -> Result<Self> {
        let (probes, view) = (sample(all, 8), grid.start..=grid.end());
        let near: Vec<u64> =
            probes.iter().map(|&it| trace.events_near(it, &view)).collect::<Result<_>>()?;
        let events = near.into_iter().max().unwrap_or(0);
        let share = (budget / all.len().max(1) as u64).saturating_sub(TRACK_COST);
        let affordable = if events <= share { u64::MAX } else { share / STRETCH_COST };
        let stretches = affordable.max(MIN_STRETCHES).min(grid.columns as u64);
        let cost = TRACK_COST + events.min(stretches * STRETCH_COST);
        let tracks = sample(all, ((budget / cost) as usize).max(8));
        let blur = (grid.end() - grid.start) / stretches;

        let rows = trace.tracks()?;
        let mut occupancy = Self { sampled: tracks.len(), blur, ..Self::default() };
        let scale = all.len() as f64 / tracks.len().max(1) as f64 / grid.width as f64;
        let threads =
            |times: &[u64]| times.iter().map(|&time| (time as f64 * scale) as f32).collect();
        let mut whole = Mix::new(trace, grid);
        for (of_workers, outside) in [(false, &mut occupancy.running), (true, &mut occupancy.idle)]
        {
            let is_own = |id: &&TrackId| (rows[id.index()].kind != TrackKind::Thread) == of_workers;
            let own: Vec<TrackId> = tracks.iter().filter(is_own).copied().collect();
            let mut spare = vec![0u64; grid.columns];
            for row in own.iter().map(|id| &rows[id.index()]) {
                grid.overlaps(row.start, row.end, |at, time| {
                    spare[at] = spare[at].saturating_add(time)
                });
            }
            let mixes = crate::shares(&own).map(|tracks| {
                let mut mix = Mix::new(trace, grid);
                tracks.iter().try_for_each(|&it| trace.add_mix(it, blur, &mut mix)).map(|()| mix)
            });
            for (region, times) in
                mixes.collect::<Result<Vec<_>>>()?.iter().flat_map(|it| &it.regions)
            {
                spare
                    .iter_mut()
                    .zip(times)
                    .for_each(|(rest, time)| *rest = rest.saturating_sub(*time));
                whole.add(*region, times);
            }
            *outside = threads(&spare);
        }
        occupancy.regions = whole.regions.iter().map(|(id, times)| (*id, threads(times))).collect();
        occupancy.regions.sort_unstable_by_key(|(region, _)| *region);
        Ok(occupancy)
    }
}
