//! The types and numbers of `omp-tools.h`, as the OpenMP specification fixes them.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint};

/// The word that the runtime keeps for the tool in each task and region: `ompt_data_t`.
pub type Data = Cell<u64>;
pub type LookUp = unsafe extern "C" fn(*const c_char) -> usize;
pub type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *mut Tool;

/// `ompt_start_tool_result_t`.
#[repr(C)]
pub struct Tool {
    pub initialize: extern "C" fn(LookUp, c_int, *mut u64) -> c_int,
    pub finalize: extern "C" fn(*mut u64),
    pub data: u64,
}

pub const BEGIN: u32 = 1;
pub const WORKER_THREAD: u32 = 2;
/// A region that is a league of teams.
pub const LEAGUE: u32 = 0x4000_0000;

pub mod callback {
    pub const THREAD_BEGIN: u32 = 1;
    pub const THREAD_END: u32 = 2;
    pub const PARALLEL_BEGIN: u32 = 3;
    pub const PARALLEL_END: u32 = 4;
    pub const TASK_CREATE: u32 = 5;
    pub const TASK_SCHEDULE: u32 = 6;
    pub const IMPLICIT_TASK: u32 = 7;
    pub const SYNC_REGION_WAIT: u32 = 16;
    pub const MUTEX_RELEASED: u32 = 17;
    pub const DEPENDENCES: u32 = 18;
    pub const WORK: u32 = 20;
    pub const SYNC_REGION: u32 = 23;
    pub const MUTEX_ACQUIRE: u32 = 26;
    pub const MUTEX_ACQUIRED: u32 = 27;
}

pub mod task {
    pub const EXPLICIT: u32 = 4;
    pub const TASKWAIT: u32 = 0x10;
    pub const UNDEFERRED: u32 = 0x0800_0000;
    pub const MERGEABLE: u32 = 0x4000_0000;
}

pub mod status {
    pub const COMPLETE: u32 = 1;
    pub const YIELD: u32 = 2;
    pub const CANCEL: u32 = 3;
    pub const DETACH: u32 = 4;
    pub const SWITCH: u32 = 7;
    pub const TASKWAIT_COMPLETE: u32 = 8;
}

pub mod sync {
    /// Before OpenMP 5.1, the end of a region or of a worksharing construct.
    pub const IMPLICIT_BARRIER: u32 = 2;
    pub const TASKWAIT: u32 = 5;
    pub const TASKGROUP: u32 = 6;
    pub const REDUCTION: u32 = 7;
    pub const END_OF_PARALLEL: u32 = 9;
    pub const END_OF_TEAMS: u32 = 10;
}

pub mod work {
    pub const SECTIONS: u32 = 2;
    pub const SINGLE: u32 = 3;
    pub const SINGLE_SKIPPED: u32 = 4;
    pub const WORKSHARE: u32 = 5;
    pub const DISTRIBUTE: u32 = 6;
    pub const TASKLOOP: u32 = 7;
    pub const SCOPE: u32 = 8;
}

pub mod mutex {
    pub const LOCK: u32 = 1;
    pub const TEST_LOCK: u32 = 2;
    pub const TEST_NEST_LOCK: u32 = 4;
    pub const CRITICAL: u32 = 5;
    pub const ATOMIC: u32 = 6;
    pub const ORDERED: u32 = 7;
}
