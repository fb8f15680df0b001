//! Types, constraints and annotations.

use super::{Parsed, Parser};
use crate::tree::Kind;

/// What may follow a constraint where a body could stand instead.
const AFTER_CONSTRAINT: [&str; 13] =
    ["{", "=", ";", ":", "<:", "throws", "offers", "extends", "implements", ",", "@", "=>", "."];

impl Parser<'_, '_> {
    pub(super) fn type_(&mut self) -> Parsed {
        self.node(Kind::Type, |parser| parser.bare_type(false))
    }

    /// One after which braces may be a body.
    pub(super) fn type_before_body(&mut self, kind: Kind) -> Parsed {
        self.node(kind, |parser| parser.bare_type(true))
    }

    fn bare_type(&mut self, before_body: bool) -> Parsed {
        if self.eat("void") {
        } else if self.at("[") || (self.at("(") && self.after_brackets(0) != ".") {
            self.type_parameters()?;
            self.formals()?;
            self.constraint(false)?;
            if self.eat("offers") {
                self.type_()?;
            }
            self.expect("=>")?;
            self.deeper(|parser| parser.bare_type(before_body))?;
        } else {
            self.named_type(before_body)?;
        }
        self.annotations()
    }

    fn named_type(&mut self, before_body: bool) -> Parsed {
        if !self.is_identifier(0) {
            if !matches!(self.peek(0), "this" | "self" | "here" | "(" | "new") {
                return self.fail("a type");
            }
            self.primary()?;
            self.expect(".")?;
        }
        loop {
            self.path()?;
            self.type_arguments()?;
            if self.at("(") {
                self.arguments()?;
            }
            self.constraint(before_body)?;
            if self.at(".") && self.peek(1) == "this" {
                self.next += 2;
            }
            if !(self.at(".") && self.is_identifier(1)) {
                return Ok(());
            }
            self.next += 1;
        }
    }

    /// If there is one.
    pub(super) fn constraint(&mut self, before_body: bool) -> Parsed {
        let read = |parser: &mut Self| {
            parser.node(Kind::Type, |parser| parser.bracketed(["{", "}"], Self::expression))
        };
        if !self.at("{") {
        } else if !before_body {
            read(self)?;
        } else if AFTER_CONSTRAINT.contains(&self.after_brackets(0))
            && !(self.peek(1) == "}" && matches!(self.after_brackets(0), "@" | ";"))
        {
            self.attempt(read);
        }
        Ok(())
    }

    /// If there are any.
    pub(super) fn type_arguments(&mut self) -> Parsed {
        if !self.at("[") {
            return Ok(());
        }
        self.node(Kind::Type, |parser| {
            parser.next += 1;
            parser.list(Self::type_)?;
            parser.expect("]")
        })
    }

    /// If there are any.
    pub(super) fn type_parameters(&mut self) -> Parsed {
        if !self.eat("[") {
            return Ok(());
        }
        self.list(|parser| {
            parser.next += usize::from(matches!(parser.peek(0), "+" | "-"));
            parser.identifier()
        })?;
        self.expect("]")
    }

    /// If there are any.
    pub(super) fn annotations(&mut self) -> Parsed {
        while self.at("@") {
            self.node(Kind::Annotation, |parser| {
                parser.next += 1;
                parser.path()?;
                parser.attempt(Self::type_arguments);
                if parser.at("(") && !matches!(parser.after_brackets(0), "=>" | ".") {
                    parser.attempt(Self::arguments);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
