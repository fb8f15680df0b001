//! Profiles that are written here as TAU would.

use weftline_analysis::Summary;
use weftline_model::Category;

use crate::support::{fuzz, gzip, open, open_bytes, region, summary};
use crate::{folder, regions, sheet};

const TIMERS: [&str; 6] = [
    r#""main [{/src/a b.c} {5,1}-{17,1}]  " 1 3 40 100.5 0 GROUP="TAU_DEFAULT" "#,
    r#""say "hi" GROUP="x" 1 2" 2 1 5.05E1 60.5 0 GROUP="SOLVER | TAU_IO" "#,
    r#""main [{/src/a b.c} {5,1}-{17,1}]   => say "hi" GROUP="x" 1 2" 2 1 50.5 60.5 0 GROUP="TAU_CALLPATH" "#,
    r#""MPI_Recv()  " 1 0 10 10 0 GROUP="MPI" "#,
    r#""MPI_Recv()   [ <message size> = <8> ]" 1 0 10 10 0 GROUP="TAU_PARAM | MPI" "#,
    r#""[CALLSITE] MPI_Recv() [@] [{a.c} {9}]" 1 0 10 10 0 GROUP="TAU_CALLSITE | MPI" "#,
];
const EVENTS: [&str; 2] = [
    r#""Message size sent to node 1" 3 9 1 4.333333333333333 91"#,
    r#""a "heap"" 2 30 10 20 1000"#,
];
const SAY: &str = r#"say "hi" GROUP="x" 1 2"#;
const EXPECTED: [(&str, u64, u64, u64); 3] =
    [("MPI_Recv", 1, 10_000, 10_000), ("main", 1, 40_000, 100_500), (SAY, 2, 50_500, 60_500)];

fn plain() -> String {
    let metadata = [("Hostname", "a&amp;b&lt;"), ("Command Line", "<![CDATA[./app </value> &]]>")];
    sheet("TIME", &metadata, &TIMERS, &EVENTS)
}

fn of(timers: &[&str]) -> Summary {
    summary(&open_bytes(sheet("TIME", &[], timers, &[])).unwrap())
}

fn lacks(summary: &Summary, words: &[&str]) {
    assert!(!summary.complete && summary.warnings.len() == words.len(), "{:?}", summary.warnings);
    summary.warnings.iter().zip(words).for_each(|(it, words)| assert!(it.contains(words), "{it}"));
}

#[test]
fn a_file_has_its_timers_groups_places_and_metadata() {
    let trace = open_bytes(plain()).unwrap();
    let all = summary(&trace);
    assert_eq!(regions(&all), EXPECTED);
    assert_eq!((all.profile, all.duration_ns, all.idle_ns), (true, 100_500, 10_000));
    let named = |name: &str| trace.regions().unwrap().iter().find(|it| it.name == name).unwrap();
    assert_eq!((&*named("main").file, named("main").line), ("/src/a b.c", 5));
    assert_eq!((&*named(SAY).class, named(SAY).category), ("SOLVER|TAU_IO", Category::Io));
    assert_eq!(trace.run().command, ["./app", "</value>", "&"]);
    assert_eq!(trace.hosts().unwrap()[0].name, "a&b<");
    let skipped = [("row by call site".into(), 1), ("row by parameter".into(), 1)];
    assert_eq!(all.source.unwrap().skipped, skipped.into());
    // There is no node 1 to send to.
    assert_eq!((all.counters.len(), all.messages.matched), (2, 0));
}

#[test]
fn other_spellings_give_the_same() {
    let text = plain();
    let spellings = [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}\n\n"),
        text.trim_end().to_owned(),
        text.replace("0.5 ", "0,5 "),
        text.replace("_MULTI_TIME", ""),
        text.replace("_MULTI_TIME", "_MULTI_GET_TIME_OF_DAY"),
    ];
    for bytes in spellings.map(String::into_bytes).into_iter().chain([gzip(text.as_bytes())]) {
        let all = summary(&open_bytes(bytes).unwrap());
        assert!(all.complete && all.warnings.is_empty() && all.counters.len() == 2);
        assert_eq!(regions(&all), EXPECTED);
    }
    let oldest = "1 templated_functions\n\"f\" 2 0 3 3 2\n1 1\n2 2\n0 aggregates\n";
    assert_eq!(regions(&summary(&open_bytes(oldest).unwrap())), [("f", 2, 3000, 3000)]);
}

#[test]
fn threads_events_are_summed_and_sizes_become_traffic() {
    let (text, other) = (plain(), sheet("TIME", &[], &[], &[r#""a "heap"" 2 40 20 30 2000"#]));
    let (text, other) = (text.as_bytes(), gzip(other.as_bytes()));
    let files = [
        ("profile.0.0.0", text),
        ("profile.0.0.1.gz", &other),
        ("profile.1.0.0", text),
        ("notes", b"x"),
    ];
    let all = summary(&open(folder(&files).path()).unwrap());
    assert_eq!((all.complete, all.processes, all.threads), (true, 2, 3));
    let pairs = all.messages.pairs.iter().map(|it| (it.from, it.to, it.count, it.bytes));
    assert_eq!(Vec::from_iter(pairs), [(0, 1, 3, 13), (1, 1, 3, 13)]);
    // Its values are 10, 30, 20, 40, 10 and 30.
    let [heap] = &all.counters[..] else { panic!("{:?}", all.counters) };
    assert_eq!(
        (&*heap.name, heap.samples, heap.min, heap.max, heap.total),
        ("a \"heap\"", 6, 10.0, 40.0, Some(140.0))
    );
    assert!((heap.stddev.powi(2) - (4000.0 / 6.0 - heap.mean.powi(2))).abs() < 1e-9);
}

#[test]
fn other_metrics_become_meters() {
    let [time, processor, flops] =
        ["TIME", "CPU_TIME", "PAPI_FP_OPS"].map(|it| sheet(it, &[], &TIMERS, &EVENTS));
    let (processor, flops) = (processor.replace(" 40 ", " 7 "), flops.replace(" 40 ", " 4E+12 "));
    let files = [
        ("MULTI__CPU_TIME/profile.0.0.0", processor.as_bytes()),
        ("MULTI__PAPI_FP_OPS/profile.0.0.0", flops.as_bytes()),
        ("MULTI__TIME/profile.0.0.0", time.as_bytes()),
    ];
    let all = summary(&open(folder(&files).path()).unwrap());
    assert_eq!(
        (regions(&all), all.counters[0].samples + all.counters[1].samples),
        (EXPECTED.into(), 5)
    );
    let perf = [("CPU_TIME".into(), 7), ("PAPI_FP_OPS".into(), 4_000_000_000_000)];
    assert_eq!(region(&all, "main").perf, perf.into());

    let untimed = summary(&open_bytes(&flops).unwrap());
    assert!(untimed.warnings[0].contains("PAPI_FP_OPS and no time"));
    let main = region(&untimed, "main");
    assert_eq!(
        (main.calls.unwrap(), main.inclusive_ns, main.perf["PAPI_FP_OPS"]),
        (1, 0, 4_000_000_000_000)
    );
}

#[test]
fn phases_and_short_paths_count_once_and_make_no_tree() {
    let all = of(&[
        r#""main" 1 1 1 10 0 GROUP="TAU_PHASE""#,
        r#""step" 1 2 2 9 0 GROUP="TAU_PHASE""#,
        r#""operator<=>" 2 0 7 7 0 GROUP="TAU_USER""#,
        r#""main => step" 1 2 2 9 0 GROUP="TAU_CALLPATH|TAU_PHASE""#,
        r#""step => operator<=>" 2 0 7 7 0 GROUP="TAU_CALLPATH""#,
    ]);
    assert_eq!(
        regions(&all),
        [("main", 1, 1000, 10_000), ("operator<=>", 2, 7000, 7000), ("step", 1, 2000, 9000)]
    );
    assert!(all.tree.is_empty());
}

#[test]
fn recursion_counts_once_in_a_tree() {
    let all = of(&[
        r#""main" 1 1 1 10 0 GROUP="A""#,
        r#""f" 3 2 9 9 0 GROUP="A""#,
        r#""main => f" 1 2 3 9 0 GROUP="A""#,
        r#""main => f => f" 2 0 6 6 0 GROUP="A""#,
    ]);
    assert_eq!(regions(&all), [("f", 3, 9000, 9000), ("main", 1, 1000, 10_000)]);
    let tree = all.tree.iter().map(|it| (&*it.name, it.depth, it.calls, it.total_ns));
    assert_eq!(
        Vec::from_iter(tree),
        [("main", 0, 1, 10_000), ("f", 1, 1, 9000), ("f", 2, 2, 6000)]
    );
}

#[test]
fn samples_take_their_time_out_of_timers_that_do_not_wait() {
    let all = of(&[
        r#""main" 1 1 70 100 0 GROUP="TAU_USER""#,
        r#""MPI_Wait()" 1 0 30 30 0 GROUP="MPI""#,
        r#""[CONTEXT] main" 6 0 0 60 0 GROUP="TAU_SAMPLE_CONTEXT""#,
        r#""[SAMPLE] f [{f.c} {3}]" 9 0 90 90 0 GROUP="TAU_SAMPLE""#,
        r#""main => [CONTEXT] main => [UNWIND] g => [SAMPLE] f [{f.c} {3}]" 6 0 60 60 0 GROUP="TAU_SAMPLE""#,
        r#""MPI_Wait() => [CONTEXT] MPI_Wait() => [SAMPLE] f [{f.c} {3}]" 3 0 30 30 0 GROUP="TAU_SAMPLE""#,
    ]);
    let expected = [
        ("MPI_Wait", 1, 30_000, 30_000),
        ("[SAMPLE] f", 6, 60_000, 60_000),
        ("main", 1, 10_000, 100_000),
    ];
    assert_eq!(regions(&all), expected);
}

#[test]
fn loops_stay_apart_and_throttling_is_told() {
    let all = of(&[
        r#""Loop: f [{/src/f.c} {3,1}-{9,1}]" 1 1 1 4 0 GROUP="TAU_USER""#,
        r#""Loop: f [{/src/f.c} {4,1}-{8,1}]" 1 0 2 3 0 GROUP="TAU_USER""#,
        r#""MPI_Test() [THROTTLED]" 100001 0 1 1 0 GROUP="TAU_DISABLE""#,
        r#""for (barrier enter/exit) [OpenMP location: file:/f.c <4, 8>]" 1 0 5 5 0 GROUP="OpenMP""#,
    ]);
    let names = ["Loop: f at f.c:3", "Loop: f at f.c:4", "MPI_Test", "for (barrier enter/exit)"];
    assert_eq!(Vec::from_iter(regions(&all).iter().map(|row| row.0)), names);
    assert!(all.idle_ns == 6000 && all.warnings[0].contains("such as MPI_Test"));
}

#[test]
fn wherever_a_file_is_cut_it_has_only_whole_rows() {
    let text = plain();
    let may_end = text.find("0 aggregates").unwrap() + "0 aggregates".len();
    for length in text.find('\n').unwrap()..text.len() - 1 {
        let all = summary(&open_bytes(&text[..length]).unwrap());
        if length != may_end && length != may_end + 1 {
            lacks(&all, &[&format!("cut short at line {}", text[..length].lines().count())]);
        }
        assert!(regions(&all).iter().all(|row| EXPECTED.contains(row)), "{length}");
        assert!(all.counters.iter().all(|it| it.samples == 3), "{length}");
    }
}

#[test]
fn missing_and_damaged_files_are_named() {
    let (text, damaged) = (plain(), plain().replace(" 1 3 40", " 1 x 40"));
    let files = [
        ("MULTI__TIME/profile.1.0.0", text.as_bytes()),
        ("MULTI__TIME/profile.1.0.2", damaged.as_bytes()),
        ("MULTI__TIME/profile.5.0.0", b""),
        ("MULTI__X/profile.1.0.0", text.as_bytes()),
        ("MULTI__X/profile.1.0.2", text.as_bytes()),
    ];
    let all = summary(&open(folder(&files).path()).unwrap());
    let words = [
        "MULTI__TIME/profile.0.0.0 is missing.",
        "MULTI__TIME/profile.1.0.1 is missing.",
        "MULTI__TIME/profile.2.0.0 is missing, as are the next 2.",
        "MULTI__X/profile.5.0.0 is missing.",
        "Line 3 of ",
        "MULTI__TIME/profile.5.0.0 is cut or damaged at line 1",
    ];
    lacks(&all, &words);
    assert_eq!(region(&all, "MPI_Recv").calls.unwrap(), 2);
    let error = open(folder(&[("profile.0.0.0", b"[]")]).path()).err().unwrap();
    assert!(error.to_string().contains("no other tool's trace or profile"));
}

#[test]
fn declared_counts_take_no_memory_and_long_lines_are_refused() {
    lacks(&summary(&open_bytes("99999999999999 templated_functions\n").unwrap()), &["line 1"]);
    let deep = format!("1 templated_functions\n\"{}f\" 1 0 1 1 0\n", "f => ".repeat(70_000));
    assert!(open_bytes(deep).err().unwrap().to_string().contains("the depth of a call path"));
    let long = format!("1 templated_functions\n{}", "x".repeat(65 << 20));
    assert!(open_bytes(long).err().unwrap().to_string().contains("the length of line 2"));
}

#[test]
fn damaged_profiles_are_read_or_refused() {
    let (time, flops) = (plain(), sheet("PAPI_FP_OPS", &[], &TIMERS, &[]));
    let names =
        ["MULTI__TIME/profile.0.0.0", "MULTI__TIME/profile.1.0.0", "MULTI__F/profile.0.0.0"];
    let files = Vec::from_iter(names.into_iter().zip([&time, &time, &flops].map(String::as_bytes)));
    fuzz::path(folder(&files).path(), 300);
}
