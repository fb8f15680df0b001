//! `import --repair-clocks`.

use serde_json::{Value, json};

use crate::support::{Sandbox, length, list, number, succeed};

const TURNS: u64 = 300;

/// Three processes pass a message back and forth in pairs, 20 µs on its way, every 0.2 s. `clock` gives what
/// a process reads at a true time, in µs.
fn repaired(clock: impl Fn(u64, f64) -> f64) -> (Value, Vec<Value>) {
    let mut events = Vec::new();
    for id in 0..4 * TURNS {
        let (time, pair) =
            (1e6 + id as f64 * 5e4, [(0, 1), (1, 0), (1, 2), (2, 1)][id as usize % 4]);
        for (pid, phase, time) in [(pair.0, "s", time), (pair.1, "f", time + 20.0)] {
            let (start, end) = (clock(pid, time - 1.0), clock(pid, time + 1000.0));
            events.push(json!({"name": "work", "ph": "X", "pid": pid, "tid": 0, "ts": start, "dur": end - start, "args": {"truth": time - 1.0}}));
            events.push(json!({"name": "m", "cat": "m", "ph": phase, "bp": "e", "id": id, "pid": pid, "tid": 0, "ts": clock(pid, time)}));
        }
    }
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("t.json"), Value::from(events).to_string()).unwrap();
    let before = sandbox.summary(&["t.json"]);
    assert!(number(&before["messages"]["backwards"]) > 0);
    succeed(&mut sandbox.weftline(&["import", "t.json", "--repair-clocks", "-o", "t.weft"]));
    let trace = sandbox.open("t.weft");
    assert_eq!(
        [&trace.summary["messages"]["matched"], &trace.summary["messages"]["backwards"]],
        [4 * TURNS, 0]
    );
    assert_eq!((&trace.summary["events"], trace.calls("work")), (&before["events"], 8 * TURNS));
    let spans = trace.all("span").into_iter().cloned().collect();
    (trace.summary, spans)
}

#[test]
fn an_offset_and_a_drift_are_found_from_the_messages() {
    let (summary, spans) =
        repaired(|pid, time| time + [0.0, 5e4 + time * 1e-4, -3e4 - time * 4e-5][pid as usize]);
    let lead = |span: &Value| {
        number(&span["start_ns"]) as f64 - span["arguments"]["truth"].as_f64().unwrap() * 1e3
    };
    assert!(spans.iter().all(|span| (lead(span) - lead(&spans[0])).abs() < 1000.0));
    assert!(spans.iter().all(|span| length(span).abs_diff(1_001_000) < 20));
    let clocks = list(&summary["clocks"]);
    for (row, drift) in clocks.iter().zip([0.0, 100.0, -40.0]) {
        assert!(
            (row["drift_ppm"].as_f64().unwrap() - drift).abs() < 0.1 && row["repair_ns"] == 0,
            "{row}"
        );
    }
    // Each hop may be wrong by a message's time on its way.
    assert!(
        (20_000..21_000).contains(&number(&clocks[1]["error_ns"]))
            && number(&clocks[2]["error_ns"]) > 40_000
    );
}

#[test]
fn a_clock_that_wanders_is_moved_only_where_it_must_be() {
    let (summary, spans) = repaired(|pid, time| time + pid as f64 * 200.0 * (time / 3e6).sin());
    let changes = spans.iter().map(|span| length(span).abs_diff(1_001_000));
    assert!(
        changes.clone().max() < Some(11_000) && changes.sum::<u64>() < 1000 * spans.len() as u64
    );
    assert!(
        list(&summary["clocks"])
            .iter()
            .any(|row| number(&row["repair_ns"]) > 0 && row["error_ns"].is_null())
    );
}
