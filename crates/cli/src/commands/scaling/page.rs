//! The page of `scaling`: plots and tables, with no script.

use std::io::{self, Write};

use html_escape::encode_text;
use itertools::Itertools;
use weftline_analysis::{Growth, Scaling};

use super::{EFFICIENCIES, Table, header, headline, tables};
use crate::terminal;
use crate::units::time;

const HEAD: &str =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Weftline</title>
<meta name=\"viewport\" content=\"width=device-width\">
<style>
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
body { max-width: 70em; margin: 2em auto; padding: 0 1em }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(24em, 1fr)); gap: 0 3em }
figure { margin: 0 }
h2 { font-size: 1.05em }
svg text { fill: currentColor; font-size: 12px }
figcaption span { margin-right: 1em; display: inline-block }
td, th { text-align: right; padding: 0.15em 0.8em; font-variant-numeric: tabular-nums }
tr > :first-child { text-align: left; white-space: pre; padding-left: 0 }
</style>";
/// Okabe and Ito's colours, which readers with colour blindness can tell apart.
const COLOURS: [&str; 5] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"];
const TICKS: u32 = 4;

/// A name, and a value for each run.
type Series = (String, Vec<f64>);

/// Threads run along a logarithmic axis.
fn plot(
    out: &mut dyn Write,
    scaling: &Scaling,
    title: &str,
    series: &[Series],
    say: fn(f64) -> String,
) -> io::Result<()> {
    let threads = scaling.runs.iter().map(|it| it.threads).collect_vec();
    let [low, high] = [threads[0], threads[threads.len() - 1]].map(|it| (it as f64).ln());
    let top = series.iter().flat_map(|it| &it.1).copied().fold(f64::MIN_POSITIVE, f64::max);
    let x = |threads: u64| 70.0 + 390.0 * ((threads as f64).ln() - low) / (high - low).max(0.01);
    let y = |value: f64| 220.0 - 210.0 * value / top;
    writeln!(
        out,
        "<figure><h2>{title}</h2><svg viewBox=\"0 0 480 260\" role=\"img\" aria-label=\"{title}\">"
    )?;
    for value in (0..=TICKS).map(|tick| top * f64::from(tick) / f64::from(TICKS)) {
        let (y, label) = (y(value), say(value));
        writeln!(out, "<path d=\"M70 {y:.1}H460\" stroke=\"#8884\"/>")?;
        writeln!(out, "<text x=\"62\" y=\"{:.1}\" text-anchor=\"end\">{label}</text>", y + 4.0)?;
    }
    for &count in threads.iter().dedup() {
        writeln!(
            out,
            "<text x=\"{:.1}\" y=\"238\" text-anchor=\"middle\">{count}</text>",
            x(count)
        )?;
    }
    writeln!(out, "<text x=\"265\" y=\"256\" text-anchor=\"middle\">threads</text>")?;
    for ((_, values), colour) in series.iter().zip(COLOURS) {
        let points = threads.iter().zip(values).map(|(count, value)| (x(*count), y(*value)));
        let line = points.clone().map(|(x, y)| format!("{x:.1},{y:.1}")).join(" ");
        writeln!(
            out,
            "<polyline points=\"{line}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>"
        )?;
        for (x, y) in points {
            writeln!(out, "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\" fill=\"{colour}\"/>")?;
        }
    }
    writeln!(out, "</svg><figcaption>")?;
    for ((name, _), colour) in series.iter().zip(COLOURS) {
        writeln!(out, "<span><b style=\"color: {colour}\">●</b> {}</span>", encode_text(name))?;
    }
    writeln!(out, "</figcaption></figure>")
}

pub fn write(scaling: &Scaling, out: &mut dyn Write) -> io::Result<()> {
    let runs = &scaling.runs;
    writeln!(out, "{HEAD}\n<h1>Scaling</h1><p>{}</p><main>", headline(scaling))?;
    let ideal = runs.iter().map(|it| it.threads as f64 / runs[0].threads as f64).collect();
    let speed_ups =
        [("measured".into(), runs.iter().map(|it| it.speedup).collect()), ("ideal".into(), ideal)];
    plot(out, scaling, "Speed-up", &speed_ups, |it| format!("{it:.1}"))?;
    let factor =
        |it: usize| (EFFICIENCIES[it].0.into(), runs.iter().map(EFFICIENCIES[it].2).collect());
    plot(out, scaling, "Efficiency", &[0, 2, 4, 5, 6].map(factor), |it| {
        format!("{:.0}%", 100.0 * it)
    })?;
    let tables = tables(scaling);
    for (table, all) in tables[1..].iter().zip([&scaling.functions, &scaling.waits]) {
        let series =
            |it: &Growth| (terminal::name(&it.name), it.ns.iter().map(|ns| *ns as f64).collect());
        let series = all.iter().take(COLOURS.len()).map(series).collect_vec();
        if !series.is_empty() {
            plot(out, scaling, &table.title, &series, |it| time(it as u64))?;
        }
    }
    writeln!(out, "</main>")?;
    for Table { title, rows } in tables.iter().filter(|it| !it.rows.is_empty()) {
        writeln!(out, "<h2>{title}</h2><table><tr><th>{}", header(scaling).join("<th>"))?;
        for row in rows {
            writeln!(out, "<tr><td>{}", row.iter().map(encode_text).join("<td>"))?;
        }
        writeln!(out, "</table>")?;
    }
    Ok(())
}
