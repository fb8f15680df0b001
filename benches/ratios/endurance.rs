//! Whether a recording outlives kills, full disks and a long run.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use weftline_policy::search::Random;

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const KILLS: usize = 1000;
const FULL_DISKS: u64 = 50;
const RATE: u64 = 5_000_000;
const SECONDS: u64 = 600;

/// Runs a line with a fresh count. Returns what it printed, the states that the program left, and the
/// summary of what can be recovered.
fn recover(bench: &Bench, line: &str, spool: &str) -> Result<(String, u64, Value)> {
    fs::write(bench.path("count"), [0; 8])?;
    let printed = bench.run(&format!("rm -rf {spool} t.weft; {line}"))?.output;
    let left =
        u64::from_ne_bytes(*fs::read(bench.path("count"))?.first_chunk().context("no count")?);
    let summary =
        bench.run(&format!("weftline recover {spool} -o t.weft && weftline summary --json t.weft"));
    ensure!(summary.is_ok() || left == 0, "nothing was recovered after: {line}");
    Ok((printed, left, summary.map_or(Ok(Value::Null), |it| serde_json::from_str(&it.output))?))
}

fn steps(summary: &Value) -> u64 {
    let mut regions = summary["regions"].as_array().into_iter().flatten();
    regions.find(|row| row["name"] == "step").and_then(|row| row["calls"].as_u64()).unwrap_or(0)
}

pub fn kills(bench: &Bench) -> Result<()> {
    bench.build_recorded("steady")?;
    let (mut random, mut lost, mut harmed) = (Random(0), 0, 0);
    for _ in 0..KILLS {
        // Any of `run`, its drainer and the program. If the program is spared, it must end well.
        let victims = 1 + random.below(7);
        let chosen = ["$!", "$(pgrep -P $! -x weftline)", "$(pgrep -P $! -x steady)"];
        let chosen: Vec<_> =
            (0..3).filter(|bit| victims >> bit & 1 != 0).map(|bit| chosen[bit]).collect();
        let line = format!(
            "weftline run --no-merge --spool spool ./steady count {RATE} 0.06 & sleep {:.4}; kill -9 {}; wait",
            0.05 * random.unit(),
            chosen.join(" ")
        );
        let (printed, left, summary) = recover(bench, &line, "spool")?;
        // A state is counted once it is left, so the trace may have one more.
        lost += usize::from(!(left..=left + 1).contains(&steps(&summary)));
        harmed += usize::from(victims < 4 && left > 0 && printed.is_empty());
    }
    heading(&format!("{KILLS} kills at random moments"));
    figure("runs that lost a committed event", [lost as f64], "", AtMost(0.0));
    figure("programs that were spared, and harmed", [harmed as f64], "", AtMost(0.0));

    if bench.run("mkdir -p disk; mount -t tmpfs -o size=4k none disk && umount disk").is_err() {
        println!("\nSKIPPED full disks: this user may not mount one");
        return Ok(());
    }
    let mut unaccounted = 0;
    for turn in 0..FULL_DISKS {
        bench.run(&format!("mount -t tmpfs -o size={}k none disk", 8 + 24 * turn))?;
        let line = format!("weftline run --no-merge --spool disk/spool ./steady count {RATE} 0.08");
        let recovered = recover(bench, &line, "disk/spool");
        bench.run("umount disk")?;
        let (_, left, summary) = recovered?;
        let known = ["events", "dropped_events"].iter().filter_map(|key| summary[key].as_u64());
        unaccounted += usize::from(known.sum::<u64>() != 2 * left);
    }
    heading(&format!("{FULL_DISKS} disks that fill, on which the program ended well"));
    figure("runs with events neither kept nor counted", [unaccounted as f64], "", AtMost(0.0));
    Ok(())
}

pub fn long_run(bench: &Bench) -> Result<()> {
    bench.build_recorded("steady")?;
    let drainer = "$(awk '/VmRSS/ {print $2}' /proc/$(pgrep -P $! -x weftline)/status)";
    let line = format!(
        "weftline run --no-merge --spool spool ./steady count {RATE} {SECONDS} & \
         sleep {}; early={drainer}; sleep {}; late={drainer}; wait; echo $early $late",
        SECONDS / 10,
        SECONDS * 88 / 100
    );
    let (printed, left, summary) = recover(bench, &line, "spool")?;
    let kibs: Vec<f64> = printed.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    ensure!(kibs.len() == 4 && 2 * left == RATE * SECONDS, "the run broke off: {printed}");
    heading(&format!("{SECONDS} s at {RATE} events a second"));
    figure(
        "events missing from the trace",
        [2.0 * (left - steps(&summary)) as f64],
        "",
        AtMost(0.0),
    );
    for (who, kibs) in ["program", "drainer"].into_iter().zip(kibs.chunks(2)) {
        figure(&format!("the {who}'s memory after a tenth"), [kibs[0] / 1024.0], "MiB", None);
        figure("at the end", [kibs[1] / 1024.0], "MiB", AtMost(kibs[0] / 1024.0 + 8.0));
    }
    Ok(())
}
