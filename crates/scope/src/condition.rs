//! What a rule asks, and the answer.

use std::ops::RangeInclusive;

use crate::glob::Glob;
use crate::{Facts, Kind, Truth};

/// What patterns are matched against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Region,
    Class,
    Method,
    File,
    Communicator,
    Inside,
    Beneath,
}

/// What ranges are matched against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Line,
    Process,
    Time,
}

#[derive(Clone, Debug)]
pub enum Condition {
    Kind(Kind),
    Named(Name, Vec<Glob>),
    Within(Number, Vec<RangeInclusive<u64>>),
    Every(u64),
    Lasts(u64),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn holds(&self, facts: &Facts) -> Truth {
        let known = match self {
            Self::Not(inner) => return !inner.holds(facts),
            Self::All(parts) => return settle(parts, facts, Truth::No),
            Self::Any(parts) => return settle(parts, facts, Truth::Yes),
            Self::Kind(kind) => Some(*kind == facts.kind),
            Self::Named(name, globs) => is_named(*name, globs, facts),
            Self::Within(number, ranges) => {
                let point = |value: u32| (value.into(), value.into());
                let value = match number {
                    Number::Line => facts.line.map(point),
                    Number::Process => facts.process.map(point),
                    Number::Time => facts.interval,
                };
                value.map(|(first, last)| {
                    ranges.iter().any(|range| first <= *range.end() && last >= *range.start())
                })
            }
            Self::Every(nth) => facts.ordinal.map(|ordinal| ordinal % nth == 0),
            Self::Lasts(_) if facts.is_open => None,
            Self::Lasts(least) => {
                facts.interval.map(|(start, end)| end.saturating_sub(start) >= *least)
            }
        };
        known.map_or(Truth::Maybe, Truth::from)
    }

    pub fn needs_context(&self, region: &str) -> bool {
        match self {
            // Leaving out any region would change what another is directly inside.
            Self::Named(Name::Inside, _) => true,
            Self::Named(Name::Beneath, globs) => globs.iter().any(|glob| glob.matches(region)),
            Self::Not(inner) => inner.needs_context(region),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|it| it.needs_context(region)),
            _ => false,
        }
    }
}

/// The answer of several, where one that is `decisive` decides.
fn settle(parts: &[Condition], facts: &Facts, decisive: Truth) -> Truth {
    let mut answer = !decisive;
    for part in parts {
        match part.holds(facts) {
            Truth::Maybe => answer = Truth::Maybe,
            truth if truth == decisive => return decisive,
            _ => {}
        }
    }
    answer
}

fn is_named(name: Name, globs: &[Glob], facts: &Facts) -> Option<bool> {
    let any = |text: &str, separators: &[char]| {
        !text.is_empty() && globs.iter().any(|glob| glob.matches_end(text, separators))
    };
    Some(match name {
        Name::Region => any(facts.region?, &[]),
        Name::Class => any(facts.class?, &['.', ':']),
        Name::Method => any(facts.method?, &[]),
        Name::File => any(facts.file?, &['/']),
        Name::Communicator => any(facts.communicator?, &[]),
        Name::Inside => facts.context?.last().is_some_and(|region| any(region, &[])),
        Name::Beneath => facts.context?.iter().any(|region| any(region, &[])),
    })
}
