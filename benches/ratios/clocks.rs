//! How close to the truth a host's wrong clock is brought.

#[path = "../../crates/cli/tests/mpi/skew.rs"]
mod skew;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const PROGRAM: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/cli/tests/programs/mpi/hosts.c");

/// By how much an instant's time is ahead of the truth, if the program read that within a microsecond.
fn lead(instant: &Value) -> Option<i64> {
    let [before, after] = ["before", "after"].map(|side| instant["arguments"][side].as_i64());
    let (before, after, time) = (before?, after?, instant["time_ns"].as_i64()?);
    (after - before < 1000).then_some(time - before.midpoint(after))
}

pub fn run(bench: &Bench) -> Result<()> {
    bench
        .run(&format!("mpicc.mpich -O2 -o hosts '{PROGRAM}' $(weftline config --cflags --libs)"))?;
    bench.run(
        "rm -rf spool; mpiexec.mpich -n 2 unshare --uts sh -c \
         'hostname h$PMI_RANK; exec weftline run --no-merge --spool spool ./hosts 60000'",
    )?;
    skew::skew(&bench.path(bench.run("ls spool/*/host-h1.log")?.output.trim()), 1);
    let summary = bench.run("weftline merge spool -o t.weft && weftline summary --json t.weft")?;
    let summary: Value = serde_json::from_str(&summary.output)?;
    let mut leads = [Vec::new(), Vec::new()];
    for line in bench.run("weftline dump t.weft | grep '\"before\":'")?.output.lines() {
        let instant: Value = serde_json::from_str(line)?;
        leads[usize::from(instant["process"] == 1)].extend(lead(&instant));
    }
    leads[0].sort_unstable();
    let origin = leads[0].get(leads[0].len() / 2).context("no instant was recorded")?;
    let worst =
        leads[1].iter().map(|lead| lead.abs_diff(*origin)).max().context("rank 1 is missing")?;
    let number = |value: &Value| value.as_f64().context("the summary lacks a figure");
    heading("Two hosts for 60 s, one of them 50 ms ahead and 100 ppm fast");
    figure(
        "messages that go backwards",
        [number(&summary["messages"]["backwards"])?],
        "",
        AtMost(0.0),
    );
    figure("the worst error of a corrected time", [worst as f64 / 1e3], "µs", AtMost(10.0));
    figure(
        "the bound that is reported",
        [number(&summary["clocks"][1]["error_ns"])? / 1e3],
        "µs",
        None,
    );
    Ok(())
}
