//! The API, from each language.

use serde_json::json;

use crate::support::{self, Sandbox, line_of, region, succeed, text, warns};
use crate::{run, scenarios};

fn check_features(clock: &str) {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/features.c", &["-std=c99", "-pedantic"]);
    let output =
        succeed(sandbox.weftline(&["run", "-o", "t.weft", "./app"]).env("WEFTLINE_CLOCK", clock));
    assert_eq!(text(&output.stdout), "1 0\n");
    let trace = sandbox.open("t.weft");
    let summary = &trace.summary;
    assert_eq!(
        (&summary["complete"], &summary["threads"], &summary["warnings"]),
        (&json!(true), &json!(3), &json!([]))
    );

    let outer = trace.named("span", "outer")[0];
    let arguments = json!({"int": -5, "uint": u64::MAX, "double": 0.5, "string": "say \"hi\""});
    assert_eq!(outer["arguments"], arguments);
    assert_eq!(outer["site"]["line"], line_of("api/features.c", "REGION(\"outer\")"));
    assert_eq!(trace.named("region", "outer")[0]["colour"], 0x12_3456);
    assert_eq!(trace.named("instant", "mark")[0]["arguments"], json!({"int": 42}));

    // Five nested calls around one sleep of 20 ms count that sleep once.
    let time = |name, key| region(summary, name)[key].as_u64().unwrap();
    assert_eq!(trace.calls("recursion"), 5);
    assert!(time("recursion", "inclusive_ns") >= 20_000_000);
    assert_eq!(
        time("recursion", "inclusive_ns") + time("outer", "exclusive_ns"),
        time("outer", "inclusive_ns")
    );
    assert!(time("wait", "exclusive_ns") >= 30_000_000);
    let [joining, waiting] = ["pthread_join", "wait"].map(|name| time(name, "exclusive_ns"));
    assert_eq!(summary["idle_ns"], joining + waiting);
    let idle = [0, 1, 2].map(|thread| summary["per_thread"][thread]["idle_ns"].as_u64().unwrap());
    assert_eq!(idle, [joining, 0, waiting]);

    let [first, second] = ["first", "second"].map(|name| trace.named("span", name)[0]);
    assert_eq!((&first["lane"], &second["lane"]), (&json!(0), &json!(1)));
    assert!(second["end_ns"].as_u64().unwrap() >= first["end_ns"].as_u64().unwrap() + 1_000_000);

    let queue = &summary["counters"][0];
    let found = ["samples", "min", "mean", "max", "total"].map(|key| queue[key].as_f64().unwrap());
    assert_eq!((&queue["unit"], found), (&json!("items"), [9.0, 1.0, 5.0, 9.0, 45.0]));
    assert!((queue["stddev"].as_f64().unwrap() - (60.0f64 / 9.0).sqrt()).abs() < 1e-12);

    let link = trace.named("link", "handover")[0];
    assert_eq!(
        (&link["kind"], &link["tag"], &link["bytes"]),
        (&json!("user"), &json!(7), &json!(4096))
    );
    assert_eq!(link["to"]["thread"], trace.named("thread", "consumer")[0]["thread"]);
    assert_eq!(trace.named("thread", "named late").len(), 1);
    assert_eq!(summary["messages"]["matched"], 0);
}

#[test]
fn c_with_the_best_clock() {
    check_features("");
}

#[test]
fn c_with_the_monotonic_clock() {
    check_features("monotonic");
}

#[test]
fn outside_a_run_nothing_is_recorded() {
    let sandbox = Sandbox::new();
    sandbox.build("gcc", "api/features.c", &[]);
    let output = succeed(&mut sandbox.command("./app"));
    assert_eq!((text(&output.stdout), text(&output.stderr)), ("0 0\n".into(), String::new()));
    assert_eq!(sandbox.files(), ["app"]);
}

#[test]
fn a_cxx_scope_ends_at_an_exception() {
    let sandbox = Sandbox::new();
    sandbox.build("g++", "api/scope.cpp", &["-std=c++11", "-pedantic"]);
    let trace = sandbox.record(&["./app"]);
    let attempts = trace.named("span", "attempt");
    assert_eq!(attempts.len(), 10);
    let line = line_of("api/scope.cpp", "SCOPE(\"attempt\")");
    assert!(
        attempts.iter().all(|span| span["lane"] == 1
            && span["finished"] == true
            && span["site"]["line"] == line)
    );
}

#[test]
fn fortran_takes_ordinary_strings() {
    if !support::on_path("gfortran") {
        return support::skip("no gfortran");
    }
    let sandbox = Sandbox::new();
    sandbox.build("gfortran", "api/module.f90", &["-std=f2008"]);
    let trace = sandbox.record(&["./app"]);
    let spans = trace.named("span", "solve");
    assert_eq!(spans.len(), 3);
    assert_eq!(spans[2]["arguments"], json!({"i": 3, "half": 1.5, "method": "jacobi"}));
    assert_eq!(
        (&spans[2]["site"]["file"], &spans[2]["site"]["line"]),
        (&json!("module.f90"), &json!(9))
    );
    let solve = trace.named("region", "solve")[0];
    assert_eq!((&solve["colour"], &solve["waits"]), (&json!(255), &json!(true)));
    assert_eq!(trace.named("counter", "residual")[0]["value"], 2.5);
    assert_eq!(trace.named("link", "mark")[0]["bytes"], 64);
    assert_eq!(
        (trace.named("instant", "mark").len(), trace.named("thread", "fortran main").len()),
        (1, 1)
    );
}

#[test]
fn a_span_is_recorded_if_recording_was_on_when_it_began() {
    let trace = scenarios().record(&["./app", "paused", "1000"]);
    let spans: Vec<_> = trace
        .all("span")
        .iter()
        .map(|span| json!([span["name"], span["lane"], span["finished"]]))
        .collect();
    assert_eq!(spans, [json!(["work", 1, true]), json!(["outer", 0, true])]);
    assert_eq!(trace.summary["warnings"], json!([]));
}

#[test]
fn misuse_is_reported_and_spoils_nothing() {
    let sandbox = scenarios();
    let trace = sandbox.record(&["./app", "misuse", "10"]);
    assert_eq!(["work", "", "(unnamed)"].map(|name| trace.calls(name)), [10, 1, 1]);
    assert!(warns(&trace.summary, "2 leaves or arguments had no open state"));
    assert!(warns(&trace.summary, "1 of the program's own links"));

    // The name holds a formula, a quote, a terminal's escape and a byte that is no UTF-8.
    let [plain, csv] = [&[][..], &["--csv"]]
        .map(|flags| text(&succeed(sandbox.weftline(&["summary"]).args(flags)).stdout));
    assert!(plain.contains("=1+1,\"\\u{1b}[2J\\xff"), "{plain}");
    assert!(csv.contains("\n\"'=1+1,\"\"\u{1b}[2J\\xff\",1,"), "{csv}");
}

#[test]
fn names_that_differ_stay_apart_and_cutting_shows() {
    let trace = scenarios().record(&["./app", "long-names"]);
    let distinct = |texts: Vec<&str>| {
        for text in texts.iter().filter(|text| text.starts_with('é')) {
            assert!(text.len() <= 4096 && text.contains("é… (5001 bytes, "), "{text}");
        }
        std::collections::BTreeSet::from_iter(texts).len()
    };
    let names = |kind| trace.all(kind).into_iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(["instant", "counter", "task"].map(|kind| distinct(names(kind))), [4; 3]);
    let arguments = trace.named("span", "work")[0]["arguments"].as_object().unwrap();
    assert_eq!(distinct(arguments.keys().map(String::as_str).collect()), 4);
    assert!(arguments.values().any(|value| *value == "é".repeat(2048) + "…"));
}

#[test]
fn deep_states_that_begin_while_recording_is_off_end_no_other() {
    let trace = scenarios().record(&["./app", "paused-deep", "100"]);
    let [work, marker] = ["work", "marker"].map(|name| trace.named("span", name));
    assert_eq!((work.len(), &trace.summary["warnings"]), (1, &json!([])));
    assert!(support::number(&work[0]["end_ns"]) >= support::number(&marker[0]["end_ns"]));
}

#[test]
fn limits_are_counted_and_named() {
    let sandbox = scenarios();
    succeed(&mut run(&sandbox, &[], "never-leave", 70_000));
    let summary = sandbox.summary(&[]);
    assert_eq!(
        (support::calls(&summary, "work"), &summary["dropped_events"]),
        (65_536, &json!(70_000 - 65_536))
    );
    assert!(warns(&summary, "more than 65536 states were open") && summary["complete"] == false);

    succeed(&mut run(&sandbox, &[], "many-names", 70_000));
    let summary = sandbox.summary(&[]);
    assert_eq!((&summary["events"], support::calls(&summary, "name 40000")), (&json!(140_000), 1));
    assert!(support::calls(&summary, "(unnamed)") > 0 && warns(&summary, "6 MiB of names"));
}
