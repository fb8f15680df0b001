//! Random traces, each with the plain lists that it was written from.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use weftline_model::*;
use weftline_store::{Event, Interval, Trace, TraceWriter};

/// Two regions share a name, and the last is rare.
pub const NAMES: [&str; 6] = ["a", "b", "c", "a", "d", "rare"];
/// The tracks that have events. Each is a process.
pub const BUSY: u32 = 3;

pub struct Case {
    pub trace: Trace,
    /// Spans, in the order that they began on each track, and instants.
    pub spans: Vec<Event>,
    /// Track, start, end and the open regions, for all of each track's time.
    pub slices: Vec<(TrackId, Time, Time, Vec<RegionId>)>,
    /// The path and the time of each call.
    pub calls: Vec<(Vec<RegionId>, Time)>,
    pub links: Vec<Link>,
    pub tasks: Vec<Task>,
    pub values: Vec<(Time, f64)>,
    pub end: Time,
}

/// With few tracks an index covers 64 leaves, and with many 8.
pub static CASES: LazyLock<[Case; 2]> = LazyLock::new(|| [case(BUSY, 150_000), case(200, 30_000)]);

/// A case, and an interval of any length in it.
pub fn ranges() -> impl Strategy<Value = (usize, Interval)> {
    (0..2usize, 0.0..1.0f64, prop_oneof![0.3..1.0f64, 0.0..0.02, Just(2.0)]).prop_map(
        |(case, place, share)| {
            let end = CASES[case].end as f64;
            let start = (place * end * (1.0 - share)).max(0.0) as Time;
            (case, start..=start + (share * end) as Time)
        },
    )
}

fn any_size(random: &mut TestRng, bits: u32) -> u64 {
    let most = 1 << random.random_range(0..bits);
    random.random_range(0..most)
}

fn case(tracks: u32, steps: usize) -> Case {
    let random = &mut TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut writer = TraceWriter::create(&std::env::temp_dir()).unwrap();
    let tables = &mut writer.definitions;
    tables.hosts.push(Host::default());
    for number in 0..tracks {
        tables.processes.push(Process { number, ..Process::default() });
        let kind = if number == 1 { TrackKind::Worker } else { TrackKind::Thread };
        tables.tracks.push(Track { process: ProcessId(number), kind, ..Track::default() });
    }
    let group = tables.groups.intern([0].into_iter().collect());
    tables.communicators = vec![Communicator { group, ..Communicator::default() }; 2];
    let region =
        |(line, name): (u32, &str)| Region { name: name.into(), line, ..Region::default() };
    let tags: Vec<_> = (0..).zip(NAMES).map(|it| tables.tag(region(it), None)).collect();

    let (mut spans, mut slices, mut calls, mut end) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for track in (0..BUSY).map(TrackId) {
        let (mut out, mut now) = (writer.track(track), 0);
        // Each open span's place among all, its lane and its region.
        let mut open: Vec<(usize, u32, RegionId)> = Vec::new();
        for step in (0..steps).rev() {
            let (start, path) = (now, Vec::from_iter(open.iter().map(|it| it.2)));
            now += any_size(random, if random.clone().random_ratio(1, 3000) { 20 } else { 10 });
            slices.push((track, start, now, path.clone()));
            let tag =
                tags[if random.random_ratio(1, 5000) { 5 } else { random.random_range(0..5) }];
            let span = |lane| Event::Span { track, lane, region: tag.region, start: now, end: now };
            if random.random_ratio(1, 40) && step > 9 {
                out.instant(tag, now, &[]).unwrap();
                spans.push(span(None));
            } else if open.len() < random.random_range(1..3) && step > 9 {
                let lane = (0..).find(|lane| open.iter().all(|it| it.1 != *lane)).unwrap();
                out.enter(tag, now).unwrap();
                open.push((spans.len(), lane, tag.region));
                spans.push(span(Some(lane)));
                calls.push(([path, vec![tag.region]].concat(), now));
            } else if !open.is_empty() {
                // Some overlap without nesting.
                let index = if random.random_ratio(1, 30) { 0 } else { open.len() - 1 };
                out.leave(index, now).unwrap();
                let Event::Span { end, .. } = &mut spans[open.remove(index).0] else { panic!() };
                *end = now;
            }
        }
        let written = out.finish(now).unwrap();
        writer.add_track(written);
        writer.definitions.tracks[track.index()].end = now;
        end = end.max(now);
    }

    let point =
        |random: &mut TestRng, time| Point { track: TrackId(random.random_range(0..BUSY)), time };
    let links = Vec::from_iter((0..steps / 3).map(|_| {
        let time = random.random_range(1000..end);
        // A few arrive before they are sent, lack an end, or are no messages.
        let arrival = time + any_size(random, 22) - 3;
        Link {
            kind: if random.random_ratio(1, 20) { LinkKind::Put } else { LinkKind::Message },
            from: Some(point(random, time)),
            to: Some(point(random, arrival)).filter(|_| random.random_ratio(49, 50)),
            bytes: [0, 8, 1000, 1500][random.random_range(0..4)] * random.random_range(9..11) / 10,
            tag: Some(if random.random_ratio(1, 3000) { 2 } else { random.random_range(0..2) }),
            communicator: Some(CommunicatorId(random.random_ratio(1, 500).into())),
            ..Link::default()
        }
    }));
    links.iter().for_each(|link| writer.add_link(link).unwrap());

    let tasks = Vec::from_iter((1..3000).map(|id| {
        let mut now = random.random_range(0..end);
        let created = point(random, now);
        let runs = Vec::from_iter((0..random.random_range(0..3)).map(|_| {
            let [eligible, start, end] = [(); 3].map(|()| {
                now += any_size(random, 18);
                now
            });
            TaskRun { track: created.track, eligible, start, end }
        }));
        Task {
            id: TaskId(id),
            label: tags[id as usize % 5].label,
            created,
            runs,
            ..Task::default()
        }
    }));
    tasks.iter().for_each(|task| writer.add_task(task).unwrap());
    let values = Vec::from_iter(
        (0..end).step_by(end as usize / 20_000).map(|time| (time, random.random_range(-9.0..99.0))),
    );
    writer.add_counter(Counter::default(), values.iter().copied().map(Ok)).unwrap();

    let trace = Trace::open(writer.finish(Run::default()).unwrap().path()).unwrap();
    Case { trace, spans, slices, calls, links, tasks, values, end }
}
