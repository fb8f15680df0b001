//! The lines of a text format.

use std::io::{BufRead, Read};

use crate::{Result, Source, limits};

/// Reads a file line by line. A line ends at a line feed or a carriage return.
pub struct Lines<'a> {
    source: Source<'a>,
    line: Vec<u8>,
    /// That of the latest line, from 1.
    pub number: u64,
    /// Whether the latest line had an ending. The last line of a file that is cut short has none.
    pub is_ended: bool,
}

impl<'a> Lines<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, line: Vec::new(), number: 0, is_ended: true }
    }

    /// The next line, without the white space at its end.
    pub fn next(&mut self) -> Result<Option<&[u8]>> {
        self.line.clear();
        loop {
            let buffer = self.source.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let (length, is_return) =
                (end.unwrap_or(buffer.len()), end.is_some_and(|at| buffer[at] == b'\r'));
            if buffer.is_empty() && self.line.is_empty() {
                return Ok(None);
            }
            self.line.extend_from_slice(&buffer[..length]);
            self.source.consume(length + usize::from(end.is_some()));
            limits::check(self.line.len() as u64, limits::STRING, "the length of a line")?;
            if is_return && self.source.fill_buf()?.starts_with(b"\n") {
                self.source.read_exact(&mut [0])?;
            }
            if end.is_some() || length == 0 {
                (self.number, self.is_ended) = (self.number + 1, end.is_some());
                return Ok(Some(self.line.trim_ascii_end()));
            }
        }
    }
}
