//! The syntax tree. A node is a range of tokens, so nothing of the source is lost.

use std::ops::Range;

use crate::lexer::Token;

/// What a node is. Annotations are a node's first children, and a body is its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Package,
    Import,
    /// Also a struct or an interface. An anonymous one has no [`Kind::Declared`].
    Class,
    /// A type that a class extends or implements.
    Ancestor,
    /// Also an operator, a property method or a constructor.
    Method,
    /// The word that names a class, a method, or a variable that is being declared.
    Declared,
    Modifier,
    Annotation,
    /// A statement or member that declares variables, a parameter, or a property.
    Variables,
    /// One of those, with its type and its value.
    Declarator,
    /// Also a constraint, a list of type arguments, or a type's definition.
    Type,
    /// A method's or a closure's result type.
    Result,
    Block,
    /// `;` follows the only child.
    Evaluation,
    Async,
    At,
    AtEach,
    Finish,
    Atomic,
    When,
    Loop,
    Labelled,
    Return,
    Catch,
    /// Any other.
    Statement,
    Closure,
    AtExpression,
    /// An identifier that is looked up.
    Name,
    /// `this` or `super`, after a class's name or not.
    This,
    /// Its last token is selected from its child.
    Member,
    /// Its first child is applied.
    Call,
    New,
    /// Its first child is changed.
    Assignment,
    /// Any other.
    Expression,
}

impl Kind {
    pub fn is_expression(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Closure | AtExpression | Name | This | Member | Call | New | Assignment | Expression
        )
    }
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub tokens: Range<usize>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Node> {
        self.children.iter().filter(move |child| child.kind == kind)
    }

    pub fn child(&self, kind: Kind) -> Option<&Node> {
        self.all(kind).next()
    }

    /// Its last child.
    pub fn body(&self) -> &Node {
        self.children.last().unwrap_or(self)
    }

    /// Its first child that is no annotation.
    pub fn operand(&self) -> &Node {
        self.children.iter().find(|child| child.kind != Kind::Annotation).unwrap_or(self)
    }

    /// Whether it has a `return` with a value, outside any function within it.
    pub fn returns_value(&self) -> bool {
        self.children.iter().any(|child| match child.kind {
            Kind::Return => child.children.iter().any(|it| it.kind != Kind::Annotation),
            Kind::Class => false,
            kind => !kind.is_expression() && child.returns_value(),
        })
    }

    /// Whether it or anything beneath it is `wanted`.
    pub fn holds(&self, wanted: &impl Fn(&Node) -> bool) -> bool {
        wanted(self) || self.children.iter().any(|child| child.holds(wanted))
    }
}

/// A parsed file.
pub struct Tree<'a> {
    pub(crate) source: &'a [u8],
    pub(crate) tokens: Vec<Token<'a>>,
    pub(crate) root: Node,
}

impl<'a> Tree<'a> {
    /// The source, put together from the nodes.
    pub fn print(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.source.len());
        self.print_node(&self.root, &mut out);
        out
    }

    fn print_node(&self, node: &Node, out: &mut Vec<u8>) {
        let own = |tokens: Range<usize>, out: &mut Vec<u8>| {
            for index in tokens {
                let after = index.checked_sub(1).map_or(0, |before| self.tokens[before].end);
                out.extend_from_slice(&self.source[after..self.tokens[index].end]);
            }
        };
        let mut next = node.tokens.start;
        for child in &node.children {
            own(next..child.tokens.start, out);
            self.print_node(child, out);
            next = child.tokens.end;
        }
        own(next..node.tokens.end, out);
    }

    pub(crate) fn first(&self, node: &Node) -> &'a str {
        self.tokens[node.tokens.start].text
    }

    pub(crate) fn last(&self, node: &Node) -> &'a str {
        self.tokens[node.tokens.end - 1].text
    }

    pub(crate) fn words(&self, node: &Node) -> impl Iterator<Item = &'a str> + Clone {
        self.tokens[node.tokens.clone()].iter().map(|token| token.text)
    }

    /// The index of its first token after its annotations.
    pub(crate) fn keyword(&self, node: &Node) -> usize {
        let annotations = node.children.iter().take_while(|it| it.kind == Kind::Annotation);
        annotations.fold(node.tokens.start, |next, it| {
            if it.tokens.start == next { it.tokens.end } else { next }
        })
    }

    pub(crate) fn declared(&self, node: &Node) -> &'a str {
        node.child(Kind::Declared).map_or("", |name| self.first(name))
    }

    pub(crate) fn has_modifier(&self, node: &Node, modifier: &str) -> bool {
        node.all(Kind::Modifier).any(|it| self.first(it) == modifier)
    }

    /// Whether a method declares what it throws.
    pub(crate) fn throws(&self, method: &Node) -> bool {
        let mut head = self.words(method).take(method.body().tokens.start - method.tokens.start);
        head.any(|word| word == "throws")
    }

    /// The last part of the name with which a type or an annotation begins.
    pub(crate) fn simple_name(&self, node: &Node) -> &'a str {
        let words = self.words(node).skip_while(|word| matches!(*word, "@" | "new"));
        words.take_while(|word| !matches!(*word, "[" | "(" | "{" | "@")).last().unwrap_or("")
    }
}
