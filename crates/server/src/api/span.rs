//! The span at a point on the timeline, with its messages and collectives.

use weftline_model::{self as model, Category, Time};

use super::entry::Entry;
use super::links::Link;
use super::syncs::Sync;
use super::tiles::MAX_LANES;
use super::wait::Wait;
use super::{MAX_TIME, Subject};
use crate::refusal::{Refusal, at_most};

const MAX_LINKS: usize = 200;
const MAX_SYNCS: usize = 8;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    track: u32,
    /// Without it, the deepest lane that has a span there.
    lane: Option<u32>,
    time: Time,
    #[serde(default)]
    tolerance: Time,
}

replies! {
    pub struct Span {
        track: u32,
        lane: u32,
        start: Time,
        end: Time,
        /// False if it was never left.
        finished: bool,
        entry: Entry,
        links: Vec<Link>,
        more_links: bool,
        syncs: Vec<Sync>,
        more_syncs: bool,
        wait: Option<Wait>,
    }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Option<Span>, Refusal> {
    let Parameters { track, lane, time, tolerance } = parameters;
    at_most("time", time, MAX_TIME)?;
    at_most("tolerance", tolerance, MAX_TIME)?;
    let track = subject.track(track)?;
    let depth = subject.trace.tracks()?[track.index()].lanes.min(MAX_LANES);
    for candidate in (0..depth).rev().filter(|&each| lane.is_none_or(|lane| lane == each)) {
        if let Some(span) = subject.trace.span_at(track, candidate, time, tolerance)? {
            return describe(subject, &span).map(Some);
        }
    }
    Ok(None)
}

fn describe(subject: &Subject, span: &model::Span) -> Result<Span, Refusal> {
    let trace = &subject.trace;
    let entry = Entry::describe(subject, span.label, &span.arguments)?;
    let (links, syncs) = (trace.links_of(span, MAX_LINKS)?, trace.syncs_of(span, MAX_SYNCS)?);
    // The program's own states hold messages without waiting for them. And where a list is cut
    // short, the latest peer may be missing from it.
    let region = trace.regions()?.get(entry.region as usize);
    let blocks = region.is_some_and(|region| region.waits || region.category != Category::User);
    let tracks = trace.tracks()?;
    let wait = (blocks && !links.more && !syncs.more)
        .then(|| Wait::of(span, &links.items, &syncs.items, tracks));
    let link = |link| Link::describe(subject, link);
    let sync = |sync| Sync::describe(subject, sync, span.track);
    Ok(Span {
        track: span.track.0,
        lane: span.lane,
        start: span.start,
        end: span.end,
        finished: span.finished,
        entry,
        links: links.items.iter().map(link).collect::<Result<_, _>>()?,
        more_links: links.more,
        syncs: syncs.items.iter().map(sync).collect::<Result<_, _>>()?,
        more_syncs: syncs.more,
        wait: wait.flatten(),
    })
}
