//! Pairs the two ends of each message by MPI's rule: on one channel, the k-th send that was
//! posted meets the k-th receive that was posted. The program's own links pair up the same way.

use weftline_model::{Link, LinkKind, Point, RegionId, Time};
use weftline_spool::record::SIZE_AS_SENT;

use super::catalogue::Catalogue;
use super::doubts::Doubts;
use super::end::{Channel, OWN_LINKS, Role, THREAD_LINKS};
use super::side::{Posting, Side};
use crate::sorter::Sorted;
use crate::{Result, TraceWriter};

/// What there is to tell the user.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Matching {
    /// Messages with one end, because recording was off at the other or it was dropped.
    pub half_recorded: u64,
    /// Other messages with one end.
    pub unmatched: u64,
    /// The program's own links with one end.
    pub loose_links: u64,
    /// Ends of threads' links that are left out because the other end may have been dropped.
    pub orphans: u64,
}

impl Matching {
    pub fn add(&mut self, other: &Self) {
        self.half_recorded += other.half_recorded;
        self.unmatched += other.unmatched;
        self.loose_links += other.loose_links;
        self.orphans += other.orphans;
    }
}

/// `uncertain` says for each process from when its matches are in doubt.
pub fn write_links(
    causes: Sorted,
    effects: Sorted,
    catalogue: &Catalogue,
    uncertain: &[Time],
    doubts: &Doubts,
    writer: &mut TraceWriter,
) -> Result<Matching> {
    let (mut causes, mut effects) = (Side::new(causes), Side::new(effects));
    let mut matching = Matching::default();
    let first_doubt = uncertain.iter().copied().min().unwrap_or(Time::MAX);
    let in_doubt = |Posting { end, raced, .. }: &Posting, channel_since| {
        let since = || uncertain[catalogue.threads[end.track.index()].process.index()];
        *raced
            || end.posted_until > channel_since
            || (end.posted() >= first_doubt && end.posted() >= since())
    };
    while let Some(group) =
        [&causes, &effects].into_iter().filter_map(|side| side.peek_channel()).min()
    {
        causes.open(group)?;
        effects.open(group)?;
        let channel = Channel::from(group);
        let communicator = catalogue.communicators.get(&(channel.world, channel.context)).copied();
        let [sends_since, receives_since] = [false, true].map(|it| doubts.since(channel, it));
        while let (cause, effect) = (causes.current(), effects.current())
            && (cause.places > 0 || effect.places > 0)
        {
            let paired = cause.places.min(effect.places);
            let (from, to) = (cause.recorded(), effect.recorded());
            // A thread that is never joined, or has not started yet, is no flaw. Nor is an end
            // that a scope leaves out.
            let has_place = paired > 0 && effect.end.role != Role::Unfinished;
            let is_sifted = has_place && catalogue.sifted.is_some();
            let needed = if channel.world == THREAD_LINKS || is_sifted { 2 } else { 1 };
            if from.is_some() && to.is_some() && channel.world < THREAD_LINKS {
                let mut link = link(channel, Some(cause), Some(effect));
                link.communicator = communicator;
                link.ambiguous |= in_doubt(cause, sends_since) || in_doubt(effect, receives_since);
                writer.add_link(&link)?;
            } else if u8::from(from.is_some()) + u8::from(to.is_some()) >= needed {
                let link = Link { communicator, ..link(channel, from, to) };
                add_other(link, channel, has_place, catalogue, &mut matching, writer)?;
            } else if channel.world == THREAD_LINKS {
                let source = catalogue.processes[channel.from as usize].source;
                matching.orphans += u64::from(source.dropped + source.discarded > 0);
            }
            let places = if paired > 0 { paired } else { u64::MAX };
            causes.take(places)?;
            effects.take(places)?;
        }
    }
    Ok(matching)
}

/// Adds a link that is no matched message. With `has_place`, a missing end holds its place.
#[inline(never)]
fn add_other(
    mut link: Link,
    channel: Channel,
    has_place: bool,
    catalogue: &Catalogue,
    matching: &mut Matching,
    writer: &mut TraceWriter,
) -> Result<()> {
    if link.region.is_some_and(|it| catalogue.geography.roles.contains_key(&it)) {
        (link.kind, link.tag) = (LinkKind::Move, None);
    }
    if link.from.is_none() || link.to.is_none() {
        let peer = if link.from.is_none() { channel.from } else { channel.to };
        link.peer = catalogue.ranks.get(&(channel.world, peer)).copied();
        *match channel.world {
            OWN_LINKS => &mut matching.loose_links,
            _ if has_place => &mut matching.half_recorded,
            _ => &mut matching.unmatched,
        } += 1;
    }
    writer.add_link(&link)
}

#[inline(always)]
fn link(channel: Channel, from: Option<&Posting>, to: Option<&Posting>) -> Link {
    let point = |side: &Posting| Point { track: side.end.track, time: side.end.time };
    let size = |side: &Posting| Some(side.end.bytes).filter(|&bytes| bytes != SIZE_AS_SENT);
    let (sent, received) = (from.and_then(size), to.and_then(size));
    let link = Link { from: from.map(point), to: to.map(point), ..Link::default() };
    if channel.world >= THREAD_LINKS {
        let (bytes, region) =
            (sent.unwrap_or(0), from.or(to).map(|side| RegionId(side.end.poster)));
        let (kind, tag) = match (channel.world, channel.tag) {
            (OWN_LINKS, _) => (LinkKind::User, Some(channel.context)),
            (_, 0) => (LinkKind::Spawn, None),
            _ => (LinkKind::Dependency, None),
        };
        return Link { kind, bytes, tag, region, ..link };
    }
    Link {
        bytes: received.or(sent).unwrap_or(0),
        tag: u64::try_from(channel.tag).ok(),
        posted: to.map(|side| side.end.posted()),
        released: from.and_then(|side| side.released),
        // A message cannot grow on its way, so one that did has the wrong partner.
        ambiguous: sent.is_some() && received > sent,
        ..link
    }
}
