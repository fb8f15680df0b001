//! The causes that no single delay shows.

use serde_json::{Value, json};

use crate::json_of;
use crate::mpi::Job;
use crate::openmp::record;
use crate::support::{Sandbox, line_of, list, succeed};

#[track_caller]
fn finding(sandbox: &Sandbox, kind: &str) -> Value {
    let report = json_of(sandbox, &["explain", "t.weft"]);
    let found = list(&report["findings"]).iter().find(|it| it["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {}", report["findings"])).clone()
}

#[test]
fn many_small_messages() {
    let Some(job) = Job::new() else { return };
    succeed(&mut job.run("t.weft", "2", ["chatter", "1", "1"]));
    let culprit = &finding(&job.1, "small-messages")["culprit"];
    assert_eq!(culprit["line"], line_of("explain/mpi.c", "void give"));
}

#[test]
fn one_slow_iteration() {
    let Some(job) = Job::new() else { return };
    succeed(&mut job.run("t.weft", "4", ["hiccup", "1", "1"]));
    let found = finding(&job.1, "wait-at-collective");
    assert_eq!(
        json!([found["patterns"], found["culprit"]["process"]]),
        json!([["odd-iteration"], 2])
    );
}

#[test]
fn a_rank_that_is_a_little_slower_everywhere() {
    let Some(job) = Job::new() else { return };
    succeed(&mut job.run("t.weft", "4", ["sluggish", "1", "1"]));
    let found = finding(&job.1, "wait-at-collective");
    assert_eq!(
        json!([found["patterns"], found["culprit"]["process"]]),
        json!([["odd-process"], 3])
    );
}

#[test]
fn tasks_too_small_for_their_overhead() {
    let Some(sandbox) = record(&[("t.weft", ["tiny", "0", "1"])], &[("OMP_NUM_THREADS", "2")])
    else {
        return;
    };
    let culprit = &finding(&sandbox, "tiny-tasks")["culprit"];
    assert_eq!(culprit["line"], line_of("explain/openmp.c", "/* tiny */"));
}

#[test]
fn threads_bound_to_one_processor() {
    let binding = [("OMP_PLACES", "threads(1)"), ("OMP_PROC_BIND", "true")];
    let Some(sandbox) = record(&[("t.weft", ["compute", "0", "1"])], &binding) else { return };
    let message = finding(&sandbox, "bad-binding")["message"].to_string();
    assert!(message.contains("3 busy threads"), "{message}");
}
