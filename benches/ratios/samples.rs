//! What the default samples cost and weigh, and whether their shares are those of perf and py-spy.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

/// Each comparison rests on at least this many samples.
const SAMPLES: f64 = 10_000.0;
const SCRIPT: &str = "import multiprocessing, time
def squares(n):
    total = 0
    for it in range(n): total += it * it
def words(n):
    for it in range(n): str(it).upper()
def sorting(n):
    for it in range(n): sorted([3, it, 1])
def work(end):
    while time.time() < end: squares(9000), words(3000), sorting(1000)
with multiprocessing.Pool(2) as pool: pool.map(work, [time.time() + 56] * 2)";

type Shares = BTreeMap<String, f64>;

pub fn run(bench: &Bench) -> Result<()> {
    bench.build("clang", "sampled", "")?;
    let under = |tool: &str| Ok(bench.run(&format!("{tool} ./sampled 20"))?.numbers::<2>()?[1]);
    let rounds =
        bench.interleave([&|| under(""), &|| under("weftline run -o t.weft --"), &|| {
            under("perf record -q --call-graph dwarf -F 199 -o perf.data --")
        }])?;
    heading("sampling at the default rate, 20 calls deep: the mean step over the median one");
    figure("Weftline / bare", rounds.iter().map(|it| it[1] / it[0]), "×", AtMost(1.005));
    figure("perf with DWARF / bare", rounds.iter().map(|it| it[2] / it[0]), "×", None);

    heading("LAMMPS, sampled by perf and by Weftline at once");
    let input =
        include_str!("../programs/liquid.in").replace("run 1000", "timer timeout 53\nrun 100000");
    fs::write(bench.path("long.in"), input)?;
    let lammps = "weftline run -o t.weft -- mpiexec.openmpi -n 2 lmp -in long.in";
    bench.run(&format!("perf record -q -e cpu-clock:u -F 997 -o perf.data -- {lammps}"))?;
    let report = bench
        .run("perf report -i perf.data --comms lmp --sort symbol -F sample,symbol --stdio -q")?;
    let row = |line: &str| {
        let (count, name) = line.split_once("[.] ")?;
        // Columns for instructions per cycle may follow the name.
        Some((name.split("  ").next()?.trim().to_owned(), count.trim().parse().ok()?))
    };
    let seconds = compare(bench, report.output.lines().filter_map(row), "LAMMPS_NS::")?;
    bench.run(&lammps.replace("-o t.weft", "--no-sample -o plain.weft"))?;
    let [with, without] = ["t.weft", "plain.weft"].map(|it| fs::metadata(bench.path(it)));
    let bytes = with?.len() as f64 - without?.len() as f64;
    figure(
        "an hour of a busy thread's samples",
        [bytes / 1e6 * 3600.0 / seconds],
        "MB",
        AtMost(10.0),
    );

    heading("a Python pool, sampled by py-spy and by Weftline at once");
    fs::write(bench.path("shares.py"), SCRIPT)?;
    bench.run("weftline run -o t.weft -- py-spy record -s -F -f raw -o spy.txt -- /usr/bin/python3 shares.py")?;
    let stacks = fs::read_to_string(bench.path("spy.txt"))?;
    let row = |line: &str| {
        let (stack, count) = line.rsplit_once(' ')?;
        Some((stack.rsplit(';').next()?.split(' ').next()?.to_owned(), count.parse().ok()?))
    };
    compare(bench, stacks.lines().filter_map(row), "").map(drop)
}

/// Compares the shares of the functions that both tools saw, and whose names begin so. Returns the
/// seconds that the samples of `t.weft` stand for.
fn compare(bench: &Bench, peer: impl Iterator<Item = (String, f64)>, start: &str) -> Result<f64> {
    let summary: Value =
        serde_json::from_str(&bench.run("weftline summary --json t.weft")?.output)?;
    let (sampled, mut ours, mut theirs) = (&summary["sampled"], Shares::new(), Shares::new());
    ensure!(sampled["samples"].as_f64() >= Some(SAMPLES), "too few samples: {sampled}");
    // Python's functions spend their time in the interpreter's, which py-spy does not show.
    let key = if start.is_empty() { "inclusive_ns" } else { "self_ns" };
    for row in summary["functions"].as_array().context("no functions")? {
        let name = row["name"].as_str().and_then(|it| it.split('(').next()).unwrap_or_default();
        *ours.entry(name.into()).or_default() += row[key].as_f64().unwrap_or_default();
    }
    peer.for_each(|(name, count)| *theirs.entry(name).or_default() += count);
    let all: f64 = theirs.values().sum();
    theirs.retain(|name, count| name.starts_with(start) && *count > all / 100.0);
    ours.retain(|name, _| theirs.contains_key(name));
    ensure!(ours.len() == theirs.len() && ours.len() > 1, "{ours:?} are not {theirs:?}");
    let [own, peer] = [&ours, &theirs].map(|it| it.values().sum::<f64>());
    let gaps = ours.values().zip(theirs.values()).map(|(a, b)| 100.0 * (a / own - b / peer).abs());
    let name = format!("the greatest difference among {} functions' shares", ours.len());
    figure(&name, [gaps.fold(0.0, f64::max)], "points", AtMost(2.0));
    Ok(["work_ns", "idle_ns"].iter().filter_map(|it| sampled[it].as_f64()).sum::<f64>() / 1e9)
}
