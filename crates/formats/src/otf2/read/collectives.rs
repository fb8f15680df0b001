//! Makes syncs: on one communicator, each process's k-th collective is the same one.
//!
//! A process with one thread counts its blocking collectives as it goes. With more threads, or once
//! one is non-blocking, they are first sorted by when they began.

use std::path::Path;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use weftline_model::{Arrival, CommunicatorId, ProcessId, RegionId, Sync, SyncKind, Time, TrackId};
use weftline_store::TraceWriter;
use weftline_store::sort::{Inlet, Put, Sorter};

use super::fields::Fields;
use super::reader::Reader;
use super::records::Step;
use super::transfers::MAX_OPEN;
use crate::Result;
use crate::job::lock;
use crate::otf2::codes::event::*;
use crate::otf2::codes::{collective, mapping};

/// A communicator's row plus 1, and the process plus 1 where each is alone in it.
type Context = [u64; 2];

pub struct Collectives {
    /// By context, in the order of their numbers.
    numbered: Sorter,
    /// By context and process, in the order of time.
    timed: Sorter,
    /// How many a process had counted before it sorted the rest.
    counts: Mutex<FxHashMap<[u64; 3], u64>>,
}

#[derive(Clone, Copy)]
struct Begun {
    time: Time,
    order: u64,
    region: Option<RegionId>,
}

/// One location's way into [`Collectives`].
pub struct Meetings<'a> {
    numbered: Inlet<'a>,
    timed: Inlet<'a>,
    is_counting: bool,
    counts: FxHashMap<Context, u64>,
    /// MPI's blocking one, and a window's.
    begun: [Option<Begun>; 2],
    requests: FxHashMap<u64, Begun>,
}

impl Collectives {
    pub fn new(folder: &Path) -> Self {
        Self {
            numbered: Sorter::small(folder),
            timed: Sorter::small(folder),
            counts: Mutex::default(),
        }
    }

    pub fn inlet(&self, is_only_thread: bool) -> Meetings<'_> {
        let (counts, begun, requests) = Default::default();
        let (numbered, timed) = (self.numbered.inlet(), self.timed.inlet());
        Meetings { numbered, timed, is_counting: is_only_thread, counts, begun, requests }
    }

    pub fn write(mut self, writer: &mut TraceWriter) -> Result<()> {
        let (mut timed, counts) = (self.timed.finish()?, lock(&self.counts));
        while let Some(group @ [comm, owner, _]) = timed.next_group() {
            let mut number = counts.get(&group).copied().unwrap_or(0);
            while let Some(()) = timed.next(|_, input| {
                self.numbered.push([comm, owner, 0], number, |out| out.extend_from_slice(input.0))
            })? {
                number += 1;
            }
        }

        let (mut sorted, mut sync) = (self.numbered.finish()?, Sync::default());
        let mut flush = |sync: &mut Sync| {
            sync.members.sort_unstable_by_key(|member| member.track);
            let written = if sync.members.is_empty() { Ok(()) } else { writer.add_sync(sync) };
            sync.members.clear();
            written
        };
        while let Some([comm, ..]) = sorted.next_group() {
            sync.communicator = comm.checked_sub(1).map(|id| CommunicatorId(id as u32));
            let mut current = None;
            while let Some(()) = sorted.next(|number, mut input| {
                let [track, region, root, sent, received, arrived, length] = input.numbers()?;
                if current.replace(number) != Some(number) {
                    flush(&mut sync)?;
                    sync.kind = [SyncKind::Collective, SyncKind::Barrier][region as usize & 1];
                    (sync.region, sync.root) = (RegionId((region >> 1) as u32), None);
                }
                sync.root = sync.root.or(root.checked_sub(1).map(|id| ProcessId(id as u32)));
                let (track, left) = (TrackId(track as u32), arrived + length);
                sync.members.push(Arrival { track, arrived, left, sent, received });
                Ok(())
            })? {}
            flush(&mut sync)?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    pub(super) fn collective(&mut self, kind: u8, mut fields: Fields) -> Step {
        let region = self.call().map(|call| call.entry.tag.region);
        let now = Begun { time: self.now, order: self.requests.order(self.now), region };
        let on_window = matches!(kind, RMA_COLLECTIVE_BEGIN | RMA_COLLECTIVE_END);
        let meetings = &mut self.meetings;
        let lost = match kind {
            MPI_COLLECTIVE_BEGIN | RMA_COLLECTIVE_BEGIN => {
                usize::from(meetings.begun[usize::from(on_window)].replace(now).is_some())
            }
            NON_BLOCKING_COLLECTIVE_REQUEST => {
                meetings.is_counting = false;
                let is_full = meetings.requests.len() >= MAX_OPEN;
                let lost = if is_full { meetings.requests.drain().len() } else { 0 };
                lost + usize::from(meetings.requests.insert(fields.number()?, now).is_some())
            }
            _ => return self.depart(kind, fields, now),
        };
        self.lose_collectives(lost);
        Ok(())
    }

    fn depart(&mut self, kind: u8, mut fields: Fields, now: Begun) -> Step {
        let (operation, comms, meetings) = (fields.byte()?, &self.shared.comms, &mut self.meetings);
        let comm = match kind {
            RMA_COLLECTIVE_END => {
                comms.window(self.local.map(mapping::RMA_WIN, fields.ids::<2>()?[1]))
            }
            _ => comms.comm(self.local.map(mapping::COMM, fields.id()?)),
        };
        let (root, sent, received) = (fields.id()?, fields.number()?, fields.number()?);
        let begun = match kind {
            NON_BLOCKING_COLLECTIVE_COMPLETE => meetings.requests.remove(&fields.number()?),
            _ => meetings.begun[usize::from(kind == RMA_COLLECTIVE_END)].take(),
        };
        if begun.is_none() {
            self.notes.repair("collective with no beginning", 1);
        }
        let Begun { time, order, region } = begun.unwrap_or(now);
        let operations = &self.shared.catalogue.operations;
        let region =
            region.unwrap_or(operations[usize::from(operation).min(operations.len() - 1)].region);
        let root = if root == collective::ROOT_SELF {
            Some(self.place)
        } else {
            comm.peer(self.place, root)
        };
        let record = |out: &mut Vec<u8>| {
            out.numbers([
                self.place.track.0.into(),
                u64::from(region.0) << 1 | u64::from(operation == collective::BARRIER),
                root.map_or(0, |root| u64::from(root.process.0) + 1),
                sent,
                received,
                time,
                now.time - time,
            ]);
        };
        let process = u64::from(self.place.process.0);
        let row = comm.id.map_or(0, |id| u64::from(id.0) + 1);
        let owner = if comm.is_self() { process + 1 } else { 0 };
        if !meetings.is_counting {
            return Ok(meetings.timed.push([row, owner, process], order, record)?);
        }
        let count = meetings.counts.entry([row, owner]).or_default();
        *count += 1;
        Ok(meetings.numbered.push([row, owner, 0], *count - 1, record)?)
    }

    fn lose_collectives(&mut self, count: usize) {
        if count > 0 {
            self.notes.skip("collective that never ends", count as u64);
        }
    }

    pub(super) fn abandon_collectives(&mut self) -> Result<()> {
        let Meetings { is_counting, counts, begun, requests, .. } = &self.meetings;
        if !is_counting {
            let process = self.place.process.0.into();
            let counts =
                counts.iter().map(|(&[row, owner], &count)| ([row, owner, process], count));
            lock(&self.shared.gathered.collectives.counts).extend(counts);
        }
        self.lose_collectives(requests.len() + begun.iter().flatten().count());
        Ok(())
    }
}
