//! `weftline diff`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use weftline_analysis::{Change, Diff, DiffRow, Summary};

use crate::selection::Part;
use crate::terminal::{list, name};
use crate::units::{count, size, time};
use crate::{terminal, traces};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier trace
    before: PathBuf,
    /// The later one
    after: PathBuf,
    /// Print everything as one JSON value
    #[arg(long)]
    json: bool,
    /// Fail if the later run is longer by more than this
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_over: Option<f64>,
    #[command(flatten)]
    part: Part,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.filter(|it: &f64| it.is_finite() && *it >= 0.0).ok_or("write a percentage such as 5")
}

fn cells(name: String, change: Change, say: fn(u64) -> String) -> Vec<String> {
    let sign = if change.after < change.before { '-' } else { '+' };
    let percent = change.percent().map_or("new".into(), |it| format!("{it:+.1}%"));
    let amount = format!("{sign}{}", say(change.after.abs_diff(change.before)));
    vec![name, say(change.before), say(change.after), amount, percent]
}

pub fn run(args: Args) -> Result<()> {
    let summary = |path: &PathBuf| {
        let summary = args.part.open(vec![path.clone()])?.ask(Summary::without_functions)?;
        summary.warnings.iter().for_each(|it| traces::warn_in(path, it));
        Result::<_>::Ok(summary)
    };
    let (before, after) = (summary(&args.before)?, summary(&args.after)?);
    let (diff, mut out) = (Diff::of(&before, &after), terminal::stdout());
    let printed = match args.json {
        true => terminal::json(&mut out, &diff),
        false => print(&diff, &mut out),
    };
    let printed = printed.and_then(|()| out.flush());
    // The gate holds even if nobody reads the table.
    if let Some(limit) = args.fail_over {
        ensure!(
            after.complete,
            "{} is not complete, so its length says nothing",
            args.after.display()
        );
        let growth = diff.duration_ns.percent().unwrap_or(f64::INFINITY);
        ensure!(growth <= limit, "the run is {growth:.1}% longer, and --fail-over allows {limit}%");
    }
    Ok(printed?)
}

fn print(diff: &Diff, out: &mut impl Write) -> io::Result<()> {
    let Change { before, after } = diff.duration_ns;
    let growth = diff.duration_ns.percent().map_or(String::new(), |it| format!(" ({it:+.1}%)"));
    writeln!(out, "The run took {}, and now takes {}{growth}.", time(before), time(after))?;
    let Change { before, after } = diff.processes;
    if before != after {
        writeln!(out, "It had {before} processes, and now has {after}.")?;
    }
    let header = |first| [first, "before", "after", "change", ""];
    let totals = [
        ("waiting", diff.idle_ns, time as fn(u64) -> String),
        ("in no region", diff.outside_ns, time),
        ("messages", diff.messages, count),
        ("bytes sent", diff.bytes, size),
    ];
    let totals = totals.into_iter().filter(|it| it.1.before.max(it.1.after) > 0);
    let totals = totals.map(|(name, change, say)| cells(name.into(), change, say));
    list(out, "For each process", &header(""), totals.collect::<Vec<_>>().into_iter())?;
    let row = |row: &DiffRow| {
        cells(name(&row.name) + if row.waits { " (waits)" } else { "" }, row.ns, time)
    };
    list(out, "Exclusive time, for each process", &header("region"), diff.regions.iter().map(row))?;
    list(out, "Tasks' time, for each process", &header("type"), diff.tasks.iter().map(row))?;
    let senders = diff.senders.iter().map(|it| cells(it.process.to_string(), it.bytes, size));
    list(out, "Bytes sent", &header("process"), senders)
}
