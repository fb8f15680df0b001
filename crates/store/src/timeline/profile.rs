//! Exact totals over any interval, from the digests and the two leaves at its ends.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{RegionId, TrackId};

use super::accumulator::Accumulator;
use super::digest::{Entry, INSTANTS, each_entry};
use super::leaf::{LeafReader, Step};
use crate::file::tree::Next;
use crate::{Interval, Result, Tag, Trace};

/// What a track did in an interval.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// By region. Inclusive times add up correctly over the regions that share a name.
    pub regions: FxHashMap<RegionId, RegionTotals>,
    /// Its enters, leaves, instants and arguments.
    pub events: u64,
}

/// One region's part in a [`Profile`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RegionTotals {
    /// The spans that begin in the interval, less those that resume.
    pub calls: u64,
    /// The instants in it.
    pub instants: u64,
    /// The time for which it was open. A span inside one of its own name adds nothing.
    pub inclusive: u64,
    /// The time for which it was the latest open span.
    pub exclusive: u64,
    /// The whole length of the longest span that ends in the interval.
    pub longest: u64,
}

impl RegionTotals {
    /// A source with no lengths still gives that of a region's only call.
    pub fn known_longest(&self, abilities: weftline_model::Abilities) -> Option<u64> {
        (abilities.lengths || (abilities.calls && self.calls == 1 && self.longest > 0))
            .then_some(self.longest)
    }

    /// Adds another region's, or another track's.
    pub fn add(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.instants = self.instants.saturating_add(other.instants);
        self.inclusive = self.inclusive.saturating_add(other.inclusive);
        self.exclusive = self.exclusive.saturating_add(other.exclusive);
        self.longest = self.longest.max(other.longest);
    }
}

impl Profile {
    fn add(&mut self, entry: Entry) {
        let Entry { calls, inclusive, exclusive, .. } = entry;
        let (calls, instants) = if entry.lane == INSTANTS { (0, calls) } else { (calls, 0) };
        let longest = entry.longest.unwrap_or(0);
        let totals = RegionTotals { calls, instants, inclusive, exclusive, longest };
        self.regions.entry(entry.region).or_default().add(totals);
    }
}

impl Trace {
    /// What a track did in an interval. A profile has no times, and gives the whole run's.
    pub fn profile(&self, track: TrackId, interval: Interval) -> Result<Profile> {
        let (tags, mut accumulator) = (self.tags()?, None);
        let mut profile = self.kept_profile(track)?.unwrap_or_default();
        self.walk_track(track, |child, correction| {
            if interval.is_empty() || !child.overlaps(&interval) {
                return Ok(Next::Sibling);
            }
            if child.lies_in(&interval) {
                each_entry(child.digest, self.rows().regions, |entry| profile.add(entry))?;
                profile.events = profile.events.saturating_add(child.count);
                return Ok(Next::Sibling);
            }
            self.open_leaf(&child, correction, |leaf| {
                let (entries, events) =
                    accumulate_leaf(accumulator.get_or_insert_default(), leaf, tags, &interval)?;
                entries.into_iter().for_each(|entry| profile.add(entry));
                profile.events = profile.events.saturating_add(events);
                Ok(())
            })
        })?;
        Ok(profile)
    }
}

/// Adds up the part of a leaf that lies in an interval. Returns its entries, and how many events.
pub(super) fn accumulate_leaf(
    accumulator: &mut Accumulator,
    leaf: &mut LeafReader,
    tags: &[Tag],
    interval: &Interval,
) -> Result<(Vec<Entry>, u64)> {
    let (from, to) = (*interval.start(), *interval.end());
    let open = leaf.open.iter().map(|span| (span.lane, tags[span.label.index()]));
    accumulator.begin(leaf.now.clamp(from, to), open);
    let mut events = 0;
    while leaf.now <= to
        && let Some(step) = leaf.next_bare()?
    {
        let (time, mut own) = (leaf.now.clamp(from, to), 1);
        let inside = time == leaf.now;
        match step {
            Step::Enter(span) => {
                accumulator.enter(
                    span.lane,
                    tags[span.label.index()],
                    time,
                    inside && !span.resumed,
                );
            }
            Step::Leave { span, index, end, finished } => {
                accumulator.leave(index, time, inside.then(|| end - span.start));
                own = u64::from(finished);
            }
            Step::Instant(label, _) if inside => accumulator.instant(tags[label.index()]),
            _ => {}
        }
        events += u64::from(inside) * (own + std::mem::take(&mut leaf.passed_arguments));
    }
    Ok((accumulator.end(leaf.now.clamp(from, to)), events))
}
