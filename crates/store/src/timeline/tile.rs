//! What 256 pixels of a track show. A tile's size and cost grow with its pixels and lanes, never
//! with its events.

use rustc_hash::FxHashMap;
use weftline_model::{RegionId, Time, TrackId};

use super::digest::{Entry, INSTANTS, each_entry};
use super::leaf::{LeafReader, Step};
use crate::file::tree::Next;
use crate::{Error, Result, Tag, Trace};

/// The width of a tile.
pub const TILE_PIXELS: u32 = 256;
/// A stretch up to this wide is drawn from its digest, spread evenly, and not decoded.
const DIGEST_PIXELS: u64 = 2;

const RECENT: usize = 1024;

/// A track over a power-of-two interval.
#[derive(Clone, Debug, Default)]
pub struct Tile {
    /// The spans that fill at least a pixel, by lane and time.
    pub bars: Vec<Bar>,
    /// What all others fill, by lane, pixel and region.
    pub cells: Vec<Cell>,
    /// The instants, by pixel and region.
    pub marks: Vec<Mark>,
}

/// A span, clipped to its tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bar {
    /// Its lane.
    pub lane: u32,
    /// Its region.
    pub region: RegionId,
    /// Where it starts in the tile.
    pub start: Time,
    /// Where it ends in the tile.
    pub end: Time,
    /// False if it began before `start`.
    pub begins: bool,
}

/// A region's share of one pixel of one lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    /// The lane.
    pub lane: u32,
    /// The pixel, from the tile's left edge.
    pub pixel: u32,
    /// The region.
    pub region: RegionId,
    /// The nanoseconds that it fills.
    pub time: u64,
    /// The longest of its spans there.
    pub longest: u64,
}

impl Cell {
    /// Adds another, if it is of the same lane, pixel and region.
    #[inline(always)]
    pub fn absorb(&mut self, other: &Self) -> bool {
        let same = (self.lane, self.pixel, self.region) == (other.lane, other.pixel, other.region);
        if same {
            self.time = self.time.saturating_add(other.time);
            self.longest = self.longest.max(other.longest);
        }
        same
    }
}

/// A region's instants in one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The pixel, from the tile's left edge.
    pub pixel: u32,
    /// The region.
    pub region: RegionId,
    /// The time of the first, to within two pixels.
    pub time: Time,
    /// How many there are.
    pub count: u64,
}

impl Trace {
    /// The tile whose pixels are 2^`level` ns wide, and that has `index` tiles to its left.
    pub fn tile(&self, track: TrackId, level: u8, index: u64) -> Result<Tile> {
        let width = 1u64.checked_shl(u32::from(level) + TILE_PIXELS.ilog2());
        let end = width.and_then(|width| width.checked_mul(index.checked_add(1)?));
        let (width, end) = width.zip(end).ok_or(Error::NoSuch("tile"))?;
        let mut painter = Painter {
            start: end - width,
            end,
            level,
            recent: vec![0; RECENT],
            ..Painter::default()
        };
        let tags = self.tags()?;
        self.walk_track(track, |child, correction| {
            if child.first >= end {
                return Ok(Next::Stop);
            }
            if child.last < painter.start {
                return Ok(Next::Sibling);
            }
            if child.last - child.first <= DIGEST_PIXELS << level && level > 0 {
                let spread = |entry| painter.spread(entry, child.first, child.last);
                return each_entry(child.digest, self.rows().regions, spread)
                    .map(|()| Next::Sibling);
            }
            self.open_leaf(&child, correction, |leaf| painter.paint(leaf, tags))
        })?;
        Ok(painter.finish())
    }
}

#[derive(Default)]
struct Painter {
    start: Time,
    end: Time,
    level: u8,
    /// For each lane, the span that may go on in the next stretch.
    unended: Vec<Option<Bar>>,
    bars: Vec<Bar>,
    /// A lane, pixel and region may have several, until the end.
    cells: Vec<Cell>,
    /// The place of the latest cell of some lanes and regions.
    recent: Vec<u32>,
    marks: FxHashMap<(u32, RegionId), (Time, u64)>,
}

impl Painter {
    fn pixel(&self, time: Time) -> u32 {
        ((time - self.start) >> self.level) as u32
    }

    fn paint(&mut self, leaf: &mut LeafReader, tags: &[Tag]) -> Result<()> {
        let first = leaf.now;
        let bar = |span: super::leaf::Open, end| Bar {
            lane: span.lane,
            region: tags[span.label.index()].region,
            start: span.start.max(first),
            end,
            begins: span.start >= first,
        };
        while leaf.now < self.end
            && let Some(step) = leaf.next_bare()?
        {
            match step {
                Step::Leave { span, end, .. } => self.piece(bar(span, end), true),
                Step::Instant(label, time) => self.mark(tags[label.index()].region, time, 1),
                _ => {}
            }
        }
        for &span in leaf.open.iter() {
            self.piece(bar(span, leaf.now), false);
        }
        Ok(())
    }

    /// Takes the part of a span that lies in one stretch.
    #[inline]
    fn piece(&mut self, mut bar: Bar, ends: bool) {
        let lane = bar.lane as usize;
        if lane >= self.unended.len() {
            self.unended.resize(lane + 1, None);
        }
        if let Some(earlier) = self.unended[lane].take() {
            if earlier.end == bar.start
                && earlier.region == bar.region
                && (!bar.begins || earlier.start == earlier.end)
            {
                bar = Bar { end: bar.end, ..earlier };
            } else {
                self.draw(earlier);
            }
        }
        if ends { self.draw(bar) } else { self.unended[lane] = Some(bar) }
    }

    #[inline]
    fn draw(&mut self, bar: Bar) {
        if bar.start >= self.end
            || bar.end < self.start
            || (bar.end == self.start && bar.start < bar.end)
        {
            return;
        }
        let (start, end) = (bar.start.max(self.start), bar.end.min(self.end));
        let length = bar.end - bar.start;
        if length >> self.level > 0 {
            self.bars.push(Bar { start, end, begins: bar.begins && start == bar.start, ..bar });
        } else {
            self.fill((bar.lane, bar.region), start, end, length, |overlap| overlap);
        }
    }

    /// Draws what a digest says of the stretch from `first` to `last`.
    fn spread(&mut self, entry: Entry, first: Time, last: Time) {
        let Entry { lane, region, .. } = entry;
        let length = last - first;
        if lane == INSTANTS {
            self.mark(region, first, entry.calls);
        } else if entry.calls == 0 && entry.time >= length {
            let bar = Bar { lane, region, start: first, end: last, begins: false };
            self.piece(bar, entry.longest.is_some());
        } else {
            let longest = entry.longest.unwrap_or(entry.time).min(entry.time);
            let share = |overlap: u64| match entry.time.checked_mul(overlap) {
                Some(product) => product / length.max(1),
                None => {
                    (u128::from(entry.time) * u128::from(overlap) / u128::from(length.max(1)))
                        as u64
                }
            };
            let (start, end) = (first.max(self.start), last.min(self.end));
            if start < end || length == 0 {
                self.fill((lane, region), start, end, longest, share);
            }
        }
    }

    /// Gives each pixel from `start` to `end` its `share` of the time that it overlaps.
    #[inline]
    fn fill(
        &mut self,
        (lane, region): (u32, RegionId),
        mut start: Time,
        end: Time,
        longest: u64,
        share: impl Fn(u64) -> u64,
    ) {
        loop {
            let pixel = self.pixel(start);
            let next = end.min(self.start + (u64::from(pixel + 1) << self.level));
            let new = Cell { lane, pixel, region, time: share(next - start), longest };
            let place = &mut self.recent[(lane as usize * 67 + region.index()) % RECENT];
            if !self.cells.get_mut(*place as usize).is_some_and(|cell| cell.absorb(&new)) {
                *place = self.cells.len() as u32;
                self.cells.push(new);
            }
            if next == end {
                return;
            }
            start = next;
        }
    }

    fn mark(&mut self, region: RegionId, time: Time, count: u64) {
        if (self.start..self.end).contains(&time) {
            let mark = self.marks.entry((self.pixel(time), region)).or_insert((time, 0));
            mark.1 = mark.1.saturating_add(count);
        }
    }

    fn finish(mut self) -> Tile {
        for bar in std::mem::take(&mut self.unended).into_iter().flatten() {
            self.draw(bar);
        }
        let mark = |((pixel, region), (time, count))| Mark { pixel, region, time, count };
        let mut tile = Tile {
            bars: self.bars,
            cells: self.cells,
            marks: self.marks.into_iter().map(mark).collect(),
        };
        tile.bars.sort_unstable_by_key(|bar| (bar.lane, bar.start));
        tile.cells.sort_unstable_by_key(|cell| (cell.lane, cell.pixel, cell.region));
        tile.cells.dedup_by(|later, cell| cell.absorb(later));
        tile.marks.sort_unstable_by_key(|mark| (mark.pixel, mark.region));
        tile
    }
}
