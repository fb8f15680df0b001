//! Makes links of a spool's matched ends, and judges how far each match can be trusted. The program's
//! own links, and those of threads, pair up as messages do.

use weftline_build::messages::{self, Channel, EndKind, Posting, UNKNOWN_SIZE};
use weftline_model::{Link, LinkKind, RegionId, Time};
use weftline_spool::record::SIZE_AS_SENT;
use weftline_store::sort::Sorter;
use weftline_store::{Result, TraceWriter};

use super::catalogue::Catalogue;
use super::doubts::Doubts;

/// The `world` of the program's own links, whose channels are a name (in `tag`) and an id (in
/// `context`).
pub const OWN_LINKS: u32 = u32::MAX;
/// The `world` of links to a thread's start and from its end, whose channels are a process (in
/// `from`), the thread (in `context`) and whether they lead to its join (in `tag`).
pub const THREAD_LINKS: u32 = u32::MAX - 1;

/// The `world` of NCCL's messages and collectives, whose ranks are those of their communicator.
pub const DEVICE_MESSAGES: u32 = u32::MAX - 2;

const _: () = assert!(SIZE_AS_SENT == UNKNOWN_SIZE);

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
#[inline(never)]
pub fn write_links(
    ends: [Sorter; 2],
    catalogue: &Catalogue,
    uncertain: &[Time],
    doubts: &Doubts,
    writer: &mut TraceWriter,
) -> Result<Matching> {
    let mut matching = Matching::default();
    let first_doubt = uncertain.iter().copied().min().unwrap_or(Time::MAX);
    let in_doubt = |Posting { end, .. }: &Posting, channel_since| {
        let since = || uncertain[catalogue.threads[end.track.index()].process.index()];
        end.posted_until > channel_since || (end.posted() >= first_doubt && end.posted() >= since())
    };
    let open = |channel: Channel| {
        let communicator = catalogue.communicators.get(&(channel.world, channel.context)).copied();
        (channel, communicator, [false, true].map(|it| doubts.since(channel, it)))
    };
    messages::pair(
        ends,
        open,
        #[inline(always)]
        |&(channel, communicator, since), cause, effect| {
            let (from, to) = (cause.recorded(), effect.recorded());
            // A thread that is never joined, or has not started yet, is no flaw. Nor is an end
            // that a scope leaves out.
            let has_place =
                cause.places.min(effect.places) > 0 && effect.end.kind != EndKind::Unfinished;
            let is_filtered = has_place && catalogue.filtered.is_some();
            let needed = if channel.world == THREAD_LINKS || is_filtered { 2 } else { 1 };
            if from.is_some() && to.is_some() && channel.world < THREAD_LINKS {
                let mut link = link(channel, Some(cause), Some(effect));
                link.communicator = communicator;
                // A message cannot grow on its way, so one that did has the wrong partner.
                let has_grown = link.bytes > cause.end.bytes;
                link.ambiguous |=
                    has_grown || in_doubt(cause, since[0]) || in_doubt(effect, since[1]);
                writer.add_link(&link)?;
            } else if u8::from(from.is_some()) + u8::from(to.is_some()) >= needed {
                let link = Link { communicator, ..link(channel, from, to) };
                add_other(link, channel, has_place, catalogue, &mut matching, writer)?;
            } else if channel.world == THREAD_LINKS {
                let source = catalogue.processes[channel.from as usize].source;
                matching.orphans += u64::from(source.dropped + source.discarded > 0);
            }
            Ok(())
        },
    )?;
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
    let link = messages::link(from, to);
    if channel.world < THREAD_LINKS {
        return Link { tag: u64::try_from(channel.tag).ok(), ..link };
    }
    let (kind, tag) = match (channel.world, channel.tag) {
        (OWN_LINKS, _) => (LinkKind::User, Some(channel.context)),
        (_, 0) => (LinkKind::Spawn, None),
        _ => (LinkKind::Dependency, None),
    };
    let (bytes, region) =
        (messages::link(from, None).bytes, from.or(to).map(|it| RegionId(it.end.poster)));
    Link { kind, from: link.from, to: link.to, bytes, tag, region, ..Link::default() }
}
