//! What a stretch of a track holds, in more detail than a digest: its call paths, and the lengths
//! of the spans that end in it. It is a block of its own, so that drawing never reads it.
//!
//! ```text
//! paths:    a string: for each, its place - its parent's, region, calls, own time
//! lengths:  for each region:  region, histogram
//! ```
//!
//! A node has one only where that is small beside its events. Paths are the first to be left out.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use weftline_model::RegionId;

use super::digest::index_offset;
use super::paths::CallPaths;
use crate::file::block::{self, BlockFile, Kind};
use crate::file::bytes::{Input, Put};
use crate::{LogHistogram, Result, Trace};

/// An index may take one byte for this many events.
const EVENTS_PER_BYTE: u64 = 2;
/// One of more regions than this is given up, to bound the writer's memory.
const MAX_REGIONS: usize = 1 << 14;

#[derive(Default)]
pub struct NodeIndex {
    pub paths: CallPaths,
    /// Nodes that are lower than this hold only a part of it.
    pub height: usize,
    lengths: Vec<(RegionId, LogHistogram)>,
    places: FxHashMap<RegionId, u32>,
    is_lost: bool,
}

impl NodeIndex {
    /// Where a region's lengths are.
    pub fn place(&mut self, region: RegionId) -> u32 {
        self.is_lost |= self.lengths.len() > MAX_REGIONS;
        if self.is_lost {
            return u32::MAX;
        }
        *self.places.entry(region).or_insert_with(|| {
            self.lengths.push((region, LogHistogram::default()));
            self.lengths.len() as u32 - 1
        })
    }

    /// Takes places and lengths. Many at once wait for memory together.
    pub fn add_lengths(&mut self, lengths: impl Iterator<Item = (u32, u64)>) {
        for (place, length) in lengths {
            if let Some((_, histogram)) = self.lengths.get_mut(place as usize) {
                histogram.add(length);
            }
        }
    }

    pub fn merge(&mut self, later: &Self) {
        self.paths.merge(&later.paths, Some);
        self.is_lost |= later.is_lost;
        for (region, theirs) in &later.lengths {
            let place = self.place(*region) as usize;
            self.lengths.get_mut(place).into_iter().for_each(|(_, ours)| ours.merge(theirs));
        }
    }

    /// Returns its offset, if it is worth its bytes.
    pub fn write(&self, block_file: &BlockFile, events: u64) -> Result<Option<u64>> {
        let mut lengths = Vec::new();
        for (region, histogram) in &self.lengths {
            lengths.number(region.0.into());
            histogram.encode(&mut lengths);
        }
        let room = (events / EVENTS_PER_BYTE).checked_sub(lengths.len() as u64);
        let Some(room) = room.filter(|_| !self.is_lost) else { return Ok(None) };
        let (paths, mut bytes) = (self.paths.encode(), Vec::new());
        bytes.bytes(if self.paths.is_cut || paths.len() as u64 > room { &[] } else { &paths });
        bytes.extend(lengths);
        block_file.append(Kind::NodeIndex, &bytes).map(Some)
    }
}

/// The index of the child that has this digest.
pub fn read<'a>(trace: &'a Trace, digest: Input) -> Result<Option<Cow<'a, [u8]>>> {
    index_offset(digest)?
        .map(|offset| block::read(trace.bytes(), offset, Kind::NodeIndex))
        .transpose()
}

/// The lengths of the spans of the regions that are `wanted`.
pub fn lengths(node_index: &[u8], wanted: &[bool]) -> Result<LogHistogram> {
    let (mut input, mut all) = (Input(node_index), LogHistogram::default());
    input.bytes()?;
    while !input.0.is_empty() {
        let (region, histogram) = (input.row::<RegionId>(wanted.len() as u32)?, input.bytes()?);
        if wanted[region.index()] {
            all.add_coded(histogram)?;
        }
    }
    Ok(all)
}
