//! Exports, as we read them back and as pprof does.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use weftline_analysis::{Filter, Summary};
use weftline_formats::{Job, Notes, pprof};
use weftline_model::{Host, Process, Region, Run, Track, TrackId};
use weftline_store::{Profile, RegionTotals, Trace, TraceWriter};

use crate::reading::{heap, recursive};
use crate::support::plan::plans;
use crate::support::{self, exported, open_bytes};
use crate::{Rows, rows, times, top};

/// Each is a name, calls and exclusive time.
fn calls(summary: Summary) -> Vec<(String, u64, u64)> {
    let mut rows: Vec<_> = summary
        .regions
        .into_iter()
        .map(|it| (it.name, it.calls.unwrap_or(0), it.exclusive_ns))
        .collect();
    rows.sort();
    rows
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_profile_reads_back_the_same_and_so_does_its_own_export(plan in plans(false)) {
        let trace = plan.trace();
        let copy = open_bytes(exported(&trace, pprof::write)).unwrap();
        let again = open_bytes(exported(&copy, pprof::write)).unwrap();
        for copy in [copy, again] {
            prop_assert_eq!(times(&copy), times(&trace));
            let (found, expected) = (support::summary(&copy), support::summary(&trace));
            prop_assert_eq!((found.processes, found.threads, found.duration_ns), (expected.processes, expected.threads, expected.duration_ns));
            prop_assert_eq!(calls(found), calls(expected));
        }
    }

    #[test]
    fn a_part_with_overlaps_keeps_its_exclusive_time(plan in plans(true), start in 0..20_000u64) {
        let (trace, mut bytes) = (plan.trace(), Vec::new());
        let filter = Filter { start: Some(start), end: None, processes: Some(vec![0..=0]) };
        support::export(&trace, &filter, |part| pprof::write(part, &mut bytes)).unwrap();
        let own = |summary| calls(summary).into_iter().map(|it| (it.0, it.2)).filter(|it| it.1 > 0).collect::<Vec<_>>();
        let copy = support::summary(&open_bytes(bytes).unwrap());
        prop_assert_eq!(own(copy), own(Summary::of(&trace, &filter).unwrap()));
    }
}

#[test]
fn pprof_finds_the_profile_of_the_spans() {
    let mut runner = TestRunner::deterministic();
    for _ in 0..3 {
        let trace = plans(false).new_tree(&mut runner).unwrap().current().trace();
        let bytes = exported(&trace, pprof::write);
        let Some(found) = top(&bytes, &[]) else { return };
        assert_eq!(found, times(&trace));
        let first = Filter { processes: Some(vec![0..=0]), ..Filter::default() };
        let counts = top(&bytes, &["-sample_index=calls", "-tagfocus=process=^0$"]).unwrap();
        for row in Summary::of(&trace, &first).unwrap().regions {
            assert_eq!(counts[&row.name].0, row.calls.unwrap());
        }
    }
}

#[test]
fn pprof_finds_the_stacks_that_were_read() {
    let sample = support::shared("pprof/sample.pb.gz").map(|path| std::fs::read(path).unwrap());
    for original in sample.into_iter().chain([recursive()]) {
        let copy = exported(&open_bytes(&original).unwrap(), pprof::write);
        for flags in [&[][..], &["-focus=swap|evacuate"]] {
            assert_eq!(top(&copy, flags), top(&original, flags));
        }
    }
}

#[test]
fn a_profile_without_time_keeps_its_units() {
    let bytes = exported(&open_bytes(heap()).unwrap(), pprof::write);
    let found = top(&bytes, &["-sample_index=inuse_space", "-unit=B"]);
    assert!(found.is_none_or(|found| found == rows([("grow", 4196, 4196), ("main", 8, 8)])));
    let summary = support::summary(&open_bytes(bytes).unwrap());
    assert_eq!(support::region(&summary, "grow").perf["inuse_space (bytes)"], 4196);
}

#[test]
fn flat_rows_become_stacks_of_one_frame() {
    let folder = std::env::temp_dir();
    let mut writer = TraceWriter::create(&folder).unwrap();
    let tables = &mut writer.definitions;
    tables.hosts.push(Host::default());
    tables.processes.push(Process::default());
    tables.tracks.push(Track { end: 90, ..Track::default() });
    let regions =
        [("main", 1, 20, 90), ("solve", 3, 70, 70)].map(|(name, calls, exclusive, inclusive)| {
            let region = tables.tag(Region { name: name.into(), ..Region::default() }, None).region;
            (region, RegionTotals { calls, exclusive, inclusive, ..RegionTotals::default() })
        });
    writer.add_profile(TrackId(0), Profile { regions: regions.into_iter().collect(), events: 8 });
    let run = Run { profile: true, ..Run::default() };
    let file = Job::new(&folder, &()).finish("test", writer, run, Notes::default()).unwrap();
    let bytes = exported(&Trace::open(file.path()).unwrap(), pprof::write);
    let expected: Rows = rows([("main", 20, 20), ("solve", 70, 70)]);
    assert!(top(&bytes, &[]).is_none_or(|found| found == expected));
    let copy = support::summary(&open_bytes(bytes).unwrap());
    assert_eq!(calls(copy), [("main".into(), 1, 20), ("solve".into(), 3, 70)]);
}
