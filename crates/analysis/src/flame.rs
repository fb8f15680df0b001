//! Time by call path, over many tracks.

use rayon::prelude::*;
use weftline_model::{RegionId, TrackId};
use weftline_store::{CallPaths, Interval, Result, Trace};

/// The paths of an interval, with one node for the regions of one name. A region that is not
/// `wanted` is left out, with its own time, and what it holds moves up.
pub fn call_paths(
    trace: &Trace,
    tracks: &[TrackId],
    interval: &Interval,
    wanted: &[bool],
) -> Result<CallPaths> {
    let parts = crate::shares(tracks).map(|tracks| {
        let mut paths = CallPaths::default();
        tracks.iter().try_for_each(|&it| trace.add_paths(it, interval, &mut paths)).map(|()| paths)
    });
    let (mut all, names) = (CallPaths::default(), crate::first_of_name(trace)?);
    let rename = |region: RegionId| wanted[region.index()].then(|| names[region.index()]);
    parts.collect::<Result<Vec<_>>>()?.iter().for_each(|part| all.merge(part, rename));
    Ok(all)
}
