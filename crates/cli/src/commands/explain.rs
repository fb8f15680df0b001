//! `weftline explain`.

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::Serialize;
use weftline_analysis::{
    Events, Explainer, Explanation, Filter, Share, Stuck, Verdict, short_name,
};
use weftline_formats::Progress;
use weftline_model::TrackId;
use weftline_store::{ALL_TIME, Comm, Event, SpanQuery, Trace};

use super::summary;
use crate::comm;
use crate::progress::Bar;
use crate::selection::{self, Chosen};
use crate::terminal::{self, printable};
use crate::units::{count, counted, share, time};

const MAX_FINDINGS: usize = 4;
const MAX_SHARES: usize = 3;
const WIDTH: usize = 100;
const MAX_FACTOR: f64 = 1000.0;

/// A kernel's name is shown without its parameters if it is longer than this.
const LONG_NAME: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// Print everything as one JSON value
    #[arg(long)]
    json: bool,
    /// Predict the run's length, had a function or a region taken FACTOR times as long; may be repeated
    #[arg(long, value_name = "NAME=FACTOR", value_parser = parse_change)]
    what_if: Vec<(String, f64)>,
    /// Explain only the time from this region's first call to its last
    #[arg(long, value_name = "REGION")]
    phase: Option<String>,
    #[command(flatten)]
    selection: selection::Args,
    #[command(flatten)]
    comm: comm::Args,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    explanation: Explanation,
    what_if: Option<WhatIf>,
    stuck: Stuck,
}

#[derive(Serialize)]
struct WhatIf {
    predicted_duration_ns: u64,
}

fn parse_change(text: &str) -> Result<(String, f64), String> {
    let change = text
        .rsplit_once('=')
        .and_then(|(name, factor)| Some((name.to_owned(), factor.parse().ok()?)));
    let wanted = || format!("write a name and a factor from 0 to {MAX_FACTOR}, such as solve=0.5");
    change.filter(|(_, factor)| (0.0..=MAX_FACTOR).contains(factor)).ok_or_else(wanted)
}

fn unknown(what: &str, name: &str) -> String {
    format!("no {what} is named {name:?} there; `weftline summary` lists the names")
}

/// Narrows a filter to the time that a region's spans cover.
fn choose_phase(trace: &Trace, name: &str, filter: &mut Filter) -> Result<()> {
    let regions = trace.regions()?.iter().map(|region| region.name == name).collect();
    let query = SpanQuery {
        regions,
        ends: filter.select(trace)?.interval,
        lengths: ALL_TIME,
        instants: false,
    };
    let mut times = Vec::new();
    for track in (0..trace.tracks()?.len() as u32).map(TrackId) {
        for (key, backwards) in [(0, false), (u64::MAX, true)] {
            if let Some(Event::Span { start, end, .. }) =
                Events::Spans(vec![track], query.clone()).step(trace, [key; 4], backwards)?
            {
                times.extend([start, end]);
            }
        }
    }
    let Some(&start) = times.iter().min() else { bail!(unknown("region", name)) };
    (filter.start, filter.end) = (filter.start.max(Some(start)), times.into_iter().max());
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    args.comm.read(&args.selection, |chosen, comm| explain(&args, chosen, comm))
}

fn explain(args: &Args, mut chosen: Chosen, comm: &dyn Comm) -> Result<()> {
    ensure!(
        !chosen.trace.run().profile,
        "{} holds only totals, and causes need a timeline; record without --profile",
        chosen.path.display()
    );
    if let Some(name) = &args.phase {
        choose_phase(&chosen.trace, name, &mut chosen.filter)?;
    }
    let (trace, bar) = (&chosen.trace, Bar::start());
    bar.begin("explaining", 0);
    let found = chosen.ask(|trace, filter| Explainer::collectively(trace, filter, comm))?;
    let Some((explainer, explanation)) = found else { return Ok(()) };
    for (name, _) in &args.what_if {
        ensure!(explainer.knows(trace, name)?, unknown("region or sampled function", name));
    }
    let predicted =
        (!args.what_if.is_empty()).then(|| explainer.what_if(trace, &args.what_if)).transpose()?;
    let stuck = Stuck::of(trace)?;
    drop(bar);
    let mut out = terminal::stdout();
    if args.json {
        let what_if = predicted.map(|predicted_duration_ns| WhatIf { predicted_duration_ns });
        terminal::json(&mut out, &Report { explanation, what_if, stuck })?;
    } else {
        print(&explanation, &mut out)?;
        summary::text::stuck(&stuck, &mut out)?;
        if let Some(predicted) = predicted {
            writeln!(out)?;
            paragraph(
                &mut out,
                "",
                &prediction(&args.what_if, explanation.duration_ns, predicted),
            )?;
        }
    }
    Ok(out.flush()?)
}

fn prediction(changes: &[(String, f64)], now: u64, predicted: u64) -> String {
    let changes =
        changes.iter().map(|(name, factor)| format!("{name} at {factor} ×")).join(" and ");
    let (length, part) = (time(predicted), share(predicted.abs_diff(now), now));
    let way = if predicted > now { "longer" } else { "shorter" };
    format!("With {changes} its time, the recorded part would take {length}, or {part} {way}.")
}

/// Wraps text after a head, beneath which later lines are indented.
fn paragraph(out: &mut impl Write, head: &str, text: &str) -> io::Result<()> {
    let indent = " ".repeat(head.len());
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(head)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(out, "{}", textwrap::fill(&printable(text), options))
}

fn print(explanation: &Explanation, out: &mut impl Write) -> io::Result<()> {
    let Explanation { duration_ns, start_up_ns, findings, critical_path: path, .. } = explanation;
    let start_up = if *start_up_ns > 0 {
        format!(", {} of it to start and stop the runtime", time(*start_up_ns))
    } else {
        String::new()
    };
    let unknowns = &explanation.assessment.unknowns;
    let verdict = match explanation.assessment.verdict {
        Verdict::Healthy => {
            "It is healthy: there is nothing worth fixing in how its threads wait for one another."
                .into()
        }
        Verdict::Unknown => {
            format!("Whether it could be faster is unknown. {}", unknowns.join(" "))
        }
        Verdict::Findings => {
            format!("It has {} worth fixing.", counted(findings.len() as u64, "thing", "things"))
        }
    };
    let recorded = time(*duration_ns);
    let length = match explanation.command_ns {
        Some(all) if all - duration_ns <= all / 100 => format!("The run took {recorded}"),
        Some(all) => format!("The run took {}. Its recorded part took {recorded}", time(all)),
        None => format!("The part that is explained took {recorded}"),
    };
    paragraph(out, "", &format!("{length}{start_up}. {verdict}"))?;
    for (place, finding) in (1..).zip(findings).take(MAX_FINDINGS) {
        writeln!(out)?;
        paragraph(out, &format!("{place}. "), &finding.message)?;
        let gain = format!(
            "{} That would gain {} {} ({}).",
            finding.advice,
            if finding.gain_is_bound { "up to" } else { "about" },
            time(finding.gain_ns),
            share(finding.gain_ns, explanation.command_ns.unwrap_or(*duration_ns))
        );
        paragraph(out, "   ", &gain)?;
    }
    if findings.len() > MAX_FINDINGS {
        writeln!(out, "\n… and {} more; --json has all", findings.len() - MAX_FINDINGS)?;
    }
    let list = |shares: &[Share], whole: Option<u64>| {
        let part = |it: &Share| {
            format!("{} {}", it.name, whole.map_or_else(|| time(it.ns), |all| share(it.ns, all)))
        };
        let shows = |it: &&Share| it.ns >= shares[0].ns / 200;
        shares.iter().take(MAX_SHARES).filter(shows).map(part).join(", ")
    };
    writeln!(out)?;
    let mut line = |head: &str, text: &str| paragraph(out, &format!("{head:<15}"), text);
    if let Some(it) = explanation.efficiency.filter(|it| it.threads > 1) {
        let [parallel, balance, serialisation, transfer] =
            [it.parallel, it.load_balance, it.serialisation, it.transfer]
                .map(|it| format!("{:.0}%", 100.0 * it));
        let factors =
            format!("load balance {balance}, serialisation {serialisation}, transfer {transfer}");
        line("Efficiency:", &format!("{parallel} on {} threads ({factors})", it.threads))?;
    }
    let lengths = explanation.iterations.lengths_ns.iter().copied().sorted_unstable().collect_vec();
    if let [least, .., most] = lengths[..] {
        let [least, usual, most] = [least, lengths[lengths.len() / 2], most].map(time);
        let number = count(lengths.len() as u64);
        line(
            "Iterations:",
            &format!("{number}, from {least} to {most}, with a median of {usual}"),
        )?;
    }
    if !explanation.waits.is_empty() {
        line("Waiting:", &list(&explanation.waits, None))?;
    }
    if path.length_ns > 0 {
        let is_seen = path.functions.iter().map(|it| it.ns).sum::<u64>() > path.length_ns / 2;
        let shorten = |it: &Share| match is_seen
            || it.name.len() > LONG_NAME
                && it.name.ends_with(')')
                && !it.name.starts_with("the code ")
        {
            true => Share { name: short_name(&it.name), ns: it.ns },
            false => it.clone(),
        };
        let shares = if is_seen { &path.functions } else { &path.regions };
        line(
            "Critical path:",
            &list(&shares.iter().map(shorten).collect_vec(), Some(path.length_ns)),
        )?;
    }
    if path.processes.len() > 1 {
        let processes = path.processes.iter();
        let shares =
            processes.map(|it| Share { name: format!("process {}", it.process), ns: it.ns });
        line("It runs on:", &list(&shares.collect_vec(), Some(path.length_ns)))?;
    }
    if let Some(tasks) = explanation.tasks {
        let (work, span) = (time(tasks.work_ns), time(tasks.span_ns));
        let best = format!("at best {:.1} × as fast as one thread", tasks.best_speedup);
        line("Tasks:", &format!("{work} of work and a span of {span}, so {best}"))?;
    }
    if let Some(join) = explanation.joins.first().filter(|it| it.margin_ns > duration_ns / 100) {
        let tasks = counted(join.tasks, "task", "tasks");
        let last = format!("{} ended {} after the rest", join.last.phrase(), time(join.margin_ns));
        line("Worst join:", &format!("{} awaited {tasks}; {last}", join.name))?;
    }
    if !findings.is_empty() {
        unknowns.iter().try_for_each(|it| line("Not known:", it))?;
    }
    explanation.caveats.iter().try_for_each(|it| line("Caveat:", it))
}
