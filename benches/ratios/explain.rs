//! `explain` on one core, against a tenth of the events.

use anyhow::Result;

use crate::bench::{Bench, Cost};
use crate::report::Target::{AtLeast, AtMost, None};
use crate::report::{figure, heading};

pub fn run(bench: &Bench) -> Result<()> {
    heading("explain: 10^8 events on 64 ranks, on one core");
    let events =
        [bench.generate("large", 64, 95_000_000)?, bench.generate("small", 64, 9_500_000)?];
    let explain = |trace| bench.run(&format!("RAYON_NUM_THREADS=1 weftline explain {trace}"));
    let rounds = bench.interleave([&|| explain("large"), &|| explain("small")])?;
    let each = |of: &dyn Fn(&[Cost; 2]) -> f64| rounds.iter().map(of).collect::<Vec<_>>();
    figure("events", [events[0] / 1e6], "M", None);
    figure("rate", each(&|[it, _]| events[0] / 1e6 / it.seconds), "M/s", AtLeast(10.0));
    figure("peak memory", each(&|[it, _]| it.peak_mib), "MiB", AtMost(2048.0));
    let ratios = each(&|[large, small]| large.seconds / events[0] / (small.seconds / events[1]));
    figure("time an event / the same for a tenth as many", ratios, "×", AtMost(1.2));
    bench.run("rm large small").map(drop)
}
