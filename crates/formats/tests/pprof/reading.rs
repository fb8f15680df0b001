//! Profiles that others wrote.

use weftline_formats::Error;

use crate::build::Profile;
use crate::support::{self, fuzz, open_bytes};
use crate::{rows, times, top};

pub fn recursive() -> Vec<u8> {
    let profile = Profile::new(&["samples/count", "cpu/microseconds"]);
    let profile =
        profile.sample("main sort sort+swap sort", &[1, 10]).sample("main sort+swap", &[2, 20]);
    profile.sample("main", &[4, 40]).sample("main", &[1, 10]).bytes()
}

pub fn heap() -> Vec<u8> {
    let profile =
        Profile::new(&["inuse_objects/count", "inuse_space/bytes"]).period(4096, "space/bytes");
    profile
        .sample("main grow", &[2, 4096])
        .sample("main load grow", &[1, 100])
        .sample("main", &[1, 8])
        .bytes()
}

#[test]
fn real_profiles_have_the_times_that_pprof_finds() {
    for name in ["sample.pb.gz", "speedscope-simple.prof", "large.pb.gz"] {
        let Some(path) = support::shared(&format!("pprof/{name}")) else { return };
        let trace = support::open(&path).unwrap();
        assert!(trace.run().profile && trace.run().complete, "{:?}", trace.run().warnings);
        let Some(expected) = top(&std::fs::read(path).unwrap(), &[]) else { return };
        assert!(expected.len() > 5);
        assert_eq!(times(&trace), expected, "{name}");
    }
}

#[test]
fn recursion_counts_once_and_inlined_functions_are_frames() {
    let expected =
        rows([("main", 50_000, 80_000), ("sort", 10_000, 30_000), ("swap", 20_000, 30_000)]);
    for bytes in [recursive(), support::gzip(&recursive())] {
        let trace = open_bytes(bytes).unwrap();
        assert_eq!(times(&trace), expected);
        assert_eq!(support::region(&support::summary(&trace), "main").perf["samples"], 5);
    }
    assert!(top(&recursive(), &[]).is_none_or(|found| found == expected));
}

#[test]
fn the_time_is_the_default_type_s_or_the_last_or_a_count_of_periods() {
    let time = |profile: Profile| {
        times(&open_bytes(profile.sample("main", &[2, 3]).bytes()).unwrap())["main"].0
    };
    let both = || Profile::new(&["wall/seconds", "cpu/ms"]);
    assert_eq!(time(both()), 3_000_000);
    assert_eq!(time(both().text(14, "wall")), 2_000_000_000);
    assert_eq!(time(Profile::new(&["cpu/nanoseconds", "space/bytes"])), 2);
    assert_eq!(time(Profile::new(&["samples/count", "space/bytes"]).period(5, "cpu/us")), 10_000);
}

#[test]
fn frames_with_no_symbol_are_named_by_their_place_in_the_file() {
    let profile =
        Profile::new(&["cpu/ns"]).sample("main 1a30", &[5]).sample("", &[2]).sample("main", &[-1]);
    let trace = open_bytes(profile.bytes()).unwrap();
    assert_eq!(times(&trace), rows([("main", 0, 5), ("app+0xc30", 5, 5), ("<unknown>", 2, 2)]));
    assert_eq!(trace.run().source.as_ref().unwrap().skipped["sample with a negative value"], 1);
}

#[test]
fn frames_are_dropped_as_the_profile_asks() {
    let profile = Profile::new(&["cpu/ns"]).text(7, "tc_.*|start").text(8, "tc_keep");
    let profile =
        profile.sample("start main tc_new(int) mmap", &[5]).sample("main tc_keep+tc_new", &[2]);
    let (bytes, expected) =
        (profile.bytes(), rows([("start", 0, 5), ("main", 5, 7), ("tc_keep", 2, 2)]));
    assert_eq!(times(&open_bytes(&bytes).unwrap()), expected);
    assert!(top(&bytes, &[]).is_none_or(|found| found == expected));
}

#[test]
fn bytes_are_not_shown_as_time() {
    let summary = support::summary(&open_bytes(heap()).unwrap());
    assert!(summary.regions.iter().all(|row| row.inclusive_ns == 0) && summary.duration_ns == 0);
    let grow = &support::region(&summary, "grow").perf;
    assert_eq!((grow["inuse_space (bytes)"], grow["inuse_objects"]), (4196, 3));
    assert!(summary.complete && summary.warnings[0].contains("no time"));
}

#[test]
fn a_profile_that_is_cut_short_says_so() {
    let whole = recursive();
    // Fewer bytes than this do not say what the file is.
    for length in 48..whole.len() {
        let trace = open_bytes(&whole[..length]).unwrap();
        assert!(!trace.run().complete && trace.run().warnings[0].contains("cut short"), "{length}");
    }
    // Only the last name, "main", is lost.
    assert_eq!(times(&open_bytes(&whole[..whole.len() - 1]).unwrap())["sort"], (10_000, 30_000));
}

#[test]
fn older_formats_are_refused_with_the_way_out() {
    let gperftools = [0u64, 3, 0, 10_000, 0].map(u64::to_le_bytes).concat();
    for bytes in [&gperftools[..], b"heap profile: 1: 8 [1: 8] @ heap/1048576\n"] {
        assert!(open_bytes(bytes).err().unwrap().to_string().contains("pprof -proto"));
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let inlined = Profile::new(&["cpu/ns"]).sample(&["main"; 1025].join("+"), &[1]);
    let types = Profile::new(&["cpu/ns"; 257]);
    let huge = [recursive(), b"\x32\xff\xff\xff\xff\x7f".to_vec()].concat();
    for bytes in [inlined.bytes(), types.bytes(), huge] {
        assert!(matches!(open_bytes(bytes), Err(Error::Limit { .. })));
    }
}

#[test]
fn fuzzed_profiles_are_read_or_refused() {
    fuzz::bytes(&recursive(), 300);
    fuzz::bytes(
        &Profile::new(&["a/count"])
            .period(9, "cpu/s")
            .text(7, "(a|b)*c")
            .sample("main 1f00", &[1])
            .bytes(),
        200,
    );
    if let Some(path) = support::shared("pprof/sample.pb.gz") {
        fuzz::path(&path, 200);
    }
}
