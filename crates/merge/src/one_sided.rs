//! Turns one-sided calls into links.

use weftline_model::{Link, LinkKind, Point, RegionId, Time, TrackId};

use super::catalogue::Catalogue;
use weftline_store::sort::{Input, Put};
use weftline_store::sort::{Sink, Sorted};
use weftline_store::{Definitions, Result, TraceWriter};

/// A one-sided call.
pub struct Access {
    pub track: TrackId,
    pub window: u64,
    pub start: Time,
    pub end: Time,
    pub region: RegionId,
    pub peer: i32,
    pub get: bool,
    pub bytes: u64,
}

impl Access {
    pub fn push(&self, sink: &mut Sink) -> Result<()> {
        sink.push([self.track.0.into(), self.window, 0], self.start, |out| {
            out.difference(self.end, self.start);
            out.numbers([
                self.region.0.into(),
                (self.peer as u32).into(),
                self.get.into(),
                self.bytes,
            ]);
        })
    }

    fn read([track, window, _]: [u64; 3], start: Time, mut input: Input) -> Result<Self> {
        let (end, [region, peer, get, bytes]) = (input.difference(start)?, input.numbers()?);
        let (track, region) = (TrackId(track as u32), RegionId(region as u32));
        Ok(Self { track, window, start, end, region, peer: peer as i32, get: get != 0, bytes })
    }
}

pub fn write_accesses(
    mut accesses: Sorted,
    catalogue: &Catalogue,
    writer: &mut TraceWriter,
) -> Result<()> {
    while let Some(group) = accesses.next_group() {
        while let Some(access) = accesses.next(|start, input| Access::read(group, start, input))? {
            writer.add_link(&link(&access, catalogue, &writer.definitions))?;
        }
    }
    Ok(())
}

/// The target takes no part, so its end is drawn on its first thread, and the link lasts as long
/// as the call.
fn link(access: &Access, catalogue: &Catalogue, definitions: &Definitions) -> Link {
    let track = access.track;
    let (world, _) = catalogue.processes[catalogue.threads[track.index()].process.index()].place();
    let peer = catalogue.ranks.get(&(world, access.peer)).copied();
    let target = |time| {
        let target = catalogue.processes[peer?.index()].first_track?;
        let time = definitions.correction(track).apply(time);
        Some(Point { track: target, time: definitions.correction(target).inverse().apply(time) })
    };
    let (kind, from, to) = match access.get {
        false => (LinkKind::Put, Some(Point { track, time: access.start }), target(access.end)),
        true => (LinkKind::Get, target(access.start), Some(Point { track, time: access.end })),
    };
    Link {
        kind,
        from,
        to,
        peer: peer.filter(|_| from.is_none() || to.is_none()),
        bytes: access.bytes,
        communicator: catalogue.communicators.get(&(world, access.window)).copied(),
        region: Some(access.region),
        ..Link::default()
    }
}
