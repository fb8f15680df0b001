//! Digests that let a search pass over leaves by something other than their keys.

use crate::Result;
use crate::file::bytes::{Input, Put};
use crate::file::tree::Digest;

/// For each of `N` optional numbers that items have, the least and the greatest.
pub struct Bounds<const N: usize>([Option<(u64, u64)>; N]);

impl<const N: usize> Default for Bounds<N> {
    fn default() -> Self {
        Self([None; N])
    }
}

impl<const N: usize> Bounds<N> {
    #[inline]
    pub fn of(values: [Option<u64>; N]) -> Self {
        Self(values.map(|value| value.map(|value| (value, value))))
    }

    /// Whether all items have one value at `place`.
    pub fn is_single(&self, place: usize) -> bool {
        self.0[place].is_some_and(|(least, most)| least == most)
    }
}

impl<const N: usize> Digest for Bounds<N> {
    #[inline]
    fn merge(&mut self, later: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(later.0) {
            let both = ours.zip(theirs).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
            *ours = both.or(*ours).or(theirs);
        }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        for bounds in self.0 {
            out.optionals([
                bounds.map(|(least, _)| least),
                bounds.map(|(least, most)| most - least),
            ]);
        }
    }
}

/// Whether the number at `place` may be `value` beneath a digest. Format 1 has no such digests.
pub fn may_hold(mut digest: Input, place: usize, value: u64) -> Result<bool> {
    if digest.0.is_empty() {
        return Ok(true);
    }
    for _ in 0..place {
        digest.optionals::<2>()?;
    }
    let [least, range] = digest.optionals()?;
    Ok(least.zip(range).is_some_and(|(least, range)| value >= least && value - least <= range))
}
