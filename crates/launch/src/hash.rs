//! Short names for values.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The same in every process that runs this binary.
pub fn short_hash(value: &(impl Hash + ?Sized)) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:012x}", hasher.finish() >> 16)
}
