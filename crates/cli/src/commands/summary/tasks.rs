//! The summary's text about tasks, what they copy, and the program's own tree.

use std::io::{self, Write};

use weftline_analysis::Summary;

use crate::terminal::{list, name};
use crate::units::{count, percent, size, time};

/// Deeper nodes are not indented further.
const MAX_INDENT: usize = 16;

pub fn print(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let Summary { tasks, transfers, tree, .. } = summary;
    let title = format!("Tasks: {}, at most {} deep", count(tasks.count), tasks.max_depth);
    let types = tasks.types.iter().map(|row| {
        let times = [time(row.mean_ns), time(row.total_ns), percent(row.share)];
        let waits = [count(row.yields), time(row.mean_queued_ns)];
        [name(&row.name), count(row.calls)].into_iter().chain(times).chain(waits).collect()
    });
    let header = ["type", "calls", "mean", "total", "share", "yields", "mean queued"];
    list(out, &title, &header, types)?;

    let copies = transfers.iter().map(|row| {
        let what = row.variable.as_ref().map(|it| format!(": {}", name(it))).unwrap_or_default();
        let sizes = [size(row.bytes / row.count.max(1)), size(row.bytes)];
        [name(&row.statement) + &what, count(row.count)].into_iter().chain(sizes).collect()
    });
    list(out, "Copied between places", &["statement", "times", "mean", "total"], copies)?;

    let nodes = tree.iter().map(|row| {
        let node = "  ".repeat(row.depth.min(MAX_INDENT)) + &name(&row.name);
        vec![node, count(row.calls), time(row.self_ns), time(row.total_ns)]
    });
    list(out, "The program's tree", &["node", "calls", "self", "total"], nodes)
}
