//! How a thread that ends another's wait leaves word of it.
//!
//! The waker only fills a slot, which the waiter reads when it goes on. So a release writes no record,
//! takes no lock, and costs one load while nobody waits. Two keys that are awaited at once may share a
//! slot. One of the waits then has no waker, but none gets a wrong one.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::record::Ticks;

/// A thread, and when it acted.
#[derive(Clone, Copy, Default)]
pub struct Waker {
    /// Its process's id, and below that its stream. 0 is nobody.
    pub thread: u64,
    /// When.
    pub time: Ticks,
}

/// All-zero is a free one.
#[repr(C, align(32))]
#[derive(Default)]
pub struct Slot {
    key: AtomicU64,
    thread: AtomicU64,
    time: AtomicU64,
    /// How many wait that nobody has woken yet.
    waiters: AtomicU32,
}

/// So many slots.
#[repr(transparent)]
pub struct Wakers<const COUNT: usize>([Slot; COUNT]);

impl<const COUNT: usize> Wakers<COUNT> {
    /// All free.
    pub const fn free() -> Self {
        // SAFETY: a slot holds only atomic integers.
        unsafe { std::mem::zeroed() }
    }

    /// The place of a key.
    #[inline(always)]
    pub fn of(&self, key: u64) -> Place<'_> {
        let index = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - COUNT.ilog2());
        Place { slot: &self.0[index as usize], key }
    }
}

/// A key and its slot.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    slot: &'a Slot,
    key: u64,
}

impl Place<'_> {
    #[inline(always)]
    fn is_held(self) -> bool {
        self.slot.key.load(Relaxed) == self.key
    }

    fn hold(self) {
        if !self.is_held() {
            self.slot.time.store(0, Relaxed);
            self.slot.waiters.store(0, Relaxed);
            self.slot.key.store(self.key, Release);
        }
    }

    /// Counts one more waiter.
    pub fn join(self) {
        self.hold();
        self.slot.waiters.fetch_add(1, Relaxed);
    }

    /// Asks that the next waker leave word, however many wait.
    #[inline]
    pub fn listen(self) {
        if !self.is_awaited() {
            self.join();
        }
    }

    /// Counts so many fewer.
    pub fn dismiss(self, count: u32) {
        if self.is_held() {
            _ = self
                .slot
                .waiters
                .fetch_update(Relaxed, Relaxed, |it| Some(it.saturating_sub(count)));
        }
    }

    /// Whether anyone waits.
    #[inline(always)]
    pub fn is_awaited(self) -> bool {
        self.is_held() && self.slot.waiters.load(Relaxed) != 0
    }

    /// Whether word has been left, and nobody has asked for more since.
    #[inline]
    pub fn is_answered(self) -> bool {
        self.is_held() && self.slot.waiters.load(Relaxed) == 0
    }

    /// Leaves word.
    pub fn sign(self, waker: Waker) {
        self.hold();
        self.slot.thread.store(waker.thread, Relaxed);
        self.slot.time.store(waker.time, Release);
    }

    /// The last word, if it was left at one of these times.
    pub fn waker(self, times: RangeInclusive<Ticks>) -> Option<Waker> {
        let time = self.slot.time.load(Acquire);
        let waker = Waker { thread: self.slot.thread.load(Relaxed), time };
        (self.is_held() && time != 0 && times.contains(&time)).then_some(waker)
    }
}
