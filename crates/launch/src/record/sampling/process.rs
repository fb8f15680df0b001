//! Finds the threads of one process that use a processor.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use weftline_spool::notices::Notice;
use weftline_spool::schedstat::{self, Kept};

use super::Tools;
use super::maps::Maps;
use super::python::Python;
use super::thread::Thread;
use crate::record::counters::cpu_time;

/// For each of its threads, so long passes between two looks at them. That is about 300 times their cost.
const REST: Duration = Duration::from_millis(2);
/// Its threads are looked at when they have run for so many more nanoseconds.
const NOTABLE_NS: u64 = 1_000_000;

pub struct Process {
    program: Program,
    threads: FxHashMap<u32, Thread>,
    /// Its processor time at the last look.
    ran: u64,
    next_look: Instant,
    /// The counts of its first thread, while that is its only one.
    first: Option<Kept>,
}

/// What its threads' stacks are read with.
pub struct Program {
    pub pid: u32,
    pub maps: Maps,
    pub python: Option<Python>,
}

impl Process {
    pub fn new(pid: u32) -> Self {
        let program = Program { pid, maps: Maps::default(), python: None };
        Self {
            program,
            threads: FxHashMap::default(),
            ran: 0,
            next_look: Instant::now(),
            first: None,
        }
    }

    /// Earlier samples are read by the modules that it had then.
    pub fn heed(&mut self, notice: Notice, tools: &mut Tools) {
        let Self { program, threads, .. } = self;
        threads.values_mut().for_each(|thread| thread.drain(notice.time, program, tools));
        program.maps.outdate();
        program.python = (notice.python != 0).then(|| Python::new(notice.python));
    }

    pub fn drain(&mut self, tid: u32, tools: &mut Tools) {
        if let Some(thread) = self.threads.get_mut(&tid) {
            thread.drain(u64::MAX, &mut self.program, tools);
        }
    }

    /// Gives its threads rings, or takes them away. False if it has ended.
    pub fn look(&mut self, tools: &mut Tools) -> bool {
        let (program, threads, began) = (&mut self.program, &mut self.threads, Instant::now());
        if began < self.next_look {
            return true;
        }
        let Some(ran) = cpu_time(program.pid as i32) else { return false };
        let holds_ring = || tools.rings.are_scarce() && threads.values().any(Thread::has_ring);
        if ran.abs_diff(self.ran) < NOTABLE_NS && !holds_ring() {
            return true;
        }
        let mut counts = FxHashMap::default();
        // If the first thread has all of the process's time, no other has run.
        let first = self.first.as_ref().and_then(Kept::read).filter(|it| it.running >= ran);
        counts.extend(first.map(|it| (program.pid, it)));
        if first.is_none() {
            schedstat::each_thread(program.pid, |tid| {
                counts.extend(schedstat::of(program.pid, tid).map(|it| (tid, it)))
            });
            self.first = (counts.len() == 1).then(|| Kept::open(program.pid)).flatten();
        }
        (self.ran, self.next_look) = (ran, began + REST * counts.len() as u32);
        for (_, mut ended) in threads.extract_if(|tid, _| !counts.contains_key(tid)) {
            ended.save(program, tools);
        }
        for (tid, counts) in counts {
            threads.entry(tid).or_insert_with(|| Thread::new(tid)).look(counts, program, tools);
        }
        true
    }

    pub fn save(&mut self, tools: &mut Tools) {
        self.threads.values_mut().for_each(|thread| thread.save(&mut self.program, tools));
    }
}
