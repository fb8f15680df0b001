//! Gives back the memory that a running process's buffers no longer need.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use crate::buffer::{Header, MAX_UNPINNED};
use crate::mapped::{MappedBuffer, Slot, Unsaved};
use crate::slab::Size;

/// Memory is given back when it has not been needed for this long.
const PERIOD: Duration = Duration::from_millis(500);
const PAGE: usize = 4096;

/// What the drainer remembers of one process's chunks.
#[derive(Default)]
pub(crate) struct Reclaimer {
    began: Option<Instant>,
    /// For each slab, the chunks that have been free since then.
    unused: Vec<u32>,
    /// For each stream that had a large chunk then, how far that had come.
    streams: HashMap<u32, Progress>,
}

#[derive(Clone, Copy, PartialEq)]
struct Progress {
    position: u64,
    is_closed: bool,
    is_trimmed: bool,
}

impl Reclaimer {
    /// To be called before any chunk is freed. Only the drainer frees them, so it misses no use.
    pub fn observe(&mut self, header: &Header) {
        self.unused
            .iter_mut()
            .zip(header.open_slabs())
            .for_each(|(mask, slab)| *mask &= slab.free());
    }

    /// Frees a sealed chunk that has been saved.
    pub fn free(buffer: &MappedBuffer, Unsaved { slot, chunk, .. }: &Unsaved) {
        // A closed one may lack a part of its memory.
        if chunk.is_closed() {
            give_back(buffer, slot);
        } else {
            slot.slab.put_back(slot.number);
        }
        buffer.header().sealed.fetch_sub(slot.bytes() as u64, Release);
    }

    /// Gives back what has not been needed for a period, if one has passed.
    pub fn reclaim(&mut self, buffer: &MappedBuffer) {
        if self.began.is_some_and(|began| began.elapsed() < PERIOD) {
            return;
        }
        self.give_back_unused(buffer);
        self.trim_idle(buffer);
        self.unused = buffer.header().open_slabs().iter().map(|slab| slab.free()).collect();
        self.began = Some(Instant::now());
    }

    /// A few small chunks stay, for a process that can get no more, as with all its descriptors in use.
    fn give_back_unused(&self, buffer: &MappedBuffer) {
        let mut spared = 8;
        for (slab, &unused) in buffer.header().open_slabs().iter().zip(&self.unused) {
            let mut unused = unused;
            while spared > 0 && unused != 0 && slab.extent().size == Size::Small {
                (spared, unused) = (spared - 1, unused & (unused - 1));
            }
            Slot::each(slab, slab.withdraw(unused)).for_each(|slot| give_back(buffer, &slot));
        }
    }

    /// Closes the large chunk of a thread that has stopped recording. A period later the thread is sure
    /// to see that, and all goes but the header and the room for a record that it may have begun.
    fn trim_idle(&mut self, buffer: &MappedBuffer) {
        let before = std::mem::take(&mut self.streams);
        for Unsaved { slot, chunk, stretch, .. } in buffer.unsaved() {
            if slot.extent.size == Size::Small || stretch.sealed || chunk.is_pinned() {
                continue;
            }
            let position = stretch.position.wrapping_add((stretch.end - stretch.from).into());
            let mut now = Progress { position, is_closed: chunk.is_closed(), is_trimmed: false };
            match before.get(&stretch.stream).filter(|then| then.position == position) {
                Some(then) if then.is_closed && now.is_closed => {
                    if !then.is_trimmed && stretch.from == stretch.end {
                        let begun = chunk.end_of_postscript(&stretch) + MAX_UNPINNED;
                        buffer.punch(&slot, PAGE..stretch.end as usize / PAGE * PAGE);
                        buffer.punch(&slot, begun.next_multiple_of(PAGE)..slot.bytes());
                    }
                    now.is_trimmed = stretch.from == stretch.end;
                }
                Some(_) => {
                    chunk.close();
                    now.is_closed = true;
                }
                None => {}
            }
            self.streams.insert(stretch.stream, now);
        }
    }
}

fn give_back(buffer: &MappedBuffer, slot: &Slot) {
    buffer.punch(slot, 0..slot.bytes());
    slot.slab.mark_absent(slot.number);
}
