//! What a reader has to tell the user.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use weftline_model::{Origin, Run};

/// Further warnings are only counted.
const MAX_WARNINGS: usize = 20;
/// Further kinds are counted together.
const MAX_KINDS: usize = 200;

/// Counts by kind, and warnings. A count costs a search, so a hot loop adds its own up first.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    origin: Origin,
    warnings: Vec<String>,
    further_warnings: u64,
    incomplete: bool,
}

/// Adds to the count of a kind. Beyond a limit, new kinds are counted together.
pub fn count_kind(counts: &mut BTreeMap<String, u64>, kind: &str, count: u64) {
    if let Some(sum) = counts.get_mut(kind) {
        *sum = sum.saturating_add(count);
    } else if count > 0 {
        let kind = if counts.len() < MAX_KINDS { kind } else { "others" };
        let sum = counts.entry(kind.to_owned()).or_default();
        *sum = sum.saturating_add(count);
    }
}

impl Notes {
    /// Counts records under the format's own name for them, whatever becomes of them.
    pub fn read(&mut self, kind: &str, count: u64) {
        count_kind(&mut self.origin.records, kind, count);
    }

    /// Counts what is not in the trace. `kind` is a record's name, or such as "end with no begin".
    pub fn skip(&mut self, kind: &str, count: u64) {
        count_kind(&mut self.origin.skipped, kind, count);
    }

    /// Counts what broke the rules and was kept. `kind` is such as "begin with no end".
    pub fn repair(&mut self, kind: &str, count: u64) {
        count_kind(&mut self.origin.repaired, kind, count);
    }

    /// Adds a sentence that a reader should know before trusting the trace.
    pub fn warn(&mut self, sentence: impl Display) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(sentence.to_string());
        } else {
            self.further_warnings += 1;
        }
    }

    /// The same, where it means that the trace is not complete.
    pub fn lack(&mut self, sentence: impl Display) {
        self.incomplete = true;
        self.warn(sentence);
    }

    /// Says that a file ends too early. `place` is such as "byte 4711".
    pub fn cut(&mut self, file: &Path, place: impl Display) {
        let file = file.display();
        self.lack(format_args!("{file} is cut short at {place}; what comes before it is shown."));
    }

    /// Says that the rest of a file cannot be read, and `why`.
    pub fn damaged(&mut self, file: &Path, place: impl Display, why: impl Display) {
        let file = file.display();
        self.lack(format_args!(
            "{file} is damaged at {place} ({why}); what comes before it is shown."
        ));
    }

    /// Adds another thread's.
    pub fn add(&mut self, other: Self) {
        other.origin.records.iter().for_each(|(kind, &count)| self.read(kind, count));
        other.origin.skipped.iter().for_each(|(kind, &count)| self.skip(kind, count));
        other.origin.repaired.iter().for_each(|(kind, &count)| self.repair(kind, count));
        other.warnings.into_iter().for_each(|sentence| self.warn(sentence));
        self.further_warnings += other.further_warnings;
        self.incomplete |= other.incomplete;
    }

    pub(crate) fn describe(mut self, format: &str, mut run: Run) -> Run {
        run.warnings.append(&mut self.warnings);
        if self.further_warnings > 0 {
            run.warnings.push(format!("{} further warnings are left out.", self.further_warnings));
        }
        let source = Some(Origin { format: format.to_owned(), ..self.origin });
        Run { complete: !self.incomplete, source, ..run }
    }
}
