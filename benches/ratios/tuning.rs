//! What a policy costs, and how well the examples tune themselves.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading, median};

const SEEDS: usize = 20;
/// A space of this many settings is large.
const LARGE: f64 = 1000.0;
const API: &str = "$(weftline config --cflags --libs)";

pub fn triggers(bench: &Bench) -> Result<()> {
    bench.build_recorded("triggers")?;
    let run = |argument| bench.record(&format!("./triggers {argument}"))?.numbers::<4>();
    let rounds = bench.interleave([&|| run(""), &|| run("empty")])?;
    heading("An empty policy, in CPU time");
    figure("a clock read", rounds.iter().map(|[bare, _]| bare[0]), "ns", None);
    for (index, event) in [(1, "a task's start"), (2, "a counter's value"), (3, "a custom event")] {
        let added = rounds.iter().map(|[bare, with]| (with[index] - bare[index]) / bare[0]);
        figure(&format!("added to {event} / that"), added, "×", AtMost(1.0));
    }
    Ok(())
}

struct Example {
    name: &'static str,
    build: String,
    /// Flags of `run`, and the command.
    command: &'static str,
    /// Its argument for a tuned run, for one with fixed values, and for a sweep.
    amounts: [u64; 3],
    /// The program's own values.
    start: &'static str,
}

/// One run.
struct Tuned {
    seconds: f64,
    evaluations: f64,
    /// As `WEFTLINE_KNOBS` takes them.
    values: String,
}

fn examples() -> Vec<Example> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|it| it.join(".cache")));
    let tools = std::env::var_os("WEFTLINE_TOOLS")
        .map(PathBuf::from)
        .or(cache.map(|it| it.join("weftline/tools")));
    let hpx = tools.unwrap_or_default().join("hpx").display().to_string();
    let compile = |compiler: &str, file: &str| {
        format!("{compiler} -O2 -g -pthread '{root}/examples/{file}' -o app {API}")
    };
    let copy =
        |name: &str| format!("cp \"$(dirname \"$(command -v weftline)\")/examples/{name}\" app");
    let example =
        |name, build, command, amounts, start| Example { name, build, command, amounts, start };
    let openmp = |compiler: &str| {
        format!(
            "cp '{root}/examples/tuning/openmp.toml' . && {compiler} -O2 -g -fopenmp '{root}/examples/tuning/triangle.c' -o app"
        )
    };
    let with_hpx = format!(
        "{} -isystem '{hpx}/include' -L'{hpx}/lib' -Wl,-rpath,'{hpx}/lib' -lhpx_init -lhpx -lhpx_core",
        compile("g++ -std=c++17", "hpx/chunks.cpp")
    );
    let (plain, policy) = ("-- ./app", "--policy openmp.toml -- ./app");
    vec![
        example(
            "transpose",
            compile("c++ -std=c++17", "tuning/transpose.cpp"),
            plain,
            [1500, 400, 2200],
            "method=scatter",
        ),
        example(
            "throttle",
            compile("cc", "tuning/throttle.c"),
            plain,
            [150_000, 30_000, 150_000],
            "workers=32",
        ),
        example(
            "coalesce",
            compile("mpicc.mpich", "tuning/coalesce.c"),
            "--profile -- mpiexec.mpich -n 2 ./app",
            [20_000_000, 6_000_000, 400_000_000],
            "messages=1",
        ),
        example("rayon chunks", copy("chunks"), plain, [1500, 500, 4200], "chunk=4096"),
        example("HPX chunks", with_hpx, plain, [1500, 500, 4200], "chunk=4096"),
        example("grain", copy("grain"), plain, [40, 40, 0], "cutoff=0"),
        example("OpenMP, Clang", openmp("clang"), policy, [1500, 400, 1500], "threads=2"),
        example("OpenMP, GCC", openmp("gcc"), policy, [1500, 400, 1500], "threads=2"),
    ]
}

impl Example {
    fn run(&self, bench: &Bench, variables: &str, amount: u64) -> Result<Tuned> {
        let output = bench
            .run(&format!("{variables} weftline run -o t.weft {} {amount}", self.command))?
            .output;
        let seconds =
            output.split(' ').next().and_then(|word| word.parse().ok()).context("no time")?;
        let summary: Value =
            serde_json::from_str(&bench.run("weftline summary --json t.weft")?.output)?;
        // Of OpenMP's two regions, the one with more knobs.
        let sessions = summary["tuning"].as_array().context("no tuning")?.iter();
        let session =
            sessions.max_by_key(|it| it["knobs"].as_array().map(Vec::len)).unwrap_or(&Value::Null);
        let knobs = session["knobs"].as_array().into_iter().flatten();
        let pairs: Vec<_> = knobs
            .map(|knob| format!("{}={}", knob["name"], knob["chosen"]).replace('"', ""))
            .collect();
        ensure!(
            session["settled"] != false
                || session["searches"] != 1
                || !variables.contains("exhaustive"),
            "the sweep did not end"
        );
        Ok(Tuned {
            seconds,
            evaluations: session["evaluations"].as_f64().unwrap_or(0.0),
            values: pairs.join(","),
        })
    }

    fn fixed(&self, bench: &Bench, values: &str) -> Result<f64> {
        Ok(self.run(bench, &format!("WEFTLINE_KNOBS={values}"), self.amounts[1])?.seconds)
    }

    /// A threshold has no strategies, so each cutoff is run by itself.
    fn sweep(&self, bench: &Bench) -> Result<Tuned> {
        if self.amounts[2] > 0 {
            return self.run(
                bench,
                "WEFTLINE_TRIAL_SHARE=1e6 WEFTLINE_STRATEGY=exhaustive",
                self.amounts[2],
            );
        }
        let mut best = Tuned { seconds: f64::INFINITY, evaluations: 24.0, values: String::new() };
        for values in (10..34).map(|cutoff| format!("cutoff={cutoff}")) {
            let seconds =
                median((0..3).map(|_| self.fixed(bench, &values)).collect::<Result<_>>()?);
            if seconds < best.seconds {
                (best.seconds, best.values) = (seconds, values);
            }
        }
        Ok(best)
    }
}

pub fn run(bench: &Bench, only: Option<&str>) -> Result<()> {
    for example in examples().iter().filter(|it| only.is_none_or(|only| it.name.contains(only))) {
        if let Err(error) = bench.run(&example.build) {
            println!("\nSKIPPED {}: {error}", example.name);
            continue;
        }
        let swept = example.sweep(bench)?;
        let mut rows = Vec::new();
        for seed in 0..SEEDS {
            let tuned = example.run(bench, &format!("WEFTLINE_SEED={seed}"), example.amounts[0])?;
            let (mut order, mut times) = ([0, 1, 2, 3], [0.0; 4]);
            order.rotate_left(seed % 4);
            for index in order {
                times[index] = example.fixed(
                    bench,
                    [&tuned.values, &swept.values, &swept.values, example.start][index],
                )?;
            }
            let whole = tuned.seconds * example.amounts[1] as f64 / example.amounts[0] as f64;
            rows.push([
                times[0] / times[1],
                times[2] / times[1],
                tuned.evaluations,
                whole / times[3],
            ]);
        }
        let column = |index: usize| rows.iter().map(move |row| row[index]);
        heading(&format!(
            "{}, {SEEDS} seeds; a sweep of {} trials chose {}",
            example.name, swept.evaluations, swept.values
        ));
        figure("time with the values chosen / the sweep's", column(0), "×", AtMost(1.05));
        figure("the sweep's / the sweep's (control)", column(1), "×", None);
        let target =
            if swept.evaluations >= LARGE { AtMost(swept.evaluations / 10.0) } else { None };
        figure("trials", column(2), "", target);
        figure("the whole run / one with its own values", column(3), "×", AtMost(1.0));
    }
    Ok(())
}
