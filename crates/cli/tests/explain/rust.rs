//! Rayon, tokio and plain threads. Each test runs a copy of itself to record its program.

use std::time::Duration;
use std::{env, fs, thread};

use serde_json::json;
use weftline::rayon::scope_as;
use weftline::tokio::spawn_as;

use crate::support::{Sandbox, number, succeed};
use crate::{Cause, assert_found, assert_within_a_tenth, json_of};

/// In the copy, 1 to plant the cause or 0.
const PLANTED: &str = "WEFTLINE_TEST_PLANTED";
const USUAL: Duration = Duration::from_millis(800);

/// Records the twin and the planted program. It gets the time that its cause adds to one of three
/// threads, and the time that each has anyway, over which the twin spreads the first.
fn record(program: fn(Duration, Duration)) -> Option<Sandbox> {
    if let Ok(planted) = env::var(PLANTED) {
        let extra = USUAL * planted.parse().unwrap();
        program(extra, USUAL + (USUAL - extra) / 3);
        return None;
    }
    let (_turn, sandbox, test) = (crate::take_turn(), Sandbox::new(), thread::current());
    for planted in ["0", "1"] {
        let mut run = sandbox.weftline(&["run", "-o", &format!("{planted}.weft"), "--"]);
        run.arg(env::current_exe().unwrap()).args(["--exact", test.name().unwrap()]);
        succeed(run.env(PLANTED, planted).env("RAYON_NUM_THREADS", "3"));
    }
    Some(sandbox)
}

/// The cause's line ends in `// REGION`.
fn check(kind: &str, region: &str, program: fn(Duration, Duration)) -> Option<Sandbox> {
    let sandbox = record(program)?;
    let mark = format!("// {region}");
    let line = include_str!("rust.rs").lines().position(|it| it.ends_with(&mark)).unwrap() + 1;
    assert_found(&sandbox, &Cause { kind, process: 0, region, line: line as u64 });
    Some(sandbox)
}

#[test]
fn a_straggler_in_a_scope() {
    let Some(sandbox) = check("straggler-task", "heavy", |extra, usual| {
        scope_as("body", move |scope| {
            scope.spawn_as("heavy", move |_| thread::sleep(usual + extra)); // heavy
            (0..2).for_each(|_| scope.spawn_as("light", move |_| thread::sleep(usual)));
        });
    }) else {
        return;
    };
    let report = json_of(&sandbox, &["explain", "1.weft"]);
    let (join, tasks) = (&report["joins"][0], &report["tasks"]);
    assert_eq!(json!([join["tasks"], join["last"]["region"]]), json!([4, "heavy"]));
    let naps = |ns: &serde_json::Value| (ns.as_f64().unwrap() / USUAL.as_nanos() as f64).round();
    assert_eq!([&join["margin_ns"], &tasks["work_ns"], &tasks["span_ns"]].map(naps), [1., 4., 2.]);
}

#[test]
fn a_task_that_holds_up_the_rest() {
    let Some(sandbox) = check("idle-region", "prepare", |extra, usual| {
        scope_as("body", move |scope| {
            let prepare = move |scope: &weftline::rayon::Scope| {
                thread::sleep(extra);
                (0..3).for_each(|_| scope.spawn_as("part", move |_| thread::sleep(usual)));
            };
            scope.spawn_as("prepare", prepare); // prepare
        });
    }) else {
        return;
    };
    let idle = &json_of(&sandbox, &["explain", "1.weft"])["idle_regions"][0];
    let id = &sandbox.open("1.weft").named("task", "prepare")[0]["id"].clone();
    assert_eq!(
        json!([idle["kind"], idle["ended_by"], idle["held_by"]]),
        json!(["starved", id, id])
    );
}

#[test]
fn eligible_tasks_that_nobody_runs() {
    let Some(sandbox) = record(|extra, usual| {
        let [first, second] = ["first", "second"].map(weftline::Task::new);
        first.run(|| thread::sleep(usual));
        thread::sleep(extra);
        second.run(|| ());
    }) else {
        return;
    };
    let kind = |trace| json_of(&sandbox, &["explain", trace])["findings"][0]["kind"].clone();
    assert_eq!(json!(["0.weft", "1.weft"].map(kind)), json!([null, "unscheduled-tasks"]));
}

#[test]
fn a_future_that_blocks() {
    check("straggler-task", "blocks", |extra, usual| {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(3).build();
        runtime.unwrap().block_on(async {
            let slow = spawn_as("blocks", async move { thread::sleep(usual + extra) }); // blocks
            let rest = [(); 2].map(|()| spawn_as("other", async move { thread::sleep(usual) }));
            for task in rest.into_iter().chain([slow]) {
                task.await.unwrap();
            }
        });
    });
}

/// The report on a copy of the test that runs a program.
fn explained(program: fn()) -> Option<serde_json::Value> {
    if env::var(PLANTED).is_ok() {
        program();
        return None;
    }
    let (_turn, sandbox, test) = (crate::take_turn(), Sandbox::new(), thread::current());
    let mut run = sandbox.weftline(&["run", "-o", "t.weft", "--"]);
    run.arg(env::current_exe().unwrap()).args(["--exact", test.name().unwrap()]);
    succeed(run.env(PLANTED, "1").env("RAYON_NUM_THREADS", "2"));
    Some(json_of(&sandbox, &["explain"]))
}

#[test]
fn awaits_in_sequence_are_one_chain() {
    let Some(report) = explained(|| {
        let steps = || async {
            for _ in 0..4 {
                let naps = [80, 20].map(Duration::from_millis);
                for task in naps.map(|nap| spawn_as("nap", async move { thread::sleep(nap) })) {
                    task.await.unwrap();
                }
            }
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(3).build();
        runtime.unwrap().block_on(async {
            steps().await;
            spawn_as("driver", steps()).await.unwrap();
        });
    }) else {
        return;
    };
    assert_within_a_tenth(number(&report["tasks"]["span_ns"]) as f64 / 1e6, 8.0 * 80.0);
}

#[test]
fn a_job_that_is_no_task_is_work() {
    let Some(report) = explained(|| {
        rayon::ThreadPoolBuilder::new()
            .start_handler(|_| weftline::mark_worker())
            .build_global()
            .unwrap();
        rayon::scope(|_| {
            let running = || fs::read_to_string("/proc/thread-self/schedstat").unwrap();
            while running().split(' ').next().unwrap().parse::<u64>().unwrap() < 400_000_000 {
                (0..1_000_000).for_each(|it| _ = std::hint::black_box(it));
            }
        });
    }) else {
        return;
    };
    assert!(number(&report["time"]["work_ns"]) > 300_000_000, "{}", report["time"]);
}

#[test]
fn a_thread_with_more_to_do() {
    check("load-imbalance", "share", |extra, usual| {
        let share = move |times| {
            let _span = weftline::span!("share"); // share
            thread::sleep(usual + extra * times);
        };
        let threads = [0, 1, 0].map(|times| thread::spawn(move || share(times)));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}
