//! Orders links so that those that cross any view are found, and thins them for wide views.
//!
//! As in SLOG2, a link belongs to the smallest bucket of time that holds both its ends. Buckets
//! grow by 16 from one level to the next. Links are stored by level and then by start, so those
//! in one leaf are alike in length, and a long link never widens a leaf of short ones.
//!
//! Tier 0 has every link. Each further tier has the longest of every [`THINNING`] in the last.

use std::path::Path;

use weftline_model::{
    CommunicatorId, Link, LinkKind, Point, ProcessId, RegionId, TaskId, Time, TrackId,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{SeriesWriter, Weighted};
use crate::Result;
use crate::file::block::Sink;
use crate::file::tree::Root;
use crate::sorter::{Sortable, Sorter};

pub const THINNING: usize = 8;
/// Links shorter than this are all on level 0. Levels that are rarely told apart on a screen
/// would only cost each query more leaves.
const SMALLEST_BUCKET_BITS: u32 = 16;

pub struct LinkIndex(Sorter<Flat>);

impl LinkIndex {
    pub fn new(folder: &Path) -> Self {
        Self(Sorter::new(folder))
    }

    /// `interval` is in the trace's times.
    #[inline]
    pub fn push(&self, link: &Link, interval: (Time, Time)) -> Result<()> {
        Ok(self.0.push(Flat::new(link, interval))?)
    }

    /// The roots of the tiers.
    pub fn finish(self, sink: &Sink) -> Result<Vec<Root>> {
        let mut sorted = self.0.finish()?;
        let mut tiers = Tiers { sink, tiers: Default::default() };
        let (mut level, mut count) = (0, 0u64);
        while let Some(flat) = sorted.next()? {
            if flat.level != level {
                tiers.end_level()?;
                level = flat.level;
            }
            tiers.push(0, &Weighted(flat.link(), 1), (flat.first, flat.last))?;
            count += 1;
        }
        tiers.end_level()?;
        // Beyond a tier of a few links, further ones spare no query any work.
        let useful = count.checked_ilog(THINNING as u64).map_or(0, |log| log.max(1) as usize);
        tiers.tiers.into_iter().take(useful).map(|tier| tier.series.finish(sink)).collect()
    }
}

struct Tiers<'a> {
    sink: &'a Sink,
    tiers: [Tier; MAX_TIERS],
}

#[derive(Default)]
struct Tier {
    series: SeriesWriter<Weighted>,
    /// The longest of the group so far, its interval, and the group's size and weight.
    longest: Option<(Link, (Time, Time))>,
    members: usize,
    weight: u64,
}

/// 8^12 links are more than any disk holds.
const MAX_TIERS: usize = 12;

impl Tiers<'_> {
    fn push(&mut self, index: usize, link: &Weighted, interval: (Time, Time)) -> Result<()> {
        let tier = &mut self.tiers[index];
        tier.series.push(self.sink, link, interval)?;
        let length = |(first, last): (Time, Time)| last - first;
        if tier.longest.as_ref().is_none_or(|longest| length(interval) > length(longest.1)) {
            tier.longest = Some((link.0, interval));
        }
        tier.members += 1;
        tier.weight += link.1;
        if tier.members == THINNING { self.promote(index) } else { Ok(()) }
    }

    fn promote(&mut self, index: usize) -> Result<()> {
        let tier = &mut self.tiers[index];
        let weight = std::mem::take(&mut tier.weight);
        tier.members = 0;
        match tier.longest.take() {
            Some((link, interval)) if index + 1 < MAX_TIERS => {
                self.push(index + 1, &Weighted(link, weight), interval)
            }
            _ => Ok(()),
        }
    }

    fn end_level(&mut self) -> Result<()> {
        (0..MAX_TIERS).try_for_each(|index| self.promote(index))
    }
}

/// A link in a form that can be spilled to disk.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Flat {
    first: Time,
    last: Time,
    bytes: u64,
    wide: [u64; 7],
    narrow: [u32; 5],
    /// Which of `wide` and `narrow` are there, and then whether it is ambiguous.
    present: u16,
    kind: u8,
    level: u8,
}

impl Sortable for Flat {
    type Key = (u8, Time);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.level, self.first)
    }
}

impl Flat {
    #[inline]
    fn new(link: &Link, (first, last): (Time, Time)) -> Self {
        let [from, to] = [link.from, link.to];
        let [from_time, to_time] = [from, to].map(|end| end.map(|end| end.time));
        let [from_task, to_task] = [link.from_task, link.to_task].map(|id| id.map(|id| id.0));
        let wide = [from_time, to_time, link.tag, link.posted, link.released, from_task, to_task];
        let narrow = [
            from.map(|end| end.track.0),
            to.map(|end| end.track.0),
            link.peer.map(|id| id.0),
            link.communicator.map(|id| id.0),
            link.region.map(|id| id.0),
        ];
        let present = wide.iter().map(Option::is_some).chain(narrow.iter().map(Option::is_some));
        let present = present.chain([link.ambiguous]).enumerate();
        let bits = u64::BITS - (first ^ last).leading_zeros();
        Self {
            first,
            last,
            bytes: link.bytes,
            wide: wide.map(Option::unwrap_or_default),
            narrow: narrow.map(Option::unwrap_or_default),
            present: present.map(|(bit, set)| u16::from(set) << bit).sum(),
            kind: link.kind as u8,
            level: bits.saturating_sub(SMALLEST_BUCKET_BITS).div_ceil(4) as u8,
        }
    }

    #[inline]
    fn link(&self) -> Link {
        let has = |bit: usize| self.present >> bit & 1 != 0;
        let wide = |index: usize| has(index).then_some(self.wide[index]);
        let narrow = |index: usize| has(7 + index).then_some(self.narrow[index]);
        let end = |index| {
            narrow(index).map(|track| Point { track: TrackId(track), time: self.wide[index] })
        };
        Link {
            kind: LinkKind::from_code(self.kind),
            from: end(0),
            to: end(1),
            peer: narrow(2).map(ProcessId),
            bytes: self.bytes,
            tag: wide(2),
            communicator: narrow(3).map(CommunicatorId),
            region: narrow(4).map(RegionId),
            posted: wide(3),
            released: wide(4),
            from_task: wide(5).map(TaskId),
            to_task: wide(6).map(TaskId),
            ambiguous: has(12),
        }
    }
}
