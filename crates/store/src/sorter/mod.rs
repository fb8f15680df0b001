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
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use self::shard::Shard;
pub use self::sorted::Sorted;
use crate::{Comm, Result};

/// What one sorter may hold while it is filled.
const MEMORY: usize = 32 << 20;
/// What each thread may hold of it in any case.
const MIN_SHARD: usize = 640 << 10;
/// A record of this length or more has its length in four further bytes.
const LONG: usize = 255;

/// What records are filed under.
pub type Group = [u64; 3];

/// Says which rank of a communicator deals with a group.
pub type Owner = Arc<dyn Fn(&Group) -> u32 + Send + Sync>;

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
    owner: Owner,
    runs: Mutex<Runs>,
}

/// Runs, one after another in a file with no name, each with its owner.
#[derive(Default)]
struct Runs {
    file: Option<File>,
    places: Vec<(u32, Range<u64>)>,
}

/// One thread's way into a [`Sorter`]. It holds a lock, so its thread must not call into rayon.
pub struct Sink<'a> {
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
        let (folder, owner) = (folder.to_owned(), Arc::new(|_: &Group| 0));
        Self { shards, spill: Spill { limit, folder, owner, runs: Mutex::default() } }
    }

    /// Says who is to get each group, before any is pushed. Otherwise the leader gets all.
    pub fn shared_by(mut self, owner: &Owner) -> Self {
        self.spill.owner = Arc::clone(owner);
        self
    }

    /// Sends each run to its owner as it is, and takes in those that are ours. All ranks call it.
    pub fn exchange(&mut self, comm: &dyn Comm) -> Result<()> {
        let (rank, size, spill) = (comm.rank(), comm.size(), &self.spill);
        if size == 1 {
            return Ok(());
        }
        self.spill_all()?;
        let mut leaving = vec![Vec::new(); size as usize];
        for (owner, place) in lock(&spill.runs).places.extract_if(.., |run| run.0 != rank) {
            leaving[owner as usize].push(place);
        }
        for step in 1..size {
            let (to, from) = ((rank + step) % size, (rank + size - step) % size);
            // An empty run says that there are no more.
            let (mut places, mut is_open) = (leaving[to as usize].iter().chain([&(0..0)]), true);
            while let sent = places.next().map(|place| spill.read(place)).transpose()?
                && (sent.is_some() || is_open)
            {
                let run =
                    comm.swap(sent.as_deref().map(|run| (to, run)), is_open.then_some(from))?;
                is_open = !run.is_empty();
                spill.write(&run, &[(rank, run.len())])?;
            }
        }
        Ok(())
    }

    /// This thread's way in.
    pub fn sink(&self) -> Sink<'_> {
        let index = rayon::current_thread_index().unwrap_or(0) % self.shards.len();
        Sink { shard: lock(&self.shards[index]), spill: &self.spill }
    }

    /// As [`Sink::push`], with no lock.
    #[inline(always)]
    pub fn push(
        &mut self,
        group: Group,
        order: u64,
        record: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let shard = self.shards[0].get_mut().unwrap_or_else(PoisonError::into_inner);
        self.spill.push(shard, group, order, record)
    }

    /// Frees its memory while it waits to be read, unless it has needed no disk so far.
    pub fn set_aside(&mut self) -> Result<()> {
        let has_spilled = lock(&self.spill.runs).file.is_some();
        if has_spilled { self.spill_all() } else { Ok(()) }
    }

    /// Spills every shard, and frees its buffers.
    fn spill_all(&self) -> Result<()> {
        let shards = self.shards.par_iter().map(|shard| std::mem::take(&mut *lock(shard)));
        shards.try_for_each(|mut shard| self.spill.empty(&mut shard))
    }

    /// Records of equal order that one thread pushed keep their order.
    pub fn finish(mut self) -> Result<Sorted> {
        self.set_aside()?;
        let sort = |shard: Mutex<Shard>| Ok(std::mem::take(lock(&shard).sort(&|_| 0)?.0));
        let in_memory = self.shards.into_par_iter().map(sort).collect::<Result<_>>()?;
        let Runs { file, places } = std::mem::take(&mut *lock(&self.spill.runs));
        Sorted::new(file, places.into_iter().map(|run| run.1).collect(), in_memory)
    }
}

impl Sink<'_> {
    /// Adds the record that `record` appends.
    #[inline(always)]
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
        if shard.is_full(self.limit) { self.empty(shard) } else { Ok(()) }
    }

    #[cold]
    fn empty(&self, shard: &mut Shard) -> Result<()> {
        let (runs, ends) = shard.sort(&*self.owner)?;
        Ok(self.write(runs, &ends)?)
    }

    /// `ends` has each run's owner, and where in `runs` it ends.
    fn write(&self, runs: &[u8], ends: &[(u32, usize)]) -> io::Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        let Runs { file, places } = &mut *lock(&self.runs);
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        let base = file.seek(SeekFrom::End(0))?;
        let mut start = base;
        for &(owner, end) in ends {
            places.push((owner, std::mem::replace(&mut start, base + end as u64)..start));
        }
        file.write_all(runs)
    }

    fn read(&self, place: &Range<u64>) -> io::Result<Vec<u8>> {
        let mut run = vec![0; (place.end - place.start) as usize];
        if let Some(file) = &mut lock(&self.runs).file {
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut run)?;
        }
        Ok(run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::bytes::Input;
    use proptest::collection::vec;
    use proptest::prelude::*;

    type Record = (Group, u64, Vec<u8>);

    /// Sorts them, and reads so many at once.
    fn assert_sorts(keys: Vec<(Group, u64, usize)>, limit: usize, batch: u64) {
        let record = |(index, (group, order, length))| (group, order, vec![index as u8; length]);
        let mut records: Vec<Record> = keys.into_iter().enumerate().map(record).collect();
        let mut sorter = Sorter::with_limit(&std::env::temp_dir(), limit);
        for (index, (group, order, bytes)) in records.iter().enumerate() {
            if index == 2000 {
                sorter.set_aside().unwrap();
            }
            sorter.push(*group, *order, |out| out.extend(bytes)).unwrap();
        }
        let (mut sorted, mut found) = (sorter.finish().unwrap(), Vec::new());
        while let Some(group) = sorted.next_group() {
            let mut note = |order, input: Input| {
                found.push((group, order, input.0.to_vec()));
                Ok(())
            };
            while sorted.take(batch, &mut note).unwrap() == batch {}
        }
        records.sort_by_key(|record| (record.0, record.1));
        assert_eq!(found, records);
    }

    fn limits() -> impl Strategy<Value = usize> {
        prop_oneof![1..2000usize, 100_000..400_000usize]
    }

    fn lengths() -> impl Strategy<Value = usize> {
        prop_oneof![99 => 0..LONG + 9, 1 => 0..99_999usize]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]

        #[test]
        fn agrees_with_a_stable_sort(
            keys in vec(([0..3u64, 0..2, u64::MAX - 2..u64::MAX], prop_oneof![0..9u64, any::<u64>()], lengths()), 0..3000),
            limit in limits(),
        ) {
            assert_sorts(keys, limit, 1);
        }

        #[test]
        fn so_it_does_where_most_come_in_order(
            steps in vec((any::<u64>(), 0..3u64, prop_oneof![9 => Just(0), 1 => 0..40u64], lengths()), 0..3000),
            groups in prop_oneof![1..4u64, 50..200u64],
            limit in limits(),
            batch in 1..200u64,
        ) {
            let mut now = 40;
            let key = |(group, step, lateness, length): (u64, u64, u64, usize)| {
                now += step;
                ([0, group % groups, 0], now - lateness, length)
            };
            assert_sorts(steps.into_iter().map(key).collect(), limit, batch);
        }
    }
}
