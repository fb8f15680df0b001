//! What a task costs through the API, and what 10^7 of them cost afterwards.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const TASKS: u64 = 10_000_000;

pub fn run(bench: &Bench) -> Result<()> {
    bench.build_recorded("tasks")?;
    let traced = || {
        let cost = bench.record(&format!("./tasks loop {TASKS}"))?;
        let [clock, writer] = cost.numbers()?;
        Ok([clock, writer, cost.orphans_cpu_seconds * 1e9 / TASKS as f64])
    };
    let profiled = || {
        let line = format!("weftline run --profile -o p.weft -- ./tasks loop {}", TASKS / 5);
        let [clock, writer] = bench.run(&line)?.numbers()?;
        Ok([clock, writer, 0.0])
    };
    let rounds = bench.interleave([&traced, &profiled])?;
    let each = |of: fn(&[[f64; 3]; 2]) -> f64| rounds.iter().map(of);

    heading("create + start + stop through the C API, with a spawn site, in CPU time");
    figure("three bare clock reads", each(|[trace, _]| trace[0]), "ns", None);
    figure("Weftline", each(|[trace, _]| trace[1]), "ns", None);
    figure("its drainer", each(|[trace, _]| trace[2]), "ns", None);
    figure("Weftline / clock reads", each(|[trace, _]| trace[1] / trace[0]), "×", AtMost(2.0));
    figure("the same with --profile", each(|[_, profile]| profile[1] / profile[0]), "×", None);

    for (shape, words, bytes) in [
        ("loop", "in a tight loop", AtMost(16.0)),
        ("queue", "of random types and lengths, from a queue", AtMost(16.0)),
        ("tree", "in a tree, with 5 × 10^6 joins", None),
    ] {
        heading(&format!("10^7 tasks {words}"));
        bench.record(&format!("./tasks {shape} {TASKS}"))?;
        let (merge, _) = bench.merge(1)?;
        let whole = bench.run("exec weftline summary --json t.weft")?;
        let summary: Value = serde_json::from_str(&whole.output)?;
        let count = summary["tasks"]["count"].as_f64().context("no count of tasks")?;
        ensure!(count >= TASKS as f64, "there are only {count} tasks");
        figure("bytes a task", [bench.path("t.weft").metadata()?.len() as f64 / count], "", bytes);
        figure("building it on one core", [count / merge.cpu_seconds / 1e6], "M tasks/s", None);
        figure("its peak memory", [merge.peak_mib], "MiB", AtMost(1024.0));
        let part = bench.run("exec weftline summary --start 1us t.weft")?;
        for (name, cost) in [("summary", whole), ("summary --start, which reads every task", part)]
        {
            figure(name, [cost.seconds], "s", None);
            figure("its peak memory", [cost.peak_mib], "MiB", AtMost(1024.0));
        }
    }
    Ok(())
}
