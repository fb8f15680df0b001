//! How a link is stored, and how links are found.

use weftline_model::{Link, LinkKind, Point, Resource, Span, TaskId, Time, Track};

use super::message_index::{Class, Envelope, LinkDigest};
use super::{Found, Item};
use crate::file::block::Kind;
use crate::file::bytes::{Input, Put, row};
use crate::{Comm, Interval, Result, Trace};

const FROM: u64 = 1;
const TO: u64 = 2;
const AMBIGUOUS: u64 = 4;
const POSTED: u64 = 8;
const RELEASED: u64 = 16;

/// A link, and how many links it stands for.
#[derive(Clone, Copy, PartialEq)]
pub struct Weighted(pub Link, pub u64);

/// Its kind, and which of its parts are there.
#[inline(always)]
pub fn head(link: &Link) -> u64 {
    let flag = |is_set: bool, bit: u64| u64::from(is_set) * bit;
    (link.kind as u64) << 5
        | flag(link.from.is_some(), FROM)
        | flag(link.to.is_some(), TO)
        | flag(link.ambiguous, AMBIGUOUS)
        | flag(link.posted.is_some(), POSTED)
        | flag(link.released.is_some(), RELEASED)
}

/// Appends a link's shape: all that follows its key and weight in a leaf, up to its times. Neither
/// depends on another link, so they can be sorted and thinned as they are.
#[inline(always)]
pub fn encode_shape(link: &Link, out: &mut Vec<u8>) {
    out.number(head(link));
    out.optionals([
        link.tag,
        link.communicator.map(|id| id.0.into()),
        link.region.map(|id| id.0.into()),
        link.peer.map(|id| id.0.into()),
        link.from_task.map(|id| id.0),
        link.to_task.map(|id| id.0),
        link.resource.map(Resource::code),
    ]);
    out.number(link.bytes);
    for point in [link.from, link.to] {
        point.into_iter().for_each(|point| out.number(point.track.0.into()));
    }
}

/// Appends the rest.
#[inline(always)]
pub fn encode_times(link: &Link, key: Time, out: &mut Vec<u8>) {
    let mut base = key;
    if let Some(from) = link.from {
        out.difference(from.time, std::mem::replace(&mut base, from.time));
    }
    if let Some(to) = link.to {
        out.difference(to.time, std::mem::replace(&mut base, to.time));
    }
    if let Some(posted) = link.posted {
        out.difference(posted, base);
    }
    if let Some(released) = link.released {
        out.difference(released, base);
    }
}

/// The envelope in a shape, if that is a matched message's.
#[inline]
pub fn envelope(mut shape: Input, tracks: &[Track]) -> Result<Option<Envelope>> {
    let head = shape.number()?;
    if head >> 5 != LinkKind::Message as u64 || head & (FROM | TO) != FROM | TO {
        return Ok(None);
    }
    let ([tag, communicator], [bytes, from, to]) = (shape.optionals()?, shape.numbers()?);
    let class = Class { communicator, tag, bits: u64::BITS - bytes.leading_zeros() };
    let pair = (tracks[from as usize].process, tracks[to as usize].process);
    Ok(Some(Envelope { class, pair, bytes }))
}

impl Item for Weighted {
    const KIND: Kind = Kind::Links;
    /// Links are short, and the index counts on full leaves.
    const LEAF_BYTES: usize = usize::MAX;
    type Base = Time;
    type Digest = LinkDigest;

    #[inline]
    fn decode(input: &mut Input, key: &mut Time, trace: &Trace) -> Result<Self> {
        *key = input.difference(*key)?;
        let (weight, base) = (input.number()?, &mut key.clone());
        let (rows, head) = (trace.rows(), input.number()?);
        let [tag, communicator, region, peer, from_task, to_task, resource] = input.optionals()?;
        let bytes = input.number()?;
        let mut track = |flag| (head & flag != 0).then(|| input.row(rows.tracks)).transpose();
        let tracks = [track(FROM)?, track(TO)?];
        let mut ends = [None; 2];
        for (end, track) in ends.iter_mut().zip(tracks) {
            if let Some(track) = track {
                *base = input.difference(*base)?;
                *end = Some(Point { track, time: trace.corrected(track, *base)? });
            }
        }
        let mut time = |flag, end: Option<Point>| -> Result<Option<Time>> {
            let local = (head & flag != 0).then(|| input.difference(*base)).transpose()?;
            let corrected = |(local, end): (Time, Point)| trace.corrected(end.track, local);
            local.zip(end).map(corrected).transpose()
        };
        let [from, to] = ends;
        let link = Link {
            kind: LinkKind::from_code((head >> 5) as u8),
            from,
            to,
            peer: peer.map(|id| row(id, rows.processes)).transpose()?,
            bytes,
            tag,
            communicator: communicator.map(|id| row(id, rows.communicators)).transpose()?,
            region: region.map(|id| row(id, rows.regions)).transpose()?,
            posted: time(POSTED, to)?,
            released: time(RELEASED, from)?,
            from_task: from_task.map(TaskId),
            to_task: to_task.map(TaskId),
            resource: resource.map(Resource::from_code),
            ambiguous: head & AMBIGUOUS != 0,
        };
        Ok(Self(link, weight))
    }

    fn keys(&self) -> (u64, u64) {
        self.0.interval()
    }
}

impl Trace {
    /// Visits every link that touches `interval`, in no useful order.
    pub fn scan_links(
        &self,
        interval: Interval,
        mut visit: impl FnMut(Link) -> Result<()>,
    ) -> Result<()> {
        self.scan(self.link_tier(0), &interval, |Weighted(link, _)| visit(link))
    }

    /// This rank's part of them.
    pub fn share_links(
        &self,
        comm: &dyn Comm,
        interval: &Interval,
        mut visit: impl FnMut(Link),
    ) -> Result<()> {
        self.scan_share(self.link_tier(0), interval, comm, |Weighted(link, _)| visit(link))
    }

    /// Up to `limit` links that start or end within a span.
    pub fn links_of(&self, span: &Span, limit: usize) -> Result<Found<Link>> {
        let during = span.start..=span.end;
        let within = |end: Point| end.track == span.track && during.contains(&end.time);
        let wanted = |Weighted(link, _): &Weighted| {
            link.from.is_some_and(within) || link.to.is_some_and(within)
        };
        let Found { items, more } = self.find(self.link_tier(0), during.clone(), limit, wanted)?;
        Ok(Found { items: items.into_iter().map(|Weighted(link, _)| link).collect(), more })
    }
}
