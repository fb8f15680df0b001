//! A pyramid of summaries whose leaves are blocks. It is written bottom up, in one pass, holding
//! one unfinished node a level.
//!
//! ```text
//! node:  height, then for each child:  offset, first key, last key - first key, count, digest
//! ```
//!
//! Keys are times, except among tasks, where they are ids. Children of height 0 are leaves.

use std::ops::ControlFlow;

use super::block::{self, BlockFile, Kind};
use super::bytes::{Input, Put};
use super::shards::Blocks;
use crate::{Error, Interval, Result};

pub const FAN_OUT: usize = 8;
const MAX_HEIGHT: u64 = 32;

/// The offset of a tree's top node, or `None` for an empty tree.
pub type Root = Option<u64>;

/// What a node says of everything beneath one child.
pub trait Digest: Default {
    /// Adds what comes next.
    fn merge(&mut self, later: Self);
    fn encode(&self, out: &mut Vec<u8>);

    /// Completes a node's, once its `count` items are all merged. It may write blocks of its own.
    fn seal(&mut self, _sink: &BlockFile, _height: usize, _count: u64) -> Result<()> {
        Ok(())
    }
}

impl Digest for () {
    fn merge(&mut self, (): Self) {}
    fn encode(&self, _: &mut Vec<u8>) {}
}

/// What lies beneath a child.
#[derive(Default)]
pub struct Extent<D> {
    pub first: u64,
    pub last: u64,
    pub count: u64,
    pub digest: D,
}

#[derive(Default)]
pub struct TreeWriter<D> {
    levels: Vec<Level<D>>,
}

#[derive(Default)]
struct Level<D> {
    bytes: Vec<u8>,
    children: usize,
    total: Extent<D>,
}

impl<D: Digest> TreeWriter<D> {
    pub fn leaf(
        &mut self,
        block_file: &BlockFile,
        kind: Kind,
        bytes: &[u8],
        extent: Extent<D>,
    ) -> Result<()> {
        self.adopt(block_file, 0, block_file.append(kind, bytes)?, extent)
    }

    /// Whether the next leaf begins a new node of this height.
    pub fn is_node_full(&self, height: usize) -> bool {
        // A node joins its parent only when the next one begins.
        let is_full = |at: usize| {
            self.levels.get(at).is_some_and(|it: &Level<D>| it.children + at.min(1) == FAN_OUT)
        };
        (0..=height).all(is_full)
    }

    /// Adds to what is said of the latest leaf's node.
    pub fn add_to_node(&mut self, digest: D) {
        if let Some(level) = self.levels.first_mut() {
            level.total.digest.merge(digest);
        }
    }

    pub fn finish(self, block_file: &BlockFile) -> Result<Root> {
        Ok(self.finish_as_branch(block_file)?.map(|branch| branch.offset))
    }

    pub fn finish_as_branch(mut self, block_file: &BlockFile) -> Result<Option<Branch>> {
        let mut height = 0;
        while height < self.levels.len() {
            let (offset, extent) = self.close(block_file, height)?;
            height += 1;
            if height == self.levels.len() {
                let Extent { first, last, count, .. } = extent;
                return Ok(Some(Branch { offset, height: height as u64 - 1, first, last, count }));
            }
            self.adopt(block_file, height, offset, extent)?;
        }
        Ok(None)
    }

    fn adopt(
        &mut self,
        block_file: &BlockFile,
        height: usize,
        offset: u64,
        mut child: Extent<D>,
    ) -> Result<()> {
        if height > 0 {
            child.digest.seal(block_file, height - 1, child.count)?;
        }
        if height == self.levels.len() {
            self.levels.push(Level::default());
        } else if self.levels[height].children == FAN_OUT {
            let (offset, extent) = self.close(block_file, height)?;
            self.adopt(block_file, height + 1, offset, extent)?;
        }
        let Level { bytes, children, total } = &mut self.levels[height];
        if *children == 0 {
            bytes.number(height as u64);
            total.first = child.first;
        }
        *children += 1;
        bytes.numbers([offset, child.first, child.last - child.first, child.count]);
        let mut digest = Vec::new();
        child.digest.encode(&mut digest);
        bytes.bytes(&digest);
        total.first = total.first.min(child.first);
        total.last = total.last.max(child.last);
        total.count += child.count;
        total.digest.merge(child.digest);
        Ok(())
    }

    fn close(&mut self, block_file: &BlockFile, height: usize) -> Result<(u64, Extent<D>)> {
        let level = std::mem::take(&mut self.levels[height]);
        Ok((block_file.append(Kind::Node, &level.bytes)?, level.total))
    }
}

/// A whole tree, which may become a part of another.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Branch {
    offset: u64,
    height: u64,
    first: u64,
    last: u64,
    count: u64,
}

/// Joins trees under nodes that have no digests.
pub fn graft(block_file: &BlockFile, mut branches: Vec<Branch>) -> Result<Root> {
    let parent = |children: &[Branch]| {
        let (mut top, mut bytes) = (Branch { count: 0, ..children[0] }, Vec::new());
        top.height = children.iter().fold(0, |height, child| height.max(child.height + 1));
        bytes.number(top.height);
        for child in children {
            bytes.numbers([child.offset, child.first, child.last - child.first, child.count]);
            bytes.bytes(&[]);
            (top.first, top.last) = (top.first.min(child.first), top.last.max(child.last));
            top.count += child.count;
        }
        Ok(Branch { offset: block_file.append(Kind::Node, &bytes)?, ..top })
    };
    while branches.len() > 1 {
        branches = branches.chunks(FAN_OUT).map(parent).collect::<Result<_>>()?;
    }
    Ok(branches.first().map(|branch| branch.offset))
}

/// A child, as its parent describes it.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    /// The offset of its block, if it is a leaf.
    pub leaf: Option<u64>,
    pub first: u64,
    pub last: u64,
    pub count: u64,
    pub digest: Input<'a>,
}

impl Child<'_> {
    pub fn overlaps(&self, keys: &Interval) -> bool {
        self.first <= *keys.end() && self.last >= *keys.start()
    }

    pub fn lies_in(&self, keys: &Interval) -> bool {
        self.first >= *keys.start() && self.last <= *keys.end()
    }
}

/// What to do after seeing a child.
pub enum Next {
    /// Go on to its sibling.
    Sibling,
    /// Visit its children first, if it has any.
    Children,
    Stop,
}

/// Visits a tree in order.
pub fn walk(file: &Blocks, root: Root, visit: &mut dyn FnMut(Child) -> Result<Next>) -> Result<()> {
    walk_from(file, root, false, visit)
}

/// The same, or from its end.
pub fn walk_from(
    file: &Blocks,
    root: Root,
    backwards: bool,
    visit: &mut dyn FnMut(Child) -> Result<Next>,
) -> Result<()> {
    root.map_or(Ok(()), |root| walk_node(file, root, (MAX_HEIGHT, backwards), visit).map(drop))
}

fn walk_node(
    file: &Blocks,
    offset: u64,
    (below, backwards): (u64, bool),
    visit: &mut dyn FnMut(Child) -> Result<Next>,
) -> Result<ControlFlow<()>> {
    let node = block::read(file, offset, Kind::Node)?;
    let mut input = Input(&node);
    let height = input.number()?;
    if height >= below {
        return Err(Error::damaged("a tree holds itself"));
    }
    let mut children = Vec::with_capacity(FAN_OUT);
    while !input.0.is_empty() {
        let (offset, first) = (input.number()?, input.number()?);
        let (last, count) = (first.saturating_add(input.number()?), input.number()?);
        let (leaf, digest) = ((height == 0).then_some(offset), Input(input.bytes()?));
        children.push((offset, Child { leaf, first, last, count, digest }));
    }
    if backwards {
        children.reverse();
    }
    for (offset, child) in children {
        let stop = match visit(child)? {
            Next::Children if height > 0 => {
                walk_node(file, offset, (height, backwards), visit)?.is_break()
            }
            Next::Children | Next::Sibling => false,
            Next::Stop => true,
        };
        if stop {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}
