//! Traces and profiles, written for TAU's tools.

use std::fs;
use std::process::Command;

use proptest::collection::btree_map;
use proptest::prelude::*;
use tempfile::TempDir;
use weftline_analysis::{Filter, Summary};
use weftline_formats::tau;
use weftline_model::{Category, Region, Run, Sample, Site, Stack, Track};
use weftline_store::{Definitions, Profile, RegionTotals, Trace, TraceWriter};

use crate::regions;
use crate::support::plan::{Plan, Step, plans};
use crate::support::{self, open, shared, summary};

fn write(trace: &Trace, filter: &Filter) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    support::export(trace, filter, |export| tau::write(export, folder.path())).unwrap();
    folder
}

fn check_round_trip(trace: &Trace, filter: &Filter) -> Trace {
    let again = open(write(trace, filter).path()).unwrap();
    let (before, after) = (Summary::of(trace, filter).unwrap(), summary(&again));
    assert!(after.complete && after.source.as_ref().unwrap().skipped.is_empty());
    let timed =
        |summary| Vec::from_iter(regions(summary).into_iter().filter(|it| (it.1, it.3) != (0, 0)));
    assert_eq!(timed(&after), timed(&before));
    assert_eq!(
        (after.processes, after.threads, after.idle_ns),
        (before.processes, before.threads, before.idle_ns)
    );
    assert_eq!(after.counters.len(), before.counters.iter().filter(|it| it.samples > 0).count());
    for after in &after.counters {
        let before = before.counters.iter().find(|it| it.name == after.name).unwrap();
        assert_eq!(
            (after.samples, after.min, after.max, &after.unit),
            (before.samples, before.min, before.max, &before.unit)
        );
        let scale = before.min.abs().max(before.max.abs());
        assert!((after.mean - before.mean).abs() <= scale * 1e-12);
        assert!((after.stddev - before.stddev).abs() <= scale * 1e-6);
    }
    if *filter == Filter::default() {
        assert_eq!(format!("{:?}", after.messages.pairs), format!("{:?}", before.messages.pairs));
        assert!(after.duration_ns.abs_diff(before.duration_ns) < 1000);
    }
    again
}

/// The call paths that a profile's reader has kept, by depth and name.
fn tree(trace: &Trace) -> Vec<(usize, String, u64)> {
    let rows = summary(trace).tree.into_iter().filter(|it| it.depth > 0);
    let mut rows = Vec::from_iter(rows.map(|it| (it.depth, it.name, it.total_ns)));
    rows.sort();
    rows
}

/// A profile of one thread, in which each region has one call.
fn profile(regions: &[Region]) -> Trace {
    let mut writer = TraceWriter::create(&std::env::temp_dir()).unwrap();
    let (tables, mut profile) = (&mut writer.definitions, Profile::default());
    one_thread(tables);
    for (time, region) in (1..).zip(regions) {
        let totals =
            RegionTotals { calls: 1, exclusive: time, inclusive: time, ..Default::default() };
        profile.regions.insert(tables.tag(region.clone(), None).region, totals);
    }
    finish(writer, profile)
}

fn one_thread(tables: &mut Definitions) {
    tables.hosts.push(Default::default());
    tables.processes.push(Default::default());
    tables.tracks.push(Track { end: 1_000_000, ..Track::default() });
}

fn finish(mut writer: TraceWriter, profile: Profile) -> Trace {
    writer.add_profile(Default::default(), profile);
    Trace::open(writer.finish(Run { profile: true, ..Run::default() }).unwrap().path()).unwrap()
}

fn hostile_text() -> impl Strategy<Value = String> {
    let pieces = [
        "\"",
        " ",
        "=",
        ">",
        " => ",
        "%",
        "22",
        "\n",
        "\r",
        "\0",
        "é",
        "[{",
        "} {",
        "1",
        "}]",
        "MPI_Send",
        "()",
        "GROUP=",
        "[SAMPLE] ",
        "[THROTTLED]",
        " [OpenMP location: file:a <1, 2>]",
        "\u{85}",
        ".TAU application",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..6).prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_traces_summary_comes_back(plan in plans(true), start in 0..20_000u64, rank in 0..3u32) {
        let trace = plan.trace();
        let again = check_round_trip(&trace, &Filter::default());
        check_round_trip(&again, &Filter::default());
        let processes = Some(vec![rank % plan.ranks.len() as u32..=9]);
        let part = Filter { start: Some(start), end: Some(start * 3 + 1), processes };
        check_round_trip(&trace, &part);
    }

    #[test]
    fn no_name_breaks_the_syntax(
        names in btree_map(hostile_text(), (hostile_text(), 0..8u8, any::<bool>()), 1..20),
    ) {
        let region = |(name, (file, category, waits)): (String, (String, u8, bool))| {
            let line = if file.is_empty() { 0 } else { 7 };
            let category = Category::from_code(category);
            let region = Region { name, file, line, category, waits, ..Region::default() };
            Region { role: region.likely_role(), ..region }
        };
        let regions = Vec::from_iter(names.into_iter().map(region));
        let folder = write(&profile(&regions), &Filter::default());
        let text = fs::read_to_string(folder.path().join("profile.0.0.0")).unwrap();
        for line in text.lines().skip(2).filter(|&line| line != "0 aggregates") {
            prop_assert!(line.matches('"').count() == 4, "{line}");
            prop_assert_eq!(line.matches("=>").count(), line.matches("TAU_CALLPATH").count());
        }
        let mut back = open(folder.path()).unwrap().regions().unwrap().to_vec();
        back.iter_mut().for_each(|region| region.node = None);
        back.sort_by(|a, b| a.name.cmp(&b.name));
        prop_assert_eq!(back, regions);
    }
}

/// On each of two ranks, `main` lasts 100 µs and calls `a => b` twice for 20, which once calls
/// `solve` for 5.5.
fn two_ranks() -> Trace {
    let (enter, leave) = (|name| Step::Enter(name, Default::default()), || Step::Leave(None));
    let steps = vec![
        (0, enter("main")),
        (10_000, enter("a => b")),
        (20_000, leave()),
        (10_000, enter("a => b")),
        (0, enter("solve")),
        (5500, leave()),
        (14_500, leave()),
        (40_000, leave()),
    ];
    Plan { ranks: vec![vec![steps]; 2], messages: Vec::new(), counters: Vec::new() }.trace()
}

#[test]
fn hatchet_reads_the_call_paths() {
    let Some(mut python) = support::python("tau/hatchet_paths.py") else { return };
    let folder = write(&two_ranks(), &Filter::default());
    let expected = [
        ".TAU application 2 2 0 600",
        ".TAU application/thread 2 2 400 600",
        ".TAU application/thread/main 2 4 120 200",
        ".TAU application/thread/main/a =%3E b 4 2 69 80",
        ".TAU application/thread/main/a =%3E b/solve 2 0 11 11",
    ];
    assert_eq!(Vec::from_iter(support::stdout(python.arg(folder.path())).lines()), expected);
}

/// No registry has TAU. Its `pprof` is used if `TAU_PPROF` names it.
#[test]
fn taus_pprof_reads_the_timers() {
    let Some(pprof) = std::env::var_os("TAU_PPROF") else {
        return support::skip("TAU_PPROF is not set");
    };
    let folder = write(&two_ranks(), &Filter::default());
    let table = support::stdout(Command::new(pprof).arg("-s").current_dir(folder.path()));
    let rows =
        Vec::from_iter(table.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")));
    for row in ["33.3 0.12 0.2 2 4 100 main", "13.3 0.069 0.08 4 2 20 a =%3E b"] {
        assert!(rows.iter().any(|it| it == row), "{table}");
    }
}

#[test]
fn sampled_stacks_become_call_paths_that_pprof_shows() {
    let mut writer = TraceWriter::create(&std::env::temp_dir()).unwrap();
    let (tables, mut profile) = (&mut writer.definitions, Profile::default());
    one_thread(tables);
    let mut stacks = Vec::new();
    for (name, exclusive, inclusive) in [("main", 1000, 3000), ("f", 2000, 2000)] {
        let region = tables.tag(Region { name: name.into(), ..Region::default() }, None).region;
        profile.regions.insert(region, RegionTotals { exclusive, inclusive, ..Default::default() });
        let site = tables.sites.intern(Site { function: name.into(), ..Site::default() });
        stacks.push(tables.stacks.intern(Stack { site, caller: stacks.last().copied() }));
    }
    for stack in [stacks[1], stacks[0], stacks[1]] {
        let sample = Sample { track: Default::default(), time: 0, stack, task: None, weight: 1000 };
        writer.add_sample(&sample).unwrap();
    }
    let trace = finish(writer, profile);
    assert_eq!(tree(&check_round_trip(&trace, &Filter::default())), [(1, "f".into(), 2000)]);
    let text = fs::read_to_string(write(&trace, &Filter::default()).path().join("profile.0.0.0"));
    assert!(text.unwrap().contains("\".TAU application => main\" 1 0 1 3 0 "));
}

#[test]
fn long_names_and_deep_paths_fit_pprofs_lines() {
    let named = |name: String| Region { name, ..Region::default() };
    let long = profile(&["a", "b"].map(|end| named("é".repeat(50_000) + end)));
    let steps = vec![(1, Step::Enter("solve", Default::default())); 3000];
    let deep =
        Plan { ranks: vec![vec![steps]], messages: Vec::new(), counters: Vec::new() }.trace();
    for (trace, calls) in [(&long, [1, 1]), (&deep, [3000, 1])] {
        let folder = write(trace, &Filter::default());
        let text = fs::read_to_string(folder.path().join("profile.0.0.0")).unwrap();
        assert!(text.lines().all(|line| line.len() < 65_000) && text.len() < 1 << 20);
        assert_eq!(
            Vec::from_iter(regions(&summary(&open(folder.path()).unwrap())).iter().map(|it| it.1)),
            calls
        );
    }
}

#[test]
fn taus_own_profiles_come_back() {
    for name in ["cpi-mpi", "two-threads", "wrap"] {
        let Some(path) = shared(&format!("tau/{name}")) else { return };
        let trace = open(&path).unwrap();
        let again = check_round_trip(&trace, &Filter::default());
        assert_eq!(tree(&again), tree(&trace));
        assert_eq!(again.processes().unwrap(), trace.processes().unwrap());
        assert_eq!(again.run().started_unix_ns, trace.run().started_unix_ns);
    }
}
