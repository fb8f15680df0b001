//! Recording from Python, and a trace as tables.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::report::Target::None;
use crate::report::{figure, heading};

const SPANS: f64 = 1e7;

pub fn run(bench: &Bench, python: &Path) -> Result<()> {
    let program = |name| {
        format!("'{}' '{}/programs/{name}.py'", python.display(), env!("CARGO_MANIFEST_DIR"))
    };
    spans(bench, &program("python_spans"))?;
    tables(bench, &program("python_tables"))
}

fn spans(bench: &Bench, program: &str) -> Result<()> {
    let plain = |tool| bench.run(&format!("{program} {tool}"))?.numbers::<2>();
    let recorded = || {
        let cost = bench.record(&format!("{program} weftline"))?;
        ensure!(bench.merge(0)?.1 == 1.2e6, "events are missing");
        cost.numbers()
    };
    let (empty, outside, peer) = (|| plain("empty"), || plain("weftline"), || plain("viztracer"));
    let rounds = bench.interleave([&empty, &outside, &recorded, &peer])?;
    let names = ["contextlib.nullcontext", "Weftline, outside a run", "Weftline", "VizTracer"];
    for (at, title) in ["a `with` in Python", "what a decorator adds to a call"].iter().enumerate()
    {
        heading(&format!("{title}, in CPU time"));
        for (tool, name) in names.iter().enumerate().skip(at) {
            figure(name, rounds.iter().map(|round| round[tool][at]), "ns", None);
        }
        let ratios = rounds.iter().map(|[.., ours, peer]| ours[at] / peer[at]);
        figure("Weftline / VizTracer", ratios, "×", None);
    }
    Ok(())
}

fn tables(bench: &Bench, program: &str) -> Result<()> {
    bench.build_recorded("spans")?;
    bench.record(&format!("./spans 1 {SPANS}"))?;
    bench.merge(0)?;
    let export =
        |to| bench.run(&format!("rm -rf out; exec weftline export t.weft --to {to} -o out"));
    let stream = || bench.run(&format!("exec {program} t.weft"));
    let rounds = bench.interleave([&|| export("parquet"), &|| export("csv"), &stream])?;
    let streams = rounds.iter().map(|[.., stream]| stream.numbers());
    let streams: Vec<[f64; 3]> = streams.collect::<Result<_>>()?;
    ensure!(streams.iter().all(|&[.., rows]| rows >= SPANS), "rows are missing");

    heading("10^7 spans as a table");
    for (at, name) in ["Parquet", "CSV", "Python's batches, with its start"].iter().enumerate() {
        figure(name, rounds.iter().map(|round| round[at].seconds), "s", None);
        figure("  its peak memory", rounds.iter().map(|round| round[at].peak_mib), "MiB", None);
    }
    figure("Python's batches alone", streams.iter().map(|[all, ..]| *all), "s", None);
    figure("a thousandth of the time", streams.iter().map(|[_, part, _]| part * 1e3), "ms", None);
    Ok(())
}
