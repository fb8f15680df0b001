//! Real files, against `serde_json` and the figures that their sources give.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use crate::support::contents::Contents;
use crate::support::{open, region, shared, summary};

#[test]
fn every_event_of_every_sample_is_accounted_for() {
    let Some(folder) = shared("chrome") else { return };
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.is_file()).collect();
    assert!(files.len() >= 8);
    for path in files {
        let (bytes, mut unpacked) = (std::fs::read(&path).unwrap(), Vec::new());
        let is_gzip = flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut unpacked).is_ok();
        let json: Value = serde_json::from_slice(if is_gzip { &unpacked } else { &bytes }).unwrap();
        let (mut phases, mut lengths) = (BTreeMap::<String, u64>::new(), BTreeMap::new());
        let mut totals = 0;
        for event in json["traceEvents"].as_array().unwrap() {
            let Some(phase) = event["ph"].as_str() else { continue };
            *phases.entry(phase.to_owned()).or_default() += 1;
            if event["args"]["avg ms"].is_number() || event["cat"] == "Trace" {
                totals += 1;
            } else if let ("X", Ok(length)) =
                (phase, event["dur"].to_string().trim_matches('"').parse::<f64>())
            {
                let span =
                    (event["name"].as_str().unwrap().to_owned(), (length * 1000.0).round() as u64);
                *lengths.entry(span).or_insert(0) += 1;
            }
        }

        let trace = open(&path).unwrap();
        let (summary, contents) = (summary(&trace), Contents::of(&trace));
        let count = |wanted: &str| -> usize {
            phases.iter().filter(|it| wanted.contains(it.0)).map(|it| *it.1 as usize).sum()
        };
        assert!(summary.complete, "{path:?}");
        assert_eq!(summary.source.unwrap().records, phases, "{path:?}");
        assert_eq!(
            [contents.spans.len(), contents.instants.len()],
            [count("XBb") - totals, count("iIRn")],
            "{path:?}"
        );
        // A backward pass adds a link to autograd's thread and one back, which stand for no flow.
        let passes = contents.links.iter().filter(|link| link.kind == "dependency").count();
        let ends = contents.links.iter().flat_map(|link| [&link.from, &link.to]).flatten();
        assert_eq!(ends.count(), count("stf") + 4 * passes, "{path:?}");
        assert!(contents.values.len() >= count("C"), "{path:?}");
        for span in contents.spans {
            lengths.entry((span.name, span.end - span.start)).and_modify(|count| *count -= 1);
        }
        lengths.retain(|_, count| *count > 0);
        assert_eq!(lengths, BTreeMap::new(), "{path:?}");
    }
}

/// ClangBuildAnalyzer expects these times of the file.
#[test]
fn clangs_front_and_back_end() {
    let Some(path) = shared("chrome/clang19-BuildEvents.json") else { return };
    let summary = summary(&open(&path).unwrap());
    assert_eq!(
        ["Frontend", "Backend"].map(|name| region(&summary, name).inclusive_ns / 1_000_000),
        [1571, 416]
    );
}

/// Each is a name with its inclusive and exclusive microseconds, from the file's own numbers.
#[test]
fn speedscopes_edge_cases() {
    let Some(folder) = shared("chrome/speedscope-edge-cases") else { return };
    let partial = "alpha 14 2, beta 12 3, epsilon 4 4, gamma 5 5";
    let cases = [
        ("simple-partial", partial),
        ("simple-partial-trailing-comma", partial),
        ("out-of-order", "A 10 2, B 8 2, C 6 6"),
        ("too-many-end-events", "alpha 14 2, beta 12 12"),
        ("not-enough-end-events", "A 11 11"),
        ("mismatched-name", "alpha 10 10"),
        ("invalid-x-nesting", "alpha 10 5, beta 10 10"),
        (
            "bex-interaction",
            "A 2 0, B 2 2, C 2 2, D 2 0, E 1 1, F 2 1, G 2 1, H 1 1, I 1 1, J 2 1, K 2 1, L 1 1",
        ),
    ];
    for (name, expected) in cases {
        let rows =
            summary(&open(&folder.join(format!("{name}.json"))).unwrap()).regions.into_iter();
        let mut rows: Vec<_> = rows
            .map(|it| format!("{} {} {}", it.name, it.inclusive_ns / 1000, it.exclusive_ns / 1000))
            .collect();
        rows.sort();
        assert_eq!(rows.join(", "), expected, "{name}");
    }
}

#[test]
fn viztracers_blocking_calls_are_idle_time() {
    let Some(path) = shared("chrome/viztracer-multiprocess.json") else { return };
    let json: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let blocking = [
        "posix.waitpid",
        "_thread.lock.acquire",
        "_thread.lock.__enter__",
        "_thread.RLock.__enter__",
        "_thread.RLock.acquire",
        "_multiprocessing.SemLock.__enter__",
        "_multiprocessing.SemLock.acquire",
        "select.poll.poll",
        "_queue.SimpleQueue.get",
        "time.sleep",
    ];
    let events = json["traceEvents"].as_array().unwrap().iter();
    let waits = events.filter(|event| blocking.iter().any(|name| event["name"] == *name));
    let waited: f64 = waits.map(|event| event["dur"].as_f64().unwrap() * 1000.0).sum();
    let summary = summary(&open(&path).unwrap());
    assert!(
        (summary.idle_ns as f64 / waited - 1.0).abs() < 1e-3,
        "{} of {waited}",
        summary.idle_ns
    );
    assert!(region(&summary, "posix.waitpid").waits && !region(&summary, "posix.fork").waits);
}
