//! Threads, forks, execs and sudden ends.

use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use crate::support::{calls, succeed, text, warns};
use crate::{run, scenarios};

#[test]
fn millions_of_events_pass_through_the_buffers_whole() {
    let sandbox = scenarios();
    succeed(&mut run(&sandbox, &[], "plain", 5_000_000));
    let summary = sandbox.summary(&[]);
    assert_eq!((calls(&summary, "work"), &summary["dropped_events"]), (5_000_000, &json!(0)));
    assert!(sandbox.path("t.weft").metadata().unwrap().len() <= 4 * 10_000_000);
    assert_eq!(sandbox.files(), ["app", "t.weft"]);
}

#[test]
fn threads_come_and_go() {
    let trace = scenarios().record(&["./app", "threads", "2000"]);
    // With the one that creates them.
    assert_eq!((&trace.summary["threads"], trace.calls("work")), (&json!(2001), 22_000));
    assert_eq!(
        (&trace.summary["complete"], &trace.summary["dropped_events"]),
        (&json!(true), &json!(0))
    );
}

#[test]
fn a_forked_child_starts_afresh_and_keeps_the_names() {
    let trace = scenarios().record(&["./app", "forks", "100"]);
    assert_eq!((&trace.summary["processes"], trace.calls("work")), (&json!(101), 502));
    assert_eq!(trace.named("span", "work").iter().filter(|span| span["process"] == 0).count(), 2);
    assert_eq!(trace.summary["complete"], true);
}

#[test]
fn a_raw_clone_leaves_its_parent_alone() {
    let trace = scenarios().record(&["./app", "raw-fork", "10"]);
    assert_eq!((trace.calls("work"), &trace.summary["warnings"]), (10, &json!([])));
}

#[test]
fn exec_closes_one_recording_and_begins_the_next() {
    let trace = scenarios().record(&["./app", "exec-self", "10"]);
    assert_eq!((trace.calls("work"), &trace.summary["complete"]), (13, &json!(true)));
    let processes = trace.all("process");
    assert_eq!((processes.len(), &processes[0]["pid"]), (2, &processes[1]["pid"]));
}

#[test]
fn a_sudden_end_keeps_every_finished_event() {
    let sandbox = scenarios();
    for (scenario, code, signal) in [
        ("_exit", Some(3), None),
        ("crash", None, Some(libc::SIGSEGV)),
        ("killed", None, Some(libc::SIGKILL)),
    ] {
        let status = run(&sandbox, &[], scenario, 50_000).output().unwrap().status;
        assert_eq!((status.code(), status.signal(), status.core_dumped()), (code, signal, false));
        let trace = sandbox.open("t.weft");
        assert_eq!(
            (trace.calls("work"), &trace.summary["complete"]),
            (50_000, &json!(false)),
            "{scenario}"
        );
        assert_eq!(trace.named("span", "last")[0]["finished"], false);
        assert!(warns(&trace.summary, "Process 0 ended without closing"));
    }
}

#[test]
fn what_a_signal_handler_cannot_record_is_counted() {
    let sandbox = scenarios();
    let spans: u64 = text(&succeed(&mut run(&sandbox, &[], "handler", 3_000_000)).stdout)
        .trim()
        .parse()
        .unwrap();
    let summary = sandbox.summary(&[]);
    let dropped = summary["dropped_events"].as_u64().unwrap();
    assert!(dropped > 0);
    // A wait for the drainer is a span of its own.
    let stalls = calls(&summary, "weftline: buffer full");
    // The program prints once, which is a span with its bytes.
    assert_eq!(summary["events"].as_u64().unwrap() + dropped, 2 * (spans + stalls) + 3);
}
