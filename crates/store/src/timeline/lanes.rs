//! Gives each span the lowest lane that is free when it begins.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How many spans can be open on a track at once.
pub const MAX_LANES: u32 = 1 << 16;

#[derive(Default)]
pub struct Lanes {
    /// No lane from here on is taken.
    top: u32,
    /// The free lanes below `top`, which only overlapping spans leave.
    holes: BinaryHeap<Reverse<u32>>,
}

impl Lanes {
    /// With these lanes taken, each below [`MAX_LANES`].
    pub fn with(taken: impl Iterator<Item = u32>) -> Self {
        let mut taken: Vec<u32> = taken.collect();
        taken.sort_unstable();
        let top = taken.last().map_or(0, |last| last + 1);
        let holes = (0..top).filter(|lane| taken.binary_search(lane).is_err());
        Self { top, holes: holes.map(Reverse).collect() }
    }

    /// The one that [`Lanes::take`] would give.
    #[inline(always)]
    pub fn lowest(&self) -> u32 {
        self.holes.peek().map_or(self.top, |lane| lane.0)
    }

    #[inline(always)]
    pub fn take(&mut self) -> u32 {
        if let Some(Reverse(lane)) = self.holes.pop() {
            return lane;
        }
        self.top += 1;
        self.top - 1
    }

    #[inline(always)]
    pub fn free(&mut self, lane: u32) {
        if lane + 1 == self.top {
            self.top = lane;
        } else {
            self.holes.push(Reverse(lane));
        }
    }
}
