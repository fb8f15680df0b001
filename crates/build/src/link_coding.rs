//! A link as a sorter's record. Its times are kept as distances from the record's order.

use weftline_model::{
    CommunicatorId, Link, LinkKind, Point, ProcessId, RegionId, Resource, TaskId, Time, TrackId,
};
use weftline_store::Result;
use weftline_store::sort::{Input, Put};

/// Appends a link.
pub fn put(link: &Link, base: Time, out: &mut Vec<u8>) {
    let since = |time: Time| time.wrapping_sub(base);
    out.numbers([(link.kind as u64) << 1 | u64::from(link.ambiguous), link.bytes]);
    out.optionals([
        link.from.map(|end| end.track.0.into()),
        link.from.map(|end| since(end.time)),
        link.region.map(|id| id.0.into()),
        link.tag,
        link.to.map(|end| end.track.0.into()),
        link.to.map(|end| since(end.time)),
        link.communicator.map(|id| id.0.into()),
        link.peer.map(|id| id.0.into()),
        link.posted.map(since),
        link.released.map(since),
        link.from_task.map(|id| id.0),
        link.to_task.map(|id| id.0),
        link.resource.map(Resource::code),
    ]);
}

/// Reads one.
pub fn take(input: &mut Input, base: Time) -> Result<Link> {
    let time = |since: u64| base.wrapping_add(since);
    let point =
        |(track, since): (u64, u64)| Point { track: TrackId(track as u32), time: time(since) };
    let [head, bytes] = input.numbers()?;
    let [from, sent, region, tag, to, received, rest @ ..] = input.optionals::<13>()?;
    let [communicator, peer, posted, released, from_task, to_task, resource] = rest;
    Ok(Link {
        kind: LinkKind::from_code((head >> 1) as u8),
        ambiguous: head & 1 == 1,
        from: from.zip(sent).map(point),
        to: to.zip(received).map(point),
        bytes,
        tag,
        region: region.map(|id| RegionId(id as u32)),
        communicator: communicator.map(|id| CommunicatorId(id as u32)),
        peer: peer.map(|id| ProcessId(id as u32)),
        posted: posted.map(time),
        released: released.map(time),
        from_task: from_task.map(TaskId),
        to_task: to_task.map(TaskId),
        resource: resource.map(Resource::from_code),
    })
}
