//! What a scope saves, and what X10's probes and its instrumenter cost.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const PAIRS: u64 = 10_000_000;
const ACTIVITIES: u64 = 2000;

pub fn scope(bench: &Bench) -> Result<()> {
    bench.build_recorded("spans")?;
    bench.run("echo 'skip region(span)' > out.scope; echo 'skip region(other)' > in.scope")?;
    let pair = |flags: &str, events: u64| {
        bench.run("rm -rf spool")?;
        let line = format!("weftline run --no-merge --spool spool {flags} -- ./spans 1 {PAIRS}");
        let [_, writer, _] = bench.run(&line)?.numbers()?;
        ensure!(bench.merge(0)?.1 as u64 / PAIRS == events, "the scope chose wrongly");
        Ok(writer)
    };
    let idle = || Ok(bench.run(&format!("./spans 1 {PAIRS}"))?.numbers::<3>()?[1]);
    let (out, kept) = (|| pair("--scope out.scope", 0), || pair("--scope in.scope", 2));
    let rounds = bench.interleave([&|| pair("", 2), &out, &kept, &idle])?;
    let each = |of: fn(&[f64; 4]) -> f64| rounds.iter().map(of);
    heading("enter + leave under a scope, 10^7 pairs, in CPU time");
    figure("with no scope", each(|[all, ..]| *all), "ns", None);
    figure("left out", each(|[_, out, ..]| *out), "ns", None);
    figure("left out / with no scope", each(|[all, out, ..]| out / all), "×", AtMost(0.2));
    figure("calls that do nothing / with no scope", each(|[all, .., idle]| idle / all), "×", None);
    figure("kept / with no scope", each(|[all, _, kept, _]| kept / all), "×", None);
    Ok(())
}

pub fn x10(bench: &Bench, tree: Option<&Path>) -> Result<()> {
    if let Some(tree) = tree.map(Path::display) {
        let seconds =
            |line: String| Ok(bench.run("rm -rf out; sync").and(bench.run(&line))?.seconds);
        let instrument = format!(
            "weftline x10 instrument --keep-going -o out '{tree}'; test -f out/weftline/Sites.x10"
        );
        let copy =
            format!("mkdir out; (cd '{tree}'; find . -name '*.x10' | tar -c -T -) | tar -x -C out");
        let rounds =
            bench.interleave([&|| seconds(instrument.clone()), &|| seconds(copy.clone())])?;
        heading("x10 instrument on X10's own tree");
        figure("the whole tree", rounds.iter().map(|[ours, _]| *ours), "s", AtMost(5.0));
        figure(
            "that / copying its sources",
            rounds.iter().map(|[ours, copy]| ours / copy),
            "×",
            None,
        );
    }
    if bench.run("command -v x10c").is_err() {
        println!("\nSKIPPED X10's probes: x10c is not on the PATH");
        return Ok(());
    }
    let source = format!("'{}/programs/Grains.x10'", env!("CARGO_MANIFEST_DIR"));
    bench.run(&format!(
        "mkdir bare; cp {source} bare; weftline x10 instrument -o probed {source}"
    ))?;
    for (name, build, run) in [
        ("Java", "x10c -O Grains.x10", "x10 -cp FOLDER Grains"),
        ("C++", "x10c++ -O -o grains Grains.x10", "FOLDER/grains"),
    ] {
        bench.run(&format!("(cd bare && {build}) & cd probed && {build} && wait $!"))?;
        let [_, tried, _] =
            bench.run(&format!("{} 100 0 50000", run.replace("FOLDER", "bare")))?.numbers()?;
        let steps = (50_000.0 * 100_000.0 / tried) as u64;
        for (place, what) in [(0, "async"), (1, "at async to another place")] {
            let command = |folder| {
                format!(
                    "env X10_NPLACES={} {} {ACTIVITIES} {place} {steps}",
                    place + 1,
                    run.replace("FOLDER", folder)
                )
            };
            let bare = || bench.run(&command("bare"))?.numbers::<3>();
            let rounds = bench.interleave([
                &bare,
                &|| bench.record(&command("probed"))?.numbers(),
                &bare,
            ])?;
            ensure!(
                rounds.iter().all(|[bare, probed, _]| bare[2] == probed[2]),
                "the results differ"
            );
            let each = |of: fn(&[[f64; 3]; 3]) -> f64| rounds.iter().map(of);
            heading(&format!("X10's {name} back end, {what}, {ACTIVITIES} activities"));
            figure("an activity's work", each(|[bare, ..]| bare[1] / 1e3), "µs", None);
            figure(
                "recorded / bare",
                each(|[bare, probed, _]| probed[0] / bare[0]),
                "×",
                AtMost(1.05),
            );
            figure("bare / bare", each(|[bare, _, again]| again[0] / bare[0]), "×", None);
        }
    }
    Ok(())
}
