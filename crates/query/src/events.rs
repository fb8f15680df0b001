//! The events behind a number: how many, the greatest, the next, and where on the screen.

use rayon::prelude::*;
use weftline_analysis::{Events, Key, LitMessages, LitTrack, key_of};
use weftline_model::{Time, TrackId};
use weftline_store as store;

use super::criteria::grid;
use super::links::Link;
use super::tiles::{MAX_LANES, MAX_TRACKS};
use super::{Criteria, List, Separated, Subject};
use crate::error::{Result, bad};

pub const MAX_LISTED: usize = 20;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListParameters {
    /// Whether instants count too.
    #[serde(default)]
    instants: bool,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepParameters {
    #[serde(default)]
    instants: bool,
    /// An event's key, or a time.
    key: Separated<u64, '.'>,
    #[serde(default)]
    backwards: bool,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LightParameters {
    #[serde(default)]
    instants: bool,
    /// The times at the screen's edges.
    left: Time,
    right: Time,
    columns: usize,
    /// For spans.
    #[serde(default)]
    tracks: List,
}

replies! {
    pub struct Listing {
        count: u64,
        /// The greatest first.
        items: Vec<Event>,
        /// False where there may be greater ones than these.
        greatest: bool,
    }

    /// It has either a span or a link.
    pub struct Event {
        /// Its place in the order of time: four numbers, with dots between.
        key: String,
        value: u64,
        span: Option<Place>,
        link: Option<Link>,
    }

    pub struct Place {
        track: u32,
        /// `null` for an instant.
        lane: Option<u32>,
        region: u32,
        start: Time,
        end: Time,
    }

    pub struct Lights {
        /// In the order of their tracks.
        tracks: Vec<LitRow>,
        links: Vec<Link>,
        /// Whether those are only some.
        thinned: bool,
    }

    pub struct LitRow {
        /// Spans of about two columns or more: lane, region, start, end.
        spans: Vec<(u32, u32, Time, Time)>,
        /// The stretches that hold shorter ones, to within three columns.
        stretches: Vec<(Time, Time)>,
    }
}

fn describe(subject: &Subject, value: Option<u64>, event: store::Event) -> Result<Event> {
    let key = key_of(&event).map(|part| part.to_string()).join(".");
    let (span, link, length) = match event {
        store::Event::Span { track, lane, region, start, end } => {
            (Some(Place { track: track.0, lane, region: region.0, start, end }), None, end - start)
        }
        store::Event::Message(link) => {
            (None, Some(Link::describe(subject, &link)?), link.latency())
        }
    };
    Ok(Event { key, value: value.unwrap_or(length), span, link })
}

pub fn list(subject: &Subject, criteria: &Criteria, parameters: ListParameters) -> Result<Listing> {
    let trace = &subject.trace;
    let events = criteria.events(trace, parameters.instants)?;
    let (count, listing) =
        rayon::join(|| events.count(trace), || events.greatest(trace, MAX_LISTED));
    let listing = listing?;
    let items =
        listing.items.into_iter().map(|(value, event)| describe(subject, Some(value), event));
    Ok(Listing {
        count: count?,
        items: items.collect::<Result<_, _>>()?,
        greatest: listing.are_greatest,
    })
}

pub fn step(
    subject: &Subject,
    criteria: &Criteria,
    parameters: StepParameters,
) -> Result<Option<Event>> {
    let mut key: Key = [if parameters.backwards { u64::MAX } else { 0 }; 4];
    let Separated(parts) = parameters.key;
    let given = key.get_mut(..parts.len()).ok_or_else(|| bad("key has more than four parts"))?;
    given.copy_from_slice(&parts);
    let events = criteria.events(&subject.trace, parameters.instants)?;
    let found = events.step(&subject.trace, key, parameters.backwards)?;
    found.map(|event| describe(subject, None, event)).transpose()
}

pub fn lights(
    subject: &Subject,
    criteria: &Criteria,
    parameters: LightParameters,
) -> Result<Lights> {
    let LightParameters { left, right, columns, .. } = parameters;
    let (trace, grid) = (&subject.trace, grid(left, right, columns)?);
    let (shown, query) = match criteria.events(trace, parameters.instants)? {
        Events::Spans(tracks, query) => (tracks, query),
        Events::Messages(query) => {
            let lit = LitMessages::of(trace, &query, &(left..=right), columns)?;
            let links = lit.links.iter().map(|link| Link::describe(subject, link));
            let links = links.collect::<Result<_, _>>()?;
            return Ok(Lights { tracks: Vec::new(), links, thinned: lit.are_thinned });
        }
    };
    let row = |track: u32| {
        let is_shown = shown.binary_search(&TrackId(track)).is_ok();
        let lit = is_shown.then(|| LitTrack::of(trace, TrackId(track), &query, grid));
        let (lit, mut column) = (lit.transpose()?.unwrap_or_default(), 0);
        let stretches = lit.columns.chunk_by(PartialEq::eq).filter_map(|run| {
            column += run.len();
            run[0].then(|| (grid.edge(column - run.len()), grid.edge(column)))
        });
        let spans = lit.spans.iter().filter(|span| span.0 < MAX_LANES);
        let spans = spans.map(|&(lane, region, start, end)| (lane, region.0, start, end));
        Ok(LitRow { spans: spans.collect(), stretches: stretches.collect() })
    };
    let tracks = parameters.tracks.rows("tracks", trace.tracks()?.len(), MAX_TRACKS)?;
    let tracks = tracks.into_par_iter().map(row).collect::<Result<_>>()?;
    Ok(Lights { tracks, links: Vec::new(), thinned: false })
}
