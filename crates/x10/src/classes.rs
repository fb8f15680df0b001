//! What the sources declare: each class's members, and which methods may throw.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::tree::{Kind, Node, Tree};

/// Longer lines of inheritance are cycles.
const MAX_ANCESTORS: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Member {
    pub is_static: bool,
    pub is_method: bool,
    /// Whether it is a field that holds a closure.
    pub is_function: bool,
}

#[derive(Default)]
pub struct Class<'a> {
    pub name: &'a str,
    file: usize,
    ancestors: Vec<&'a str>,
    members: FxHashMap<&'a str, Member>,
}

#[derive(Default)]
pub struct Classes<'a> {
    named: FxHashMap<&'a str, Vec<Class<'a>>>,
    /// The names of methods that declare what they throw.
    pub throwing: FxHashSet<&'a str>,
}

impl<'a> Class<'a> {
    pub fn of(tree: &Tree<'a>, node: &Node, file: usize) -> Self {
        let ancestors = node.all(Kind::Ancestor).map(|it| tree.simple_name(it)).collect();
        let mut class = Self { name: tree.declared(node), file, ancestors, ..Self::default() };
        for child in &node.children {
            let (is_static, is_method) =
                (tree.has_modifier(child, "static"), child.kind == Kind::Method);
            let fields = child.all(Kind::Declarator);
            for declaration in fields.chain(is_method.then_some(child)) {
                let member = class.members.entry(tree.declared(declaration)).or_default();
                member.is_static |= is_static;
                member.is_method |= is_method;
                member.is_function |= !is_method && holds_function(tree, declaration);
            }
        }
        class
    }
}

/// Whether a declarator has a function's type, or a closure for its value.
pub fn holds_function(tree: &Tree, declarator: &Node) -> bool {
    declarator.child(Kind::Closure).is_some()
        || declarator.all(Kind::Type).any(|it| tree.first(it) == "(")
}

impl<'a> Classes<'a> {
    pub fn of(trees: &[&Tree<'a>]) -> Self {
        let mut classes = Self::default();
        for (file, tree) in trees.iter().enumerate() {
            classes.add(tree, &tree.root, file);
        }
        classes
    }

    fn add(&mut self, tree: &Tree<'a>, node: &Node, file: usize) {
        if node.kind == Kind::Class {
            let class = Class::of(tree, node, file);
            self.named.entry(class.name).or_default().push(class);
        } else if node.kind == Kind::Method && tree.throws(node) {
            self.throwing.insert(tree.declared(node));
        }
        node.children.iter().for_each(|child| self.add(tree, child, file));
    }

    /// A member of a class, or of an ancestor that is among the sources.
    pub fn member(&self, class: &Class, name: &str) -> Option<Member> {
        let (mut pending, mut found) = (vec![class], None);
        for _ in 0..MAX_ANCESTORS {
            let Some(class) = pending.pop() else { break };
            if let Some(own) = class.members.get(name) {
                let all: &mut Member = found.get_or_insert(*own);
                all.is_static |= own.is_static;
                all.is_method |= own.is_method;
            }
            pending.extend(class.ancestors.iter().filter_map(|it| self.find(it, class.file)));
        }
        found
    }

    /// The only class of a name, or else the file's own.
    fn find(&self, name: &str, file: usize) -> Option<&Class<'a>> {
        match self.named.get(name)?.as_slice() {
            [only] => Some(only),
            several => several.iter().find(|class| class.file == file),
        }
    }
}
