//! The language that says what to record. `docs/reference/scope.md` is its manual.
//!
//! The instrumenter, the recorder and the store each know more of an event than the one before.
//! So a scope answers in three values, and each leaves to the next what it cannot decide.
//!
//! This crate enters the user's process, and so has no dependencies.

#![forbid(unsafe_code)]

mod condition;
mod error;
mod facts;
mod glob;
mod parser;
mod token;

use self::condition::Condition;
pub use self::error::{Error, nearest};
pub use self::facts::{Facts, Kind, Truth, split_function};
pub use self::glob::quote;

/// Holds the text of the scope for the recorder.
pub const VARIABLE: &str = "WEFTLINE_SCOPE";
/// The longest scope. An environment variable holds twice as much.
pub const MAX_BYTES: usize = 64 << 10;

/// Rules, of which the last that matches an event decides.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Not empty.
    rules: Vec<Rule>,
}

/// One `record` or `skip`.
#[derive(Clone, Debug)]
pub struct Rule {
    records: bool,
    condition: Condition,
    /// The line on which it begins.
    pub line: usize,
    /// Its words, on one line.
    pub text: String,
}

impl Rule {
    /// Whether its condition holds.
    pub fn matches(&self, facts: &Facts) -> Truth {
        self.condition.holds(facts)
    }
}

impl Scope {
    /// Reads a scope file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        parser::rules(text).map(|rules| Self { rules })
    }

    /// The rules, in order.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Whether an event is recorded. One that no rule matches is, unless the first is a `record`.
    pub fn keeps(&self, facts: &Facts) -> Truth {
        self.rules.iter().fold(Truth::from(!self.rules[0].records), |kept, rule| {
            let matches = rule.matches(facts);
            if rule.records { kept.max(matches) } else { kept.min(!matches) }
        })
    }

    /// Whether any task may be recorded, for its own sake or for what it does.
    pub fn may_keep_tasks(&self) -> bool {
        let kinds = [Kind::Task, Kind::At, Kind::Finish, Kind::Clock, Kind::When, Kind::Atomic];
        kinds.into_iter().any(|kind| self.keeps(&Facts { kind, ..Facts::default() }) != Truth::No)
    }

    /// Whether a rule asks about being inside or beneath a region of this name.
    pub fn needs_context(&self, region: &str) -> bool {
        self.rules.iter().any(|rule| rule.condition.needs_context(region))
    }
}

#[cfg(test)]
mod tests;
