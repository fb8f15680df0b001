//! The `.weft` file: writing it, and asking it questions.
//!
//! A file is a heap of checksummed blocks and a footer that points into them. Definitions are
//! paged tables. Everything that happens in time is in trees, whose inner nodes summarise what
//! lies beneath them, so a query's cost depends on the size of its answer.
//! `docs/internals/format.md` has the bytes.
//!
//! Writers are given times as each host saw them. Readers return the trace's times.

mod comm;
mod copy;
mod definitions;
mod error;
mod file;
mod histogram;
mod kept;
mod pipeline;
mod salvage;
mod search;
mod series;
mod sorter;
mod timeline;
mod trace;
mod writer;

pub use comm::{Alone, Comm};
pub use copy::{rewrite, with_clocks};
pub use definitions::{Definitions, Interned, Name, Tag};
pub use error::{Error, Result};
pub use file::footer::MAGIC;
pub use file::shards::Shards;
pub use histogram::LogHistogram;
pub use kept::{Meter, TaskEdge};
pub use pipeline::pipeline;
pub use salvage::{Salvaged, salvage};
pub use search::{Event, Grid, Seeker, Stretch};
pub use series::{
    CounterColumns, Found, Measure, MessageFilter, MessageQuery, MessageTotals, SampleLeaf,
    TaskRow, TaskTotals, Traffic,
};
pub use timeline::{
    Activity, Bar, CallPath, CallPaths, Cell, Datum, MAX_LANES, Mark, Mix, Moment, OpenSpans,
    Profile, RegionTotals, SpanQuery, TILE_PIXELS, Tile, TrackWriter, Turn, Written, set_argument,
};
pub use trace::Trace;
pub use weftline_model::CounterStatistics;
pub use writer::{ShardIndex, TraceWriter, partial_file, private_folder};

/// Sorting in bounded memory, for those who build a trace from records in no order.
pub mod sort {
    pub use crate::file::bytes::{Input, Put, zigzag};
    pub use crate::sorter::{Group, Owner, Sink, Sorted, Sorter};
}

/// The version of the file format that this crate writes. A trace with shards has the next.
pub const FORMAT_VERSION: u32 = 2;

/// A stretch of time, with both ends.
pub type Interval = std::ops::RangeInclusive<weftline_model::Time>;

/// The whole of any trace.
pub const ALL_TIME: Interval = 0..=weftline_model::Time::MAX;
