//! `explain` on one core, against a tenth of the events.

use anyhow::Result;

use crate::bench::{Bench, Cost};
use crate::report::Target::{AtLeast, AtMost, None};
use crate::report::{figure, heading};

/// Explains the traces `large` and `small`, which have so many events.
fn compare(bench: &Bench, events: [f64; 2]) -> Result<()> {
    let explain = |trace| bench.run(&format!("RAYON_NUM_THREADS=1 weftline explain {trace}"));
    let rounds = bench.interleave([&|| explain("large"), &|| explain("small")])?;
    let each = |of: &dyn Fn(&[Cost; 2]) -> f64| rounds.iter().map(of).collect::<Vec<_>>();
    figure("events", [events[0] / 1e6], "M", None);
    figure("rate", each(&|[it, _]| events[0] / 1e6 / it.seconds), "M/s", AtLeast(10.0));
    figure("peak memory", each(&|[it, _]| it.peak_mib), "MiB", AtMost(2048.0));
    let growth = each(&|[large, small]| large.peak_mib / small.peak_mib);
    figure("that / the same for a tenth as many", growth, "×", AtMost(1.2));
    let ratios = each(&|[large, small]| large.seconds / events[0] / (small.seconds / events[1]));
    figure("time an event / the same for a tenth as many", ratios, "×", AtMost(1.2));
    bench.run("rm large small").map(drop)
}

fn record_tasks(bench: &Bench, trace: &str, tasks: u64) -> Result<f64> {
    bench.record(&format!("env OMP_NUM_THREADS=2 ./omp_tasks {tasks} 0"))?;
    let (_, events) = bench.merge(0)?;
    bench.run(&format!("mv t.weft {trace} && rm -r spool && sync")).and(Ok(events))
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("explain: 10^8 events on 64 ranks, on one core");
    let ranks = |trace, events| bench.generate(trace, 64, events);
    compare(bench, [ranks("large", 95_000_000)?, ranks("small", 9_500_000)?])?;
    heading("explain: 10^8 events of empty OpenMP tasks, on one core");
    bench.build("clang", "omp_tasks", "-fopenmp")?;
    let tasks = |trace, tasks| record_tasks(bench, trace, tasks);
    compare(bench, [tasks("large", 33_000_000)?, tasks("small", 3_300_000)?])
}
