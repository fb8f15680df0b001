//! Turns running statistics, and what the drainer measured from outside, into the trace's tables.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use weftline_model::{CounterStatistics, LabelId, LinkKind, Misuse, ProcessId, RegionId, TrackId};
use weftline_spool::marks::{ACCUMULATORS, GAUGES};
use weftline_spool::perf;
use weftline_spool::record::{PoolAccumulator, Record, SpanAccumulator, ThreadAccumulator};
use weftline_spool::stream::Visitor;

use super::catalogue::{Catalogue, Recorded};
use super::gather::{Gathered, push_reading};
use super::pools;
use super::timebase::Timebase;
use weftline_store::sort::Sorter;
use weftline_store::{
    Error, Meter, Profile, RegionTotals, Result, TaskEdge, TaskTotals, TraceWriter, Traffic,
};

/// Adds all processes' accumulators, once their tracks have their times.
pub fn write(
    catalogue: &Catalogue,
    gathered: &mut Gathered,
    writer: &mut TraceWriter,
    misuse: &mut Misuse,
) -> Result<()> {
    let mut threads = (0..).map(TrackId).zip(&catalogue.threads).peekable();
    for (id, process) in (0..).map(ProcessId).zip(&catalogue.processes) {
        let timebase = &catalogue.timebases[process.host.index()];
        let readings = &mut gathered.readings;
        let mut reader = Reader { id, process, timebase, readings, sums: Sums::default() };
        if let Some(stream) = process.source.streams.get(&GAUGES) {
            stream.read(&|_| (), &mut reader)?;
        }
        while let Some((track, thread)) = threads.next_if(|(_, thread)| thread.process == id) {
            if let Some(stream) = process.source.streams.get(&(thread.number | ACCUMULATORS)) {
                stream.read(&|_| (), &mut reader)?;
                reader.end_thread(track, thread.number, writer, misuse);
            }
        }
        reader.end_process(catalogue, writer, misuse);
    }
    Ok(())
}

struct Reader<'a> {
    id: ProcessId,
    process: &'a Recorded<'a>,
    timebase: &'a Timebase,
    readings: &'a mut Sorter,
    sums: Sums,
}

#[derive(Default)]
struct Sums {
    /// The current thread's. One that records in a late destructor has several.
    threads: Vec<ThreadAccumulator>,
    spans: Vec<SpanAccumulator>,
    /// The current thread's.
    pools: Vec<PoolAccumulator>,
    /// Those of the threads before it, by stream and pool. A worker comes after its primary thread.
    team_ends: FxHashMap<(u64, u64), PoolAccumulator>,
    max_depth: u32,
    tasks: BTreeMap<LabelId, TaskTotals>,
    edges: BTreeMap<(LinkKind, LabelId, LabelId), u64>,
    counters: BTreeMap<u32, CounterStatistics>,
    messages: FxHashMap<i32, Traffic>,
    meters: BTreeMap<(RegionId, &'static str), u64>,
}

impl Visitor for Reader<'_> {
    type Error = Error;

    fn record(&mut self, record: &Record) -> Result<()> {
        let (sums, tag) = (&mut self.sums, |number: u64| self.process.tag(number as u32));
        match *record {
            Record::Count(count) => {
                let (time, value) =
                    (self.timebase.cursor().time(count.time), f64::from_bits(count.bits));
                push_reading(self.id, count.key, time, value, &mut self.readings.sink())?;
            }
            Record::MeterAccumulator(accumulator) => {
                if let Some(event) = perf::EVENTS.get(accumulator.event as usize) {
                    *sums.meters.entry((tag(accumulator.label).region, event.name)).or_default() +=
                        accumulator.value;
                }
            }
            // A trace has the events themselves.
            _ if !self.process.is_profile() => {}
            Record::ThreadAccumulator(accumulator) => sums.threads.push(accumulator),
            Record::PoolAccumulator(accumulator) => sums.pools.push(accumulator),
            Record::SpanAccumulator(accumulator) => sums.spans.push(accumulator),
            Record::TaskAccumulator(accumulator) => {
                let totals = sums.tasks.entry(tag(accumulator.label).label).or_default();
                let [executing, queued] =
                    [accumulator.executing, accumulator.queued].map(|t| self.timebase.length(t));
                let (completed, yields) = (accumulator.completed, accumulator.yields);
                totals.add(TaskTotals {
                    completed,
                    yields,
                    executing,
                    queued,
                    ..TaskTotals::default()
                });
                totals.count = totals.count.wrapping_add(accumulator.created);
            }
            Record::EdgeAccumulator(accumulator) => {
                let (from, to) = (tag(accumulator.from).label, tag(accumulator.to).label);
                let count = sums
                    .edges
                    .entry((LinkKind::from_code(accumulator.kind as u8), from, to))
                    .or_default();
                *count = count.wrapping_add(accumulator.count);
            }
            Record::CountAccumulator(accumulator) => {
                sums.counters
                    .entry(accumulator.key as u32)
                    .or_default()
                    .add(accumulator.statistics());
            }
            Record::MessageAccumulator(accumulator) => {
                let traffic = sums.messages.entry(accumulator.peer as i32).or_default();
                (traffic.count, traffic.bytes) =
                    (traffic.count + accumulator.count, traffic.bytes + accumulator.bytes);
            }
            _ => {}
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Spans that are still open last until the thread's end, or that of a worker's last region.
    fn end_thread(
        &mut self,
        id: TrackId,
        stream: u32,
        writer: &mut TraceWriter,
        misuse: &mut Misuse,
    ) {
        let Some(&last) = self.sums.threads.last() else { return };
        let (track, mut clock) =
            (&mut writer.definitions.tracks[id.index()], self.timebase.cursor());
        let mut profile = Profile::default();
        for accumulator in self.sums.threads.drain(..) {
            profile.events += accumulator.events;
            track.end = track.end.max(clock.time(accumulator.now));
            track.runs_tasks |= accumulator.in_team != 0 || accumulator.ran != 0;
            self.sums.max_depth = self.sums.max_depth.max(accumulator.max_depth as u32);
            misuse.unknown += accumulator.unknown;
            misuse.unmatched += accumulator.unmatched;
        }
        let own = self.sums.pools.drain(..).map(|ends| ((stream.into(), ends.pool), ends));
        self.sums.team_ends.extend(own);
        let ends = self.sums.team_ends.get(&(last.primary, last.pool));
        let released = ends.and_then(|it| pools::release(it, clock.time(last.now), self.timebase));
        track.runs_tasks |= released.is_some();
        let end = released.unwrap_or(track.end);
        for accumulator in self.sums.spans.drain(..) {
            let mut since =
                |open: bool, ticks| u64::from(open) * end.saturating_sub(clock.time(ticks));
            let unfinished = since(accumulator.open > 0, accumulator.since);
            let totals = RegionTotals {
                calls: accumulator.calls,
                instants: accumulator.instants,
                inclusive: self.timebase.length(accumulator.inclusive) + unfinished,
                exclusive: self.timebase.length(accumulator.exclusive)
                    + since(accumulator.open > 0 && last.top == accumulator.label + 1, last.now),
                longest: self.timebase.length(accumulator.longest).max(unfinished),
            };
            profile
                .regions
                .entry(self.process.tag(accumulator.label as u32).region)
                .or_default()
                .add(totals);
        }
        writer.add_profile(id, profile);
    }

    /// Counts that wrapped are negative where accumulators were lost, and are left out.
    fn end_process(self, catalogue: &Catalogue, writer: &mut TraceWriter, misuse: &mut Misuse) {
        let (process, sums, positive) = (self.id, self.sums, |count: u64| count as i64 > 0);
        for (label, totals) in sums.tasks.into_iter().filter(|(_, totals)| positive(totals.count)) {
            misuse.unended += totals.count.saturating_sub(totals.completed);
            writer.add_task_totals(
                process,
                label,
                TaskTotals { max_depth: sums.max_depth, ..totals },
            );
        }
        for ((kind, from, to), count) in sums.edges.into_iter().filter(|edge| positive(edge.1)) {
            writer.add_task_edge(TaskEdge { process, kind, from, to, count });
        }
        for (key, statistics) in sums.counters {
            writer.add_counter_statistics(
                catalogue.counter(process, key, &writer.definitions),
                statistics,
            );
        }
        for (peer, traffic) in sums.messages {
            if let Some(&from) = catalogue.ranks.get(&(self.process.place().0, peer)) {
                writer.add_traffic(from, process, traffic);
            }
        }
        for ((region, event), value) in sums.meters {
            writer.add_meter(Meter { process, region, event: event.to_owned(), value });
        }
    }
}
