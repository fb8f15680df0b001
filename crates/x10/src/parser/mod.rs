//! Recursive descent over the grammar of X10 2.6. Where that is ambiguous, as between a closure and
//! brackets or a constraint and a body, one reading is tried and then the other.

mod declaration;
mod expression;
mod statement;
mod types;

use crate::SyntaxError;
use crate::lexer::{self, Class, Token};
use crate::tree::{Kind, Node, Tree};

/// How deep the tree may be. A chain such as `a.b.c` counts a level for each link.
const MAX_DEPTH: usize = 1000;
/// How often each token may be read, on average.
const MAX_REREADS: usize = 64;

/// The parser keeps what went wrong.
struct Failed;

type Parsed<T = ()> = Result<T, Failed>;

/// Where a node begins.
#[derive(Clone, Copy)]
struct Mark {
    token: usize,
    node: usize,
}

struct Parser<'a, 't> {
    tokens: &'t [Token<'a>],
    next: usize,
    /// Those that have no parent yet, each with its height.
    nodes: Vec<(Node, usize)>,
    depth: usize,
    steps: usize,
    /// The furthest token at which a reading failed, and what it wanted.
    furthest: (usize, &'static str),
    too_deep: Option<usize>,
}

/// Needs a stack of [`crate::STACK_BYTES`].
pub fn parse(source: &[u8]) -> Result<Tree<'_>, SyntaxError> {
    let tokens = lexer::tokens(source)?;
    let (nodes, furthest) = Default::default();
    let mut parser =
        Parser { tokens: &tokens, next: 0, nodes, depth: 0, steps: 0, furthest, too_deep: None };
    let parsed = parser.file().is_ok() && parser.too_deep.is_none();
    if let Some((root, _)) = parser.nodes.pop().filter(|_| parsed) {
        return Ok(Tree { source, tokens, root });
    }
    let (index, wanted) = parser.furthest;
    let token = tokens[parser.too_deep.unwrap_or(index)];
    let wanted = if wanted.contains(' ') { wanted.to_owned() } else { format!("`{wanted}`") };
    let message = match token.class {
        _ if parser.too_deep.is_some() => "this is nested too deeply; split it up".into(),
        Class::End => format!("expected {wanted}, and found the end"),
        Class::Literal => format!("expected {wanted}, and found a literal"),
        _ => format!("expected {wanted}, and found `{}`", token.text),
    };
    Err(SyntaxError { span: token.start..token.end, message })
}

impl<'a> Parser<'a, '_> {
    fn token(&self, index: usize) -> &Token<'a> {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    fn peek(&self, ahead: usize) -> &'a str {
        self.token(self.next + ahead).text
    }

    fn at(&self, text: &str) -> bool {
        self.peek(0) == text
    }

    fn is_identifier(&self, ahead: usize) -> bool {
        self.token(self.next + ahead).class == Class::Identifier
    }

    /// What follows the brackets that open `ahead`.
    fn after_brackets(&self, ahead: usize) -> &'a str {
        self.token(self.token(self.next + ahead).partner + 1).text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.next += usize::from(found);
        found
    }

    fn fail<T>(&mut self, wanted: &'static str) -> Parsed<T> {
        if self.next >= self.furthest.0 {
            self.furthest = (self.next, wanted);
        }
        Err(Failed)
    }

    fn expect(&mut self, text: &'static str) -> Parsed {
        if self.eat(text) { Ok(()) } else { self.fail(text) }
    }

    fn identifier(&mut self) -> Parsed {
        if !self.is_identifier(0) {
            return self.fail("a name");
        }
        self.next += 1;
        Ok(())
    }

    /// Identifiers with dots between.
    fn path(&mut self) -> Parsed {
        self.identifier()?;
        while self.at(".") && self.is_identifier(1) {
            self.next += 2;
        }
        Ok(())
    }

    fn mark(&self) -> Mark {
        Mark { token: self.next, node: self.nodes.len() }
    }

    /// Forgets all that was read since `mark`.
    fn go_back(&mut self, mark: Mark) {
        self.next = mark.token;
        self.nodes.truncate(mark.node);
    }

    /// Makes a node of all that was read since `mark`.
    fn close(&mut self, mark: Mark, kind: Kind) -> Parsed {
        let height = self.nodes[mark.node..].iter().map(|it| it.1).max().unwrap_or(0) + 1;
        let children = self.nodes.drain(mark.node..).map(|it| it.0).collect();
        self.nodes.push((Node { kind, tokens: mark.token..self.next, children }, height));
        self.within_limits(height)
    }

    fn within_limits(&mut self, depth: usize) -> Parsed {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_REREADS * (self.tokens.len() + 100) {
            self.too_deep.get_or_insert(self.next.min(self.tokens.len() - 1));
        }
        if self.too_deep.is_some() { Err(Failed) } else { Ok(()) }
    }

    fn node(&mut self, kind: Kind, read: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let mark = self.mark();
        self.deeper(read)?;
        self.close(mark, kind)
    }

    /// Makes a node of the next token.
    fn leaf(&mut self, kind: Kind) -> Parsed {
        let mark = self.mark();
        self.next += 1;
        self.close(mark, kind)
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.within_limits(self.depth)?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads something if it is there, and else goes back.
    fn attempt(&mut self, read: impl FnOnce(&mut Self) -> Parsed) -> bool {
        let mark = self.mark();
        let found = read(self).is_ok();
        if !found {
            self.go_back(mark);
        }
        found
    }

    /// One or more, with commas between.
    fn list(&mut self, read: impl Fn(&mut Self) -> Parsed) -> Parsed {
        read(self)?;
        while self.eat(",") {
            read(self)?;
        }
        Ok(())
    }

    /// None or more, between brackets.
    fn bracketed(
        &mut self,
        [open, close]: [&'static str; 2],
        read: impl Fn(&mut Self) -> Parsed,
    ) -> Parsed {
        self.expect(open)?;
        if !self.at(close) {
            self.list(read)?;
        }
        self.expect(close)
    }
}
