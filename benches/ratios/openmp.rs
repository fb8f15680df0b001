//! What recording adds to OpenMP tasks and regions.

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::report::Target::{AtMost, None};
use crate::report::{figure, heading};

const SETTINGS: &str = "env OMP_NUM_THREADS=2 OMP_PROC_BIND=true";
const TASK_NS: f64 = 10_000.0;
const TASKS: u64 = 100_000;
const EMPTY_TASKS: u64 = 400_000;
const REGIONS: u64 = 50_000;

/// A task's nanoseconds: on average, and in the median burst.
type Times = [f64; 2];
const MEASURES: [&str; 2] = ["the whole run", "the median burst"];

struct Round {
    bare: Times,
    again: Times,
    empty_tool: Times,
    trace: Times,
    profile: Times,
    eztrace: Times,
}

fn line(tool: &str, tasks: u64, steps: u64) -> String {
    format!("{SETTINGS} {tool} ./omp_tasks {tasks} {steps}")
}

/// How many steps make a task of `TASK_NS`.
fn calibrate(bench: &Bench) -> Result<u64> {
    let [_, median] = bench.run(&line("", TASKS / 5, 10_000))?.numbers()?;
    Ok((10_000.0 * TASK_NS / median) as u64)
}

fn recorded(bench: &Bench, tasks: u64, steps: u64) -> Result<Times> {
    let times = bench.record(&line("", tasks, steps))?.numbers();
    ensure!(bench.merge(0)?.1 >= 3.0 * tasks as f64, "events are missing");
    times
}

fn measure(bench: &Bench, tasks: u64, steps: u64) -> Result<Vec<Round>> {
    let under = |tool: &str, tasks| bench.run(&line(tool, tasks, steps))?.numbers();
    let eztrace = || {
        let times = under("eztrace -t ompt", tasks / 10);
        bench.run("rm -r omp_tasks_trace").and(times)
    };
    let rounds = bench.interleave([
        &|| under("", tasks),
        &|| recorded(bench, tasks, steps),
        &|| under("", tasks),
        &|| under("OMP_TOOL_LIBRARIES=./omp_empty_tool", tasks),
        &|| under("weftline run --profile -o p.weft --", tasks),
        &eztrace,
    ])?;
    let name = |[bare, trace, again, empty_tool, profile, eztrace]: [Times; 6]| Round {
        bare,
        again,
        empty_tool,
        trace,
        profile,
        eztrace,
    };
    Ok(rounds.into_iter().map(name).collect())
}

type Pick = fn(&Round) -> Times;

const TOOLS: [(&str, Pick); 4] = [
    ("an empty tool", |round| round.empty_tool),
    ("Weftline", |round| round.trace),
    ("Weftline --profile", |round| round.profile),
    ("EZTrace", |round| round.eztrace),
];

pub fn run(bench: &Bench) -> Result<()> {
    bench.build("clang", "omp_empty_tool", "-shared -fPIC")?;
    bench.build("clang", "omp_tasks", "-fopenmp")?;
    let steps = calibrate(bench)?;

    let rounds = measure(bench, TASKS, steps)?;
    for (which, title) in MEASURES.into_iter().enumerate() {
        let bare = |round: &Round| round.bare[which].midpoint(round.again[which]);
        heading(&format!("OpenMP tasks of 10 µs on 2 threads, {title}"));
        figure("bare", rounds.iter().map(|round| bare(round) / 1e3), "µs", None);
        figure(
            "bare / bare (control)",
            rounds.iter().map(|it| it.again[which] / it.bare[which]),
            "×",
            None,
        );
        for (tool, times) in TOOLS {
            let target = if tool == "Weftline" { AtMost(1.02) } else { None };
            figure(
                &format!("{tool} / bare"),
                rounds.iter().map(|it| times(it)[which] / bare(it)),
                "×",
                target,
            );
        }
    }

    let rounds = measure(bench, EMPTY_TASKS, 0)?;
    heading("an empty OpenMP task, the median burst");
    figure("bare", rounds.iter().map(|round| round.bare[1]), "ns", None);
    figure(
        "added with no tool (control)",
        rounds.iter().map(|it| it.again[1] - it.bare[1]),
        "ns",
        None,
    );
    for (tool, times) in TOOLS {
        figure(
            &format!("added by {tool}"),
            rounds.iter().map(|it| times(it)[1] - it.bare[1]),
            "ns",
            None,
        );
    }
    Ok(())
}

/// The same on GCC's runtime.
pub fn run_gcc(bench: &Bench) -> Result<()> {
    bench.build("gcc", "omp_tasks", "-fopenmp")?;
    let steps = calibrate(bench)?;
    let bare = || bench.run(&line("", TASKS, steps))?.numbers::<2>();
    let rounds = bench.interleave([&bare, &|| recorded(bench, TASKS, steps), &bare])?;
    for (which, title) in MEASURES.into_iter().enumerate() {
        heading(&format!("GCC's OpenMP tasks of 10 µs on 2 threads, {title}"));
        let controls = rounds.iter().map(|[bare, _, again]| again[which] / bare[which]);
        figure("bare / bare (control)", controls, "×", None);
        let ratio =
            |[bare, ours, again]: &[Times; 3]| ours[which] / bare[which].midpoint(again[which]);
        figure("Weftline / bare", rounds.iter().map(ratio), "×", AtMost(1.02));
    }

    bench.build("gcc", "omp_regions", "-fopenmp")?;
    let line = |tool: &str| format!("{SETTINGS} {tool} ./omp_regions {REGIONS}");
    let bare = || bench.run(&line(""))?.numbers::<2>();
    let ours = || {
        let times = bench.record(&line(""))?.numbers();
        ensure!(bench.merge(0)?.1 >= 8.0 * REGIONS as f64, "events are missing");
        times
    };
    let eztrace = || {
        let times = bench.run(&line("eztrace -t openmp"))?.numbers();
        bench.run("rm -r omp_regions_trace").and(times)
    };
    let rounds = bench.interleave([&bare, &ours, &eztrace])?;
    for (which, title) in MEASURES.into_iter().enumerate() {
        heading(&format!("an empty parallel region from GCC on 2 threads, {title}"));
        let added = |tool: usize| rounds.iter().map(move |it| it[tool][which] - it[0][which]);
        figure("bare", rounds.iter().map(|it| it[0][which]), "ns", None);
        figure("added by Weftline", added(1), "ns", None);
        figure("added by EZTrace", added(2), "ns", None);
        let ratios = added(1).zip(added(2)).map(|(ours, theirs)| ours / theirs);
        figure("added by Weftline / by EZTrace", ratios, "×", AtMost(0.25));
    }
    Ok(())
}
