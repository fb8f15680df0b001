//! Joins each kernel or copy to its launch, and to what NCCL has told of that.

use std::path::Path;

use weftline_build::collectives::Member;
use weftline_build::link_coding;
use weftline_build::messages::{Channel, End, EndKind, FINE_BITS};
use weftline_model::{Arrival, Link, LinkKind, Point, ProcessId, Region, SyncKind, Time, TrackId};
use weftline_spool::record::{DeviceCollective, DeviceMessage, DeviceWork, Record, Ticks};
use weftline_spool::stream::Visitor;
use weftline_spool::wire::Encode;
use weftline_store::sort::{Input, Put, Sink, Sorter};
use weftline_store::{Definitions, Error, Result};

use super::streams::{Range, Work, is_range};
use crate::catalogue::{Catalogue, Recorded};
use crate::gather::Gathered;
use crate::matching::DEVICE_MESSAGES;
use crate::timebase::Cursor;

/// Only so many of the ranges around a launch are shown on its stream, the outermost.
const MAX_RANGES: usize = 8;

// The order of the records that share a correlation id.
const LAUNCH: u64 = 0;
const TOLD: u64 = 1;
const WORK: u64 = 2;

/// Sorts one thread's records about devices.
struct Collector<'a> {
    track: TrackId,
    process: &'a Recorded<'a>,
    regions: &'a [Region],
    sink: Sink<'a>,
    /// When its latest span began, which at a launch is that call.
    entered: Ticks,
    ranges: Vec<Range>,
}

impl Collector<'_> {
    fn push(&mut self, correlation: u32, part: u64, put: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.sink.push([0; 3], u64::from(correlation) << 2 | part, put)
    }

    fn pass_on(&mut self, correlation: u32, part: u64, record: &impl Encode) -> Result<()> {
        self.push(correlation, part, |out| {
            let start = out.len();
            out.resize(start + record.size(), 0);
            record.encode(&mut out[start..]);
        })
    }
}

impl Visitor for Collector<'_> {
    type Error = Error;

    fn enter(&mut self, label: u32, time: Ticks) -> Result<()> {
        self.entered = time;
        let is_range = is_range(&self.regions[self.process.tag(label).region.index()]);
        self.ranges.extend(is_range.then_some(Range { label, began: time }));
        Ok(())
    }

    fn leave(&mut self, label: u32, _: Ticks) -> Result<()> {
        self.ranges.iter().rposition(|it| it.label == label).map(|at| self.ranges.remove(at));
        Ok(())
    }

    fn record(&mut self, record: &Record) -> Result<()> {
        match record {
            Record::Launched(launch) => {
                let (head, ranges) =
                    ([self.track.0.into(), self.entered], std::mem::take(&mut self.ranges));
                self.push(launch.correlation, LAUNCH, |out| {
                    out.numbers(head);
                    Range::put_all(&ranges[..ranges.len().min(MAX_RANGES)], out);
                })?;
                self.ranges = ranges;
                Ok(())
            }
            Record::DeviceCollective(told) => self.pass_on(told.correlation, TOLD, told),
            Record::DeviceMessage(told) => self.pass_on(told.correlation, TOLD, told),
            Record::DeviceWork(work) => self.pass_on(work.correlation, WORK, work),
            _ => Ok(()),
        }
    }

    fn hole(&mut self) -> Result<()> {
        self.ranges.clear();
        Ok(())
    }
}

/// What is known of one correlation id before its work comes.
#[derive(Default)]
struct Launch {
    call: Option<Point>,
    ranges: Vec<Range>,
    /// A kernel may do several at once, and the first then stands for all.
    collective: Option<DeviceCollective>,
    messages: Vec<DeviceMessage>,
}

/// Returns the work by its stream's number and its start.
pub fn join(
    id: ProcessId,
    catalogue: &Catalogue,
    definitions: &Definitions,
    gathered: &Gathered,
    folder: &Path,
) -> Result<Sorter> {
    let (process, by_id, by_start) =
        (&catalogue.processes[id.index()], Sorter::small(folder), Sorter::small(folder));
    for &track in process.tracks.values() {
        let (regions, sink) = (definitions.regions(), by_id.sink());
        let mut collector =
            Collector { track, process, regions, sink, entered: 0, ranges: Vec::new() };
        catalogue.threads[track.index()].stream.read(&|_| (), &mut collector)?;
    }
    let clock = catalogue.timebases[process.host.index()].cursor();
    let mut joiner = Joiner {
        process,
        clock,
        sinks: gathered.sinks(),
        works: by_start.sink(),
        launch: Launch::default(),
    };
    let (mut records, mut current) = (by_id.finish()?, u64::MAX);
    while records.next_group().is_some() {
        records.take(u64::MAX, |order, input| {
            if std::mem::replace(&mut current, order >> 2) != order >> 2 {
                joiner.launch = Launch::default();
            }
            joiner.add(order % 4, input)
        })?;
    }
    drop(joiner);
    Ok(by_start)
}

struct Joiner<'a> {
    process: &'a Recorded<'a>,
    clock: Cursor<'a>,
    sinks: Gathered<Sink<'a>>,
    works: Sink<'a>,
    launch: Launch,
}

impl Joiner<'_> {
    fn add(&mut self, part: u64, mut input: Input) -> Result<()> {
        if part == LAUNCH {
            let [track, ticks] = input.numbers()?;
            self.launch.call =
                Some(Point { track: TrackId(track as u32), time: self.clock.time(ticks) });
            self.launch.ranges = Range::take_all(&mut input)?;
            return Ok(());
        }
        match Record::parse(input.0) {
            Some(Record::DeviceCollective(told)) => {
                self.launch
                    .collective
                    .get_or_insert(DeviceCollective { bytes: 0, ..told })
                    .bytes += told.bytes;
            }
            Some(Record::DeviceMessage(told)) => self.launch.messages.push(told),
            Some(Record::DeviceWork(work)) => return self.add_work(&work),
            _ => {}
        }
        Ok(())
    }

    fn add_work(&mut self, work: &DeviceWork) -> Result<()> {
        let Some(track) = self.process.device_streams.get(&work.stream).map(|it| it.own) else {
            return Ok(());
        };
        // The device's clock may be a little behind.
        let start = self.clock.time_of_monotonic(work.start);
        let start = start.max(self.launch.call.map_or(0, |it| it.time));
        let end = start.saturating_add(work.length);
        if let from @ Some(_) = self.launch.call {
            let to = Some(Point { track, time: start });
            let link = Link { kind: LinkKind::Launch, from, to, ..Link::default() };
            let first = link.interval().0;
            self.sinks
                .links
                .push([track.0.into(), 0, 0], first, |out| link_coding::put(&link, first, out))?;
        }
        self.add_communication(track, work.label, [start, end])?;
        let (label, bytes, ranges) = (work.label, work.bytes, &self.launch.ranges);
        self.works.push([work.stream.into(), 0, 0], start, |out| {
            Work::put(label, end - start, bytes, ranges, out)
        })
    }

    /// A message leaves when its sender's kernel begins, and has come when its receiver's ends.
    fn add_communication(
        &mut self,
        track: TrackId,
        label: u32,
        [start, end]: [Time; 2],
    ) -> Result<()> {
        if let Some(DeviceCollective { series, sequence, bytes, .. }) =
            self.launch.collective.take()
        {
            let arrival =
                Arrival { track, arrived: start, left: end, sent: bytes, received: bytes };
            let (region, kind) = (self.process.tag(label).region, SyncKind::Collective);
            let context = [DEVICE_MESSAGES.into(), series];
            Member { arrival, region, root: None, kind }.push(
                context,
                sequence,
                &mut self.sinks.members,
            )?;
        }
        for (turn, message) in (0..).zip(self.launch.messages.drain(..)) {
            let DeviceMessage { communicator: context, from, to, received, bytes, .. } = message;
            let (time, sink) = match received {
                true => (end, &mut self.sinks.effects),
                false => (start, &mut self.sinks.causes),
            };
            let (kind, place) = (EndKind::Recorded, (start << FINE_BITS) + turn);
            End { kind, place, posted_until: end, time, bytes, track, poster: 0 }
                .push(Channel { world: DEVICE_MESSAGES, context, from, to, tag: -1 }, sink)?;
        }
        Ok(())
    }
}
