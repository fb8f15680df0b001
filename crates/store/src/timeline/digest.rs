//! What a stretch of a track holds, by lane and region.
//!
//! ```text
//! INDEX and its offset, if it has one;  then for each entry, its fields in order
//! ```

use weftline_model::RegionId;

use super::MAX_LANES;
use super::node_index::NodeIndex;
use crate::Result;
use crate::file::block::BlockFile;
use crate::file::bytes::{Input, Put};
use crate::file::tree::Digest;

/// The lane under which instants are counted.
pub const INSTANTS: u32 = MAX_LANES;
/// Stands in place of a lane.
const INDEX: u64 = INSTANTS as u64 + 1;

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
    pub node_index: Option<Box<NodeIndex>>,
    pub index_offset: Option<u64>,
}

impl Digest for TrackDigest {
    fn merge(&mut self, later: Self) {
        match (&mut self.node_index, later.node_index) {
            (Some(ours), Some(theirs)) => ours.merge(&theirs),
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        self.entries.extend(later.entries);
    }

    fn seal(&mut self, block_file: &BlockFile, height: usize, events: u64) -> Result<()> {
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
        let node_index = self.node_index.as_ref().filter(|node_index| node_index.height <= height);
        self.index_offset = node_index.map_or(Ok(None), |it| it.write(block_file, events))?;
        Ok(())
    }

    fn encode(&self, out: &mut Vec<u8>) {
        self.index_offset.into_iter().for_each(|offset| out.numbers([INDEX, offset]));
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

/// Where a digest's index is.
pub fn index_offset(mut input: Input) -> Result<Option<u64>> {
    (!input.0.is_empty() && input.number()? == INDEX).then(|| input.number()).transpose()
}

/// Decodes a digest, in a trace with this many regions.
pub fn each_entry(mut input: Input, regions: u32, mut visit: impl FnMut(Entry)) -> Result<()> {
    if index_offset(input)?.is_some() {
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
