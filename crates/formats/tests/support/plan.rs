//! Random traces for round trips, written by the store alone.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use weftline_model::{
    Argument, Communicator, CommunicatorId, Counter, Host, Link, Point, Process, ProcessId, Region,
    Run, Time, Track, TrackId, Value,
};
use weftline_store::{Trace, TraceWriter};

/// Names that mean something in one format or another.
pub const NAMES: [&str; 10] = [
    "main",
    "solve",
    "MPI_Send",
    "=1+1",
    "say \"hi\", \\ twice",
    "a => b",
    "line\nbreak\ttab",
    "<b>Größe</b> 速度 🦀",
    "std::vector<int>::at(unsigned long) const",
    " padded ",
];

type Values = std::collections::BTreeMap<&'static str, Value>;

#[derive(Clone, Debug)]
pub enum Step {
    Enter(&'static str, Values),
    /// Leaves the latest open span, or where spans may overlap, the one that this picks.
    Leave(Option<Index>),
    Instant(&'static str, Values),
}

/// Each thread is in a span "thread" from time 0 to the trace's end.
#[derive(Clone, Debug)]
pub struct Plan {
    /// For each rank and each of its threads, steps after pauses.
    pub ranks: Vec<Vec<Vec<(Time, Step)>>>,
    /// Each has two threads, a pause since the last message, a delay, bytes and a tag.
    pub messages: Vec<([Index; 2], Time, Time, u64, u64)>,
    /// Each has a rank, and values after pauses. Their names are the last of `NAMES`.
    pub counters: Vec<(Index, Vec<(Time, f64)>)>,
}

fn values() -> impl Strategy<Value = Values> {
    let value = prop_oneof![
        any::<i64>().prop_map(Value::Int),
        any::<u64>().prop_map(Value::Uint),
        (-1e9..1e9).prop_map(Value::Float),
        select(&NAMES[..]).prop_map(|name| Value::Text(name.into())),
    ];
    btree_map(select(&["size", "x y", "=é\""][..]), value, 0..3)
}

/// With `overlaps`, spans need not nest.
pub fn plans(overlaps: bool) -> impl Strategy<Value = Plan> {
    let pause = || prop_oneof![2 => Just(0), 5 => 1..5000u64, 1 => 1..5_000_000_000u64];
    let named = || (select(&NAMES[..]), values());
    let step = prop_oneof![
        4 => named().prop_map(|(name, values)| Step::Enter(name, values)),
        4 => any::<Option<Index>>().prop_map(move |pick| Step::Leave(pick.filter(|_| overlaps))),
        1 => named().prop_map(|(name, values)| Step::Instant(name, values)),
    ];
    let ranks = vec(vec(vec((pause(), step), 0..40), 1..3), 1..4);
    let messages =
        vec((any::<[Index; 2]>(), 1..5000u64, 1..5000u64, 0..1u64 << 40, 0..3u64), 0..12);
    let counters = vec((any::<Index>(), vec((1..5000u64, -1e12..1e12), 1..9)), 0..3);
    (ranks, messages, counters).prop_map(|(ranks, messages, counters)| Plan {
        ranks,
        messages,
        counters,
    })
}

impl Plan {
    pub fn trace(&self) -> Trace {
        let mut writer = TraceWriter::create(&std::env::temp_dir()).unwrap();
        let lengths =
            self.ranks.iter().flatten().map(|steps| steps.iter().map(|it| it.0).sum::<u64>());
        let end = lengths.max().unwrap() + 200_000;
        let tables = &mut writer.definitions;
        tables.hosts.push(Host { name: "node".into(), ..Host::default() });
        let group = tables.groups.intern((0..self.ranks.len() as i32).collect());
        tables.communicators.push(Communicator {
            name: "MPI_COMM_WORLD".into(),
            group,
            ..Communicator::default()
        });
        for (number, threads) in (0..).zip(&self.ranks) {
            let (name, pid) = ("app".into(), 100 + number);
            tables.processes.push(Process {
                number,
                world: Some(0),
                name,
                pid,
                complete: true,
                ..Process::default()
            });
            for thread in 0..threads.len() as u32 {
                let (name, tid) = (format!("thread {thread}"), 1000 + 10 * number + thread);
                tables.tracks.push(Track {
                    process: ProcessId(number),
                    name,
                    tid,
                    end,
                    ..Track::default()
                });
            }
        }
        for (track, steps) in (0..).map(TrackId).zip(self.ranks.iter().flatten()) {
            write_track(&mut writer, track, steps, end);
        }

        let (tracks, mut sent, mut received) = (writer.definitions.tracks.len(), 0, 0);
        for &(ends, pause, delay, bytes, tag) in &self.messages {
            // No message overtakes another.
            sent += pause;
            received = (received + 1).max(sent + delay);
            let point =
                |pick: Index, time| Some(Point { track: TrackId(pick.index(tracks) as u32), time });
            let (from, to) = (point(ends[0], sent), point(ends[1], received));
            let (tag, communicator) = (Some(tag), Some(CommunicatorId(0)));
            writer
                .add_link(&Link { from, to, bytes, tag, communicator, ..Link::default() })
                .unwrap();
        }
        for (name, (rank, values)) in NAMES.iter().rev().zip(&self.counters) {
            let process = ProcessId(rank.index(self.ranks.len()) as u32);
            let values = values.iter().scan(0, |now, &(pause, value)| {
                *now += pause;
                Some(Ok((*now, value)))
            });
            let counter = Counter { name: (*name).into(), unit: String::new(), process };
            writer.add_counter(counter, values).unwrap();
        }
        Trace::open(writer.finish(Run { complete: true, ..Run::default() }).unwrap().path())
            .unwrap()
    }
}

fn write_track(writer: &mut TraceWriter, id: TrackId, steps: &[(Time, Step)], end: Time) {
    let tables = &mut writer.definitions;
    let mut define = |name: &str, values: &Values| {
        let tag = tables.tag(Region { name: name.into(), ..Region::default() }, None);
        let argument = |(key, value): (&&str, &Value)| Argument {
            key: tables.keys.intern((*key).to_owned()),
            value: value.clone(),
        };
        (tag, values.iter().map(argument).collect::<Vec<_>>())
    };
    let outermost = define("thread", &Values::new()).0;
    let defined = steps.iter().map(|(_, step)| match step {
        Step::Enter(name, values) | Step::Instant(name, values) => define(name, values),
        Step::Leave(_) => Default::default(),
    });
    let defined: Vec<_> = defined.collect();

    let (mut track, mut now) = (writer.track(id), 0);
    track.enter(outermost, 0).unwrap();
    for ((pause, step), (tag, arguments)) in steps.iter().zip(defined) {
        now += pause;
        match (step, track.depth() - 1) {
            (Step::Enter(..), _) => {
                track.enter(tag, now).unwrap();
                arguments.into_iter().for_each(|argument| assert!(track.argument(argument)));
            }
            (Step::Instant(..), _) => track.instant(tag, now, &arguments).unwrap(),
            (Step::Leave(_), 0) => {}
            (Step::Leave(pick), open) => {
                track.leave(pick.map_or(open, |pick| 1 + pick.index(open)), now).unwrap();
            }
        }
    }
    while track.depth() > 0 {
        track.leave(track.depth() - 1, end).unwrap();
    }
    let written = track.finish(end).unwrap();
    writer.add_track(written);
}
