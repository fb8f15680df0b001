//! The perf events that can be counted.

#[cfg(target_os = "linux")]
mod kernel;

use perf_event_open_sys::bindings as sys;

#[cfg(target_os = "linux")]
pub use self::kernel::{Copying, Reading, enable, id, is_allowed, sampling_event};

/// One kind of perf event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// As `perf list` names it.
    pub name: &'static str,
    /// Its `type` in `perf_event_attr`.
    pub kind: u32,
    /// Its `config` there.
    pub config: u32,
}

const fn hardware(name: &'static str, config: u32) -> Event {
    Event { name, kind: sys::PERF_TYPE_HARDWARE, config }
}

const fn software(name: &'static str, config: u32) -> Event {
    Event { name, kind: sys::PERF_TYPE_SOFTWARE, config }
}

const fn read_misses(name: &'static str, cache: u32) -> Event {
    let what = sys::PERF_COUNT_HW_CACHE_OP_READ << 8 | sys::PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
    Event { name, kind: sys::PERF_TYPE_HW_CACHE, config: cache | what }
}

const CYCLES: Event = hardware("cycles", sys::PERF_COUNT_HW_CPU_CYCLES);
/// A precise timer that runs while its thread does.
pub const CPU_CLOCK: Event = software("cpu-clock", sys::PERF_COUNT_SW_CPU_CLOCK);
const TASK_CLOCK: Event = software("task-clock", sys::PERF_COUNT_SW_TASK_CLOCK);
const SWITCHES: Event = software("context-switches", sys::PERF_COUNT_SW_CONTEXT_SWITCHES);
const MIGRATIONS: Event = software("cpu-migrations", sys::PERF_COUNT_SW_CPU_MIGRATIONS);

/// A set of events is a mask of their places here.
pub const EVENTS: &[Event] = &[
    CYCLES,
    hardware("instructions", sys::PERF_COUNT_HW_INSTRUCTIONS),
    hardware("cache-references", sys::PERF_COUNT_HW_CACHE_REFERENCES),
    hardware("cache-misses", sys::PERF_COUNT_HW_CACHE_MISSES),
    hardware("branches", sys::PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
    hardware("branch-misses", sys::PERF_COUNT_HW_BRANCH_MISSES),
    hardware("stalled-cycles-frontend", sys::PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
    hardware("stalled-cycles-backend", sys::PERF_COUNT_HW_STALLED_CYCLES_BACKEND),
    hardware("ref-cycles", sys::PERF_COUNT_HW_REF_CPU_CYCLES),
    read_misses("L1-dcache-load-misses", sys::PERF_COUNT_HW_CACHE_L1D),
    read_misses("LLC-load-misses", sys::PERF_COUNT_HW_CACHE_LL),
    read_misses("dTLB-load-misses", sys::PERF_COUNT_HW_CACHE_DTLB),
    TASK_CLOCK,
    software("page-faults", sys::PERF_COUNT_SW_PAGE_FAULTS),
    software("major-faults", sys::PERF_COUNT_SW_PAGE_FAULTS_MAJ),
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
        self.kind != sys::PERF_TYPE_SOFTWARE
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
