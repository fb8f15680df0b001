//! Counting leaves the program alone.

use std::process::Stdio;

use super::support::{drainer_of, region, signal, wait_until, warns};
use super::*;

const EVENTS: [&str; 2] = ["--region-counters", "page-faults,task-clock"];

#[test]
fn descriptors_keep_out_of_the_way_and_survive_being_replaced() {
    if may_count(false) {
        let sandbox = built("descriptors");
        let (summary, ..) = measure(&sandbox, run(&sandbox, &EVENTS).arg("./app"));
        for name in ["first", "thread", "child", "reopened"] {
            within(&region(&summary, name)["perf"]["page-faults"], 500.0..=540.0);
        }
        assert!(warns(&summary, "closed the descriptors"));
    }
}

#[test]
fn a_program_with_no_descriptors_to_spare_runs_and_is_told() {
    if may_count(false) {
        let sandbox = built("descriptors");
        let limited = ["sh", "-c", "ulimit -n 32 && exec ./app only-work"];
        let (summary, _, said) = measure(&sandbox, run(&sandbox, &EVENTS).args(limited));
        assert!(said.contains("ulimit -n"), "{said}");
        let first = region(&summary, "first");
        assert!(first["calls"] == 1 && first["perf"]["page-faults"].is_null());
    }
}

#[test]
fn a_drainer_that_is_stopped_holds_up_one_process_and_no_more() {
    let sandbox = Sandbox::new();
    // Were each of these to wait for the drainer, they would outlast `wait_until`.
    let script = "touch ready; until [ -e go ]; do sleep 0.02; done; \
                  for _ in $(seq 100); do /bin/true; done; touch done; exit 7";
    let mut child =
        run(&sandbox, &["--counters", "bash", "-c", script]).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.path("ready").exists());
    let drainer = drainer_of(&child);
    signal(drainer, libc::SIGSTOP);
    std::fs::write(sandbox.path("go"), "").unwrap();
    wait_until(|| sandbox.path("done").exists());
    signal(drainer, libc::SIGCONT);
    assert_eq!(child.wait().unwrap().code(), Some(7));
}
