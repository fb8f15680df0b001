//! Appends records to one stream, chunk after chunk.

use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Duration;

use weftline_spool::brief::Recent;
use weftline_spool::buffer::{ACCUMULATORS, CHUNK_START, Chunk, DEFINITIONS, MAX_UNPINNED, flags};
use weftline_spool::clock::Clock;
use weftline_spool::record::{Base, Stall, Ticks, is_event};
use weftline_spool::repeat::{Repeatable, Slots};
use weftline_spool::slab::Size;
use weftline_spool::wire::Encode;

use crate::pool::{self, Claimed, Request};
use crate::{guest, mode};

/// While dropping, a thread looks for a chunk once in this many records, and when one is freed.
const RETRY_EVERY: u64 = 1 << 16;
/// No record is longer: a chunk holds it after the records that open the chunk.
const MAX_RECORD: usize = Size::Large.bytes() - 1024;
/// A stream takes large chunks while it writes this many bytes within [`BUSY_PERIOD`].
const BUSY_BYTES: u64 = 64 << 10;
const BUSY_PERIOD: Duration = Duration::from_secs(1);

/// All-zero is the definitions' stream, with no chunk yet.
#[repr(C)]
pub struct Stream {
    /// Null, or a chunk that this stream has claimed.
    chunk: *mut Chunk,
    /// Where the next record goes.
    offset: u32,
    /// The length of the chunk, or 0 with none.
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
    pace: Pace,
}

/// How fast a stream is written. All-zero is slowly.
struct Pace {
    /// When it stood at `position`, in nanoseconds.
    since: u64,
    position: u64,
    is_busy: bool,
}

impl Pace {
    /// The size of chunk that suits a stream which has come to `position`.
    fn size(&mut self, position: u64) -> Size {
        let now = Clock::Monotonic.now();
        let is_late = now.saturating_sub(self.since) > BUSY_PERIOD.as_nanos() as u64;
        if is_late || position - self.position >= BUSY_BYTES {
            *self = Self { since: now, position, is_busy: !is_late };
        }
        if self.is_busy { Size::Large } else { Size::Small }
    }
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
        pace: Pace { since: 0, position: 0, is_busy: false },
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
        // SAFETY: `end` is not 0, so the chunk is ours and the range lies in it. It has memory while
        // the chunk is open. Nobody reads beyond `committed`, which moves after the bytes are written.
        unsafe {
            if (*chunk).is_closed() || (size > MAX_UNPINNED && !(*chunk).is_pinned()) {
                return false;
            }
            self.offset = next as u32;
            fill(std::slice::from_raw_parts_mut(chunk.cast::<u8>().add(offset), size));
            (*chunk).commit(next as u32);
        }
        true
    }

    /// Puts a record where the next will go, or after the last such. It is not committed, and so costs
    /// no room in the spool.
    #[inline(always)]
    pub fn add_postscript(&mut self, record: &impl Encode) {
        if !self.try_postscript(record) && self.move_postscript(record.size()) {
            self.try_postscript(record);
        }
    }

    /// The chunk, and the offset at which its postscript ends or would begin.
    #[inline(always)]
    fn postscript(&self) -> Option<(&'static Chunk, usize)> {
        // SAFETY: a chunk is ours, and holds atomics.
        let chunk = unsafe { self.chunk.as_ref() }?;
        let range = chunk.postscript.load(Relaxed);
        let end = if range as u32 == self.offset { (range >> 32) as u32 } else { self.offset };
        Some((chunk, end.max(self.offset) as usize))
    }

    /// Takes the postscript back.
    #[inline(always)]
    pub fn clear_postscript(&mut self) {
        self.postscript().inspect(|(chunk, _)| chunk.postscript.store(0, Release));
    }

    /// Adds to it, if the chunk has room.
    #[inline(always)]
    pub fn try_postscript(&mut self, record: &impl Encode) -> bool {
        let Some((chunk, start)) = self.postscript() else { return false };
        let end = start + record.size();
        let fits = end <= self.end as usize && !chunk.is_closed();
        if fits {
            // SAFETY: the range lies in our open chunk, beyond what is committed.
            record.encode(unsafe {
                std::slice::from_raw_parts_mut(self.chunk.cast::<u8>().add(start), record.size())
            });
            chunk.postscript.store((end as u64) << 32 | u64::from(self.offset), Release);
        }
        fits
    }

    /// Takes the postscript along to a chunk with room for `more` bytes of it.
    #[cold]
    #[inline(never)]
    fn move_postscript(&mut self, more: usize) -> bool {
        let Some((_, end)) = self.postscript() else { return false };
        let length = end.min(self.end as usize) - self.offset as usize;
        let source = self.chunk.cast::<u8>().wrapping_add(self.offset as usize);
        let Some(claimed) = self.claim_at_once(length + more) else { return false };
        let old = self.release();
        self.begin(claimed, length + more);
        // SAFETY: both chunks are ours until the old one is sealed, the postscript lies in that, and
        // the new one has room for it.
        unsafe {
            source.copy_to(self.chunk.cast::<u8>().add(self.offset as usize), length);
            let range = (u64::from(self.offset) + length as u64) << 32 | u64::from(self.offset);
            (*self.chunk).postscript.store(range, Release);
        }
        old.map(pool::seal).is_some()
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

    /// Appends a record, in a new chunk if need be. False if it is lost, which the caller counts if
    /// it is an event.
    pub fn write<R: Encode>(&mut self, record: &R) -> bool {
        self.write_with(record.size(), |bytes| record.encode(bytes)) || {
            pool::mark(if is_event(R::KIND) { 0 } else { flags::LOST_RECORDS });
            false
        }
    }

    /// As [`append`](Self::append), in a new chunk if need be.
    pub fn write_with(&mut self, size: usize, fill: impl Fn(&mut [u8])) -> bool {
        // The drainer closes a new chunk only if the thread stands still for seconds.
        while !self.append(size, &fill) {
            if !self.renew(size) {
                return false;
            }
        }
        true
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
    pub fn release(&mut self) -> Option<Claimed> {
        let chunk = ptr::NonNull::new(self.chunk)?;
        let claimed = Claimed { chunk, length: self.end as usize };
        self.position += u64::from(self.offset - CHUNK_START);
        (self.chunk, self.offset, self.end) = (ptr::null_mut(), 0, 0);
        (self.slots, self.recent) = (Slots::EMPTY, Recent::NONE);
        Some(claimed)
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
        if hopeless || !guest::unseen(|| self.replace_chunk(size)) {
            self.dropped += 1;
            return false;
        }
        if self.stalled != 0 {
            self.try_write(&Stall { start: self.stalled, end: mode::now(), dropped: self.dropped });
        }
        (self.stalled, self.dropped) = (0, 0);
        true
    }

    /// What to ask of the pool for a record of `size` bytes.
    fn request(&mut self, size: usize) -> Request {
        let position = self.position + u64::from(self.offset.saturating_sub(CHUNK_START));
        // Accumulators keep their chunks, and so should have few.
        let must_be_large = size > MAX_UNPINNED || (self.id >= ACCUMULATORS && position > 0);
        let size = if must_be_large { Size::Large } else { self.pace.size(position) };
        Request { size, may_be_small: !must_be_large, is_urgent: self.id == DEFINITIONS }
    }

    fn replace_chunk(&mut self, size: usize) -> bool {
        self.seal();
        let request = self.request(size);
        // It waits once for each stall.
        let claimed = pool::claim(request).or_else(|| {
            (self.stalled == 0).then_some(())?;
            self.stalled = mode::now();
            pool::wait_for_chunk(request)
        });
        claimed.map(|claimed| self.begin(claimed, size)).is_some()
    }

    /// As [`write`](Self::write), with no waiting and no allocation.
    pub fn write_at_once(&mut self, record: &impl Encode) -> bool {
        if self.try_write(record) {
            return true;
        }
        let Some(claimed) = self.claim_at_once(record.size()) else { return false };
        self.seal();
        self.begin(claimed, record.size());
        self.try_write(record)
    }

    fn claim_at_once(&mut self, size: usize) -> Option<Claimed> {
        (self.dropped == 0 && self.stalled == 0 && size <= MAX_RECORD).then_some(())?;
        guest::unseen(|| pool::claim_at_once(self.request(size)))
    }

    /// `size` is that of the record which the chunk is for.
    fn begin(&mut self, Claimed { chunk, length }: Claimed, size: usize) {
        let pinned = size > MAX_UNPINNED || self.id >= ACCUMULATORS;
        // SAFETY: the pool gave the chunk to us.
        unsafe { chunk.as_ref() }.begin(self.id, self.position, pinned);
        (self.chunk, self.offset, self.end) = (chunk.as_ptr(), CHUNK_START, length as u32);
        self.try_write(&Base { time: self.last });
    }
}
