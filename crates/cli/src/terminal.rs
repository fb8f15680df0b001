//! Writing to a terminal.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use itertools::Itertools;
use serde::Serialize;
pub use weftline_launch::terminal::{printable, say};

use crate::units::count;

/// A longer list is cut.
pub const MAX_ROWS: usize = 20;
/// The same for those that the summary opens with.
pub const FEW_ROWS: usize = 10;
const NAME_WIDTH: usize = 49;

/// Standard output, for text and JSON.
pub fn stdout() -> BufWriter<Escaping<io::StdoutLock<'static>>> {
    BufWriter::with_capacity(1 << 16, Escaping::new(io::stdout().lock()))
}

/// Writes UTF-8, with each control character but tab and line feed as JSON would escape it. So JSON
/// keeps its meaning.
pub struct Escaping<W> {
    out: W,
    /// Whether the last byte was [`LATIN_LEAD`], which is not yet written.
    is_pending: bool,
}

/// The first byte of U+0080 to U+00BF. Those below U+00A0 are controls, and U+009B is `ESC [`.
const LATIN_LEAD: u8 = 0xc2;

impl<W> Escaping<W> {
    pub fn new(out: W) -> Self {
        Self { out, is_pending: false }
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_control = |byte: u8| byte.is_ascii_control() & (byte != b'\n') & (byte != b'\t');
        let is_special = |any, &byte: &u8| any | is_control(byte) | (byte == LATIN_LEAD);
        if !bytes.iter().fold(self.is_pending, is_special) {
            return self.out.write_all(bytes).map(|()| bytes.len());
        }
        let mut plain = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            let follows_lead = std::mem::replace(&mut self.is_pending, byte == LATIN_LEAD);
            if is_control(byte) || (follows_lead && byte < 0xa0) {
                write!(plain, "\\u{byte:04x}")?;
            } else if !self.is_pending {
                plain.extend(follows_lead.then_some(LATIN_LEAD).into_iter().chain([byte]));
            }
        }
        self.out.write_all(&plain).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub fn json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Text from a trace, in at most so many characters.
pub fn clipped(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= width {
        text
    } else {
        text.chars().take(width - 1).chain(['…']).collect()
    }
}

/// A name from a trace, for a [`list`].
pub fn name(text: &str) -> String {
    clipped(text, NAME_WIDTH)
}

/// Prints a header and rows in columns, which are flush right unless they are among the `left`.
pub fn table(
    out: &mut impl Write,
    header: &[impl ToString],
    rows: impl IntoIterator<Item = Vec<String>>,
    left: Range<usize>,
) -> io::Result<()> {
    let rows =
        [header.iter().map(ToString::to_string).collect()].into_iter().chain(rows).collect_vec();
    let width =
        |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths = (0..).map_while(width).collect_vec();
    for row in &rows {
        let mut cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if left.contains(&column) {
                format!("  {cell:<width$}")
            } else {
                format!("  {cell:>width$}")
            }
        });
        writeln!(out, "{}", cells.join("").trim_end())?;
    }
    Ok(())
}

/// Prints a title, and a table of the first rows, which begin with names. With no rows it prints nothing.
pub fn list(
    out: &mut impl Write,
    title: &str,
    header: &[impl ToString],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> io::Result<()> {
    cut_list(out, title, header, rows, MAX_ROWS)
}

/// The same with at most so many rows.
pub fn cut_list(
    out: &mut impl Write,
    title: &str,
    header: &[impl ToString],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
    most: usize,
) -> io::Result<()> {
    let length = rows.len();
    if length == 0 {
        return Ok(());
    }
    writeln!(out, "\n{title}")?;
    table(out, header, rows.take(most), 0..1)?;
    tell_of_more(out, length.saturating_sub(most))
}

/// Ends a list of this length, if it was cut.
pub fn tell_of_the_rest(out: &mut impl Write, length: usize) -> io::Result<()> {
    tell_of_more(out, length.saturating_sub(MAX_ROWS))
}

fn tell_of_more(out: &mut impl Write, more: usize) -> io::Result<()> {
    if more > 0 {
        writeln!(out, "  … and {} more; --json has all", count(more as u64))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_wherever_the_text_is_cut() {
        let text = "1 µs\t\u{9b}2J\x1b]\r\x7f ě\n".as_bytes();
        for cut in 0..text.len() {
            let mut out = Escaping::new(Vec::new());
            [&text[..cut], &text[cut..]].iter().for_each(|part| out.write_all(part).unwrap());
            assert_eq!(out.out, "1 µs\t\\u009b2J\\u001b]\\u000d\\u007f ě\n".as_bytes());
        }
    }
}
