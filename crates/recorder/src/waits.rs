//! Writes a thread's calls into the system that block it: waits for locks and signals, I/O and sleeps.
//!
//! A call is written when it has ended. Until then it stands in the stream's postscript. Short calls are
//! *folded*: they are added up by region and resource, and the totals are written before the thread's
//! next record, or when they are [`WINDOW_US`] old. So they lie between the same records as the calls.
//!
//! These calls come from allocators, signal handlers and small stacks. So each function here either only
//! stores to memory, or returns false and must be called again `aside`, on a stack with room.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use weftline_spool::buffer::flags;
use weftline_spool::record::{Born, Enter, Leave, Slept, Ticks, Waited};
use weftline_spool::wakers::Waker;
use weftline_spool::wire::Encode;

use crate::thread::{self, Thread};
use crate::{mode, pool, scope};

/// How many totals a thread keeps at once.
const MAX_FOLDS: usize = 16;
/// No total covers a longer stretch.
const WINDOW_US: u64 = 10_000;
/// Each kind of call gets a turn at a span of its own this often,
const TURN_US: u64 = 500;
/// and can save up this many.
const SAVED_TURNS: u64 = 2000;

static TICKS_PER_1024_US: AtomicU64 = AtomicU64::new(0);
/// Whether the process is ending, so that no total can wait.
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// The kinds of call that take turns apart.
#[derive(Clone, Copy)]
pub enum Class {
    /// It blocks more often than not.
    Wait,
    /// It reads or writes.
    Transfer,
}

/// A region, and the one for its folded calls.
#[derive(Clone, Copy, Default)]
pub struct Regions {
    /// The first.
    pub single: u32,
    /// The second.
    pub folded: u32,
}

/// `total` begins at 0, and has the length of its calls for its end.
struct Fold {
    regions: Regions,
    total: Waited,
}

#[derive(Default)]
pub(crate) struct Waits {
    /// Those that have been written stay, with no calls, since the same ones come again.
    folds: Vec<Fold>,
    /// When the first call that is not yet written began.
    since: Option<Ticks>,
    /// When the last call ended.
    until: Ticks,
    /// The call in progress.
    current: Option<Waited>,
    /// For each class, from when it has turns left.
    turns: [Ticks; 2],
}

/// So many microseconds, roughly.
#[inline(always)]
pub fn ticks(microseconds: u64) -> Ticks {
    (microseconds * TICKS_PER_1024_US.load(Relaxed)) >> 10
}

impl Waits {
    /// The totals as calls, which follow one another up to the end of the last real one.
    fn pending(&self) -> impl Iterator<Item = Waited> {
        let folds = || self.folds.iter().filter(|it| self.since.is_some() && it.total.calls > 0);
        let mut end = self.until - folds().map(|it| it.total.end).sum::<Ticks>();
        let is_exact = folds().map(|it| it.total.calls).sum::<u32>() == 1;
        folds().map(move |&Fold { regions, total }| {
            end += total.end;
            let region = if is_exact { regions.single } else { regions.folded };
            Waited { start: end - total.end, end, region, ..total }
        })
    }

    /// False if there is no total for it, or that is too old.
    #[inline(always)]
    fn fold(&mut self, call: &Waited) -> bool {
        let is_like = |it: &&mut Fold| {
            (it.regions.single, it.total.resource, it.total.kind)
                == (call.region, call.resource, call.kind)
        };
        let is_young =
            self.since.is_none_or(|since| call.end.wrapping_sub(since) < ticks(WINDOW_US));
        let Some(Fold { total, .. }) = self.folds.iter_mut().find(is_like).filter(|_| is_young)
        else {
            return false;
        };
        let (start, end) = (call.start.max(self.until), call.end.max(call.start).max(self.until));
        total.end += end - start;
        total.calls += 1;
        total.bytes += call.bytes;
        total.running += call.running;
        (self.since, self.until) = (self.since.or(Some(start)), end);
        true
    }
}

impl Thread {
    /// Writes the totals. A call that is in progress has been interrupted, and is written up to now.
    #[inline]
    pub(crate) fn write_waits(&mut self) {
        if self.waits.as_ref().is_some_and(|it| it.since.is_some() || it.current.is_some()) {
            self.write_pending_waits();
        }
    }

    /// The same, when the thread or its process ends.
    pub(crate) fn write_last_waits(&mut self) {
        self.write_waits();
        if self.slept > 0 {
            self.stream.write(&Slept { length: std::mem::take(&mut self.slept) });
        }
    }

    #[inline(never)]
    fn write_pending_waits(&mut self) {
        let Some(mut waits) = self.waits.take() else { return };
        waits.pending().for_each(|total| self.write_wait(&total));
        waits.since = None;
        for Fold { total, .. } in &mut waits.folds {
            *total = Waited { resource: total.resource, kind: total.kind, ..Waited::default() };
        }
        if let Some(call) = waits.current.take() {
            let start = call.start.max(waits.until);
            waits.until = mode::now().max(start);
            self.write_wait(&Waited { start, end: waits.until, ..call });
        }
        self.waits = Some(waits);
    }

    fn write_wait(&mut self, call: &Waited) {
        let Waited { start, end, region: label, .. } = *call;
        let is_kept = match pool::is_profile() {
            _ if mode::is_scoped() && scope::is_left_out(label) => true,
            true if call.kind & Waited::SLEEPS != 0 && self.watcher.is_in_span() => {
                self.slept += end - start;
                true
            }
            true => {
                self.deliver(&Enter { time: start, label })
                    & self.deliver(&Leave { time: end, label })
            }
            false => self.stream.write(call),
        };
        if !is_kept {
            pool::count_dropped();
        }
    }

    /// `None` once the thread has ended, when a record would keep a chunk for ever.
    fn waits_aside(&mut self, time: Ticks) -> Option<&mut Waits> {
        (!self.has_ended()).then_some(())?;
        self.appear_at(time);
        Some(self.waits.get_or_insert_default())
    }

    /// Puts what is not yet written into the postscript. False if it does not fit.
    #[inline]
    fn announce_waits(&mut self) -> bool {
        let (Some(waits), stream) = (&self.waits, &mut self.stream) else { return false };
        stream.clear_postscript();
        waits.pending().chain(waits.current).all(|call| stream.try_postscript(&call))
    }
}

/// Readies the process for these calls. False outside `weftline run`.
pub fn start() -> bool {
    let control = mode::is_active().then(pool::control).flatten();
    control
        .inspect(|it| TICKS_PER_1024_US.store(it.ticks_per_ms.load(Relaxed) * 1024 / 1000, Relaxed))
        .is_some()
}

/// Whether a call that begins now may have a span of its own even if it is short.
#[inline(always)]
pub fn take_turn(class: Class, now: Ticks) -> bool {
    let take = |thread: &mut Thread| {
        let Some(waits) = &mut thread.waits else { return true };
        let from = &mut waits.turns[class as usize];
        let has_turn = *from <= now;
        if has_turn {
            *from = (*from).max(now.saturating_sub(ticks(SAVED_TURNS * TURN_US))) + ticks(TURN_US);
        }
        has_turn
    };
    thread::with(take) == Some(true)
}

/// Says that a call is about to block, in case it never returns.
#[inline]
pub fn begin(call: &Waited, aside: bool) -> bool {
    let announce = |thread: &mut Thread| {
        if aside {
            thread.waits_aside(call.start)?;
            thread.write_waits();
        }
        let waits = thread.waits.as_mut().filter(|it| it.current.is_none())?;
        waits.current = Some(*call);
        thread.ready = false;
        let is_told = pool::is_profile()
            || thread.announce_waits()
            || (aside && thread.stream.renew(call.size()) && thread.announce_waits());
        if !is_told {
            thread.waits.as_mut()?.current = None;
        }
        is_told.then_some(())
    };
    thread::with(announce).is_none_or(|done| done.is_some())
}

/// Adds a call to its total.
#[inline(always)]
pub fn fold(call: &Waited, regions: Regions, aside: bool) -> bool {
    let done = thread::with(
        #[inline(always)]
        |thread| thread.fold(call, regions, aside),
    );
    done.is_none_or(|done| done.is_some())
}

impl Thread {
    #[inline(always)]
    fn fold(&mut self, call: &Waited, regions: Regions, aside: bool) -> Option<()> {
        if self.waits.as_mut().and_then(|it| it.current.take()).is_some() {
            self.stream.clear_postscript();
        }
        if aside {
            self.make_fold(call, regions)
        } else {
            (!IS_ENDING.load(Relaxed)).then_some(())
        }?;
        self.ready = false;
        self.waits.as_mut()?.fold(call).then_some(())?;
        if aside && IS_ENDING.load(Relaxed) {
            self.write_waits();
        }
        Some(())
    }

    #[inline(never)]
    fn make_fold(&mut self, call: &Waited, regions: Regions) -> Option<()> {
        let waits = self.waits_aside(call.start)?;
        let total = Waited { resource: call.resource, kind: call.kind, ..Waited::default() };
        let is_like = |it: &Fold| {
            it.regions.single == regions.single
                && (it.total.resource, it.total.kind) == (total.resource, total.kind)
        };
        let is_new = !waits.folds.iter().any(is_like);
        let is_full = is_new && waits.folds.len() == MAX_FOLDS;
        if is_full
            || waits.since.is_some_and(|since| call.end.wrapping_sub(since) >= ticks(WINDOW_US))
        {
            self.write_waits();
        }
        let folds = &mut self.waits.as_mut()?.folds;
        folds.drain(..usize::from(is_full) * MAX_FOLDS);
        folds.extend(is_new.then_some(Fold { regions, total }));
        Some(())
    }
}

/// Writes a call as a span of its own. It must be called aside.
pub fn write(call: &Waited) {
    thread::with(|thread| {
        thread.waits_aside(call.start)?.current = None;
        thread.write_waits();
        let waits = thread.waits.as_mut()?;
        let start = call.start.max(waits.until);
        waits.until = call.end.max(start);
        let call = Waited { start, end: waits.until, ..*call };
        thread.write_wait(&call);
        Some(())
    });
}

/// Says who started this process, and when it did if that was by `fork`.
pub fn note_birth(parent: Waker, forked: Option<Ticks>) {
    let birth = Born { forked: forked.unwrap_or(0), waker: parent.thread, woke: parent.time };
    IS_ENDING.store(false, Relaxed);
    thread::with(|thread| thread.birth = Some(Box::new(birth)));
}

/// Writes what the process has left, since it is about to exit or to start another program. It must be
/// called aside.
pub fn finish(exits: bool) {
    IS_ENDING.fetch_or(exits, Relaxed);
    thread::with(Thread::write_last_waits);
}

/// Whether the process has recorded nothing that a shell would not, and on one thread.
pub fn is_plain_process() -> bool {
    pool::header().is_some_and(|it| it.flags.load(Relaxed) & flags::USED == 0)
        && thread::count() == 1
}
