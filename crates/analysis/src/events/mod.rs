//! Questions about a set of spans or messages. Each costs what its answer is long, wherever the
//! trace has summaries for it.

mod histogram;
mod lights;
mod listing;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use weftline_model::TrackId;
use weftline_store::{Interval, MessageQuery, Result, Seeker, SpanQuery, Trace};

pub use self::histogram::{Binning, Histogram, Tail};
pub use self::lights::{LitMessages, LitTrack};
pub use self::listing::{Key, Listing, key_of};

/// Some of a trace's events, each with a value.
#[derive(Clone, Debug)]
pub enum Events {
    /// The spans of these tracks, with their lengths.
    Spans(Vec<TrackId>, SpanQuery),
    /// Matched messages, with one of their measures.
    Messages(MessageQuery),
}

impl Events {
    fn values(&self) -> &Interval {
        match self {
            Self::Spans(_, query) => &query.lengths,
            Self::Messages(query) => &query.values,
        }
    }

    fn with_values(&self, values: Interval) -> Self {
        match self.clone() {
            Self::Spans(tracks, query) => {
                Self::Spans(tracks, SpanQuery { lengths: values, ..query })
            }
            Self::Messages(query) => Self::Messages(MessageQuery { values, ..query }),
        }
    }

    /// Shows each match to one of a few seekers, which work side by side.
    fn search<S: Seeker + Send>(
        &self,
        trace: &Trace,
        make: impl Fn() -> S + Sync,
    ) -> Result<Vec<S>> {
        match self {
            Self::Messages(query) => {
                let mut seeker = make();
                trace.search_messages(query, &mut seeker).map(|()| vec![seeker])
            }
            Self::Spans(tracks, query) => crate::shares(tracks)
                .map(|tracks| {
                    let mut seeker = make();
                    tracks.iter().try_for_each(|&it| trace.search_spans(it, query, &mut seeker))?;
                    Ok(seeker)
                })
                .collect(),
        }
    }

    /// What may be decoded to make an answer finer. A message takes longer than a span.
    fn budget(&self) -> Budget {
        Budget(AtomicU64::new(if matches!(self, Self::Spans(..)) { 2_000_000 } else { 150_000 }))
    }
}

/// The events that seekers may still decode between them.
struct Budget(AtomicU64);

impl Budget {
    fn spend(&self, events: u64) {
        let _ = self.0.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(events)));
    }

    fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}
