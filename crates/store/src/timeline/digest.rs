//! What a stretch of a track holds, by lane and region.
//!
//! ```text
//! CENSUS and its offset, if it has one;  then for each entry, its fields in order
//! ```

use weftline_model::RegionId;

use super::MAX_LANES;
use super::census::Census;
use crate::Result;
use crate::file::block::Sink;
use crate::file::bytes::{Input, Put};
use crate::file::tree::Digest;

/// The lane under which instants are counted.
pub const INSTANTS: u32 = MAX_LANES;
/// Stands in place of a lane.
const CENSUS: u64 = INSTANTS as u64 + 1;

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

impl Entry {
    pub fn is_empty(&self) -> bool {
        self.calls | self.time | self.inclusive == 0 && self.longest.is_none()
    }
}

#[derive(Default)]
pub struct TrackDigest {
    pub entries: Vec<Entry>,
    /// A leaf has none.
    pub census: Option<Box<Census>>,
    pub census_offset: Option<u64>,
}

impl Digest for TrackDigest {
    fn merge(&mut self, later: Self) {
        match (&mut self.census, later.census) {
            (Some(ours), Some(theirs)) => ours.merge(&theirs),
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        self.entries.extend(later.entries);
    }

    fn seal(&mut self, sink: &Sink, height: usize, events: u64) -> Result<()> {
        self.entries.sort_by_cached_key(|it| u64::from(it.lane) << 32 | u64::from(it.region.0));
        self.entries.dedup_by(|later, entry| {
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
        let census = self.census.as_ref().filter(|census| census.height <= height);
        self.census_offset = census.map_or(Ok(None), |it| it.write(sink, events))?;
        Ok(())
    }

    fn encode(&self, out: &mut Vec<u8>) {
        self.census_offset.into_iter().for_each(|offset| out.numbers([CENSUS, offset]));
        for entry in &self.entries {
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

/// Where a digest's census is.
pub fn census_offset(mut input: Input) -> Result<Option<u64>> {
    (!input.0.is_empty() && input.number()? == CENSUS).then(|| input.number()).transpose()
}

/// Decodes a digest, in a trace with this many regions.
pub fn each_entry(mut input: Input, regions: u32, mut visit: impl FnMut(Entry)) -> Result<()> {
    if census_offset(input)?.is_some() {
        input.numbers::<2>()?;
    }
    while !input.0.is_empty() {
        let (lane, region) = (input.row(INSTANTS + 1)?, input.row(regions)?);
        let (calls, time) = (input.number()?, input.number()?);
        let (exclusive, inclusive) = (input.difference(time)?, input.difference(time)?);
        let longest = input.number()?.checked_sub(1);
        visit(Entry { lane, region, calls, time, exclusive, inclusive, longest });
    }
    Ok(())
}
