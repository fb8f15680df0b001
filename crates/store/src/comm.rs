//! Processes that build or read one trace together.

use std::io;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// How they reach one another. Rank 0 leads. It is called from one thread.
pub trait Comm {
    /// Which of them this is.
    fn rank(&self) -> u32;
    /// How many there are.
    fn size(&self) -> u32;
    /// Sends bytes to one, receives some from another, or does both at once.
    fn swap(&self, send: Option<(u32, &[u8])>, from: Option<u32>) -> io::Result<Vec<u8>>;
    /// How many bytes this one has sent.
    fn sent(&self) -> u64 {
        0
    }
    /// Ends its part. One that fails does not call this, and so the others are ended too.
    fn leave(self: Box<Self>) {}
}

/// A communicator of one.
pub struct Alone;

impl Comm for Alone {
    fn rank(&self) -> u32 {
        0
    }

    fn size(&self) -> u32 {
        1
    }

    fn swap(&self, _: Option<(u32, &[u8])>, _: Option<u32>) -> io::Result<Vec<u8>> {
        Err(io::Error::other("there is no other rank"))
    }
}

impl dyn Comm + '_ {
    /// In a binomial tree, whose subtrees hold ranks that follow one another.
    fn parent_and_children(&self) -> (Option<u32>, impl DoubleEndedIterator<Item = u32>) {
        let (rank, size) = (self.rank(), self.size());
        let children = (0..rank.trailing_zeros().min(31)).map(move |bit| rank + (1 << bit));
        ((rank > 0).then(|| rank & (rank - 1)), children.filter(move |&child| child < size))
    }

    fn put(&self, to: u32, value: &impl Serialize) -> Result<()> {
        self.swap(Some((to, &postcard::to_stdvec(value).map_err(io::Error::other)?)), None)?;
        Ok(())
    }

    fn take<T: DeserializeOwned>(&self, from: u32) -> Result<T> {
        Ok(postcard::from_bytes(&self.swap(None, Some(from))?).map_err(io::Error::other)?)
    }

    /// This rank's part of so many items. The parts follow one another.
    pub fn share(&self, count: usize) -> Range<usize> {
        let start = |rank: u32| (count as u64 * u64::from(rank) / u64::from(self.size())) as usize;
        start(self.rank())..start(self.rank() + 1)
    }

    /// Gives the leader the sum of everyone's values. `add` gets those of later ranks second.
    pub fn reduce<T: Serialize + DeserializeOwned>(
        &self,
        mut own: T,
        add: impl Fn(&mut T, T),
    ) -> Result<Option<T>> {
        let (parent, children) = self.parent_and_children();
        for child in children {
            add(&mut own, self.take(child)?);
        }
        match parent {
            Some(parent) => self.put(parent, &own).map(|()| None),
            None => Ok(Some(own)),
        }
    }

    /// Gives the leader everyone's items, in the order of the ranks, and the others none.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, items: Vec<T>) -> Result<Vec<T>> {
        Ok(self.reduce(items, |all, mut more| all.append(&mut more))?.unwrap_or_default())
    }

    /// Shows the leader what each of the others makes, in turn, for values too large to hold at once.
    pub fn funnel<T: Serialize + DeserializeOwned>(
        &self,
        make: impl FnOnce() -> T,
        mut visit: impl FnMut(T),
    ) -> Result<()> {
        match self.rank() {
            0 => (1..self.size()).try_for_each(|rank| self.take(rank).map(&mut visit)),
            _ => self.put(0, &make()),
        }
    }

    /// Whether it holds on all ranks.
    pub fn everywhere(&self, holds: bool) -> Result<bool> {
        let holds = self.reduce(holds, |all, also| *all &= also)?;
        self.broadcast(holds.unwrap_or_default())
    }

    /// Whether all ranks have this value.
    pub fn agree<T: Serialize + DeserializeOwned + Clone + PartialEq>(
        &self,
        own: T,
    ) -> Result<bool> {
        self.everywhere(self.broadcast(own.clone())? == own)
    }

    /// Gives everyone the leader's value.
    pub fn broadcast<T: Serialize + DeserializeOwned>(&self, own: T) -> Result<T> {
        let (parent, children) = self.parent_and_children();
        let value = parent.map_or(Ok(own), |parent| self.take(parent))?;
        children.rev().try_for_each(|child| self.put(child, &value))?;
        Ok(value)
    }
}
