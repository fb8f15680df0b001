//! Processes that build one trace together.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

/// How they reach one another. Rank 0 leads. It is called from one thread.
pub trait Team {
    /// Which of them this is.
    fn rank(&self) -> u32;
    /// How many there are.
    fn size(&self) -> u32;
    /// Sends bytes to one, receives some from another, or does both at once.
    fn swap(&self, send: Option<(u32, &[u8])>, from: Option<u32>) -> io::Result<Vec<u8>>;
}

/// A team of one.
pub struct Alone;

impl Team for Alone {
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

impl dyn Team + '_ {
    /// In a binomial tree, whose subtrees hold ranks that follow one another.
    fn parent_and_children(&self) -> (Option<u32>, impl DoubleEndedIterator<Item = u32>) {
        let (rank, size) = (self.rank(), self.size());
        let children = (0..rank.trailing_zeros().min(31)).map(move |bit| rank + (1 << bit));
        ((rank > 0).then(|| rank & (rank - 1)), children.filter(move |&child| child < size))
    }

    fn put(&self, to: u32, value: &impl Serialize) -> Result<()> {
        self.swap(Some((to, &serde_json::to_vec(value).map_err(io::Error::from)?)), None)?;
        Ok(())
    }

    fn take<T: DeserializeOwned>(&self, from: u32) -> Result<T> {
        Ok(serde_json::from_slice(&self.swap(None, Some(from))?).map_err(io::Error::from)?)
    }

    /// Gives the leader everyone's items, in the order of the ranks, and the others none.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, mut items: Vec<T>) -> Result<Vec<T>> {
        let (parent, children) = self.parent_and_children();
        for child in children {
            items.append(&mut self.take(child)?);
        }
        parent.map_or(Ok(()), |parent| self.put(parent, &std::mem::take(&mut items)))?;
        Ok(items)
    }

    /// Gives everyone the leader's value.
    pub fn broadcast<T: Serialize + DeserializeOwned>(&self, own: T) -> Result<T> {
        let (parent, children) = self.parent_and_children();
        let value = parent.map_or(Ok(own), |parent| self.take(parent))?;
        children.rev().try_for_each(|child| self.put(child, &value))?;
        Ok(value)
    }
}
