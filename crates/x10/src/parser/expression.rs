//! Expressions, by precedence climbing.

use super::statement::USER_KEYWORDS;
use super::{Parsed, Parser};
use crate::lexer::Class;
use crate::tree::Kind;

const PREFIXES: [&str; 12] = ["+", "-", "++", "--", "~", "!", "^", "|", "&", "*", "/", "%"];
/// What makes a type of the operand before it.
const TYPE_TESTS: [&str; 4] = ["<:", ":>", "haszero", "isref"];

/// 0 for what is no binary or postfix operator.
fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "~" | "!~" => 6,
        "==" | "!=" => 7,
        "<" | ">" | "<=" | ">=" => 8,
        "instanceof" => 9,
        "<<" | ">>" | ">>>" | "->" | "<-" | "-<" | ">-" | "!" | "<>" | "><" => 10,
        "<:" | ":>" => 11,
        "haszero" | "isref" => 12,
        "+" | "-" => 13,
        "*" | "/" | "%" | "**" => 14,
        ".." => 15,
        _ => 0,
    }
}

pub fn is_operator(text: &str) -> bool {
    precedence(text) > 0
}

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Parsed {
        self.deeper(|parser| {
            let mark = parser.mark();
            parser.value()?;
            if parser.peek(0).strip_suffix('=').is_some_and(|it| it.is_empty() || is_operator(it)) {
                parser.next += 1;
                parser.expression()?;
                parser.close(mark, Kind::Assignment)?;
            }
            Ok(())
        })
    }

    /// Anything but an assignment.
    fn value(&mut self) -> Parsed {
        let mark = self.mark();
        let may_be_closure =
            self.at("(") && matches!(self.after_brackets(0), "=>" | "{" | ":" | "<:" | "offers");
        let head = |parser: &mut Self| {
            parser.formals()?;
            parser.signature()?;
            parser.expect("=>")
        };
        if may_be_closure && self.attempt(head) {
            self.closure_body()?;
            return self.close(mark, Kind::Closure);
        }
        if matches!(self.peek(0), "at" | "@")
            && self.attempt(|parser| parser.annotations().and_then(|()| parser.expect("at")))
        {
            self.condition()?;
            self.closure_body()?;
            return self.close(mark, Kind::AtExpression);
        }
        if self.eat("finish") {
            self.condition()?;
            self.block(false)?;
            return self.close(mark, Kind::Expression);
        }
        self.binary(1)?;
        if self.eat("?") {
            self.expression()?;
            self.expect(":")?;
            self.deeper(Self::value)?;
            self.close(mark, Kind::Expression)?;
        }
        Ok(())
    }

    fn closure_body(&mut self) -> Parsed {
        let mark = self.mark();
        let is_block = self.annotations().is_ok() && self.at("{");
        self.go_back(mark);
        if is_block { self.block(true) } else { self.expression() }
    }

    /// A run of operators is one node.
    fn binary(&mut self, least: u8) -> Parsed {
        let mark = self.mark();
        self.unary()?;
        let first = self.next;
        while precedence(self.peek(0)) >= least {
            let operator = self.peek(0);
            self.next += 1;
            match operator {
                "haszero" | "isref" => {}
                "instanceof" | "<:" | ":>" => self.type_()?,
                "==" | "!=" if self.peek(0) == "(" && self.after_brackets(0) == "=>" => {
                    self.type_()?
                }
                _ => self.binary(precedence(operator) + 1)?,
            }
        }
        if self.next > first { self.close(mark, Kind::Expression) } else { Ok(()) }
    }

    fn unary(&mut self) -> Parsed {
        let (mark, operator) = (self.mark(), self.peek(0));
        if operator == "@" {
            self.annotations()?;
        } else if PREFIXES.contains(&operator) {
            self.next += 1;
        } else {
            return self.postfix();
        }
        self.deeper(Self::unary)?;
        let changes = matches!(operator, "++" | "--");
        self.close(mark, if changes { Kind::Assignment } else { Kind::Expression })
    }

    fn postfix(&mut self) -> Parsed {
        let mark = self.mark();
        self.primary()?;
        loop {
            let kind = match self.peek(0) {
                "." if USER_KEYWORDS.contains(&self.peek(1)) => return Ok(()),
                "." => self.selection()?,
                "[" if self.after_brackets(0) != "(" => {
                    self.type_arguments().map(|()| Kind::Type)?
                }
                "[" | "(" => {
                    self.type_arguments()?;
                    self.arguments().map(|()| Kind::Call)?
                }
                "{" if TYPE_TESTS.contains(&self.after_brackets(0))
                    || matches!(self.after_brackets(0), "==" | "," | ")" | "&&") =>
                {
                    self.constraint(false).map(|()| Kind::Type)?
                }
                "{" if self.after_brackets(0) == "}" && self.attempt(Self::last_constraint) => {
                    Kind::Type
                }
                "++" | "--" => {
                    self.next += 1;
                    Kind::Assignment
                }
                "as" => {
                    self.next += 1;
                    self.type_().map(|()| Kind::Expression)?
                }
                _ => return Ok(()),
            };
            self.close(mark, kind)?;
        }
    }

    /// As in `{T == Int{self != 0}}`, unlike the closure in `{ run { step() } }`.
    fn last_constraint(&mut self) -> Parsed {
        let inner = &self.tokens[self.next..self.token(self.next).partner];
        if inner.iter().any(|token| token.text == "self") {
            self.constraint(false)
        } else {
            Err(super::Failed)
        }
    }

    /// What follows a dot.
    fn selection(&mut self) -> Parsed<Kind> {
        self.next += 1;
        match self.peek(0) {
            "new" => self.creation().map(|()| Kind::New),
            "operator" => self.operator_name().map(|()| Kind::Expression),
            "this" | "super" => {
                self.next += 1;
                Ok(Kind::This)
            }
            _ => self.identifier().map(|()| Kind::Member),
        }
    }

    pub(super) fn primary(&mut self) -> Parsed {
        match (self.token(self.next).class, self.peek(0)) {
            (Class::Identifier, _) => self.leaf(Kind::Name),
            (Class::Literal, _) | (_, "here" | "self" | "null" | "true" | "false" | "void") => {
                self.leaf(Kind::Expression)
            }
            (_, "this" | "super") => self.leaf(Kind::This),
            (_, "(") => self.node(Kind::Expression, Self::condition),
            (_, "[") => {
                self.node(Kind::Expression, |it| it.bracketed(["[", "]"], Self::expression))
            }
            (_, "new") => self.node(Kind::New, Self::creation),
            (_, "operator") => self.node(Kind::Expression, Self::operator_name),
            _ => self.fail("an expression"),
        }
    }

    fn creation(&mut self) -> Parsed {
        self.next += 1;
        let mark = self.mark();
        self.node(Kind::Ancestor, Self::path)?;
        self.type_arguments()?;
        self.arguments()?;
        if self.at("{") {
            self.class_body()?;
            self.close(mark, Kind::Class)?;
        }
        Ok(())
    }

    /// As in `a.operator+(b)`, up to the arguments.
    fn operator_name(&mut self) -> Parsed {
        self.next += 1;
        if self.eat("as") || self.at("[") {
            return self.type_arguments();
        }
        let applies = self.at("(") && self.peek(1) == ")";
        self.next += 2 * usize::from(applies);
        let next = self.peek(0);
        if is_operator(next) || USER_KEYWORDS.contains(&next) || (applies && next == "=") {
            self.next += 1;
        } else if !applies {
            return self.fail("an operator");
        }
        Ok(())
    }

    pub(super) fn arguments(&mut self) -> Parsed {
        self.bracketed(["(", ")"], Self::expression)
    }
}
