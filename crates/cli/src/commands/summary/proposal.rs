//! Proposes a scope that leaves out tiny, frequent regions.

use std::io::{self, Write};

use weftline_analysis::{RegionRow, Summary};
use weftline_scope::{MAX_BYTES, quote};

use crate::units::{count, share, time};

const FREQUENT: u64 = 10_000;
/// Below this mean, recording a call costs more than a hundredth of it.
const TINY_NS: u64 = 2000;

/// The most calls first.
pub fn tiny_regions(summary: &Summary) -> Vec<&RegionRow> {
    let is_task = |row: &RegionRow| summary.tasks.types.iter().any(|it| it.name == row.name);
    let is_tiny = |row: &&RegionRow| {
        calls(row) >= FREQUENT && row.inclusive_ns / calls(row) < TINY_NS && !is_task(row)
    };
    let mut rows: Vec<_> = summary.regions.iter().filter(is_tiny).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(calls(row)));
    rows
}

/// Their share of all events.
pub fn weight(rows: &[&RegionRow], summary: &Summary) -> String {
    let calls = rows.iter().fold(0, |sum: u64, row| sum.saturating_add(calls(row)));
    share(calls.saturating_mul(2).min(summary.events), summary.events)
}

pub fn print(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let rows = tiny_regions(summary);
    if rows.is_empty() {
        let (calls, mean) = (count(FREQUENT), time(TINY_NS));
        return writeln!(out, "# No region has {calls} calls of under {mean} each.\nrecord all");
    }
    writeln!(
        out,
        "# Leaves out {} of the events. Use it with `run --scope`.",
        weight(&rows, summary)
    )?;
    let mut room = MAX_BYTES - 100;
    for row in rows {
        let (name, calls, mean) =
            (quote(&row.name), count(calls(row)), time(row.inclusive_ns / calls(row)));
        let rule = format!("skip span and region({name})  # {calls} calls of {mean}\n");
        if let Some(rest) = room.checked_sub(rule.len()) {
            room = rest;
            out.write_all(rule.as_bytes())?;
        }
    }
    Ok(())
}

/// A region whose calls are not counted is never frequent.
fn calls(row: &RegionRow) -> u64 {
    row.calls.unwrap_or(0)
}
