//! What `run --policy` costs programs that are already well tuned, and whether it reports that.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading, median};

const POLICY: &str = "[openmp]\ntune = ['threads', 'schedule', 'chunk']\n";
const NEIGHBOURS: &str = "import numpy, pykdtree.kdtree, time
points = numpy.random.default_rng(1).random((20000, 3))
tree, began = pykdtree.kdtree.KDTree(points), time.time()
for _ in range(200): tree.query(points[:8000])
print(time.time() - began, 0)";
const BLUR: &str =
    "gm benchmark -rawcsv -iterations 40 convert -size 300x300 gradient: -blur 0x2 null:";

/// The seconds that a program gives for its own loop.
fn seconds(bench: &Bench, before: &str, command: &str) -> Result<f64> {
    let output = bench
        .run(&format!("OMP_SCHEDULE=static OMP_NUM_THREADS=2 {before} {command} 2>&1"))?
        .output;
    let time = |line: &str| match line.strip_prefix("\"2\",") {
        Some(rest) => rest.split(',').nth(2)?.trim_matches('"').parse().ok(),
        Option::None => line.split(' ').next()?.parse().ok(),
    };
    output.lines().find_map(time).with_context(|| format!("no time in {output}"))
}

/// Its seconds, and the seconds that it says it has gained.
fn tuned(bench: &Bench, policy: &str, command: &str) -> Result<[f64; 2]> {
    let run = format!("WEFTLINE_SEED=$$ weftline run --policy {policy} -o t.weft --");
    let seconds = seconds(bench, &run, command)?;
    let summary: Value =
        serde_json::from_str(&bench.run("weftline summary --json t.weft")?.output)?;
    let rows =
        summary["tuning"].as_array().filter(|it| !it.is_empty()).context("nothing was tuned")?;
    Ok([seconds, rows.iter().filter_map(|it| it["net_ns"].as_f64()).sum::<f64>() / 1e9])
}

/// `before` comes before each tuned run.
fn compare(
    bench: &Bench,
    policy: &str,
    command: &str,
    before: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let plain = |tool| Ok([seconds(bench, tool, command)?, 0.0]);
    let with = || before().and_then(|()| tuned(bench, policy, command));
    let rounds =
        bench.interleave([&|| plain(""), &|| plain("weftline run -o t.weft --"), &with])?;
    let times = |place: usize| Vec::from_iter(rounds.iter().map(|it| it[place][0]));
    let mean = |place| times(place).iter().sum::<f64>() / rounds.len() as f64;
    let worst = |place| times(place).into_iter().fold(0.0, f64::max) / median(times(0));
    figure("bare", times(0), "s", None);
    figure("recorded / bare, by their means", [mean(1) / mean(0)], "×", None);
    figure("tuned / bare, by their means", [mean(2) / mean(0)], "×", AtMost(1.02));
    figure("the worst bare run / the median one", [worst(0)], "×", None);
    figure("the worst tuned run / that one", [worst(2)], "×", AtMost(worst(0) + 0.05));
    let said = rounds.iter().map(|[.., tuned]| 100.0 * tuned[1] / (tuned[0] + tuned[1]));
    let errors = rounds
        .iter()
        .zip(said.clone())
        .map(|(it, said)| said - 100.0 * (1.0 - it[2][0] / it[1][0]));
    figure("the net gain that it reports", said, "%", None);
    figure(
        "its error against the paired run",
        [median(errors.collect()).abs()],
        "points",
        AtMost(5.0),
    );
    Ok(())
}

pub fn run(bench: &Bench, python: &std::path::Path) -> Result<()> {
    bench.build("gcc", "balanced", "-fopenmp")?;
    let triangle = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/tuning/triangle.c");
    bench.run(&format!("gcc -O2 -fopenmp '{triangle}' -o triangle"))?;
    fs::write(bench.path("plain.toml"), POLICY)?;
    fs::write(bench.path("kept.toml"), format!("{POLICY}history = 'history'"))?;
    fs::write(bench.path("neighbours.py"), NEIGHBOURS)?;
    let (many, neighbours) =
        ("./balanced 3000 100000", format!("{} neighbours.py", python.display()));
    for command in [many, "./balanced 100 2000000", &neighbours, BLUR, "./triangle 500"] {
        heading(&format!("tuning {command}"));
        compare(bench, "plain.toml", command, &|| Ok(()))?;
    }
    heading("the same with a history from a run whose first 80 ms were disturbed");
    compare(bench, "kept.toml", many, &|| {
        let burst = "rm -f history; timeout 0.1 sh -c 'while :; do :; done' &";
        bench.run(&format!("{burst} OMP_SCHEDULE=static weftline run --policy kept.toml -o t.weft -- {many}; wait")).map(drop)
    })
}
