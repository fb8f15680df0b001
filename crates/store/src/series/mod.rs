//! Lists of links, syncs, counter values, tasks, activities and samples. Each is a tree whose leaves hold
//! whole items, and whose nodes know the keys beneath them, so no order is needed for a query to
//! be right, and a good one makes it fast.

mod activity;
mod bounds;
mod counter;
mod link;
mod link_index;
mod link_preview;
mod link_shapes;
mod message_index;
mod message_search;
mod sample;
mod sample_digest;
mod sync;
mod task;
mod totals;

pub use counter::CounterColumns;
pub use link::Weighted;
pub use link_index::LinkIndex;
pub use message_index::Measure;
pub use message_search::{MessageFilter, MessageQuery};
pub use sample::{SampleLeaf, SendStack};
pub use task::{TaskKind, TaskRow, TaskTotals};
pub use totals::{MessageTotals, PairRow, Traffic};

use std::ops::ControlFlow;

use crate::file::block::{self, BlockFile, Kind};
use crate::file::bytes::Input;
use crate::file::tree::{self, Branch, Digest, Extent, Next, Root, TreeWriter};
use crate::{Comm, Interval, Result, Trace};

pub const LEAF_ITEMS: u64 = 512;
/// How many items a search for a span's links or syncs may look at.
const SEARCH_BUDGET: usize = 1 << 18;
/// How many a search by their digests may.
const DIGEST_SEARCH_BUDGET: u64 = 1 << 22;

/// Something that a series holds.
pub trait Item: Sized {
    const KIND: Kind;
    /// A leaf of this many bytes is full.
    const LEAF_BYTES: usize = 64 << 10;
    /// What an item is coded against, and moves on for the next. It starts afresh in each leaf.
    type Base: Default;
    type Digest: Digest;

    /// Checks the rows that it refers to, and corrects its times.
    fn decode(input: &mut Input, base: &mut Self::Base, trace: &Trace) -> Result<Self>;
    /// Its first and last key, once decoded.
    fn keys(&self) -> (u64, u64);

    fn digest(&self) -> Self::Digest {
        Self::Digest::default()
    }
}

/// An item that is written from its decoded form.
pub trait Encode: Item {
    fn encode(&self, base: &mut Self::Base, out: &mut Vec<u8>);
}

/// What a bounded search found.
#[derive(Clone, Debug)]
pub struct Found<T> {
    /// The items, in the order of time, or tasks in that of their ids.
    pub items: Vec<T>,
    /// Whether there may be more.
    pub more: bool,
}

pub struct SeriesWriter<T: Item> {
    tree: TreeWriter<T::Digest>,
    bytes: Vec<u8>,
    base: T::Base,
    extent: Extent<T::Digest>,
}

impl<T: Item> Default for SeriesWriter<T> {
    fn default() -> Self {
        Self {
            tree: TreeWriter::default(),
            bytes: Vec::new(),
            base: T::Base::default(),
            extent: Extent::default(),
        }
    }
}

impl<T: Item> SeriesWriter<T> {
    /// `keys` are what [`Item::keys`] will say once the item is decoded.
    #[inline]
    pub fn push(&mut self, block_file: &BlockFile, item: &T, keys: (u64, u64)) -> Result<()>
    where
        T: Encode,
    {
        self.push_with(block_file, keys, item.digest(), |base, out| item.encode(base, out))
    }

    /// Adds the item that `encode` appends.
    #[inline(always)]
    pub fn push_with(
        &mut self,
        block_file: &BlockFile,
        (first, last): (u64, u64),
        digest: T::Digest,
        encode: impl FnOnce(&mut T::Base, &mut Vec<u8>),
    ) -> Result<()> {
        encode(&mut self.base, &mut self.bytes);
        let extent = &mut self.extent;
        extent.first = if extent.count == 0 { first } else { extent.first.min(first) };
        extent.last = extent.last.max(last).max(first);
        extent.count += 1;
        extent.digest.merge(digest);
        let full = extent.count >= LEAF_ITEMS || self.bytes.len() >= T::LEAF_BYTES;
        if full { self.end_leaf(block_file) } else { Ok(()) }
    }

    fn end_leaf(&mut self, block_file: &BlockFile) -> Result<()> {
        if self.extent.count > 0 {
            self.tree.leaf(block_file, T::KIND, &self.bytes, std::mem::take(&mut self.extent))?;
            self.bytes.clear();
            self.base = T::Base::default();
        }
        Ok(())
    }

    pub fn finish(mut self, block_file: &BlockFile) -> Result<Root> {
        self.end_leaf(block_file)?;
        self.tree.finish(block_file)
    }

    pub fn finish_as_branch(mut self, block_file: &BlockFile) -> Result<Option<Branch>> {
        self.end_leaf(block_file)?;
        self.tree.finish_as_branch(block_file)
    }
}

impl Trace {
    /// Visits the items of one leaf whose keys touch `keys`.
    fn read_leaf<T: Item>(
        &self,
        offset: u64,
        keys: &Interval,
        visit: &mut impl FnMut(T) -> Result<ControlFlow<()>>,
    ) -> Result<Next> {
        let leaf = block::read(self.bytes(), offset, T::KIND)?;
        let (mut input, mut base) = (Input(&leaf), T::Base::default());
        while !input.0.is_empty() {
            let item = T::decode(&mut input, &mut base, self)?;
            let (first, last) = item.keys();
            if first <= *keys.end() && last >= *keys.start() && visit(item)?.is_break() {
                return Ok(Next::Stop);
            }
        }
        Ok(Next::Sibling)
    }

    /// All the items of one leaf.
    pub(crate) fn leaf_items<T: Item>(&self, offset: u64) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.read_leaf(offset, &crate::ALL_TIME, &mut |item| {
            items.push(item);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(items)
    }

    /// Visits the items whose keys touch `keys`, until `visit` has had enough.
    fn search<T: Item>(
        &self,
        root: Root,
        keys: &Interval,
        mut visit: impl FnMut(T) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        tree::walk(self.bytes(), root, &mut |child| match child.leaf {
            _ if !child.overlaps(keys) => Ok(Next::Sibling),
            Some(offset) => self.read_leaf(offset, keys, &mut visit),
            None => Ok(Next::Children),
        })
    }

    /// Visits all the items whose keys touch `keys`.
    fn scan<T: Item>(
        &self,
        root: Root,
        keys: &Interval,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.search(root, keys, |item| visit(item).map(ControlFlow::Continue))
    }

    /// This rank's part of what [`scan`](Self::scan) visits. The ranks take the leaves in turn.
    fn scan_share<T: Item>(
        &self,
        root: Root,
        keys: &Interval,
        comm: &dyn Comm,
        mut visit: impl FnMut(T),
    ) -> Result<()> {
        let mut turns = (0..comm.size()).cycle();
        tree::walk(self.bytes(), root, &mut |child| match child.leaf {
            _ if !child.overlaps(keys) => Ok(Next::Sibling),
            Some(_) if turns.next() != Some(comm.rank()) => Ok(Next::Sibling),
            Some(offset) => self.read_leaf(offset, keys, &mut |item| {
                visit(item);
                Ok(ControlFlow::Continue(()))
            }),
            None => Ok(Next::Children),
        })
    }

    /// Up to `limit` items that are `wanted`, at a bounded cost. Each has `value` at `place` in its
    /// [`bounds::Bounds`].
    fn find_by<T: Item>(
        &self,
        root: Root,
        (place, value): (usize, u64),
        limit: usize,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Found<T>> {
        let (mut found, mut seen) = (Found { items: Vec::new(), more: false }, 0u64);
        tree::walk(self.bytes(), root, &mut |child| match child.leaf {
            _ if !bounds::may_hold(child.digest, place, value)? => Ok(Next::Sibling),
            Some(offset) => self.read_leaf(offset, &crate::ALL_TIME, &mut |item: T| {
                let wanted = wanted(&item);
                seen += 1;
                found.more = seen > DIGEST_SEARCH_BUDGET || (wanted && found.items.len() == limit);
                found.items.extend((wanted && !found.more).then_some(item));
                Ok(if found.more { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            }),
            None => Ok(Next::Children),
        })?;
        Ok(found)
    }

    /// Up to `limit` items in `keys` that are `wanted`, at a bounded cost. Where there is too much
    /// to look at, those that touch the interval's ends are still found, since that is where a
    /// call's own messages and collectives stand.
    fn find<T: Item + PartialEq>(
        &self,
        root: Root,
        keys: Interval,
        limit: usize,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Found<T>> {
        let mut items: Vec<T> = Vec::new();
        let mut pass = |keys: Interval| {
            let (mut budget, mut whole, earlier) = (SEARCH_BUDGET, true, items.len());
            self.search(root, &keys, |item: T| {
                let new = wanted(&item) && !items[..earlier].contains(&item);
                budget -= 1;
                whole = budget > 0 && !(new && items.len() == limit);
                if new && whole {
                    items.push(item);
                }
                Ok(if whole { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
            })?;
            Result::Ok(whole)
        };
        let (start, end) = (*keys.start(), *keys.end());
        let more = !pass(keys)?;
        if more {
            pass(start..=start)?;
            pass(end..=end)?;
        }
        items.sort_by_key(T::keys);
        Ok(Found { items, more })
    }
}
