//! The table of the data that costs most.

use std::io::{self, Write};

use itertools::{Itertools, chain};
use weftline_analysis::short_name;
use weftline_analysis::units::place;
use weftline_blame::{Report, Variable};

use super::text::{NAME_WIDTH, TYPE_WIDTH, spread_text};
use crate::terminal::{self, clipped};
use crate::units::{percent, share};

/// A row with a smaller share is left out.
const LEAST: f64 = 0.005;
const PLACE_WIDTH: usize = 48;

/// Each sample is in one row, under the outermost name that its memory has.
pub fn table(out: &mut impl Write, report: &Report, top: usize) -> io::Result<()> {
    let [all, unnamed] =
        [report.access_samples, report.unnamed_access_samples].map(|it| share(it, report.samples));
    writeln!(
        out,
        "The data that costs most. {all} of the samples wait for memory, and {unnamed} for memory with no name."
    )?;
    let chosen = report.variables.iter().filter(|it| it.own_access >= LEAST);
    let chosen =
        chosen.sorted_by(|a, b| b.own_access.total_cmp(&a.own_access)).take(top).collect_vec();
    let has = |is_there: fn(&Variable) -> bool, title| {
        chosen.iter().any(|it| is_there(it)).then_some(title)
    };
    let (spread, result) = (
        has(|it| it.access_spread.is_some(), "By process"),
        has(|it| it.computes.is_some(), "Computes"),
    );
    let header = chain!(
        ["Access", "Reads", "Writes"],
        spread,
        ["Data", "Type", "Context", "Mostly in"],
        result
    )
    .collect_vec();
    let row = |it: &&Variable| {
        // Its fields have rows of their own.
        let shares =
            [it.access, it.reads, it.writes].map(|part| percent(part * it.own_access / it.access));
        let toucher = it.touched_by.first().map(|it| {
            format!(
                "{} {}",
                short_name(it.function.split(" [clone").next().unwrap_or_default()),
                place(&it.file, it.line)
            )
        });
        let words = [
            clipped(&it.name, NAME_WIDTH),
            clipped(&it.kind, TYPE_WIDTH),
            clipped(&it.context, TYPE_WIDTH),
            clipped(&toucher.unwrap_or_default(), PLACE_WIDTH),
        ];
        let result =
            result.map(|_| clipped(it.computes.as_deref().unwrap_or_default(), TYPE_WIDTH));
        chain!(shares, it.access_spread.map(spread_text), words, result).collect()
    };
    if !chosen.is_empty() {
        let first_word = 3 + usize::from(spread.is_some());
        terminal::table(out, &header, chosen.iter().map(row), first_word..header.len())?;
    }
    writeln!(out)
}
