//! The summary's figures and tables, the task graph, and the program's own tree.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Sandbox, on_path, skip, succeed, text};
use crate::{list, number, run, scenarios, task_type};

fn print(sandbox: &Sandbox, arguments: &[&str]) -> String {
    text(&succeed(&mut sandbox.weftline(arguments)).stdout)
}

/// What Graphviz makes of the graph: each node's lines of text, and each edge's ends and text.
fn drawn(sandbox: &Sandbox) -> Option<(Vec<Vec<String>>, Vec<String>)> {
    if !on_path("dot") {
        skip("Graphviz is not installed");
        return None;
    }
    print(sandbox, &["export", "t.weft", "--to", "dot", "-o", "t.dot"]);
    let output = succeed(sandbox.command("dot").args(["-Tjson", "t.dot"]));
    assert_eq!(text(&output.stderr), "");
    let graph: Value = serde_json::from_slice(&output.stdout).unwrap();
    let lines = |object: &Value| -> Vec<String> {
        let steps = object["_ldraw_"].as_array().into_iter().flatten();
        steps.filter_map(|step| Some(step["text"].as_str()?.to_owned())).collect()
    };
    let nodes: Vec<_> = list(&graph["objects"]).iter().map(lines).collect();
    let name = |end: &Value| &nodes[number(end) as usize][0];
    let edge = |edge: &Value| {
        format!("{}{} {}", name(&edge["tail"]), lines(edge).concat(), name(&edge["head"]))
    };
    let mut edges: Vec<_> = list(&graph["edges"]).iter().map(edge).collect();
    edges.sort();
    Some((nodes, edges))
}

#[test]
fn the_graph_has_types_and_edges_in_both_modes() {
    let sandbox = scenarios();
    for options in [&[][..], &["--profile"]] {
        run(&sandbox, options, "tree", 5);
        let Some((nodes, edges)) = drawn(&sandbox) else { return };
        assert!(nodes.len() == 1 && nodes[0][1].starts_with("62 × "), "{nodes:?}");
        assert_eq!(edges, ["branch spawns 60 branch"]);
        run(&sandbox, options, "life", 0);
        assert_eq!(
            drawn(&sandbox).unwrap().1,
            ["input feeds 1 mover", "input feeds 1 waker", "waker wakes 1 mover"]
        );
    }
}

#[test]
fn names_stay_text() {
    let sandbox = scenarios();
    run(&sandbox, &[], "names", 0);
    assert!(
        print(&sandbox, &["summary", "--table", "tasks"])
            .contains("\n\"'=a \"\"b\"\" \\N &amp; <c>\n];\",1,1,")
    );
    let Some((_, edges)) = drawn(&sandbox) else { return };
    assert_eq!(edges, ["=a \"b\" \\N &amp; <c> ]; spawns 1 plain"]);
}

#[test]
fn export_refuses_what_it_cannot_do_and_harms_nothing() {
    let sandbox = scenarios();
    let refusal = |arguments: &[&str]| {
        let output = sandbox.weftline(&["export", "t.weft"]).args(arguments).output().unwrap();
        (output.status.code().unwrap(), text(&output.stderr))
    };
    run(&sandbox, &[], "tree", 0);
    assert!(matches!(refusal(&["--to", "dot"]), (1, words) if words.contains("no tasks")));
    run(&sandbox, &[], "tree", 1);
    assert!(matches!(refusal(&["--to", "gif"]), (2, words) if words.contains("dot")));
    assert!(
        matches!(refusal(&["--to", "dot", "-o", "t.weft"]), (1, words) if words.contains("is a trace"))
    );
    assert_eq!(sandbox.summary(&["t.weft"])["tasks"]["count"], 2);
}

#[test]
fn times_are_merged_onto_the_programs_tree() {
    let sandbox = Sandbox::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/api/interpreter.c");
    succeed(
        sandbox
            .command("gcc")
            .args(["-O1", "-o", "app"])
            .arg(source)
            .args(sandbox.api_flags())
            .arg("-lm"),
    );
    for options in [&[][..], &["--profile"]] {
        run(&sandbox, options, "", 0);
        let summary = sandbox.summary(&["t.weft"]);
        let tree = list(&summary["tree"]);
        let shape: Vec<_> =
            tree.iter().map(|node| json!([node["name"], node["parent"], node["calls"]])).collect();
        let nodes = [
            ("+", None),
            ("*", Some(0)),
            ("x", Some(1)),
            ("x", Some(1)),
            ("zeta", Some(0)),
            ("x", Some(4)),
        ];
        assert_eq!(shape, nodes.map(|(name, parent)| json!([name, parent, 200])));
        assert_eq!(
            tree[0]["total_ns"],
            tree.iter().map(|node| number(&node["self_ns"])).sum::<u64>()
        );
        let Some((_, edges)) = drawn(&sandbox) else { return };
        assert_eq!(edges, ["* x", "* x", "+ *", "+ zeta", "zeta x"]);
    }
}

#[test]
fn the_summary_knows_the_job_the_settings_and_the_cores() {
    let sandbox = scenarios();
    // SAFETY: the call takes nothing.
    let cpu = unsafe { libc::sched_getcpu() };
    let mut command = sandbox.weftline(&["run", "-o", "t.weft", "taskset", "-c", &cpu.to_string()]);
    succeed(
        command
            .args(["./app", "life", "0"])
            .envs([("SLURM_JOB_ID", "4711"), ("OMP_PLACES", "a=b")]),
    );
    let summary = sandbox.summary(&["t.weft"]);
    assert_eq!(
        [&summary["job"], &summary["per_process"][0]["settings"]["OMP_PLACES"]],
        ["4711", "a=b"]
    );
    for thread in list(&summary["per_thread"]) {
        assert_eq!(thread["cpus"], json!([[cpu, cpu]]));
        let node = format!("/sys/devices/system/cpu/cpu{cpu}/node{}", thread["numa_node"]);
        assert!(
            Path::new(&node).exists() || !Path::new("/sys/devices/system/node").exists(),
            "{node}"
        );
    }
    // Two workers share one core.
    assert_eq!([&summary["cores"], &summary["available_ns"]], [&json!(1), &summary["duration_ns"]]);
}

#[test]
fn the_text_and_the_tables_say_what_the_json_does() {
    let sandbox = scenarios();
    run(&sandbox, &[], "peak", 10);
    let summary = sandbox.summary(&["t.weft"]);
    let item = task_type(&summary, "item");
    let (total, available) = (number(&item["total_ns"]), number(&summary["available_ns"]));
    assert_eq!(
        (&item["mean_ns"], &item["share"]),
        (&json!(total / 10), &json!(total as f64 / available as f64))
    );

    let table = |name| print(&sandbox, &["summary", "--csv", "--table", name]);
    let tasks = format!(
        "name,calls,completed,mean_ns,total_ns,share,yields,queued_ns,mean_queued_ns\nitem,10,10,{},{total},",
        total / 10
    );
    assert!(table("tasks").starts_with(&tasks));
    assert!(table("counters").starts_with(
        "name,unit,samples,min,mean,max,total,stddev\nlevel,m,10,0.0,2.0,4.0,20.0,1.414"
    ));
    assert!(table("run").contains(&format!(
        "\n{},1,1,{},1,{available},",
        summary["duration_ns"], summary["cores"]
    )));
    let words = print(&sandbox, &["summary"]);
    assert!(
        ["1 worker,", "CPU time available", "Tasks: 10, at most 1 deep", "mean queued"]
            .iter()
            .all(|part| words.contains(part)),
        "{words}"
    );
    // Each share stands beside the time that it is of.
    let [duration, idle] = ["duration_ns", "idle_ns"].map(|key| summary[key].as_u64().unwrap());
    let elapsed = summary["per_process"][0]["elapsed_ns"].as_u64().unwrap();
    let unused = 100.0 * summary["idle_share"].as_f64().unwrap();
    let waiting = 100.0 * idle as f64 / elapsed as f64;
    let [duration, idle, elapsed] = [duration, idle, elapsed].map(weftline_analysis::units::time);
    for line in [
        format!("{duration} of CPU time available (1 × {duration}), {unused:.1}% of that unused\n"),
        format!(
            "\nIdle time: {idle} waiting for others, {waiting:.1}% of the threads' {elapsed} elapsed\n"
        ),
    ] {
        assert!(words.contains(&line), "{line} is not in {words}");
    }

    let tasks = sandbox.dump(&["t.weft"]).into_iter().filter(|line| line["type"] == "task");
    let fourth = tasks.map(|task| task["created"]["time_ns"].to_string()).nth(3).unwrap();
    assert_eq!(sandbox.summary(&["t.weft", "--start", &fourth])["tasks"]["count"], 7);
}
