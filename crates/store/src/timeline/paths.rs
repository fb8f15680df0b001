//! Calls and time by call path: by the spans that were open, in the order that they began.

use rustc_hash::FxHashMap;
use weftline_model::{RegionId, TrackId};

use super::accumulator::Accumulator;
use super::node_index;
use super::profile::accumulate_leaf;
use crate::file::bytes::{Input, Put};
use crate::file::tree::Next;
use crate::{Error, Interval, Result, Trace};

/// With this many paths, the time of a new one goes to its parent.
const MAX_PATHS: usize = 1 << 16;

/// A tree of call paths.
#[derive(Clone, Debug)]
pub struct CallPaths {
    /// Each after its parent. The first is the root, which stands for no span.
    pub nodes: Vec<CallPath>,
    /// Whether there were too many paths to tell all apart.
    pub is_cut: bool,
    children: FxHashMap<u64, u32>,
}

/// One node of [`CallPaths`].
#[derive(Clone, Copy, Debug, Default)]
pub struct CallPath {
    /// Its parent's place.
    pub parent: u32,
    /// The region that it adds to its parent's path.
    pub region: RegionId,
    /// The spans that began with this path, less those that resume.
    pub calls: u64,
    /// The time for which this was the whole path.
    pub own: u64,
}

impl Default for CallPaths {
    fn default() -> Self {
        Self { nodes: vec![CallPath::default()], is_cut: false, children: FxHashMap::default() }
    }
}

impl CallPaths {
    /// The place of a node's child, which is added if it is new.
    #[inline(always)]
    pub fn child(&mut self, parent: u32, region: RegionId) -> u32 {
        let key = u64::from(parent) << 32 | u64::from(region.0);
        self.children.get(&key).copied().unwrap_or_else(|| self.add_child(key, parent, region))
    }

    #[cold]
    fn add_child(&mut self, key: u64, parent: u32, region: RegionId) -> u32 {
        if self.nodes.len() == MAX_PATHS {
            self.is_cut = true;
            return parent;
        }
        self.children.insert(key, self.nodes.len() as u32);
        self.nodes.push(CallPath { parent, region, calls: 0, own: 0 });
        self.nodes.len() as u32 - 1
    }

    /// Adds another tree. `rename` gives each of its regions the one to count it as, or none to
    /// leave it out of every path.
    pub fn merge(&mut self, other: &Self, rename: impl Fn(RegionId) -> Option<RegionId>) {
        self.is_cut |= other.is_cut;
        let mut places = vec![0];
        for node in &other.nodes[1..] {
            let parent = places[node.parent as usize];
            places.push(rename(node.region).map_or(parent, |it| self.count(parent, it, node)));
        }
    }

    fn count(&mut self, parent: u32, region: RegionId, more: &CallPath) -> u32 {
        let place = self.child(parent, region);
        let node = &mut self.nodes[place as usize];
        node.calls = node.calls.saturating_add(if place == parent { 0 } else { more.calls });
        node.own = node.own.saturating_add(more.own);
        place
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (place, node) in (0..).zip(&self.nodes).skip(1) {
            let back: u32 = place - node.parent;
            out.numbers([back.into(), node.region.0.into(), node.calls, node.own]);
        }
        out
    }

    fn add_coded(&mut self, mut input: Input, regions: u32) -> Result<()> {
        let mut places = vec![0];
        while !input.0.is_empty() {
            let parent = (places.len() as u64).wrapping_sub(input.number()?);
            let parent = places.get(parent as usize).ok_or_else(|| Error::damaged("a path loops"));
            let (region, [calls, own]) = (input.row(regions)?, input.numbers()?);
            let place =
                self.count(*parent?, region, &CallPath { calls, own, ..CallPath::default() });
            places.push(place);
        }
        Ok(())
    }
}

impl Trace {
    /// Adds what a track did in an interval.
    pub fn add_paths(
        &self,
        track: TrackId,
        interval: &Interval,
        paths: &mut CallPaths,
    ) -> Result<()> {
        let (tags, mut accumulator) = (self.tags()?, Accumulator::default());
        self.walk_track(track, |child, correction| {
            if interval.is_empty() || !child.overlaps(interval) {
                return Ok(Next::Sibling);
            }
            if child.lies_in(interval)
                && let Some(block) = node_index::read(self, child.digest)?
                && let coded @ [_, ..] = Input(&block).bytes()?
            {
                return paths.add_coded(Input(coded), self.rows().regions).map(|()| Next::Sibling);
            }
            self.open_leaf(&child, correction, |leaf| {
                accumulate_leaf(&mut accumulator, leaf, tags, interval).map(drop)
            })
        })?;
        paths.merge(&accumulator.node_index.paths, Some);
        Ok(())
    }
}
