//! Assembles collectives: in one context, each process's k-th is the same instance.

use std::path::Path;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use weftline_model::{
    Arrival, CommunicatorId, Point, ProcessId, RegionId, Sync, SyncKind, TrackId,
};
use weftline_store::sort::{Input, Put, Sink, Sorter};
use weftline_store::{Result, TraceWriter};

use crate::{Placement, lock};

/// How many instances in a row make one group of the sorter, and so go to one rank of a communicator.
const BATCH: u64 = 64;

/// Within which collectives are numbered, such as a communicator.
pub type Context = [u64; 2];

/// One process's part in a collective.
#[derive(Clone, Copy)]
pub struct Member {
    /// Where, when and with how much data.
    pub arrival: Arrival,
    /// The call.
    pub region: RegionId,
    /// The root, if this member knows it.
    pub root: Option<ProcessId>,
    /// The kind of sync.
    pub kind: SyncKind,
}

impl Member {
    /// Adds it to the instance that has this number.
    #[inline]
    pub fn push(&self, [high, low]: Context, number: u64, sink: &mut Sink) -> Result<()> {
        sink.push([high, low, number / BATCH], number, |out| self.put(out))
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        let Arrival { track, arrived, left, sent, received } = self.arrival;
        let root = self.root.map_or(0, |root| u64::from(root.0) + 1) << 3 | self.kind as u64 & 7;
        out.numbers([track.0.into(), self.region.0.into(), root, sent, received, arrived]);
        out.difference(left, arrived);
    }

    #[inline]
    fn read(mut input: Input) -> Result<Self> {
        let [track, region, root, sent, received, arrived] = input.numbers()?;
        let (track, left) = (TrackId(track as u32), input.difference(arrived)?);
        Ok(Self {
            arrival: Arrival { track, arrived, left, sent, received },
            region: RegionId(region as u32),
            root: (root >> 3).checked_sub(1).map(|id| ProcessId(id as u32)),
            kind: SyncKind::from_code(root as u8 & 7),
        })
    }
}

/// Adds a sync for each instance.
pub fn write(
    members: Sorter,
    communicator: impl Fn(Context) -> Option<CommunicatorId>,
    writer: &mut TraceWriter,
    placement: &Placement,
) -> Result<()> {
    let (mut members, mut sync) = (members.finish()?, Sync::default());
    while let Some([high, low, _]) = members.next_group() {
        sync.communicator = communicator([high, low]);
        let mut read = || members.next(|number, input| Ok((number, Member::read(input)?)));
        let mut next = read()?;
        while let Some((instance, first)) = next {
            (sync.kind, sync.region, sync.root) = (first.kind, first.region, None);
            sync.members.clear();
            while let Some((_, member)) = next.filter(|(number, _)| *number == instance) {
                let Arrival { track, arrived, left, .. } = member.arrival;
                let (Point { track, time: arrived }, left) = (
                    placement.point(Point { track, time: arrived }),
                    placement.track(track).time(left),
                );
                sync.members.push(Arrival { track, arrived, left, ..member.arrival });
                sync.root = sync.root.or(member.root.map(|root| placement.process(root).id));
                next = read()?;
            }
            sync.members.sort_by_key(|member| member.track);
            writer.add_sync(&sync)?;
        }
    }
    Ok(())
}

/// Numbers the members of a source that does not, by the order in which each process began them.
pub struct Collectives {
    numbered: Sorter,
    /// By context and process, in the order of beginning.
    unordered: Sorter,
    /// How many a process had numbered before the first of those.
    counts: Mutex<FxHashMap<[u64; 3], u64>>,
}

/// One thread's way into [`Collectives`]. It holds locks, so its thread must not call into rayon.
pub struct CollectiveSink<'a> {
    /// Whether all of a process's members come through it in order, so that they need no sorting.
    pub is_in_order: bool,
    numbered: Sink<'a>,
    unordered: Sink<'a>,
    counts: FxHashMap<[u64; 3], u64>,
    shared_counts: &'a Mutex<FxHashMap<[u64; 3], u64>>,
}

impl CollectiveSink<'_> {
    /// The first word of `context` is the row of a communicator plus 1, or 0.
    #[inline(always)]
    pub fn push(
        &mut self,
        context: Context,
        process: ProcessId,
        order: u64,
        member: Member,
    ) -> Result<()> {
        let key = [context[0], context[1], process.0.into()];
        if !self.is_in_order {
            return self.unordered.push(key, order, |out| member.put(out));
        }
        let count = self.counts.entry(key).or_default();
        *count += 1;
        member.push(context, *count - 1, &mut self.numbered)
    }
}

impl Drop for CollectiveSink<'_> {
    fn drop(&mut self) {
        if !self.is_in_order && !self.counts.is_empty() {
            lock(self.shared_counts).extend(self.counts.drain());
        }
    }
}

impl Collectives {
    /// What does not fit in memory goes to `folder`.
    pub fn new(folder: &Path) -> Self {
        Self {
            numbered: Sorter::small(folder),
            unordered: Sorter::small(folder),
            counts: Mutex::default(),
        }
    }

    /// This thread's way in.
    pub fn sink(&self, is_in_order: bool) -> CollectiveSink<'_> {
        let (numbered, unordered) = (self.numbered.sink(), self.unordered.sink());
        let (counts, shared_counts) = (FxHashMap::default(), &self.counts);
        CollectiveSink { is_in_order, numbered, unordered, counts, shared_counts }
    }

    /// Adds a sync for each instance.
    pub fn write(self, writer: &mut TraceWriter, placement: &Placement) -> Result<()> {
        let (mut unordered, counts) = (self.unordered.finish()?, lock(&self.counts));
        while let Some(key @ [high, low, _]) = unordered.next_group() {
            let mut number = counts.get(&key).copied().unwrap_or(0);
            while let Some(member) = unordered.next(|_, input| Member::read(input))? {
                member.push([high, low], number, &mut self.numbered.sink())?;
                number += 1;
            }
        }
        let communicator =
            |[row, _]: Context| row.checked_sub(1).map(|id| CommunicatorId(id as u32));
        write(self.numbered, communicator, writer, placement)
    }
}
