//! Writing to a terminal.

use std::io::{self, BufWriter, Write};

pub use weftline_launch::terminal::{printable, say};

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

/// Prints rows in columns: the first flush left, the others flush right.
pub fn table(out: &mut impl Write, rows: &[Vec<String>]) -> io::Result<()> {
    columns(out, rows, |column| column == 0)
}

/// Prints rows in columns, which are flush right unless they are `left`.
pub fn columns(
    out: &mut impl Write,
    rows: &[Vec<String>],
    left: impl Fn(usize) -> bool,
) -> io::Result<()> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    for row in rows {
        let mut line = String::new();
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            line += &if left(column) {
                format!("  {cell:<width$}")
            } else {
                format!("  {cell:>width$}")
            };
        }
        writeln!(out, "{}", line.trim_end())?;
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
