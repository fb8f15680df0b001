//! Builds samples, and the stacks that sent.
//!
//! Each thread's stacks are collected as addresses, with what the thread worked for. Afterwards
//! they get their source places, and are glued to the stacks that created those tasks, teams and
//! threads.

mod collector;
mod glue;
mod jobs;
mod outside;

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{ProcessId, Sample, Sampling, Site, TaskId, Time, TrackId};

pub use self::collector::Collector;
use self::glue::Gluer;
pub use self::outside::Outside;
use super::catalogue::Catalogue;
use crate::names::Module;
use crate::timebase::Cursor;
use weftline_spool::stream::Stream;
use weftline_store::sort::{Input, Put, Sink, Sorter};
use weftline_store::{Comm, Result, TraceWriter};

/// What a thread works for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Context {
    #[default]
    None,
    Task(u64),
    Team(ProcessId, u64),
    Thread(ProcessId, u64),
}

/// An instruction in a process.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Code {
    /// After its first byte.
    address: u64,
    /// Tells apart the modules that have lain there.
    generation: u32,
}

impl Code {
    /// The generation of a frame that the drainer found, whose address is as in a call path.
    const OUTSIDE: u32 = u32::MAX;
}

/// One thread's stacks.
#[derive(Default, Serialize, Deserialize)]
pub struct Collected {
    /// Each has its caller's place plus 1, or 0.
    frames: Vec<(Code, u32)>,
    /// What the drainer's frames lie in, by their numbers less 1.
    binaries: Vec<Module>,
    /// Python's frames.
    sources: FxHashMap<u64, Site>,
    /// Where it created teams and threads, and the first of each row of tasks from one place.
    origins: Vec<(Context, StackInContext)>,
    /// Itself, if another thread created it.
    own: Context,
    missed: u64,
}

/// A sample or the stack of a send, on its way to the sorter.
struct Taken {
    time: Time,
    weight: u64,
    /// As in a [`StackInContext`].
    frame: u32,
    context: Context,
    task: Option<TaskId>,
}

fn push(sink: &mut Sink, sends: bool, track: TrackId, taken: Taken) -> Result<()> {
    let (Taken { time, weight, frame, task, .. }, [kind, key]) = (&taken, taken.context.numbers());
    sink.push([sends.into(), track.0.into(), 0], *time, |out| {
        out.numbers([*weight, task.map_or(0, |it| it.0), (*frame).into(), kind, key]);
    })
}

/// One of a thread's stacks, and what it worked for then.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct StackInContext {
    track: TrackId,
    /// Its innermost frame, as a place among the thread's plus 1.
    frame: u32,
    context: Context,
}

pub struct Samples {
    /// Grouped by whether they are the stacks of sends, and by track.
    sorter: Sorter,
    threads: FxHashMap<TrackId, Collected>,
}

impl Samples {
    pub fn new(folder: &Path) -> Self {
        Self { sorter: Sorter::small(folder), threads: FxHashMap::default() }
    }

    pub fn collector(&self, track: TrackId, process: ProcessId) -> Collector<'_> {
        Collector::new(track, process, self.sorter.sink())
    }

    /// `None` if there are no streams.
    pub fn outside<'a>(
        &'a self,
        track: TrackId,
        streams: &[&Stream],
        clock: Cursor<'a>,
    ) -> Option<Outside<'a>> {
        (!streams.is_empty()).then(|| Outside::read(track, self.sorter.sink(), streams, clock))
    }

    /// Gives the leader all samples.
    pub fn exchange(&mut self, comm: &dyn Comm) -> Result<()> {
        self.sorter.exchange(comm)
    }

    pub fn add_thread(&mut self, track: TrackId, collected: Collected) {
        if !collected.frames.is_empty() {
            self.threads.insert(track, collected);
        }
    }

    /// `None` if no process was sampled.
    pub fn write(
        self,
        catalogue: &Catalogue,
        writer: &mut TraceWriter,
    ) -> Result<Option<Sampling>> {
        let clocks = catalogue.processes.iter().filter_map(|it| it.sampled_by.clone()).collect();
        let missed = self.threads.values().map(|thread| thread.missed).sum();
        let mut sampling = Sampling { clocks, missed, ..Sampling::default() };
        let (mut sorted, mut gluer) = (self.sorter.finish()?, Gluer::new(catalogue, self.threads));
        while let Some([sends, track, _]) = sorted.next_group() {
            let track = TrackId(track as u32);
            let process = catalogue.threads[track.index()].process;
            let mut known = FxHashMap::default();
            let read = |time, mut input: Input| Ok((time, input.numbers()?));
            while let Some((time, [weight, task, frame, kind, key])) = sorted.next(read)? {
                let context = Context::from_numbers(process, [kind, key]);
                let place = StackInContext { track, frame: frame as u32, context };
                let mut glue = || gluer.stack(place, sends != 0, &mut writer.definitions);
                // Tasks are too many to remember.
                let stack = match context {
                    Context::None | Context::Thread(..) => *known.entry(place).or_insert_with(glue),
                    _ => glue(),
                };
                let Some(stack) = stack else { continue };
                let task = (task != 0).then_some(TaskId(task));
                let sample = Sample { track, time, stack, task, weight };
                if sends != 0 {
                    writer.add_send_stack(&sample)?;
                } else {
                    writer.add_sample(&sample)?;
                    sampling.samples += 1;
                    sampling.cpu_ns = sampling.cpu_ns.saturating_add(weight);
                }
            }
        }
        sampling.build_ids = gluer.build_ids;
        if sampling.clocks.is_empty() && sampling.samples > 0 {
            sampling.clocks.insert(weftline_spool::perf::CPU_CLOCK.name.into());
        }
        Ok((!sampling.clocks.is_empty()).then_some(sampling))
    }
}

impl Context {
    fn numbers(self) -> [u64; 2] {
        match self {
            Self::None => [0, 0],
            Self::Task(id) => [1, id],
            Self::Team(_, number) => [2, number],
            Self::Thread(_, id) => [3, id],
        }
    }

    fn from_numbers(process: ProcessId, [kind, key]: [u64; 2]) -> Self {
        match kind {
            1 => Self::Task(key),
            2 => Self::Team(process, key),
            3 => Self::Thread(process, key),
            _ => Self::None,
        }
    }
}
