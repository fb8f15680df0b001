//! File size, the speed and memory of building a file, and the time to its first screen.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{self, AtLeast, AtMost, None};
use crate::report::{figure, heading};

const EVENTS: u64 = 100_000_000;

pub fn run(bench: &Bench) -> Result<()> {
    bench.build_recorded("spans")?;
    bench.build_recorded("sort")?;
    bench.build("mpicc.openmpi", "ping_pong", "")?;
    // A round trip is four calls and the four ends of two messages.
    let ping_pong = format!("mpiexec.openmpi -n 2 ./ping_pong {}", EVENTS / 12);
    let workloads = [
        ("a tight loop of spans", format!("./spans 1 {}", EVENTS / 2), AtMost(4.0)),
        ("quicksort on 32 threads", format!("./sort 32 {EVENTS}"), AtMost(4.0)),
        ("a ping-pong", ping_pong, None),
    ];
    for (name, command, size) in workloads {
        heading(&format!("10^8 events of {name}"));
        bench.record(&command)?;
        build(bench, size)?;
        first_screen(bench)?;
    }
    Ok(())
}

fn build(bench: &Bench, size: Target) -> Result<()> {
    let read = || Ok((bench.run("cat spool/*/host-* > /dev/null")?, 0.0));
    let rounds = bench.interleave([&|| bench.merge(1), &read])?;
    let bytes = fs::metadata(bench.path("t.weft"))?.len() as f64;
    figure("file size", [bytes / rounds[0][0].1], "B/event", size);
    let rates = rounds.iter().map(|[(merge, events), _]| events / merge.seconds / 1e6);
    figure("building on one core", rates, "M event/s", AtLeast(20.0));
    let ratios = rounds.iter().map(|[(merge, _), (read, _)]| merge.seconds / read.seconds);
    figure("building / only reading the spool", ratios, "×", None);
    let peaks = [rounds[0][0].0.peak_mib, bench.merge(0)?.0.peak_mib];
    figure("peak memory, on one core or on all", [peaks[0].max(peaks[1])], "MiB", AtMost(1024.0));
    Ok(())
}

fn first_screen(bench: &Bench) -> Result<()> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../web/bench/first-screen.mjs");
    let measure = || {
        let output =
            bench.run(&format!("node '{script}' \"$(command -v weftline)\" t.weft"))?.output;
        let times: Value = serde_json::from_str(&output)?;
        let seconds = |key| times[key].as_f64().map(|ms| ms / 1e3).context(output.clone());
        Ok((seconds("first_screen_ms")?, seconds("floor_ms")?))
    };
    let rounds = bench.interleave([&measure])?;
    figure(
        "first screen, from starting `view`",
        rounds.iter().map(|[times]| times.0),
        "s",
        AtMost(1.0),
    );
    figure(
        "first screen / a blank page",
        rounds.iter().map(|[times]| times.0 / times.1),
        "×",
        None,
    );
    Ok(())
}
