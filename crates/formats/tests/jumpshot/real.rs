//! Logs that MPE and its converters wrote. Unless a comment says otherwise, figures are those of
//! `slog2print` and `clog2TOdrawable` from MPICH2 1.0.6.
//!
//! In the fixtures named `ring`, four ranks take 20 steps. In each, a rank sends 100 bytes to the
//! next with tag 1. The even and the odd ranks each have a communicator, in falling order, whose
//! first sends 10 bytes to its second with tag 2. Each even rank sends 1,000 bytes to the odd one
//! above it with tag 3, over an inter-communicator. A step is a state that carries its number and
//! half of it, and is followed by an event that carries "hello". Blocks have 4 KiB, and the SLOG2
//! has six levels.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use weftline_model::Category;
use weftline_store::Trace;

use crate::support::contents::Contents;
use crate::support::{self, fuzz, region, shared, summary};
use crate::{arrows, communicators, definition, lacks, origin, timeline};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/jumpshot/fixtures/{name}.gz"))
}

fn unpacked(name: &str) -> Vec<u8> {
    let (file, mut bytes) = (std::fs::File::open(fixture(name)).unwrap(), Vec::new());
    flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}

fn open_whole(path: &Path) -> Trace {
    let trace = support::open(path).unwrap();
    assert!(trace.run().complete && trace.run().warnings.is_empty(), "{:?}", trace.run());
    assert!(origin(&trace).skipped.is_empty() && origin(&trace).repaired.is_empty());
    trace
}

/// Each state has a name, a count and nanoseconds. Each of its ends is rounded.
fn check_states(trace: &Trace, states: &[(&str, u64, u64)]) {
    let summary = summary(trace);
    for &(name, calls, time) in states {
        let row = region(&summary, name);
        assert_eq!(row.calls.unwrap(), calls, "{name}");
        assert!(row.inclusive_ns.abs_diff(time) <= calls, "{name}: {}", row.inclusive_ns);
    }
}

#[test]
fn a_ring_has_its_messages_values_and_communicators() {
    for name in ["ring-2.40.clog2", "ring-2.44.clog2", "ring.slog2"] {
        let trace = open_whole(&fixture(name));
        let summary = summary(&trace);
        assert_eq!((summary.processes, summary.threads), (4, 4));
        let pairs = summary.messages.pairs.iter().map(|it| (it.from, it.to, it.count));
        let expected = [(0, 1, 40), (1, 2, 20), (2, 0, 20), (2, 3, 40), (3, 0, 20), (3, 1, 20)];
        assert_eq!(Vec::from_iter(pairs), expected, "{name}");
        // The converter loses the size of an arrow that points backwards.
        let bytes = if name == "ring.slog2" { 37_100 } else { 20 * (400 + 20 + 2000) };
        assert_eq!((summary.messages.bytes, summary.messages.unmatched), (bytes, 0));
        let mut groups = communicators(&trace);
        let mut sides = Vec::from_iter(groups.remove(&3).unwrap()[0].chunks(2).map(Vec::from));
        sides.sort();
        assert_eq!(sides, [[2, 0], [3, 1]]);
        assert_eq!(groups, [(1, vec![vec![0, 1, 2, 3]]), (2, sides)].into());

        let lines = timeline(&trace);
        let count = |text: &str| lines.iter().filter(|line| line.ends_with(text)).count();
        assert_eq!([count(" half of it=3.5 i=7"), count(" info=\"hello\"")], [4, 80]);
        assert_eq!(definition(&trace, "step").colour, Some(0x36_648b));
        assert_eq!(definition(&trace, "mark").colour, Some(0x00_0080));
        assert_eq!(definition(&trace, "MPI_Comm_free").colour, Some(0xcb_eccb));
        let waitall = region(&summary, "MPI_Waitall");
        assert_eq!(
            (waitall.calls.unwrap(), waitall.category, waitall.waits),
            (80, Category::Completion, true)
        );
    }
}

#[test]
fn a_log_and_its_conversion_hold_the_same() {
    let [log, converted] = ["ring-2.44.clog2", "ring.slog2"].map(|name| open_whole(&fixture(name)));
    let states = [
        ("MPI_Barrier", 8, 143_384_343),
        ("MPI_Isend", 80, 911_693),
        ("MPI_Recv", 80, 772_947_473),
        ("MPI_Waitall", 80, 365_188_124),
        ("step", 80, 1_284_040_626),
    ];
    check_states(&log, &states);
    let records = &origin(&converted).records;
    assert_eq!([records["state"] + records["event"], records["arrow"]], [700, 160]);
    let [log, converted] = [&log, &converted].map(|trace| {
        let mut contents = Contents::of(trace);
        contents.links.iter_mut().for_each(|link| link.bytes = 0);
        contents
    });
    assert_eq!(log, converted);
}

/// Rank 0 sends 64 bytes 100 times, and both ranks pass "start work" as each state begins.
#[test]
fn a_log_from_before_communicators_is_read() {
    let trace = open_whole(&fixture("pair-2.20.clog2"));
    let (lines, arrows) = (timeline(&trace), arrows(&trace));
    assert_eq!((lines.len(), arrows.len()), (200, 100));
    assert!(lines.iter().all(|it| it.contains(" work ") && it.ends_with(" info=\"start work\"")));
    assert!(arrows.iter().all(|it| it.starts_with("0@") && it.ends_with(" tag 7 bytes 64")));
}

/// What rank 1 of a longer ring left in its temporary folder. The counts are `clog2_print`'s.
#[test]
fn a_killed_ranks_own_log_opens_with_its_calls_named() {
    let trace = support::open(&fixture("killed-rank.clog2")).unwrap();
    lacks(&trace, "did not merge");
    lacks(&trace, "killed-rank.clog2.gz is cut short at byte 33792");
    let summary = summary(&trace);
    assert_eq!((origin(&trace).records["event"], summary.messages.unmatched), (664, 166));
    assert_eq!(Vec::from_iter(summary.per_thread.iter().map(|it| it.process)), [1]);
    // It completed 41 steps, with an event after each.
    let marks = summary.instants.iter().find(|it| it.name == "event 5000").unwrap();
    assert_eq!([marks.count, region(&summary, "MPI_Recv").calls.unwrap()], [41, 82]);
    assert_eq!(region(&summary, "MPI_Intercomm_create").calls.unwrap(), 1);
}

#[test]
fn wherever_a_log_is_cut_it_has_what_came_before() {
    for name in ["ring-2.44.clog2", "ring.slog2"] {
        let (bytes, mut before) = (unpacked(name), 0);
        for length in (1..=20).map(|part| bytes.len() * part / 20 - 1) {
            let trace = support::open_bytes(&bytes[..length]).unwrap();
            lacks(&trace, &format!("cut short at byte {length}"));
            let count = timeline(&trace).len();
            assert!(count >= before.max(1), "{name} has {count} at {length}");
            before = count;
        }
        assert_eq!(before, 700);
    }
    let packed = std::fs::read(fixture("ring-2.44.clog2")).unwrap();
    let trace = support::open_bytes(&packed[..packed.len() / 2]).unwrap();
    lacks(&trace, "gzip");
    assert!(region(&summary(&trace), "MPI_Isend").calls.unwrap() > 10);
}

#[test]
fn damaged_logs_are_read_or_refused() {
    fuzz::path(&fixture("ring-2.44.clog2"), 60);
    fuzz::path(&fixture("ring.slog2"), 60);
}

#[test]
fn fpilog_is_the_same_in_both_formats() {
    let Some(paths) = shared("clog/fpilog.clog").zip(shared("slog2/fpilog.slog2")) else { return };
    let traces = [open_whole(&paths.0), open_whole(&paths.1)];
    for trace in &traces {
        let states = [
            ("BARRIER", 12, 12_440_000),
            ("BCAST", 8, 6_858_000),
            ("RECV", 15, 8_835_000),
            ("REDUCE", 8, 4_217_000),
            ("SEND", 15, 2_780_000),
            ("SENDRECV", 24, 11_798_000),
            ("User_Barrier", 8, 6_231_000),
            ("User_Broadcast", 8, 6_969_000),
            ("User_Compute", 8, 592_689_000),
            ("User_Reduce", 8, 4_333_000),
        ];
        check_states(trace, &states);
        let summary = summary(trace);
        assert_eq!((summary.regions.len(), summary.processes), (10, 4));
        assert_eq!((summary.messages.matched, summary.messages.bytes), (39, 1608));
        let sendrecv = definition(trace, "SENDRECV");
        assert_eq!((sendrecv.colour, sendrecv.category), (Some(0x2e_8b57), Category::Message));
        assert!(sendrecv.waits && !definition(trace, "User_Barrier").waits);
    }
    assert_eq!(Contents::of(&traces[0]).links, Contents::of(&traces[1]).links);
    assert!(timeline(&traces[0]).iter().any(|it| it.ends_with("info=\"start compute\"")));
}

#[test]
fn swifts_log_has_its_states() {
    let Some(path) = shared("clog2/swift-t-adlb.clog2") else { return };
    let trace = support::open(&path).unwrap();
    let states = [
        ("ADLB_all_finalize", 20, 77_139_378),
        ("ADLB_all_init", 20, 4_871_512_651),
        ("ADLB_svr_busy", 29, 286_818),
        ("ADLB_wkr_get", 22, 6_228_952_408),
        ("user_state_0", 3, 60_057_878),
    ];
    check_states(&trace, &states);
    assert_eq!((timeline(&trace).len(), summary(&trace).processes), (127, 20));
    assert!(trace.run().complete);
}

#[test]
fn the_samples_hold_what_their_text_logs_do() {
    for name in ["arrow", "data"] {
        let Some(path) = shared(&format!("slog2/textlog-samples/{name}.slog2")) else { return };
        let (trace, text) =
            (open_whole(&path), std::fs::read_to_string(path.with_extension("txt")).unwrap());
        let (mut names, mut expected) = (BTreeMap::new(), Vec::new());
        for line in text.lines() {
            let words =
                Vec::from_iter(line.split([' ', '(', ')', ',', '=']).filter(|it| !it.is_empty()));
            let time = |at: usize| (words[at].parse::<f64>().unwrap() * 1e9).round() as i64;
            match words[..] {
                ["Category[", _, index, _, name, ..] => _ = names.insert(index, name),
                ["Primitive[", .., "<", _, tag, _, size, ">", "]"] => {
                    expected.push((format!("{tag} {size}"), time(8) - time(6)));
                }
                ["Primitive[", ..] => {
                    expected.push((names[words[5]].to_owned(), time(8) - time(6)))
                }
                _ => {}
            }
        }
        let Contents { spans, links, .. } = Contents::of(&trace);
        let links = links.into_iter().map(|it| {
            let length = it.to.unwrap().1 as i64 - it.from.unwrap().1 as i64;
            (format!("{} {}", it.tag.unwrap(), it.bytes), length)
        });
        let spans = spans.into_iter().map(|it| (it.name, (it.end - it.start) as i64));
        let mut found = Vec::from_iter(spans.chain(links));
        found.sort();
        expected.sort();
        assert_eq!(found, expected);
    }
}
