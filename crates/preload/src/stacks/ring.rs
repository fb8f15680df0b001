//! A perf event that copies the top of its thread's stack at each sample, with no signal.
//!
//! ```text
//! sample:  header | time | ABI | registers… | size | the stack's bytes… | how many are valid
//! switch:  header | time
//! ```

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{io, ptr};

use weftline_spool::perf;

use super::walk::{REGISTERS, Start};

/// Where `perf_event_mmap_page` has `data_head` and `data_tail`.
const HEAD: usize = 1024;
const TAIL: usize = 1032;
/// Types of records.
const LOST: u64 = 2;
const SAMPLE: u64 = 9;
const SWITCH: u64 = 14;
/// `PERF_RECORD_MISC_SWITCH_OUT_PREEMPT`, where it lies in a header.
const PREEMPTED: u64 = 1 << (32 + 14);
const REGISTER_COUNT: usize = REGISTERS.count_ones() as usize;

/// The sizes of a ring.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Of the whole, which is a power of two.
    pub data_bytes: u64,
    /// Of each sample's copy of the stack.
    pub stack_bytes: u64,
}

/// The mapping of an event, which keeps that alive.
pub struct Ring {
    start: usize,
    data: usize,
    shape: Shape,
}

/// One sample.
pub struct Copied<'a> {
    /// On the monotonic clock.
    pub time: u64,
    /// Its registers.
    pub start: Start,
    ring: &'a Ring,
    /// Where in the ring its stack is, and how much of that is valid.
    stack: u64,
    length: u64,
}

impl Copied<'_> {
    /// The word so far above the stack pointer.
    pub fn word(&self, offset: u64) -> Option<u64> {
        (offset < self.length & !7 && offset.is_multiple_of(8))
            .then(|| self.ring.word(self.stack + offset))
    }

    /// Whether the stack goes on beyond the copy.
    pub fn is_cut(&self) -> bool {
        self.length == self.ring.shape.stack_bytes
    }
}

impl Ring {
    /// Maps an event that copies stacks of this shape, and starts it.
    pub fn start(event: &OwnedFd, shape: Shape) -> io::Result<Self> {
        let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, event.as_raw_fd());
        // SAFETY: the call takes no memory.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let shape = Shape { data_bytes: shape.data_bytes.max(page as u64), ..shape };
        let length = page + shape.data_bytes as usize;
        // SAFETY: the kernel chooses the address, so no mapping is replaced.
        let start =
            unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, descriptor, 0) };
        let ring = (start != libc::MAP_FAILED).then(|| Self {
            start: start as usize,
            data: start as usize + page,
            shape,
        });
        ring.filter(|_| perf::enable(descriptor)).ok_or_else(io::Error::last_os_error)
    }

    /// What `ulimit -l` allows, which rings count against.
    pub fn lockable_bytes() -> u64 {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is writable.
        unsafe { libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit) };
        limit.rlim_cur
    }

    fn position(&self, place: usize) -> &AtomicU64 {
        // SAFETY: it is an aligned word in the mapping's first page.
        unsafe { &*((self.start + place) as *const AtomicU64) }
    }

    fn word(&self, position: u64) -> u64 {
        // SAFETY: it is an aligned word in the mapping.
        unsafe {
            ((self.data + (position & (self.shape.data_bytes - 8)) as usize) as *const u64)
                .read_volatile()
        }
    }

    /// Shows `take` the waiting samples, until it refuses one. Returns how many the kernel had no room for.
    /// `switch` gets the time of each switch, and whether the thread lost its processor while it could run.
    pub fn drain(
        &self,
        mut take: impl FnMut(Copied) -> bool,
        mut switch: impl FnMut(u64, bool),
    ) -> u64 {
        let (head, mut tail, mut lost) =
            (self.position(HEAD).load(Acquire), self.position(TAIL).load(Relaxed), 0);
        while tail < head {
            let word = |place: usize| self.word(tail + 8 * place as u64);
            let (kind, size) = (word(0) & 0xffff_ffff, word(0) >> 48);
            let stack = tail + 8 * (4 + REGISTER_COUNT as u64);
            if kind == SAMPLE && word(2) != 0 && word(3 + REGISTER_COUNT) == self.shape.stack_bytes
            {
                let (start, length) = (
                    Start::from_registers(std::array::from_fn(|it| word(3 + it))),
                    self.word(stack + self.shape.stack_bytes),
                );
                if !take(Copied { time: word(1), start, ring: self, stack, length }) {
                    break;
                }
            }
            if kind == SWITCH {
                switch(word(1), word(0) & PREEMPTED != 0);
            }
            lost += if kind == LOST { word(2) } else { 0 };
            tail += size.max(8);
        }
        self.position(TAIL).store(tail, Release);
        lost
    }

    /// About how many samples wait.
    pub fn waiting(&self) -> u64 {
        (self.position(HEAD).load(Acquire) - self.position(TAIL).load(Relaxed))
            / self.shape.stack_bytes
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: it is our mapping, and nothing borrows it.
        unsafe {
            libc::munmap(
                self.start as *mut _,
                self.data - self.start + self.shape.data_bytes as usize,
            )
        };
    }
}
