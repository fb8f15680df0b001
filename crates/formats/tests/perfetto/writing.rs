//! Exports, as we read them back and as Perfetto's schema does.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use weftline_analysis::Filter;
use weftline_build::{Arguments, Builder};
use weftline_formats::{Job, perfetto};
use weftline_model::{Category, Link, LinkKind, Point, Process, Region, Site, Track, TrackKind};
use weftline_store::Trace;

use crate::support::contents::{Contents, Place, Span};
use crate::support::{self, plan::plans};

fn round_trip(trace: &Trace) -> Trace {
    support::open_bytes(support::exported(trace, perfetto::write)).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_export_reads_back_the_same(plan in prop_oneof![plans(false), plans(true)]) {
        let trace = plan.trace();
        let copy = round_trip(&trace);
        prop_assert_eq!(Contents::of(&copy), Contents::of(&trace));
        prop_assert_eq!(copy.processes().unwrap(), trace.processes().unwrap());
        prop_assert!(crate::origin(&copy).skipped.is_empty() && crate::origin(&copy).repaired.is_empty());
    }
}

/// What `check.py` finds in an export, with each list sorted. It also checks the importer's rules.
fn check(bytes: &[u8]) -> Option<[Vec<String>; 4]> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let found = support::stdout(support::python("perfetto/check.py")?.arg(file.path()));
    let found: Value = serde_json::from_str(&found).unwrap();
    let lists = ["spans", "instants", "flows", "values"];
    Some(lists.map(|list| sorted(found[list].as_array().unwrap().iter().cloned())))
}

fn sorted(rows: impl Iterator<Item = Value>) -> Vec<String> {
    let mut rows: Vec<_> = rows.map(|row| row.to_string()).collect();
    rows.sort();
    rows
}

#[test]
fn perfetto_s_schema_finds_the_same_in_an_export() {
    let (mut runner, mut flows) = (TestRunner::deterministic(), 0);
    let rank = |number: u32| format!("rank {number}");
    let keys = |span: &Span| span.arguments.keys().cloned().collect::<Vec<_>>();
    for _ in 0..4 {
        let trace = plans(true).new_tree(&mut runner).unwrap().current().trace();
        let Some(found) = check(&support::exported(&trace, perfetto::write)) else { return };
        let Contents { spans, instants, links, values } = Contents::of(&trace);
        let flow = |((from, a), sent): (Place, u64), ((to, b), received): (Place, u64)| {
            json!([rank(from), a, sent, rank(to), b, received])
        };
        let expected = [
            sorted(spans.iter().map(|it| {
                json!([rank(it.place.0), it.place.1, it.name, keys(it), it.start, it.end])
            })),
            sorted(
                instants
                    .iter()
                    .map(|it| json!([rank(it.place.0), it.place.1, it.name, keys(it), it.start])),
            ),
            sorted(links.into_iter().map(|it| flow(it.from.unwrap(), it.to.unwrap()))),
            sorted(values.into_iter().map(|(process, name, time, value)| {
                json!([
                    rank(process),
                    name,
                    time,
                    value.parse::<f64>().unwrap().round_ties_even() as i64
                ])
            })),
        ];
        assert_eq!(found, expected);
        flows += found[2].len();
    }
    assert!(flows > 0);
}

/// Two ranks with the same pid and tid, as on two hosts, and links of every awkward shape.
fn awkward() -> Trace {
    let folder = std::env::temp_dir();
    let job = Job::new(&folder, &());
    let mut builder = Builder::new(&job).unwrap();
    builder.set_wall_clock(0, 1_700_000_000_000_000_000);
    let site = Site { function: "main".into(), file: "a.c".into(), line: 7, ..Site::default() };
    let site = builder.definitions().sites.intern(site);
    let wait = Region {
        name: "wait".into(),
        category: Category::Runtime,
        waits: true,
        ..Region::default()
    };
    let tag = builder.tag(wait, Some(site)).unwrap();
    let [(_, a), (second, b)] = [3, 8].map(|number| {
        let process = Process { number, world: Some(0), pid: 5, ..Process::default() };
        let process = builder.add_process(process).unwrap();
        let track = builder.add_track(Track { process, tid: 5, ..Track::default() }).unwrap();
        builder.span(track, tag, (0, 100), Arguments::NONE).unwrap();
        (process, track)
    });
    let stream =
        Track { process: second, name: "GPU".into(), kind: TrackKind::Async, ..Track::default() };
    let stream = builder.add_track(stream).unwrap();
    for times in [(10, 30), (20, 40)] {
        builder.span(stream, tag, times, Arguments::NONE).unwrap();
    }
    let at = |track, time| Some(Point { track, time });
    let links = [
        Link { from: at(a, 50), to: at(b, 40), bytes: 8, ..Link::default() },
        Link { from: at(b, 60), to: at(a, 60), tag: Some(0), ..Link::default() },
        Link { from: at(a, 70), peer: Some(second), ..Link::default() },
        Link { from: at(a, 5), to: at(stream, 10), kind: LinkKind::Spawn, ..Link::default() },
    ];
    links.iter().for_each(|link| builder.link(link).unwrap());
    Trace::open(builder.finish("test").unwrap().path()).unwrap()
}

#[test]
fn ranks_source_lines_idle_time_and_awkward_links_survive() {
    let trace = awkward();
    let copy = round_trip(&trace);
    assert_eq!(Contents::of(&copy), Contents::of(&trace));
    assert_eq!(copy.sites().unwrap(), trace.sites().unwrap());
    assert_eq!(copy.run().started_unix_ns, 1_700_000_000_000_000_000);
    let summary = support::summary(&copy);
    let messages = &summary.messages;
    assert_eq!((messages.matched, messages.unmatched, messages.backwards), (2, 1, 1));
    assert_eq!((summary.idle_ns, summary.regions[0].category), (200, Category::Runtime));
    if let Some([_, _, flows, _]) = check(&support::exported(&trace, perfetto::write)) {
        assert_eq!(flows.len(), 3);
    }
}

#[test]
fn a_part_has_only_its_processes_and_its_time() {
    let filter = Filter { start: Some(35), end: Some(55), processes: Some(vec![8..=8]) };
    let mut bytes = Vec::new();
    support::export(&awkward(), &filter, |part| perfetto::write(part, &mut bytes)).unwrap();
    let contents = Contents::of(&support::open_bytes(bytes).unwrap());
    assert_eq!(crate::rows(&contents.spans), [("", "wait", 0, 20), ("GPU", "wait", 0, 5)]);
    let links: Vec<_> = contents.links.into_iter().map(|it| (it.from, it.to)).collect();
    assert_eq!(links, [(None, Some(((8, String::new()), 5)))]);
}
