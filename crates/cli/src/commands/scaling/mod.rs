//! `weftline scaling`.

mod page;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use weftline_analysis::{Growth, Scaling, ScalingInput, ScalingRun};

use crate::destination::{self, Encoding, Source};
use crate::selection::Part;
use crate::units::{percent, time};
use crate::{terminal, traces};

type Figure = fn(&ScalingRun) -> f64;

/// The efficiencies, each with its depth in POP's tree.
const EFFICIENCIES: [(&str, usize, Figure); 7] = [
    ("global efficiency", 0, |it| it.efficiency.global),
    ("parallel", 1, |it| it.efficiency.own.parallel),
    ("load balance", 2, |it| it.efficiency.own.load_balance),
    ("communication", 2, |it| it.efficiency.own.communication),
    ("serialisation", 3, |it| it.efficiency.own.serialisation),
    ("transfer", 3, |it| it.efficiency.own.transfer),
    ("computation", 1, |it| it.efficiency.computation),
];

#[derive(clap::Args)]
pub struct Args {
    /// A trace for each run, in any order
    #[arg(required = true, num_args = 2.., value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Print everything as one JSON value
    #[arg(long)]
    json: bool,
    /// The work grows with the threads, so that each has as much in every run
    #[arg(long)]
    weak: bool,
    /// Also write a page with plots
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    #[command(flatten)]
    part: Part,
}

pub fn run(args: Args) -> Result<()> {
    let (mut inputs, mut last) = (Vec::new(), None);
    for path in &args.traces {
        let (chosen, name) = (args.part.open(vec![path.clone()])?, path.display().to_string());
        let run = chosen.trace.run();
        ensure!(!run.profile, "{name} holds only totals; record without --profile");
        run.warnings.iter().for_each(|it| traces::warn_in(path, it));
        args.output.iter().try_for_each(|it| destination::refuse_input(it, &chosen.inputs))?;
        let input = chosen.ask(|trace, filter| ScalingInput::of(name.clone(), trace, filter))?;
        inputs.push(
            input.with_context(|| {
                format!("{name} does not tell its threads' work from their waits")
            })?,
        );
        last = Some(chosen);
    }
    let scaling = Scaling::of(inputs, args.weak);
    if let Some((path, chosen)) = args.output.as_deref().zip(last) {
        let source = Source { inputs: &chosen.inputs, command: &chosen.trace.run().command };
        let encoding = Encoding { is_text: true, may_gzip: false };
        destination::file(Some(path), encoding, &source, |out| Ok(page::write(&scaling, out)?))?;
    }
    let mut out = terminal::stdout();
    match args.json {
        true => terminal::json(&mut out, &scaling)?,
        false => print(&scaling, &mut out)?,
    }
    Ok(out.flush()?)
}

/// A title, and rows with a cell for each run.
struct Table {
    title: String,
    rows: Vec<Vec<String>>,
}

fn header(scaling: &Scaling) -> Vec<String> {
    ["threads".into()]
        .into_iter()
        .chain(scaling.runs.iter().map(|it| it.threads.to_string()))
        .collect()
}

fn tables(scaling: &Scaling) -> [Table; 3] {
    let row = |name: &str, cell: &dyn Fn(&ScalingRun) -> String| {
        [name.to_owned()].into_iter().chain(scaling.runs.iter().map(cell)).collect_vec()
    };
    let mut rows = vec![
        row("trace", &|it| {
            terminal::name(it.trace.trim_end_matches('/').rsplit('/').next().unwrap_or_default())
        }),
        row("processes", &|it| it.processes.to_string()),
        row("time", &|it| time(it.duration_ns - it.start_up_ns)),
        row("speed-up", &|it| format!("{:.2}", it.speedup)),
    ];
    for (name, depth, of) in EFFICIENCIES {
        rows.push(row(&("  ".repeat(depth) + name), &|it| percent(of(it))));
    }
    let growth = |what: &str, all: &[Growth]| {
        let row = |it: &Growth| {
            [terminal::name(&it.name)].into_iter().chain(it.ns.iter().map(|ns| time(*ns))).collect()
        };
        let unit = if scaling.weak { "for each thread" } else { "over all threads" };
        Table { title: format!("{what} that grow, {unit}"), rows: all.iter().map(row).collect() }
    };
    let title = format!("{} scaling", if scaling.weak { "Weak" } else { "Strong" });
    [
        Table { title, rows },
        growth("Functions", &scaling.functions),
        growth("Waits", &scaling.waits),
    ]
}

/// Says what the largest run achieves, and which factor costs it most.
fn headline(scaling: &Scaling) -> String {
    let (first, last) = (&scaling.runs[0], &scaling.runs[scaling.runs.len() - 1]);
    let factors = [2, 4, 5, 6].map(|it| (EFFICIENCIES[it].0, EFFICIENCIES[it].2(last)));
    let (name, least) = factors.into_iter().fold(factors[0], |a, b| if b.1 < a.1 { b } else { a });
    format!(
        "From {} to {} threads, the speed-up is {:.2} of an ideal {:.2}. The lowest efficiency is {name}, at {}.",
        first.threads,
        last.threads,
        last.speedup,
        last.threads as f64 / first.threads as f64,
        percent(least)
    )
}

fn print(scaling: &Scaling, out: &mut impl Write) -> io::Result<()> {
    const MAX_ROWS: usize = 11;
    writeln!(out, "{}", headline(scaling))?;
    for Table { title, rows } in tables(scaling) {
        terminal::cut_list(out, &title, &header(scaling), rows.into_iter(), MAX_ROWS)?;
    }
    Ok(())
}
