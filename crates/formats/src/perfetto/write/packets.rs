//! Encodes packets. A name is interned by the first packet that uses it.

use std::borrow::Cow;
use std::io::Write;

use prost::Message;
use rustc_hash::FxHashMap;
use weftline_model::Time;
use weftline_store::Datum;

use crate::Result;
use crate::perfetto::proto::{
    ANNOTATION, Clock, ClockSnapshot, InternedString, PACKET, PerfSample, SourceLocation,
    TrackDescriptor, TrackEvent, annotation, clock, interned, packet,
};
use crate::protobuf::PutField;

const SEQUENCE: u64 = 1;
/// Packets are handed on when they have this many bytes together.
const BATCH: usize = 1 << 16;

pub struct Packets<'a> {
    out: &'a mut dyn Write,
    /// The next event, but for what [`Packets::emit`] is told.
    pub event: TrackEvent,
    iids: FxHashMap<(u32, Cow<'a, str>), u64>,
    /// The parts of the next packet.
    interned: Vec<u8>,
    annotations: Vec<u8>,
    packet: Vec<u8>,
    scratch: Vec<u8>,
    batch: Vec<u8>,
}

impl<'a> Packets<'a> {
    /// The trace's clock stands in for the boot clock. `started` is its 0 since 1970, if known.
    pub fn new(out: &'a mut dyn Write, started: u64) -> Result<Self> {
        let (event, iids, [interned, annotations, packet, scratch, batch]) = Default::default();
        let mut packets = Self { out, event, iids, interned, annotations, packet, scratch, batch };
        let reading = |clock_id, timestamp| Clock { clock_id, timestamp, ..Clock::default() };
        let mut clocks = vec![reading(clock::BOOTTIME, 0)];
        clocks.extend((started > 0).then(|| reading(clock::REALTIME, started)));
        let snapshot = ClockSnapshot { clocks, primary_trace_clock: clock::BOOTTIME };
        packets.packet.message(packet::CLOCK_SNAPSHOT, &snapshot);
        packets.packet.number(packet::SEQUENCE_FLAGS, packet::CLEARS_STATE);
        packets.end_packet()?;
        Ok(packets)
    }

    pub fn descriptor(&mut self, track: &TrackDescriptor) -> Result<()> {
        self.packet.message(packet::TRACK_DESCRIPTOR, track);
        self.end_packet()
    }

    #[inline]
    pub fn intern(&mut self, table: u32, text: impl Into<Cow<'a, str>>) -> u64 {
        let iid = self.iids.len() as u64 + 1;
        *self.iids.entry((table, text.into())).or_insert_with_key(|(_, text)| {
            self.interned.message(table, &InternedString { iid, text: text.as_bytes().into() });
            iid
        })
    }

    /// Interns a location under its own id. One that says nothing gets 0.
    pub fn location(&mut self, location: &SourceLocation) -> u64 {
        if location.file_name.is_empty() && location.function_name.is_empty() {
            return 0;
        }
        self.interned.message(interned::SOURCE_LOCATIONS, location);
        location.iid
    }

    /// Interns a row that has its own id.
    pub fn define(&mut self, table: u32, row: &impl Message) {
        self.interned.message(table, row);
    }

    /// Adds an annotation to the next event.
    #[inline]
    pub fn annotate(&mut self, name: &'a str, value: Datum) {
        let iid = self.intern(interned::ANNOTATION_NAMES, name);
        let fields = &mut self.scratch;
        fields.clear();
        fields.number(annotation::NAME_IID, iid);
        match value {
            Datum::Int(value) => fields.number(annotation::INT, value as u64),
            Datum::Uint(value) => fields.number(annotation::UINT, value),
            Datum::Float(value) => fields.double(annotation::DOUBLE, value),
            Datum::Text(text) => fields.bytes(annotation::STRING, text),
        }
        self.annotations.bytes(ANNOTATION, fields);
    }

    /// Writes the event, and begins the next.
    pub fn emit(&mut self, kind: i32, track: u64, time: Time) -> Result<()> {
        (self.event.kind, self.event.track_uuid) = (kind, Some(track));
        self.scratch.clear();
        self.event.encode_raw(&mut self.scratch);
        self.scratch.append(&mut self.annotations);
        self.packet.number(packet::TIMESTAMP, time);
        self.packet.bytes(packet::TRACK_EVENT, &self.scratch);
        self.add_interned();
        if self.event.name_iid != 0 {
            self.packet.number(packet::SEQUENCE_FLAGS, packet::NEEDS_STATE);
        }
        self.event.clear();
        self.end_packet()
    }

    /// Writes a sample.
    pub fn sample(&mut self, sample: &PerfSample, time: Time) -> Result<()> {
        self.packet.number(packet::TIMESTAMP, time);
        self.packet.message(packet::PERF_SAMPLE, sample);
        self.packet.number(packet::SEQUENCE_FLAGS, packet::NEEDS_STATE);
        self.add_interned();
        self.end_packet()
    }

    fn add_interned(&mut self) {
        if !self.interned.is_empty() {
            self.packet.bytes(packet::INTERNED_DATA, &self.interned);
            self.interned.clear();
        }
    }

    /// Writes a record of the supplement.
    pub fn supplement(&mut self, record: &str) -> Result<()> {
        self.packet.bytes(crate::perfetto::dialect::SUPPLEMENT, record.as_bytes());
        self.end_packet()
    }

    fn end_packet(&mut self) -> Result<()> {
        self.packet.number(packet::SEQUENCE_ID, SEQUENCE);
        self.batch.bytes(PACKET, &self.packet);
        self.packet.clear();
        if self.batch.len() < BATCH { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.write_all(&self.batch)?;
        self.batch.clear();
        Ok(())
    }
}
