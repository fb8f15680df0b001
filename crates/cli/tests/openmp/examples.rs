//! The examples' tasks, depths and dependences, as traces and as profiles.

use std::collections::{BTreeMap, BTreeSet};

use crate::build::{Build, THREADS};
use crate::support::{Recorded, calls};
use crate::{calls_in, list, number, with_each_toolchain};

with_each_toolchain!(a_tree_has_its_tasks_and_depths, cholesky_has_every_dependence);

fn source(name: &str) -> String {
    format!("{}/../../examples/openmp/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The names of a file's task directives, in order.
fn task_names(name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(source(name)).unwrap();
    let lines = (1..).zip(text.lines()).filter(|(_, line)| line.starts_with("#pragma omp task "));
    lines.map(|(line, _)| format!("omp task {name}:{line}")).collect()
}

pub fn dependences(trace: &Recorded) -> Vec<(u64, u64)> {
    let links = trace.all("link").into_iter().filter(|link| link["kind"] == "dependency");
    links.map(|link| (number(&link["from_task"]), number(&link["to_task"]))).collect()
}

fn a_tree_has_its_tasks_and_depths(build: &Build) {
    build.compile(&source("tree.c"), &[]);
    for (options, threads) in [(&["--profile"][..], THREADS), (&[], 1), (&[], THREADS)] {
        let mut run = build.run(&[options, &["./app", "7"]].concat());
        let (trace, _) = build.check(run.env("OMP_NUM_THREADS", threads.to_string()));
        let summary = &trace.summary;
        assert_eq!([&summary["tasks"]["count"], &summary["tasks"]["max_depth"]], [254, 7]);
        assert_eq!(summary["threads"], threads);
        assert_eq!(calls_in(summary, "taskwait", "tree.c"), 127);
        assert_eq!(
            task_names("tree.c").iter().map(|name| calls(summary, name)).collect::<Vec<_>>(),
            [127; 2]
        );
        if options.is_empty() {
            let mut scopes = BTreeMap::<u64, Vec<_>>::new();
            for task in trace.all("task") {
                scopes.entry(number(&task["scope"])).or_default().push(&task["parent"]);
            }
            assert_eq!(scopes.len(), 127);
            assert!(scopes.values().all(|parents| matches!(parents[..], [a, b] if a == b)));
        }
    }
}

/// The tasks in the order of their creation, each its kind, what it reads and what it writes.
fn cholesky_tasks(tiles: u64) -> Vec<(usize, Vec<[u64; 2]>, [u64; 2])> {
    let mut tasks = Vec::new();
    for k in 0..tiles {
        tasks.push((0, vec![], [k, k]));
        tasks.extend((k + 1..tiles).map(|i| (1, vec![[k, k]], [i, k])));
        for i in k + 1..tiles {
            tasks.push((2, vec![[i, k]], [i, i]));
            tasks.extend((k + 1..i).map(|j| (3, vec![[i, k], [j, k]], [i, j])));
        }
    }
    tasks
}

fn cholesky_has_every_dependence(build: &Build) {
    const N: u64 = 7;
    build.compile(&source("cholesky.c"), &[]);
    let (model, names) = (cholesky_tasks(N), task_names("cholesky.c"));
    // No tile is written after it has been read.
    let (mut writers, mut expected) = (BTreeMap::new(), BTreeSet::new());
    for (index, (_, reads, written)) in model.iter().enumerate() {
        expected.extend(reads.iter().map(|tile| (writers[tile], index)));
        expected.extend(writers.insert(*written, index).map(|writer| (writer, index)));
    }
    assert_eq!(
        [model.len(), expected.len()].map(|n| n as u64),
        [N * (N + 1) * (N + 2) / 6, (N - 1) * N * (N + 1) / 2]
    );

    // One thread runs each task at once.
    for threads in ["1", "3"] {
        let mut run = build.run(&["./app", &N.to_string(), "16"]);
        let (trace, _) = build.check(run.env("OMP_NUM_THREADS", threads));
        // All threads give a barrier the same name.
        for barrier in trace.all("sync") {
            assert_eq!(
                trace.calls(barrier["name"].as_str().unwrap()) % threads.parse::<u64>().unwrap(),
                0
            );
        }
        let mut tasks = trace.all("task");
        tasks.sort_by_key(|task| (number(&task["created"]["time_ns"]), number(&task["id"])));
        let found: Vec<_> = tasks.iter().map(|task| task["name"].as_str().unwrap()).collect();
        assert_eq!(found, model.iter().map(|task| &names[task.0]).collect::<Vec<_>>());

        let index = |id| tasks.iter().position(|task| task["id"] == id).unwrap();
        let mut edges: Vec<_> =
            dependences(&trace).iter().map(|&(a, b)| (index(a), index(b))).collect();
        edges.sort_unstable();
        assert_eq!(edges, Vec::from_iter(expected.iter().copied()));
        for (from, to) in edges {
            let [input, run] = [from, to].map(|task| &list(&tasks[task]["runs"])[0]);
            assert!(number(&input["end_ns"]) <= number(&run["eligible_ns"]));
        }
    }
}
