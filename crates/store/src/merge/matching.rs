//! Pairs the two ends of each message by MPI's rule: on one channel, the k-th send that was
//! posted meets the k-th receive that was posted. The program's own links pair up the same way.

use weftline_model::{Link, LinkKind, Point, RegionId, Time};
use weftline_spool::record::SIZE_AS_SENT;

use super::catalogue::Catalogue;
use super::end::{Channel, End, OWN_LINKS, Role, THREAD_LINKS};
use crate::sorter::{Group, Sorted};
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
}

impl Matching {
    pub fn add(&mut self, other: &Self) {
        self.half_recorded += other.half_recorded;
        self.unmatched += other.unmatched;
        self.loose_links += other.loose_links;
    }
}

/// A channel's sends, or its receives, one place after another.
struct Side {
    sorted: Sorted,
    /// The end in the current place.
    end: End,
    /// How many places it still holds: 1 if it was recorded, and 0 once the channel is done.
    places: u64,
    released: Option<Time>,
    /// Whether another thread was posting on this channel at the same time.
    raced: bool,
    next: Option<End>,
    /// Until when the postings so far lasted, and whose lasted longest.
    busy: (Time, u32),
}

impl Side {
    fn new(sorted: Sorted) -> Self {
        Self {
            sorted,
            end: End::default(),
            places: 0,
            released: None,
            raced: false,
            next: None,
            busy: (0, 0),
        }
    }

    fn open(&mut self, channel: Group) -> Result<()> {
        if self.sorted.peek_group() == Some(channel) {
            self.sorted.next_group();
            self.busy = (0, 0);
            self.pull()?;
            self.advance()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn pull(&mut self) -> Result<()> {
        let next = &mut self.next;
        *next = None;
        self.sorted
            .next(|order, input| End::read(order, input).map(|end| *next = Some(end)))
            .map(drop)
    }

    #[inline(always)]
    fn recorded(&self) -> Option<&Self> {
        (self.places > 0 && self.end.role == Role::Recorded).then_some(self)
    }

    #[inline(always)]
    fn take(&mut self, places: u64) -> Result<()> {
        if self.places > places {
            self.places -= places;
            return Ok(());
        }
        self.advance()
    }

    fn advance(&mut self) -> Result<()> {
        self.places = 0;
        while self.places == 0
            && let Some(end) = self.next
        {
            (self.end, self.released) = (end, None);
            self.pull()?;
            self.places = match end.role {
                Role::Recorded => u64::from(self.settle()?),
                Role::Skipped if self.is_withdrawn() => 0,
                Role::Skipped => end.bytes,
                Role::Done | Role::Withdrawn => 0,
            };
        }
        Ok(())
    }

    fn is_withdrawn(&self) -> bool {
        self.next.is_some_and(|next| next.role == Role::Withdrawn && next.place == self.end.place)
    }

    /// Learns what became of the current end. False if it was withdrawn.
    #[inline(always)]
    fn settle(&mut self) -> Result<bool> {
        let End { place, poster, posted_until, .. } = self.end;
        if let Some(outcome) = self.next.filter(|next| next.settles() && next.place == place) {
            self.pull()?;
            if outcome.role == Role::Withdrawn {
                return Ok(false);
            }
            self.released = Some(outcome.time);
        }
        let rival = |next: &End| {
            next.poster != poster && next.role == Role::Recorded && next.posted() < posted_until
        };
        self.raced = (self.busy.1 != poster && self.end.posted() < self.busy.0)
            || self.next.as_ref().is_some_and(rival);
        self.busy = self.busy.max((posted_until, poster));
        Ok(true)
    }
}

/// `uncertain` says for each process from when its matches are in doubt.
pub fn write_links(
    causes: Sorted,
    effects: Sorted,
    catalogue: &Catalogue,
    uncertain: &[Time],
    writer: &mut TraceWriter,
) -> Result<Matching> {
    let (mut causes, mut effects) = (Side::new(causes), Side::new(effects));
    let mut matching = Matching::default();
    let in_doubt = |side: &Side| {
        let process = catalogue.threads[side.end.track.index()].process;
        side.raced || side.end.posted() >= uncertain[process.index()]
    };
    while let Some(group) =
        [&causes, &effects].into_iter().filter_map(|side| side.sorted.peek_group()).min()
    {
        causes.open(group)?;
        effects.open(group)?;
        let channel = Channel::from(group);
        let communicator = catalogue.communicators.get(&(channel.world, channel.context)).copied();
        while causes.places > 0 || effects.places > 0 {
            let paired = causes.places.min(effects.places);
            let (from, to) = (causes.recorded(), effects.recorded());
            // A thread that is never joined, or has not started yet, is no flaw. Nor is an end
            // that a scope leaves out.
            let is_sifted = paired > 0 && catalogue.sifted.is_some();
            let needed = if channel.world == THREAD_LINKS || is_sifted { 2 } else { 1 };
            if u8::from(from.is_some()) + u8::from(to.is_some()) >= needed {
                let mut link = link(channel, from, to);
                link.communicator = communicator;
                if link.region.is_some_and(|it| catalogue.geography.roles.contains_key(&it)) {
                    (link.kind, link.tag) = (LinkKind::Move, None);
                }
                if from.is_none() || to.is_none() {
                    let peer = if from.is_none() { channel.from } else { channel.to };
                    link.peer = catalogue.ranks.get(&(channel.world, peer)).copied();
                    *match channel.world {
                        OWN_LINKS => &mut matching.loose_links,
                        _ if paired > 0 => &mut matching.half_recorded,
                        _ => &mut matching.unmatched,
                    } += 1;
                } else if channel.world < THREAD_LINKS {
                    link.ambiguous |= in_doubt(&causes) || in_doubt(&effects);
                }
                writer.add_link(&link)?;
            }
            let places = if paired > 0 { paired } else { u64::MAX };
            causes.take(places)?;
            effects.take(places)?;
        }
    }
    Ok(matching)
}

#[inline(always)]
fn link(channel: Channel, from: Option<&Side>, to: Option<&Side>) -> Link {
    let point = |side: &Side| Point { track: side.end.track, time: side.end.time };
    let size = |side: &Side| Some(side.end.bytes).filter(|&bytes| bytes != SIZE_AS_SENT);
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
