//! One thread's part in sampling.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::mem;

use rustc_hash::{FxBuildHasher, FxHashSet};
use weftline_recorder::{self as recorder, Exclusive, sampling};
use weftline_spool::record::{Calling, Sample};

use super::clock::{self, Clock, PERIOD_NS, Ticker};
use super::ring::OwnRing;
use super::stack::Stack;
use super::{modules, shield};
use crate::python;
use crate::stacks::python::Reader;
use crate::stacks::{self, Copied, Start, Walker};

/// How many stacks a thread remembers having written.
const KNOWN: usize = 256;
/// With this much of its own stack unused, a thread may walk that without leaving it.
const AMPLE_BYTES: u64 = 128 << 10;

pub struct Local {
    pub stack: Stack,
    /// The ends of the thread's own stack, once they are known.
    bounds: Cell<Option<(u64, u64)>>,
    state: Box<Exclusive<State>>,
    /// The samples that could not be written, since the last that could.
    missed: Cell<u32>,
    has_ring: Cell<bool>,
}

struct State {
    /// The process that has its clock and its ring.
    process: u32,
    ticker: Option<Ticker>,
    /// Without one, each signal is a sample.
    ring: Option<OwnRing>,
    /// It is large, so an idle thread has none.
    walker: Option<Box<Walker>>,
    /// Its CPU time at the last signal, and how much of that no sample stands for.
    cpu: u64,
    owed: u64,
    /// The hashes of stacks that it has written, and the last [`Calling`].
    known: [u64; KNOWN],
    last: (u64, bool),
    python: Python,
}

#[derive(Default)]
struct Python {
    reader: Reader,
    /// The frames that the thread has defined.
    defined: FxHashSet<u64>,
}

impl Python {
    /// The walked frames and then Python's. `None` unless they lead through its interpreter.
    fn append(&mut self, walked: &[u8]) -> Option<Vec<u8>> {
        walked.as_chunks().0.iter().find(|it| python::holds(usize::from_le_bytes(**it)))?;
        let frames = python::frames(&mut self.reader);
        let mut all = walked.to_vec();
        for source in frames.iter().map(|it| it.source()) {
            if !self.defined.contains(&source.frame) && sampling::write(&source) {
                self.defined.insert(source.frame);
            }
            all.extend(source.frame.to_le_bytes());
        }
        Some(all)
    }
}

impl Local {
    /// `None` if there is no memory for it.
    pub fn new() -> Option<Box<Self>> {
        let stack = Stack::new()?;
        let state = stack.run(|| {
            // A sanitizer's allocator cannot serve a signal's handler.
            let walker = recorder::has_sanitizer().then(Walker::new);
            let (known, last) = ([0; KNOWN], (0, false));
            let (process, ticker, ring, cpu, owed, python) = Default::default();
            let state = State { process, ticker, ring, walker, cpu, owed, known, last, python };
            Box::new(Exclusive::new(state))
        })?;
        let (bounds, missed, has_ring) = Default::default();
        Some(Box::new(Self { stack, bounds, state, missed, has_ring }))
    }

    /// Starts the calling thread's clock.
    pub fn begin(&self, clock: Clock) {
        self.state.with(|state| {
            sampling::appear();
            (state.cpu, state.owed, state.last) = (clock::cpu_time(), 0, (0, false));
            state.known.fill(0);
            state.python.defined.clear();
            state.process = std::process::id();
            if let Clock::Perf(event) = clock
                && !python::is_present()
                && let Some(ring) = OwnRing::open(event)
            {
                state.ticker = Ticker::start_slow();
                state.ring = state.ticker.and(Some(ring));
            }
            self.has_ring.set(state.ring.is_some());
            state.ticker = state.ticker.or_else(|| Ticker::start(clock));
            if state.ticker.is_none() && !shield::has_yielded() {
                state.ticker = Ticker::start_coarse();
                sampling::warn(match state.ticker {
                    Some(_) => {
                        "Some threads have too few samples, since the system gave them no perf \
                         event. Raise `ulimit -l` and `ulimit -n`."
                    }
                    None => "Some threads were not sampled, since the system gave them no clock.",
                });
            }
        });
    }

    /// The C library allocates for this, so it waits until a thread shows that it is not idle.
    pub fn find_bounds(&self) -> (u64, u64) {
        let found = self.bounds.get().or_else(|| self.stack.run(stacks::stack_bounds));
        self.bounds.set(found);
        found.unwrap_or_default()
    }

    fn miss(&self, count: u64) {
        self.missed.set(self.missed.get().saturating_add(count as u32));
    }

    /// Serves a signal, which found the thread at `start`.
    pub fn sample(&self, clock: Clock, start: Start) {
        if self.state.with(|state| self.take_sample(state, clock, start)).is_none() {
            self.miss((!self.has_ring.get()).into());
        }
    }

    fn take_sample(&self, state: &mut State, clock: Clock, start: Start) {
        if state.ring.is_some() {
            // Python's frames are gone by the time that a ring is drained.
            if !self.drain(state) || python::is_present() {
                state.stop();
                state.ring = None;
                state.ticker = Ticker::start(clock).or_else(Ticker::start_coarse);
                self.has_ring.set(false);
            }
            return;
        }
        let ran = state.advance();
        // A timer also wakes a thread that sleeps.
        if recorder::is_recording() && (clock != Clock::Timer || ran >= PERIOD_NS / 8) {
            let (weight, missed) = (state.owed + ran, self.missed.get());
            let (time, modules) = (recorder::now(), modules::current());
            let frames = state.walker.get_or_insert_with(Walker::new).walk(
                modules.map(|it| &it.unwinder),
                start,
                self.bounds.get().unwrap_or_default(),
            );
            let generation = modules.map_or(0, |it| it.generation);
            let with_python = state.python.append(frames);
            let frames = with_python.as_deref().unwrap_or(frames);
            let is_written =
                sampling::write(&Sample { time, age: 0, weight, missed, generation, frames });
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
        let take = |copied: Copied| {
            let modules = modules::at(copied.time);
            let generation = modules.map_or(0, |it| it.generation);
            let is_done = match recorder::is_recording().then(|| {
                walker
                    .get_or_insert_with(Walker::new)
                    .walk_copy(modules.map(|it| &it.unwinder), &copied)
            }) {
                Some((frames, true)) => {
                    let (age, missed) = (now.saturating_sub(copied.time), self.missed.get());
                    sampling::write(&Sample { time, age, weight, missed, generation, frames })
                        && self.missed.take() == missed
                }
                Some((_, false)) => {
                    fits = false;
                    self.miss(1);
                    return true;
                }
                None => true,
            };
            *owed = owed.saturating_sub(if is_done { weight } else { 0 });
            is_done
        };
        let lost = ring.drain(take, |_, _| ());
        self.miss(lost);
        fits
    }

    /// Writes what waits, and stops the clock.
    pub fn end(&self, blocks_signal: bool) {
        self.state.with(|state| {
            // The child of a raw `clone` has neither the mapping nor the clock.
            if state.process != std::process::id() {
                return state.forget();
            }
            state.stop();
            if recorder::is_active() {
                if blocks_signal && clock::cpu_time().saturating_sub(state.cpu) > 50 * PERIOD_NS {
                    sampling::warn(
                        "Some threads have few samples or none, since they block SIGURG.",
                    );
                }
                if !shield::has_yielded() && state.ring.as_ref().is_some_and(|it| it.waiting() > 0)
                {
                    // The recorder may have heard of the thread's end first.
                    sampling::appear();
                    self.drain(state);
                }
            }
            state.ring = None;
        });
    }

    /// A forked child inherits no clock and no ring.
    pub fn forget(&self) {
        self.state.with(State::forget);
    }

    /// Records the caller's stack, unless it is the last that was.
    #[inline(never)]
    pub fn note_stack(&self, sends: bool) {
        if !recorder::is_recording() {
            return;
        }
        let (start, (low, high)) = (Start::here(), self.find_bounds());
        let note = || self.state.with(|state| state.note_stack(start, (low, high), sends));
        // Moving to our own stack takes two system calls.
        match (low + AMPLE_BYTES..high).contains(&(stacks::stack_pointer() as u64)) {
            true => recorder::contained(note),
            false => self.stack.run(note),
        };
    }
}

impl State {
    /// Its frame is large, and must not become part of one on the thread's own stack.
    #[inline(never)]
    fn note_stack(&mut self, start: Start, bounds: (u64, u64), sends: bool) {
        let (Self { walker, known, last, .. }, modules) = (self, modules::current());
        let frames = walker.get_or_insert_with(Walker::new).walk(
            modules.map(|it| &it.unwinder),
            start,
            bounds,
        );
        let generation = modules.map_or(0, |it| it.generation);
        let hash = FxBuildHasher.hash_one((frames, generation)) | 1;
        if *last != (hash, sends) {
            let known = &mut known[(hash >> 32) as usize % KNOWN];
            let (time, frames) = (recorder::now(), if *known == hash { &[] } else { frames });
            if recorder::write_incidental(&Calling { time, sends, hash, generation, frames }) {
                (*known, *last) = (hash, (hash, sends));
            }
        }
    }

    fn forget(&mut self) {
        mem::forget(self.ring.take());
        self.ticker = None;
    }

    fn stop(&mut self) {
        if let Some(ticker) = self.ticker.take() {
            ticker.stop();
        }
    }

    /// The CPU time since this was last called.
    fn advance(&mut self) -> u64 {
        let now = clock::cpu_time();
        now.saturating_sub(mem::replace(&mut self.cpu, now))
    }
}
