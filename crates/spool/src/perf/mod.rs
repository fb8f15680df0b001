//! The perf events that can be counted.

#[cfg(target_os = "linux")]
mod kernel;

#[cfg(target_os = "linux")]
pub use self::kernel::{Reading, enable, id, sampling_event};

/// One kind of perf event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// As `perf list` names it.
    pub name: &'static str,
    /// Its `type` in `perf_event_attr`.
    pub kind: u32,
    /// Its `config` there.
    pub config: u64,
}

const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const CACHE: u32 = 3;
/// Added to a cache's number.
const READ_MISSES: u64 = 1 << 16;

const CYCLES: Event = Event { name: "cycles", kind: HARDWARE, config: 0 };
/// A precise timer that runs while its thread does.
pub const CPU_CLOCK: Event = Event { name: "cpu-clock", kind: SOFTWARE, config: 0 };
const TASK_CLOCK: Event = Event { name: "task-clock", kind: SOFTWARE, config: 1 };
const SWITCHES: Event = Event { name: "context-switches", kind: SOFTWARE, config: 3 };
const MIGRATIONS: Event = Event { name: "cpu-migrations", kind: SOFTWARE, config: 4 };

/// A set of events is a mask of their places here.
pub const EVENTS: &[Event] = &[
    CYCLES,
    Event { name: "instructions", kind: HARDWARE, config: 1 },
    Event { name: "cache-references", kind: HARDWARE, config: 2 },
    Event { name: "cache-misses", kind: HARDWARE, config: 3 },
    Event { name: "branches", kind: HARDWARE, config: 4 },
    Event { name: "branch-misses", kind: HARDWARE, config: 5 },
    Event { name: "stalled-cycles-frontend", kind: HARDWARE, config: 7 },
    Event { name: "stalled-cycles-backend", kind: HARDWARE, config: 8 },
    Event { name: "ref-cycles", kind: HARDWARE, config: 9 },
    Event { name: "L1-dcache-load-misses", kind: CACHE, config: READ_MISSES },
    Event { name: "LLC-load-misses", kind: CACHE, config: READ_MISSES | 2 },
    Event { name: "dTLB-load-misses", kind: CACHE, config: READ_MISSES | 3 },
    TASK_CLOCK,
    Event { name: "page-faults", kind: SOFTWARE, config: 2 },
    Event { name: "major-faults", kind: SOFTWARE, config: 6 },
    SWITCHES,
    MIGRATIONS,
];

/// The events of a set, each with its place.
pub fn members(set: u64) -> impl Iterator<Item = (u32, &'static Event)> + Clone {
    (0..).zip(EVENTS).filter(move |(place, _)| set >> place & 1 != 0)
}

impl Event {
    /// Whether the processor counts it.
    pub fn is_hardware(&self) -> bool {
        self.kind != SOFTWARE
    }

    /// Whether it happens only in the kernel, which takes more rights to watch. All others are
    /// counted in user code alone, so that every user gets the same numbers.
    pub fn is_in_kernel(&self) -> bool {
        [SWITCHES, MIGRATIONS].contains(self)
    }

    /// The unit of its counts, or empty.
    pub fn unit(&self) -> &'static str {
        if *self == TASK_CLOCK { "ns" } else { "" }
    }
}
