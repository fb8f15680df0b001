//! Says which policies each thread is in.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

/// One thread's word. It is never freed, and goes to another thread when this one ends.
#[repr(align(64))]
#[derive(Default)]
pub struct Runner {
    slots: AtomicU64,
    calls: AtomicU32,
    is_taken: AtomicBool,
    next: AtomicPtr<Runner>,
}

static LATEST: AtomicPtr<Runner> = AtomicPtr::new(std::ptr::null_mut());

struct Lease;

thread_local! {
    static OWN: Cell<Option<&'static Runner>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease };
}

impl Drop for Lease {
    fn drop(&mut self) {
        OWN.take().inspect(|runner| runner.give_up());
    }
}

fn all() -> impl Iterator<Item = &'static Runner> {
    // SAFETY: each pointer is null, or to a runner that is never freed.
    let follow = |pointer: &AtomicPtr<Runner>| unsafe { pointer.load(SeqCst).as_ref() };
    std::iter::successors(follow(&LATEST), move |runner| follow(&runner.next))
}

impl Runner {
    #[inline(always)]
    pub fn own() -> &'static Self {
        OWN.get().unwrap_or_else(Self::take)
    }

    #[cold]
    fn take() -> &'static Self {
        let runner =
            all().find(|runner| !runner.is_taken.swap(true, Acquire)).unwrap_or_else(|| {
                let new: &Self =
                    Box::leak(Box::new(Self { is_taken: true.into(), ..Self::default() }));
                let link = |latest| {
                    new.next.store(latest, Relaxed);
                    Some(std::ptr::from_ref(new).cast_mut())
                };
                let _ = LATEST.fetch_update(SeqCst, SeqCst, link);
                new
            });
        // A thread whose destructors have run keeps it for good.
        let _ = LEASE.try_with(|_| ());
        OWN.set(Some(runner));
        runner
    }

    fn give_up(&self) {
        self.slots.store(0, Release);
        self.calls.store(0, Relaxed);
        self.is_taken.store(false, Release);
    }

    /// For a forked child, which has no other thread.
    pub fn forget_others() {
        let is_other = |runner: &&Self| !OWN.get().is_some_and(|own| std::ptr::eq(own, *runner));
        all().filter(is_other).for_each(Self::give_up);
    }

    /// The slots that any thread is in.
    pub fn busy() -> u64 {
        all().fold(0, |slots, runner| slots | runner.slots.load(SeqCst))
    }

    #[inline(always)]
    pub fn slots(&self) -> u64 {
        self.slots.load(Relaxed)
    }

    #[inline(always)]
    pub fn enter(&self, slots: u64) {
        self.slots.store(slots, SeqCst);
    }

    #[inline(always)]
    pub fn leave(&self, remaining: u64) {
        self.slots.store(remaining, Release);
    }

    /// How many policies it has run before.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        let calls = self.calls.load(Relaxed);
        self.calls.store(calls.wrapping_add(1), Relaxed);
        calls
    }
}
