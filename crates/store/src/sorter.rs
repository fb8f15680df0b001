//! Sorts more items than fit in memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// What one sorter may hold while it is filled.
const MEMORY: usize = 64 << 20;
/// What it reads of each run at once.
const READ_BYTES: usize = 64 << 10;

pub trait Sortable: Copy + Send + FromBytes + IntoBytes + Immutable {
    type Key: Ord;
    fn key(&self) -> Self::Key;
}

pub struct Sorter<T> {
    /// One for each of rayon's threads, so that a run holds neighbours, nearly in order.
    buffers: Vec<Mutex<Vec<T>>>,
    capacity: usize,
    folder: PathBuf,
    spill: Mutex<Spill>,
}

/// Sorted runs, one after another in a file with no name.
#[derive(Default)]
struct Spill {
    file: Option<File>,
    runs: Vec<Range<u64>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Sortable> Sorter<T> {
    /// What does not fit in memory goes to `folder`.
    pub fn new(folder: &Path) -> Self {
        Self::with_capacity(folder, MEMORY / size_of::<T>() / rayon::current_num_threads())
    }

    fn with_capacity(folder: &Path, capacity: usize) -> Self {
        let buffers = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { buffers, capacity, folder: folder.to_owned(), spill: Mutex::default() }
    }

    #[inline]
    pub fn push(&self, item: T) -> io::Result<()> {
        let index = rayon::current_thread_index().unwrap_or(0) % self.buffers.len();
        let mut buffer = lock(&self.buffers[index]);
        buffer.push(item);
        if buffer.len() >= self.capacity { self.spill(&mut buffer) } else { Ok(()) }
    }

    #[cold]
    fn spill(&self, buffer: &mut Vec<T>) -> io::Result<()> {
        buffer.sort_by_key(T::key);
        let Spill { file, runs } = &mut *lock(&self.spill);
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all(buffer.as_bytes())?;
        let start = runs.last().map_or(0, |run| run.end);
        runs.push(start..start + buffer.as_bytes().len() as u64);
        buffer.clear();
        Ok(())
    }

    /// Items with equal keys that one thread pushed keep their order.
    pub fn finish(self) -> io::Result<Sorted<T>> {
        let Spill { file, runs } = std::mem::take(&mut *lock(&self.spill));
        let in_memory = self.buffers.into_par_iter().map(|buffer| {
            let mut items = std::mem::take(&mut *lock(&buffer));
            items.sort_by_key(T::key);
            Run { items, next: 0, on_disk: 0..0 }
        });
        let on_disk = runs.into_iter().map(|on_disk| Run { items: Vec::new(), next: 0, on_disk });
        let mut runs: Vec<_> = on_disk.collect();
        runs.par_extend(in_memory);
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(run.head(file.as_ref())?.map(|head| Reverse((head.key(), index))));
        }
        Ok(Sorted { file, runs, heads })
    }
}

struct Run<T> {
    items: Vec<T>,
    next: usize,
    on_disk: Range<u64>,
}

impl<T: Sortable> Run<T> {
    #[inline]
    fn head(&mut self, file: Option<&File>) -> io::Result<Option<&T>> {
        if let (true, Some(mut file)) = (self.next == self.items.len(), file) {
            let left = (self.on_disk.end - self.on_disk.start) as usize;
            self.items.resize(left.min(READ_BYTES) / size_of::<T>(), T::new_zeroed());
            file.seek(SeekFrom::Start(self.on_disk.start))?;
            file.read_exact(self.items.as_mut_bytes())?;
            self.on_disk.start += self.items.as_bytes().len() as u64;
            self.next = 0;
        }
        Ok(self.items.get(self.next))
    }
}

/// The items, in order.
pub struct Sorted<T: Sortable> {
    file: Option<File>,
    runs: Vec<Run<T>>,
    heads: BinaryHeap<Reverse<(T::Key, usize)>>,
}

impl<T: Sortable> Sorted<T> {
    #[inline]
    pub fn peek(&self) -> Option<&T> {
        let run = &self.runs[self.heads.peek()?.0.1];
        run.items.get(run.next)
    }

    #[inline]
    pub fn next(&mut self) -> io::Result<Option<T>> {
        let Some(mut least) = self.heads.peek_mut() else { return Ok(None) };
        let run = &mut self.runs[least.0.1];
        let item = run.items[run.next];
        run.next += 1;
        match run.head(self.file.as_ref())? {
            Some(head) => least.0.0 = head.key(),
            None => drop(PeekMut::pop(least)),
        }
        Ok(Some(item))
    }

    #[inline]
    pub fn next_if(&mut self, wanted: impl FnOnce(&T) -> bool) -> io::Result<Option<T>> {
        if self.peek().is_some_and(wanted) { self.next() } else { Ok(None) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    impl Sortable for [u32; 2] {
        type Key = u32;
        fn key(&self) -> u32 {
            self[0]
        }
    }

    proptest! {
        #[test]
        fn agrees_with_a_stable_sort(keys in prop::collection::vec(0..50u32, 0..300), capacity in 1..100usize) {
            let mut items: Vec<[u32; 2]> = keys.into_iter().zip(0..).map(<[u32; 2]>::from).collect();
            let sorter = Sorter::with_capacity(&std::env::temp_dir(), capacity);
            for &item in &items {
                sorter.push(item).unwrap();
            }
            let mut sorted = sorter.finish().unwrap();
            items.sort_by_key(Sortable::key);
            prop_assert_eq!(std::iter::from_fn(|| sorted.next().unwrap()).collect::<Vec<_>>(), items);
        }
    }
}
