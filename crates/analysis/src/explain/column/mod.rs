//! The vector for everything that grows with a run's events.
//!
//! The first 2 GiB of them lie in memory, and the rest in a temporary file. The passes go through them in
//! the order of time, so the system can write out what they have left behind.

#[cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), path = "no_spill.rs")]
mod spill;

use std::ops::{Deref, DerefMut};

use allocator_api2::vec;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::spill::Spill;

/// It has the methods of a `Vec`. A stable sort would copy half of it into memory.
#[derive(Clone)]
pub struct Column<T>(vec::Vec<T, Spill>);

impl<T> Column<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(vec::Vec::with_capacity_in(capacity, Spill))
    }

    pub fn filled(item: T, count: usize) -> Self
    where
        T: Clone,
    {
        Self(vec::from_elem_in(item, count, Spill))
    }
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self(vec::Vec::new_in(Spill))
    }
}

impl<T> Deref for Column<T> {
    type Target = vec::Vec<T, Spill>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Column<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T> Extend<T> for Column<T> {
    #[inline(always)]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.0.push(item));
    }
}

impl<T> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = items.into_iter();
        let mut column = Self::with_capacity(items.size_hint().0);
        column.extend(items);
        column
    }
}

impl<T> IntoIterator for Column<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T, Spill>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Column<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<T: Serialize> Serialize for Column<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0[..].serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Column<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use super::Column;

    #[test]
    fn columns_keep_their_items_as_they_grow_out_of_memory_and_take_freed_places() {
        // Together they take 96 MB.
        for round in 0..2u64 {
            let mut columns = vec![Column::default(); 6];
            for item in 0..2_000_000 {
                (0..).zip(&mut columns).for_each(|(nth, column)| column.push(item * nth + round));
            }
            for (nth, column) in (0..).zip(columns) {
                assert!(column.into_iter().eq((0..2_000_000).map(|item| item * nth + round)));
            }
        }
    }
}
