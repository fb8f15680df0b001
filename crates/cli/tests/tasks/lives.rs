//! Tasks' ids, states, runs and links.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Sandbox, length, line_of, region, succeed, text};
use crate::{NAP, SOURCE, list, number, one, record, run, scenarios, task_type};

#[test]
fn a_tree_has_its_count_its_depths_and_its_spawn_site() {
    let trace = record("tree", 10);
    let tasks = &trace.summary["tasks"];
    assert_eq!((&tasks["count"], &tasks["max_depth"]), (&json!(2046), &json!(10)));
    assert_eq!(trace.summary["warnings"], json!([]));
    // Each task above the leaves is set aside once, at its join.
    assert_eq!(
        (trace.calls("branch"), &task_type(&trace.summary, "branch")["yields"]),
        (2046, &json!(1022))
    );
    let (all, line) = (trace.all("task"), line_of(SOURCE, "the spawn site"));
    for (id, task) in (1..).zip(&all) {
        let above =
            task["parent"].as_u64().map_or(0, |parent| number(&all[parent as usize - 1]["depth"]));
        assert_eq!(
            [&task["id"], &task["depth"], &task["site"]["line"]].map(number),
            [id, above + 1, line]
        );
    }
    for depth in 1..=10 {
        assert_eq!(all.iter().filter(|task| task["depth"] == depth).count(), 1 << depth);
    }
}

#[test]
fn a_task_waits_is_eligible_and_executes_as_its_causes_say() {
    let trace = record("life", 0);
    let [input, mover, waker] = ["input", "mover", "waker"].map(|name| one(&trace, "task", name));
    let links = |kind: &str| {
        trace
            .all("link")
            .into_iter()
            .find(|link| link["kind"] == kind && link["to_task"] == mover["id"])
            .unwrap()
    };
    let (dependency, wake, runs) = (links("dependency"), links("wake"), list(&mover["runs"]));
    assert_eq!((&dependency["from_task"], &wake["from_task"]), (&input["id"], &waker["id"]));
    assert_eq!(dependency["from"]["time_ns"], input["runs"][0]["end_ns"]);
    assert_eq!(
        [&dependency["to"]["time_ns"], &wake["to"]["time_ns"]],
        [&runs[0]["start_ns"], &runs[2]["start_ns"]]
    );
    let eligible: Vec<_> = runs.iter().map(|run| &run["eligible_ns"]).collect();
    assert_eq!(
        eligible,
        [&input["runs"][0]["end_ns"], &runs[0]["end_ns"], &wake["from"]["time_ns"]]
    );

    let states = list(&mover["states"]);
    let (waiting, eligible, executing) = ("waiting", "eligible", "executing");
    let expected =
        [waiting, eligible, executing, eligible, executing, waiting, eligible, executing];
    assert!(states.iter().map(|state| &state["state"]).eq(&expected), "{states:?}");
    assert!(states.iter().all(|state| state["state"] == executing || length(state) >= NAP));

    let sum =
        |wanted| states.iter().filter(|state| state["state"] == wanted).map(length).sum::<u64>();
    let row = task_type(&trace.summary, "mover");
    assert_eq!(
        [&row["total_ns"], &row["queued_ns"], &row["yields"]].map(number),
        [sum(executing), sum(eligible), 2]
    );
    assert_eq!(region(&trace.summary, "mover")["inclusive_ns"], sum(executing));
}

#[test]
fn a_span_goes_with_its_task_and_counts_once() {
    let trace = record("life", 0);
    let mover = one(&trace, "task", "mover");
    let runs = list(&mover["runs"]);
    assert_ne!(runs[0]["thread"], runs[1]["thread"]);
    for (name, count) in [("outer", 3), ("inner", 2)] {
        let mut pieces = trace.named("span", name);
        pieces.sort_by_key(|piece| number(&piece["start_ns"]));
        assert_eq!((pieces.len(), trace.calls(name)), (count, 1));
        for (index, (piece, run)) in pieces.iter().zip(runs).enumerate() {
            assert_eq!((&piece["task"], &piece["thread"]), (&mover["id"], &run["thread"]));
            assert_eq!((piece["resumed"] == true, &piece["finished"]), (index > 0, &json!(true)));
            assert!(
                number(&piece["start_ns"]) >= number(&run["start_ns"])
                    && length(piece) <= length(run)
            );
        }
    }
    assert_eq!(trace.summary["warnings"], json!([]));
}

#[test]
fn a_worker_is_idle_outside_its_runs() {
    let trace = record("life", 0);
    let [main, worker] = list(&trace.summary["per_thread"]) else { panic!("not two threads") };
    assert_eq!([&main["kind"], &worker["kind"]], ["thread", "worker"]);
    let ran = length(&one(&trace, "task", "mover")["runs"][1]);
    assert_eq!(number(&worker["idle_ns"]), number(&worker["elapsed_ns"]) - ran);
    assert_eq!(trace.summary["workers"], 2);
}

#[test]
fn tasks_are_renamed_adopted_cancelled_and_hidden() {
    let trace = record("extras", 0);
    let outer = one(&trace, "task", "extras");
    let parents = ["nested", "adopted", "orphan"].map(|name| &one(&trace, "task", name)["parent"]);
    assert_eq!(parents, [&outer["id"], &outer["id"], &Value::Null]);
    // It is set aside twice, and ends while recording is off.
    assert_eq!((list(&outer["runs"]).len(), &outer["completed"]), (3, &json!(true)));
    let cancelled = one(&trace, "task", "cancelled");
    assert_eq!((&cancelled["runs"], &cancelled["completed"]), (&json!([]), &json!(true)));
    assert_eq!((trace.all("task").len(), trace.all("sync").len()), (5, 0));
    assert_eq!(trace.summary["warnings"], json!([]));
}

#[test]
fn ids_differ_over_threads_and_processes_and_can_travel() {
    let sandbox = scenarios();
    let printed = run(&sandbox, &[], "processes", 500);
    assert_eq!(printed.lines().collect::<BTreeSet<_>>().len(), 2 * 5 * 500);
    let trace = sandbox.open("t.weft");
    assert_eq!(trace.summary["tasks"]["count"], 5001);
    let traveller = one(&trace, "task", "traveller");
    assert_eq!([&traveller["created"]["process"], &traveller["runs"][0]["process"]], [0, 1]);
    assert_eq!(trace.summary["warnings"], json!([]));
    assert_eq!(sandbox.summary(&["t.weft", "--processes", "1"])["tasks"]["count"], 2500);
}

#[test]
fn outside_a_recording_every_id_is_0() {
    let sandbox = scenarios();
    let printed = text(&succeed(sandbox.command("./app").args(["processes", "2"])).stdout);
    assert_eq!(printed, "0\n".repeat(20));
}

#[test]
fn the_cpp_guards_survive_an_exception() {
    let sandbox = Sandbox::new();
    sandbox.build("g++", "tasks/guards.cpp", &[]);
    let trace = sandbox.record(&["./app"]);
    let (task, join) = (one(&trace, "task", "thrower"), trace.all("sync")[0]);
    assert_eq!((&task["completed"], &task["scope"]), (&json!(true), &join["scope"]));
    assert_eq!(one(&trace, "span", "inside")["task"], task["id"]);
    assert_eq!(
        join["name"],
        format!("join guards.cpp:{}", line_of("tasks/guards.cpp", "the join's site"))
    );
}
