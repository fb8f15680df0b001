//! Pairs the two ends of each message by MPI's rule: on one channel, the k-th send that was
//! posted meets the k-th receive that was posted. The program's own links pair up the same way.

use weftline_model::{Link, LinkKind, Point, RegionId, Time, TrackId};
use weftline_spool::record::{NO_RANK, SIZE_AS_SENT, Ticks};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::catalogue::Catalogue;
use crate::sorter::{Sortable, Sorted};
use crate::{Result, TraceWriter};

/// The `world` of the program's own links, whose channels are a name (in `tag`) and an id (in
/// `context`).
pub const OWN_LINKS: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Channel {
    pub context: u64,
    pub from: i32,
    pub to: i32,
    pub tag: i32,
    pub world: u32,
}

/// One end of a message.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct End {
    pub channel: Channel,
    /// Its place on the channel: in ticks, or for the program's own links in the trace's time.
    pub order: u64,
    /// When the call that posted it began and ended.
    pub posted: Time,
    pub posted_until: Time,
    /// When it completed.
    pub completed: Time,
    /// Or how many, if they were skipped.
    pub bytes: u64,
    pub track: u32,
    /// The stream that posted it, or the region of the program's own link.
    pub poster: u32,
    pub role: u64,
}

impl End {
    pub const RECORDED: u64 = 0;
    /// Says when the send with this order completed.
    pub const DONE: u64 = 1;
    /// Says that the send with this order sent nothing.
    pub const WITHDRAWN: u64 = 2;
    pub const SKIPPED: u64 = 3;
}

impl Sortable for End {
    type Key = (Channel, u64, u8);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.channel, self.order, self.role as u8)
    }
}

/// What there is to tell the user.
#[derive(Default)]
pub struct Matching {
    /// Messages with one end, because recording was off at the other or it was dropped.
    pub half_recorded: u64,
    /// Other messages with one end.
    pub unmatched: u64,
    /// The program's own links with one end.
    pub loose_links: u64,
}

/// One side's place on a channel.
#[derive(Clone, Copy)]
struct Place {
    end: End,
    released: Option<Time>,
    raced: bool,
}

/// The sends, or the receives, one place after another.
struct Side {
    sorted: Sorted<End>,
    head: Option<Place>,
    /// Of the postings so far on this channel, the one that lasted until the latest.
    latest: Option<End>,
}

impl Side {
    fn new(sorted: Sorted<End>) -> Result<Self> {
        let mut side = Self { sorted, head: None, latest: None };
        side.advance()?;
        Ok(side)
    }

    /// How many places the head holds.
    fn places(&self) -> u64 {
        self.head.map_or(0, |head| if head.end.role == End::SKIPPED { head.end.bytes } else { 1 })
    }

    #[inline]
    fn take(&mut self, places: u64) -> Result<()> {
        match &mut self.head {
            Some(head) if head.end.role == End::SKIPPED && head.end.bytes > places => {
                head.end.bytes -= places;
                Ok(())
            }
            _ => self.advance(),
        }
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        self.head = None;
        while let Some(end) = self.sorted.next()? {
            let mut place = Place { end, released: None, raced: false };
            match end.role {
                End::SKIPPED if end.bytes > 0 => {}
                End::RECORDED => {
                    let settles = |other: &End| {
                        matches!(other.role, End::DONE | End::WITHDRAWN)
                            && (other.order, other.channel) == (end.order, end.channel)
                    };
                    match self.sorted.next_if(settles)? {
                        Some(outcome) if outcome.role == End::WITHDRAWN => continue,
                        outcome => place.released = outcome.map(|outcome| outcome.completed),
                    }
                    place.raced = self.races(&end);
                }
                _ => continue,
            }
            self.head = Some(place);
            break;
        }
        Ok(())
    }

    /// Whether another thread was posting on this channel at the same time.
    #[inline]
    fn races(&mut self, end: &End) -> bool {
        let race = |earlier: &End, later: &End| {
            earlier.poster != later.poster
                && earlier.channel == later.channel
                && later.role == End::RECORDED
                && later.posted < earlier.posted_until
        };
        let raced = self.latest.as_ref().is_some_and(|latest| race(latest, end))
            || self.sorted.peek().is_some_and(|next| race(end, next));
        let outlasts =
            |latest: &End| latest.posted_until > end.posted_until && latest.channel == end.channel;
        if !self.latest.as_ref().is_some_and(outlasts) {
            self.latest = Some(*end);
        }
        raced
    }
}

pub fn write_links(
    causes: Sorted<End>,
    effects: Sorted<End>,
    catalogue: &Catalogue,
    uncertain: &[Ticks],
    writer: &mut TraceWriter,
) -> Result<Matching> {
    let (mut causes, mut effects) = (Side::new(causes)?, Side::new(effects)?);
    let mut matching = Matching::default();
    loop {
        let heads = [&causes.head, &effects.head];
        let Some(channel) = heads.into_iter().flatten().map(|head| head.end.channel).min() else {
            return Ok(matching);
        };
        let [cause, effect] =
            heads.map(|head| head.as_ref().filter(|head| head.end.channel == channel));
        let paired = cause.is_some() && effect.is_some();
        let recorded = |place: &&Place| place.end.role == End::RECORDED;
        let (from, to) = (cause.filter(recorded), effect.filter(recorded));
        if from.is_some() != to.is_some() {
            *match channel.world {
                OWN_LINKS => &mut matching.loose_links,
                _ if paired => &mut matching.half_recorded,
                _ => &mut matching.unmatched,
            } += 1;
        }
        if from.is_some() || to.is_some() {
            writer.add_link(&link(channel, from, to, catalogue, uncertain))?;
        }
        let places = if paired { causes.places().min(effects.places()) } else { u64::MAX };
        let moves = [cause.is_some(), effect.is_some()];
        for (side, moves) in [&mut causes, &mut effects].into_iter().zip(moves) {
            if moves {
                side.take(places)?;
            }
        }
    }
}

#[inline]
fn link(
    channel: Channel,
    from: Option<&Place>,
    to: Option<&Place>,
    catalogue: &Catalogue,
    uncertain: &[Ticks],
) -> Link {
    let point = |end: &End, time| Point { track: TrackId(end.track), time };
    let link = Link {
        from: from.map(|place| point(&place.end, place.end.posted)),
        to: to.map(|place| point(&place.end, place.end.completed)),
        ..Link::default()
    };
    if channel.world == OWN_LINKS {
        return Link {
            kind: LinkKind::User,
            bytes: from.map_or(0, |place| place.end.bytes),
            tag: Some(channel.context),
            region: from.or(to).map(|place| RegionId(place.end.poster)),
            ..link
        };
    }
    let in_doubt = |place: &Place| {
        let process = catalogue.threads[place.end.track as usize].process;
        place.raced || place.end.order >= uncertain[process.index()]
    };
    let size = |place: &Place| Some(place.end.bytes).filter(|&bytes| bytes != SIZE_AS_SENT);
    let (sent, received) = (from.and_then(size), to.and_then(size));
    let (ambiguous, missing) = match (from, to) {
        // A message cannot grow on its way, so one that did has the wrong partner.
        (Some(from), Some(to)) => (in_doubt(from) || in_doubt(to) || received > sent, NO_RANK),
        (Some(_), None) => (false, channel.to),
        (None, _) => (false, channel.from),
    };
    Link {
        peer: (missing != NO_RANK)
            .then(|| catalogue.ranks.get(&(channel.world, missing)).copied())
            .flatten(),
        bytes: received.or(sent).unwrap_or(0),
        tag: u64::try_from(channel.tag).ok(),
        communicator: catalogue.communicators.get(&(channel.world, channel.context)).copied(),
        posted: to.map(|place| place.end.posted),
        released: from.and_then(|place| place.released),
        ambiguous,
        ..link
    }
}
