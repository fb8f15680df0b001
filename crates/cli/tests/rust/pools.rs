//! Rayon.

use std::panic::catch_unwind;
use std::sync::mpsc::channel;

use weftline::rayon::{join, join_as, scope_as, spawn_as};

use crate::tasks::{all_completed, nested, only, ran_on_workers};
use crate::{line, record};

#[path = "../../../api/examples/quicksort.rs"]
mod quicksort;

/// It halves 2^20 numbers seven times.
#[test]
fn the_quicksort_is_a_tree() {
    let Some(trace) = record(quicksort::main) else { return };
    assert_eq!(trace.summary["tasks"]["count"], 254);
    assert_eq!(trace.summary["tasks"]["max_depth"], 7);
    assert_eq!((nested(&trace, "sort"), trace.calls("sort a leaf")), (252, 128));
    let tasks = trace.all("task");
    let shares_scope = |task: &&_| {
        let task: &serde_json::Value = task;
        let same = tasks.iter().filter(|other| other["scope"] == task["scope"]);
        same.map(|other| &other["parent"]).eq([&task["parent"]; 2])
    };
    assert!(tasks.iter().all(shares_scope) && ran_on_workers(&trace, "sort"));
}

#[test]
fn a_scope_awaits_descendants_but_no_spawn() {
    let Some(trace) = record(|| {
        let (done, ended) = channel();
        scope_as("body", |scope| {
            scope.spawn_as("child", |scope| scope.spawn_as("grandchild", |_| ()));
            spawn_as("free", move || done.send(()).unwrap());
        });
        ended.recv().unwrap();
        // Once every worker has come here, the spawned task has ended too.
        rayon::broadcast(|_| ());
    }) else {
        return;
    };
    let [body, child, grandchild, free] =
        ["body", "child", "grandchild", "free"].map(|name| only(&trace, name));
    assert_eq!([&child["parent"], &grandchild["parent"]], [&body["id"], &child["id"]]);
    assert!(body["scope"].is_u64() && free["scope"].is_null() && all_completed(&trace));
    assert_eq!([&child["scope"], &grandchild["scope"]], [&body["scope"]; 2]);
}

#[test]
fn a_join_is_named_by_its_line_and_survives_a_panic() {
    let Some(trace) = record(|| {
        assert!(catch_unwind(|| join_as("failing", || panic!("expected"), || ())).is_err());
        assert_eq!(join(|| 1, || 2), (1, 2)); // unnamed
    }) else {
        return;
    };
    let name = format!("pools.rs:{}", line(include_str!("pools.rs"), "unnamed"));
    assert_eq!([&name, "failing"].map(|name| trace.named("task", name).len()), [2, 2]);
    assert!(all_completed(&trace) && trace.summary["tasks"]["max_depth"] == 1);
}
