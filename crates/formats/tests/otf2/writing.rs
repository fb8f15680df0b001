//! Archives that we write: libotf2 reads them with no warning, and they read back the same.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use weftline_analysis::Filter;
use weftline_formats::otf2;
use weftline_model::{Link, Point, TrackId};
use weftline_store::Trace;

use crate::support::contents::Contents;
use crate::support::plan::{Plan, Step, plans};
use crate::support::{self, summary};
use crate::{Archive, links, printed, syncs, task_name, tasks};

/// The archive, what it reads back as, and what was left out.
fn write(trace: &Trace, filter: &Filter) -> (Archive, Trace, BTreeMap<String, u64>) {
    let (archive, scratch) = (Archive(tempfile::tempdir().unwrap()), std::env::temp_dir());
    let export = weftline_formats::Export::new(trace, filter, &scratch, &()).unwrap();
    otf2::write(&export, archive.0.path()).unwrap();
    let again = support::open(archive.0.path()).unwrap();
    let source = again.run().source.as_ref().unwrap();
    assert!(source.skipped.is_empty() && source.repaired.is_empty(), "{source:?}");
    if let Some(events) = printed::events(&archive.path("traces.otf2"), true) {
        assert_eq!(printed::counts(&events), source.records);
    }
    (archive, again, export.left_out())
}

/// What PyPI's `otf2` reads.
fn classes(archive: &Archive) -> Option<BTreeMap<String, u64>> {
    let output =
        support::python("otf2/count.py")?.arg(archive.path("traces.otf2")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    Some(serde_json::from_slice(&output.stdout).unwrap())
}

/// With each span on the thread that its strand is of.
fn folded(trace: &Trace) -> Contents {
    let mut contents = Contents::of(trace);
    for span in &mut contents.spans {
        span.place.1 = span.place.1.split(" (overlap").next().unwrap().to_owned();
    }
    contents.sorted()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn nested_spans_read_back_the_same(plan in plans(false)) {
        let trace = plan.trace();
        let (_, again, left_out) = write(&trace, &Filter::default());
        prop_assert_eq!(Contents::of(&again), Contents::of(&trace));
        prop_assert!(left_out.is_empty() && again.run().complete);
    }

    #[test]
    fn overlapping_spans_read_back_on_strands(plan in plans(true)) {
        let trace = plan.trace();
        let (_, again, _) = write(&trace, &Filter::default());
        prop_assert_eq!(folded(&again), Contents::of(&trace));
        prop_assert_eq!(summary(&again).threads, summary(&trace).threads);
    }
}

#[test]
fn a_ping_pong_has_score_ps_records() {
    let Some(folder) = support::shared("otf2/scorep-pingpong") else { return };
    let trace = support::open(&folder).unwrap();
    let (archive, again, _) = write(&trace, &Filter::default());
    printed::check_counts(&folder.join("traces.otf2"), &again);
    assert_eq!(Contents::of(&again), Contents::of(&trace));
    let [ours, theirs] = [&again, &trace].map(summary);
    assert_eq!((ours.duration_ns, ours.idle_ns), (theirs.duration_ns, theirs.idle_ns));
    let Some(classes) = classes(&archive) else { return };
    assert_eq!(["Enter", "MpiSend", "MpiRecv"].map(|class| classes[class]), [42, 16, 16]);
}

#[test]
fn messages_collectives_accesses_and_values_read_back_the_same() {
    for (name, class, count) in [
        ("messages", "MpiIrecv", 2),
        ("collectives", "NonBlockingCollectiveComplete", 4),
        ("one_sided", "RmaGet", 2),
        ("values", "Metric", 3),
        ("clocks", "Enter", 75_000),
    ] {
        let Some(source) = Archive::new(name) else { return };
        let trace = support::open(source.0.path()).unwrap();
        let (archive, again, _) = write(&trace, &Filter::default());
        assert_eq!(Contents::of(&again), Contents::of(&trace), "{name}");
        let [ours, theirs] = [&again, &trace].map(|trace| {
            let times = links(trace).into_iter().map(|link| (link.posted, link.released));
            let syncs = syncs(trace).into_iter().map(|sync| {
                (
                    trace.regions().unwrap()[sync.region.index()].name.clone(),
                    sync.kind,
                    sync.root,
                    sync.members,
                )
            });
            (times.collect::<Vec<_>>(), syncs.collect::<Vec<_>>())
        });
        assert_eq!(ours, theirs, "{name}");
        assert!(
            name == "clocks" || classes(&archive).is_none_or(|it| it[class] == count),
            "{name}"
        );
    }
}

#[test]
fn tasks_go_in_apexs_attributes() {
    for name in ["apex", "threads"] {
        let Some(source) = Archive::new(name) else { return };
        let trace = source.open();
        let (archive, again, left_out) = write(&trace, &Filter::default());
        let [ours, theirs] = [&again, &trace].map(|trace| {
            let tasks = tasks(trace).into_iter().filter(|task| task_name(trace, task) != "task");
            let tasks =
                tasks.map(|it| (task_name(trace, &it).to_owned(), it.id, it.parent, it.depth));
            let regions = summary(trace).regions.into_iter();
            let regions = regions.map(|row| (row.name, row.calls, row.exclusive_ns, row.waits));
            (tasks.collect::<Vec<_>>(), regions.collect::<Vec<_>>())
        });
        assert_eq!(ours, theirs);
        let [ours, theirs] = [&again, &trace].map(summary);
        assert_eq!((ours.idle_ns, ours.threads), (theirs.idle_ns, theirs.threads));
        assert_eq!(left_out.get("spawn links"), None);
        assert!(classes(&archive).is_none_or(|it| it["Enter"] == it["Leave"]));
    }
}

#[test]
fn a_part_keeps_its_ranks_and_its_matches() {
    let step = |pause| [(pause, Step::Enter("solve", BTreeMap::new())), (10, Step::Leave(None))];
    let ranks = vec![vec![step(5).into()], vec![step(500).into()], vec![step(995).into()]];
    let mut plan = Plan { ranks, messages: Vec::new(), counters: Vec::new() };
    let picks = |ends: [usize; 2]| {
        let mut runner = proptest::test_runner::TestRunner::deterministic();
        ends.map(|end| {
            let mut picks =
                std::iter::repeat_with(|| any::<prop::sample::Index>().new_tree(&mut runner));
            picks
                .find_map(|pick| Some(pick.unwrap().current()).filter(|it| it.index(3) == end))
                .unwrap()
        })
    };
    // Each is under way for 150 ns, so the part begins after a send whose receive it has.
    plan.messages = (1..=20).map(|bytes| (picks([2, 1]), 100, 150, bytes, 0)).collect();
    let filter = Filter { start: Some(1000), end: Some(1300), processes: Some(vec![1..=2]) };
    let (_, again, _) = write(&plan.trace(), &filter);
    let time = |end: Option<Point>| end.map(|end| (end.track, end.time));
    let found: Vec<_> =
        links(&again).iter().map(|it: &Link| (it.bytes, time(it.from), time(it.to))).collect();
    let [sent, received] = [1, 0].map(|track| move |time| Some((TrackId(track), time)));
    let expected = [
        (9, None, received(50)),
        (10, sent(0), received(150)),
        (11, sent(100), received(250)),
        (12, sent(200), None),
        (13, sent(300), None),
    ];
    assert_eq!(found, expected);
    let spans = Contents::of(&again).spans;
    let spans: Vec<_> = spans.iter().map(|it| (it.place.0, it.start, it.end)).collect();
    assert_eq!(spans, [(1, 0, 300), (2, 0, 5), (2, 0, 300)]);
}

#[test]
fn an_empty_trace_and_a_lone_flow_make_valid_archives() {
    let (archive, again, _) = write(&support::open_bytes("[]").unwrap(), &Filter::default());
    assert!(again.run().complete && classes(&archive).is_none_or(|it| it.is_empty()));
    let events = r#"[{"ph": "X", "name": "a", "pid": 1, "tid": 1, "ts": 0, "dur": 5},
        {"ph": "s", "name": "f", "id": 1, "pid": 1, "tid": 1, "ts": 1}]"#;
    let (_, again, _) = write(&support::open_bytes(events).unwrap(), &Filter::default());
    assert_eq!(summary(&again).messages.unmatched, 1);
}

#[test]
fn an_incomplete_trace_stays_so() {
    let Some(source) = Archive::new("flaws") else { return };
    std::fs::remove_file(source.path("run.def")).unwrap();
    let (_, again, _) = write(&support::open(source.0.path()).unwrap(), &Filter::default());
    assert!(!again.run().complete);
    let mut unfinished = 0;
    let visit = |activity| {
        unfinished +=
            u32::from(matches!(activity, weftline_store::Activity::Span(it) if !it.finished));
        Ok(())
    };
    again.scan_track(TrackId(0), weftline_store::ALL_TIME, visit).unwrap();
    assert_eq!(unfinished, 2);
}
