//! Each kind of task, and of dependence.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::build::Build;
use crate::examples::dependences;
use crate::support::Recorded;
use crate::{NAP, calls_in, list, name, number, with_each_toolchain};

with_each_toolchain!(
    untied_undeferred_and_final_tasks_each_count_once,
    a_taskloop_counts_only_the_tasks_that_run_iterations,
    a_taskgroup_awaits_all_descendants,
    dependences_follow_from_the_clauses,
    cancelled_tasks_end_without_a_run,
    a_detached_task_is_complete_when_its_event_is_fulfilled,
);

const FILE: &str = "tasks.c";

fn tasks<'a>(trace: &'a Recorded, construct: &str, text: &str) -> Vec<&'a Value> {
    trace.named("task", &name(construct, FILE, text))
}

fn untied_undeferred_and_final_tasks_each_count_once(build: &Build) {
    let trace = build.scenario(FILE, "kinds", 4002);
    let kinds = ["task untied", "its child", "/* undeferred", "final(1)", "/* included"];
    let [untied, children, undeferred, last, included] =
        kinds.map(|text| tasks(&trace, "task", text));
    assert_eq!(
        [&untied, &children, &undeferred, &last, &included].map(Vec::len),
        [2000, 2000, 1, 1, 1]
    );
    assert_eq!(trace.summary["tasks"]["count"], 4003);
    assert_eq!(included[0]["parent"], last[0]["id"]);
    assert_eq!(undeferred[0]["runs"][0]["thread"], undeferred[0]["created"]["thread"]);
    let ids = |tasks: &[&Value], key| {
        let mut ids: Vec<_> = tasks.iter().map(|task| number(&task[key])).collect();
        ids.sort_unstable();
        ids
    };
    assert_eq!(ids(&children, "parent"), ids(&untied, "id"));
    // Each is set aside for its `taskwait` at least, and starts once.
    assert!(untied.iter().all(|task| list(&task["runs"]).len() >= 2));
    assert_eq!(trace.calls(&name("task", FILE, "task untied")), 2000);

    let (profile, _) = build.check(&mut build.run(&["--profile", "./app", "kinds"]));
    assert_eq!(
        [&profile.summary["tasks"]["count"], &profile.summary["tasks"]["max_depth"]],
        [4003, 2]
    );
}

fn a_taskloop_counts_only_the_tasks_that_run_iterations(build: &Build) {
    let trace = build.scenario(FILE, "loops", 2200);
    let [outer, inner] =
        ["num_tasks(500)", "grainsize(4)"].map(|text| tasks(&trace, "taskloop", text));
    assert_eq!([outer.len(), inner.len()], [500, 300]);
    assert_eq!(trace.summary["tasks"]["count"], 801);
    let around = tasks(&trace, "task", "around a loop")[0];
    assert!(outer.iter().all(|task| task["parent"].is_null() && task["depth"] == 1));
    assert!(inner.iter().all(|task| task["parent"] == around["id"] && task["depth"] == 2));
    assert_eq!(calls_in(&trace.summary, "taskgroup", FILE), 2);
    for tasks in [outer, inner] {
        assert!(joined_by(&trace, tasks[0]).starts_with("omp taskgroup"));
        assert!(tasks.iter().all(|task| task["scope"] == tasks[0]["scope"]));
    }
}

fn joined_by<'a>(trace: &'a Recorded, task: &Value) -> &'a str {
    let join = trace.all("sync").into_iter().find(|join| join["scope"] == task["scope"]);
    join.unwrap()["name"].as_str().unwrap()
}

fn a_taskgroup_awaits_all_descendants(build: &Build) {
    let trace = build.scenario(FILE, "groups", 3);
    for (text, join) in
        [("before the group", "barrier"), ("/* in the", "taskgroup"), ("deep in", "taskgroup")]
    {
        let found = joined_by(&trace, tasks(&trace, "task", text)[0]);
        assert!(found.starts_with(&format!("omp {join} {FILE}:")), "{text}: {found}");
    }
}

fn cancelled_tasks_end_without_a_run(build: &Build) {
    let trace = build.scenario(FILE, "cancelled", 0);
    let runs = |text| tasks(&trace, "task", text).into_iter().map(|task| list(&task["runs"]).len());
    assert!(runs("/* cancels").eq([1]) && runs("/* discarded").eq([0; 9]));
}

fn dependences_follow_from_the_clauses(build: &Build) {
    let trace = build.scenario(FILE, "dependences", 9);
    let kinds = ["writer", "reader", "exclusive", "at once", "by object", "free"];
    let of_kind = |kind| {
        tasks(&trace, "task", &format!("/* {kind}"))
            .into_iter()
            .map(move |task| (number(&task["id"]), kind))
    };
    let kinds: BTreeMap<_, _> = kinds.into_iter().flat_map(of_kind).collect();
    let mut edges = BTreeMap::new();
    for (from, to) in dependences(&trace) {
        *edges.entry((kinds[&from], kinds[&to])).or_insert(0) += 1;
    }
    let expected = [
        (("writer", "reader"), 3),
        (("reader", "exclusive"), 6),
        (("exclusive", "at once"), 2),
        (("at once", "by object"), 1),
    ];
    assert_eq!((kinds.len(), edges), (9, expected.into()));
    assert!(joined_by(&trace, tasks(&trace, "task", "by object")[0]).starts_with("omp taskwait"));
}

fn a_detached_task_is_complete_when_its_event_is_fulfilled(build: &Build) {
    build.compile("detached.c", &[]);
    let (trace, printed) = build.check(&mut build.run(&["./app"]));
    let run = |text| &trace.named("task", &name("task", "detached.c", text))[0]["runs"][0];
    let (detached, dependent) = (run("detach(event)"), run("depend(in"));
    assert_eq!(printed, "1");
    assert!(number(&dependent["eligible_ns"]) >= number(&detached["start_ns"]) + NAP);
}
