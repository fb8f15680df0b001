//! Sorts more records than fit in memory, by group and then by order.
//!
//! Records are byte strings, most of them short. They come from few groups at a time, and nearly in order
//! within each, so filing them by group leaves almost nothing to compare. What is spilled is as
//! small as the records' own coding.
//!
//! ```text
//! run:  for each group:  its three words, count, then for each record:
//!       order - the last order, length: u8 (or 255 and a u32), bytes
//! ```

mod shard;
mod sorted;

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use self::shard::Shard;
pub use self::sorted::Sorted;
use crate::Result;

/// What one sorter may hold while it is filled.
const MEMORY: usize = 32 << 20;
/// What each thread may hold of it in any case.
const MIN_SHARD: usize = 1 << 20;
/// A record of this length or more has its length in four further bytes.
const LONG: usize = 255;

/// What records are filed under.
pub type Group = [u64; 3];

/// Takes records in any order, from any thread.
pub struct Sorter {
    /// One for each of rayon's threads.
    shards: Vec<Mutex<Shard>>,
    spill: Spill,
}

struct Spill {
    /// The size at which a shard is spilled.
    limit: usize,
    folder: PathBuf,
    /// Runs, one after another in a file with no name.
    runs: Mutex<(Option<File>, Vec<Range<u64>>)>,
}

/// One thread's way into a [`Sorter`]. It holds a lock, so its thread must not call into rayon.
pub struct Inlet<'a> {
    shard: MutexGuard<'a, Shard>,
    spill: &'a Spill,
}

/// Where the bytes of the record at the start of `run` stand.
#[inline(always)]
fn record_at(run: &[u8]) -> Range<usize> {
    match usize::from(run[0]) {
        LONG => 5..5 + u32::from_le_bytes([run[1], run[2], run[3], run[4]]) as usize,
        length => 1..1 + length,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sorter {
    /// What does not fit in memory goes to `folder`.
    pub fn new(folder: &Path) -> Self {
        Self::with_limit(folder, (MEMORY / rayon::current_num_threads()).max(MIN_SHARD))
    }

    /// The same in little memory, for records that come a few groups at a time and nearly in
    /// order. These gain nothing from long runs, and short ones stay in the processor's cache.
    pub fn small(folder: &Path) -> Self {
        Self::with_limit(folder, MIN_SHARD)
    }

    /// The same, where each thread that pushes holds up to `limit` bytes.
    pub fn with_limit(folder: &Path, limit: usize) -> Self {
        let shards = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { shards, spill: Spill { limit, folder: folder.to_owned(), runs: Mutex::default() } }
    }

    /// This thread's way in.
    pub fn inlet(&self) -> Inlet<'_> {
        let index = rayon::current_thread_index().unwrap_or(0) % self.shards.len();
        Inlet { shard: lock(&self.shards[index]), spill: &self.spill }
    }

    /// As [`Inlet::push`], with no lock.
    #[inline]
    pub fn push(
        &mut self,
        group: Group,
        order: u64,
        record: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let shard = self.shards[0].get_mut().unwrap_or_else(PoisonError::into_inner);
        self.spill.push(shard, group, order, record)
    }

    /// Records of equal order that one thread pushed keep their order.
    pub fn finish(self) -> Result<Sorted> {
        let in_memory =
            self.shards.into_par_iter().map(|shard| std::mem::take(lock(&shard).sort()));
        let mut in_memory: Vec<_> = in_memory.collect();
        if lock(&self.spill.runs).0.is_some() {
            in_memory.drain(..).try_for_each(|run| self.spill.write(&run))?;
        }
        let (file, on_disk) = std::mem::take(&mut *lock(&self.spill.runs));
        Sorted::new(file, on_disk, in_memory)
    }
}

impl Inlet<'_> {
    /// Adds the record that `record` appends.
    #[inline]
    pub fn push(
        &mut self,
        group: Group,
        order: u64,
        record: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        self.spill.push(&mut self.shard, group, order, record)
    }
}

impl Spill {
    #[inline(always)]
    fn push(
        &self,
        shard: &mut Shard,
        group: Group,
        order: u64,
        record: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        shard.push(group, order, record);
        if shard.size() >= self.limit { Ok(self.write(shard.sort())?) } else { Ok(()) }
    }

    #[cold]
    fn write(&self, run: &[u8]) -> io::Result<()> {
        let (file, runs) = &mut *lock(&self.runs);
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all(run)?;
        let start = runs.last().map_or(0, |run| run.end);
        runs.push(start..start + run.len() as u64);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]

        #[test]
        fn agrees_with_a_stable_sort(
            keys in vec(([0..3u64, 0..2, u64::MAX - 2..u64::MAX], prop_oneof![0..9u64, any::<u64>()], prop_oneof![99 => 0..LONG + 9, 1 => 0..99_999usize]), 0..3000),
            limit in prop_oneof![1..2000usize, 100_000..400_000usize],
        ) {
            let record = |(index, (group, order, length))| (group, order, vec![index as u8; length]);
            let mut records: Vec<(Group, u64, Vec<u8>)> = keys.into_iter().enumerate().map(record).collect();
            let mut sorter = Sorter::with_limit(&std::env::temp_dir(), limit);
            for (group, order, bytes) in &records {
                sorter.push(*group, *order, |out| out.extend(bytes)).unwrap();
            }
            let (mut sorted, mut found) = (sorter.finish().unwrap(), Vec::new());
            while let Some(group) = sorted.next_group() {
                while let Some(record) = sorted.next(|order, input| Ok((group, order, input.0.to_vec()))).unwrap() {
                    found.push(record);
                }
            }
            records.sort_by_key(|record| (record.0, record.1));
            prop_assert_eq!(found, records);
        }
    }
}
