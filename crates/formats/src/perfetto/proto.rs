//! The parts of Perfetto's schema that we use, under its own names. Text is declared as bytes,
//! since nothing makes a producer write UTF-8.

use prost::Message;

/// The only field of a `Trace`, and so of a file.
pub const PACKET: u32 = 1;

/// The fields of a `TracePacket`, which is taken apart in place.
pub mod packet {
    pub const FTRACE_EVENTS: u32 = 1;
    pub const PROCESS_TREE: u32 = 2;
    pub const CLOCK_SNAPSHOT: u32 = 6;
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE_ID: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const INTERNED_DATA: u32 = 12;
    pub const SEQUENCE_FLAGS: u32 = 13;
    pub const STATE_CLEARED: u32 = 41;
    pub const PREVIOUS_DROPPED: u32 = 42;
    pub const PROCESS_DESCRIPTOR: u32 = 43;
    pub const THREAD_DESCRIPTOR: u32 = 44;
    pub const DEFLATED_PACKETS: u32 = 50;
    pub const TIMESTAMP_CLOCK_ID: u32 = 58;
    pub const DEFAULTS: u32 = 59;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const PERF_SAMPLE: u32 = 66;
    pub const ZSTD_PACKETS: u32 = 133;

    /// The bits of `SEQUENCE_FLAGS`.
    pub const CLEARS_STATE: u64 = 1;
    pub const NEEDS_STATE: u64 = 2;
}

/// The tables of an `InternedData`.
pub mod interned {
    pub const CATEGORIES: u32 = 1;
    pub const EVENT_NAMES: u32 = 2;
    pub const ANNOTATION_NAMES: u32 = 3;
    pub const SOURCE_LOCATIONS: u32 = 4;
    pub const FUNCTION_NAMES: u32 = 5;
    pub const FRAMES: u32 = 6;
    pub const CALLSTACKS: u32 = 7;
    pub const MAPPING_PATHS: u32 = 17;
    pub const MAPPINGS: u32 = 19;
    pub const LOG_BODIES: u32 = 20;
    pub const ANNOTATION_STRINGS: u32 = 29;
}

/// The field of a [`TrackEvent`] that holds a `DebugAnnotation`.
pub const ANNOTATION: u32 = 4;

/// The fields of a `DebugAnnotation`.
pub mod annotation {
    pub const NAME_IID: u32 = 1;
    pub const BOOL: u32 = 2;
    pub const UINT: u32 = 3;
    pub const INT: u32 = 4;
    pub const DOUBLE: u32 = 5;
    pub const STRING: u32 = 6;
    pub const POINTER: u32 = 7;
    pub const NESTED: u32 = 8;
    pub const JSON: u32 = 9;
    pub const NAME: u32 = 10;
    pub const DICT_ENTRY: u32 = 11;
    pub const ARRAY_VALUE: u32 = 12;
    pub const STRING_IID: u32 = 17;
}

/// The fields of a `NestedValue`.
pub mod nested {
    pub const DICT_KEY: u32 = 2;
    pub const DICT_VALUE: u32 = 3;
    pub const ARRAY_VALUE: u32 = 4;
    pub const INT: u32 = 5;
    pub const DOUBLE: u32 = 6;
    pub const BOOL: u32 = 7;
    pub const STRING: u32 = 8;
}

/// The built-in clocks.
pub mod clock {
    pub const REALTIME: u32 = 1;
    pub const MONOTONIC: u32 = 3;
    pub const MONOTONIC_RAW: u32 = 5;
    pub const BOOTTIME: u32 = 6;
}

/// The values of [`TrackEvent::kind`].
pub mod kind {
    pub const BEGIN: i32 = 1;
    pub const END: i32 = 2;
    pub const INSTANT: i32 = 3;
    pub const COUNTER: i32 = 4;
}

#[derive(Clone, PartialEq, Message)]
pub struct TracePacketDefaults {
    #[prost(uint32, tag = "58")]
    pub timestamp_clock_id: u32,
    #[prost(message, optional, tag = "11")]
    pub track_event_defaults: Option<TrackEventDefaults>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TrackEventDefaults {
    #[prost(uint64, tag = "11")]
    pub track_uuid: u64,
    #[prost(uint64, repeated, tag = "31")]
    pub extra_counter_track_uuids: Vec<u64>,
    #[prost(uint64, repeated, tag = "45")]
    pub extra_double_counter_track_uuids: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ClockSnapshot {
    #[prost(message, repeated, tag = "1")]
    pub clocks: Vec<Clock>,
    #[prost(uint32, tag = "2")]
    pub primary_trace_clock: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Clock {
    #[prost(uint32, tag = "1")]
    pub clock_id: u32,
    #[prost(uint64, required, tag = "2")]
    pub timestamp: u64,
    #[prost(bool, tag = "3")]
    pub is_incremental: bool,
    #[prost(uint64, tag = "4")]
    pub unit_multiplier_ns: u64,
}

/// An `EventName`, and every other entry that is one string.
#[derive(Clone, PartialEq, Message)]
pub struct InternedString {
    #[prost(uint64, tag = "1")]
    pub iid: u64,
    #[prost(bytes = "vec", required, tag = "2")]
    pub text: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SourceLocation {
    #[prost(uint64, tag = "1")]
    pub iid: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub file_name: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    pub function_name: Vec<u8>,
    #[prost(uint32, tag = "4")]
    pub line_number: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(uint64, tag = "5")]
    pub parent_uuid: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub name: Vec<u8>,
    #[prost(bytes = "vec", tag = "10")]
    pub static_name: Vec<u8>,
    #[prost(bytes = "vec", tag = "13")]
    pub atrace_name: Vec<u8>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<ThreadDescriptor>,
    #[prost(message, optional, tag = "8")]
    pub counter: Option<CounterDescriptor>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ProcessDescriptor {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub cmdline: Vec<Vec<u8>>,
    #[prost(bytes = "vec", tag = "6")]
    pub process_name: Vec<u8>,
    #[prost(bytes = "vec", repeated, tag = "8")]
    pub process_labels: Vec<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ThreadDescriptor {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(int64, required, tag = "2")]
    pub tid: i64,
    #[prost(bytes = "vec", tag = "5")]
    pub thread_name: Vec<u8>,
    #[prost(int64, tag = "6")]
    pub reference_timestamp_us: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct CounterDescriptor {
    /// `type`: 1 for a thread's time, 2 for its instructions.
    #[prost(int32, tag = "1")]
    pub builtin: i32,
    /// A place in [`UNITS`].
    #[prost(int32, tag = "3")]
    pub unit: i32,
    #[prost(int64, tag = "4")]
    pub unit_multiplier: i64,
    #[prost(bool, tag = "5")]
    pub is_incremental: bool,
    #[prost(bytes = "vec", tag = "6")]
    pub unit_name: Vec<u8>,
}

pub const UNITS: [&str; 4] = ["", "ns", "count", "bytes"];

/// All but its annotations, which are taken apart in place.
#[derive(Clone, PartialEq, Message)]
pub struct TrackEvent {
    /// `type`.
    #[prost(int32, tag = "9")]
    pub kind: i32,
    #[prost(uint64, optional, tag = "11")]
    pub track_uuid: Option<u64>,
    #[prost(uint64, tag = "10")]
    pub name_iid: u64,
    #[prost(bytes = "vec", tag = "23")]
    pub name: Vec<u8>,
    #[prost(uint64, repeated, packed = "false", tag = "3")]
    pub category_iids: Vec<u64>,
    #[prost(bytes = "vec", repeated, tag = "22")]
    pub categories: Vec<Vec<u8>>,
    #[prost(int64, optional, tag = "30")]
    pub counter_value: Option<i64>,
    #[prost(double, optional, tag = "44")]
    pub double_counter_value: Option<f64>,
    #[prost(uint64, repeated, tag = "31")]
    pub extra_counter_track_uuids: Vec<u64>,
    #[prost(int64, repeated, tag = "12")]
    pub extra_counter_values: Vec<i64>,
    #[prost(uint64, repeated, tag = "45")]
    pub extra_double_counter_track_uuids: Vec<u64>,
    #[prost(double, repeated, tag = "46")]
    pub extra_double_counter_values: Vec<f64>,
    #[prost(uint64, repeated, tag = "36")]
    pub flow_ids_old: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    pub flow_ids: Vec<u64>,
    #[prost(uint64, repeated, tag = "42")]
    pub terminating_flow_ids_old: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "48")]
    pub terminating_flow_ids: Vec<u64>,
    #[prost(message, optional, tag = "33")]
    pub source_location: Option<SourceLocation>,
    #[prost(uint64, tag = "34")]
    pub source_location_iid: u64,
    #[prost(message, optional, tag = "5")]
    pub task_execution: Option<TaskExecution>,
    #[prost(message, optional, tag = "21")]
    pub log_message: Option<LogMessage>,
    #[prost(int64, optional, tag = "1")]
    pub timestamp_delta_us: Option<i64>,
    #[prost(int64, tag = "16")]
    pub timestamp_absolute_us: i64,
    #[prost(message, optional, tag = "6")]
    pub legacy_event: Option<LegacyEvent>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TaskExecution {
    #[prost(uint64, tag = "1")]
    pub posted_from_iid: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct LogMessage {
    #[prost(uint64, tag = "1")]
    pub source_location_iid: u64,
    #[prost(uint64, tag = "2")]
    pub body_iid: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct LegacyEvent {
    #[prost(uint64, tag = "1")]
    pub name_iid: u64,
    /// The letter of Chrome's JSON.
    #[prost(int32, tag = "2")]
    pub phase: i32,
    #[prost(int64, tag = "3")]
    pub duration_us: i64,
    #[prost(uint64, optional, tag = "6")]
    pub unscoped_id: Option<u64>,
    #[prost(uint64, optional, tag = "10")]
    pub local_id: Option<u64>,
    #[prost(uint64, optional, tag = "11")]
    pub global_id: Option<u64>,
    #[prost(bytes = "vec", tag = "7")]
    pub id_scope: Vec<u8>,
    #[prost(uint64, optional, tag = "8")]
    pub bind_id: Option<u64>,
    /// 1 for in, 2 for out, 3 for both.
    #[prost(int32, tag = "13")]
    pub flow_direction: i32,
    #[prost(int32, optional, tag = "18")]
    pub pid_override: Option<i32>,
    #[prost(int32, optional, tag = "19")]
    pub tid_override: Option<i32>,
}

#[derive(Message)]
pub struct PerfSample {
    #[prost(uint32, tag = "2")]
    pub pid: u32,
    #[prost(uint32, tag = "3")]
    pub tid: u32,
    #[prost(uint64, tag = "4")]
    pub callstack_iid: u64,
    #[prost(int32, tag = "5")]
    pub cpu_mode: i32,
}

#[derive(Message)]
pub struct Callstack {
    #[prost(uint64, tag = "1")]
    pub iid: u64,
    /// The outermost first.
    #[prost(uint64, repeated, packed = "false", tag = "2")]
    pub frame_ids: Vec<u64>,
}

#[derive(Message)]
pub struct Frame {
    #[prost(uint64, tag = "1")]
    pub iid: u64,
    #[prost(uint64, tag = "2")]
    pub function_name_id: u64,
    #[prost(uint64, tag = "3")]
    pub mapping_id: u64,
    #[prost(uint64, tag = "4")]
    pub rel_pc: u64,
}

#[derive(Message)]
pub struct Mapping {
    #[prost(uint64, tag = "1")]
    pub iid: u64,
    #[prost(uint64, repeated, packed = "false", tag = "7")]
    pub path_string_ids: Vec<u64>,
}
