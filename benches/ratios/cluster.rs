//! Merging on several ranks, and a run of very many.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtLeast, AtMost, None};
use crate::report::{figure, heading};

const MANY: u32 = 100_000;
const MERGE: &str = "weftline merge spool -o t.weft";

fn merge(bench: &Bench, ranks: u32) -> Result<crate::bench::Cost> {
    bench.run("rm -rf t.weft t-*.shards")?;
    bench.run(&format!("RAYON_NUM_THREADS=1 mpiexec.mpich -n {ranks} {MERGE} 2>&1"))
}

pub fn teams(bench: &Bench) -> Result<()> {
    bench.build("mpicc.mpich", "ring", "$(weftline config --cflags --libs)")?;
    let record =
        |ranks: u32, turns: u32| bench.record(&format!("mpiexec.mpich -n {ranks} ./ring {turns}"));
    record(2, 4_000_000)?;
    let rounds =
        bench.interleave([&|| Ok(merge(bench, 1)?.seconds), &|| Ok(merge(bench, 2)?.seconds)])?;
    heading("Merging a ring of 10^8 events, with one thread a rank");
    figure("on one rank", rounds.iter().map(|[one, _]| *one), "s", None);
    figure("that / on two", rounds.iter().map(|[one, two]| one / two), "×", AtLeast(1.7));

    let mut first = Option::None;
    for ranks in [4, 8, 16] {
        record(ranks, 20_000)?;
        let said = merge(bench, ranks)?.output;
        let sent = said
            .split_once("more than ")
            .and_then(|it| it.1.split_once(" KiB"))
            .with_context(|| said.clone())?;
        let sent: f64 = sent.0.parse()?;
        figure(
            &format!("the most that one of {ranks} ranks sends"),
            [sent],
            "KiB",
            AtMost((1.1 * *first.get_or_insert(sent)).round()),
        );
    }
    Ok(())
}

pub fn many_ranks(bench: &Bench) -> Result<()> {
    let events = bench.generate("t.weft", MANY, 30_000_000)?;
    let open = || Ok(bench.run("exec weftline summary --processes 0 t.weft")?.seconds);
    let explained = bench.run("exec weftline explain --json t.weft")?;
    let findings: Value = serde_json::from_str(&explained.output)?;
    ensure!(
        findings["findings"][0]["culprit"]["process"] == 7,
        "the cause was not found: {}",
        findings["findings"][0]
    );
    heading(&format!("{MANY} ranks, and {events} events"));
    figure(
        "opening it, for one rank's summary",
        bench.interleave([&open])?.concat(),
        "s",
        AtMost(1.0),
    );
    figure("its size", [bench.path("t.weft").metadata()?.len() as f64 / 1048576.0], "MiB", None);
    figure("explain, which finds the slow rank", [explained.seconds], "s", None);
    figure("its peak memory", [explained.peak_mib / 1024.0], "GiB", AtMost(4.0));
    Ok(())
}
