//! A packet's fields.

use crate::Result;
use crate::perfetto::proto::packet::*;
use crate::protobuf::{Field, fields, malformed};

/// Marks a place where a reader could start, and says nothing else.
const SYNCHRONIZATION_MARKER: u32 = 36;

#[derive(Default)]
pub struct Packet<'a> {
    pub timestamp: Option<u64>,
    /// 0 for the sequence's default.
    pub clock: u32,
    pub sequence: u32,
    pub clears_state: bool,
    pub needs_state: bool,
    pub follows_loss: bool,
    pub defaults: Option<&'a [u8]>,
    pub interned: Option<&'a [u8]>,
    /// What it is about, with that field's number.
    pub data: Option<(u32, &'a [u8])>,
}

impl<'a> Packet<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut packet = Self::default();
        for field in fields(bytes) {
            match field? {
                (TIMESTAMP, Field::Number(time)) => packet.timestamp = Some(time),
                (TIMESTAMP_CLOCK_ID, Field::Number(id)) => packet.clock = id as u32,
                (SEQUENCE_ID, Field::Number(id)) => packet.sequence = id as u32,
                (SEQUENCE_FLAGS, Field::Number(flags)) => {
                    packet.clears_state |= flags & CLEARS_STATE != 0;
                    packet.needs_state = flags & NEEDS_STATE != 0;
                }
                (STATE_CLEARED, Field::Number(flag)) => packet.clears_state |= flag != 0,
                (PREVIOUS_DROPPED, Field::Number(flag)) => packet.follows_loss = flag != 0,
                (DEFAULTS, Field::Bytes(bytes)) => packet.defaults = Some(bytes),
                (INTERNED_DATA, Field::Bytes(bytes)) => packet.interned = Some(bytes),
                (TIMESTAMP | SEQUENCE_ID | SEQUENCE_FLAGS, Field::Bytes(_))
                | (FTRACE_EVENTS | PROCESS_TREE | CLOCK_SNAPSHOT | TRACK_EVENT, Field::Number(_)) =>
                {
                    return Err(malformed());
                }
                (number, Field::Bytes(bytes)) => {
                    if packet.data.is_none() || name_of(number).is_some() {
                        packet.data = Some((number, bytes));
                    }
                }
                (_, Field::Number(_)) => {}
            }
        }
        Ok(packet)
    }
}

/// The kinds of packet that are read, with Perfetto's names for them.
pub const READ: [(u32, &str); 10] = [
    (FTRACE_EVENTS, "ftrace_events"),
    (PROCESS_TREE, "process_tree"),
    (CLOCK_SNAPSHOT, "clock_snapshot"),
    (TRACK_EVENT, "track_event"),
    (PROCESS_DESCRIPTOR, "process_descriptor"),
    (THREAD_DESCRIPTOR, "thread_descriptor"),
    (DEFLATED_PACKETS, "compressed_packets"),
    (TRACK_DESCRIPTOR, "track_descriptor"),
    (ZSTD_PACKETS, "zstd_compressed_packets"),
    (SYNCHRONIZATION_MARKER, "synchronization_marker"),
];

/// Perfetto's names for the usual kinds of packet.
pub fn name_of(number: u32) -> Option<&'static str> {
    Some(match number {
        5 => "chrome_events",
        7 => "sys_stats",
        9 => "process_stats",
        33 => "trace_config",
        34 => "ftrace_stats",
        35 => "trace_stats",
        37 => "profile_packet",
        38 => "battery",
        39 => "android_log",
        40 => "power_rails",
        45 => "system_info",
        46 => "trigger",
        47 => "packages_list",
        51 => "chrome_metadata",
        52 => "gpu_counter_event",
        53 => "gpu_render_stage_event",
        54 => "streaming_profile_packet",
        56 => "heap_graph",
        PERF_SAMPLE => "perf_sample",
        67 => "cpu_info",
        69 => "service_event",
        72 => "extension_descriptor",
        73 => "memory_tracker_snapshot",
        76 => "frame_timeline_event",
        89 => "trace_uuid",
        90 => "track_event_range_of_interest",
        107 => "remote_clock_sync",
        124 => "trace_provenance",
        126 => "trace_attributes",
        _ => READ.iter().find(|(kind, _)| *kind == number)?.1,
    })
}
