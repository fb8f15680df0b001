//! The task graph by type, in Graphviz's language.

use std::io::{self, Write};

use weftline_analysis::{TaskGraph, TypeEdge};
use weftline_model::LinkKind;

/// Longer names are cut.
const MAX_NAME: usize = 120;

/// Writes the graph. A node is the redder the more time it took, and `time` spells nanoseconds.
pub fn write(
    graph: &TaskGraph,
    time: impl Fn(u64) -> String,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "digraph tasks {{")?;
    writeln!(out, "  node [shape=box, style=\"filled,rounded\", fontname=\"sans-serif\"];")?;
    writeln!(out, "  edge [fontname=\"sans-serif\", fontsize=11];")?;
    let most = graph.types.iter().map(|row| row.total_ns).max().unwrap_or(0);
    for (place, row) in graph.types.iter().enumerate() {
        let (name, calls, fill) = (text(&row.name), row.calls, heat(row.total_ns, most));
        let (mean, total) = (time(row.mean_ns), time(row.total_ns));
        let label = format!("{name}\\n{calls} × {mean}\\n{total} in all");
        writeln!(out, "  type{place} [label=\"{label}\", fillcolor=\"{fill}\"];")?;
    }
    for &TypeEdge { kind, from, to, count } in &graph.edges {
        let (verb, style) = match kind {
            LinkKind::Spawn => ("spawns", "solid"),
            LinkKind::Wake => ("wakes", "dotted"),
            _ => ("feeds", "dashed"),
        };
        writeln!(out, "  type{from} -> type{to} [label=\" {verb} {count}\", style={style}];")?;
    }

    if !graph.tree.is_empty() {
        writeln!(out, "  subgraph cluster_tree {{")?;
        writeln!(out, "    label=\"The program's tree\"; fontname=\"sans-serif\"; color=grey;")?;
        let most = graph.tree.iter().map(|row| row.self_ns).max().unwrap_or(0);
        for (place, row) in graph.tree.iter().enumerate() {
            let (name, calls, fill) = (text(&row.name), row.calls, heat(row.self_ns, most));
            let (mean, total) = (time(row.self_ns / calls.max(1)), time(row.total_ns));
            let label = format!("{name}\\n{calls} × {mean}\\n{total} with those beneath");
            writeln!(out, "    node{place} [label=\"{label}\", fillcolor=\"{fill}\"];")?;
            if let Some(parent) = row.parent {
                writeln!(out, "    node{parent} -> node{place};")?;
            }
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

/// A colour as hue, saturation and value.
fn heat(part: u64, most: u64) -> String {
    format!("0.04 {:.2} 1", 0.04 + 0.56 * part as f64 / most.max(1) as f64)
}

/// Graphviz reads escapes and HTML entities in a label, so neither may come from a name.
fn text(name: &str) -> String {
    let mut plain = String::new();
    for (index, character) in name.chars().enumerate() {
        match character {
            _ if index == MAX_NAME => return plain + "…",
            '"' | '\\' => plain.extend(['\\', character]),
            '&' => plain += "&amp;",
            _ if character.is_control() => plain.push(' '),
            _ => plain.push(character),
        }
    }
    plain
}
