//! Appends records to one stream, chunk after chunk.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::{Duration, Instant};

use weftline_spool::brief::Recent;
use weftline_spool::buffer::{CHUNK_BYTES, CHUNK_START, Chunk, DEFINITIONS};
use weftline_spool::record::{Base, Stall, Ticks};
use weftline_spool::repeat::{Repeatable, Slots};
use weftline_spool::wire::Encode;

use crate::{guest, mode, pool};

/// How long a thread waits for the drainer before it drops events.
const PATIENCE: Duration = Duration::from_secs(2);
/// While dropping, a thread looks for a chunk once in this many records, and when one is freed.
const RETRY_EVERY: u64 = 1 << 16;
/// No record is longer: a chunk holds it after the records that open the chunk.
const MAX_RECORD: usize = CHUNK_BYTES - 1024;

/// All-zero is the definitions' stream, with no chunk yet.
#[repr(C)]
pub struct Stream {
    /// Null, or a chunk of `CHUNK_BYTES` that this stream has claimed.
    chunk: *mut Chunk,
    /// Where the next record goes.
    offset: u32,
    /// The end of the chunk, or 0 with none.
    end: u32,
    /// What the next short record counts from.
    pub last: Ticks,
    pub id: u32,
    /// Where in the stream the chunk, or else the next one, begins.
    pub position: u64,
    /// Records lost since `stalled`.
    dropped: u64,
    stalled: Ticks,
    freed_seen: u32,
    slots: Slots,
    pub recent: Recent,
}

// SAFETY: the chunk belongs to the stream, whichever thread holds that.
unsafe impl Send for Stream {}

impl Stream {
    pub const EMPTY: Self = Self {
        chunk: ptr::null_mut(),
        offset: 0,
        end: 0,
        last: 0,
        id: DEFINITIONS,
        position: 0,
        dropped: 0,
        stalled: 0,
        freed_seen: 0,
        slots: Slots::EMPTY,
        recent: Recent::NONE,
    };

    /// A stream that goes on at `position`.
    pub fn at(id: u32, position: u64) -> Self {
        Self { id, position, ..Self::EMPTY }
    }

    /// Appends `size` bytes that `fill` writes, if the chunk has room.
    #[inline(always)]
    pub fn append(&mut self, size: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        let (chunk, offset) = (self.chunk, self.offset as usize);
        let next = offset + size;
        if next > self.end as usize {
            return false;
        }
        self.offset = next as u32;
        // SAFETY: `end` is not 0, so the chunk is ours and the range lies in it. Nobody reads
        // beyond `committed`, which moves only after the bytes are written.
        unsafe {
            fill(std::slice::from_raw_parts_mut(chunk.cast::<u8>().add(offset), size));
            (*chunk).commit(next as u32);
        }
        true
    }

    /// Puts a record where the next will go, or after the last such, if the chunk has room. It is not
    /// committed, and so costs no room in the spool.
    #[inline(always)]
    pub fn add_postscript(&mut self, record: &impl Encode) {
        // SAFETY: a chunk is ours, and holds atomics.
        let Some(chunk) = (unsafe { self.chunk.as_ref() }) else { return };
        let range = chunk.postscript.load(Relaxed);
        let start =
            if range as u32 == self.offset { (range >> 32) as usize } else { self.offset as usize };
        let end = start + record.size();
        if start >= self.offset as usize && end <= self.end as usize {
            // SAFETY: the range lies in our chunk, beyond what is committed.
            record.encode(unsafe {
                std::slice::from_raw_parts_mut(self.chunk.cast::<u8>().add(start), record.size())
            });
            chunk.postscript.store((end as u64) << 32 | u64::from(self.offset), Release);
        }
    }

    /// Appends a record, if the chunk has room.
    #[inline(always)]
    pub fn try_write(&mut self, record: &impl Encode) -> bool {
        self.append(record.size(), |bytes| record.encode(bytes))
    }

    /// Appends a record's short form, if it has one after an enter at `entered` and the chunk has
    /// room. `before` and `after` are one-word records to go with it.
    #[inline(always)]
    pub fn try_repeat(
        &mut self,
        before: &[u8],
        record: &impl Repeatable,
        after: &[u8],
        entered: Ticks,
    ) -> bool {
        let envelope = record.envelope();
        let Some(again) = record.again(envelope.slot, self.id, entered) else { return false };
        if *self.slots.get(envelope.slot) != envelope {
            if !self.try_write(&envelope) {
                return false;
            }
            *self.slots.get(envelope.slot) = envelope;
        }
        self.append(
            before.len() + 4 + after.len(),
            #[inline(always)]
            |bytes| {
                let (first, rest) = bytes.split_at_mut(before.len());
                let (middle, last) = rest.split_at_mut(4);
                first.copy_from_slice(before);
                middle.copy_from_slice(&again.to_le_bytes());
                last.copy_from_slice(after);
            },
        )
    }

    /// Appends a record, in a new chunk if need be. False if it is lost.
    pub fn write(&mut self, record: &impl Encode) -> bool {
        self.try_write(record) || (self.renew(record.size()) && self.try_write(record))
    }

    /// Where the next record goes, if the chunk has room for `size` bytes.
    pub fn room(&self, size: usize) -> Option<*mut u8> {
        let offset = self.offset as usize;
        (offset + size <= self.end as usize).then(|| self.chunk.cast::<u8>().wrapping_add(offset))
    }

    /// Hands the chunk to the drainer.
    pub fn seal(&mut self) {
        if let Some(chunk) = self.release() {
            pool::seal(chunk);
        }
    }

    /// Appends no more to the chunk, which the caller must seal.
    pub fn release(&mut self) -> Option<&'static Chunk> {
        // SAFETY: it is null or ours.
        let chunk = unsafe { self.chunk.as_ref() }?;
        self.position += u64::from(self.offset - CHUNK_START);
        (self.chunk, self.offset, self.end) = (ptr::null_mut(), 0, 0);
        (self.slots, self.recent) = (Slots::EMPTY, Recent::NONE);
        Some(chunk)
    }

    /// Moves to a chunk with room for `size` bytes.
    #[cold]
    pub fn renew(&mut self, size: usize) -> bool {
        if size > MAX_RECORD {
            return false;
        }
        let freed = pool::header().map_or(0, |header| header.freed.count());
        let hopeless = !self.dropped.is_multiple_of(RETRY_EVERY) && freed == self.freed_seen;
        self.freed_seen = freed;
        if hopeless || !guest::unseen(|| self.replace_chunk()) {
            self.dropped += 1;
            return false;
        }
        self.try_write(&Base { time: self.last });
        if self.stalled != 0 {
            self.try_write(&Stall { start: self.stalled, end: mode::now(), dropped: self.dropped });
        }
        (self.stalled, self.dropped) = (0, 0);
        true
    }

    fn replace_chunk(&mut self) -> bool {
        self.seal();
        let urgent = self.id == DEFINITIONS;
        let Some(claimed) = pool::claim(urgent).or_else(|| self.wait_for_chunk()) else {
            return false;
        };
        self.begin(claimed);
        true
    }

    /// As [`write`](Self::write), with no waiting and no allocation.
    pub fn write_at_once(&mut self, record: &impl Encode) -> bool {
        if self.try_write(record) {
            return true;
        }
        let may_renew = self.dropped == 0 && self.stalled == 0;
        let Some(claimed) = may_renew.then(|| guest::unseen(pool::claim_at_once)).flatten() else {
            return false;
        };
        self.seal();
        self.begin(claimed);
        self.try_write(&Base { time: self.last }) && self.try_write(record)
    }

    fn begin(&mut self, claimed: ptr::NonNull<Chunk>) {
        // SAFETY: the pool gave the chunk to us.
        unsafe { claimed.as_ref() }.begin(self.id, self.position);
        (self.chunk, self.offset, self.end) = (claimed.as_ptr(), CHUNK_START, CHUNK_BYTES as u32);
    }

    /// Waits once for each stall, so a drainer that is gone costs `PATIENCE` in all.
    fn wait_for_chunk(&mut self) -> Option<ptr::NonNull<Chunk>> {
        if self.stalled != 0 {
            return None;
        }
        self.stalled = mode::now();
        let (control, header) = (pool::HOST.get()?.control, pool::header()?);
        let began = Instant::now();
        while began.elapsed() < PATIENCE && control.closed.load(Relaxed) == 0 && pool::any_sealed()
        {
            let seen = header.freed.count();
            if let Some(chunk) = pool::claim(false) {
                return Some(chunk);
            }
            control.wake.ring();
            header.freed.wait(seen, PATIENCE / 20);
        }
        None
    }
}
