//! One thread's tallies: records in its stream that it changes in place, and an index of them.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use weftline_spool::record::{
    CountTally, EdgeTally, MessageTally, MeterTally, Padding, PoolTally, SpanTally, TaskTally,
    ThreadTally,
};
use weftline_spool::wire::Encode;

use crate::pool::{self, Claimed};
use crate::stream::Stream;

// Records are little-endian, and tallies are changed as the machine's own words.
const _: () = assert!(cfg!(target_endian = "little"));

const SLOT_BITS: u32 = 15;
/// Half of the slots, so that probes stay short and always end.
const MAX_TALLIES: usize = 1 << (SLOT_BITS - 1);
/// More than that many tallies fill.
const MAX_CHUNKS: usize = 17;

/// A record that is changed in place.
///
/// # Safety
///
/// It is `repr(C)`, and all its fields are `u64`.
pub unsafe trait Tally: Encode + Copy + Default {
    /// Tells it from the others of its kind, in 56 bits.
    fn key(&self) -> u64;
}

macro_rules! tallies {
    ($($name:ident |$tally:pat_param| $key:expr;)*) => {$(
        // SAFETY: records are `repr(C)`, and tallies hold only 64-bit words.
        unsafe impl Tally for $name {
            fn key(&self) -> u64 {
                let $tally = self;
                $key
            }
        }
    )*};
}

tallies! {
    ThreadTally |_| 0;
    PoolTally |tally| tally.pool;
    SpanTally |tally| tally.label;
    TaskTally |tally| tally.label;
    EdgeTally |tally| tally.kind << 48 ^ tally.from << 24 ^ tally.to;
    CountTally |tally| tally.key;
    MessageTally |tally| tally.peer;
    MeterTally |tally| tally.event << 32 | tally.label;
}

/// Filled once by the owner, with the key last.
struct Slot {
    key: AtomicU64,
    words: AtomicPtr<AtomicU64>,
}

/// Finds a thread's tallies. It is good until the thread [closes](Sheet::close) its sheet.
pub struct Index(Box<[Slot]>);

/// Where a tally lies.
pub struct Cell<T>(*const T);

impl<T> Clone for Cell<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Cell<T> {}

impl<T: Tally> Cell<T> {
    #[inline(always)]
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: it points to that many aligned words in a chunk that is not sealed, which are
        // only written atomically.
        unsafe { std::slice::from_raw_parts(self.0.cast(), size_of::<T>() / 8) }
    }

    /// Each field is whole, but another thread may see some fields one event behind the others.
    #[inline(always)]
    pub fn get(self) -> T {
        let mut tally = T::default();
        for (index, word) in self.words().iter().enumerate() {
            // SAFETY: `T` is that many words, any of which is valid.
            unsafe { *(&raw mut tally).cast::<u64>().add(index) = word.load(Relaxed) };
        }
        tally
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
            let [old, new] =
                [&old, &new].map(|tally| unsafe { *ptr::from_ref(tally).cast::<u64>().add(index) });
            // The compiler sees which fields cannot have changed, and leaves those out.
            if new != old {
                word.store(new, Relaxed);
            }
        }
    }
}

#[inline(always)]
fn full_key<T: Tally>(like: &T) -> u64 {
    u64::from(T::KIND) << 56 | like.key()
}

impl Index {
    /// The tally with the key of `like`, or else the free slot for it.
    #[inline(always)]
    fn probe<T: Tally>(&self, like: &T) -> Result<Cell<T>, &Slot> {
        let key = full_key(like);
        let mut index = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
        loop {
            let slot = &self.0[index % (1 << SLOT_BITS)];
            match slot.key.load(Acquire) {
                0 => return Err(slot),
                found if found == key => return Ok(Cell(slot.words.load(Relaxed).cast())),
                _ => index += 1,
            }
        }
    }

    /// The tally with the key of `like`, or else `like`.
    pub fn read<T: Tally>(&self, like: T) -> T {
        self.probe(&like).map_or(like, Cell::get)
    }
}

pub struct Sheet {
    pub index: Arc<Index>,
    /// The kind and the key of each tally.
    keys: Vec<u64>,
    stream: Stream,
    /// The stream's earlier chunks.
    full: Vec<Claimed>,
    /// Whether a tally has found no room since this was last cleared.
    pub lacked_room: bool,
}

impl Sheet {
    /// It allocates nothing later, so a signal handler may use it.
    pub fn new(stream: Stream) -> Self {
        let zeros = Box::into_raw(
            vec![[0usize; size_of::<Slot>() / size_of::<usize>()]; 1 << SLOT_BITS]
                .into_boxed_slice(),
        );
        const { assert!(align_of::<Slot>() == align_of::<usize>()) };
        // SAFETY: the layouts are equal, and all-zero is an empty slot. Unlike slots that are made
        // one by one, zeros take no memory until they are touched.
        let index = Arc::new(Index(unsafe { Box::from_raw(zeros as *mut [Slot]) }));
        let (keys, full) = (Vec::with_capacity(MAX_TALLIES), Vec::with_capacity(MAX_CHUNKS));
        Self { index, keys, stream, full, lacked_room: false }
    }

    /// The tally with the key of `fresh`, which becomes that tally if there is none.
    #[inline(always)]
    pub fn cell<T: Tally>(&mut self, fresh: T) -> Option<Cell<T>> {
        self.index.probe(&fresh).ok().or_else(|| {
            let added = self.add(fresh);
            self.lacked_room |= added.is_none();
            added
        })
    }

    #[inline(always)]
    pub fn update<T: Tally>(&mut self, fresh: T, change: impl FnOnce(&mut T)) {
        if let Some(cell) = self.cell(fresh) {
            cell.update(change);
        }
    }

    #[cold]
    fn add<T: Tally>(&mut self, fresh: T) -> Option<Cell<T>> {
        (self.keys.len() < MAX_TALLIES).then_some(())?;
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
        let slot = self.index.probe(&fresh).err()?;
        slot.words.store(words.cast(), Relaxed);
        slot.key.store(full_key(&fresh), Release);
        self.keys.push(full_key(&fresh));
        Some(Cell(words.cast()))
    }

    /// The keys of its tallies of one kind.
    pub fn keys<T: Tally>(&self) -> impl Iterator<Item = u64> {
        self.keys.iter().filter(|&key| key >> 56 == T::KIND.into()).map(|key| key << 8 >> 8)
    }

    /// Hands the tallies to the drainer, once nobody reads them. Returns the stream's position.
    pub fn close(mut self) -> u64 {
        self.full.into_iter().for_each(pool::seal);
        self.stream.seal();
        self.stream.position
    }
}
