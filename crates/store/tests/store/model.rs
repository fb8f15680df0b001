//! One of everything in the model, and the frozen file that holds it in each released format.

use weftline_model::*;
use weftline_store::{ALL_TIME, Activity, FORMAT_VERSION, Trace, TraceWriter};

use crate::{bytes, collect, open, writer};

/// The second host's clock is this far behind.
const BEHIND: Time = 1000;
const TRACKS: [TrackId; 2] = [TrackId(0), TrackId(1)];

fn solve() -> Region {
    Region {
        variable: String::new(),
        name: "solve <T> = \"é\"".into(),
        category: Category::Runtime,
        waits: true,
        role: Role::Join,
        colour: Some(0x12_34_56),
        class: "Grid".into(),
        file: "grid.cpp".into(),
        line: 12,
        node: None,
    }
}

fn site() -> Site {
    Site {
        function: "main".into(),
        file: "main.c".into(),
        line: 7,
        module: "app".into(),
        address: 0x1234,
        ..Site::default()
    }
}

fn arguments() -> Vec<Argument> {
    let values = [
        Value::Int(i64::MIN),
        Value::Uint(u64::MAX),
        Value::Float(-0.25),
        Value::Text("naïve".into()),
    ];
    (0..).zip(values).map(|(key, value)| Argument { key: KeyId(key), value }).collect()
}

// Each of these takes what the second host's times are moved by.

fn link(shift: Time) -> Link {
    Link {
        kind: LinkKind::Message,
        from: Some(Point { track: TRACKS[0], time: 15 }),
        to: Some(Point { track: TRACKS[1], time: 30 + shift }),
        peer: Some(ProcessId(1)),
        bytes: 1 << 40,
        tag: Some(99),
        communicator: Some(CommunicatorId(0)),
        region: Some(RegionId(0)),
        posted: Some(5 + shift),
        released: Some(18),
        resource: None,
        from_task: Some(TaskId(3)),
        to_task: Some(TaskId(u64::MAX)),
        ambiguous: true,
    }
}

fn sync(shift: Time) -> Sync {
    let member =
        |track, start| Arrival { track, arrived: start, left: start + 9, sent: 8, received: 16 };
    Sync {
        kind: SyncKind::Finish,
        region: RegionId(0),
        communicator: Some(CommunicatorId(0)),
        root: Some(ProcessId(1)),
        scope: Some(77),
        members: vec![member(TRACKS[0], 11), member(TRACKS[1], 2 + shift)],
    }
}

fn task(shift: Time) -> Task {
    let run = |track, time| TaskRun { track, eligible: time, start: time + 1, end: time + 3 };
    Task {
        id: TaskId(3),
        parent: Some(TaskId(u64::MAX)),
        label: LabelId(0),
        scope: Some(77),
        created: Point { track: TRACKS[0], time: 4 },
        runs: vec![run(TRACKS[0], 9), run(TRACKS[1], 20 + shift)],
        completed: true,
        depth: 1,
        finished: None,
    }
}

fn sample(shift: Time) -> Sample {
    Sample {
        track: TRACKS[1],
        time: 21 + shift,
        stack: StackId(1),
        task: Some(TaskId(3)),
        weight: 1000,
    }
}

fn counter() -> Counter {
    Counter { name: "power".into(), unit: "W".into(), process: ProcessId(1) }
}

pub fn everything() -> TraceWriter {
    let mut writer = writer(&[0, BEHIND]);
    let tables = &mut writer.definitions;
    tables.tracks[1] = Track {
        process: ProcessId(1),
        name: "worker".into(),
        tid: 5,
        kind: TrackKind::Worker,
        start: 1,
        end: 50,
        ..Track::default()
    };
    let site = tables.sites.intern(site());
    let tag = tables.tag(solve(), Some(site));
    for key in ["int", "uint", "float", "text"] {
        tables.keys.intern::<KeyId>(key.into());
    }
    let (group, remote) = (
        tables.groups.intern([0].into_iter().collect()),
        tables.groups.intern([1].into_iter().collect()),
    );
    tables.communicators.push(Communicator {
        name: "bridge".into(),
        world: 0,
        group,
        remote_group: Some(remote),
    });
    let caller = tables.stacks.intern(Stack { site, caller: None });
    tables.stacks.intern::<StackId>(Stack { site, caller: Some(caller) });

    let mut track = writer.track(TRACKS[0]);
    track.set_task(Some(TaskId(3)));
    track.enter(tag, 10).unwrap();
    arguments().into_iter().for_each(|argument| assert!(track.argument(argument)));
    track.instant(tag, 12, &arguments()[..1]).unwrap();
    track.leave(0, 20).unwrap();
    let written = track.finish(20).unwrap();
    writer.add_track(written);
    writer.add_link(&link(0)).unwrap();
    writer.add_sync(&sync(0)).unwrap();
    writer.add_task(&task(0)).unwrap();
    writer.add_sample(&sample(0)).unwrap();
    writer
        .add_counter(counter(), [(1, 2.0), (2, f64::INFINITY), (3, 6.0)].into_iter().map(Ok))
        .unwrap();
    writer
}

/// Reads all of `everything`, and fails only where the trace does.
pub fn check_everything(trace: &Trace) -> weftline_store::Result<()> {
    assert_eq!((trace.run().events, trace.run().duration), (8 + 2 + 2 + 1 + 1 + 3, 50 + BEHIND));
    assert_eq!(trace.task_totals()?.iter().map(|(_, totals)| totals.count).sum::<u64>(), 1);
    assert_eq!(trace.hosts()?[1].name, "host 1");
    let worker = &trace.tracks()?[1];
    assert_eq!(
        (&*worker.name, worker.tid, worker.kind, worker.start),
        ("worker", 5, TrackKind::Worker, 1 + BEHIND)
    );
    assert_eq!(
        (trace.regions()?, trace.sites()?, trace.counters()?),
        (&[solve()][..], &[site()][..], &[counter()][..])
    );
    assert_eq!(trace.keys()?, ["int", "uint", "float", "text"]);
    assert_eq!(trace.stacks()?[1].caller, Some(StackId(0)));
    assert!(
        trace.groups()?[trace.communicators()?[0].remote_group.unwrap() as usize].ranks().eq([1])
    );

    let (track, label, task_id) = (TRACKS[0], LabelId(0), Some(TaskId(3)));
    let span = Span {
        track,
        label,
        start: 10,
        end: 20,
        lane: 0,
        finished: true,
        resumed: false,
        task: task_id,
        arguments: arguments(),
    };
    let instant = Instant { track, label, time: 12, arguments: arguments()[..1].into() };
    assert_eq!(trace.instant_at(track, 13, 2)?.as_ref(), Some(&instant));
    assert_eq!(trace.links_of(&span, 9)?.items, [link(BEHIND)]);
    assert_eq!(trace.syncs_of(&span, 9)?.items, [sync(BEHIND)]);
    assert_eq!(trace.profile(track, ALL_TIME)?.regions[&RegionId(0)].inclusive, 10);
    let activities = collect(|visit| trace.scan_track(track, ALL_TIME, visit))?;
    assert_eq!(activities, [Activity::Instant(instant), Activity::Span(span)]);
    assert_eq!(trace.message_totals()?.pairs[&(ProcessId(0), ProcessId(1))].bytes, 1 << 40);
    assert_eq!((trace.task(TaskId(3))?, trace.task(TaskId(4))?), (Some(task(BEHIND)), None));
    assert_eq!(trace.children(TaskId(u64::MAX), 9)?.items, [task(BEHIND)]);
    assert_eq!(trace.scope_of(&task(BEHIND))?, Some(sync(BEHIND)));
    assert_eq!(collect(|visit| trace.scan_samples(ALL_TIME, visit))?, [sample(BEHIND)]);

    let values = collect(|visit| trace.scan_counter(CounterId(0), BEHIND + 2..=BEHIND + 9, visit))?;
    assert!(
        values
            .iter()
            .map(|value| (value.time - BEHIND, value.value))
            .eq([(2, f64::INFINITY), (3, 6.0)])
    );
    let power = trace.counter_statistics(CounterId(0), ALL_TIME)?;
    assert_eq!(
        (power.count, power.min, power.max, power.last, power.mean(), power.deviation()),
        (2, 2.0, 6.0, 6.0, 4.0, 2.0)
    );
    Ok(())
}

#[test]
fn the_whole_model_survives() {
    check_everything(&open(&bytes(everything())).unwrap()).unwrap();
}

/// When the format's version rises, this test writes the new version's file and fails once.
#[test]
fn every_released_format_opens() {
    for version in 2..=FORMAT_VERSION {
        let path = format!("{}/tests/fixtures/model-v{version}.weft", env!("CARGO_MANIFEST_DIR"));
        let Ok(frozen) = std::fs::read(&path) else {
            assert_eq!(version, FORMAT_VERSION, "{path} is missing");
            std::fs::write(&path, bytes(everything())).unwrap();
            panic!("commit {path}");
        };
        check_everything(&open(&frozen).unwrap()).unwrap();
    }
}

#[test]
fn links_that_differ_only_in_their_resource_keep_it() {
    let (mut writer, mut found) = (writer(&[0, 0]), Vec::new());
    let resources = [1, 1, 1, 2].map(|id| Some(Resource { kind: ResourceKind::Pipe, id }));
    for (time, resource) in (0..).zip(resources) {
        let [from, to] = TRACKS.map(|track| Some(Point { track, time }));
        writer
            .add_link(&Link { kind: LinkKind::Wake, from, to, resource, ..Link::default() })
            .unwrap();
    }
    let visit = |link: Link| {
        found.push(link.resource);
        Ok(())
    };
    crate::reopen(writer).scan_links(0..=9, visit).unwrap();
    assert_eq!(found, resources);
}

#[test]
fn a_counter_is_described_over_any_interval() {
    let mut writer = writer(&[0, 0]);
    writer.add_counter(counter(), (0..100_000).map(|time| Ok((time, time as f64)))).unwrap();
    let found = crate::reopen(writer).counter_statistics(CounterId(0), 777..=77_776).unwrap();
    assert_eq!(
        (found.count, found.min, found.max, found.mean()),
        (77_000, 777.0, 77_776.0, 39_276.5)
    );
    // The deviation of n consecutive integers.
    assert!((found.deviation() - ((77_000f64.powi(2) - 1.0) / 12.0).sqrt()).abs() < 1e-6);
}
