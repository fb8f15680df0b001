//! A slab is a row of chunks of one size in a file. Its entry in the process's header says which of
//! them are free, and which have no memory. Nobody touches one that has none, which could raise
//! SIGBUS. `tests/loom.rs` model-checks this.
//!
//! ```text
//!          a thread reserves it          a thread takes it
//! absent ─────────────────────▶ free ─────────────────────▶ in use
//!        ◀─────────────────────      ◀─────────────────────
//!       the drainer gives it back      the drainer has saved it
//! ```

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU32, AtomicU64};

/// Slabs lie at multiples of this in their files, which is a multiple of every page size.
const ALIGNMENT: usize = 128 << 10;

/// The size of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// For a thread that records little.
    Small,
    /// For one that records much.
    Large,
}

impl Size {
    /// A chunk's length, with its header.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Small => 4 << 10,
            Self::Large => 128 << 10,
        }
    }

    /// How many chunks a slab has.
    pub const fn count(self) -> u32 {
        match self {
            Self::Small => 32,
            Self::Large => 8,
        }
    }

    /// A slab's length.
    pub const fn slab_bytes(self) -> usize {
        self.bytes() * self.count() as usize
    }

    /// A bit for each chunk of a slab.
    pub const fn all(self) -> u32 {
        u32::MAX >> (u32::BITS - self.count())
    }
}

/// Where a slab lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Of its chunks.
    pub size: Size,
    /// Which of the host's folders has its file.
    pub folder: usize,
    /// Where it begins in that file.
    pub offset: usize,
}

impl Extent {
    /// Where one of its chunks begins in the file.
    pub fn offset_of(&self, chunk: u32) -> usize {
        self.offset + chunk as usize * self.size.bytes()
    }
}

/// A slab's entry. Sets of chunks are masks, with a bit for each.
#[derive(Default)]
#[repr(C)]
pub struct Slab {
    /// The free chunks, and above them the absent ones.
    states: AtomicU64,
    /// An [`Extent`]: the size in bit 0, the folder in the rest of that byte, and then the offset.
    extent: AtomicU32,
}

/// The numbers of the chunks in a mask.
pub fn members(mask: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS).filter(move |chunk| mask >> chunk & 1 != 0)
}

impl Slab {
    /// Fills in an entry that nobody else sees yet. All its chunks are absent.
    pub fn open(&self, Extent { size, folder, offset }: Extent) {
        let packed = (offset / ALIGNMENT) << 8 | folder << 1 | usize::from(size == Size::Large);
        self.extent.store(packed as u32, Relaxed);
        self.states.store(u64::from(size.all()) << 32, Relaxed);
    }

    /// Where it lies.
    #[inline]
    pub fn extent(&self) -> Extent {
        let packed = self.extent.load(Relaxed) as usize;
        let size = if packed & 1 == 0 { Size::Small } else { Size::Large };
        Extent { size, folder: packed >> 1 & 127, offset: (packed >> 8) * ALIGNMENT }
    }

    /// The chunks that any thread may take.
    pub fn free(&self) -> u32 {
        self.states.load(Relaxed) as u32
    }

    /// The chunks that have no memory.
    pub fn absent(&self) -> u32 {
        (self.states.load(Acquire) >> 32) as u32
    }

    /// The chunks that a thread has taken, and that the drainer has not freed since.
    pub fn in_use(&self) -> u32 {
        let states = self.states.load(Acquire);
        !(states | states >> 32) as u32 & self.extent().size.all()
    }

    /// Takes the first free chunk, so that the last ones stay free and can be given back.
    #[inline]
    pub fn take(&self) -> Option<u32> {
        let without_first = |states: u64| (states as u32 != 0).then(|| states & (states - 1));
        self.states.fetch_update(Acquire, Relaxed, without_first).ok().map(u64::trailing_zeros)
    }

    /// Says that absent chunks have memory now, and takes the first. One thread may at a time.
    pub fn add(&self, chunks: u32) -> u32 {
        self.states.fetch_xor(u64::from(chunks) << 32 | u64::from(chunks & (chunks - 1)), Release);
        chunks.trailing_zeros()
    }

    /// For the drainer: lets any thread take a chunk that has been saved.
    pub fn put_back(&self, chunk: u32) {
        self.states.fetch_or(1 << chunk, Release);
    }

    /// For the drainer: takes those of the chunks that are free, to give their memory back.
    pub fn withdraw(&self, chunks: u32) -> u32 {
        self.states.fetch_and(!u64::from(chunks), Acquire) as u32 & chunks
    }

    /// For the drainer: says that a chunk which it holds has no memory any more.
    pub fn mark_absent(&self, chunk: u32) {
        self.states.fetch_or(1 << 32 << chunk, Release);
    }
}
