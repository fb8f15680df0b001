//! The time that recording adds to a tokio task.

use anyhow::{Result, ensure};

use crate::bench::{Bench, Cost};
use crate::report::Target::{AtLeast, None};
use crate::report::{figure, heading};

const TASKS: u64 = 300_000;
/// The peers get fewer, which keeps the benchmark short and their backlogs small.
const CHROME_TASKS: u64 = 50_000;
const CONSOLE_TASKS: u64 = 10_000;

/// Nanoseconds a task.
#[derive(Default)]
struct Task {
    /// Of every thread and process, so with whatever saves the events.
    cpu: f64,
    /// Elapsed on the runtime's one worker.
    worker: f64,
}

pub fn run(bench: &Bench) -> Result<()> {
    build(bench, "stable", "", "")?;
    build(bench, "unstable", "--cfg tokio_unstable", "--features console")?;
    compare(bench, 0, "that run in one piece")?;
    compare(bench, 1, "that yield once")
}

/// Builds `./NAME`. The first time takes minutes, so the build is kept beside the scratch folder.
fn build(bench: &Bench, name: &str, flags: &str, features: &str) -> Result<()> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/tokio/Cargo.toml");
    let target = format!("../tokio-{name}");
    bench.run(&format!(
        "RUSTFLAGS='{flags}' cargo build --release --example tasks {features} --manifest-path \
         '{manifest}' --target-dir {target} && cp {target}/release/examples/tasks {name}"
    ))?;
    Ok(())
}

fn compare(bench: &Bench, yields: u64, kind: &str) -> Result<()> {
    let each_task = |cost: Cost, tasks: u64| {
        let cpu = (cost.cpu_seconds + cost.orphans_cpu_seconds) * 1e9 / tasks as f64;
        Ok(Task { cpu, worker: cost.numbers::<1>()?[0] })
    };
    let unrecorded =
        |program, tasks| each_task(bench.run(&format!("./{program} {tasks} {yields}"))?, tasks);
    let recorded = || {
        let cost = bench.record(&format!("./stable weftline {TASKS} {yields}"))?;
        ensure!(bench.merge(0)?.1 >= (3 * TASKS) as f64, "events are missing");
        each_task(cost, TASKS)
    };
    let rounds = bench.interleave([
        &|| unrecorded("stable bare", TASKS),
        &|| unrecorded("stable weftline", TASKS),
        &recorded,
        &|| unrecorded("stable chrome", CHROME_TASKS),
        &|| unrecorded("unstable console", CONSOLE_TASKS),
    ])?;

    let report = |name: &str, time: fn(&Task) -> f64| {
        let added =
            |tool: usize| rounds.iter().map(move |round| time(&round[tool]) - time(&round[0]));
        let ratio = |peer| added(peer).zip(added(2)).map(|(theirs, ours)| theirs / ours);
        heading(&format!("tokio tasks {kind}, each spawned and awaited, in {name}"));
        figure("a bare task", rounds.iter().map(|round| time(&round[0])), "ns", None);
        figure("added by Weftline outside `weftline run`", added(1), "ns", None);
        figure("added by Weftline", added(2), "ns", None);
        figure("added by tracing-chrome, with a span a task", added(3), "ns", None);
        figure("added by console-subscriber", added(4), "ns", None);
        figure("tracing-chrome / Weftline", ratio(3), "×", AtLeast(5.0));
        figure("console-subscriber / Weftline", ratio(4), "×", AtLeast(5.0));
    };
    report("CPU time", |task| task.cpu);
    report("the worker's elapsed time", |task| task.worker);
    Ok(())
}
