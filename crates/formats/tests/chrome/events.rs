//! What each kind of event becomes.

use proptest::prelude::*;
use serde_json::json;
use weftline_model::TrackKind;

use crate::support::contents::Contents;
use crate::support::{gzip, open_bytes, region, summary};
use crate::{check, flaws};

const A: &str = r#"{"ph":"X","name":"a","ts":1,"dur":2}"#;
const B: &str = r#"{"ph":"X","name":"b","ts":4,"dur":1}"#;

#[test]
fn every_outer_form_holds_the_same_events() {
    let forms = [
        (format!("[{A},{B}]"), ""),
        (format!("\u{feff}\r\n[\r\n{A},\r\n{B},\r\n]\r\n"), ""),
        (format!("[{A},{B}"), "+1 missing closing bracket"),
        (format!("[{{}},{B},null,{A},\n"), "-1 empty object, -1 null, +1 missing closing bracket"),
        (format!("{A}\n{B}\n"), ""),
        (format!("[{A}]\n[{B}]"), ""),
        (format!(r#"{{"x":{{"traceEvents":["]"]}},"n":1,"traceEvents":[{A},{B}],"y":"}}"}}"#), ""),
        (format!(r#"{{"x":"{}","traceEvents":[{A},{B}]}}"#, r#"\"]\\"#.repeat(200_000)), ""),
    ];
    for (json, expected) in forms {
        let summary = check(&json, &[("a", 0, 2), ("b", 3, 4)]);
        assert_eq!((summary.complete, flaws(&summary).as_str()), (true, expected));
    }
    for empty in ["[]", "[", r#"{"traceEvents":[]}"#] {
        assert_eq!(check(empty, &[]).events, 0);
    }
}

#[test]
fn gzip_is_undone_in_one_member_or_several() {
    let members = [gzip(format!("[{A},").as_bytes()), gzip(format!("{B}]").as_bytes())].concat();
    assert_eq!(Contents::of(&open_bytes(members).unwrap()).spans.len(), 2);
}

#[test]
fn nanoseconds_since_1970_stay_exact() {
    let trace = open_bytes(
        r#"[{"ph":"X","name":"a","pid":"7","tid":"x y","ts":"1712195495537248.299","dur":"0.002"},
            {"ph":"X","name":"b","pid":7,"tid":"x y","ts":1712195495537248.302,"dur":1e-3}]"#,
    );
    let spans = Contents::of(&trace.unwrap()).spans;
    let found: Vec<_> = spans.iter().map(|it| (it.place.clone(), it.start, it.end)).collect();
    assert_eq!(found, [((0, "x y".into()), 0, 2), ((0, "x y".into()), 3, 4)]);
    let far =
        r#"[{"ph":"B","name":"a","ts":1712195495537248299},{"ph":"E","ts":1712195495537248306}]"#;
    check(far, &[("a", 0, 7)]);
    check(
        r#"[{"ph":"X","name":"a","ts":-5,"dur":2},{"ph":"X","name":"b","ts":0,"dur":1}]"#,
        &[("a", 0, 2), ("b", 5, 6)],
    );
}

#[test]
fn surplus_and_missing_ends_are_counted() {
    let summary = check(
        r#"[{"ph":"E","ts":0},{"ph":"B","name":"a","ts":1},{"ph":"B","name":"b","ts":2},
            {"ph":"E","name":"c","ts":3},{"ph":"E","ts":4},{"ph":"X","name":"x","tid":1,"ts":5},
            {"ph":"E","name":"z","ts":6},{"ph":"B","name":"z","ts":6},
            {"ph":"X","name":"y","ts":9,"dur":-2},{"ph":"X","name":"never"}]"#,
        &[("a", 1, 9), ("b", 2, 4), ("x", 5, 9), ("z", 6, 6), ("y", 9, 9)],
    );
    assert_eq!(
        flaws(&summary),
        "-2 end with no begin, -1 event with no usable time, +1 X with no duration, \
         +1 begin with no end, +1 end before its begin, +1 span that ends before it starts"
    );
}

#[test]
fn arguments_keep_their_types_and_an_end_adds_its_own() {
    let trace = open_bytes(
        br#"[{"ph":"B","name":"C:\work\x\u00e9\ud83e\udd80\ud83e","ts":0,"args":{"a":1,"b":-2,"c":18446744073709551615,"d":"12"}},
            {"ph":"E","ts":1,"args":{"a":0.5,"e":[1,{"f":"]"}],"g":true,"h":null,"i":NaN,"j":"raw	tab"}}]"#,
    );
    let span = Contents::of(&trace.unwrap()).spans.remove(0);
    assert_eq!(span.name, "C:\\work\\xé🦀\u{fffd}");
    let values: Vec<_> =
        span.arguments.iter().map(|(key, value)| format!("{key}={value}")).collect();
    assert_eq!(
        values.join(" "),
        r#"a=0.5 b=-2 c=18446744073709551615 d="12" e="[1,{\"f\":\"]\"}]" g="true" i=NaN j="raw\ttab""#
    );
}

#[test]
fn async_spans_of_one_id_nest_and_those_of_different_ids_do_not() {
    let event = |phase, name, id, pid, ts| json!({"ph": phase, "name": name, "cat": "c", "id": id, "pid": pid, "ts": ts});
    let events = json!([
        event("b", "load", "0x1f", 1, 0),
        event("e", "load", "31", 1, 10),
        event("b", "parse", "31", 1, 2),
        event("e", "parse", "31", 1, 5),
        event("b", "load", "other", 1, 1),
        event("e", "load", "other", 1, 20),
        event("b", "load", "31", 2, 3),
        event("e", "load", "31", 2, 4),
        event("b", "load", "31", 1, 30),
        event("n", "half", "31", 1, 32),
        event("e", "load", "31", 3, 34),
        event("S", "old", "31", 1, 40),
        event("F", "old", "31", 1, 41),
        event("e", "load", "31", 1, 50),
    ]);
    let expected = [
        ("load", 0, 10),
        ("load", 1, 20),
        ("parse", 2, 5),
        ("load", 3, 4),
        ("load", 30, 34),
        ("old", 40, 41),
    ];
    let summary = check(&events.to_string(), &expected);
    let load = region(&summary, "load");
    assert_eq!((load.calls.unwrap(), load.inclusive_ns, load.exclusive_ns), (4, 34_000, 31_000));
    assert_eq!((summary.threads, flaws(&summary).as_str()), (0, "-1 end with no begin"));
    assert_eq!(summary.per_thread.iter().filter(|row| row.kind == TrackKind::Async).count(), 3);
}

#[test]
fn flows_that_use_an_id_again_are_each_one_message() {
    let step =
        |phase, id, pid, ts| json!({"ph": phase, "name": "m", "id": id, "pid": pid, "ts": ts});
    let events = json!([
        step("f", 1, 1, 30), step("s", 1, 0, 0), step("f", 1, 1, 10), step("s", 1, 0, 20),
        step("s", 2, 0, 1), step("t", 2, 1, 2), step("f", 2, 2, 3), step("s", 2, 0, 4), step("f", 2, 2, 5),
        step("s", 3, 0, 9), step("f", 3, 1, 8),
        step("s", 4, 0, 11), step("s", 4, 0, 12), step("f", 4, 1, 13), step("f", 5, 1, 14),
        {"ph": "X", "name": "post", "pid": 0, "ts": 40, "dur": 1, "bind_id": "0x1", "flow_out": true},
        {"ph": "X", "name": "run", "pid": 1, "ts": 42, "dur": 1, "bind_id": "0x1", "flow_in": true},
    ]);
    let trace = open_bytes(events.to_string()).unwrap();
    let time = |end: &Option<(_, u64)>| end.as_ref().map_or(-1, |end| end.1 as i64 / 1000);
    let mut links: Vec<_> =
        Contents::of(&trace).links.iter().map(|it| (time(&it.from), time(&it.to))).collect();
    links.sort();
    assert_eq!(
        links,
        [(-1, 14), (0, 10), (1, 2), (2, 3), (4, 5), (9, 8), (11, -1), (12, 13), (20, 30), (40, 42)]
    );
    let messages = serde_json::to_value(summary(&trace).messages).unwrap();
    assert_eq!(
        ["matched", "unmatched", "backwards", "ambiguous"].map(|key| &messages[key]),
        [8, 2, 1, 1]
    );
}

#[test]
fn counters_and_metadata() {
    let trace = open_bytes(
        r#"[{"ph":"C","name":"heap","pid":9,"ts":2,"args":{"used":"3.5","free":1,"note":"x"}},
            {"ph":"C","name":"heap","pid":9,"ts":1,"args":{"used":2}},
            {"ph":"C","name":"load","pid":"GPU","ts":9,"args":{"value":7}},
            {"ph":"i","name":"MPI_Recv","pid":4,"tid":5,"ts":3},
            {"ph":"M","name":"process_name","pid":9,"args":{"name":"server"}},
            {"ph":"M","name":"process_name","pid":1,"args":{"name":"idle"}},
            {"ph":"M","name":"thread_name","pid":4,"tid":5,"args":{"name":"main"}}]"#,
    )
    .unwrap();
    let (contents, summary) = (Contents::of(&trace), summary(&trace));
    let values: Vec<_> = contents.values.iter().map(|it| (it.0, &*it.1, it.2, &*it.3)).collect();
    assert_eq!(
        values,
        [
            (1, "heap free", 1000, "1.0"),
            (1, "heap used", 0, "2.0"),
            (1, "heap used", 1000, "3.5"),
            (2, "load", 8000, "7.0")
        ]
    );
    let names: Vec<_> = summary.per_process.iter().map(|row| row.name.as_str()).collect();
    assert_eq!((names, summary.duration_ns), (vec!["pid 4", "server", "GPU"], 8000));
    assert_eq!(contents.instants[0].place, (0, "main".into()));
    assert!(trace.regions().unwrap()[0].waits);
}

#[test]
fn more_than_fits_in_memory_comes_out_whole() {
    // Arguments of 45 MB, in events that run backwards through time.
    let event = |i: u64| json!({"ph": "X", "name": "a", "tid": i % 3, "ts": 3 * i, "dur": 2, "args": {"i": i, "text": "x".repeat(i as usize * 10)}});
    let json = serde_json::to_string(&(0..3000).rev().map(event).collect::<Vec<_>>()).unwrap();
    let spans = Contents::of(&open_bytes(json).unwrap()).spans;
    assert_eq!(spans.len(), 3000);
    for span in spans {
        let i = span.start as usize / 3000;
        assert_eq!(
            (span.arguments["i"].parse(), span.arguments["text"].len()),
            (Ok(i), i * 10 + 2)
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(60))]

    /// Times are distinct, so that the order in the file can say nothing.
    #[test]
    fn nested_spans_in_any_order_and_form_give_the_same_profile(
        steps in prop::collection::vec((any::<bool>(), any::<bool>(), any::<[u32; 2]>()), 1..60),
    ) {
        let (mut open, mut events, mut exclusive) = (Vec::new(), Vec::new(), [0u64; 61]);
        let closing = std::iter::repeat_n((false, false, [0; 2]), steps.len());
        for (now, (enters, whole, order)) in steps.into_iter().chain(closing).enumerate() {
            exclusive[open.len()] += 1000;
            let name = open.len().to_string();
            if enters {
                open.push(now);
            } else if let Some(start) = open.pop() {
                if whole {
                    events.push((order[0], json!({"ph": "X", "name": name, "ts": start, "dur": now - start})));
                } else {
                    events.push((order[0], json!({"ph": "B", "name": name, "ts": start})));
                    events.push((order[1], json!({"ph": "E", "ts": now})));
                }
            }
        }
        events.sort_by_key(|event| event.0);
        let json = serde_json::to_string(&events.into_iter().map(|it| it.1).collect::<Vec<_>>()).unwrap();
        let summary = summary(&open_bytes(json).unwrap());
        for (depth, &time) in exclusive.iter().enumerate().skip(1).filter(|it| *it.1 > 0) {
            prop_assert_eq!(region(&summary, &depth.to_string()).exclusive_ns, time);
        }
    }
}

#[test]
fn one_id_used_thousands_of_times_pairs_right_with_a_slow_clock_or_a_late_start() {
    for (delay, lost, expected) in
        [(3, 0, [9000, 0, 0]), (-3, 0, [9000, 0, 9000]), (3, 1, [8998, 2, 0])]
    {
        let step = |phase, pid, ts| json!({"ph": phase, "id": 7, "pid": pid, "ts": ts});
        let steps: Vec<_> = (0..9000)
            .flat_map(|i| [step("s", 0, 100 * i), step("f", 1, 100 * i + delay)])
            .collect();
        let trace = open_bytes(json!(steps[lost..steps.len() - lost]).to_string()).unwrap();
        let messages = serde_json::to_value(summary(&trace).messages).unwrap();
        assert_eq!(["matched", "unmatched", "backwards"].map(|key| &messages[key]), expected);
    }
}
