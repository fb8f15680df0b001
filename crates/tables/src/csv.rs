//! A table as CSV, in UTF-8, with a line of headings. A missing value is an empty field.

use std::borrow::Cow;
use std::io::Write;

use weftline_analysis::Selection;
use weftline_store::{Result, Trace, pipeline};

use crate::Table;
use crate::view::{Values, View};

const BATCH_ROWS: usize = 1 << 13;
/// Lines are passed on once they take this much, however long their names are.
const BUFFER_BYTES: usize = 1 << 16;

/// Writes the selected rows. `progress` hears how many more have been written.
pub fn write(
    trace: &Trace,
    selection: &Selection,
    table: Table,
    out: &mut (dyn Write + Send),
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    let mut lines = Vec::from(headings(table));
    let scan = |visit: &mut dyn FnMut(_) -> _| table.scan(trace, selection, BATCH_ROWS, visit);
    pipeline(1, scan, |batch: arrow_array::RecordBatch| {
        let columns: Vec<_> = batch.columns().iter().map(View::of).collect();
        let words: Vec<_> = columns.iter().map(words).collect();
        for row in 0..batch.num_rows() {
            for (column, words) in columns.iter().zip(&words) {
                if column.has(row) {
                    cell(&column.values, words, row, &mut lines)?;
                }
                lines.push(b',');
            }
            lines.pop();
            lines.push(b'\n');
            if lines.len() >= BUFFER_BYTES {
                out.write_all(&lines)?;
                lines.clear();
            }
        }
        progress(batch.num_rows() as u64);
        Ok(())
    })?;
    out.write_all(&lines)?;
    Ok(out.flush()?)
}

fn headings(table: Table) -> String {
    Vec::from_iter(table.schema().fields().iter().map(|field| field.name().as_str())).join(",")
        + "\n"
}

/// Whether [`write`] wrote the file that begins with these bytes.
pub fn is_own(head: &[u8]) -> bool {
    Table::ALL.into_iter().any(|table| head.starts_with(headings(table).as_bytes()))
}

/// Quotes as RFC 4180 says, and keeps a spreadsheet from taking the text for a formula.
pub fn field(text: &str) -> Cow<'_, str> {
    let formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let text = if formula { Cow::Owned(format!("'{text}")) } else { Cow::Borrowed(text) };
    if text.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}

/// A column's dictionary, as fields.
fn words<'a>(column: &View<'a>) -> Vec<Cow<'a, str>> {
    match &column.values {
        Values::Name { words, .. } => words.iter().flatten().map(field).collect(),
        _ => Vec::new(),
    }
}

#[inline]
fn cell(values: &Values, words: &[Cow<str>], row: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut put = |text: &str| out.extend_from_slice(text.as_bytes());
    match values {
        Values::Int(values) => put(itoa::Buffer::new().format(values[row])),
        Values::Uint(values) => put(itoa::Buffer::new().format(values[row])),
        Values::Float(values) => write!(out, "{:?}", values[row])?,
        Values::Flag(values) => put(if values.value(row) { "true" } else { "false" }),
        Values::Name { codes, .. } => put(&words[codes[row] as usize]),
        Values::Text(texts) => put(&field(texts.value(row))),
    }
    Ok(())
}
