//! Blocks and statements.

use super::declaration::MODIFIERS;
use super::{Parsed, Parser};
use crate::tree::Kind;

/// The statements that a class may define for itself, as in `pool.for (x in xs) { … }`.
pub const USER_KEYWORDS: [&str; 14] = [
    "for", "if", "try", "throw", "async", "atomic", "when", "finish", "at", "continue", "break",
    "ateach", "while", "do",
];

impl Parser<'_, '_> {
    /// In a closure's, the last child may be an expression, which is its value.
    pub(super) fn block(&mut self, of_closure: bool) -> Parsed {
        self.node(Kind::Block, |parser| {
            parser.annotations()?;
            parser.expect("{")?;
            while !parser.eat("}") {
                parser.block_statement(of_closure)?;
            }
            Ok(())
        })
    }

    fn block_statement(&mut self, may_be_value: bool) -> Parsed {
        let mark = self.mark();
        let starts = ["val", "var", "class", "struct", "interface", "type"];
        let declares = self.attempt(|parser| {
            parser.modifiers()?;
            let is_label = parser.at_label();
            let found = starts.contains(&parser.peek(0))
                || (parser.at_typed_name() && !is_label)
                || (parser.is_identifier(0) && parser.peek(1) == "<:");
            let is_statement = |it: &(super::Node, usize)| {
                matches!(parser.token(it.0.tokens.start).text, "atomic" | "clocked")
            };
            let has_statement = parser.nodes[mark.node..].iter().any(is_statement);
            if found && (!has_statement || starts.contains(&parser.peek(0))) {
                Ok(())
            } else {
                Err(super::Failed)
            }
        });
        if !declares {
            if MODIFIERS.contains(&self.peek(0)) && !matches!(self.peek(0), "atomic" | "clocked") {
                self.modifiers()?;
                return self.fail("`val` or `var`");
            }
            return self.statement_or_value(may_be_value);
        }
        if starts[2..].contains(&self.peek(0)) {
            return self.deeper(|parser| parser.type_declaration(mark));
        }
        self.variables(mark)?;
        self.expect(";")
    }

    fn at_label(&self) -> bool {
        self.is_identifier(0)
            && self.peek(1) == ":"
            && matches!(self.peek(2), "for" | "while" | "do" | "ateach")
    }

    fn statement(&mut self) -> Parsed {
        self.statement_or_value(false)
    }

    fn statement_or_value(&mut self, may_be_value: bool) -> Parsed {
        let mark = self.mark();
        let kind = self.deeper(|parser| {
            parser.annotations()?;
            parser.bare_statement(may_be_value)
        })?;
        match kind {
            Some(kind) => self.close(mark, kind),
            None if self.nodes.len() > mark.node + 1 => self.close(mark, Kind::Expression),
            None => Ok(()),
        }
    }

    /// `None` for a closure's value.
    fn bare_statement(&mut self, may_be_value: bool) -> Parsed<Option<Kind>> {
        if self.at_label() {
            self.next += 2;
            return self.statement().map(|()| Some(Kind::Labelled));
        }
        if self.at("clocked") && matches!(self.peek(1), "async" | "finish") {
            self.next += 1;
        }
        if self.at("at") && may_be_value && self.at_is_value() {
            return self.expression().map(|()| None);
        }
        let keyword = self.peek(0);
        self.next += 1;
        let kind = match keyword {
            "{" => {
                while !self.eat("}") {
                    self.block_statement(false)?;
                }
                return Ok(Some(Kind::Block));
            }
            "async" => self.clocks().map(|()| Kind::Async)?,
            "at" => self.condition().map(|()| Kind::At)?,
            "when" => self.condition().map(|()| Kind::When)?,
            "while" => self.condition().map(|()| Kind::Loop)?,
            "ateach" => self.loop_head().and_then(|()| self.clocks()).map(|()| Kind::AtEach)?,
            "for" => self.loop_head().map(|()| Kind::Loop)?,
            "atomic" => Kind::Atomic,
            "finish" => Kind::Finish,
            "if" | "do" | "try" | "switch" => return self.compound(keyword).map(Some),
            ";" => return Ok(Some(Kind::Statement)),
            "return" | "throw" | "offer" | "assert" | "break" | "continue" => {
                if matches!(keyword, "break" | "continue") {
                    self.next += usize::from(self.is_identifier(0));
                } else if !(keyword == "return" && self.at(";")) {
                    self.expression()?;
                }
                if keyword == "assert" && self.eat(":") {
                    self.expression()?;
                }
                self.expect(";")?;
                return Ok(Some(if keyword == "return" { Kind::Return } else { Kind::Statement }));
            }
            _ => {
                self.next -= 1;
                return self.evaluation(may_be_value);
            }
        };
        self.statement().map(|()| Some(kind))
    }

    /// Whether the `at` that is next ends its block, and gives a value.
    fn at_is_value(&mut self) -> bool {
        let mark = self.mark();
        let is_value = self.attempt(Self::expression) && self.at("}") && {
            let mut body = &self.nodes[self.nodes.len() - 1].0;
            while body.kind == Kind::AtExpression {
                body = body.body();
            }
            body.kind != Kind::Block
                || body.children.last().is_some_and(|last| last.kind.is_expression())
                || body.returns_value()
        };
        self.go_back(mark);
        is_value
    }

    fn compound(&mut self, keyword: &str) -> Parsed<Kind> {
        match keyword {
            // A chain of `else if` is one node.
            "if" => loop {
                self.condition()?;
                self.statement()?;
                if !self.eat("else") {
                    break;
                } else if !self.eat("if") {
                    self.statement()?;
                    break;
                }
            },
            "do" => {
                self.statement()?;
                self.expect("while")?;
                self.condition()?;
                return self.expect(";").map(|()| Kind::Loop);
            }
            "try" => self.handlers(false)?,
            _ => {
                self.condition()?;
                self.expect("{")?;
                while !self.eat("}") {
                    if self.eat("case") {
                        self.expression()?;
                    } else if !self.eat("default") {
                        self.block_statement(false)?;
                        continue;
                    }
                    self.expect(":")?;
                }
            }
        }
        Ok(Kind::Statement)
    }

    /// A `try`'s block, and what follows that.
    fn handlers(&mut self, are_closures: bool) -> Parsed {
        let body = |parser: &mut Self| {
            if are_closures { parser.closure_block() } else { parser.block(false) }
        };
        body(self)?;
        while self.eat("catch") {
            self.node(Kind::Catch, |parser| parser.formals().and_then(|()| body(parser)))?;
        }
        if self.eat("finally") { body(self) } else { Ok(()) }
    }

    pub(super) fn condition(&mut self) -> Parsed {
        self.expect("(")?;
        self.expression()?;
        self.expect(")")
    }

    fn clocks(&mut self) -> Parsed {
        if self.at("clocked") && self.peek(1) == "(" {
            self.next += 1;
            self.arguments()?;
        }
        Ok(())
    }

    fn loop_head(&mut self) -> Parsed {
        self.expect("(")?;
        let has_index = self.attempt(|parser| {
            parser.list(|parser| {
                parser.node(Kind::Variables, |parser| {
                    parser.modifiers()?;
                    parser.var_keyword()?;
                    parser.declarator()
                })
            })?;
            parser.expect("in")
        });
        let mark = self.mark();
        if !has_index {
            self.modifiers()?;
        }
        if !has_index && (matches!(self.peek(0), "val" | "var") || self.at_typed_name()) {
            self.variables(mark)?;
        } else if !matches!(self.peek(0), ";" | ")") {
            self.list(Self::expression)?;
        }
        if !has_index && self.eat(";") {
            if !self.at(";") {
                self.expression()?;
            }
            self.expect(";")?;
            if !self.at(")") {
                self.list(Self::expression)?;
            }
        }
        self.expect(")")
    }

    /// As in a constructor.
    pub(super) fn property_call(&mut self) -> Parsed {
        self.expect("property")?;
        self.type_arguments()?;
        self.arguments()
    }

    /// A statement that begins with an expression.
    fn evaluation(&mut self, may_be_value: bool) -> Parsed<Option<Kind>> {
        if self.at("property") {
            self.property_call()?;
            return self.expect(";").map(|()| Some(Kind::Statement));
        }
        self.expression()?;
        if self.eat(".") {
            self.user_statement()?;
        } else if self.at("{") || self.at("@") {
            self.closure_block()?;
        } else if may_be_value && self.at("}") {
            return Ok(None);
        } else {
            return self.expect(";").map(|()| Some(Kind::Evaluation));
        }
        Ok(Some(Kind::Statement))
    }

    fn closure_block(&mut self) -> Parsed {
        self.node(Kind::Closure, |parser| parser.block(true))
    }

    fn user_statement(&mut self) -> Parsed {
        let keyword = self.peek(0);
        self.next += 1;
        self.attempt(Self::type_arguments);
        match keyword {
            "throw" | "break" | "continue" => {
                if !self.at(";") {
                    self.expression()?;
                }
                return self.expect(";");
            }
            "do" => {
                self.closure_block()?;
                self.expect("while")?;
                self.arguments()?;
                return self.expect(";");
            }
            "for" | "ateach" => self.loop_head()?,
            _ if self.at("(") => self.arguments()?,
            _ => {}
        }
        self.clocks()?;
        if keyword == "try" {
            return self.handlers(true);
        }
        self.closure_block()?;
        if keyword == "if" && self.eat("else") { self.closure_block() } else { Ok(()) }
    }
}
