//! One thread's accumulators: records in its stream that it changes in place, and an index of them.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use weftline_spool::record::{
    CountAccumulator, EdgeAccumulator, MessageAccumulator, MeterAccumulator, Padding,
    PoolAccumulator, SpanAccumulator, TaskAccumulator, ThreadAccumulator,
};
use weftline_spool::wire::Encode;

use super::{lock, shared};
use crate::guest;
use crate::pool::{self, Claimed};
use crate::stream::Stream;

// Records are little-endian, and accumulators are changed as the machine's own words.
const _: () = assert!(cfg!(target_endian = "little"));

/// An index begins with this many slots. At most half are filled, so that probes stay short and end.
const FIRST_SLOTS: usize = 32;
const MAX_ACCUMULATORS: usize = 1 << 14;

/// A record that is changed in place.
///
/// # Safety
///
/// It is `repr(C)`, and all its fields are `u64`.
pub unsafe trait Accumulator: Encode + Copy + Default {
    /// Tells it from the others of its kind, in 56 bits.
    fn key(&self) -> u64;
}

macro_rules! accumulators {
    ($($name:ident |$accumulator:pat_param| $key:expr;)*) => {$(
        // SAFETY: records are `repr(C)`, and accumulators hold only 64-bit words.
        unsafe impl Accumulator for $name {
            fn key(&self) -> u64 {
                let $accumulator = self;
                $key
            }
        }
    )*};
}

accumulators! {
    ThreadAccumulator |_| 0;
    PoolAccumulator |accumulator| accumulator.pool;
    SpanAccumulator |accumulator| accumulator.label;
    TaskAccumulator |accumulator| accumulator.label;
    EdgeAccumulator |accumulator| accumulator.kind << 48 ^ accumulator.from << 24 ^ accumulator.to;
    CountAccumulator |accumulator| accumulator.key;
    MessageAccumulator |accumulator| accumulator.peer;
    MeterAccumulator |accumulator| accumulator.event << 32 | accumulator.label;
}

/// Filled once by the owner, with the key last.
#[derive(Default)]
struct Slot {
    key: AtomicU64,
    words: AtomicPtr<AtomicU64>,
}

/// Finds a thread's accumulators. It is good until the thread [closes](Sheet::close) its sheet.
pub struct Index(Box<[Slot]>);

/// Where an accumulator lies.
pub struct Cell<T>(*const T);

impl<T> Clone for Cell<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Cell<T> {}

impl<T: Accumulator> Cell<T> {
    #[inline(always)]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: it points to that many aligned words in a chunk that is not sealed, which are
        // only written atomically.
        unsafe { std::slice::from_raw_parts(self.0.cast(), size_of::<T>() / 8) }
    }

    /// Each field is whole, but another thread may see some fields one event behind the others.
    #[inline(always)]
    pub fn get(self) -> T {
        let mut accumulator = T::default();
        for (index, word) in self.words().iter().enumerate() {
            // SAFETY: `T` is that many words, any of which is valid.
            unsafe { *(&raw mut accumulator).cast::<u64>().add(index) = word.load(Relaxed) };
        }
        accumulator
    }

    /// Only the owner may.
    #[inline(always)]
    pub fn update(self, change: impl FnOnce(&mut T)) {
        // SAFETY: it points to a `T`, which only this thread writes.
        let old = unsafe { self.0.read() };
        let mut new = old;
        change(&mut new);
        for (index, word) in self.words().iter().enumerate() {
            // SAFETY: `T` is that many words.
            let [old, new] = [&old, &new]
                .map(|accumulator| unsafe { *ptr::from_ref(accumulator).cast::<u64>().add(index) });
            // The compiler sees which fields cannot have changed, and leaves those out.
            if new != old {
                word.store(new, Relaxed);
            }
        }
    }
}

#[inline(always)]
fn full_key<T: Accumulator>(like: &T) -> u64 {
    u64::from(T::KIND) << 56 | like.key()
}

impl Index {
    /// `slots` is a power of two.
    fn new(slots: usize) -> Self {
        Self((0..slots).map(|_| Slot::default()).collect())
    }

    /// The slot with this key, or else the free one for it.
    #[inline(always)]
    fn find(&self, key: u64) -> Result<&Slot, &Slot> {
        // The product's upper bits are the well mixed ones.
        let mut index = key.wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes() as usize;
        loop {
            let slot = &self.0[index & (self.0.len() - 1)];
            match slot.key.load(Acquire) {
                0 => return Err(slot),
                found if found == key => return Ok(slot),
                _ => index = index.wrapping_add(1),
            }
        }
    }

    /// The accumulator with the key of `like`.
    #[inline(always)]
    fn probe<T: Accumulator>(&self, like: &T) -> Option<Cell<T>> {
        self.find(full_key(like)).ok().map(|slot| Cell(slot.words.load(Relaxed).cast()))
    }

    fn insert(&self, key: u64, words: *mut AtomicU64) {
        if let Err(slot) = self.find(key) {
            slot.words.store(words, Relaxed);
            slot.key.store(key, Release);
        }
    }

    fn filled(&self) -> impl Iterator<Item = (u64, *mut AtomicU64)> {
        let slots = self.0.iter().map(|slot| (slot.key.load(Acquire), slot.words.load(Relaxed)));
        slots.filter(|&(key, _)| key != 0)
    }

    /// The accumulator with the key of `like`, or else `like`.
    pub fn read<T: Accumulator>(&self, like: T) -> T {
        self.probe(&like).map_or(like, Cell::get)
    }
}

pub struct Sheet {
    pub index: Arc<Index>,
    /// How many accumulators it has.
    count: usize,
    stream: Stream,
    /// The stream's earlier chunks.
    full: Vec<Claimed>,
    /// Whether an accumulator has found no room since this was last cleared.
    pub lacked_room: bool,
}

impl Sheet {
    pub fn new(stream: Stream) -> Self {
        let index = Arc::new(Index::new(FIRST_SLOTS));
        Self { index, count: 0, stream, full: Vec::new(), lacked_room: false }
    }

    /// The accumulator with the key of `fresh`, which becomes that accumulator if there is none.
    #[inline(always)]
    pub fn cell<T: Accumulator>(&mut self, fresh: T) -> Option<Cell<T>> {
        self.index.probe(&fresh).or_else(|| {
            let added = self.add(fresh);
            self.lacked_room |= added.is_none();
            added
        })
    }

    #[inline(always)]
    pub fn update<T: Accumulator>(&mut self, fresh: T, change: impl FnOnce(&mut T)) {
        if let Some(cell) = self.cell(fresh) {
            cell.update(change);
        }
    }

    #[cold]
    fn add<T: Accumulator>(&mut self, fresh: T) -> Option<Cell<T>> {
        (self.count < MAX_ACCUMULATORS).then_some(())?;
        let size = Padding {}.size() + fresh.size();
        if self.stream.room(size).is_none() {
            self.full.extend(self.stream.release());
            self.stream.renew(size);
        }
        // The fields follow a first word of four bytes.
        if self.stream.room(size)?.addr().is_multiple_of(8) {
            self.stream.try_write(&Padding {});
        }
        let words = self.stream.room(fresh.size())?.wrapping_add(4);
        self.stream.try_write(&fresh);
        self.count += 1;
        if 2 * self.count > self.index.0.len() {
            guest::unseen(|| self.grow());
        }
        self.index.insert(full_key(&fresh), words.cast());
        Some(Cell(words.cast()))
    }

    fn grow(&mut self) {
        let larger = Arc::new(Index::new(2 * self.index.0.len()));
        self.index.filled().for_each(|(key, words)| larger.insert(key, words));
        let old = std::mem::replace(&mut self.index, larger);
        lock(&shared().registry).replace(&old, self);
    }

    /// The keys of its accumulators of one kind.
    pub fn keys<T: Accumulator>(&self) -> impl Iterator<Item = u64> {
        let keys = self.index.filled().map(|(key, _)| key);
        keys.filter(|key| key >> 56 == T::KIND.into()).map(|key| key << 8 >> 8)
    }

    /// Hands the accumulators to the drainer, once nobody reads them. Returns the stream's position.
    pub fn close(mut self) -> u64 {
        self.full.into_iter().for_each(pool::seal);
        self.stream.seal();
        self.stream.position
    }
}
