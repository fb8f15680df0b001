//! What the packets of one writer leave for those that follow.

use rustc_hash::FxHashMap;
use weftline_model::{Site, SiteId};

use super::clocks::OwnClocks;
use super::names::{Names, Text, lossy};
use super::packet::Packet;
use crate::perfetto::proto::interned::*;
use crate::perfetto::proto::{
    InternedString, SourceLocation, TracePacketDefaults, TrackEventDefaults,
};
use crate::protobuf::{Field, decode, fields};
use crate::{Builder, Result, limits};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Validity {
    /// Its start may have been overwritten, or its writer may never say that it has state.
    #[default]
    Unknown,
    Valid,
    Lost,
}

/// What a writer builds up until it clears it.
#[derive(Default)]
pub struct State {
    validity: Validity,
    clock: u32,
    pub defaults: TrackEventDefaults,
    /// These three are by table and interned id.
    names: FxHashMap<(u32, u64), Text>,
    strings: FxHashMap<(u32, u64), Vec<u8>>,
    pub sites: FxHashMap<u64, SiteId>,
    /// The sums of incremental counters, by track.
    pub sums: FxHashMap<u64, f64>,
    /// What an event's own delta counts from.
    pub microseconds: Option<i64>,
}

#[derive(Default)]
pub struct Sequence {
    pub has_begun: bool,
    /// The pid and the tid of its writer.
    pub thread: Option<(i32, i64)>,
    pub clocks: OwnClocks,
    pub state: State,
}

impl State {
    #[inline]
    pub fn name(&self, table: u32, iid: u64) -> Option<Text> {
        self.names.get(&(table, iid)).copied()
    }

    #[inline]
    pub fn string(&self, table: u32, iid: u64) -> Option<&[u8]> {
        self.strings.get(&(table, iid)).map(Vec::as_slice)
    }

    fn intern(&mut self, data: &[u8], names: &mut Names, builder: &mut Builder) -> Result<()> {
        for field in fields(data) {
            let (table, Field::Bytes(entry)) = field? else { continue };
            match table {
                CATEGORIES | EVENT_NAMES | ANNOTATION_NAMES => {
                    let InternedString { iid, text } = decode(entry)?;
                    self.names.insert((table, iid), names.intern(&text)?);
                }
                LOG_BODIES | ANNOTATION_STRINGS => {
                    let InternedString { iid, text } = decode(entry)?;
                    self.strings.insert((table, iid), text);
                }
                SOURCE_LOCATIONS => {
                    let location: SourceLocation = decode(entry)?;
                    self.sites.insert(location.iid, site(&location, builder));
                }
                _ => {}
            }
            let count = self.names.len() + self.strings.len() + self.sites.len();
            limits::check(count as u64, limits::DEFINITIONS, "the number of interned strings")?;
        }
        Ok(())
    }
}

pub fn site(location: &SourceLocation, builder: &mut Builder) -> SiteId {
    builder.definitions().sites.intern(Site {
        function: lossy(&location.function_name),
        file: lossy(&location.file_name),
        line: location.line_number,
        ..Site::default()
    })
}

impl Sequence {
    /// Takes in what a packet says of the state.
    #[inline]
    pub fn update(
        &mut self,
        packet: &Packet,
        names: &mut Names,
        builder: &mut Builder,
    ) -> Result<()> {
        self.has_begun = true;
        if packet.clears_state {
            self.state = State { validity: Validity::Valid, ..State::default() };
        } else if packet.follows_loss {
            (self.state.validity, self.state.microseconds) = (Validity::Lost, None);
        }
        if let Some(defaults) = packet.defaults {
            let defaults: TracePacketDefaults = decode(defaults)?;
            self.state.clock = defaults.timestamp_clock_id;
            self.state.defaults = defaults.track_event_defaults.unwrap_or_default();
        }
        packet.interned.map_or(Ok(()), |data| self.state.intern(data, names, builder))
    }

    pub fn is_lost(&self) -> bool {
        self.state.validity == Validity::Lost
    }

    pub fn has_state_for(&self, packet: &Packet) -> bool {
        !packet.needs_state || self.state.validity == Validity::Valid
    }

    /// A packet's time on a shared clock. Any packet moves an incremental clock on.
    #[inline]
    pub fn read_clock(&mut self, packet: &Packet) -> Option<(u32, i128)> {
        let clock = if packet.clock == 0 { self.state.clock } else { packet.clock };
        self.clocks.read(clock, packet.timestamp?)
    }
}
