//! The lines and the numbers of a text format.

use std::borrow::Cow;
use std::io::BufRead;

use crate::{Notes, Result, Source, limits};

/// Reads a file line by line.
pub struct Lines<'a> {
    source: Source<'a>,
    /// The most bytes that a line may have.
    limit: u64,
    /// What ends a line, if a line feed does not.
    other_ending: u8,
    line: Vec<u8>,
    /// That of the latest line, from 1.
    pub number: u64,
    /// Whether the latest line had an ending. The last line of a file that is cut short has none.
    pub is_ended: bool,
}

impl<'a> Lines<'a> {
    /// A line ends at a line feed or a carriage return.
    pub fn new(source: Source<'a>) -> Self {
        Self { other_ending: b'\r', ..Self::of_unix(source, limits::STRING) }
    }

    /// Only a line feed ends a line, so a name may hold a carriage return.
    pub fn of_unix(source: Source<'a>, limit: u64) -> Self {
        Self { source, limit, other_ending: b'\n', line: Vec::new(), number: 0, is_ended: true }
    }

    /// Moves to the next line, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        loop {
            let buffer = self.source.reader.fill_buf()?;
            let end = memchr::memchr2(b'\n', self.other_ending, buffer);
            let (length, is_return) =
                (end.unwrap_or(buffer.len()), end.is_some_and(|at| buffer[at] == b'\r'));
            if buffer.is_empty() && self.line.is_empty() {
                return Ok(false);
            }
            self.line.extend_from_slice(&buffer[..length]);
            self.source.reader.consume(length + usize::from(end.is_some()));
            let (number, path) = (self.number + 1, self.source.path().display());
            let what = format_args!("the length of line {number} of {path}");
            limits::check(self.line.len() as u64, self.limit, what)?;
            if is_return && self.source.reader.fill_buf()?.starts_with(b"\n") {
                self.source.reader.consume(1);
            }
            if end.is_some() || length == 0 {
                (self.number, self.is_ended) = (number, end.is_some());
                return Ok(true);
            }
        }
    }

    /// The latest line, without the white space at its end.
    pub fn bytes(&self) -> &[u8] {
        self.line.trim_ascii_end()
    }

    /// The same as text.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes())
    }

    /// Says that the file ends too early, at the latest line.
    pub fn tell_cut(&self, notes: &mut Notes) {
        notes.cut(self.source.path(), format_args!("line {}", self.number));
    }
}

/// The value of a text that is all decimal digits.
#[inline]
pub fn integer(text: &[u8]) -> Option<u64> {
    let digit = |sum: u64, byte: &u8| {
        sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into())
    };
    text.iter().try_fold(0, digit).filter(|_| !text.is_empty())
}
