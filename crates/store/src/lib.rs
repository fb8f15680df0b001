//! The `.weft` file: writing it, building it from a spool, and asking it questions.
//!
//! A file is a heap of checksummed blocks and a footer that points into them. Definitions are
//! paged tables. Everything that happens in time is in trees, whose inner nodes summarise what
//! lies beneath them, so a query costs what its answer is long. `docs/internals/format.md` has the
//! bytes.
//!
//! Writers are given times as each host saw them. Readers return the trace's times.

mod clocks;
mod copy;
mod definitions;
mod error;
mod file;
mod kept;
mod merge;
mod salvage;
mod search;
mod series;
mod sorter;
mod spread;
mod team;
mod timeline;
mod trace;
mod writer;

pub use clocks::repair as repair_clocks;
pub use copy::rewrite;
pub use definitions::{Definitions, Interned, Name, Tag};
pub use error::{Error, Result};
pub use file::footer::MAGIC;
pub use kept::{Meter, TaskEdge};
pub use merge::{merge, merge_in_team};
pub use salvage::{Salvaged, salvage};
pub use search::{Event, Grid, Seeker, Stretch};
pub use series::{
    CounterColumns, Found, Measure, MessageFilter, MessageQuery, MessageTotals, TaskRow,
    TaskTotals, Traffic,
};
pub use spread::Spread;
pub use team::{Alone, Team};
pub use timeline::{
    Activity, Bar, CallPath, CallPaths, Cell, Datum, MAX_LANES, Mark, Mix, Moment, Profile,
    RegionTotals, SpanQuery, TILE_PIXELS, Tile, TrackWriter, Turn, Written,
};
pub use trace::Trace;
pub use weftline_model::CounterStatistics;
pub use writer::{TraceWriter, partial_file, private_folder};

/// Sorting in bounded memory, for those who build a trace from records in no order.
pub mod sort {
    pub use crate::file::bytes::{Input, Put, zigzag};
    pub use crate::sorter::{Group, Inlet, Sorted, Sorter};
}

/// The version of the file format that this crate writes. A trace with shards has the next.
pub const FORMAT_VERSION: u32 = 2;

/// A stretch of time, with both ends.
pub type Interval = std::ops::RangeInclusive<weftline_model::Time>;

/// The whole of any trace.
pub const ALL_TIME: Interval = 0..=weftline_model::Time::MAX;
