//! The links that cross an interval, thinned to what a screen can show.

use weftline_model::{self as model, Time};

use super::{List, MAX_TIME, Subject};
use crate::error::{Result, at_most};

pub const MAX_ARROWS: usize = 5000;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    start: Time,
    end: Time,
    budget: usize,
    /// With it, only the links with an end there are sent.
    tracks: Option<List>,
}

replies! {
    pub struct Arrow {
        pub link: Link,
        /// How many links it stands for, itself included.
        pub count: u64,
    }

    pub struct Link {
        kind: &'static str,
        from: Option<Point>,
        to: Option<Point>,
        /// The process at the missing end.
        peer: Option<u32>,
        bytes: u64,
        /// As text, since a JavaScript number cannot hold every tag.
        tag: Option<String>,
        communicator: Option<String>,
        region: Option<u32>,
        /// When the receiver asked for it.
        posted: Option<Time>,
        ambiguous: bool,
        /// The ids of the tasks at its ends.
        from_task: Option<String>,
        to_task: Option<String>,
    }

    pub struct Point {
        track: u32,
        time: Time,
    }
}

impl From<model::Point> for Point {
    fn from(point: model::Point) -> Self {
        Self { track: point.track.0, time: point.time }
    }
}

impl Link {
    pub fn describe(subject: &Subject, link: &model::Link) -> Result<Self> {
        Ok(Self {
            kind: link.kind.name(),
            from: link.from.map(Point::from),
            to: link.to.map(Point::from),
            peer: link.peer.map(|process| process.0),
            bytes: link.bytes,
            tag: link.tag.map(|tag| tag.to_string()),
            communicator: subject.communicator_name(link.communicator)?,
            region: link.region.map(|region| region.0),
            posted: link.posted,
            ambiguous: link.ambiguous,
            from_task: link.from_task.map(|id| id.0.to_string()),
            to_task: link.to_task.map(|id| id.0.to_string()),
        })
    }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Vec<Arrow>> {
    let Parameters { start, end, budget, tracks } = parameters;
    at_most("end", end, MAX_TIME)?;
    at_most("start", start, end)?;
    at_most("budget", budget as u64, MAX_ARROWS as u64)?;
    let mut preview = subject.trace.link_preview(start, end, budget.max(1))?;
    if let Some(list) = tracks {
        let shown = list.members("tracks", subject.trace.tracks()?.len())?;
        let is_shown = |end: Option<model::Point>| end.is_some_and(|end| shown[end.track.index()]);
        preview.retain(|(link, _)| is_shown(link.from) || is_shown(link.to));
    }
    let arrow = |(link, count)| Ok(Arrow { link: Link::describe(subject, &link)?, count });
    preview.into_iter().map(arrow).collect()
}
