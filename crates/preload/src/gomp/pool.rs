//! What a primary thread tells its workers of each region.
//!
//! A cache line that passes between two cores costs as much as a fifth of an empty region. So what
//! stays the same is written once, and what changes rides in the word that libgomp hands to the
//! workers anyway, as the region's data:
//!
//! ```text
//! | end, upper 16 bits | the region's address / 64: 42 bits | end, lower 4 bits | step: 2 bits |
//! ```
//!
//! `end` is the lowest 20 bits of the time at which the pool's previous team ended, and `step` is how
//! much greater this team's number is. Where they do not suffice, a worker reads the pool instead.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::record::Ticks;

use super::copies::Runtime;

const END_MASK: u64 = (1 << 20) - 1;
const MAX_STEP: u64 = 3;
const ADDRESS_MASK: usize = (1 << 48) - align_of::<Region>();
/// How many teams' ends a pool remembers, for workers that are dismissed and slow to end.
const ENDS: usize = 8;
/// How many regions a pool remembers, unless it is one of the many of a deep recursion.
const REGIONS: usize = 64;
const MAX_SHALLOW_DEPTH: usize = 2;

/// What is the same for the executions of a region.
#[repr(C, align(64))]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Region {
    /// The first word of the program's data where that leads to task reductions, and otherwise 0.
    /// libgomp looks for them here.
    pub reductions: usize,
    pub body: usize,
    pub data: usize,
    /// The address of its [`Pool`], or 0 for a thread outside any region.
    pub pool: usize,
    pub label: u32,
    pub barrier_label: u32,
    /// The label of the construct that is combined with it.
    pub work: Option<u32>,
    /// The primary thread's stream.
    pub primary: u32,
    /// Where its tasks are listed until they start.
    pub scope: u32,
}

/// The workers of one primary thread, in one copy of libgomp and at one depth of nesting.
pub struct Pool {
    pub runtime: &'static Runtime,
    /// The address of the primary thread's account.
    pub owner: usize,
    pub number: u32,
    /// The primary thread writes them only between regions, and the others read one only within it.
    regions: Box<[UnsafeCell<Region>]>,
    teams: Teams,
}

// SAFETY: libgomp's barriers order the uses of `regions`, and the rest is atomic or constant.
unsafe impl Sync for Pool {}

/// The primary thread writes it for every region, so it shares no cache line.
#[repr(align(128))]
#[derive(Default)]
struct Teams {
    /// The number of the team that is running.
    current: AtomicU64,
    /// The number of the latest team that had workers.
    previous: AtomicU64,
    /// When the latest teams that had workers ended, by their numbers.
    ends: [AtomicU64; ENDS],
}

/// What libgomp takes for a region's data.
#[derive(Clone, Copy)]
pub struct Handoff(pub usize);

/// A worker's arrival at a team's last barrier.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub team: u64,
    pub time: Ticks,
}

impl Pool {
    pub fn new(runtime: &'static Runtime, owner: usize, number: u32, depth: usize) -> Self {
        let count = if depth <= MAX_SHALLOW_DEPTH { REGIONS } else { 1 };
        let regions = (0..count).map(|_| UnsafeCell::default()).collect();
        Self { runtime, owner, number, regions, teams: Teams::default() }
    }

    fn end_of(&self, team: u64) -> &AtomicU64 {
        &self.teams.ends[(team % ENDS as u64) as usize]
    }

    /// Publishes the team that is about to start.
    ///
    /// # Safety
    /// The caller must be the primary thread, and none of the pool's regions may be running.
    #[inline]
    pub unsafe fn begin(&self, region: &Region, team: u64) -> Handoff {
        let hash = (region.body ^ region.data).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58;
        let place = self.regions[hash & (self.regions.len() - 1)].get();
        // SAFETY: the caller's promise.
        unsafe {
            if *place != *region {
                *place = *region;
            }
        }
        self.teams.current.store(team, Relaxed);
        let previous = self.teams.previous.load(Relaxed);
        let (step, end) =
            (team.wrapping_sub(previous), self.end_of(previous).load(Relaxed) & END_MASK);
        let is_plain = region.reductions != 0 || step > MAX_STEP;
        let news = if is_plain { 0 } else { end >> 4 << 48 | (end & 15) << 2 | step };
        Handoff(place.expose_provenance() | news as usize)
    }

    /// The primary thread says that a team which had workers has ended.
    #[inline]
    pub fn end(&self, team: u64, time: Ticks) {
        self.end_of(team).store(time, Relaxed);
        self.teams.previous.store(team, Relaxed);
    }

    /// The number of the team that is running.
    pub fn current(&self) -> u64 {
        self.teams.current.load(Relaxed)
    }

    /// When a worker was released. One of a nested region may end before the primary thread says so.
    pub fn release(&self, arrival: Arrival) -> Option<Ticks> {
        Some(self.end_of(arrival.team).load(Relaxed)).filter(|&end| end >= arrival.time)
    }
}

impl Handoff {
    /// # Safety
    /// The region must be running.
    #[inline(always)]
    pub unsafe fn region<'a>(self) -> &'a Region {
        // SAFETY: the caller's promise. The primary thread keeps it, unchanged, until the end.
        unsafe { &*ptr::with_exposed_provenance(self.0 & ADDRESS_MASK) }
    }

    /// For a worker of the pool's previous team: when that ended, and this team's number.
    #[inline(always)]
    pub fn news(self, arrival: Arrival, now: Ticks) -> Option<(Ticks, u64)> {
        let word = self.0 as u64;
        let (step, end) = (word & MAX_STEP, word >> 48 << 4 | (word >> 2) & 15);
        let end = arrival.time + (end.wrapping_sub(arrival.time) & END_MASK);
        let is_certain = step != 0 && now.wrapping_sub(arrival.time) <= END_MASK && end <= now;
        is_certain.then_some((end, arrival.team + step))
    }
}
