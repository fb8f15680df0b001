//! The parts of Perfetto's schema for Linux that we read.

use prost::Message;

/// The fields of an `FtraceEventBundle`.
pub mod bundle {
    pub const CPU: u32 = 1;
    pub const EVENT: u32 = 2;
    pub const LOST_EVENTS: u32 = 3;
    pub const COMPACT_SCHED: u32 = 4;
    pub const FTRACE_CLOCK: u32 = 5;
    pub const FTRACE_TIMESTAMP: u32 = 6;
    pub const BOOT_TIMESTAMP: u32 = 7;

    /// A value of `FTRACE_CLOCK`.
    pub const MONO_RAW: u64 = 4;
}

/// The fields of an `FtraceEvent`.
pub mod event {
    pub const TIMESTAMP: u32 = 1;
    /// The kernel's pid, which is a thread's.
    pub const PID: u32 = 2;
    pub const PRINT: u32 = 3;
    pub const SCHED_SWITCH: u32 = 4;
    pub const CPU_FREQUENCY: u32 = 11;
    pub const CPU_IDLE: u32 = 13;
    pub const SCHED_WAKING: u32 = 20;

    /// The names of the usual kinds.
    pub fn name_of(number: u32) -> Option<&'static str> {
        Some(match number {
            PRINT => "print",
            SCHED_SWITCH => "sched_switch",
            CPU_FREQUENCY => "cpu_frequency",
            CPU_IDLE => "cpu_idle",
            SCHED_WAKING => "sched_waking",
            12 => "cpu_frequency_limits",
            16 => "clock_set_rate",
            17 => "sched_wakeup",
            18 => "sched_blocked_reason",
            24 => "softirq_entry",
            25 => "softirq_exit",
            36 => "irq_handler_entry",
            37 => "irq_handler_exit",
            113 => "suspend_resume",
            114 => "sched_wakeup_new",
            235 => "task_newtask",
            236 => "task_rename",
            238 => "sched_process_exit",
            240 => "sched_process_free",
            313 => "rss_stat",
            329 => "sys_enter",
            330 => "sys_exit",
            _ => return None,
        })
    }
}

/// The fields of a `ProcessTree`.
pub mod tree {
    pub const PROCESS: u32 = 1;
    pub const THREAD: u32 = 2;
}

#[derive(Clone, PartialEq, Message)]
pub struct Process {
    #[prost(int32, tag = "1")]
    pub pid: i32,
    #[prost(bytes = "vec", repeated, tag = "3")]
    pub cmdline: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Thread {
    #[prost(int32, tag = "1")]
    pub tid: i32,
    #[prost(bytes = "vec", tag = "2")]
    pub name: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Print {
    #[prost(bytes = "vec", tag = "2")]
    pub buf: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SchedSwitch {
    #[prost(bytes = "vec", tag = "5")]
    pub next_comm: Vec<u8>,
    #[prost(int32, tag = "6")]
    pub next_pid: i32,
}

/// A `CpuFrequencyFtraceEvent` or a `CpuIdleFtraceEvent`.
#[derive(Clone, PartialEq, Message)]
pub struct CpuState {
    #[prost(uint32, tag = "1")]
    pub state: u32,
    #[prost(uint32, tag = "2")]
    pub cpu_id: u32,
}

/// Switches as columns. Each time counts from the one before.
#[derive(Clone, PartialEq, Message)]
pub struct CompactSched {
    #[prost(bytes = "vec", repeated, tag = "5")]
    pub intern_table: Vec<Vec<u8>>,
    #[prost(uint64, repeated, tag = "1")]
    pub switch_timestamp: Vec<u64>,
    #[prost(int32, repeated, tag = "3")]
    pub switch_next_pid: Vec<i32>,
    #[prost(uint32, repeated, tag = "6")]
    pub switch_next_comm_index: Vec<u32>,
    #[prost(int32, repeated, tag = "8")]
    pub waking_pid: Vec<i32>,
}
