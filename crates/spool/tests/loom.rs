//! Runs the chunks' protocol under the interleavings and orders of memory that loom can make.
//!
//! Readers are the spawned threads. Loom runs the first thread first, and does not reorder its loads
//! with a later thread's load and store.

#[allow(dead_code)]
#[path = "../src/chunk.rs"]
mod chunk;
#[allow(dead_code)]
#[path = "../src/slab.rs"]
mod slab;

use std::rc::Rc;

use loom::cell::Cell;
use loom::sync::atomic::Ordering::Relaxed;
use loom::sync::atomic::{self, AtomicU64};
use loom::thread;

use self::chunk::{CHUNK_START, Chunk, Stretch};
use self::slab::{Extent, Size, Slab};

const LENGTH: usize = Size::Small.bytes();

/// A chunk with room for two records of a byte. Each is its stream's number and its position.
struct Memory<T> {
    slab: Slab,
    chunk: Chunk,
    records: [T; 2],
}

impl<T: Default> Default for Memory<T> {
    fn default() -> Self {
        let slab = Slab::default();
        slab.open(Extent { size: Size::Small, folder: 0, offset: 0 });
        slab.put_back(slab.add(1));
        Self { slab, chunk: Chunk::default(), records: Default::default() }
    }
}

trait Byte: Default {
    fn put(&self, value: u64);
    fn read(&self) -> u64;
}

/// Loom fails the test if two threads race on it.
impl Byte for Cell<u64> {
    fn put(&self, value: u64) {
        self.set(value);
    }

    fn read(&self) -> u64 {
        self.get()
    }
}

/// For a reader that races on purpose, and checks afterwards.
impl Byte for AtomicU64 {
    fn put(&self, value: u64) {
        self.store(value, Relaxed);
    }

    fn read(&self) -> u64 {
        self.load(Relaxed)
    }
}

/// Without a bound on the switches between threads, it takes minutes.
fn model(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(test);
}

fn record(stream: u32, position: u64) -> u64 {
    100 * u64::from(stream) + position
}

impl<T: Byte> Memory<T> {
    fn fill(&self, stream: u32, position: u64, count: u32) -> bool {
        self.slab.take().inspect(|_| self.write(stream, position, count)).is_some()
    }

    fn write(&self, stream: u32, position: u64, count: u32) {
        self.chunk.begin(stream, position, false);
        for index in 0..count {
            self.records[index as usize].put(record(stream, position + u64::from(index)));
            self.chunk.commit(CHUNK_START + index + 1);
        }
        self.chunk.seal();
    }

    fn copy(&self, stretch: &Stretch) -> Vec<u64> {
        (stretch.from..stretch.end)
            .map(|at| self.records[(at - CHUNK_START) as usize].read())
            .collect()
    }

    fn drain(&self) -> Vec<u64> {
        let Some(stretch) = self.chunk.unsaved(LENGTH) else { return Vec::new() };
        let records = self.copy(&stretch);
        assert_in_place(&records, &stretch);
        self.chunk.mark_saved(&stretch);
        if stretch.sealed {
            self.slab.put_back(0);
        }
        records
    }
}

fn assert_in_place(records: &[u64], stretch: &Stretch) {
    for (position, found) in (stretch.position..).zip(records) {
        assert_eq!(*found, record(stretch.stream, position), "{stretch:?}");
    }
}

#[test]
fn the_drainer_gets_each_record_once_while_the_chunk_is_filled_and_used_again() {
    model(|| {
        let memory = Rc::new(Memory::<Cell<u64>>::default());
        let shared = Rc::clone(&memory);
        let drainer = thread::spawn(move || [shared.drain(), shared.drain()].concat());
        assert!(memory.fill(1, 0, 2));
        thread::yield_now();
        let count = if memory.fill(1, 2, 1) { 3 } else { 2 };
        let mut saved = drainer.join().unwrap();
        saved.extend(memory.drain());
        assert_eq!(saved, [100, 101, 102][..count]);
    });
}

#[test]
fn one_of_two_threads_gets_a_chunk_that_the_drainer_has_freed() {
    model(|| {
        let memory = Rc::new(Memory::<Cell<u64>>::default());
        memory.fill(1, 0, 1);
        let writers = [2, 3].map(|stream| {
            let shared = Rc::clone(&memory);
            thread::spawn(move || shared.fill(stream, 0, 1).then(|| record(stream, 0)))
        });
        assert_eq!(memory.drain(), [100]);
        let written: Vec<_> = writers.into_iter().filter_map(|it| it.join().unwrap()).collect();
        assert_eq!(memory.drain(), written);
    });
}

#[test]
fn a_reader_that_looks_on_never_takes_one_filling_for_another() {
    // The chunk goes to the same stream, or to another at the same position.
    for (stream, position) in [(1, 2), (2, 0)] {
        model(move || {
            let memory = Rc::new(Memory::<AtomicU64>::default());
            memory.fill(1, 0, 2);
            let shared = Rc::clone(&memory);
            let reader = thread::spawn(move || {
                let Some(stretch) = shared.chunk.unsaved(LENGTH) else { return };
                let records = shared.copy(&stretch);
                if shared.chunk.holds(&stretch) {
                    assert_in_place(&records, &stretch);
                }
            });
            memory.drain();
            assert!(memory.fill(stream, position, 1));
            reader.join().unwrap();
        });
    }
}

#[test]
fn memory_is_never_given_back_under_a_thread() {
    model(|| {
        let memory = Rc::new(Memory::<Cell<u64>>::default());
        let shared = Rc::clone(&memory);
        let drainer = thread::spawn(move || {
            if shared.slab.withdraw(1) == 1 {
                shared.records[0].put(0);
                shared.slab.mark_absent(0);
            }
        });
        thread::yield_now();
        let mut is_written = memory.fill(1, 0, 1);
        if !is_written && memory.slab.absent() & 1 == 1 {
            assert_eq!(memory.slab.add(1), 0);
            memory.write(1, 0, 1);
            is_written = true;
        }
        drainer.join().unwrap();
        assert_eq!(memory.drain(), [100][..usize::from(is_written)]);
    });
}
