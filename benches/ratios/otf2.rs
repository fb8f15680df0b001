//! Importing an OTF2 archive, against libotf2's readers and Pipit.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::{Bench, Cost};
use crate::report::Target::{AtLeast, AtMost, None};
use crate::report::{figure, heading};

/// Pipit holds every event as Python objects, so it gets few.
const PIPIT_EVENTS: u64 = 200_000;

/// An archive in the scratch folder.
struct Archive {
    folder: &'static str,
    events: f64,
    messages: f64,
}

pub fn run(bench: &Bench) -> Result<()> {
    bench.build("cc", "otf2_stencil", "-lopen-trace-format2")?;
    bench.build("cc", "otf2_read", "-lopen-trace-format2")?;
    heading("OTF2: 10^8 events of a stencil code on 16 ranks");
    let rate = compare(bench, 16, 100_000_000, 30)?;
    pipit(bench, rate)?;
    heading("OTF2: 2 × 10^7 events of nothing but MPI on 2 ranks");
    compare(bench, 2, 20_000_000, 0).map(drop)
}

fn write(
    bench: &Bench,
    folder: &'static str,
    ranks: u32,
    size: u64,
    calls: u32,
) -> Result<Archive> {
    let line = format!("rm -rf {folder} && ./otf2_stencil {folder} {ranks} {size} {calls}");
    let [events, messages] = bench.run(&line)?.numbers()?;
    Ok(Archive { folder, events, messages })
}

fn import(bench: &Bench, Archive { folder, .. }: &Archive) -> Result<Cost> {
    bench.run(&format!("rm -f {folder}.weft"))?;
    bench.run(&format!("exec weftline import {folder}/traces.otf2 -o {folder}.weft"))
}

/// Returns the events that Weftline imported in a second of its slowest round.
fn compare(bench: &Bench, ranks: u32, size: u64, calls: u32) -> Result<f64> {
    let whole = write(bench, "whole", ranks, size, calls)?;
    let tenth = write(bench, "tenth", ranks, size / 10, calls)?;
    let rounds = bench.interleave([
        &|| import(bench, &whole),
        &|| import(bench, &tenth),
        &|| bench.run("exec ./otf2_read whole/traces.otf2"),
        &|| bench.run("exec otf2-print tenth/traces.otf2 > /dev/null"),
    ])?;
    let summary: Value =
        serde_json::from_str(&bench.run("weftline summary --json whole.weft")?.output)?;
    let found = [&summary["events"], &summary["messages"]["matched"]].map(Value::as_f64);
    ensure!(
        found == [Some(whole.events), Some(whole.messages)],
        "the trace is not whole: {found:?}"
    );
    ensure!(rounds[0][2].numbers()? == [whole.events], "libotf2 did not read every event");

    let each = |figure: fn(&[Cost; 4]) -> f64| rounds.iter().map(figure);
    let (seconds, scale) = (each(|[ours, ..]| ours.seconds), whole.events / tenth.events);
    figure("importing", seconds.clone().map(|time| whole.events / time / 1e6), "M event/s", None);
    let print = each(|[ours, .., print]| print.seconds / ours.seconds).map(|ratio| ratio * scale);
    figure("otf2-print, by its rate on a tenth / importing", print, "×", AtLeast(15.0));
    let reader = each(|[ours, _, reader, _]| ours.seconds / reader.seconds);
    figure("importing / libotf2's reader with empty callbacks", reader, "×", AtMost(1.0));
    let bytes = |files: &str| {
        Ok::<_, anyhow::Error>(bench.run(&format!("cat {files} | wc -c"))?.numbers::<1>()?[0])
    };
    let share = bytes("whole.weft")? / bytes("whole/traces.* whole/traces/*")?;
    figure("file size / the archive's", [share], "×", AtMost(0.333));
    let times = each(|[whole, tenth, ..]| whole.seconds / tenth.seconds);
    figure("time / that for a tenth", times, "×", AtMost(11.0));
    figure("peak memory", each(|[ours, ..]| ours.peak_mib), "MiB", None);
    let peaks = each(|[whole, tenth, ..]| whole.peak_mib / tenth.peak_mib);
    figure("peak memory / that for a tenth", peaks, "×", AtMost(1.25));
    let slowest = seconds.max_by(f64::total_cmp).context("nothing was measured")?;
    bench.run("rm -r whole tenth whole.weft tenth.weft")?;
    Ok(whole.events / slowest)
}

/// Pipit's package on PyPI is empty, so it is measured only where the user has it.
fn pipit(bench: &Bench, rate: f64) -> Result<()> {
    let Ok(python) = std::env::var("PIPIT_PYTHON") else {
        println!("  Pipit is skipped: set PIPIT_PYTHON to a Python that can import it.");
        return Ok(());
    };
    let small = write(bench, "small", 16, PIPIT_EVENTS, 30)?;
    let script = "import time, pipit; start = time.perf_counter(); \
                  trace = pipit.Trace.from_otf2('small'); \
                  print(time.perf_counter() - start, len(trace.events))";
    let [seconds, events] = bench.run(&format!("'{python}' -c \"{script}\""))?.numbers()?;
    ensure!(events >= 0.9 * small.events, "Pipit read only {events} events");
    let ratio = rate * seconds / small.events;
    figure("Pipit, by its rate on 2 × 10^5 / importing", [ratio], "×", AtLeast(50.0));
    Ok(())
}
