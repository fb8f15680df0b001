//! What recording adds to MPI programs.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, Cost};
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const TRIPS: u64 = 1_000_000;
const TURNS: u64 = 20;
/// Debian's names for each library's tools.
const LIBRARIES: [(&str, &str); 2] =
    [("mpich", "mpiexec.mpich -bind-to core"), ("openmpi", "mpiexec.openmpi")];
const HPCC_EXAMPLE: &str = "/usr/share/doc/hpcc/examples/_hpccinf.txt";

pub fn ping_pong(bench: &Bench) -> Result<()> {
    for (library, launcher) in LIBRARIES {
        bench.build(&format!("mpicc.{library}"), "ping_pong", "")?;
        let launch = |tool: &str| format!("{launcher} -n 2 {tool} ./ping_pong {TRIPS} {TURNS}");
        let added = |cost: Cost| cost.numbers().map(|[bare, traced]| [bare, traced - bare]);
        let control = || added(bench.run(&launch(""))?);
        let ours = || {
            let cost = bench.record(&launch(""))?;
            // A round trip is four calls and the four ends of two messages.
            let events = bench.merge(0)?.1 / TRIPS as f64;
            ensure!(events >= 12.0, "events are missing");
            ensure!(events < 13.0, "the bare trips were recorded too");
            added(cost)
        };
        let eztrace = launch(&format!("eztrace -t {library}")) + " && rm -r ping_pong_trace";
        let rounds = bench.interleave([&control, &ours, &|| added(bench.run(&eztrace)?)])?;
        let each = |of: fn(&[[f64; 2]; 3]) -> f64| rounds.iter().map(of);

        heading(&format!("8-byte ping-pong under {library}, a round trip"));
        figure("bare", each(|[control, ..]| control[0]), "ns", None);
        figure("added with no tracer (control)", each(|[control, ..]| control[1]), "ns", None);
        figure("added by Weftline", each(|[_, ours, _]| ours[1]), "ns", None);
        figure("added by EZTrace", each(|[.., peer]| peer[1]), "ns", None);
        figure("Weftline / EZTrace", each(|[_, ours, peer]| ours[1] / peer[1]), "×", AtMost(0.2));
    }
    Ok(())
}

/// What finding a known call path adds to a recorded call.
pub fn call_paths(bench: &Bench) -> Result<()> {
    bench.build("mpicc.mpich", "paths", "")?;
    heading("an MPI call on a path that was seen before");
    for depth in [1, 10, 40] {
        let cost = |mode: &str| {
            Ok(bench.record(&format!("./paths 2000000 {depth} {mode}"))?.numbers::<1>()?[0])
        };
        let rounds = bench.interleave([&|| cost("sites"), &|| cost("paths")])?;
        if depth == 1 {
            figure("recorded with only its site", rounds.iter().map(|it| it[0]), "ns", None);
        }
        let name = format!("added by its path, at depth {depth}");
        figure(&name, rounds.iter().map(|it| it[1] - it[0]), "ns", AtMost(10.0));
    }
    Ok(())
}

/// Debian's example input, for two ranks and a matrix of order 2000.
fn write_hpcc_input(bench: &Bench) -> Result<()> {
    let example = fs::read_to_string(HPCC_EXAMPLE).context("install Debian's hpcc")?;
    let line = |line: &str| match line.split_whitespace().nth(1) {
        Some("Ns") => "2000 Ns\n".to_owned(),
        Some("Ps") => "1 Ps\n".to_owned(),
        _ => format!("{line}\n"),
    };
    Ok(fs::write(bench.path("hpccinf.txt"), example.lines().map(line).collect::<String>())?)
}

pub fn whole_programs(bench: &Bench, program: Option<&str>) -> Result<()> {
    if let Some(command) = program {
        return whole_program(bench, "", command);
    }
    fs::write(bench.path("liquid.in"), include_str!("../programs/liquid.in"))?;
    whole_program(bench, "", "mpiexec.openmpi -n 2 lmp -in liquid.in")?;
    write_hpcc_input(bench)?;
    fs::write(bench.path("no-polls"), "skip span and region(MPI_Test*, MPI_Iprobe)")?;
    let hpcc = |flags| whole_program(bench, flags, "mpiexec.openmpi -n 2 hpcc");
    ["", "--scope no-polls"].into_iter().try_for_each(hpcc)
}

fn whole_program(bench: &Bench, flags: &str, command: &str) -> Result<()> {
    let bare = || Ok([bench.run(command)?.seconds, 0.0, 0.0, 0.0]);
    let ours = || {
        let (run, (merge, events)) = (bench.record_with(flags, command)?, bench.merge(0)?);
        Ok([run.seconds, merge.seconds, events, fs::metadata(bench.path("t.weft"))?.len() as f64])
    };
    let rounds = bench.interleave([&bare, &ours, &bare])?;
    let each = |of: fn(&[[f64; 4]; 3]) -> f64| rounds.iter().map(of);

    heading(format!("the whole run of {command} {flags}").trim_end());
    figure("bare", each(|[bare, ..]| bare[0]), "s", None);
    figure("events", each(|[_, ours, _]| ours[2] / 1e6), "million", None);
    figure(
        "file size, with messages and collectives",
        each(|[_, ours, _]| ours[3] / ours[2]),
        "B/event",
        None,
    );
    figure("bare / bare (control)", each(|[bare, _, again]| again[0] / bare[0]), "×", None);
    figure(
        "recorded / bare",
        each(|[bare, ours, again]| ours[0] / bare[0].midpoint(again[0])),
        "×",
        AtMost(1.02),
    );
    let with_merge = each(|[bare, ours, again]| (ours[0] + ours[1]) / bare[0].midpoint(again[0]));
    figure("the same with building the trace", with_merge, "×", None);
    Ok(())
}
