//! `blame`'s tables.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use itertools::{Itertools, chain};
use weftline_analysis::units::{count, place, samples};
use weftline_blame::{Buffer, Report, Spread, Variable};
use weftline_model::Sampling;

use crate::terminal::{clipped, printable, table};
use crate::units::{counted, percent, share, size, time};

pub const NAME_WIDTH: usize = 70;
pub const TYPE_WIDTH: usize = 28;

pub fn heading(
    out: &mut impl Write,
    report: &Report,
    sampling: Option<&Sampling>,
    is_critical: bool,
) -> io::Result<()> {
    if let Some(sampling) = sampling {
        writeln!(out, "The run took {}.", printable(&samples(sampling)))?;
    }
    let [work, idle] = [report.samples, report.idle_samples].map(|it| report.unit.samples(it));
    let (work, idle) = (counted(work, "sample", "samples"), count(idle));
    let part = if is_critical { " on the critical path" } else { "" };
    writeln!(out, "Shares are of {work} of work{part}; {idle} more are idle in a runtime.")?;
    writeln!(out)
}

/// The most blamed rows. A field has no more blame than its parent, so they form a tree.
pub fn variables(
    out: &mut impl Write,
    report: &Report,
    function: Option<&str>,
    top: usize,
) -> io::Result<()> {
    let [none, outside] =
        [report.unattributed_samples, report.outside_samples].map(|it| share(it, report.samples));
    writeln!(
        out,
        "What the time computes. {none} of the samples reach no variable, and {outside} are outside the code that `weftline cc` built."
    )?;
    let blame = |it: &Variable| it.blame.unwrap_or(0.0);
    let mut order: Vec<_> =
        report.variables.iter().enumerate().filter(|it| blame(it.1) > 0.0).collect();
    let (blamed, mut fields) = (order.len(), HashMap::from([(None, 0)]));
    if blamed > top {
        // One large record, under all its names, would fill the table.
        order.retain(|(_, it)| {
            let Some(count) = fields.get_mut(&it.parent) else { return false };
            *count += 1;
            let is_shown = if it.parent.is_some() {
                *count <= top.div_ceil(8)
            } else {
                !it.parameter || function.is_some()
            };
            is_shown && fields.insert(Some(it.id), 0).is_none()
        });
    }
    order.sort_by(|a, b| blame(b.1).total_cmp(&blame(a.1)));
    order.truncate(top);
    order.sort_by_key(|it| it.0);
    let spread = order.iter().any(|it| it.1.spread.is_some()).then_some("By process");
    let header =
        chain!(["Blame", "Exclusive"], spread, ["Variable", "Type", "Context"]).collect_vec();
    let (mut rows, mut depths) = (Vec::new(), HashMap::new());
    for (_, it) in &order {
        let depth = it.parent.and_then(|parent| depths.get(&parent)).map_or(0, |depth| depth + 1);
        depths.insert(it.id, depth);
        let spread = it.spread.map(spread_text);
        let names = [
            "  ".repeat(depth) + &clipped(&it.name, NAME_WIDTH),
            clipped(&it.kind, TYPE_WIDTH),
            clipped(&it.context, NAME_WIDTH),
        ];
        rows.push(
            chain!([it.blame, it.exclusive].map(|it| percent(it.unwrap_or(0.0))), spread, names)
                .collect(),
        );
    }
    table(out, &header, rows, header.len() - 3..header.len())?;
    if blamed > order.len() {
        let more = count((blamed - order.len()) as u64);
        writeln!(
            out,
            "  {more} more rows have blame, among them parameters and fields; --top N shows more."
        )?;
    }
    writeln!(out)
}

pub fn spread_text(spread: Spread) -> String {
    format!("{:.0} to {:.0}%", 100.0 * spread.min, 100.0 * spread.max)
}

pub fn code(out: &mut impl Write, report: &Report, top: usize) -> io::Result<()> {
    let (mut rows, mut sum) = (Vec::new(), 0);
    for it in report.profile.functions.iter().take(top) {
        sum += it.own;
        let [own, running, all] = [it.own, sum, it.inclusive].map(|it| share(it, report.samples));
        rows.push(vec![
            own,
            running,
            all,
            clipped(&it.name, NAME_WIDTH),
            printable(&place(&it.file, it.line)),
        ]);
    }
    table(out, &["Self", "Running", "Inclusive", "Function", "Busiest line"], rows, 3..5)?;
    if !report.variables.is_empty() {
        writeln!(out, "\n--function NAME shows the variables that one works for.")?;
    }
    Ok(())
}

pub fn buffers(out: &mut impl Write, buffers: &[Buffer], top: usize) -> io::Result<()> {
    if buffers.is_empty() {
        return Ok(());
    }
    let rows = buffers.iter().take(top).map(|it| {
        let [name, context] = [&it.name, &it.context].map(|text| clipped(text, NAME_WIDTH));
        vec![size(it.bytes), count(it.sends), time(it.wait_ns), name, context]
    });
    writeln!(out)?;
    table(out, &["Sent", "Sends", "Waiting", "Buffer", "Context"], rows, 3..5)
}

/// Each line with its share of all samples, and its text if the file is still there.
pub fn lines(
    out: &mut impl Write,
    variable: &Variable,
    is_blame_set: bool,
    marks: &BTreeMap<(String, u32), u64>,
    samples: u64,
) -> io::Result<()> {
    let Variable { name, kind, context, blame, access, .. } = variable;
    let variable = printable(&format!("{name} ({kind}, in {context})"));
    match blame.filter(|_| is_blame_set) {
        Some(blame) => writeln!(out, "{variable} has {}, from these lines:", percent(blame))?,
        None => {
            writeln!(out, "{variable} has an access of {}, from these lines:", percent(*access))?
        }
    }
    for (file, lines) in &marks.iter().chunk_by(|((file, _), _)| file) {
        let path = std::path::Path::new(file);
        let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes).replace('\t', "    ");
        let text: Vec<_> = text.lines().collect();
        writeln!(out, "\n{}", printable(file))?;
        for ((_, line), count) in lines {
            let figure = if *count == 0 { String::new() } else { share(*count, samples) };
            let source = clipped(text.get(*line as usize - 1).unwrap_or(&""), 100);
            writeln!(out, "{}", format!("  {figure:>6}  {line:>5}  {source}").trim_end())?;
        }
    }
    writeln!(out)
}
