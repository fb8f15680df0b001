//! Columns of tiles, for many tracks at once.

use rayon::prelude::*;
use weftline_model::Time;
use weftline_store::TILE_PIXELS;

use super::{MAX_TIME, Separated, Subject};
use crate::error::{Result, at_most};

/// Deeper lanes are left out, or a deep recursion would make a reply grow with its events.
pub const MAX_LANES: u32 = 64;
pub const MAX_TRACKS: usize = 64;
const MAX_COUNT: u64 = 16;
pub const PIXELS: u64 = TILE_PIXELS as u64;
const MAX_LEVEL: u32 = (MAX_TIME / PIXELS).ilog2();

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    level: u8,
    index: u64,
    /// How many columns from there on, each with all its tracks before the next.
    count: Option<u64>,
    tracks: Separated<u32, ','>,
}

replies! {
    /// A track's pixels of 2^level ns. Times count from the tile's start.
    pub struct Tile {
        /// Spans of a pixel or more, clipped: lane, region, start, end, whether it begins here.
        bars: Vec<(u32, u32, Time, Time, bool)>,
        /// Shorter spans: lane, pixel, region, the time that they fill, the longest of them.
        cells: Vec<(u32, u32, u32, Time, Time)>,
        /// Instants: region, time, how many share the pixel.
        marks: Vec<(u32, Time, u64)>,
    }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Vec<Tile>> {
    each(subject, parameters, pack)
}

/// The same in little-endian arrays, which the page uses as they are. Each tile is its numbers of
/// bars, marks and cells, then its bars and its marks, all as f64, and then its cells as f32. A
/// cell is lane × 256 + pixel, region, time and longest.
pub fn packed(subject: &Subject, parameters: Parameters) -> Result<Vec<u8>> {
    let bytes = |tile: &weftline_store::Tile, origin| {
        let Tile { bars, cells, marks } = pack(tile, origin);
        let mut out =
            Vec::with_capacity(24 + 40 * bars.len() + 24 * marks.len() + 16 * cells.len());
        let mut put =
            |numbers: &[u64]| numbers.iter().for_each(|&it| out.extend((it as f64).to_le_bytes()));
        put(&[bars.len(), marks.len(), cells.len()].map(|length| length as u64));
        for (lane, region, start, end, begins) in bars {
            put(&[lane.into(), region.into(), start, end, begins.into()]);
        }
        marks.into_iter().for_each(|(region, time, count)| put(&[region.into(), time, count]));
        for (lane, pixel, region, time, longest) in cells {
            let cell =
                [(lane * TILE_PIXELS + pixel) as f32, region as f32, time as f32, longest as f32];
            out.extend(cell.map(f32::to_le_bytes).as_flattened());
        }
        out
    };
    Ok(each(subject, parameters, bytes)?.concat())
}

fn each<T: Send>(
    subject: &Subject,
    parameters: Parameters,
    pack: impl Fn(&weftline_store::Tile, Time) -> T + Sync,
) -> Result<Vec<T>> {
    let Parameters { level, index, count, tracks: Separated(tracks) } = parameters;
    let count = count.unwrap_or(1);
    at_most("count", count, MAX_COUNT)?;
    at_most("level", level.into(), MAX_LEVEL.into())?;
    let width = PIXELS << level;
    at_most("index", index, (MAX_TIME / width).saturating_sub(count))?;
    at_most("the number of tracks", tracks.len() as u64, MAX_TRACKS as u64)?;
    let tracks: Vec<_> =
        tracks.into_iter().map(|row| subject.track(row)).collect::<Result<_, _>>()?;
    let tile = |place: usize| {
        let (index, track) = (index + (place / tracks.len()) as u64, tracks[place % tracks.len()]);
        Ok(pack(&subject.trace.tile(track, level, index)?, index * width))
    };
    (0..count as usize * tracks.len()).into_par_iter().with_max_len(1).map(tile).collect()
}

fn pack(tile: &weftline_store::Tile, origin: Time) -> Tile {
    let since = |time: Time| time.saturating_sub(origin);
    let bars = tile.bars.iter().filter(|bar| bar.lane < MAX_LANES);
    let cells = tile.cells.iter().filter(|cell| cell.lane < MAX_LANES);
    Tile {
        bars: bars.map(|b| (b.lane, b.region.0, since(b.start), since(b.end), b.begins)).collect(),
        cells: cells.map(|c| (c.lane, c.pixel, c.region.0, c.time, c.longest)).collect(),
        marks: tile.marks.iter().map(|m| (m.region.0, since(m.time), m.count)).collect(),
    }
}
