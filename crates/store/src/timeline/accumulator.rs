//! Adds up a track's events, into digests and an index. Writing leaves and reading part of one
//! both use it.

use std::hint::select_unpredictable;

use rustc_hash::FxHashMap;
use weftline_model::{RegionId, Time};

use super::digest::{Entry, INSTANTS};
use super::node_index::NodeIndex;
use super::open::OpenSpans;
use crate::{Name, Tag};

/// The time of deeper spans goes to the path of the one at this depth that holds them.
const MAX_DEPTH: usize = 256;
const RECENT: usize = 512;

#[derive(Default)]
pub struct Accumulator {
    /// Of all its stretches. Lengths are left to the caller.
    pub node_index: NodeIndex,
    /// Of the latest stretch. Those that only earlier ones had are empty.
    entries: Vec<Entry>,
    /// For each lane and region, its entry and its name's place in `names`.
    places: FxHashMap<(u32, RegionId), (u32, u32)>,
    recent: Recent,
    /// For each name, how many of its spans are open, and since when any has been.
    names: Vec<(u32, Time)>,
    name_places: FxHashMap<Name, u32>,
    /// In the order that they began.
    open: OpenSpans<Open>,
    /// The path of all that are open.
    path: u32,
    now: Time,
}

/// Where the spans of one region, on one lane and beneath one path, are added up.
#[derive(Clone, Copy, Default)]
struct Slot {
    entry: u32,
    name: u32,
    path: u32,
    lengths: u32,
}

/// Some of the places, where they are found without a search.
struct Recent(Box<[(u64, Slot); RECENT]>);

impl Default for Recent {
    fn default() -> Self {
        Self(Box::new([(u64::MAX, Slot::default()); RECENT]))
    }
}

#[derive(Clone, Copy)]
struct Open {
    place: Slot,
    since: Time,
}

impl Accumulator {
    /// Begins a stretch, in which these spans, by lane, are already open.
    pub fn begin(&mut self, time: Time, open: impl Iterator<Item = (u32, Tag)>) {
        self.now = time;
        for (lane, tag) in open {
            self.enter(lane, tag, time, false);
        }
    }

    /// About how many entries the stretch has.
    pub fn len(&self) -> usize {
        self.open.len() + self.entries.iter().filter(|entry| !entry.is_empty()).count()
    }

    #[inline(always)]
    fn place(&mut self, lane: u32, tag: Tag) -> Slot {
        // A path has 16 bits and a lane 17. No trace has 2^31 regions.
        let key = u64::from(tag.region.0) << 33 | u64::from(lane) << 16 | u64::from(self.path);
        let slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55) as usize % RECENT;
        if self.recent.0[slot].0 != key {
            self.recent.0[slot] = (key, self.find_place(lane, tag));
        }
        self.recent.0[slot].1
    }

    #[inline(never)]
    fn find_place(&mut self, lane: u32, tag: Tag) -> Slot {
        let (entry, name) = *self.places.entry((lane, tag.region)).or_insert_with(|| {
            self.entries.push(Entry { lane, region: tag.region, ..Entry::default() });
            let name = *self.name_places.entry(tag.name).or_insert_with(|| {
                self.names.push((0, 0));
                self.names.len() as u32 - 1
            });
            (self.entries.len() as u32 - 1, name)
        });
        let has_path = lane != INSTANTS && self.open.len() < MAX_DEPTH;
        let path =
            if has_path { self.node_index.paths.child(self.path, tag.region) } else { self.path };
        Slot { entry, name, path, lengths: self.node_index.place(tag.region) }
    }

    #[inline(always)]
    fn advance(&mut self, time: Time) {
        let passed = time - std::mem::replace(&mut self.now, time);
        if let Some(latest) = self.open.last() {
            self.entries[latest.place.entry as usize].exclusive += passed;
            let own = &mut self.node_index.paths.nodes[self.path as usize].own;
            *own = own.wrapping_add(passed);
        }
    }

    /// Times never fall from one call to the next.
    #[inline(always)]
    pub fn enter(&mut self, lane: u32, tag: Tag, time: Time, counted: bool) {
        self.advance(time);
        let place = self.place(lane, tag);
        self.entries[place.entry as usize].calls += u64::from(counted);
        let is_new = std::mem::replace(&mut self.path, place.path) != place.path;
        self.node_index.paths.nodes[place.path as usize].calls += u64::from(counted & is_new);
        let (depth, since) = &mut self.names[place.name as usize];
        *since = select_unpredictable(*depth == 0, time, *since);
        *depth += 1;
        self.open.push(Open { place, since: time });
    }

    /// The same as an enter that is counted and its leave, with nothing between them.
    #[inline(always)]
    pub fn whole(&mut self, lane: u32, tag: Tag, start: Time, end: Time) -> u32 {
        self.advance(start);
        let (place, length) = (self.place(lane, tag), end - start);
        let is_outermost = self.names[place.name as usize].0 == 0;
        let entry = &mut self.entries[place.entry as usize];
        entry.calls += 1;
        entry.time += length;
        entry.exclusive += length;
        entry.inclusive += select_unpredictable(is_outermost, length, 0);
        entry.longest = Some(length.max(entry.longest.unwrap_or(0)));
        let node = &mut self.node_index.paths.nodes[place.path as usize];
        node.calls += u64::from(place.path != self.path);
        node.own = node.own.wrapping_add(length);
        self.now = end;
        place.lengths
    }

    /// The path of the first `depth` open spans.
    #[inline(always)]
    fn path_of(&self, depth: usize) -> u32 {
        depth.min(MAX_DEPTH).checked_sub(1).map_or(0, |index| self.open[index].place.path)
    }

    /// Ends the open span at `index`. `length` is its whole length, if it really ends here.
    /// Returns the place of its region's lengths in the index.
    #[inline(always)]
    pub fn leave(&mut self, index: usize, time: Time, length: Option<u64>) -> u32 {
        self.advance(time);
        let Open { place, since } = self.open[index];
        self.open.discard(index);
        let entry = &mut self.entries[place.entry as usize];
        entry.time += time - since;
        entry.longest = length.map_or(entry.longest, |it| Some(it.max(entry.longest.unwrap_or(0))));
        let (depth, since) = &mut self.names[place.name as usize];
        *depth -= 1;
        entry.inclusive += select_unpredictable(*depth == 0, time - *since, 0);
        if index < self.open.len() {
            self.move_up(index);
        }
        self.path = self.path_of(self.open.len());
        place.lengths
    }

    /// Gives new paths to the spans that began after one that has ended.
    #[inline(never)]
    fn move_up(&mut self, index: usize) {
        for later in index..self.open.len().min(MAX_DEPTH) {
            let (parent, entry) = (self.path_of(later), self.open[later].place.entry);
            let region = self.entries[entry as usize].region;
            self.open[later].place.path = self.node_index.paths.child(parent, region);
        }
    }

    pub fn instant(&mut self, tag: Tag) {
        let entry = self.place(INSTANTS, tag).entry;
        self.entries[entry as usize].calls += 1;
    }

    /// Ends the stretch, and returns its entries.
    pub fn end(&mut self, time: Time) -> Vec<Entry> {
        for index in (0..self.open.len()).rev() {
            self.leave(index, time, None);
        }
        let mut entries = Vec::with_capacity(self.entries.len());
        for entry in self.entries.iter_mut().filter(|entry| !entry.is_empty()) {
            let empty = Entry { lane: entry.lane, region: entry.region, ..Entry::default() };
            entries.push(std::mem::replace(entry, empty));
        }
        entries
    }
}
