//! Decides when one thread is sampled, and turns its ring's samples into stacks.

use std::time::{Duration, Instant};

use weftline_preload::stacks::Copied;
use weftline_spool::clock::Clock;
use weftline_spool::record::{OutsideSample, Preempted, Ticks};
use weftline_spool::schedstat::Counts;

use super::Tools;
use super::process::Program;
use super::rings::{Watched, Wishes};
use super::stream::Stream;

/// A prime, so as not to keep step with the program. In a virtual machine a sample takes up to 20 µs.
const HERTZ: u64 = 199;
/// Each sample of Python also wakes us.
const PYTHON_HERTZ: u64 = 101;
/// Python's frames that are read later than this may be those of another function.
const FRESH_NS: u64 = 2_000_000;
/// A thread gets a ring when it has run for so long.
const BUSY_NS: u64 = 1_000_000;
/// Where rings are scarce, it loses that if it has not run for so long.
const IDLE: Duration = Duration::from_secs(1);
/// An event makes each switch of its thread up to 3 µs dearer. So a thread that switches more often than
/// this in a second rests from sampling in proportion,
const MAX_SWITCHES: f64 = 1500.0;
/// but for no more than this many times as long as it is sampled.
const MAX_REST: f64 = 100.0;
/// It is sampled for at least this long at a time.
const WINDOW: Duration = Duration::from_millis(20);

pub struct Thread {
    tid: u32,
    ring: Option<Watched>,
    /// It is large, so an idle thread has none.
    stream: Option<Box<Stream>>,
    is_deep: bool,
    /// When it got or lost its ring, or was last judged with it, and its counts then.
    since: (Instant, Counts),
    last_ran: Instant,
    /// For how long it rests from sampling, and how many periods a sample then stands for.
    rest: Duration,
    stretch: f64,
    /// Its `PyThreadState`, or 0.
    python_state: u64,
    /// Until when its ring has been read.
    drained: Ticks,
    /// Since when it has had no processor, on the monotonic clock.
    preempted: Option<u64>,
}

impl Thread {
    pub fn new(tid: u32) -> Self {
        let (now, rest) = (Instant::now(), Duration::ZERO);
        let (ring, stream, since) = (None, None, (now, Counts::default()));
        Self {
            tid,
            ring,
            stream,
            is_deep: false,
            since,
            last_ran: now,
            rest,
            stretch: 1.0,
            python_state: 0,
            drained: 0,
            preempted: None,
        }
    }

    pub fn has_ring(&self) -> bool {
        self.ring.is_some()
    }

    /// Opens or closes its ring.
    pub fn look(&mut self, counts: Counts, program: &mut Program, tools: &mut Tools) {
        let (now, (since, earlier)) = (Instant::now(), self.since);
        let (elapsed, ran) = (now - since, counts.running.abs_diff(earlier.running));
        self.last_ran = if ran > 0 { now } else { self.last_ran };
        let is_urgent = program.python.is_some();
        let wishes = Wishes {
            hertz: if is_urgent { PYTHON_HERTZ } else { HERTZ },
            is_deep: self.is_deep,
            is_urgent,
        };
        match &self.ring {
            None if ran < BUSY_NS || elapsed < self.rest => return,
            None => self.open(wishes, program, tools),
            Some(_) if elapsed < WINDOW => return,
            Some(Watched { wishes: had, .. }) => {
                let is_outgrown = (had.is_deep, had.is_urgent) != (wishes.is_deep, is_urgent);
                let switches =
                    counts.switches.abs_diff(earlier.switches) as f64 / elapsed.as_secs_f64();
                let rest = (switches / MAX_SWITCHES - 1.0).clamp(0.0, MAX_REST);
                let is_idle = now - self.last_ran > IDLE && tools.rings.are_scarce();
                if rest >= 1.0 || is_outgrown || is_idle || self.stretch > 1.0 {
                    self.drain(u64::MAX, program, tools);
                    let rest = if rest >= 1.0 { rest } else { 0.0 };
                    (self.rest, self.stretch) = (elapsed.min(5 * WINDOW).mul_f64(rest), 1.0 + rest);
                    self.ring.take_if(|_| rest > 0.0 || is_outgrown || is_idle);
                    if self.ring.is_none() && rest == 0.0 && !is_idle {
                        self.open(wishes, program, tools);
                    }
                }
            }
        }
        self.since = (now, counts);
    }

    fn open(&mut self, wishes: Wishes, program: &mut Program, tools: &mut Tools) {
        if program.maps.refresh(self.tid, tools) {
            self.ring = tools.rings.open([program.pid, self.tid], wishes);
            (self.drained, self.preempted) = (tools.clock.now(), None);
        }
        if self.ring.is_some() && self.stream.is_none() {
            tools.rings.newcomers += 1;
            self.stream = Some(Box::new(Stream::new(program.pid, self.tid, tools.clock.now())));
        }
    }

    /// Reads the samples up to a time on the monotonic clock.
    pub fn drain(&mut self, until: u64, program: &mut Program, tools: &mut Tools) {
        let (Some(Watched { ring, wishes, .. }), Some(stream)) = (&self.ring, &mut self.stream)
        else {
            return;
        };
        let python = program.python.as_mut().filter(|_| wishes.is_urgent && ring.waiting() > 0);
        let python = python.and_then(|it| it.frames(self.tid, &mut self.python_state));
        let (time, now) = (tools.clock.now(), Clock::Monotonic.now());
        let weight = (1e9 * self.stretch) as u64 / wishes.hertz;
        let mut preemptions = Vec::new();
        let take = |copied: Copied| {
            if copied.time > until {
                return false;
            }
            let age = now.saturating_sub(copied.time);
            let python = match &python {
                None => &[][..],
                Some(Some(frames)) if age < FRESH_NS => frames,
                Some(_) => {
                    stream.missed += 1;
                    return true;
                }
            };
            let (frames, is_whole) = program.maps.unwind(self.tid, &copied, tools);
            self.is_deep |= !is_whole;
            let stack = stream.stack(&frames, python);
            stream.add(&OutsideSample { time, age, weight, stack });
            true
        };
        let switch = |end: u64, is_preempted: bool| {
            let start = std::mem::replace(&mut self.preempted, is_preempted.then_some(end));
            let age = now.saturating_sub(end);
            preemptions.extend(start.map(|it| Preempted {
                time,
                age,
                length: end.saturating_sub(it),
            }));
        };
        let lost = ring.drain(take, switch);
        stream.missed += lost;
        let start = std::mem::replace(&mut self.drained, time);
        if lost == 0 && tools.rings.sees_switches {
            preemptions.iter().for_each(|it| stream.add(it));
            stream.note_switches_seen(start, time);
        }
    }

    pub fn save(&mut self, program: &mut Program, tools: &mut Tools) {
        self.drain(u64::MAX, program, tools);
        // The drainer has gone only if it has failed.
        self.stream.as_mut().and_then(|it| it.take()).map(|piece| tools.sink.send(piece));
    }
}
