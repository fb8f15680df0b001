//! Thins the links of an interval to what a screen can show.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use weftline_model::{Link, Time};

use super::Weighted;
use super::link_index::THINNING;
use crate::file::tree::{self, Next};
use crate::{Interval, Result, Trace};

/// A preview is thinned in this many slices of time, so that a burst in one hides no lone arrow
/// in another.
const SLICES: u64 = 16;

/// Keeps the leaves that it has decoded, since slices share those of the coarse tiers.
struct Reader<'a> {
    trace: &'a Trace,
    leaves: FxHashMap<u64, Vec<Weighted>>,
}

impl Reader<'_> {
    /// Up to `limit` links that start no sooner than `earliest`, and whether those are all.
    fn links(
        &mut self,
        tier: usize,
        earliest: Time,
        interval: &Interval,
        limit: usize,
    ) -> Result<(Vec<(Link, u64)>, bool)> {
        let (trace, mut links) = (self.trace, Vec::new());
        tree::walk(trace.bytes(), trace.link_tier(tier), &mut |child| {
            let leaf = match child.leaf.map(|offset| self.leaves.entry(offset)) {
                _ if !child.overlaps(interval) => return Ok(Next::Sibling),
                None => return Ok(Next::Children),
                Some(Entry::Occupied(known)) => known.into_mut(),
                Some(Entry::Vacant(place)) => {
                    let items = trace.leaf_items(*place.key())?;
                    place.insert(items)
                }
            };
            let wanted = leaf.iter().filter(|Weighted(link, _)| {
                let (first, last) = link.interval();
                (earliest..=*interval.end()).contains(&first) && last >= *interval.start()
            });
            links.extend(wanted.map(|&Weighted(link, weight)| (link, weight)));
            Ok(if links.len() > limit { Next::Stop } else { Next::Sibling })
        })?;
        let whole = links.len() <= limit;
        links.truncate(limit);
        Ok((links, whole))
    }
}

impl Trace {
    /// The links that touch an interval, each with how many it stands for. Where there are more
    /// than `budget`, the longest of each group of neighbours stands for the rest.
    pub fn link_preview(&self, start: Time, end: Time, budget: usize) -> Result<Vec<(Link, u64)>> {
        let mut reader = Reader { trace: self, leaves: FxHashMap::default() };
        let (all, whole) = reader.links(0, 0, &(start..=end), budget)?;
        if whole {
            return Ok(all);
        }
        let width = end.saturating_sub(start) / SLICES + 1;
        let budget = budget / SLICES as usize + 1;
        let mut preview = Vec::new();
        for slice in 0..SLICES {
            let from = start.saturating_add(slice * width);
            let slice_times = from..=from.saturating_add(width - 1).min(end);
            // A link belongs to the slice that it starts in.
            let earliest = if slice == 0 { 0 } else { from };
            let mut best = Vec::new();
            for tier in (0..self.link_tiers()).rev().filter(|_| from <= end) {
                let (links, whole) = reader.links(tier, earliest, &slice_times, budget)?;
                if whole || best.is_empty() {
                    best = links;
                }
                if !whole || best.len() * THINNING / 2 > budget {
                    break;
                }
            }
            preview.append(&mut best);
        }
        Ok(preview)
    }
}
