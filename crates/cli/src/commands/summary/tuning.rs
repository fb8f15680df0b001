//! The summary's text about tuning.

use std::io::{self, Write};

use itertools::Itertools;
use weftline_analysis::{Setting, Summary, TuningRow};
use weftline_model::Tuning;

use super::counters::amount;
use crate::terminal::{MAX_ROWS, name, printable, tell_of_the_rest};
use crate::units::{count, counted, time};

pub fn print(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    // Ranks that decided alike share their lines.
    let mut rows: Vec<&TuningRow> = summary.tuning.iter().collect();
    rows.sort_by_key(|row| (&row.name, &row.context));
    let are_alike = |a: &&TuningRow, b: &&TuningRow| {
        (&a.name, &a.context, &a.knobs) == (&b.name, &b.context, &b.knobs)
    };
    let groups: Vec<_> = rows.chunk_by(are_alike).collect();
    if !groups.is_empty() {
        writeln!(out, "\nTuning")?;
        whole_run(summary).iter().try_for_each(|text| writeln!(out, "{text}"))?;
    }
    for group in groups.iter().take(MAX_ROWS) {
        let row = group[0];
        let who = match group.len() {
            _ if summary.processes == 1 => String::new(),
            1 => format!(", process {}", row.process),
            many => format!(", {} processes", count(many as u64)),
        };
        let title = printable(&Tuning::title(&row.name, &row.context));
        let state = [result(row), progress(row)].iter().flatten().join("; ");
        writeln!(out, "  {title}{who}: {state}")?;
        net(row).iter().try_for_each(|text| writeln!(out, "    {text}"))?;
        for knob in &row.knobs {
            let [start, chosen] = [&knob.start, &knob.chosen].map(setting);
            let change = if knob.start == knob.chosen {
                format!("{start}, as it was")
            } else {
                format!("{start} → {chosen}")
            };
            writeln!(out, "    {} {change}", name(&knob.name))?;
        }
    }
    tell_of_the_rest(out, groups.len())
}

fn verb(gained: f64) -> &'static str {
    if gained < 0.0 { "lost" } else { "gained" }
}

/// Sessions add up within a process, and processes run side by side.
fn whole_run(summary: &Summary) -> Option<String> {
    let timed = || {
        summary
            .tuning
            .iter()
            .filter_map(|row| Some((row.process, row.net_ns?, row.net_uncertainty_ns?)))
    };
    let processes = Some(timed().map(|it| it.0).unique().count()).filter(|it| *it > 0)? as f64;
    let gained = timed().map(|it| it.1 as f64).sum::<f64>() / processes;
    let uncertainty = timed().map(|it| it.2 as f64).sum::<f64>() / processes;
    Some(format!(
        "  Over the whole run, with the search, tuning {} {} ± {}{}.",
        verb(gained),
        time(gained.abs() as u64),
        time(uncertainty as u64),
        if processes > 1.0 { " in the mean process" } else { "" }
    ))
}

fn net(row: &TuningRow) -> Option<String> {
    let (share, uncertainty) = row.net_share.zip(row.net_share_uncertainty)?;
    let part = format!("{:.1}% ± {:.1}%", 100.0 * share.abs(), 100.0 * uncertainty);
    Some(match row.net_ns {
        Some(ns) => {
            format!("in all it {} {}, {part} of its time", verb(share), time(ns.unsigned_abs()))
        }
        None => format!("in all it {} {part} of its objective", verb(share)),
    })
}

fn setting(value: &Setting) -> String {
    match value {
        Setting::Integer(value) => value.to_string(),
        Setting::Real(value) => amount(*value, ""),
        Setting::Choice(choice) => name(choice),
    }
}

fn result(row: &TuningRow) -> Option<String> {
    let said = |value: f64| match row.unit.as_str() {
        "ns" if value >= 1000.0 => amount(value, "ns"),
        unit => format!("{} {}", amount(value, ""), name(unit)).trim_end().to_owned(),
    };
    let change = match (row.start_objective, said(row.objective?)) {
        (Some(start), end) => format!("{} → {end}", said(start)),
        (None, end) => end,
    };
    Some(match (row.gain, row.set_point) {
        (Some(_), _) if row.knobs.iter().all(|it| it.start == it.chosen) => {
            let are = if row.settled { "stay" } else { "have not been replaced yet" };
            format!("the program's own values {are}, at {}", said(row.objective?))
        }
        (Some(gain), _) => format!("a gain of {gain:.2} ×, {change}"),
        (_, Some(cap)) if row.goal == "cap" => format!("{change}, under a cap of {}", said(cap)),
        (_, Some(set_point)) => format!("{change}, for a set point of {}", said(set_point)),
        _ => change,
    })
}

fn progress(row: &TuningRow) -> Option<String> {
    let (trials, strategy) = (counted(row.evaluations, "trial", "trials"), name(&row.strategy));
    Some(match row.searches {
        0 if row.remembered && row.settled => "from the history".to_owned(),
        0 => return None,
        _ if !row.settled && row.evaluations == 0 => {
            "too short for a trial; a history lets runs add up".to_owned()
        }
        _ if !row.settled => format!("not settled after {trials} ({strategy})"),
        1 => format!("settled after {trials} ({strategy})"),
        searches => format!("settled after {trials} in {searches} searches ({strategy})"),
    })
}
