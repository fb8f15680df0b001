//! The memory of our own code in the program, which is kept apart from the program's.
//!
//! The C library's `malloc` would give each thread that records an arena of 64 MiB, and may be one
//! that locks, or that is not ready. This allocator takes no lock, so a fork or a signal handler may
//! come at any time. A block has a size that is a power of two, and is used again at that size.
//!
//! Under a sanitizer, `malloc` serves instead, or a block that is used again would pass for a race.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use weftline_recorder::{self as recorder, has_sanitizer};

const SMALLEST: usize = 16;
/// A larger block is a mapping of its own.
const LARGEST: usize = 256 << 10;
/// Smaller blocks are mapped this many bytes at a time.
const BATCH: usize = 16 << 10;
/// Every mapping has this alignment.
const PAGE: usize = 4096;
/// Enough to finish what is under way when the system has no more to give.
const RESERVE_BYTES: usize = 1 << 20;
/// The first blocks of all sizes lie together in so many bytes.
const FIRST_BYTES: usize = 128 << 10;

#[global_allocator]
static HEAP: Heap = Heap;
/// By the logarithm of their size.
static FREE: [FreeList; LARGEST.ilog2() as usize + 1] =
    [const { FreeList(AtomicU64::new(0)) }; LARGEST.ilog2() as usize + 1];
static RESERVE: Pages<RESERVE_BYTES> = Pages(UnsafeCell::new([0; _]));
static FIRST: Pages<FIRST_BYTES> = Pages(UnsafeCell::new([0; _]));

struct Heap;

#[repr(align(4096))]
struct Pages<const BYTES: usize>(UnsafeCell<[u8; BYTES]>);

// SAFETY: each of its bytes is given out once.
unsafe impl<const BYTES: usize> Sync for Pages<BYTES> {}

/// A Treiber stack of blocks, each of which begins with the address of the next.
///
/// ```text
/// | the first block's address / 16: 44 bits | how often the stack has changed: 20 bits |
/// ```
#[repr(align(64))]
struct FreeList(AtomicU64);

impl FreeList {
    const COUNT_BITS: u32 = 20;

    fn first(word: u64) -> usize {
        (word >> Self::COUNT_BITS) as usize * SMALLEST
    }

    /// Replaces the first block by what `change` makes of it, and returns the old one.
    fn update(&self, mut change: impl FnMut(usize) -> Option<usize>) -> Option<usize> {
        let next = |word: u64| {
            let count = word.wrapping_add(1) % (1 << Self::COUNT_BITS);
            Some(((change(Self::first(word))? / SMALLEST) as u64) << Self::COUNT_BITS | count)
        };
        self.0.fetch_update(AcqRel, Acquire, next).ok().map(Self::first)
    }

    fn link(block: usize) -> &'static AtomicUsize {
        // SAFETY: a block is aligned, and is never unmapped. If another thread has taken it
        // meanwhile, what is read is thrown away, since the stack's count has changed.
        unsafe { AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(block)) }
    }

    fn pop(&self) -> Option<usize> {
        self.update(|first| (first != 0).then(|| Self::link(first).load(Relaxed)))
    }

    fn push(&self, block: usize) {
        self.update(|first| {
            Self::link(block).store(first, Relaxed);
            Some(block)
        });
    }
}

fn block_size(layout: Layout) -> usize {
    let size = layout.size().max(layout.align()).max(SMALLEST);
    if size > LARGEST { size } else { size.next_power_of_two() }
}

fn map(length: usize) -> Option<usize> {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
    let address =
        recorder::unseen(|| unsafe { libc::mmap(null_mut(), length, access, kind, -1, 0) });
    if address == libc::MAP_FAILED {
        from_reserve(length)
    } else {
        Some(address.expose_provenance())
    }
}

/// A process that is soon over then maps nothing, and touches only the pages that it fills.
fn from_first_pages(size: usize) -> Option<usize> {
    static USED: AtomicUsize = AtomicUsize::new(0);
    let start = |used: usize| used.next_multiple_of(size.min(PAGE));
    let take = |used| Some(start(used) + size).filter(|&end| end <= FIRST_BYTES);
    let used = USED.fetch_update(Relaxed, Relaxed, take).ok()?;
    Some(FIRST.0.get().expose_provenance() + start(used))
}

/// An allocation that fails would abort the program, so recording stops instead.
#[cold]
fn from_reserve(length: usize) -> Option<usize> {
    static USED: AtomicUsize = AtomicUsize::new(0);
    recorder::give_up("the process ran out of memory");
    let start = USED.fetch_add(length.next_multiple_of(PAGE), Relaxed);
    (start + length <= RESERVE_BYTES).then(|| RESERVE.0.get().expose_provenance() + start)
}

// SAFETY: a block lies in a mapping of ours at a multiple of its size or of a page, and is on one free
// list or with one owner.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if has_sanitizer() || layout.align() > PAGE {
            // SAFETY: the caller's promise.
            return unsafe { System.alloc(layout) };
        }
        let size = block_size(layout);
        let block = match FREE.get(size.ilog2() as usize).filter(|_| size <= LARGEST) {
            None => map(size),
            Some(free) => free.pop().or_else(|| from_first_pages(size)).or_else(|| {
                let batch = map(size.max(BATCH))?;
                (size..BATCH).step_by(size).rev().for_each(|offset| free.push(batch + offset));
                Some(batch)
            }),
        };
        ptr::with_exposed_provenance_mut(block.unwrap_or(0))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise. A new mapping is zero already, and stays untouched.
        unsafe {
            let block = self.alloc(layout);
            let is_new = block_size(layout) > LARGEST && !has_sanitizer() && layout.align() <= PAGE;
            if !block.is_null() && !is_new {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let size = block_size(layout);
        if has_sanitizer() || layout.align() > PAGE {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(block, layout) };
        } else if size <= LARGEST {
            FREE[size.ilog2() as usize].push(block.expose_provenance());
        } else if block.addr().wrapping_sub(RESERVE.0.get().addr()) >= RESERVE_BYTES {
            // SAFETY: it is a mapping of that length, which its owner has given up.
            recorder::unseen(|| unsafe { libc::munmap(block.cast(), size) });
        }
    }
}
