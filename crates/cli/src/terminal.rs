//! Writing to a terminal.

use std::io::{self, Write};

/// Tells the user something, on stderr, and does not mind if nobody listens.
macro_rules! say {
    ($($argument:tt)*) => { $crate::terminal::say_line(&format!($($argument)*)) };
}
pub(crate) use say;

pub fn say_line(text: &str) {
    // One write, so that the lines of several ranks do not mix.
    let _ = io::stderr().write_all(format!("weftline: {}\n", printable(text)).as_bytes());
}

/// Text from a trace, with its control characters spelt out so that a terminal does not obey them.
pub fn printable(text: &str) -> String {
    let mut plain = String::new();
    for character in text.chars() {
        if character.is_control() {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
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
