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

use super::link_shapes::{Numbering, Shapes};
use super::message_index::{LinkDigest, MessageIndex};
use super::{LEAF_ITEMS, MessageTotals, SeriesWriter, Weighted, link};
use crate::Result;
use crate::file::block::{BlockFile, Kind};
use crate::file::bytes::{Put, append_few, zigzag};
use crate::file::tree::{Branch, Extent, FAN_OUT, TreeWriter};
use crate::sorter::{Sorted, Sorter};

pub const THINNING: usize = 8;
/// Links shorter than this are all on level 0. Levels that are rarely told apart on a screen
/// would only cost each query more leaves.
const SMALLEST_BUCKET_BITS: u32 = 16;
/// 8^12 links are more than any disk holds.
const MAX_TIERS: usize = 12;

pub struct LinkIndex {
    sorter: Sorter,
    numbering: Numbering,
}

impl LinkIndex {
    pub fn new(folder: &Path) -> Self {
        Self { sorter: Sorter::small(folder), numbering: Numbering::default() }
    }

    /// `corrected` is the same in the trace's times.
    #[inline(always)]
    pub fn push(&mut self, link: &Link, corrected: &Link) -> Result<()> {
        let (first, last) = corrected.interval();
        let level = ((first ^ last) >> SMALLEST_BUCKET_BITS).checked_ilog2();
        let level = level.map_or(0, |bit| bit / 4 + 1);
        let shape = self.numbering.number(link).map_or(0, |number| u64::from(number) + 1);
        self.sorter.push(
            [level.into(), 0, 0],
            first,
            #[inline(always)]
            |out| {
                out.numbers([shape << 1 | u64::from(corrected.latency() > 0), last - first]);
                if shape == 0 {
                    link::encode_shape(link, out);
                }
                link::encode_times(link, first, out);
            },
        )
    }

    /// Returns the tiers, and counts the matched messages in `all`.
    pub fn finish(
        self,
        block_file: &BlockFile,
        tracks: &[Track],
        all: &mut MessageTotals,
    ) -> Result<Vec<Branch>> {
        let (sorted, shapes) = (self.sorter.finish()?, self.numbering.finish(tracks)?);
        let mut source = Source { sorted, shapes, tracks, all };
        let (mut finest, mut tiers) = (TreeWriter::default(), <[Tier; MAX_TIERS - 1]>::default());
        let (mut batch, mut next, mut count) = (Batch::default(), Batch::default(), 0u64);
        source.sorted.next_group();
        batch.fill(&mut source)?;
        // From outside the pool, each join would put this thread to sleep.
        rayon::scope(|_| {
            while !batch.leaves.is_empty() {
                count += batch.leaves.iter().map(|(_, extent)| extent.count).sum::<u64>();
                let (read, written) = rayon::join(
                    || next.fill(&mut source),
                    || batch.write(&mut finest, &mut tiers, block_file),
                );
                read.and(written)?;
                std::mem::swap(&mut batch, &mut next);
            }
            Result::Ok(())
        })?;
        promote_all(&mut tiers, block_file)?;
        // Beyond a tier of a few links, further ones spare no query any work.
        let useful = count.checked_ilog(THINNING as u64).map_or(0, |log| log.max(1) as usize);
        let coarser = tiers.into_iter().map(|tier| tier.series.finish_as_branch(block_file));
        let all = std::iter::once(finest.finish_as_branch(block_file)).chain(coarser);
        all.take(useful).filter_map(Result::transpose).collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Coded<Bytes> {
    first: Time,
    length: u64,
    weight: u64,
    bytes: Bytes,
}

/// One that is not the finest.
#[derive(Default)]
struct Tier {
    series: SeriesWriter<Weighted>,
    /// The longest of the group so far, with the weight of all of it.
    longest: Coded<Vec<u8>>,
    members: usize,
}

struct Source<'a> {
    sorted: Sorted,
    shapes: Shapes,
    tracks: &'a [Track],
    all: &'a mut MessageTotals,
}

/// One node of the finest tier. One batch is read while another is written.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    leaves: Vec<(Range<usize>, Extent<LinkDigest>)>,
    /// For the next tier. `None` stands between two levels.
    longest: Vec<Option<Coded<Range<usize>>>>,
    node_index: MessageIndex,
}

impl Batch {
    fn fill(&mut self, source: &mut Source) -> Result<()> {
        while self.leaves.len() < FAN_OUT && self.fill_leaf(source)? {}
        source.shapes.count(&mut self.node_index, source.all);
        Ok(())
    }

    /// False if no link was left.
    fn fill_leaf(&mut self, source: &mut Source) -> Result<bool> {
        let (start, mut key) = (self.bytes.len(), 0);
        let mut extent = Extent { first: Time::MAX, ..Extent::default() };
        while extent.count < LEAF_ITEMS {
            let wanted = (LEAF_ITEMS - extent.count).min(THINNING as u64);
            let mut longest = Coded::<Range<usize>>::default();
            let weight = source.sorted.take(
                wanted,
                #[inline(always)]
                |first, mut input| {
                    let ([head, length], bytes) = (input.numbers()?, &mut self.bytes);
                    bytes.numbers([zigzag(first, std::mem::replace(&mut key, first)), 1]);
                    let (start, latency) = (bytes.len(), length * (head & 1));
                    if let Some(number) = (head as usize >> 1).checked_sub(1) {
                        source.shapes.expand(number, latency, bytes);
                    } else if let Some(envelope) = link::envelope(input, source.tracks)? {
                        self.node_index.add(&envelope, std::iter::once(latency), source.all);
                    }
                    append_few(bytes, input.0);
                    extent.first = extent.first.min(first);
                    extent.last = extent.last.max(first + length);
                    if longest.bytes.is_empty() || length > longest.length {
                        longest = Coded { first, length, weight: 1, bytes: start..bytes.len() };
                    }
                    Ok(())
                },
            )?;
            extent.count += weight;
            self.longest.extend((weight > 0).then_some(Some(Coded { weight, ..longest })));
            if weight < wanted {
                if source.sorted.next_group().is_none() {
                    break;
                }
                self.longest.push(None);
            }
        }
        let has_any = extent.count > 0;
        self.leaves.extend(has_any.then_some((start..self.bytes.len(), extent)));
        Ok(has_any)
    }

    fn write(
        &mut self,
        finest: &mut TreeWriter<LinkDigest>,
        tiers: &mut [Tier],
        block_file: &BlockFile,
    ) -> Result<()> {
        for (bytes, extent) in self.leaves.drain(..) {
            finest.leaf(block_file, Kind::Links, &self.bytes[bytes], extent)?;
        }
        let node_index = Box::new((std::mem::take(&mut self.node_index), [None; 2]));
        finest.add_to_node(LinkDigest(Some(node_index)));
        for link in self.longest.drain(..) {
            match link {
                Some(Coded { first, length, weight, bytes }) => {
                    push(
                        tiers,
                        block_file,
                        Coded { first, length, weight, bytes: &self.bytes[bytes] },
                    )?;
                }
                None => promote_all(tiers, block_file)?,
            }
        }
        self.bytes.clear();
        Ok(())
    }
}

/// Adds a link to the first of `tiers`.
#[inline]
fn push(tiers: &mut [Tier], block_file: &BlockFile, link: Coded<&[u8]>) -> Result<()> {
    let Some(Tier { series, longest, members }) = tiers.first_mut() else { return Ok(()) };
    series.push_with(
        block_file,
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
    if *members == THINNING { promote(tiers, block_file) } else { Ok(()) }
}

/// Ends the first tier's group, whose longest link goes on to the next tier.
fn promote(tiers: &mut [Tier], block_file: &BlockFile) -> Result<()> {
    let Some((Tier { longest, members, .. }, coarser)) = tiers.split_first_mut() else {
        return Ok(());
    };
    if std::mem::take(members) == 0 {
        return Ok(());
    }
    let (first, length, weight) =
        (longest.first, longest.length, std::mem::take(&mut longest.weight));
    push(coarser, block_file, Coded { first, length, weight, bytes: &longest.bytes })
}

/// Ends every tier's group.
fn promote_all(tiers: &mut [Tier], block_file: &BlockFile) -> Result<()> {
    (0..tiers.len()).try_for_each(|index| promote(&mut tiers[index..], block_file))
}
