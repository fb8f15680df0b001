//! What recording waits and I/O costs, call by call and on whole programs, and how much it accounts for.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const POOL: &str = "import multiprocessing
def work(seed): return sum(it * seed % 7 for it in range(200_000))
with multiprocessing.Pool(2) as pool: print(sum(pool.map(work, range(400))))";

pub fn run(bench: &Bench) -> Result<()> {
    bench.build("cc", "waits", "")?;
    let both = |command: &str| {
        let bare = || Ok(bench.run(command)?.numbers::<1>()?[0]);
        bench.interleave([&bare, &|| Ok(bench.record(command)?.numbers::<1>()?[0])])
    };
    heading("calls in a loop");
    let rounds = both("./waits lock 20000000")?;
    figure("a free lock and its unlock, bare", rounds.iter().map(|it| it[0]), "ns", None);
    figure("added to that", rounds.iter().map(|it| it[1] - it[0]), "ns", AtMost(2.0));
    for (name, command, most) in [
        ("putc", "./waits putc 50000000", 1.05),
        ("fprintf", "./waits fprintf 3000000", 1.05),
        ("a write of one byte", "./waits write 500000", 1.05),
        ("handing over a token, on two cores", "./waits token 50000", 1.05),
        ("the same on one", "taskset -c 0 ./waits token 200000", 1.25),
    ] {
        let rounds = both(command)?;
        figure(&format!("{name}, bare"), rounds.iter().map(|it| it[0]), "ns", None);
        figure("recorded / bare", rounds.iter().map(|it| it[1] / it[0]), "×", AtMost(most));
    }

    fs::write(bench.path("pool.py"), POOL)?;
    let rule = format!("\tcc -O2 -c '{}/programs/waits.c' -o $@.o", env!("CARGO_MANIFEST_DIR"));
    let targets = Vec::from_iter((0..40).map(|it| it.to_string())).join(" ");
    fs::write(bench.path("Makefile"), format!("all: {targets}\n{targets}:\n{rule}\n"))?;
    fs::write(bench.path("liquid.in"), include_str!("../programs/liquid.in"))?;
    bench.run("seq 4000000 | rev >text")?;
    [
        "pigz -9 -p2 -kf text",
        "xz -1 -T2 -kf text",
        "zstd -12 -T2 -qf text",
        "sort --parallel=2 -o sorted text",
        "rg -j2 -uuu -c --no-messages [a-z]+_mutex /usr/include /usr/share /usr/lib/python3",
        "make -sj2",
        "/usr/bin/python3 pool.py",
        "mpiexec.openmpi -n 2 lmp -in liquid.in",
    ]
    .into_iter()
    .try_for_each(|command| whole_program(bench, command))
}

fn whole_program(bench: &Bench, command: &str) -> Result<()> {
    let bare = || Ok(bench.run(command)?.seconds);
    let ours = || Ok(bench.run(&format!("weftline run -o t.weft -- {command}"))?.seconds);
    let under = |tool: &str| Ok(bench.run(&format!("{tool} {command}"))?.seconds);
    let perf = || under("perf record -q --call-graph dwarf -F 199 -o perf.data --");
    // Coz follows no child, and py-spy only Python.
    let (name, peer) = match command.split(' ').next() {
        Some("/usr/bin/python3") => ("py-spy", "py-spy record -s -f raw -o spy.txt --"),
        Some("make" | "mpiexec.openmpi") => ("", ""),
        _ => ("Coz", "coz run -o /dev/null ---"),
    };
    let other = || if peer.is_empty() { Ok(0.0) } else { under(peer) };
    let rounds = bench.interleave([&bare, &ours, &bare, &perf, &other])?;
    let summary: Value =
        serde_json::from_str(&bench.run("weftline summary --json t.weft")?.output)?;
    let time = summary["time"].as_object().context("no time")?;
    let whole: f64 = time.values().filter_map(Value::as_f64).sum();

    heading(&format!("the whole run of {command}, with building its trace"));
    figure("bare", rounds.iter().map(|it| it[0]), "s", None);
    figure("bare / bare (control)", rounds.iter().map(|it| it[2] / it[0]), "×", None);
    figure("recorded / bare", rounds.iter().map(|it| it[1] / it[0].midpoint(it[2])), "×", None);
    for (name, place) in
        [("perf with DWARF", 3), (name, 4)].into_iter().filter(|it| !it.0.is_empty())
    {
        figure(
            &format!("{name} / bare"),
            rounds.iter().map(|it| it[place] / it[0].midpoint(it[2])),
            "×",
            None,
        );
    }
    let excess = rounds.iter().map(|it| it[1] - 1.02 * it[0].midpoint(it[2]));
    figure("beyond 1.02 × bare", excess, "s", AtMost(0.1));
    figure(
        "unknown time",
        time["unknown_ns"].as_f64().map(|it| 100.0 * it / whole),
        "%",
        AtMost(5.0),
    );
    Ok(())
}
