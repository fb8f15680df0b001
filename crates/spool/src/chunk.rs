//! How a chunk passes, with no lock, between the thread that fills it, the drainer that saves it,
//! and any reader that looks on. `tests/loom.rs` model-checks this.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU32, AtomicU64, fence};

/// The size of a chunk with its [`Chunk`] header. A multiple of every page size.
pub const CHUNK_BYTES: usize = 128 << 10;
/// Where a chunk's records begin.
pub const CHUNK_START: u32 = 64;

/// Any thread may claim it.
const FREE: u32 = 0;
/// A thread is filling in its header.
const CLAIMED: u32 = 1;
/// A thread is appending records.
const WRITING: u32 = 2;
/// No more records will come.
const SEALED: u32 = 3;

/// The start of a chunk. All-zero is a free one.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Chunk {
    state: AtomicU32,
    /// Whose records it holds.
    stream: AtomicU32,
    /// Where in that stream its first record stands.
    position: AtomicU64,
    /// The offset in the chunk up to which records are whole.
    committed: AtomicU32,
    /// The offset up to which the drainer has dealt with them.
    saved: AtomicU32,
    /// The offset at which a postscript begins, and above it the one at which it ends. It holds
    /// while `committed` is the first.
    pub postscript: AtomicU64,
}

/// The records of a chunk that are committed but not yet saved.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// Whose they are.
    pub stream: u32,
    /// Where in that stream the first stands.
    pub position: u64,
    /// The offset in the chunk at which they begin.
    pub from: u32,
    /// The one at which they end.
    pub end: u32,
    /// Whether they are the chunk's last.
    pub sealed: bool,
}

impl Chunk {
    /// Takes it, if it is free.
    #[inline]
    pub fn try_claim(&self) -> bool {
        self.state.load(Relaxed) == FREE
            && self.state.compare_exchange(FREE, CLAIMED, Acquire, Relaxed).is_ok()
    }

    /// Opens a claimed chunk for a stream's records from `position` on.
    #[inline]
    pub fn begin(&self, stream: u32, position: u64) {
        self.postscript.store(0, Relaxed);
        self.committed.store(CHUNK_START, Relaxed);
        self.saved.store(CHUNK_START, Relaxed);
        // Who sees the new owner does not see the old offsets.
        self.stream.store(stream, Release);
        self.position.store(position, Release);
        self.state.store(WRITING, Release);
        // Who sees a new byte sees the new owner.
        fence(Release);
    }

    /// Says that the records up to this offset are whole.
    #[inline(always)]
    pub fn commit(&self, end: u32) {
        self.committed.store(end, Release);
    }

    /// Hands it over to the drainer.
    #[inline]
    pub fn seal(&self) {
        self.state.store(SEALED, Release);
    }

    /// Whether it is free, or will be once the drainer has saved it.
    pub fn is_given_up(&self) -> bool {
        matches!(self.state.load(Relaxed), SEALED | FREE)
    }

    /// `None` unless it is in use. All but the drainer must ask [`holds`](Self::holds) once they
    /// have copied the bytes.
    pub fn unsaved(&self) -> Option<Stretch> {
        let state = self.state.load(Acquire);
        if state != WRITING && state != SEALED {
            return None;
        }
        let (stream, first) = (self.stream.load(Acquire), self.position.load(Acquire));
        // The program can scribble anywhere in its memory, so no offset is trusted.
        let end = self.committed.load(Acquire).clamp(CHUNK_START, CHUNK_BYTES as u32);
        let from = self.saved.load(Relaxed).clamp(CHUNK_START, end);
        let position = first.wrapping_add(u64::from(from - CHUNK_START));
        Some(Stretch { stream, position, from, end, sealed: state == SEALED })
    }

    /// Whether what was read of it since `stretch` was taken belongs to that.
    pub fn holds(&self, stretch: &Stretch) -> bool {
        fence(Acquire);
        let offset = u64::from(stretch.from - CHUNK_START);
        matches!(self.state.load(Acquire), WRITING | SEALED)
            && self.stream.load(Relaxed) == stretch.stream
            && self.position.load(Relaxed).wrapping_add(offset) == stretch.position
    }

    /// The same, and that no record has followed it.
    pub fn ends_with(&self, stretch: &Stretch) -> bool {
        self.holds(stretch) && self.committed.load(Relaxed) == stretch.end
    }

    /// For the drainer, once it has dealt with a stretch. After the last, the chunk is free.
    pub fn mark_saved(&self, stretch: &Stretch) {
        self.saved.store(stretch.end, Release);
        if stretch.sealed {
            self.state.store(FREE, Release);
        }
    }
}
