//! A perf event that copies the top of its thread's stack at each sample, with no signal.
//!
//! In a virtual machine a signal from a perf event costs nearly as much again as its interrupt. So
//! samples wait here, and are unwound a few at a time.
//!
//! ```text
//! sample:  header | time | ABI | registers… | size | the stack's bytes… | how many are valid
//! ```

use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use weftline_spool::perf::{self, Event};

use super::clock::HERTZ;
use super::walk::{REGISTERS, Start};

/// A thread whose stack is deeper is sampled by signals.
const STACK_BYTES: u64 = 16 << 10;
/// Room for 15 samples.
const DATA_BYTES: u64 = 256 << 10;
/// Where `perf_event_mmap_page` has `data_head` and `data_tail`.
const HEAD: usize = 1024;
const TAIL: usize = 1032;
/// Types of records.
const LOST: u64 = 2;
const SAMPLE: u64 = 9;
const REGISTER_COUNT: usize = REGISTERS.count_ones() as usize;

static OPEN: AtomicU64 = AtomicU64::new(0);

/// Its mapping alone keeps the event alive. A forked child has none.
pub struct Ring {
    start: usize,
    data: usize,
}

/// One sample.
pub struct Copied<'a> {
    /// On the monotonic clock.
    pub time: u64,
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
        self.length == STACK_BYTES
    }
}

impl Ring {
    /// For the calling thread. `None` once rings have their share of the locked memory.
    pub fn open(event: &Event) -> Option<Self> {
        (OPEN.load(Relaxed) < most_rings()).then_some(())?;
        let event = event.open_copying(HERTZ, REGISTERS, STACK_BYTES as u32).ok()?;
        let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, event.as_raw_fd());
        // SAFETY: the kernel chooses the address, so no mapping is replaced.
        let (page, start) = unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            (
                page,
                libc::mmap(
                    ptr::null_mut(),
                    page + DATA_BYTES as usize,
                    access,
                    libc::MAP_SHARED,
                    descriptor,
                    0,
                ),
            )
        };
        let ring = (start != libc::MAP_FAILED)
            .then(|| Self { start: start as usize, data: start as usize + page })?;
        OPEN.fetch_add(1, Relaxed);
        perf::enable(descriptor).then_some(ring)
    }

    /// In a forked child, which has none of them.
    pub fn forget_all() {
        OPEN.store(0, Relaxed);
    }

    fn position(&self, place: usize) -> &AtomicU64 {
        // SAFETY: it is an aligned word in the mapping's first page.
        unsafe { &*((self.start + place) as *const AtomicU64) }
    }

    fn word(&self, position: u64) -> u64 {
        // SAFETY: it is an aligned word in the mapping.
        unsafe {
            ((self.data + ((position % DATA_BYTES) & !7) as usize) as *const u64).read_volatile()
        }
    }

    /// Shows `take` the waiting samples, until it refuses one. Returns how many the kernel had no room for.
    pub fn drain(&self, mut take: impl FnMut(Copied) -> bool) -> u64 {
        let (head, mut tail, mut lost) =
            (self.position(HEAD).load(Acquire), self.position(TAIL).load(Relaxed), 0);
        while tail < head {
            let word = |place: usize| self.word(tail + 8 * place as u64);
            let (kind, size) = (word(0) & 0xffff_ffff, word(0) >> 48);
            let stack = tail + 8 * (4 + REGISTER_COUNT as u64);
            if kind == SAMPLE && word(2) != 0 && word(3 + REGISTER_COUNT) == STACK_BYTES {
                let (start, length) = (
                    Start::from_registers(std::array::from_fn(|it| word(3 + it))),
                    self.word(stack + STACK_BYTES),
                );
                if !take(Copied { time: word(1), start, ring: self, stack, length }) {
                    break;
                }
            }
            lost += if kind == LOST { word(2) } else { 0 };
            tail += size.max(8);
        }
        self.position(TAIL).store(tail, Release);
        lost
    }

    /// About how many samples wait.
    pub fn waiting(&self) -> u64 {
        (self.position(HEAD).load(Acquire) - self.position(TAIL).load(Relaxed)) / STACK_BYTES
    }
}

/// Rings may take half of what can be locked, since each later thread needs a page, and the program
/// may want some. That is `ulimit -l`, and by default the room for two rings for each processor.
fn most_rings() -> u64 {
    static PROCESSORS: OnceLock<u64> = OnceLock::new();
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable, and `sysconf` takes no memory.
    let processors = unsafe {
        libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit);
        PROCESSORS.get_or_init(|| libc::sysconf(libc::_SC_NPROCESSORS_ONLN).max(1) as u64)
    };
    limit.rlim_cur / 2 / DATA_BYTES + processors
}

impl Drop for Ring {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
        // SAFETY: it is our mapping, and nothing borrows it.
        unsafe { libc::munmap(self.start as *mut _, self.data - self.start + DATA_BYTES as usize) };
    }
}
