//! The collectives that are long enough to see, with their members among some tracks.

use std::ops::ControlFlow;

use weftline_model::Time;

use super::criteria::grid;
use super::{List, Subject};
use crate::error::Result;

const MAX_BANDS: usize = 1000;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    start: Time,
    end: Time,
    /// Collectives that are shorter than one of so many are left out.
    columns: usize,
    tracks: List,
    communicator: Option<u32>,
}

replies! {
    pub struct Band {
        region: u32,
        /// Track, arrival and departure.
        members: Vec<(u32, Time, Time)>,
    }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Vec<Band>> {
    let Parameters { start, end, columns, tracks, communicator } = parameters;
    let (trace, least, mut bands) = (&subject.trace, grid(start, end, columns)?.width, Vec::new());
    let shown = tracks.members("tracks", trace.tracks()?.len())?;
    trace.scan_sparse_syncs(&(start..=end), least, |sync| {
        let members = sync.members.iter().filter(|member| shown[member.track.index()]);
        let members: Vec<_> = members.map(|it| (it.track.0, it.arrived, it.left)).collect();
        let passes = communicator.is_none_or(|row| sync.communicator == Some(row.into()));
        bands.extend(
            (passes && !members.is_empty()).then_some(Band { region: sync.region.0, members }),
        );
        if bands.len() < MAX_BANDS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(bands)
}
