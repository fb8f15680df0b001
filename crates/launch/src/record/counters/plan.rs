//! What a run is to count.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use weftline_spool::perf::EVENTS;

use super::{events, sources};

/// The time between samples where the user names none.
pub const DEFAULT_PERIOD: Duration = Duration::from_millis(100);
/// The times that the user may name.
pub const PERIODS: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(1)..=Duration::from_secs(3600);

/// The perf events that are sampled where the user names none.
const USUAL: [&str; 6] =
    ["cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses"];

/// Which counters a run records.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The time between samples, if any are taken.
    pub period: Option<Duration>,
    /// The set of perf events that are sampled for each process.
    pub sampled: u64,
    /// The set that is counted for each region.
    pub by_region: u64,
}

impl Plan {
    /// `by_region` is a set of perf events.
    pub fn new(period: Option<Duration>, by_region: u64) -> Self {
        // Further events would only take turns with those that the user wants.
        let sampled = if by_region == 0 { usual_events() } else { by_region };
        Self { period, sampled, by_region }
    }

    /// Leaves out what this machine lacks, and says so in a sentence.
    pub fn fit(self) -> (Self, Option<String>) {
        let by_region = events::countable(self.by_region, true).0;
        let mut lacking: Vec<_> = events::names(self.by_region & !by_region).collect();
        let mut sampled = 0;
        if self.period.is_some() {
            sampled = events::countable(self.sampled, false).0;
            if self.by_region == 0 {
                lacking.extend(events::names(self.sampled & !sampled));
            }
            let sources = sources::of_system().into_iter();
            lacking.extend(sources.filter(|(_, found)| found.is_err()).map(|(name, _)| name));
        }
        let note = (!lacking.is_empty()).then(|| {
            let names = lacking.join(", ");
            format!("Counters that cannot be read here are left out: {names}. `weftline doctor` says how to get them.")
        });
        (Self { sampled, by_region, ..self }, note)
    }
}

pub fn usual_events() -> u64 {
    USUAL.into_iter().flat_map(parse_event).sum()
}

/// The set that holds the perf event of this name.
pub fn parse_event(name: &str) -> Result<u64, String> {
    let place = EVENTS.iter().position(|event| event.name.eq_ignore_ascii_case(name));
    place.map(|place| 1 << place).ok_or_else(|| {
        format!("the events are {}", events::names(u64::MAX).collect::<Vec<_>>().join(", "))
    })
}
