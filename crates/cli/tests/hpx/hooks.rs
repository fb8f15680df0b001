//! The shim, against an HPX that was built with the hooks, idle rates and TCP parcels.

use std::env;
use std::net::TcpListener;
use std::path::PathBuf;

use crate::executor::{check_every_way, record_stencil};
use crate::support::{Sandbox, program, skip, succeed, text, warns};
use crate::tasks::{all_completed, nested, only, ran_on_workers, runs};
use crate::{OPTIONS, build, check_threads, record};

/// Ports of the loopback interface that were free just now.
fn free_ports() -> [u16; 2] {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

fn with_hooks() -> Option<PathBuf> {
    let prefix = env::var_os("WEFTLINE_TEST_HPX_PREFIX").map(PathBuf::from);
    if prefix.is_none() {
        skip("WEFTLINE_TEST_HPX_PREFIX is not set");
    }
    prefix
}

#[test]
fn a_mock_of_the_hooks_gives_each_thread_one_task() {
    let sandbox = Sandbox::new();
    sandbox.build("g++", "hpx/mock.cpp", &["-rdynamic", "-O0"]);
    let trace = sandbox.record(&["./app"]);
    let [outer, inner, dropped] = ["outer", "inner", "dropped"].map(|name| only(&trace, name));
    // The outer one switches out once, and is set aside by each twin and each run of the inner one.
    assert_eq!([outer, inner, dropped].map(|task| runs(task).len()), [6, 2, 0]);
    assert_eq!((trace.all("task").len(), trace.calls("twin")), (5, 2));
    assert_eq!(trace.all("task").iter().filter(|task| task["parent"] == outer["id"]).count(), 4);
    assert!(all_completed(&trace) && ran_on_workers(&trace, "inner"));
    assert_eq!(trace.named("counter", "/threadqueue/length")[0]["value"], 3.0);
    assert_eq!(trace.summary["warnings"], serde_json::json!([]));
}

#[test]
fn the_executor_works_beside_the_hooks_and_finds_more_counters() {
    let Some(prefix) = with_hooks() else { return };
    check_every_way(&prefix);
    let trace = record_stencil(&prefix);
    assert_eq!(trace.all("task").len(), 8 * 41);
    let idle_rates = trace.named("counter", "/threads/idle-rate");
    assert!(idle_rates.iter().any(|rate| rate["value"].as_f64().unwrap() > 0.0));
}

#[test]
fn an_unchanged_program_is_recorded() {
    let Some(prefix) = with_hooks() else { return };
    let sandbox = build(&prefix, &program("hpx/plain.cpp"), false);
    let idle_rate = "/threads{locality#0/total/total}/idle-rate";
    let counters =
        [&format!("--hpx:print-counter={idle_rate}"), "--hpx:print-counter-destination=none"];
    let trace = record(&sandbox, &counters, "fibonacci 55\n");
    check_threads(&trace);
    assert_eq!(trace.named("task", "urgent").len(), 20);
    assert_eq!(trace.named("counter", idle_rate).len(), 1);
    two_localities(&sandbox);
}

fn two_localities(sandbox: &Sandbox) {
    let [root, other] = free_ports().map(|port| format!("127.0.0.1:{port}"));
    let app = format!(
        "./app {} --hpx:localities=2 --hpx:agas={root} --hpx:print-counter-destination=none \
         '--hpx:print-counter=/parcels{{locality#*/total}}/count/tcp/sent'",
        OPTIONS.join(" ")
    );
    let both = format!("{app} --hpx:hpx={other} --hpx:worker & {app} --hpx:hpx={root} && wait $!");
    let mut run = sandbox.weftline(&["run", "-o", "two.weft", "sh", "-c", &both]);
    let printed = text(&succeed(run.env("WEFTLINE_HPX_HOOKS", "1")).stdout);
    assert!(printed.ends_with("square 16\nsquare 25\n"), "{printed}");
    let trace = sandbox.open("two.weft");
    let (squares, main) = (trace.named("task", "square_action"), only(&trace, "yielder"));
    assert_eq!(squares.len(), 5);
    assert!(squares.iter().all(|task| task["created"]["process"] != main["created"]["process"]));
    assert_eq!(nested(&trace, "fibonacci"), 174);
    let sent = trace.named("counter", "/parcels{locality#1/total}/count/tcp/sent");
    assert!(sent[0]["value"].as_f64().unwrap() >= 5.0);
    for name in ["parcel sent", "parcel received"] {
        // At least each call and its answer.
        assert!(trace.named("instant", name).len() >= 10, "{name}");
    }
}

#[test]
fn the_command_runs_where_the_shim_cannot_be_built() {
    for (setting, compiler, words) in [
        ("1", "no-such-compiler", "cannot run `no-such-compiler`"),
        ("1", "g++ -fno-such-flag", "-fno-such-flag"),
        ("yes", "g++", "must be 0 or 1"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.build("gcc", "api/scenarios.c", &[]);
        let mut run = sandbox.weftline(&["run", "-o", "t.weft", "./app", "plain", "1"]);
        succeed(run.env("WEFTLINE_HPX_HOOKS", setting).env("CXX", compiler));
        assert!(warns(&sandbox.summary(&["t.weft"]), words), "{words}");
    }
}
