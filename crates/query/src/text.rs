//! The lines around a place in a source file.

use std::ops::RangeInclusive;

use super::Subject;
use crate::error::{Error, Result};

/// This many lines are sent on either side.
pub const REACH: usize = 150;
/// Longer lines are cut.
const MAX_CHARACTERS: usize = 500;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// As the trace names it.
    pub file: String,
    pub line: usize,
}

replies! {
    pub struct Text {
        /// The number of the first of the lines.
        pub first: usize,
        pub lines: Vec<String>,
        /// Why there are none, as a sentence.
        pub missing: Option<String>,
        /// Whether the file was changed after the run began.
        pub newer: bool,
    }
}

pub fn answer(subject: &Subject, Parameters { file, line }: Parameters) -> Result<Text> {
    around(subject, &file, line.saturating_sub(REACH).max(1)..=line.saturating_add(REACH))
}

pub fn around(subject: &Subject, file: &str, numbers: RangeInclusive<usize>) -> Result<Text> {
    let (trace, first) = (&subject.trace, *numbers.start());
    let names = trace.sites()?.iter().map(|site| &site.file);
    if file.is_empty()
        || !names.chain(trace.regions()?.iter().map(|it| &it.file)).any(|it| it == file)
    {
        return Err(Error::Unnamed);
    }
    let read = subject.sources.read(file);
    let lines = read.iter().flat_map(|(text, _)| text.lines()).take(*numbers.end()).skip(first - 1);
    let started = trace.run().started_unix_ns;
    Ok(Text {
        first,
        lines: lines.map(cut).collect(),
        missing: read.as_ref().err().map(ToString::to_string),
        newer: read.as_ref().is_ok_and(|&(_, changed)| (1..changed).contains(&started)),
    })
}

pub(crate) fn cut(line: &str) -> String {
    line.chars().take(MAX_CHARACTERS).collect()
}
