//! `weftline explain`.

use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use weftline_analysis::{Events, Explainer, Explanation, Filter, Share, Stuck, Verdict};
use weftline_formats::Progress;
use weftline_model::TrackId;
use weftline_store::{ALL_TIME, Comm, Event, SpanQuery, Trace};

use super::summary;
use crate::comm;
use crate::progress::Bar;
use crate::selection::{self, Chosen};
use crate::terminal::{self, printable};
use crate::units::{counted, share, time};

const MAX_FINDINGS: usize = 4;
const MAX_SHARES: usize = 3;
const WIDTH: usize = 100;
const MAX_FACTOR: f64 = 1000.0;

#[derive(clap::Args)]
pub struct Args {
    /// Print everything as one JSON value
    #[arg(long)]
    json: bool,
    /// Predict the run's length, had a region taken FACTOR times as long; may be repeated
    #[arg(long, value_name = "REGION=FACTOR", value_parser = parse_change)]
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
    let wanted =
        || format!("write a region's name and a factor from 0 to {MAX_FACTOR}, such as solve=0.5");
    change.filter(|(_, factor)| (0.0..=MAX_FACTOR).contains(factor)).ok_or_else(wanted)
}

fn unknown(name: &str) -> String {
    format!("no region is named {name:?} there; `weftline summary` lists the names")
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
    let Some(&start) = times.iter().min() else { bail!(unknown(name)) };
    (filter.start, filter.end) = (filter.start.max(Some(start)), times.into_iter().max());
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    args.comm.read(&args.selection, |chosen, comm| explain(&args, chosen, comm))
}

fn explain(args: &Args, chosen: Chosen, comm: &dyn Comm) -> Result<()> {
    let Chosen { path, trace, mut filter, .. } = chosen;
    ensure!(
        !trace.run().profile,
        "{} holds only totals, and causes need a timeline; record without --profile",
        path.display()
    );
    if let Some(name) = &args.phase {
        choose_phase(&trace, name, &mut filter)?;
    }
    let bar = Bar::start();
    bar.begin("explaining", 0);
    let found = Explainer::collectively(&trace, &filter, comm)
        .with_context(|| format!("cannot finish with {}", path.display()))?;
    let Some((explainer, explanation)) = found else { return Ok(()) };
    for (name, _) in &args.what_if {
        ensure!(explainer.knows(&trace, name)?, unknown(name));
    }
    let predicted =
        (!args.what_if.is_empty()).then(|| explainer.what_if(&trace, &args.what_if)).transpose()?;
    let stuck = Stuck::of(&trace)?;
    drop(bar);
    let mut out = terminal::stdout();
    if args.json {
        let what_if = predicted.map(|predicted_duration_ns| WhatIf { predicted_duration_ns });
        serde_json::to_writer_pretty(&mut out, &Report { explanation, what_if, stuck })
            .map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        print(&explanation, &mut out)?;
        summary::text::stuck(&stuck, &mut out)?;
        if let Some(predicted) = predicted {
            let changes: Vec<_> =
                args.what_if.iter().map(|(name, factor)| format!("{name} at {factor} ×")).collect();
            let (now, way) = (
                explanation.duration_ns,
                if predicted > explanation.duration_ns { "longer" } else { "shorter" },
            );
            writeln!(out)?;
            paragraph(
                &mut out,
                "",
                &format!(
                    "With {} its time, the recorded part would take {}, or {} {way}.",
                    changes.join(" and "),
                    time(predicted),
                    share(predicted.abs_diff(now), now)
                ),
            )?;
        }
    }
    Ok(out.flush()?)
}

/// Wraps text after a head, beneath which later lines are indented.
fn paragraph(out: &mut impl Write, head: &str, text: &str) -> io::Result<()> {
    let (indent, text) = (" ".repeat(head.len()), printable(text));
    writeln!(
        out,
        "{}",
        textwrap::fill(
            &text,
            textwrap::Options::new(WIDTH)
                .initial_indent(head)
                .subsequent_indent(&indent)
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
        )
    )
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
            "{} A fix would gain about {} ({}).",
            finding.advice,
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
        shares.iter().take(MAX_SHARES).map(part).collect::<Vec<_>>().join(", ")
    };
    let processes = path
        .processes
        .iter()
        .map(|it| Share { name: format!("process {}", it.process), ns: it.ns });
    let mut lines = Vec::new();
    lines.extend(
        (!explanation.waits.is_empty())
            .then(|| ("Waiting:       ", list(&explanation.waits, None))),
    );
    lines.extend(
        (path.length_ns > 0)
            .then(|| ("Critical path: ", list(&path.regions, Some(path.length_ns)))),
    );
    lines.extend(
        (path.processes.len() > 1).then(|| {
            ("It runs on:    ", list(&processes.collect::<Vec<_>>(), Some(path.length_ns)))
        }),
    );
    lines.extend(explanation.tasks.map(|it| {
        let (work, span) = (time(it.work_ns), time(it.span_ns));
        (
            "Tasks:         ",
            format!(
                "{work} of work and a span of {span}, so at best {:.1} × as fast as one thread",
                it.best_speedup
            ),
        )
    }));
    lines.extend(explanation.joins.first().filter(|it| it.margin_ns > duration_ns / 100).map(
        |it| {
            let (tasks, last) = (counted(it.tasks, "task", "tasks"), it.last.phrase());
            (
                "Worst join:    ",
                format!(
                    "{} awaited {tasks}; {last} ended {} after the rest",
                    it.name,
                    time(it.margin_ns)
                ),
            )
        },
    ));
    lines.extend(
        unknowns.iter().filter(|_| !findings.is_empty()).map(|it| ("Not known:     ", it.clone())),
    );
    lines.extend(explanation.caveats.iter().map(|it| ("Caveat:        ", it.clone())));
    writeln!(out)?;
    lines.iter().try_for_each(|(head, text)| paragraph(out, head, text))
}
