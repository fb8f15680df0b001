//! Which join awaits which task.

use crate::support::{line_of, region};
use crate::{SOURCE, list, number, one, record};

#[test]
fn each_task_belongs_to_the_first_join_that_awaited_it() {
    let trace = record("scopes", 0);
    let (joins, tasks) = (trace.all("sync"), trace.all("task"));
    assert_eq!((joins.len(), tasks.len()), (4, 7));
    for task in tasks {
        let join = joins.iter().find(|join| join["scope"] == task["scope"]);
        assert_eq!(task["name"], join.map_or("none", |join| join["name"].as_str().unwrap()));
    }
}

#[test]
fn a_parent_is_eligible_again_when_its_last_child_ends() {
    let trace = record("tree", 6);
    let (tasks, joins) = (trace.all("task"), trace.all("sync"));
    let name = format!("join scenarios.c:{}", line_of(SOURCE, "the join's site"));
    assert_eq!((joins.len(), trace.calls(&name)), (63, 63));
    assert_eq!(region(&trace.summary, &name)["waits"], true);
    for parent in tasks.iter().filter(|task| task["depth"] != 6) {
        let children: Vec<_> = tasks.iter().filter(|task| task["parent"] == parent["id"]).collect();
        let [before, after] = list(&parent["runs"]) else { panic!("not two runs: {parent}") };
        let join = joins.iter().find(|join| join["scope"] == children[0]["scope"]).unwrap();
        assert_eq!((children.len(), &children[1]["scope"]), (2, &join["scope"]));
        let member = &join["members"][0];
        assert_eq!(
            [&member["arrived_ns"], &member["left_ns"]],
            [&before["end_ns"], &after["start_ns"]]
        );
        let ends =
            children.iter().map(|child| number(&list(&child["runs"]).last().unwrap()["end_ns"]));
        assert_eq!(after["eligible_ns"], ends.max().unwrap());
    }
}

#[test]
fn a_join_that_does_not_block_has_its_scope_and_no_span() {
    let trace = record("life", 0);
    let join = one(&trace, "sync", "join");
    assert_eq!(one(&trace, "task", "mover")["scope"], number(&join["scope"]));
    assert_eq!(join["members"][0]["arrived_ns"], number(&join["members"][0]["left_ns"]));
    assert_eq!(trace.calls("join"), 0);
}
