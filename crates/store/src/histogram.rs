//! Counts values in logarithmic buckets, 16 to each doubling.
//!
//! ```text
//! for each bucket that holds any:  count << 1 | 1, and the empty buckets before it
//!                                  or count << 1, if there are none
//! ```

use std::ops::Range;

use crate::file::bytes::{Input, Put};
use crate::{Error, Interval, Result};

/// Where each bucket of a doubling begins, in 256ths: 256 × (2^(n/16) − 1).
const STEPS: [u8; 16] = [0, 11, 23, 36, 48, 62, 76, 91, 106, 122, 139, 156, 175, 194, 213, 234];
/// The bucket of each 256th.
const PLACES: [u8; 256] = {
    let (mut places, mut fraction, mut step) = ([0; 256], 0, 0);
    while fraction < 256 {
        step += (step < 15 && fraction >= STEPS[step + 1] as usize) as usize;
        places[fraction] = step as u8;
        fraction += 1;
    }
    places
};
const BUCKETS: usize = 1 + 64 * STEPS.len();

/// How many values lie in each bucket. A bucket is about 4% wide, and 0 has its own.
#[derive(Clone, Debug, Default)]
pub struct LogHistogram {
    first: usize,
    counts: Vec<u64>,
}

impl LogHistogram {
    /// The bucket that holds a value.
    #[inline(always)]
    pub fn bucket_of(value: u64) -> usize {
        // A float's exponent is the doubling, and costs less than counting zeros does on x86-64.
        Self::bucket_of_whole(match value {
            0 => return 0,
            1..0x1_0000_0000 => f64::from(value as u32),
            _ => (value >> 11 << 11) as f64,
        })
    }

    /// The bucket that holds `value as u64`.
    #[inline(always)]
    pub(crate) fn bucket_of_real(value: f64) -> usize {
        // Here the bits that choose the bucket all lie before the point.
        let is_plain = (256.0..u64::MAX as f64).contains(&value);
        if is_plain { Self::bucket_of_whole(value) } else { Self::bucket_of(value as u64) }
    }

    #[inline(always)]
    fn bucket_of_whole(value: f64) -> usize {
        let (doubling, fraction) = ((value.to_bits() >> 52) - 1023, (value.to_bits() >> 44) as u8);
        1 + doubling as usize * STEPS.len() + usize::from(PLACES[usize::from(fraction)])
    }

    /// The least value of a bucket, or of the next that has any. The last bucket ends at 2^64.
    pub fn floor(bucket: usize) -> u128 {
        bucket.min(BUCKETS).checked_sub(1).map_or(0, |index| {
            ((256 + u128::from(STEPS[index % 16])) << (index / 16)).div_ceil(256)
        })
    }

    /// The values that a bucket holds.
    pub fn values_of(bucket: usize) -> Interval {
        Self::floor(bucket) as u64..=(Self::floor(bucket + 1) - 1) as u64
    }

    /// Counts a value.
    #[inline(always)]
    pub fn add(&mut self, value: u64) {
        self.add_to(Self::bucket_of(value), 1);
    }

    #[inline(always)]
    pub(crate) fn add_to(&mut self, bucket: usize, count: u64) {
        match self.counts.get_mut(bucket.wrapping_sub(self.first)) {
            Some(sum) => *sum = sum.saturating_add(count),
            None => self.widen(bucket, count),
        }
    }

    #[cold]
    fn widen(&mut self, bucket: usize, count: u64) {
        const SPARE: usize = 48;
        self.cover(bucket.saturating_sub(SPARE)..bucket + SPARE);
        self.counts[bucket - self.first] = count;
    }

    /// Makes room for these buckets and no more, since a writer holds thousands of histograms.
    fn cover(&mut self, buckets: Range<usize>) {
        let own = self.first..self.first + self.counts.len();
        let own = if own.is_empty() { buckets.start..buckets.start } else { own };
        let all = own.start.min(buckets.start)..own.end.max(buckets.end);
        if all != own {
            let mut counts = vec![0; all.len()];
            counts[own.start - all.start..own.end - all.start].copy_from_slice(&self.counts);
            *self = Self { first: all.start, counts };
        }
    }

    /// Adds another's.
    pub fn merge(&mut self, other: &Self) {
        if let Some((low, high)) = other.buckets().next().zip(other.buckets().next_back()) {
            self.cover(low.0..high.0 + 1);
            other.buckets().for_each(|(bucket, count)| self.add_to(bucket, count));
        }
    }

    /// The buckets that hold any, rising, with their counts.
    pub fn buckets(&self) -> impl DoubleEndedIterator<Item = (usize, u64)> {
        let counts = self.counts.iter().enumerate().filter(|(_, count)| **count > 0);
        counts.map(|(index, count)| (self.first + index, *count))
    }

    /// How many values there are.
    pub fn count(&self) -> u64 {
        self.counts.iter().fold(0, |sum, count| sum.saturating_add(*count))
    }

    /// Keeps the buckets that lie within `values`. False if one that it drops lies partly within.
    pub(crate) fn keep(&mut self, values: &Interval) -> bool {
        let (low, high) = (Self::bucket_of(*values.start()), Self::bucket_of(*values.end()));
        let mut is_exact = true;
        for (bucket, count) in (self.first..).zip(&mut self.counts) {
            if bucket < low || bucket > high {
                *count = 0;
            } else if bucket == low || bucket == high {
                let own = Self::values_of(bucket);
                if own.start() < values.start() || own.end() > values.end() {
                    is_exact &= std::mem::take(count) == 0;
                }
            }
        }
        is_exact
    }

    /// Appends it as a byte string.
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let (mut bytes, mut next) = (Vec::new(), 0);
        for (bucket, count) in self.buckets() {
            bytes.number(count << 1 | u64::from(bucket > next));
            if bucket > next {
                bytes.number((bucket - next) as u64);
            }
            next = bucket + 1;
        }
        out.bytes(&bytes);
    }

    /// Adds the contents of such a string.
    pub(crate) fn add_coded(&mut self, bytes: &[u8]) -> Result<()> {
        let (mut input, mut bucket) = (Input(bytes), 0u64);
        while !input.0.is_empty() {
            let head = input.number()?;
            bucket = bucket.saturating_add(if head & 1 == 1 { input.number()? } else { 0 });
            if bucket >= BUCKETS as u64 {
                return Err(Error::damaged("a histogram has too many buckets"));
            }
            self.add_to(bucket as usize, head >> 1);
            bucket += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_bucket_holds_its_values_and_is_narrow(bits in any::<u64>(), shift in 0..64u32) {
            let value = bits >> shift;
            let (low, high) = LogHistogram::values_of(LogHistogram::bucket_of(value)).into_inner();
            prop_assert!(low <= value && value <= high);
            prop_assert!(high as f64 <= low as f64 * 1.048);
            prop_assert_eq!(LogHistogram::bucket_of(low), LogHistogram::bucket_of(high));
            for real in [low as f64 - 0.5, value as f64 + 0.7, value as f64 * 3.0] {
                prop_assert_eq!(LogHistogram::bucket_of_real(real), LogHistogram::bucket_of(real as u64));
            }
        }

        #[test]
        fn merged_ones_hold_every_value(parts in vec(vec((any::<u64>(), 0..64u32), 0..9), 0..9)) {
            let (mut all, mut expected) = (LogHistogram::default(), std::collections::BTreeMap::new());
            for values in parts {
                let mut part = LogHistogram::default();
                for (bits, shift) in values {
                    part.add(bits >> shift);
                    *expected.entry(LogHistogram::bucket_of(bits >> shift)).or_insert(0) += 1;
                }
                all.merge(&part);
            }
            prop_assert_eq!(Vec::from_iter(all.buckets()), Vec::from_iter(expected));
        }
    }
}
