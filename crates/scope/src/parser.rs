//! ```text
//! scope     = rule+
//! rule      = ("record" | "skip") any
//! any       = all ("or" all)*
//! all       = condition ("and" condition)*
//! condition = "not" condition | "(" any ")" | kind | test "(" argument ("," argument)* ")"
//! ```

use std::ops::RangeInclusive;

use crate::condition::{Condition, Name, Number};
use crate::error::nearest;
use crate::glob::Glob;
use crate::token::{Token, tokens};
use crate::{Error, Kind, MAX_BYTES, Rule};

const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
enum Test {
    Named(Name),
    Within(Number),
    Every,
    Lasts,
}

/// Each with an example of its arguments.
const TESTS: [(&str, Test, &str); 12] = [
    ("region", Test::Named(Name::Region), "\"MPI_*\""),
    ("class", Test::Named(Name::Class), "Grid"),
    ("method", Test::Named(Name::Method), "step*"),
    ("file", Test::Named(Name::File), "solver.c"),
    ("communicator", Test::Named(Name::Communicator), "MPI_COMM_WORLD"),
    ("inside", Test::Named(Name::Inside), "solve"),
    ("beneath", Test::Named(Name::Beneath), "solve"),
    ("line", Test::Within(Number::Line), "10..40"),
    ("process", Test::Within(Number::Process), "0, 4..7"),
    ("time", Test::Within(Number::Time), "1s..2.5s"),
    ("every", Test::Every, "10"),
    ("lasts", Test::Lasts, "50us"),
];

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
}

pub fn rules(text: &str) -> Result<Vec<Rule>, Error> {
    if text.len() > MAX_BYTES {
        let help = "let one pattern with `*` stand for many names";
        return Err(Error::new(0..0, "a scope may be at most 64 KiB long", help));
    }
    let (mut parser, mut rules) = (Parser { tokens: tokens(text)?, next: 0 }, Vec::new());
    while rules.is_empty() || !parser.peek().text.is_empty() {
        let (first, records) = (parser.next, parser.eat(&["record"]));
        if !records && !parser.eat(&["skip"]) {
            return Err(match rules.is_empty() {
                true => parser.expected("`record` or `skip`", &["record", "skip"], "skip atomic"),
                false => parser.expected(
                    "`and`, `or` or the next rule",
                    &["record", "skip", "and", "or"],
                    "skip span and region(tick)",
                ),
            });
        }
        let condition = parser.any(0)?;
        let mut end = parser.tokens[first].span.start;
        let line = text[..end].matches('\n').count() + 1;
        let words = parser.tokens[first..parser.next].iter().flat_map(|token| {
            let is_apart = std::mem::replace(&mut end, token.span.end) < token.span.start;
            [if is_apart { " " } else { "" }, token.text]
        });
        rules.push(Rule { records, condition, line, text: words.collect() });
    }
    Ok(rules)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next]
    }

    fn eat(&mut self, spellings: &[&str]) -> bool {
        let found = spellings.contains(&self.peek().text);
        self.next += usize::from(found);
        found
    }

    fn expected(&self, what: &str, words: &[&str], example: &str) -> Error {
        let Token { text, span } = self.peek().clone();
        let found = if text.is_empty() { "the end".into() } else { format!("`{text}`") };
        let help = match nearest(text, words.iter().copied()) {
            Some(word) => format!("did you mean `{word}`?"),
            None => format!("write it as in `{example}`"),
        };
        Error { span, message: format!("expected {what}, and found {found}"), help }
    }

    fn any(&mut self, depth: usize) -> Result<Condition, Error> {
        let mut parts = vec![self.all(depth)?];
        while self.eat(&["or", "||"]) {
            parts.push(self.all(depth)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Condition::Any(parts) })
    }

    fn all(&mut self, depth: usize) -> Result<Condition, Error> {
        let mut parts = vec![self.condition(depth)?];
        while self.eat(&["and", "&&"]) {
            parts.push(self.condition(depth)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Condition::All(parts) })
    }

    fn condition(&mut self, depth: usize) -> Result<Condition, Error> {
        if depth > MAX_DEPTH {
            let message = "conditions may nest at most 64 deep";
            return Err(Error::new(self.peek().span.clone(), message, "split the rule"));
        }
        if self.eat(&["not", "!"]) {
            return Ok(Condition::Not(Box::new(self.condition(depth + 1)?)));
        }
        if self.eat(&["("]) {
            let inner = self.any(depth + 1)?;
            return match self.eat(&[")"]) {
                true => Ok(inner),
                false => Err(self.expected("`)`", &["and", "or"], "(at or finish)")),
            };
        }
        if self.eat(&["all"]) {
            return Ok(Condition::All(Vec::new()));
        }
        if let Some(&(_, kind)) = Kind::WORDS.iter().find(|it| self.eat(&[it.0])) {
            return Ok(Condition::Kind(kind));
        }
        let Some(&(name, test, example)) = TESTS.iter().find(|it| self.eat(&[it.0])) else {
            let words = TESTS.iter().map(|it| it.0).chain(Kind::WORDS.iter().map(|it| it.0));
            let words: Vec<_> = words.chain(["all", "not"]).collect();
            let found = self.peek().argument().filter(|it| !["record", "skip"].contains(it));
            let example = format!("region(\"{}\")", found.unwrap_or("solve"));
            return Err(self.expected("a condition", &words, &example));
        };
        self.test(test, &format!("{name}({example})"))
    }

    fn test(&mut self, test: Test, example: &str) -> Result<Condition, Error> {
        if !self.eat(&["("]) {
            return Err(self.expected("`(`", &[], example));
        }
        let condition = match test {
            Test::Named(name) => {
                Condition::Named(name, self.list("a pattern", example, |it| Some(Glob::new(it)))?)
            }
            Test::Within(Number::Time) => {
                let window = |it: &str| range(it, time).filter(|_| it.contains(".."));
                Condition::Within(Number::Time, self.list("a window of time", example, window)?)
            }
            Test::Within(number) => {
                let numbers = |it: &str| range(it, |end| end.parse().ok());
                Condition::Within(
                    number,
                    self.list("a number or a rising range", example, numbers)?,
                )
            }
            Test::Every => {
                let count = |it: &str| it.parse().ok().filter(|count| *count > 0);
                Condition::Every(self.argument("a number above 0", example, count)?)
            }
            Test::Lasts => {
                Condition::Lasts(self.argument("a time with its unit", example, time)?)
            }
        };
        if self.eat(&[")"]) { Ok(condition) } else { Err(self.expected("`)`", &[], example)) }
    }

    fn list<T>(
        &mut self,
        what: &str,
        example: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let mut items = vec![self.argument(what, example, &read)?];
        while self.eat(&[","]) {
            items.push(self.argument(what, example, &read)?);
        }
        Ok(items)
    }

    fn argument<T>(
        &mut self,
        what: &str,
        example: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<T, Error> {
        let value = self.peek().argument().and_then(read);
        let value = value.ok_or_else(|| self.expected(what, &[], example))?;
        self.next += 1;
        Ok(value)
    }
}

/// One value, or two around `..`, either of which may be missing.
fn range(text: &str, read: impl Fn(&str) -> Option<u64>) -> Option<RangeInclusive<u64>> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let end = |text: &str, open: u64| if text.is_empty() { Some(open) } else { read(text) };
    Some(end(first, 0)?..=end(last, u64::MAX)?).filter(|it| !it.is_empty() && !text.is_empty())
}

/// In nanoseconds.
fn time(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number = number.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    let unit = match unit {
        "" if number == 0.0 => 0.0,
        "ns" => 1.0,
        "us" | "µs" | "μs" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        "min" => 60e9,
        "h" => 3600e9,
        _ => return None,
    };
    Some((number * unit).round() as u64)
}
