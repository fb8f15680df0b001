//! What the page needs before it can draw: the run, and its processes, tracks and regions.

use weftline_model::Time;

use super::tiles::MAX_LANES;
use super::{NoParameters, Subject};
use crate::refusal::Refusal;

replies! {
    pub struct Overview {
        name: String,
        command: Vec<String>,
        duration: Time,
        complete: bool,
        events: u64,
        dropped_events: u64,
        warnings: Vec<String>,
        processes: Vec<Process>,
        tracks: Vec<Track>,
        regions: Vec<Region>,
    }

    pub struct Process {
        /// Its rank, where it has a world.
        number: u32,
        world: Option<u32>,
        name: String,
        host: String,
        pid: u32,
        complete: bool,
    }

    pub struct Track {
        process: u32,
        name: String,
        tid: u32,
        start: Time,
        end: Time,
        /// The lanes that tiles hold.
        lanes: u32,
        /// The deeper lanes that tiles leave out.
        omitted_lanes: u32,
    }

    pub struct Region {
        name: String,
        category: &'static str,
        waits: bool,
        /// The user's choice, as 0xRRGGBB.
        colour: Option<u32>,
    }
}

pub fn answer(subject: &Subject, _: NoParameters) -> Result<Overview, Refusal> {
    let trace = &subject.trace;
    let (run, hosts) = (trace.run(), trace.hosts()?);
    let processes = trace.processes()?.iter().map(|process| Process {
        number: process.number,
        world: process.world,
        name: process.name.clone(),
        host: hosts.get(process.host.index()).map(|host| host.name.clone()).unwrap_or_default(),
        pid: process.pid,
        complete: process.complete,
    });
    let tracks = trace.tracks()?.iter().map(|track| Track {
        process: track.process.0,
        name: track.name.clone(),
        tid: track.tid,
        start: track.start,
        end: track.end,
        lanes: track.lanes.min(MAX_LANES),
        omitted_lanes: track.lanes.saturating_sub(MAX_LANES),
    });
    let regions = trace.regions()?.iter().map(|region| Region {
        name: region.name.clone(),
        category: region.category.name(),
        waits: region.waits,
        colour: region.colour,
    });
    Ok(Overview {
        name: subject.name.clone(),
        command: run.command.clone(),
        duration: run.duration,
        complete: run.complete,
        events: run.events,
        dropped_events: run.dropped_events,
        warnings: run.warnings.clone(),
        processes: processes.collect(),
        tracks: tracks.collect(),
        regions: regions.collect(),
    })
}
