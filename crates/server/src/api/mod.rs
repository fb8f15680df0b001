//! The questions that the page asks, a module each: its parameters, its reply and its `answer`.
//!
//! Times are nanoseconds since the trace began. Tracks, processes and regions are named by their
//! rows in the [`overview`]'s lists.

/// Declares the types of replies, from which the page's TypeScript types are generated.
macro_rules! replies {
    ($($item:item)*) => {$(
        #[derive(Debug, serde::Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

pub mod instant;
pub mod links;
pub mod overview;
pub mod profile;
pub mod span;
pub mod task;
pub mod tiles;

#[cfg(test)]
mod bindings;
mod entry;
mod syncs;
mod wait;

use weftline_model::{CommunicatorId, Time, TrackId};
use weftline_store::Trace;

use crate::refusal::Refusal;

/// Later times are refused, so that no sum of two times overflows.
const MAX_TIME: Time = 1 << 62;

/// The trace that is served.
pub struct Subject {
    pub trace: Trace,
    pub name: String,
}

/// The parameters of a question that has none.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParameters {}

impl Subject {
    fn track(&self, row: u32) -> Result<TrackId, Refusal> {
        let count = self.trace.tracks()?.len();
        if row as usize >= count {
            return Err(Refusal::BadParameter(format!("there is no track {row} among {count}")));
        }
        Ok(TrackId(row))
    }

    fn communicator_name(&self, id: Option<CommunicatorId>) -> Result<Option<String>, Refusal> {
        let communicators = self.trace.communicators()?;
        Ok(id.and_then(|id| communicators.get(id.index())).map(|found| found.name.clone()))
    }
}
