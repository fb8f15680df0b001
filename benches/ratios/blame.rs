//! Sampling against `perf record -g`, and the static analysis against the compiler.

use anyhow::{Result, ensure};

use crate::bench::{Bench, Cost};
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

/// At our own rate.
const PERF: &str = "perf record -q -g -F 1009 -o perf.data --";
const OURS: &str = "weftline run --sample -o t.weft --";

pub fn run(bench: &Bench, build: Option<&str>, program: Option<&str>) -> Result<()> {
    bench.build("clang", "sampled", "")?;
    let under = |tool: &str| {
        let cost = bench.run(&format!("{tool} ./sampled 20"))?;
        cost.numbers().map(|[inside, steps]| [cost.seconds, inside, steps])
    };
    let rounds =
        bench.interleave([&|| under(""), &|| under(OURS), &|| under(""), &|| under(PERF)])?;
    heading("sampling at 1 kHz, 20 calls deep");
    let added = |tool: usize| rounds.iter().map(move |it| 1e3 * (it[tool][0] - it[tool][1]));
    figure("before and after the program: perf record -g", added(3), "ms", None);
    figure("before and after the program: Weftline", added(1), "ms", None);
    for (which, title) in (1..).zip(["time", "mean / median step"]) {
        let ratios =
            |of: usize, to: usize| rounds.iter().map(move |it| it[of][which] / it[to][which]);
        figure(&format!("{title}: bare / bare (control)"), ratios(2, 0), "×", None);
        figure(&format!("{title}: perf record -g / bare"), ratios(3, 0), "×", None);
        figure(&format!("{title}: Weftline / bare"), ratios(1, 0), "×", AtMost(1.02));
        figure(&format!("{title}: Weftline / perf record -g"), ratios(1, 3), "×", AtMost(1.0));
    }

    let own = format!("clang -O2 '{}/programs/sampled.c' -o sampled", env!("CARGO_MANIFEST_DIR"));
    let (build, program) = build.zip(program).unwrap_or((&own, "./sampled"));
    bench.run(&format!("weftline cc {build} && {OURS} {program}"))?;
    let analyse = || {
        let cost = bench.run("rm -rf cache && XDG_CACHE_HOME=$PWD/cache weftline blame t.weft")?;
        ensure!(cost.output.contains("reach no variable"), "no variables were found");
        Ok(cost)
    };
    // In a folder of their own, since the binary that ran must stay.
    let compile = |tool: &str| bench.run(&format!("mkdir -p again && cd again && {tool} {build}"));
    let rounds = bench.interleave([&|| compile(""), &analyse, &|| compile("weftline cc")])?;
    let each = |of: &dyn Fn(&[Cost; 3]) -> f64| rounds.iter().map(of).collect::<Vec<_>>();
    heading(&format!("blame of {program}"));
    figure("compiling", each(&|[it, ..]| it.seconds), "s", None);
    figure(
        "blame with no cache / compiling",
        each(&|[it, ours, _]| ours.seconds / it.seconds),
        "×",
        AtMost(1.0),
    );
    figure("weftline cc / compiling", each(&|[it, _, ours]| ours.seconds / it.seconds), "×", None);
    Ok(())
}
