//! A wait says for which lock it waited, who held that, and along which path it was called.

use serde_json::{Value, json};

use crate::build::Build;
use crate::support::{Recorded, frames, succeed};
use crate::{length, list, number, with_each_toolchain};

with_each_toolchain!(
    a_wait_has_its_lock_its_holder_and_its_path,
    an_ordered_region_has_its_holder,
    a_wait_in_a_task_has_the_path_from_the_tasks_start,
);

/// The longest span of a construct, on any line.
fn longest<'a>(
    trace: &'a Recorded,
    construct: &str,
    is_wanted: impl Fn(&Value) -> bool,
) -> &'a Value {
    let start = format!("omp {construct} holders.c");
    let is_it = |it: &&Value| it["name"].as_str().unwrap().starts_with(&start) && is_wanted(it);
    trace.all("span").into_iter().filter(is_it).max_by_key(|it| length(it)).unwrap()
}

/// Records a scenario, and checks its one wait.
fn check(build: &Build, scenario: &str, construct: &str, object: &str) -> Recorded {
    let (trace, _) = build.check(&mut build.run(&["./app", scenario]));
    let wait = longest(&trace, &format!("{construct} wait"), |_| true);
    let hold = longest(&trace, construct, |it| it["site"]["function"] == wait["site"]["function"]);
    assert_eq!(wait["arguments"], json!({ "object": object }), "{scenario}");
    let row = |it: &Value| json!([it["kind"], it["name"], it["waits"], it["ns"]]);
    let rows = Vec::from_iter(list(&trace.summary["locks"]).iter().map(row));
    assert_eq!(rows, [json!(["lock", object, 1, length(wait)])], "{scenario}");

    let [link] = trace.all("link")[..] else { panic!("{scenario}: {:?}", trace.all("link")) };
    let (from, to) = (&link["from"], &link["to"]);
    assert_eq!([&from["thread"], &to["thread"]], [&hold["thread"], &wait["thread"]], "{scenario}");
    assert_eq!(to["time_ns"], wait["end_ns"]);
    assert_eq!(from["time_ns"], number(&hold["end_ns"]).min(number(&wait["end_ns"])));
    trace
}

fn a_wait_has_its_lock_its_holder_and_its_path(build: &Build) {
    // Clang's optimiser would make one call of the two critical sections.
    build.compile("holders.c", &["-O0"]);
    // A simple lock is an integer with GCC, and a pointer with Clang.
    let second = if build.is_gcc { "accounts+4" } else { "accounts+8" };
    for (scenario, construct, object) in [
        ("lock", "lock", second),
        ("nested", "lock", "ledger"),
        ("named", "critical", "critical(tally)"),
        ("unnamed", "critical", "critical"),
    ] {
        let trace = check(build, scenario, construct, object);
        let wait = longest(&trace, &format!("{construct} wait"), |_| true);
        let path = frames(wait, "function");
        assert!(path[..2] == ["exclude", "ask"] && path.iter().any(|it| *it == "main"), "{wait}");
        for construct in ["barrier", "taskwait"] {
            let span = longest(&trace, construct, |it| it["site"]["function"] == "meet");
            assert_eq!(frames(span, "function")[0], "meet");
        }

        let explained = succeed(&mut build.sandbox.weftline(&["explain", "--json", "t.weft"]));
        let explained: Value = serde_json::from_slice(&explained.stdout).unwrap();
        let hold = longest(&trace, construct, |it| it["site"]["function"] == "exclude");
        let found =
            list(&explained["findings"]).iter().filter(|it| it["kind"] == "lock-contention");
        let culprits = Vec::from_iter(found.map(|it| &it["culprit"]["region"]));
        assert_eq!(culprits, [&hold["name"]], "{scenario}: {explained}");
    }
}

fn an_ordered_region_has_its_holder(build: &Build) {
    build.compile("holders.c", &["-O0"]);
    check(build, "ordered", "ordered", "ordered");
}

fn a_wait_in_a_task_has_the_path_from_the_tasks_start(build: &Build) {
    build.compile("task_paths.c", &["-O0"]);
    let (trace, _) = build.check(&mut build.run(&["./app"]));
    let mut counts = [0, 0];
    for span in
        trace.all("span").into_iter().filter(|it| it["site"]["function"] == "await_children")
    {
        let path = frames(span, "function");
        // The rest is what the compiler has outlined for the task.
        assert!(path[0] == "await_children" && path[2] == "grow" && path.len() <= 5, "{span}");
        counts[usize::from(path[1] == "through_right")] += 1;
    }
    // The levels of 1, 4, 16 … 1,024 tasks go right, and those between them left.
    assert_eq!(counts, [2730, 1365]);
    assert_eq!(trace.summary["warnings"], json!([]));
}
