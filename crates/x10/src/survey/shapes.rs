//! Recognises the forms of statements and expressions that matter to probes.

use crate::tree::{Kind, Node, Tree};

/// The `async` that the compiler makes one statement with this `at`.
pub fn joined_async(at: &Node) -> Option<&Node> {
    let only = match (at.body().kind, at.body().operand()) {
        (Kind::Block, first) if std::ptr::eq(first, at.body().body()) => first,
        _ => at.body(),
    };
    Some(only).filter(|it| it.kind == Kind::Async)
}

pub fn is_annotated(tree: &Tree, node: &Node, name: &str) -> bool {
    node.all(Kind::Annotation).any(|it| tree.simple_name(it) == name)
}

/// The start of a path such as `a.b.c`, if the expression is one.
pub fn path_root(node: &Node) -> Option<&Node> {
    match node.kind {
        Kind::Name | Kind::This => Some(node),
        Kind::Member => path_root(node.operand()),
        _ => None,
    }
}

/// `x.name()`, as `x` and `name`.
pub fn bare_call<'a, 't>(tree: &Tree<'a>, node: &'t Node) -> Option<(&'t Node, &'a str)> {
    match (node.kind, node.children.as_slice()) {
        (Kind::Call, [callee]) if callee.kind == Kind::Member => {
            Some((callee.operand(), tree.last(callee)))
        }
        _ => None,
    }
}

/// The expressions that may be the value of a closure's body.
pub fn values(body: &Node) -> Vec<&Node> {
    fn returned<'t>(node: &'t Node, found: &mut Vec<&'t Node>) {
        for child in node.children.iter().filter(|it| !it.kind.is_expression()) {
            match child.kind {
                Kind::Return => {
                    found.extend(child.children.iter().filter(|it| it.kind.is_expression()))
                }
                Kind::Class => {}
                _ => returned(child, found),
            }
        }
    }
    if body.kind != Kind::Block {
        return vec![body];
    }
    let mut found = Vec::new();
    returned(body, &mut found);
    found.extend(body.children.last().filter(|last| last.kind.is_expression()));
    found
}

/// Whether an `at` expression goes to a global reference's home, and only reads through it.
pub fn only_fetches(tree: &Tree, at: &Node) -> bool {
    let place = at.operand();
    let is_home = place.kind == Kind::Member && tree.last(place) == "home";
    let reference = if is_home { place.operand() } else { place };
    let follows = |node: &Node| {
        node.kind == Kind::Call
            && node.children.len() == 1
            && tree.words(node.operand()).eq(tree.words(reference))
    };
    let acts = |node: &Node| {
        use Kind::*;
        matches!(node.kind, Assignment | Evaluation | Loop | Async | At | AtExpression | Finish)
    };
    at.body().holds(&follows) && !at.body().holds(&acts)
}

/// Whether a `return`, a `break` or a `continue` may leave a statement.
pub fn jumps_out(tree: &Tree, node: &Node) -> bool {
    /// `targets` are the labels around the node, and the jumps without one that stay within.
    fn leaves<'a>(tree: &Tree<'a>, node: &Node, targets: &mut Vec<&'a str>) -> bool {
        let (outer, word) = (targets.len(), tree.keyword(node));
        match (node.kind, tree.tokens[word].text) {
            (Kind::Return, _) => return true,
            (Kind::Statement, jump @ ("break" | "continue")) => {
                let label = Some(tree.tokens[word + 1].text).filter(|next| *next != ";");
                return !targets.contains(&label.unwrap_or(jump));
            }
            (Kind::Statement, "switch") => targets.push("break"),
            (Kind::Loop | Kind::AtEach, _) => targets.extend(["break", "continue"]),
            (Kind::Labelled, label) => targets.push(label),
            (kind, _) if kind == Kind::Class || kind.is_expression() => return false,
            _ => {}
        }
        let found = node.children.iter().any(|child| leaves(tree, child, targets));
        targets.truncate(outer);
        found
    }
    leaves(tree, node, &mut Vec::new())
}

/// Whether the compiler may find that nothing after a statement is reached, jumps aside.
pub fn may_never_end(tree: &Tree, node: &Node) -> bool {
    let never = |it: &Node| may_never_end(tree, it);
    let (conditions, statements): (Vec<_>, Vec<_>) = (node.children.iter())
        .filter(|it| it.kind != Kind::Annotation)
        .partition(|it| it.kind.is_expression());
    match (node.kind, tree.tokens[tree.keyword(node)].text) {
        (Kind::Statement, "throw") => true,
        (Kind::Statement, "if") => {
            statements.len() > conditions.len() && statements.into_iter().all(never)
        }
        (Kind::Loop, word) => {
            let endless = |pair: (&str, &str)| matches!(pair, ("(" | ";", "true") | (";", ";"));
            tree.words(node).zip(tree.words(node).skip(1)).any(endless)
                || (word == "do" && statements.into_iter().any(never))
        }
        (Kind::Async | Kind::AtEach | Kind::Class, _) => false,
        _ => statements.into_iter().any(never),
    }
}

pub fn is_main(tree: &Tree, method: &Node) -> bool {
    let mut formals = method.all(Kind::Variables);
    tree.declared(method) == "main"
        && tree.has_modifier(method, "static")
        && formals.next().is_some_and(|it| tree.words(it).any(|word| word == "String"))
        && formals.next().is_none()
}
