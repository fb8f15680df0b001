//! The viewer in Chromium, on generated traces, against a hundredth of the events and speedscope.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtLeast, AtMost, None};
use crate::report::{figure, heading};

const TABS: [&str; 5] = ["profile", "histogram", "mountain", "flame", "matrix"];

/// Runs one of the scripts in `web/bench`.
fn script(bench: &Bench, name: &str, arguments: &str) -> Result<Value> {
    let path = format!("{}/../web/bench/{name}.mjs", env!("CARGO_MANIFEST_DIR"));
    Ok(serde_json::from_str(&bench.run(&format!("node '{path}' {arguments}"))?.output)?)
}

/// The same with a trace, which is first read into the page cache.
fn view(bench: &Bench, name: &str, trace: &str, flags: &str) -> Result<Value> {
    bench.run(&format!("cat {trace} > /dev/null"))?;
    script(bench, name, &format!("weftline {trace} {flags}"))
}

fn number(figures: &Value, key: &str) -> f64 {
    figures[key].as_f64().unwrap_or(f64::NAN)
}

/// Of the moves with some statistics open.
fn percentile(moves: &Value, tabs: &[&str], percent: usize) -> f64 {
    let times = tabs.iter().filter_map(|tab| moves[tab].as_array()).flatten();
    let mut times: Vec<f64> = times.filter_map(Value::as_f64).collect();
    times.sort_by(f64::total_cmp);
    times.get(times.len() * percent / 100).copied().unwrap_or(f64::NAN)
}

pub fn run(bench: &Bench, speedscope: Option<&Path>) -> Result<()> {
    bench.generate("large", 64, 1_000_000_000)?;
    bench.generate("small", 64, 10_000_000)?;
    bench.generate("wide", 10_000, 20_000_000)?;
    heading("The viewer: 10^9 events on 64 ranks, in a window of 1600 × 900");
    let first = view(bench, "first-screen", "large", "")?;
    figure("first screen", [number(&first, "first_screen_ms")], "ms", AtMost(1000.0));
    figure("a blank page", [number(&first, "floor_ms")], "ms", None);
    bench.run("dd if=large iflag=nocache count=0")?;
    let cold = script(bench, "first-screen", "weftline large 1")?;
    figure(
        "first screen, with nothing in the page cache",
        [number(&cold, "first_screen_ms")],
        "ms",
        None,
    );
    let rounds = bench.interleave([&|| view(bench, "moves", "large", ""), &|| {
        view(bench, "moves", "small", "")
    }])?;
    let each = |of: &dyn Fn(&[Value; 2]) -> f64| rounds.iter().map(of).collect::<Vec<_>>();
    figure("half of all zooms and pans", each(&|[it, _]| percentile(it, &TABS, 50)), "ms", None);
    figure("95% of them", each(&|[it, _]| percentile(it, &TABS, 95)), "ms", AtMost(100.0));
    for tab in TABS {
        figure(
            &format!("  with the {tab} open"),
            each(&|[it, _]| percentile(it, &[tab], 95)),
            "ms",
            None,
        );
    }
    let ratios =
        each(&|[large, small]| percentile(large, &TABS, 95) / percentile(small, &TABS, 95));
    figure("that / the same for 10^7 events", ratios, "×", AtMost(2.0));
    figure(
        "the server's own memory",
        each(&|[it, _]| number(it, "server_mib")),
        "MiB",
        AtMost(500.0),
    );
    figure("the page's", each(&|[it, _]| number(it, "page_mib")), "MiB", AtMost(300.0));

    heading("The viewer: 10,000 rows");
    let first = view(bench, "first-screen", "wide", "")?;
    figure("first screen", [number(&first, "first_screen_ms")], "ms", None);
    let rounds = bench.interleave([&|| view(bench, "moves", "wide", "--scroll")])?;
    let rates = rounds.iter().map(|[it]| number(it, "scrolling") / number(it, "still"));
    figure("frames while scrolling / while still", rates, "×", AtLeast(0.95));

    heading("The viewer: 10^7 events, against speedscope");
    let Some(speedscope) = speedscope else {
        println!("  This is skipped: give --speedscope.");
        return Ok(());
    };
    bench.run("weftline export small --to chrome -o small.json")?;
    let theirs = script(bench, "speedscope", &format!("'{}' small.json", speedscope.display()))?;
    let theirs = theirs.as_f64().context("speedscope gave no time")?;
    figure("speedscope's first screen, from its own format", [theirs], "s", None);
    for (trace, name, target) in
        [("small", "the .weft", AtLeast(20.0)), ("small.json", "Chrome's JSON", None)]
    {
        let ours = number(&view(bench, "first-screen", trace, "3")?, "first_screen_ms") / 1e3;
        figure(&format!("that / Weftline's from {name}"), [theirs / ours], "×", target);
    }
    bench.run("rm large small small.json* wide").map(drop)
}
