//! The instant nearest to a point on the timeline.

use weftline_model::Time;

use super::entry::Entry;
use super::{MAX_TIME, Subject};
use crate::error::{Result, at_most};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    track: u32,
    time: Time,
    #[serde(default)]
    tolerance: Time,
}

replies! {
    pub struct Instant {
        track: u32,
        time: Time,
        entry: Entry,
    }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Option<Instant>> {
    let Parameters { track, time, tolerance } = parameters;
    at_most("time", time, MAX_TIME)?;
    at_most("tolerance", tolerance, MAX_TIME)?;
    let Some(found) = subject.trace.instant_at(subject.track(track)?, time, tolerance)? else {
        return Ok(None);
    };
    let entry = Entry::describe(subject, found.label, &found.arguments)?;
    Ok(Some(Instant { track, time: found.time, entry }))
}
