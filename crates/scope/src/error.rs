//! A mistake in a scope, and the word that was probably meant.

use std::fmt;
use std::ops::Range;

/// Why a scope cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The bytes that are at fault.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub help: String,
}

impl Error {
    /// A mistake in these bytes.
    pub fn new(span: Range<usize>, message: &str, help: &str) -> Self {
        Self { span, message: message.into(), help: help.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}; {}", self.message, self.help)
    }
}

impl std::error::Error for Error {}

/// The known word that is fewest slips away, if any is near.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_ascii_lowercase();
    let near = known.into_iter().map(|other| (slips(word.as_bytes(), other.as_bytes()), other));
    near.min().filter(|(slips, _)| *slips <= 2.min(word.len() / 2)).map(|(_, other)| other)
}

/// Levenshtein's distance.
fn slips(word: &[u8], other: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=other.len()).collect();
    for (done, letter) in word.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (index, wanted) in other.iter().enumerate() {
            let changed = diagonal + usize::from(letter != wanted);
            diagonal = row[index + 1];
            row[index + 1] = changed.min(diagonal + 1).min(row[index] + 1);
        }
    }
    row[other.len()]
}
