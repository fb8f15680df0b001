//! The questions that the viewer asks, a module each: its parameters, its reply and its `answer`.
//! The server and the exported page both call them.
//!
//! Times are nanoseconds since the trace began. Tracks, processes and regions are named by their
//! rows in the [`overview`]'s lists.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "docs/routes.md is the reference for each question")]

/// Declares the types of replies, from which the page's TypeScript types are generated.
macro_rules! replies {
    ($($item:item)*) => {$(
        #[derive(Debug, serde::Serialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

pub mod activities;
pub mod activity;
pub mod alike;
pub mod bands;
pub mod blame;
pub mod counters;
pub mod criteria;
pub mod entry;
pub mod events;
pub mod findings;
pub mod flame;
pub mod functions;
pub mod histogram;
pub mod instant;
pub mod links;
pub mod matrix;
pub mod mix;
pub mod overview;
pub mod profile;
pub mod relations;
pub mod span;
pub mod syncs;
pub mod task;
pub mod task_views;
pub mod text;
pub mod tiles;
pub mod wait;
pub mod wall_clock;

mod error;
mod feed;
mod greatest;
mod list;
mod sources;

use weftline_model::{CommunicatorId, Time, TrackId};
use weftline_store::Trace;

pub use crate::criteria::{Criteria, Measure};
pub use crate::error::{Error, Result};
pub use crate::feed::{Feed, Progress};
pub use crate::list::{List, Separated};
pub use crate::sources::{BadRoot, SourceRoots};

/// Later times are refused, so that no sum of two times overflows.
const MAX_TIME: Time = 1 << 62;

/// The trace that is served.
pub struct Subject {
    pub trace: Trace,
    pub name: String,
    pub sources: SourceRoots,
    tasks: task_views::TaskCache,
    explained: findings::Cache,
    blamed: blame::Cache,
}

/// The parameters of a question that has none.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParameters {}

impl Subject {
    pub fn new(trace: Trace, name: String, sources: SourceRoots) -> Self {
        let (tasks, explained, blamed) = Default::default();
        Self { trace, name, sources, tasks, explained, blamed }
    }

    fn task_count(&self) -> Result<u64> {
        let totals = self.trace.task_totals()?;
        Ok(totals.iter().fold(0, |sum, (_, totals)| sum.saturating_add(totals.count)))
    }

    fn track(&self, row: u32) -> Result<TrackId> {
        let count = self.trace.tracks()?.len();
        if row as usize >= count {
            return Err(Error::BadParameter(format!("there is no track {row} among {count}")));
        }
        Ok(TrackId(row))
    }

    fn communicator_name(&self, id: Option<CommunicatorId>) -> Result<Option<String>> {
        let communicators = self.trace.communicators()?;
        Ok(id.and_then(|id| communicators.get(id.index())).map(|found| found.name.clone()))
    }
}
