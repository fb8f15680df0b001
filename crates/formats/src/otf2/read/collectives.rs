//! Pairs a location's beginnings and ends of collectives.

use rustc_hash::FxHashMap;
use weftline_build::collectives::{CollectiveSink, Member};
use weftline_model::{Arrival, RegionId, SyncKind, Time};

use super::fields::Fields;
use super::places::Destination;
use super::reader::Reader;
use super::records::Step;
use super::transfers::{MAX_OPEN, Side};
use crate::otf2::codes::event::*;
use crate::otf2::codes::{collective, mapping};

const ENDLESS: &str = "collective that never ends";

#[derive(Clone, Copy)]
struct Begun {
    time: Time,
    order: u64,
    region: Option<RegionId>,
}

/// The collectives that a location has begun.
pub struct Begins<'a> {
    sink: CollectiveSink<'a>,
    /// MPI's blocking one, and a window's.
    begun: [Option<Begun>; 2],
    requests: FxHashMap<u64, Begun>,
}

impl<'a> Begins<'a> {
    pub fn new(sink: CollectiveSink<'a>) -> Self {
        Self { sink, begun: [None; 2], requests: FxHashMap::default() }
    }
}

impl Reader<'_> {
    pub(super) fn collective(&mut self, kind: u8, mut fields: Fields) -> Step {
        let region = self.call().map(|call| call.entry.tag.region);
        let order = self.requests.place(Side::Collectives, self.now);
        let now = Begun { time: self.now, order, region };
        let on_window = matches!(kind, RMA_COLLECTIVE_BEGIN | RMA_COLLECTIVE_END);
        let begins = &mut self.collectives;
        let lost = match kind {
            MPI_COLLECTIVE_BEGIN | RMA_COLLECTIVE_BEGIN => {
                usize::from(begins.begun[usize::from(on_window)].replace(now).is_some())
            }
            NON_BLOCKING_COLLECTIVE_REQUEST => {
                begins.sink.is_in_order = false;
                let is_full = begins.requests.len() >= MAX_OPEN;
                let lost = if is_full { begins.requests.drain().len() } else { 0 };
                lost + usize::from(begins.requests.insert(fields.number()?, now).is_some())
            }
            _ => return self.depart(kind, fields, now),
        };
        self.lose(ENDLESS, lost);
        Ok(())
    }

    fn depart(&mut self, kind: u8, mut fields: Fields, now: Begun) -> Step {
        let (operation, comms, begins) =
            (fields.byte()?, &self.shared.comms, &mut self.collectives);
        let comm = match kind {
            RMA_COLLECTIVE_END => {
                comms.window(self.local.map(mapping::RMA_WIN, fields.ids::<2>()?[1]))
            }
            _ => comms.comm(self.local.map(mapping::COMM, fields.id()?)),
        };
        let (root, sent, received) = (fields.id()?, fields.number()?, fields.number()?);
        let begun = match kind {
            NON_BLOCKING_COLLECTIVE_COMPLETE => begins.requests.remove(&fields.number()?),
            _ => begins.begun[usize::from(kind == RMA_COLLECTIVE_END)].take(),
        };
        // The lost member may have come last, and the last of the others would be blamed in its stead.
        if comm.has_lost_member() {
            self.notes.skip("collective with a rank whose events are lost", 1);
            return Ok(());
        }
        if begun.is_none() {
            self.notes.repair("collective with no beginning", 1);
        }
        let Begun { time, order, region } = begun.unwrap_or(now);
        let operations = &self.shared.catalogue.operations;
        let region =
            region.unwrap_or(operations[usize::from(operation).min(operations.len() - 1)].region);
        let Destination { process, track } = self.place;
        let root = match root {
            collective::ROOT_SELF => Some(process),
            rank => comm.peer(self.place, rank).map(|root| root.process),
        };
        let kind =
            if operation == collective::BARRIER { SyncKind::Barrier } else { SyncKind::Collective };
        let arrival = Arrival { track, arrived: time, left: now.time, sent, received };
        let member = Member { arrival, region, root, kind };
        // In a communicator of one, each process counts for itself.
        let owner = if comm.is_self() { u64::from(process.0) + 1 } else { 0 };
        let context = [comm.id.map_or(0, |id| u64::from(id.0) + 1), owner];
        Ok(begins.sink.push(context, process, order, member)?)
    }

    pub(super) fn abandon_collectives(&mut self) {
        let Begins { begun, requests, .. } = &self.collectives;
        self.lose(ENDLESS, requests.len() + begun.iter().flatten().count());
    }
}
