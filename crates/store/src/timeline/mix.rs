//! How much time threads spend in each region, column by column.

use weftline_model::{RegionId, Time, TrackId};

use super::digest::each_entry;
use crate::file::tree::Next;
use crate::{Grid, Interval, Result, Trace};

/// The exclusive time of some tracks.
pub struct Mix {
    /// Its columns.
    pub grid: Grid,
    /// The regions that have any time, each with that of every column.
    pub regions: Vec<(RegionId, Vec<u64>)>,
    /// For each region of the trace, its place in that list, plus 1.
    places: Vec<u32>,
}

impl Mix {
    /// An empty one.
    pub fn new(trace: &Trace, grid: Grid) -> Self {
        Self { grid, regions: Vec::new(), places: vec![0; trace.rows().regions as usize] }
    }

    #[inline(always)]
    fn row(&mut self, region: RegionId) -> &mut [u64] {
        let place = &mut self.places[region.index()];
        if *place == 0 {
            self.regions.push((region, vec![0; self.grid.columns]));
            *place = self.regions.len() as u32;
        }
        &mut self.regions[*place as usize - 1].1
    }

    /// Adds to a region's row, whose columns are the same.
    pub fn add(&mut self, region: RegionId, times: &[u64]) {
        for (ours, theirs) in self.row(region).iter_mut().zip(times) {
            *ours = ours.saturating_add(*theirs);
        }
    }

    /// Shares out `time` evenly from `first` to `last`.
    fn spread(&mut self, region: RegionId, (first, last): (Time, Time), time: u64) {
        let (grid, density) = (self.grid, time as f64 / (last - first).max(1) as f64);
        let row = self.row(region);
        grid.overlaps(first, last, |column, overlap| {
            row[column] = row[column].saturating_add((overlap as f64 * density).round() as u64);
        });
    }
}

impl Trace {
    /// Adds a track. A stretch of up to `blur` nanoseconds is spread evenly, and not decoded.
    pub fn add_mix(&self, track: TrackId, blur: u64, mix: &mut Mix) -> Result<()> {
        let (tags, grid) = (self.tags()?, mix.grid);
        self.walk_track(track, |child, correction| {
            if child.first >= grid.end() {
                return Ok(Next::Stop);
            } else if child.last <= grid.start {
                return Ok(Next::Sibling);
            } else if child.last - child.first <= blur {
                each_entry(child.digest, self.rows().regions, |entry| {
                    if entry.exclusive > 0 {
                        mix.spread(entry.region, (child.first, child.last), entry.exclusive);
                    }
                })?;
                return Ok(Next::Sibling);
            }
            self.open_leaf(&child, correction, |leaf| {
                let (mut column, mut within) = (0, (grid.start, grid.edge(1)));
                while leaf.now < grid.end() {
                    let (start, latest) = (leaf.now, leaf.open.last().map(|span| span.label));
                    if leaf.next_bare()?.is_none() {
                        break;
                    }
                    let Some(label) = latest.filter(|_| leaf.now > grid.start) else { continue };
                    let region = tags[label.index()].region;
                    if within.0 <= start && leaf.now <= within.1 {
                        let time = &mut mix.row(region)[column];
                        *time = time.saturating_add(leaf.now - start);
                    } else {
                        mix.spread(region, (start, leaf.now), leaf.now - start);
                        column = grid.column(leaf.now);
                        within = (grid.edge(column), grid.edge(column + 1));
                    }
                }
                Ok(())
            })
        })
    }

    /// About how many events a track has in the leaves that touch an interval.
    pub fn events_near(&self, track: TrackId, interval: &Interval) -> Result<u64> {
        let mut events = 0u64;
        self.walk_track(track, |child, _| {
            if !child.overlaps(interval) {
                return Ok(Next::Sibling);
            } else if child.leaf.is_none() && !child.lies_in(interval) {
                return Ok(Next::Children);
            }
            events = events.saturating_add(child.count);
            Ok(Next::Sibling)
        })?;
        Ok(events)
    }
}
