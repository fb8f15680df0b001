//! One thread's part in sampling.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use weftline_recorder::{self as recorder, sampling};
use weftline_spool::record::{Calling, Sample};

use super::clock::{self, Clock, PERIOD_NS, Ticker};
use super::ring::Ring;
use super::shield;
use super::walk::{Start, Walker};

/// How many stacks a thread remembers having written.
const KNOWN: usize = 256;

pub struct Local {
    /// Borrowed also when a signal interrupts its use.
    state: RefCell<State>,
    /// The samples that could not be written, since the last that could.
    missed: Cell<u32>,
    has_ring: Cell<bool>,
}

struct State {
    ticker: Option<Ticker>,
    /// Without one, each signal is a sample.
    ring: Option<Ring>,
    walker: Walker,
    /// Its CPU time at the last signal, and how much of that no sample stands for.
    cpu: u64,
    owed: u64,
    /// The hashes of stacks that it has written, and the last [`Calling`].
    known: [u64; KNOWN],
    last: (u64, bool),
}

impl Local {
    pub fn new() -> Self {
        let (walker, known, last) = (Walker::new(), [0; KNOWN], (0, false));
        let state = State { ticker: None, ring: None, walker, cpu: 0, owed: 0, known, last };
        Self { state: RefCell::new(state), missed: Cell::new(0), has_ring: Cell::new(false) }
    }

    /// Starts the calling thread's clock.
    pub fn begin(&self, clock: Clock) {
        let Ok(mut state) = self.state.try_borrow_mut() else { return };
        sampling::appear();
        state.cpu = clock::cpu_time();
        if let Clock::Perf(event) = clock
            && let Some(ring) = Ring::open(event)
        {
            state.ticker = Ticker::start_slow();
            state.ring = state.ticker.and(Some(ring));
        }
        self.has_ring.set(state.ring.is_some());
        state.ticker = state.ticker.or_else(|| Ticker::start(clock));
        if state.ticker.is_none() && !shield::has_yielded() {
            sampling::warn(
                "Some threads were not sampled, since the system gave them no clock. \
                 Raise `ulimit -l` and `ulimit -n`.",
            );
        }
    }

    fn miss(&self, count: u64) {
        self.missed.set(self.missed.get().saturating_add(count as u32));
    }

    /// Serves a signal, which found the thread at `start`.
    pub fn sample(&self, clock: Clock, start: Start) {
        let Ok(mut state) = self.state.try_borrow_mut() else {
            return self.miss((!self.has_ring.get()).into());
        };
        if state.ring.is_some() {
            if !self.drain(&mut state) {
                state.stop();
                (state.ring, state.ticker) = (None, Ticker::start(clock));
                self.has_ring.set(false);
            }
            return;
        }
        let ran = state.advance();
        // A timer also wakes a thread that sleeps.
        if recorder::is_recording() && (clock != Clock::Timer || ran >= PERIOD_NS / 8) {
            let (weight, missed) = (state.owed + ran, self.missed.get());
            let (time, frames) = (recorder::now(), state.walker.walk(start));
            let is_written = sampling::write(&Sample { time, age: 0, weight, missed, frames });
            state.owed = if is_written { 0 } else { weight };
            self.missed.set(if is_written { 0 } else { missed.saturating_add(1) });
        }
    }

    /// Writes the ring's samples. False if a stack was too deep for it.
    fn drain(&self, state: &mut State) -> bool {
        let ran = state.advance();
        state.owed += ran;
        let State { ring: Some(ring), walker, owed, .. } = state else { return true };
        let (time, now) = (recorder::now(), clock::read(libc::CLOCK_MONOTONIC));
        let (weight, mut fits) = (*owed / ring.waiting().max(1), true);
        let lost = ring.drain(|copied| {
            let is_done = match recorder::is_recording().then(|| walker.walk_copy(&copied)) {
                Some(Some(frames)) => {
                    let (age, missed) = (now.saturating_sub(copied.time), self.missed.get());
                    sampling::write(&Sample { time, age, weight, missed, frames })
                        && self.missed.take() == missed
                }
                Some(None) => {
                    fits = false;
                    self.miss(1);
                    return true;
                }
                None => true,
            };
            *owed = owed.saturating_sub(if is_done { weight } else { 0 });
            is_done
        });
        self.miss(lost);
        fits
    }

    /// Writes what waits, and stops the clock.
    pub fn end(&self) {
        let Ok(mut state) = self.state.try_borrow_mut() else { return };
        // The child of a raw `clone` has neither the mapping nor the clock.
        if !recorder::is_active() {
            return std::mem::forget(state.ring.take());
        }
        state.stop();
        if clock::cpu_time().saturating_sub(state.cpu) > 50 * PERIOD_NS && shield::is_blocked() {
            sampling::warn("Some threads have few samples or none, since they block SIGURG.");
        }
        if !shield::has_yielded() && state.ring.as_ref().is_some_and(|ring| ring.waiting() > 0) {
            // The recorder may have heard of the thread's end first.
            sampling::appear();
            self.drain(&mut state);
        }
        state.ring = None;
    }

    /// A forked child inherits no clock and no ring, and its stream starts afresh.
    pub fn forget(&self) {
        if let Ok(mut state) = self.state.try_borrow_mut() {
            std::mem::forget(state.ring.take());
            (state.ticker, state.owed, state.known, state.last) = (None, 0, [0; KNOWN], (0, false));
        }
    }

    /// Records the caller's stack, unless it is the last that was.
    #[inline(never)]
    pub fn note_stack(&self, sends: bool) {
        let (true, Ok(mut state)) = (recorder::is_recording(), self.state.try_borrow_mut()) else {
            return;
        };
        let State { walker, known, last, .. } = &mut *state;
        let frames = walker.walk(Start::here());
        let hash = FxBuildHasher.hash_one(frames) | 1;
        if *last != (hash, sends) {
            let known = &mut known[(hash >> 32) as usize % KNOWN];
            let frames = if *known == hash { &[] } else { frames };
            if recorder::write_incidental(&Calling { time: recorder::now(), sends, hash, frames }) {
                (*known, *last) = (hash, (hash, sends));
            }
        }
    }
}

impl State {
    fn stop(&mut self) {
        if let Some(ticker) = self.ticker.take() {
            ticker.stop();
        }
    }

    /// The CPU time since this was last called.
    fn advance(&mut self) -> u64 {
        let now = clock::cpu_time();
        now.saturating_sub(std::mem::replace(&mut self.cpu, now))
    }
}
