//! How a chunk passes, with no lock, between the thread that fills it, the drainer that saves it,
//! and any reader that looks on. `tests/loom.rs` model-checks this.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicU32, AtomicU64, fence};

/// Where a chunk's records begin.
pub const CHUNK_START: u32 = 64;
/// A longer record goes only into a pinned chunk. It is what a small chunk has room for after the
/// records that open it.
pub const MAX_UNPINNED: usize = 4096 - 128;

/// It holds no records.
const EMPTY: u32 = 0;
/// A thread is appending records.
const WRITING: u32 = 1;
/// No more records will come.
const SEALED: u32 = 2;

/// The start of a chunk. All-zero is an empty one.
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
    /// Not 0 once the drainer has [closed](Self::close) it.
    closed: AtomicU32,
    /// Not 0 if it may not be closed.
    pinned: AtomicU32,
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
    /// Opens it for a stream's records from `position` on.
    #[inline]
    pub fn begin(&self, stream: u32, position: u64, pinned: bool) {
        self.closed.store(0, Relaxed);
        self.pinned.store(pinned.into(), Relaxed);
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

    /// Whether no record may be begun in it.
    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed) != 0
    }

    /// Whether it takes records of any length, and keeps all its memory.
    pub fn is_pinned(&self) -> bool {
        self.pinned.load(Relaxed) != 0
    }

    /// For the drainer: makes the thread take another chunk for its next record. One record that the
    /// thread has begun may still follow, at any time.
    pub fn close(&self) {
        self.closed.store(1, Release);
    }

    /// `None` unless it is in use. All but the drainer must ask [`holds`](Self::holds) once they
    /// have copied the bytes.
    pub fn unsaved(&self, length: usize) -> Option<Stretch> {
        let state = self.state.load(Acquire);
        if state != WRITING && state != SEALED {
            return None;
        }
        let (stream, first) = (self.stream.load(Acquire), self.position.load(Acquire));
        // The program can scribble anywhere in its memory, so no offset is trusted.
        let end = self.committed.load(Acquire).clamp(CHUNK_START, length as u32);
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

    /// The offset at which the postscript of a stretch ends, or else the stretch itself.
    pub fn end_of_postscript(&self, stretch: &Stretch) -> usize {
        let range = self.postscript.load(Acquire);
        stretch.end.max(if range as u32 == stretch.end { (range >> 32) as u32 } else { 0 }) as usize
    }

    /// For the drainer, once it has dealt with a stretch. After the last, the chunk is empty.
    pub fn mark_saved(&self, stretch: &Stretch) {
        self.saved.store(stretch.end, Release);
        if stretch.sealed {
            self.state.store(EMPTY, Release);
        }
    }
}
