//! A track's spans and instants: one tree a track, whose leaves follow one another in time with
//! no gap.

mod accumulator;
mod copy;
mod digest;
mod lanes;
mod leaf;
mod mix;
mod node_index;
mod open;
mod paths;
mod profile;
mod replay;
mod scan;
mod search;
mod tile;
mod turns;
mod write;

pub use lanes::MAX_LANES;
pub use leaf::Datum;
pub use mix::Mix;
pub use open::OpenSpans;
pub use paths::{CallPath, CallPaths};
pub use profile::{Profile, RegionTotals};
pub use replay::Moment;
pub use scan::Activity;
pub use search::SpanQuery;
pub use tile::{Bar, Cell, Mark, TILE_PIXELS, Tile};
pub use turns::Turn;
pub use write::{TrackWriter, Written, set_argument};
