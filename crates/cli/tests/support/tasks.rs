//! Questions about a trace's tasks.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use serde_json::Value;

use crate::support::Recorded;

/// The one task of this name.
#[track_caller]
pub fn only<'a>(trace: &'a Recorded, name: &str) -> &'a Value {
    let tasks = trace.named("task", name);
    assert_eq!(tasks.len(), 1, "{name}");
    tasks[0]
}

pub fn runs(task: &Value) -> &[Value] {
    task["runs"].as_array().unwrap()
}

pub fn all_completed(trace: &Recorded) -> bool {
    trace.all("task").iter().all(|task| task["completed"] == true)
}

/// The names of the tasks from which links of one kind lead to `task`, in order.
pub fn causes<'a>(trace: &'a Recorded, kind: &str, task: &Value) -> Vec<&'a str> {
    let (links, tasks) = (trace.all("link"), trace.all("task"));
    let links = links.iter().filter(|link| link["kind"] == kind && link["to_task"] == task["id"]);
    let from = |link: &&Value| tasks.iter().find(|task| task["id"] == link["from_task"]);
    let mut names: Vec<_> =
        links.filter_map(from).map(|task| task["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

/// How many tasks of this name have a parent of the same name.
pub fn nested(trace: &Recorded, name: &str) -> usize {
    let tasks = trace.named("task", name);
    tasks.iter().filter(|task| tasks.iter().any(|other| other["id"] == task["parent"])).count()
}

/// Whether every run of these tasks lies on a thread that is marked as a worker.
pub fn ran_on_workers(trace: &Recorded, name: &str) -> bool {
    let threads = trace.all("thread");
    let on_worker = |run: &Value| {
        threads.iter().any(|thread| thread["thread"] == run["thread"] && thread["kind"] == "worker")
    };
    trace.named("task", name).into_iter().flat_map(runs).all(on_worker)
}
