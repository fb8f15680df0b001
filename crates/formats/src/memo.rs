//! Tables whose rows are made when they are first asked for.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::Result;

/// `Entry::or_insert_with`, for a value whose making may fail.
pub trait GetOrMake<K, V> {
    fn get_or_make(&mut self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V>;
}

impl<K: Eq + Hash, V: Copy> GetOrMake<K, V> for FxHashMap<K, V> {
    #[inline]
    fn get_or_make(&mut self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        match self.get(&key) {
            Some(&value) => Ok(value),
            None => Ok(*self.entry(key).or_insert(make()?)),
        }
    }
}
