//! Turns one-sided calls into links.

use weftline_model::{Link, LinkKind, Point, RegionId, Time, TrackId};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::catalogue::Catalogue;
use crate::sorter::{Sortable, Sorted};
use crate::{Result, TraceWriter};

/// A one-sided call.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Access {
    pub start: Time,
    pub end: Time,
    pub window: u64,
    pub bytes: u64,
    pub track: u32,
    pub region: u32,
    pub peer: i32,
    pub get: u32,
}

impl Sortable for Access {
    type Key = Time;

    fn key(&self) -> Time {
        self.start
    }
}

/// The target takes no part, so its end is drawn on its first thread, and the link lasts as long
/// as the call.
pub fn write_accesses(
    mut accesses: Sorted<Access>,
    catalogue: &Catalogue,
    writer: &mut TraceWriter,
) -> Result<()> {
    while let Some(access) = accesses.next()? {
        let track = TrackId(access.track);
        let origin = &catalogue.processes[catalogue.threads[track.index()].process.index()];
        let world = origin.place().0;
        let peer = catalogue.ranks.get(&(world, access.peer)).copied();
        let target = |time| {
            let target = catalogue.processes[peer?.index()].first_track?;
            let time = writer.definitions.correction(track).apply(time);
            Some(Point {
                track: target,
                time: writer.definitions.correction(target).inverse().apply(time),
            })
        };
        let (kind, from, to) = match access.get {
            0 => (LinkKind::Put, Some(Point { track, time: access.start }), target(access.end)),
            _ => (LinkKind::Get, target(access.start), Some(Point { track, time: access.end })),
        };
        writer.add_link(&Link {
            kind,
            from,
            to,
            peer: peer.filter(|_| from.is_none() || to.is_none()),
            bytes: access.bytes,
            communicator: catalogue.communicators.get(&(world, access.window)).copied(),
            region: Some(RegionId(access.region)),
            ..Link::default()
        })?;
    }
    Ok(())
}
