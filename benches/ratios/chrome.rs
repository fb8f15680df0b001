//! The speed and memory of importing Chrome's JSON.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::{Bench, Cost};
use crate::report::Target::{AtLeast, AtMost, None};
use crate::report::{figure, heading};

const BYTES: u64 = 4_000_000_000;
const LOAD: &str = r#"exec python3 -c 'import json; json.load(open("tenth.json"))'"#;

pub fn run(bench: &Bench) -> Result<()> {
    bench.build("cc", "chrome_json", "")?;
    for shape in ["pairs", "calls", "mixed"] {
        let make = |name, bytes| {
            bench.run(&format!("./chrome_json {shape} {bytes} 2>&1 >{name}.json && sync"))
        };
        let ([all], [few]) =
            (make("whole", BYTES)?.numbers()?, make("tenth", BYTES / 10)?.numbers()?);
        let peer = bench.run(LOAD)?;
        let rounds = bench.interleave([
            &|| import(bench, "whole", all),
            &|| import(bench, "tenth", few),
            &|| bench.run("exec wc -l whole.json"),
        ])?;
        let each = |of: &dyn Fn(&[Cost; 3]) -> f64| rounds.iter().map(of).collect::<Vec<_>>();

        heading(&format!("4 GB of Chrome JSON, {shape}, with {:.0} million spans", all / 1e6));
        figure(
            "importing",
            each(&|[whole, ..]| BYTES as f64 / 1e6 / whole.seconds),
            "MB/s",
            AtLeast(200.0),
        );
        figure("peak memory", each(&|[whole, ..]| whole.peak_mib), "MiB", AtMost(1024.0));
        figure(
            "time / counting its lines",
            each(&|[whole, _, floor]| whole.seconds / floor.seconds),
            "×",
            None,
        );
        figure(
            "Python's json.load / Weftline, on a tenth",
            each(&|[_, tenth, _]| peer.seconds / tenth.seconds),
            "×",
            None,
        );
        figure(
            "time / that of a tenth",
            each(&|[whole, tenth, _]| whole.seconds / tenth.seconds),
            "×",
            AtMost(11.0),
        );
        figure(
            "memory / that of a tenth",
            each(&|[whole, tenth, _]| whole.peak_mib / tenth.peak_mib),
            "×",
            AtMost(1.1),
        );
        figure(
            "size / the JSON's",
            [fs::metadata(bench.path("whole.weft"))?.len() as f64 / BYTES as f64],
            "×",
            None,
        );
    }
    bench.run("rm whole.* tenth.*").map(drop)
}

/// Checks that the trace has all the spans and nothing amiss.
fn import(bench: &Bench, name: &str, spans: f64) -> Result<Cost> {
    bench.run(&format!("rm -f {name}.weft"))?;
    let cost = bench.run(&format!("exec weftline import {name}.json -o {name}.weft"))?;
    let summary: Value =
        serde_json::from_str(&bench.run(&format!("weftline summary --json {name}.weft"))?.output)?;
    let rows = summary["regions"].as_array().into_iter().flatten();
    let calls: f64 = rows.filter_map(|row| row["calls"].as_f64()).sum();
    ensure!(
        calls == spans && summary["complete"] == true && summary["messages"]["unmatched"] == 0,
        "{name}.weft is not whole"
    );
    Ok(cost)
}
