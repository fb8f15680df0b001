//! What a stretch of a track holds, by lane and region.

use weftline_model::RegionId;

use super::MAX_LANES;
use crate::Result;
use crate::file::bytes::{Input, Put};
use crate::file::tree::Digest;

/// The lane under which instants are counted.
pub const INSTANTS: u32 = MAX_LANES;

#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    pub lane: u32,
    pub region: RegionId,
    /// The spans that begin in the stretch.
    pub calls: u64,
    /// How much of the stretch its spans cover.
    pub time: u64,
    /// For how much of that no later span was open.
    pub exclusive: u64,
    /// Its share of the time for which any span of its name was open.
    pub inclusive: u64,
    /// The whole length of the longest span that ends in the stretch.
    pub longest: Option<u64>,
}

#[derive(Default)]
pub struct Entries(pub Vec<Entry>);

impl Digest for Entries {
    fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
        self.0.sort_by_key(|entry| (entry.lane, entry.region));
        self.0.dedup_by(|later, entry| {
            let same = (entry.lane, entry.region) == (later.lane, later.region);
            if same {
                entry.calls += later.calls;
                entry.time += later.time;
                entry.exclusive += later.exclusive;
                entry.inclusive += later.inclusive;
                entry.longest = entry.longest.max(later.longest);
            }
            same
        });
    }

    fn encode(&self, out: &mut Vec<u8>) {
        for entry in &self.0 {
            out.number(entry.lane.into());
            out.number(entry.region.0.into());
            out.number(entry.calls);
            out.number(entry.time);
            out.difference(entry.exclusive, entry.time);
            out.difference(entry.inclusive, entry.time);
            out.number(entry.longest.map_or(0, |longest| longest.saturating_add(1)));
        }
    }
}

/// Decodes a digest, in a trace with this many regions.
pub fn each_entry(mut input: Input, regions: u32, mut visit: impl FnMut(Entry)) -> Result<()> {
    while !input.0.is_empty() {
        let (lane, region) = (input.row(INSTANTS + 1)?, input.row(regions)?);
        let (calls, time) = (input.number()?, input.number()?);
        let (exclusive, inclusive) = (input.difference(time)?, input.difference(time)?);
        let longest = input.number()?.checked_sub(1);
        visit(Entry { lane, region, calls, time, exclusive, inclusive, longest });
    }
    Ok(())
}
