//! Writes the streams of a process's GPUs.
//!
//! ```text
//! threads' records ─▶ `launches`: sorted by correlation id, and joined ─▶ sorted by start ─▶ `streams`
//! ```

mod launches;
mod streams;

use std::collections::BTreeMap;
use std::path::Path;

use weftline_model::{ProcessId, Region, Track, TrackId, TrackKind};
use weftline_spool::record::DeviceStream;
use weftline_spool::stream::Stream;
use weftline_store::{Definitions, Result, TraceWriter};

use super::catalogue::{Catalogue, Thread};
use super::gather::Gathered;
use super::names::Names;
use super::thread::Report;

/// The tracks of one stream.
pub struct StreamTracks {
    own: TrackId,
    /// The row for the program's ranges that launched its work, if the program has any.
    ranges: Option<TrackId>,
}

/// Adds the tracks of a process's streams, and returns them by its own numbers for those.
pub fn add_tracks(
    process: ProcessId,
    names: &Names,
    threads: &mut Vec<Thread>,
    definitions: &mut Definitions,
) -> BTreeMap<u32, StreamTracks> {
    static NO_RECORDS: Stream = Stream::EMPTY;
    let is_range =
        |(id, region): (&u32, &Region)| streams::is_range(region) && !names.constructs.contains(id);
    let has_ranges = names.regions.iter().any(is_range);
    let mut add = |name: String, kind, device: &str| {
        threads.push(Thread { process, number: Thread::NONE, stream: &NO_RECORDS });
        definitions.tracks.push(Track {
            process,
            name,
            kind,
            device: device.into(),
            ..Track::default()
        });
        TrackId(definitions.tracks.len() as u32 - 1)
    };
    let tracks = |(&(device, number), &id): (&(u32, u32), &u32)| {
        if device == DeviceStream::HOST {
            return (
                id,
                StreamTracks { own: add("NVTX ranges".into(), TrackKind::Async, ""), ranges: None },
            );
        }
        let (name, device) = (format!("stream {number}"), format!("GPU {device}"));
        let own = add(format!("{device} {name}"), TrackKind::Stream, &device);
        let ranges =
            has_ranges.then(|| add(format!("{device} {name} ranges"), TrackKind::Async, &device));
        (id, StreamTracks { own, ranges })
    };
    names.device_streams.iter().map(tracks).collect()
}

/// Returns a report for each of those tracks.
pub fn write(
    process: ProcessId,
    catalogue: &Catalogue,
    writer: &TraceWriter,
    gathered: &Gathered,
    folder: &Path,
) -> Result<Vec<Report>> {
    let works = launches::join(process, catalogue, &writer.definitions, gathered, folder)?;
    streams::write(&catalogue.processes[process.index()], works, catalogue, writer)
}
