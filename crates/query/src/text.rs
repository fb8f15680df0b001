//! The lines around a place in a source file.

use super::Subject;
use crate::error::{Error, Result};
use crate::sources::Missing;

/// This many lines are sent on either side.
pub const REACH: usize = 150;
/// Longer lines are cut.
pub const MAX_CHARACTERS: usize = 500;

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

pub fn around(
    subject: &Subject,
    file: &str,
    numbers: std::ops::RangeInclusive<usize>,
) -> Result<Text> {
    let (trace, first) = (&subject.trace, *numbers.start());
    let names = trace.sites()?.iter().map(|site| &site.file);
    if file.is_empty()
        || !names.chain(trace.regions()?.iter().map(|it| &it.file)).any(|it| it == file)
    {
        return Err(Error::Unnamed);
    }
    let none = |why: Missing| Text {
        first,
        lines: Vec::new(),
        missing: Some(why.to_string()),
        newer: false,
    };
    let (text, changed) = match subject.sources.read(file) {
        Ok(found) => found,
        Err(why) => return Ok(none(why)),
    };
    let lines = text.lines().take(*numbers.end()).skip(first - 1);
    let lines = lines.map(|line| line.chars().take(MAX_CHARACTERS).collect()).collect();
    let newer = (1..changed).contains(&trace.run().started_unix_ns);
    Ok(Text { first, lines, missing: None, newer })
}
