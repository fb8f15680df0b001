//! Orders links so that those that cross any view are found, and thins them for wide views.
//!
//! As in SLOG2, a link belongs to the smallest bucket of time that holds both its ends. Buckets
//! grow by 16 from one level to the next. Links are stored by level and then by start, so those
//! in one leaf are alike in length, and a long link never widens a leaf of short ones.
//!
//! Tier 0 has every link. Each further tier has the longest of every [`THINNING`] in the last.

use std::ops::Range;
use std::path::Path;

use weftline_model::{Link, Time, Track};

use super::message_census::{LinkDigest, MessageCensus};
use super::{LEAF_ITEMS, SeriesWriter, Weighted, link};
use crate::Result;
use crate::file::block::Sink;
use crate::file::bytes::Put;
use crate::file::tree::{Branch, FAN_OUT};
use crate::sorter::{Sorted, Sorter};

pub const THINNING: usize = 8;
/// Links shorter than this are all on level 0. Levels that are rarely told apart on a screen
/// would only cost each query more leaves.
const SMALLEST_BUCKET_BITS: u32 = 16;
/// 8^12 links are more than any disk holds.
const MAX_TIERS: usize = 12;

const NODE_LINKS: usize = FAN_OUT * LEAF_ITEMS as usize;

pub struct LinkIndex(Sorter);

impl LinkIndex {
    pub fn new(folder: &Path) -> Self {
        Self(Sorter::small(folder))
    }

    /// `corrected` is the same in the trace's times.
    #[inline]
    pub fn push(&mut self, link: &Link, corrected: &Link) -> Result<()> {
        let (first, last) = corrected.interval();
        let bits = u64::BITS - (first ^ last).leading_zeros();
        let level = bits.saturating_sub(SMALLEST_BUCKET_BITS).div_ceil(4);
        self.0.push([level.into(), 0, 0], first, |out| {
            out.number(last - first);
            out.push(u8::from(corrected.latency() > 0));
            link::encode(link, first, out);
        })
    }

    /// The tiers.
    pub fn finish(self, sink: &Sink, tracks: &[Track]) -> Result<Vec<Branch>> {
        let mut sorted = self.0.finish()?;
        let mut tiers: [Tier; MAX_TIERS] = Default::default();
        let (mut batch, mut next, mut count) = (Batch::default(), Batch::default(), 0u64);
        sorted.next_group();
        batch.fill(&mut sorted, tracks)?;
        while !batch.links.is_empty() {
            count += batch.links.len() as u64;
            let (read, written) =
                rayon::join(|| next.fill(&mut sorted, tracks), || batch.write(&mut tiers, sink));
            read.and(written)?;
            std::mem::swap(&mut batch, &mut next);
        }
        (0..MAX_TIERS).try_for_each(|index| promote(&mut tiers[index..], sink))?;
        // Beyond a tier of a few links, further ones spare no query any work.
        let useful = count.checked_ilog(THINNING as u64).map_or(0, |log| log.max(1) as usize);
        tiers
            .into_iter()
            .take(useful)
            .filter_map(|tier| tier.series.finish_as_branch(sink).transpose())
            .collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Coded<Bytes> {
    first: Time,
    length: u64,
    weight: u64,
    bytes: Bytes,
}

#[derive(Default)]
struct Tier {
    series: SeriesWriter<Weighted>,
    /// The longest of the group so far, with the weight of all of it.
    longest: Coded<Vec<u8>>,
    members: usize,
}

/// The links of one node of the finest tier. One batch is read while another is written.
#[derive(Default)]
struct Batch {
    /// Each with whether it begins a level.
    links: Vec<(Coded<Range<usize>>, bool)>,
    bytes: Vec<u8>,
    census: MessageCensus,
}

impl Batch {
    fn fill(&mut self, sorted: &mut Sorted, tracks: &[Track]) -> Result<()> {
        let mut begins_level = false;
        while self.links.len() < NODE_LINKS {
            let found = sorted.next(|first, mut input| {
                let ([length, forwards], start) = (input.numbers()?, self.bytes.len());
                if let Some((class, ends, size)) = link::as_message(input)? {
                    let [from, to] = ends.map(|track| tracks[track.index()].process);
                    self.census.add(class, (from, to), size, length * forwards);
                }
                self.bytes.extend_from_slice(input.0);
                Ok(Coded { first, length, weight: 1, bytes: start..self.bytes.len() })
            })?;
            match found {
                Some(link) => self.links.push((link, std::mem::take(&mut begins_level))),
                None if sorted.next_group().is_some() => begins_level = true,
                None => break,
            }
        }
        Ok(())
    }

    fn write(&mut self, tiers: &mut [Tier], sink: &Sink) -> Result<()> {
        for (Coded { first, length, weight, bytes }, begins_level) in self.links.drain(..) {
            if begins_level {
                (0..MAX_TIERS).try_for_each(|index| promote(&mut tiers[index..], sink))?;
            }
            push(tiers, sink, Coded { first, length, weight, bytes: &self.bytes[bytes] })?;
        }
        self.bytes.clear();
        let census = Box::new((std::mem::take(&mut self.census), [None; 2]));
        tiers[0].series.end_leaf(sink)?;
        tiers[0].series.tree.add_to_node(LinkDigest(Some(census)));
        Ok(())
    }
}

/// Adds a link to the first of `tiers`.
#[inline]
fn push(tiers: &mut [Tier], sink: &Sink, link: Coded<&[u8]>) -> Result<()> {
    let Some(Tier { series, longest, members }) = tiers.first_mut() else { return Ok(()) };
    series.push_with(
        sink,
        (link.first, link.first + link.length),
        LinkDigest(None),
        |key, out| {
            out.difference(link.first, std::mem::replace(key, link.first));
            out.number(link.weight);
            out.extend_from_slice(link.bytes);
        },
    )?;
    if *members == 0 || link.length > longest.length {
        (longest.first, longest.length) = (link.first, link.length);
        link.bytes.clone_into(&mut longest.bytes);
    }
    longest.weight += link.weight;
    *members += 1;
    if *members == THINNING { promote(tiers, sink) } else { Ok(()) }
}

/// Ends the first tier's group, whose longest link goes on to the next tier.
fn promote(tiers: &mut [Tier], sink: &Sink) -> Result<()> {
    let Some((Tier { longest, members, .. }, coarser)) = tiers.split_first_mut() else {
        return Ok(());
    };
    if std::mem::take(members) == 0 {
        return Ok(());
    }
    let (first, length, weight) =
        (longest.first, longest.length, std::mem::take(&mut longest.weight));
    push(coarser, sink, Coded { first, length, weight, bytes: &longest.bytes })
}
