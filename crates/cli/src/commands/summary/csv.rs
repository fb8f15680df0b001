//! The profile as CSV.

use std::io::{self, Write};

use weftline_analysis::{RegionRow, Summary};

pub fn print(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "name,calls,inclusive_ns,exclusive_ns,longest_ns,category,waits")?;
    for row in &summary.regions {
        let RegionRow { calls, inclusive_ns, exclusive_ns, longest_ns, waits, .. } = row;
        let (name, category) = (field(&row.name), row.category.name());
        writeln!(
            out,
            "{name},{calls},{inclusive_ns},{exclusive_ns},{longest_ns},{category},{waits}"
        )?;
    }
    Ok(())
}

/// Quotes as RFC 4180 says, and keeps a spreadsheet from taking the text for a formula.
fn field(text: &str) -> String {
    let formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let text = if formula { format!("'{text}") } else { text.to_owned() };
    if text.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
