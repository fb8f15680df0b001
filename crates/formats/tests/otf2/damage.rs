//! Archives that lack something, break the rules, or cannot be read.

use std::fs;

use weftline_analysis::{Explainer, Filter};

use crate::support::contents::Contents;
use crate::support::{self, fuzz, region, summary};
use crate::{Archive, printed};

fn edit(archive: &Archive, name: &str, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(archive.path(name)).unwrap();
    edit(&mut bytes);
    fs::write(archive.path(name), bytes).unwrap();
}

/// The archive's first warning, which must leave it incomplete.
fn warning(archive: &Archive) -> (String, weftline_store::Trace) {
    let trace = support::open(archive.0.path()).unwrap();
    assert!(!trace.run().complete);
    (trace.run().warnings[0].clone(), trace)
}

#[test]
fn a_missing_rank_leaves_its_messages_unmatched() {
    let Some(archive) = Archive::new("messages") else { return };
    // Location 0 is rank 2, which receives three of the seven.
    fs::remove_file(archive.path("run/0.evt")).unwrap();
    let (warning, trace) = warning(&archive);
    assert!(warning.ends_with("run/0.evt is missing."), "{warning}");
    let messages = summary(&trace).messages;
    assert_eq!((messages.matched, messages.unmatched), (4, 3));
    assert!(trace.processes().unwrap().iter().map(|it| it.complete).eq([true, true, false]));
}

#[test]
fn nobody_is_blamed_in_the_stead_of_a_missing_rank() {
    let Some(archive) = Archive::new("late_rank") else { return };
    let findings = |trace| {
        let (_, explanation) = Explainer::of(&trace, &Filter::default()).unwrap();
        Vec::from_iter(explanation.findings.into_iter().map(|finding| finding.message))
    };
    assert!(findings(archive.open())[0].contains("Rank 2 "));
    fs::remove_file(archive.path("run/2.evt")).unwrap();
    let (_, trace) = warning(&archive);
    assert_eq!(
        summary(&trace).source.unwrap().skipped["collective with a rank whose events are lost"],
        2 * 10
    );
    assert_eq!(findings(trace), [""; 0]);
}

#[test]
fn a_file_cut_anywhere_keeps_the_records_before_the_cut() {
    let Some(archive) = Archive::new("flaws") else { return };
    let (whole, mut counts) = (fs::read(archive.path("run/0.evt")).unwrap(), Vec::new());
    for length in 0..whole.len() - 1 {
        fs::write(archive.path("run/0.evt"), &whole[..length]).unwrap();
        let (warning, trace) = warning(&archive);
        assert!(warning.contains(&format!("0.evt is cut short at byte {length};")), "{warning}");
        counts.push(trace.run().events);
    }
    // The first event is a header, a time and two bytes.
    assert_eq!(counts[18 + 9 + 1..][..2], [0, 1]);
    counts.dedup();
    assert!(counts.into_iter().eq(0..=11));
}

#[test]
fn a_cut_or_a_hole_in_a_later_chunk_keeps_the_earlier_ones() {
    const CHUNK: usize = 256 << 10;
    let Some(archive) = Archive::new("clocks") else { return };
    let bytes = fs::read(archive.path("run/1.evt")).unwrap();
    let in_first_chunk = u64::from_le_bytes(bytes[10..18].try_into().unwrap());
    let hole = [&bytes[..CHUNK + 18], &vec![0; CHUNK - 18], &bytes[2 * CHUNK..]].concat();
    for (bytes, place) in
        [(&bytes[..CHUNK], "cut short at byte 262144"), (&hole, "damaged at byte 262162")]
    {
        fs::write(archive.path("run/1.evt"), bytes).unwrap();
        let (warning, trace) = warning(&archive);
        assert!(warning.contains(&format!("1.evt is {place}")), "{warning}");
        assert_eq!(trace.run().events, 100_000 + in_first_chunk);
    }
}

#[test]
fn events_are_shown_without_their_definitions() {
    let Some(archive) = Archive::new("apex") else { return };
    let times = |trace| {
        let mut times: Vec<_> =
            Contents::of(&trace).spans.iter().map(|it| (it.start, it.end)).collect();
        times.sort_unstable();
        times
    };
    let whole = times(archive.open());
    fs::remove_file(archive.path("run/2.def")).unwrap();
    assert!(warning(&archive).0.ends_with("run/2.def is missing."));
    edit(&archive, "run.def", |bytes| bytes.truncate(100));
    let (cut, trace) = warning(&archive);
    assert!(cut.contains("run.def is cut short at byte 100;"), "{cut}");
    assert_eq!(times(trace), whole);
    fs::remove_file(archive.path("run.def")).unwrap();
    let (missing, trace) = warning(&archive);
    assert!(missing.ends_with("run.def is missing."), "{missing}");
    assert_eq!(times(trace), whole);
    fs::remove_dir_all(archive.path("run")).unwrap();
    let error = support::open(archive.0.path()).err().unwrap().to_string();
    assert!(error.contains("only an OTF2 archive's anchor"), "{error}");
}

#[test]
fn what_breaks_the_rules_is_counted() {
    let Some(archive) = Archive::new("flaws") else { return };
    let trace = support::open(archive.0.path()).unwrap();
    printed::check_counts(&archive.path("run.otf2"), &trace);
    let summary = summary(&trace);
    let source = summary.source.as_ref().unwrap();
    // Regions nest, so `b` has lost its end, and its late LEAVE belongs to nothing.
    assert!(source.skipped.values().chain(source.repaired.values()).eq(&[2, 1, 2, 1, 1, 1]));
    assert!(source.skipped.keys().eq(["LEAVE with no ENTER", "message with no such rank"]));
    let repaired = [
        "ENTER with no LEAVE",
        "LEAVE out of turn",
        "region with no definition",
        "task that is its own ancestor",
    ];
    assert!(source.repaired.keys().eq(repaired));
    assert_eq!(["a", "b"].map(|name| region(&summary, name).inclusive_ns), [2, 1]);
    assert_eq!((summary.tasks.count, summary.tasks.max_depth), (2, 2));
}

#[test]
fn what_cannot_be_read_is_refused_with_the_reason() {
    let Some(archive) = Archive::new("flaws") else { return };
    let refusal = || support::open(archive.0.path()).err().unwrap().to_string();
    edit(&archive, "run/0.evt", |bytes| drop(bytes.splice(27..27, [12, 0].repeat(70_000))));
    assert!(
        refusal().contains("nesting of regions on location 0 is past Weftline's limit of 65536")
    );
    for (place, byte, reason) in
        [(19, 1, "chunks"), (29, 2, "zlib"), (28, 2, "SION"), (8, 3, "later layout")]
    {
        edit(&archive, "run.otf2", |bytes| bytes[place] = byte);
        assert!(refusal().contains(reason), "{}", refusal());
    }
    fs::copy(archive.path("run.otf2"), archive.path("second.otf2")).unwrap();
    assert!(refusal().contains("holds 2 OTF2 archives"));
}

#[test]
fn fuzzed_archives_are_read_or_refused() {
    for name in ["messages", "probes", "collectives", "one_sided", "threads", "apex", "values"] {
        let Some(archive) = Archive::new(name) else { return };
        fuzz::path(archive.0.path(), 60);
    }
    if let Some(folder) = support::shared("otf2/scorep-pingpong") {
        fuzz::path(&folder, 30);
    }
}
