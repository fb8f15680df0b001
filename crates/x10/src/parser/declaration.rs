//! Files, classes, their members, and variables.

use super::expression::is_operator;
use super::statement::USER_KEYWORDS;
use super::{Mark, Parsed, Parser};
use crate::lexer::Class;
use crate::tree::Kind;

pub const MODIFIERS: [&str; 10] = [
    "abstract",
    "atomic",
    "final",
    "native",
    "private",
    "protected",
    "public",
    "static",
    "transient",
    "clocked",
];

impl Parser<'_, '_> {
    pub(super) fn file(&mut self) -> Parsed {
        let file = self.mark();
        self.attempt(|parser| {
            parser.annotations()?;
            parser.expect("package")?;
            parser.node(Kind::Package, Self::path)?;
            parser.expect(";")
        });
        while self.eat("import") {
            self.node(Kind::Import, |parser| {
                parser.path()?;
                if parser.eat(".") { parser.expect("*") } else { Ok(()) }
            })?;
            self.expect(";")?;
        }
        while self.token(self.next).class != Class::End {
            if !self.eat(";") {
                let mark = self.mark();
                self.modifiers()?;
                self.type_declaration(mark)?;
            }
        }
        self.next += 1;
        self.close(file, Kind::File)
    }

    pub(super) fn modifiers(&mut self) -> Parsed {
        self.annotations()?;
        while MODIFIERS.contains(&self.peek(0)) {
            self.leaf(Kind::Modifier)?;
            self.annotations()?;
        }
        Ok(())
    }

    fn declared(&mut self) -> Parsed {
        self.node(Kind::Declared, Self::identifier)
    }

    pub(super) fn type_declaration(&mut self, mark: Mark) -> Parsed {
        if self.eat("type") {
            self.identifier()?;
            self.type_parameters()?;
            if self.at("(") {
                self.formals()?;
            }
            self.constraint(false)?;
            self.expect("=")?;
            self.type_()?;
            self.expect(";")?;
            return self.close(mark, Kind::Type);
        }
        if !(self.eat("class") || self.eat("struct") || self.eat("interface")) {
            return self.fail("a class, a struct, an interface or a type");
        }
        self.declared()?;
        self.type_parameters()?;
        if self.at("(") {
            self.formals()?;
        }
        self.constraint(true)?;
        for keyword in ["extends", "implements"] {
            if self.eat(keyword) {
                self.list(|parser| parser.type_before_body(Kind::Ancestor))?;
            }
        }
        self.class_body()?;
        self.close(mark, Kind::Class)
    }

    pub(super) fn class_body(&mut self) -> Parsed {
        self.expect("{")?;
        while !self.eat("}") {
            if !self.eat(";") {
                self.deeper(Self::member)?;
            }
        }
        Ok(())
    }

    fn member(&mut self) -> Parsed {
        let mark = self.mark();
        self.modifiers()?;
        let is_property = self.at("property");
        if is_property {
            self.leaf(Kind::Modifier)?;
            self.modifiers()?;
        }
        if self.at("operator") {
            self.leaf(Kind::Declared)?;
            self.operator()?;
        } else if self.eat("def") || is_property {
            if self.at("this") {
                self.leaf(Kind::Declared)?
            } else {
                self.declared()?
            }
            self.type_parameters()?;
            if self.at("(") || !is_property {
                self.formals()?;
            }
        } else if matches!(self.peek(0), "class" | "struct" | "interface" | "type") {
            return self.type_declaration(mark);
        } else if self.is_identifier(0) || matches!(self.peek(0), "val" | "var") {
            self.variables(mark)?;
            return self.expect(";");
        } else {
            return self.fail("a field, a method or a class");
        }
        self.signature()?;
        self.annotations()?;
        if self.eat("=") {
            if !self.attempt(Self::property_call) {
                self.expression()?;
            }
            self.expect(";")?;
        } else if !self.eat(";") {
            self.block(false)?;
        }
        self.close(mark, Kind::Method)
    }

    /// What follows `operator`, up to its guard.
    fn operator(&mut self) -> Parsed {
        if USER_KEYWORDS.contains(&self.peek(0)) {
            self.next += 1;
            self.type_parameters()?;
            return self.formals();
        }
        self.type_parameters()?;
        let operand =
            |parser: &mut Self| if parser.eat("this") { Ok(()) } else { parser.formals() };
        if self.at("this") && matches!(self.peek(1), "[" | "(") {
            self.next += 1;
            self.type_parameters()?;
            self.formals()?;
            if self.at("=") && self.peek(1) == "(" {
                self.attempt(|parser| {
                    parser.next += 1;
                    parser.formals()?;
                    let follows = ["{", ":", "<:", "=", ";", "@", "throws", "offers"];
                    if follows.contains(&parser.peek(0)) { Ok(()) } else { parser.fail("a body") }
                });
            }
            return Ok(());
        }
        if !is_operator(self.peek(0)) {
            operand(self)?;
        }
        if is_operator(self.peek(0)) && !self.at("<:") {
            self.next += 1;
            operand(self)?;
        } else if self.eat("as") && !self.eat("?") {
            self.type_before_body(Kind::Result)?;
        }
        Ok(())
    }

    /// The guard, the result and what is thrown, as far as they are there.
    pub(super) fn signature(&mut self) -> Parsed {
        self.constraint(true)?;
        loop {
            if self.eat(":") || self.eat("<:") {
                self.type_before_body(Kind::Result)?;
            } else if self.eat("offers") || self.eat("throws") {
                self.list(|parser| parser.type_before_body(Kind::Type))?;
            } else {
                return Ok(());
            }
        }
    }

    pub(super) fn formals(&mut self) -> Parsed {
        self.bracketed(["(", ")"], Self::formal)
    }

    pub(super) fn formal(&mut self) -> Parsed {
        let mark = self.mark();
        self.modifiers()?;
        if self.var_keyword()? || self.at_typed_name() {
            self.declarator()?;
        } else {
            self.type_()?;
        }
        self.close(mark, Kind::Variables)
    }

    /// Whether `x:`, `[i, j]:` or `p[i, j]:` is next.
    pub(super) fn at_typed_name(&self) -> bool {
        let ahead = usize::from(self.is_identifier(0));
        let next =
            if self.peek(ahead) == "[" { self.after_brackets(ahead) } else { self.peek(ahead) };
        next == ":" && (ahead > 0 || self.at("["))
    }

    pub(super) fn var_keyword(&mut self) -> Parsed<bool> {
        let found = matches!(self.peek(0), "val" | "var");
        if found { self.leaf(Kind::Modifier).map(|()| true) } else { Ok(false) }
    }

    /// What follows their modifiers.
    pub(super) fn variables(&mut self, mark: Mark) -> Parsed {
        self.var_keyword()?;
        self.list(Self::declarator)?;
        self.close(mark, Kind::Variables)
    }

    pub(super) fn declarator(&mut self) -> Parsed {
        self.node(Kind::Declarator, |parser| {
            if !parser.at("[") {
                parser.declared()?;
            }
            if parser.at("[") {
                parser.bracketed(["[", "]"], Self::declared)?;
            }
            if parser.eat(":") || parser.eat("<:") {
                parser.type_()?;
            }
            if parser.eat("=") { parser.expression() } else { Ok(()) }
        })
    }
}
