//! Adds up a track's events into a digest. Writing a leaf and profiling part of one both use it.

use rustc_hash::FxHashMap;
use weftline_model::Time;

use super::digest::{Entries, Entry, INSTANTS};
use crate::{Name, Tag};

#[derive(Default)]
pub struct Tally {
    entries: Vec<Entry>,
    /// For each lane and region, its entry and its name's place in `names`.
    places: FxHashMap<u64, (u32, u32)>,
    recent: Recent,
    /// For each name, how many of its spans are open, and since when any has been.
    names: Vec<(u32, Time)>,
    name_places: FxHashMap<Name, u32>,
    /// In the order that they began.
    open: Vec<Open>,
    now: Time,
}

/// Some of the places, where they are found without a search.
struct Recent(Box<[(u64, (u32, u32)); 256]>);

impl Default for Recent {
    fn default() -> Self {
        Self(Box::new([Self::EMPTY; 256]))
    }
}

impl Recent {
    const EMPTY: (u64, (u32, u32)) = (u64::MAX, (0, 0));

    #[inline(always)]
    fn slot(lane: u32, tag: Tag) -> usize {
        usize::from(lane.wrapping_mul(37).wrapping_add(tag.region.0) as u8)
    }
}

#[derive(Clone, Copy)]
struct Open {
    entry: u32,
    name: u32,
    since: Time,
}

impl Tally {
    /// Begins a stretch, in which these spans, by lane, are already open.
    pub fn begin(&mut self, time: Time, open: impl Iterator<Item = (u32, Tag)>) {
        self.now = time;
        for (lane, tag) in open {
            self.enter(lane, tag, time, false);
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    fn place(&mut self, lane: u32, tag: Tag) -> (u32, u32) {
        match self.recent.0[Recent::slot(lane, tag)] {
            (known, place) if known == key(lane, tag) => place,
            _ => {
                let place = self.find_place(lane, tag);
                self.recent.0[Recent::slot(lane, tag)] = (key(lane, tag), place);
                place
            }
        }
    }

    #[inline(never)]
    fn find_place(&mut self, lane: u32, tag: Tag) -> (u32, u32) {
        *self.places.entry(key(lane, tag)).or_insert_with(|| {
            self.entries.push(Entry { lane, region: tag.region, ..Entry::default() });
            let name = *self.name_places.entry(tag.name).or_insert_with(|| {
                self.names.push((0, 0));
                self.names.len() as u32 - 1
            });
            (self.entries.len() as u32 - 1, name)
        })
    }

    #[inline(always)]
    fn advance(&mut self, time: Time) {
        if let Some(latest) = self.open.last() {
            self.entries[latest.entry as usize].exclusive += time - self.now;
        }
        self.now = time;
    }

    /// Times never fall from one call to the next.
    #[inline(always)]
    pub fn enter(&mut self, lane: u32, tag: Tag, time: Time, counted: bool) {
        self.advance(time);
        let (entry, name) = self.place(lane, tag);
        self.entries[entry as usize].calls += u64::from(counted);
        let (depth, since) = &mut self.names[name as usize];
        if *depth == 0 {
            *since = time;
        }
        *depth += 1;
        self.open.push(Open { entry, name, since: time });
    }

    /// Ends the open span at `index`. `length` is its whole length, if it really ends here.
    #[inline(always)]
    pub fn leave(&mut self, index: usize, time: Time, length: Option<u64>) {
        self.advance(time);
        let open = take(&mut self.open, index);
        let entry = &mut self.entries[open.entry as usize];
        entry.time += time - open.since;
        entry.longest = entry.longest.max(length);
        let (depth, since) = &mut self.names[open.name as usize];
        *depth -= 1;
        if *depth == 0 {
            entry.inclusive += time - *since;
        }
    }

    pub fn instant(&mut self, tag: Tag) {
        let (entry, _) = self.place(INSTANTS, tag);
        self.entries[entry as usize].calls += 1;
    }

    /// Ends the stretch.
    pub fn end(&mut self, time: Time) -> Entries {
        for index in (0..self.open.len()).rev() {
            self.leave(index, time, None);
        }
        self.places.clear();
        self.recent.0.fill(Recent::EMPTY);
        self.names.clear();
        self.name_places.clear();
        Entries(std::mem::take(&mut self.entries))
    }
}

#[inline(always)]
fn key(lane: u32, tag: Tag) -> u64 {
    u64::from(lane) << 32 | u64::from(tag.region.0)
}

/// `Vec::remove`, but with no call to `memmove` for the last item, which nearly all are.
#[inline(always)]
pub fn take<T>(items: &mut Vec<T>, index: usize) -> T {
    let last = if index + 1 == items.len() { items.pop() } else { None };
    last.unwrap_or_else(|| items.remove(index))
}
