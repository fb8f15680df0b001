//! A made-up trace, and the rows that it must give.

use std::collections::BTreeMap;

use proptest::prelude::*;
use weftline_analysis::Filter;
use weftline_model::*;
use weftline_store::{Trace, TraceWriter};
use weftline_tables::Table;

use crate::files::{Cell, Row};

/// Each has one thread, and the number of its row.
pub const PROCESSES: u32 = 3;
const NONE: Option<u64> = None;

/// Items follow one another in time.
#[derive(Clone, Debug)]
pub struct Plan {
    pub items: Vec<Item>,
}

/// A span. If it has a `tag`, it also has an instant, a task, a link, a sync and a counter's value.
#[derive(Clone, Debug, Default)]
pub struct Item {
    pub name: String,
    pub process: u32,
    pub gap: u64,
    pub length: u64,
    pub tag: Option<u64>,
    pub value: f64,
    pub matched: bool,
    pub message: bool,
}

pub fn any() -> impl Strategy<Value = Plan> {
    let value = prop_oneof![prop::num::f64::NORMAL, Just(f64::NEG_INFINITY), Just(-0.0)];
    let what = ("[=+@a\\-,;\"'é \t\r\n\0]{0,4}", 0..PROCESSES, 0..30u64, 1..30u64);
    let item = (what, prop::option::of(prop::num::u64::ANY), value, [prop::bool::ANY; 2]).prop_map(
        |((name, process, gap, length), tag, value, [matched, message])| Item {
            name,
            process,
            gap,
            length,
            tag,
            value,
            matched,
            message,
        },
    );
    prop::collection::vec(item, 0..40).prop_map(|items| Plan { items })
}

macro_rules! row {
    ($($key:ident: $value:expr),* $(; $rest:expr)?) => {
        Row::from_iter([$((stringify!($key).into(), Cell::from($value))),*].into_iter()$(.chain($rest))?)
    };
}

impl Plan {
    /// Each item with its number, its start and its end.
    fn timed(&self) -> impl Iterator<Item = (u64, &Item, Time, Time)> {
        (1..).zip(&self.items).scan(0, |now, (number, item)| {
            *now += item.gap + item.length;
            Some((number, item, *now - item.length, *now))
        })
    }

    fn end(&self) -> Time {
        self.timed().last().map_or(0, |(.., end)| end)
    }

    pub fn build(&self) -> Trace {
        let mut writer = TraceWriter::create(&std::env::temp_dir()).unwrap();
        let tables = &mut writer.definitions;
        tables.hosts.push(Host { name: "node".into(), ..Host::default() });
        for number in 0..PROCESSES {
            let (name, process, end) = ("app".into(), ProcessId(number), self.end());
            tables.processes.push(Process { number, name, pid: 70, ..Process::default() });
            tables.tracks.push(Track {
                process,
                end,
                name: "=t".into(),
                tid: 71,
                ..Track::default()
            });
        }
        let key = tables.keys.intern("text".into());
        let region = |item: &Item| Region {
            name: item.name.clone(),
            file: "a.c".into(),
            line: 7,
            ..Region::default()
        };
        let tags = Vec::from_iter(self.items.iter().map(|item| tables.tag(region(item), None)));
        for process in 0..PROCESSES {
            let mut track = writer.track(TrackId(process));
            let own = self.timed().zip(&tags).filter(|((_, item, ..), _)| item.process == process);
            for ((_, item, start, end), &tag) in own {
                track.set_task(item.tag.map(TaskId));
                track.enter(tag, start).unwrap();
                if item.tag.is_some() {
                    track.argument(Argument { key, value: Value::Text(item.name.clone()) });
                    track.instant(tag, start, &[]).unwrap();
                }
                track.leave(0, end).unwrap();
            }
            let written = track.finish(self.end()).unwrap();
            writer.add_track(written);
        }
        for ((number, item, start, end), tag) in self.timed().zip(tags) {
            if item.tag.is_some() {
                item.add_rest(&mut writer, number, tag, start, end).unwrap();
            }
        }
        Trace::open(writer.finish(Run::default()).unwrap().path()).unwrap()
    }

    pub fn expected(&self, table: Table, filter: &Filter) -> Vec<Row> {
        let (from, to) = (filter.start.unwrap_or(0), filter.end.unwrap_or(Time::MAX));
        let chosen =
            |process| filter.processes.as_ref().is_none_or(|runs| runs[0].contains(&process));
        let place = |process: u32| row!(process: u64::from(process), world: NONE, thread: u64::from(process));
        let (mut rows, mut totals) = (Vec::new(), BTreeMap::<_, [u64; 3]>::new());
        for (number, item, start, end) in self.timed() {
            let Item { ref name, process, tag, length, matched, .. } = *item;
            let (name, touches, begins) =
                (name.as_str(), start <= to && end >= from, (from..=to).contains(&start));
            let here = || row!(name: name, function: NONE, file: "a.c", line: 7; place(process));
            let (mine, peer) = (chosen(process), item.peer());
            let link_is_chosen =
                if matched { touches && (mine || chosen(peer)) } else { begins && mine };
            let json = serde_json::json!({ "text": name }).to_string();
            rows.push(match table {
                Table::Spans if mine && touches => row!(
                    category: "user", start_ns: start, end_ns: end, duration_ns: length, lane: 0,
                    finished: true, resumed: false, task: tag, arguments: tag.and(Some(&*json)), stack: NONE; here()
                ),
                Table::Profile if mine && touches => {
                    let [calls, time, longest] = totals.entry((process, name)).or_default();
                    *calls += u64::from(begins);
                    *time += end.min(to) - start.max(from);
                    *longest = (*longest).max(if end <= to { length } else { 0 });
                    continue;
                }
                _ if tag.is_none() => continue,
                Table::Instants if mine && begins => row!(time_ns: start, arguments: NONE; here()),
                Table::Tasks if mine && begins => row!(
                    id: number, parent: tag, depth: 2, scope: NONE, created_ns: start, start_ns: start + 3,
                    end_ns: matched.then_some(end + 3), completed: matched, runs: 1,
                    executing_ns: length, eligible_ns: 2, waiting_ns: 1; here()
                ),
                Table::Links | Table::Messages if link_is_chosen && (item.message || table == Table::Links) => row!(
                    kind: if item.message { "message" } else { "put" }, name: name,
                    from_process: u64::from(process), from_world: NONE, from_thread: u64::from(process),
                    from_time_ns: start, to_process: u64::from(peer), to_world: NONE,
                    to_thread: matched.then_some(u64::from(peer)), to_time_ns: matched.then_some(end),
                    bytes: tag.map(|tag| !tag), tag: tag, communicator: NONE, posted_ns: NONE, released_ns: start + 1,
                    matched: matched, ambiguous: false, from_task: number, to_task: NONE, resource: NONE
                ),
                Table::Collectives if mine && touches => row!(
                    kind: "barrier", name: name, communicator: NONE, root: u64::from(peer), scope: tag,
                    arrived_ns: start, left_ns: end, sent_bytes: 5, received_bytes: 6; place(process)
                ),
                Table::Counters if mine && begins => row!(
                    name: name, unit: "W", process: u64::from(process), world: NONE, time_ns: start, value: item.value
                ),
                _ => continue,
            });
        }
        totals.retain(|_, [calls, time, _]| *calls + *time > 0);
        rows.extend(totals.into_iter().map(|((process, name), [calls, time, longest])| {
            row!(
                name: name, category: "user", waits: false, calls: calls, inclusive_ns: time,
                exclusive_ns: time, longest_ns: longest; place(process)
            )
        }));
        let threads = (0..PROCESSES).filter(|&process| table == Table::Threads && chosen(process));
        rows.extend(threads.map(|process| {
            row!(
                name: "=t", kind: "thread", tid: 71, start_ns: 0, end_ns: self.end(),
                process_name: "app", pid: 70, host: "node"; place(process)
            )
        }));
        rows
    }
}

impl Item {
    fn peer(&self) -> u32 {
        (self.process + 1) % PROCESSES
    }

    fn add_rest(
        &self,
        writer: &mut TraceWriter,
        number: u64,
        tag: weftline_store::Tag,
        start: Time,
        end: Time,
    ) -> weftline_store::Result<()> {
        let (track, peer) = (TrackId(self.process), ProcessId(self.peer()));
        writer.add_task(&Task {
            id: TaskId(number),
            parent: self.tag.map(TaskId),
            depth: 2,
            label: tag.label,
            created: Point { track, time: start },
            runs: vec![TaskRun { track, eligible: start + 1, start: start + 3, end: end + 3 }],
            completed: self.matched,
            ..Task::default()
        })?;
        writer.add_link(&Link {
            kind: if self.message { LinkKind::Message } else { LinkKind::Put },
            from: Some(Point { track, time: start }),
            to: self.matched.then_some(Point { track: TrackId(peer.0), time: end }),
            peer: (!self.matched).then_some(peer),
            bytes: !self.tag.unwrap_or(0),
            tag: self.tag,
            region: Some(tag.region),
            released: Some(start + 1),
            from_task: Some(TaskId(number)),
            ..Link::default()
        })?;
        writer.add_sync(&Sync {
            kind: SyncKind::Barrier,
            region: tag.region,
            root: Some(peer),
            scope: self.tag,
            members: vec![Arrival { track, arrived: start, left: end, sent: 5, received: 6 }],
            communicator: None,
        })?;
        let (name, process) = (self.name.clone(), ProcessId(self.process));
        let counter = Counter { name, unit: "W".into(), process };
        writer.add_counter(counter, [Ok((start, self.value))].into_iter())
    }
}
