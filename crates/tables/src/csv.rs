//! A table as CSV, in UTF-8, with a line of headings. A missing value is an empty field.

use std::borrow::Cow;
use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use arrow_schema::DataType;
use weftline_analysis::Selection;
use weftline_store::{Result, Trace, pipeline};

use crate::Table;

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
    pipeline(1, scan, |batch: RecordBatch| {
        let columns = Vec::from_iter(batch.columns().iter().map(|it| (it.nulls(), Values::of(it))));
        for row in 0..batch.num_rows() {
            for (nulls, values) in &columns {
                if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                    values.write(row, &mut lines)?;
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
    // The first release had neither of these columns.
    let released =
        |line: &str| line.replace("arguments,stack", "arguments").replace(",resource", "");
    let mut lines = Table::ALL.into_iter().map(headings).flat_map(|line| [released(&line), line]);
    lines.any(|line| head.starts_with(line.as_bytes()))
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

/// A column by its type. The words of a dictionary are fields already.
enum Values<'a> {
    Int(&'a [i64]),
    Uint(&'a [u64]),
    Float(&'a [f64]),
    Flag(&'a BooleanArray),
    Name { codes: &'a [i32], words: Vec<Cow<'a, str>> },
    Text(&'a StringArray),
}

impl<'a> Values<'a> {
    fn of(array: &'a ArrayRef) -> Self {
        match array.data_type() {
            DataType::Int64 => Self::Int(array.as_primitive::<Int64Type>().values()),
            DataType::UInt64 => Self::Uint(array.as_primitive::<UInt64Type>().values()),
            DataType::Float64 => Self::Float(array.as_primitive::<Float64Type>().values()),
            DataType::Boolean => Self::Flag(array.as_boolean()),
            DataType::Utf8 => Self::Text(array.as_string()),
            _ => {
                let names = array.as_dictionary::<Int32Type>();
                let words = names.values().as_string::<i32>().iter().flatten().map(field);
                Self::Name { codes: names.keys().values(), words: words.collect() }
            }
        }
    }

    #[inline]
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        let mut put = |text: &str| out.extend_from_slice(text.as_bytes());
        match self {
            Self::Int(values) => put(itoa::Buffer::new().format(values[row])),
            Self::Uint(values) => put(itoa::Buffer::new().format(values[row])),
            Self::Float(values) => write!(out, "{:?}", values[row])?,
            Self::Flag(values) => put(if values.value(row) { "true" } else { "false" }),
            Self::Name { codes, words } => put(&words[codes[row] as usize]),
            Self::Text(texts) => put(&field(texts.value(row))),
        }
        Ok(())
    }
}
