//! Finds a file's statements that can have probes, what each captures, and what calls what.

mod names;
pub mod shapes;

use std::sync::Arc;

use self::names::{Level, Local, Meaning, Names};
use crate::classes::{Class, Classes, holds_function};
use crate::tree::{Kind, Node, Tree};

/// The name under which closures are called.
pub const APPLY: &str = "operator";

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Method,
    /// With whether it is a whole statement.
    Call(bool),
    Main,
    Async,
    AtAsync,
    At,
    /// Whether its place can be worked out inside a closure, and whether it only fetches.
    AtExpression {
        is_path: bool,
        fetches: bool,
    },
    AtEach,
    Finish,
    Atomic,
    When,
    Advance,
    AdvanceAll,
}

impl Form {
    /// As in a `Probe` record.
    pub fn word(self) -> &'static str {
        match self {
            Self::Method | Self::Call(_) => "call",
            Self::Main => "main",
            Self::Async | Self::AtAsync => "async",
            Self::AtExpression { fetches: true, .. } => "fetch",
            Self::At | Self::AtExpression { .. } => "at",
            Self::AtEach => "ateach",
            Self::Finish => "finish",
            Self::Atomic => "atomic",
            Self::When => "when",
            Self::Advance | Self::AdvanceAll => "clock",
        }
    }
}

/// Where something stands.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// The nearest site around it.
    pub site: Option<usize>,
    /// Whether a closure lies between.
    pub in_closure: bool,
}

/// A method, a statement or a call.
pub struct Site<'a, 't> {
    pub node: &'t Node,
    pub form: Form,
    pub context: Context,
    pub class: Arc<str>,
    pub method: &'a str,
    pub line: u32,
    /// The variables that it surely copies.
    pub captures: Vec<&'a str>,
    /// Whether it is a `finish` whose activities use a `var` from outside it.
    pub lends_var: bool,
    /// How many locals are declared outside it.
    locals: usize,
    /// Why it cannot have a probe.
    pub obstacle: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// What is called.
    pub name: &'a str,
    pub context: Context,
    /// Its own site, if a probe can stand around it.
    pub site: Option<usize>,
}

pub struct Survey<'a, 't> {
    pub tree: &'t Tree<'a>,
    pub path: &'t str,
    pub package: String,
    /// Each before those within it.
    pub sites: Vec<Site<'a, 't>>,
    pub calls: Vec<Call<'a>>,
}

struct Surveyor<'a, 't> {
    found: Survey<'a, 't>,
    file: usize,
    names: Names<'a, 't>,
    context: Context,
    class: Arc<str>,
    method: &'a str,
    /// Whether `this` is whole, unlike in a constructor or a field's value.
    has_this: bool,
    /// The sites around this point that copy, with what is declared outside them.
    copiers: Vec<Copier<'a>>,
}

struct Copier<'a> {
    site: usize,
    level: Level,
    has_this: bool,
    /// Those that it initialises, and that so cannot be read before it.
    assigned: Vec<&'a str>,
}

impl<'a, 't> Survey<'a, 't> {
    pub fn of(tree: &'t Tree<'a>, path: &'t str, file: usize, known: &'t Classes<'a>) -> Self {
        let package = tree.root.all(Kind::Package).flat_map(|it| tree.words(it)).collect();
        let mut surveyor = Surveyor {
            found: Self { tree, path, package, sites: Vec::new(), calls: Vec::new() },
            file,
            names: Names { known, locals: Vec::new(), classes: Vec::new() },
            context: Context::default(),
            class: "".into(),
            method: "",
            has_this: false,
            copiers: Vec::new(),
        };
        surveyor.visit(&tree.root);
        surveyor.found
    }
}

impl<'a, 't> Surveyor<'a, 't> {
    fn visit_all(&mut self, nodes: &'t [Node]) {
        nodes.iter().for_each(|node| self.visit(node));
    }

    fn visit(&mut self, node: &'t Node) {
        self.visit_within(node, None);
    }

    fn visit_children(&mut self, node: &'t Node) {
        node.children.iter().for_each(|child| self.visit_within(child, Some(node)));
    }

    fn visit_within(&mut self, node: &'t Node, parent: Option<&'t Node>) {
        let tree = self.found.tree;
        let (context, locals) = (self.context, self.names.locals.len());
        match node.kind {
            Kind::Type | Kind::Result | Kind::Ancestor | Kind::Annotation | Kind::Import => {}
            Kind::Variables => return self.declare(node),
            Kind::Class => self.class(node),
            Kind::Name => self.mention(tree.first(node)),
            Kind::This => self.capture_this(self.names.classes.len().saturating_sub(1)),
            Kind::Call | Kind::New => self.call(node, parent),
            Kind::Closure => {
                self.context.in_closure = true;
                self.visit_children(node);
            }
            // The compiler wants a kernel just as it is written.
            _ if shapes::is_annotated(tree, node.body(), "CUDA") => {}
            Kind::At | Kind::AtEach | Kind::AtExpression => self.copier(node),
            _ => {
                if let Some(form) = self.form(node) {
                    let site = self.add_site(node, form);
                    let is_plain = tree.first(node) == "finish";
                    if form == Form::Finish && !is_plain && shapes::jumps_out(tree, node) {
                        self.found.sites[site].obstacle =
                            Some("it is clocked or annotated, and a jump leaves it");
                    }
                }
                if node.kind == Kind::Assignment {
                    self.assign(node.operand());
                }
                self.visit_children(node);
            }
        }
        self.context = context;
        self.names.locals.truncate(locals);
    }

    fn form(&self, node: &Node) -> Option<Form> {
        let tree = self.found.tree;
        Some(match node.kind {
            Kind::Async => Form::Async,
            Kind::Finish => Form::Finish,
            Kind::Atomic => Form::Atomic,
            Kind::When => Form::When,
            Kind::Evaluation => match shapes::bare_call(tree, node.body())? {
                (class, "advanceAll") if tree.last(class) == "Clock" => Form::AdvanceAll,
                (receiver, "advance") if self.is_object(receiver) => Form::Advance,
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whether an expression is surely a value that can be put in a variable.
    fn is_object(&self, node: &Node) -> bool {
        match shapes::path_root(node).map(|root| (root.kind, self.found.tree.first(root))) {
            Some((Kind::Name, name)) => !matches!(self.names.meaning(name), Meaning::Unknown),
            Some(_) => node.kind != Kind::This,
            None => node.kind == Kind::Call,
        }
    }

    fn add_site(&mut self, node: &'t Node, form: Form) -> usize {
        let (tree, index) = (self.found.tree, self.found.sites.len());
        let word = node.child(Kind::Declared).map_or(tree.keyword(node), |name| name.tokens.start);
        self.found.sites.push(Site {
            node,
            form,
            context: self.context,
            class: self.class.clone(),
            method: self.method,
            line: tree.tokens[word].line,
            captures: Vec::new(),
            lends_var: false,
            locals: self.names.locals.len(),
            obstacle: None,
        });
        self.context = Context { site: Some(index), in_closure: false };
        index
    }

    fn declare(&mut self, node: &'t Node) {
        let tree = self.found.tree;
        let is_var = tree.has_modifier(node, "var");
        for declarator in node.all(Kind::Declarator) {
            self.visit_all(&declarator.children);
            let is_function = holds_function(tree, declarator);
            let names = declarator.all(Kind::Declared).map(|name| tree.first(name));
            self.names.locals.extend(names.map(|name| Local { name, is_var, is_function }));
        }
    }

    fn class(&mut self, node: &'t Node) {
        let (tree, outer) = (self.found.tree, (self.class.clone(), self.method, self.has_this));
        let (class, locals) = (Class::of(tree, node, self.file), self.names.locals.len());
        let class_name = class.name;
        // The arguments of an anonymous class's constructor stand outside it.
        node.children.iter().filter(|it| it.kind.is_expression()).for_each(|it| self.visit(it));
        self.names.classes.push((class, locals));
        self.class = self.names.class_name(&self.found.package).into();
        for member in node.children.iter().filter(|it| !it.kind.is_expression()) {
            self.context = Context::default();
            (self.method, self.has_this) = ("", false);
            if member.kind == Kind::Method {
                self.method(member, class_name);
            } else {
                self.visit(member);
            }
            self.names.locals.truncate(locals);
        }
        self.names.classes.pop();
        (self.class, self.method, self.has_this) = outer;
    }

    fn method(&mut self, node: &'t Node, class_name: &'a str) {
        let tree = self.found.tree;
        let (name, body) = (tree.declared(node), node.body());
        self.method = if name == "this" { class_name } else { name };
        self.has_this = name != "this" && !tree.has_modifier(node, "static");
        let is_main = body.kind == Kind::Block && shapes::is_main(tree, node);
        self.add_site(node, if is_main { Form::Main } else { Form::Method });
        self.visit_all(&node.children);
    }

    fn call(&mut self, node: &'t Node, parent: Option<&'t Node>) {
        let (callee, mut children) = (node.operand(), node.children.as_slice());
        let name = self.found.tree.last(callee);
        let meaning = (callee.kind == Kind::Name).then(|| self.names.meaning(name));
        let called = match meaning {
            _ if node.kind == Kind::New => Some(self.found.tree.simple_name(callee)),
            Some(Meaning::Local(..)) if self.names.has_method(name) => {
                children = &children[1..];
                Some(name)
            }
            Some(Meaning::Local(_, local)) => local.is_function.then_some(APPLY),
            Some(Meaning::Member(_, member)) if member.is_function => Some(APPLY),
            _ => matches!(callee.kind, Kind::Name | Kind::Member).then_some(name),
        };
        if let Some(name) = called {
            // Elsewhere it may be void, be assigned to, take a trailing closure, or have a clock's probe.
            let site = match parent.map(|parent| (parent.kind, parent)) {
                Some((Kind::Evaluation, statement)) if self.form(statement).is_some() => None,
                Some((Kind::Evaluation, statement)) => Some((statement, Form::Call(true))),
                Some((Kind::Closure | Kind::Block | Kind::Loop, _)) => None,
                Some((Kind::Statement, whole)) if whole.body().kind == Kind::Closure => None,
                Some((Kind::Assignment, whole)) if std::ptr::eq(whole.operand(), node) => None,
                _ => Some((node, Form::Call(false))),
            };
            let context = self.context;
            let site = site.map(|(node, form)| self.add_site(node, form));
            self.context = context;
            self.found.calls.push(Call { name, context, site });
        }
        self.visit_all(children);
    }

    fn mention(&mut self, name: &'a str) {
        match self.names.meaning(name) {
            Meaning::Local(index, local) => {
                if local.is_var {
                    self.lend(index);
                }
                for copier in self.copiers.iter().filter(|it| index < it.level.locals) {
                    let site = &mut self.found.sites[copier.site];
                    if local.is_var && matches!(site.form, Form::AtExpression { .. }) {
                        site.obstacle = Some("its body uses a `var`");
                    } else if !local.is_var && index >= copier.level.own_locals {
                        site.capture(name);
                    }
                }
            }
            Meaning::Member(class, member) if !member.is_static => self.capture_this(class),
            _ => {}
        }
    }

    fn assign(&mut self, target: &Node) {
        let name = self.found.tree.last(target);
        if target.kind == Kind::Name {
            self.copiers.iter_mut().for_each(|copier| copier.assigned.push(name));
        }
        if self.has_this {
            return;
        }
        let is_field = match target.kind {
            Kind::Name => matches!(self.names.meaning(name), Meaning::Member(..)),
            kind => kind == Kind::Member && target.operand().kind == Kind::This,
        };
        // The compiler lets an `async` set a `val` field in its outermost block only.
        let mut next = self.context.site.filter(|_| is_field);
        while let Some(site) = next.map(|index| &mut self.found.sites[index]) {
            if site.form == Form::Async {
                site.obstacle = Some("it sets a field in a constructor");
            }
            next = site.context.site;
        }
    }

    /// Marks the `finish` of each `async` around this use of a `var`.
    fn lend(&mut self, local: usize) {
        let (tree, mut next, mut is_spawned) = (self.found.tree, self.context.site, false);
        while let Some(index) = next.filter(|&it| local < self.found.sites[it].locals) {
            let site = &mut self.found.sites[index];
            is_spawned |= matches!(site.form, Form::Async | Form::AtAsync | Form::AtEach);
            if site.form == Form::Finish && std::mem::take(&mut is_spawned) && !site.lends_var {
                site.lends_var = true;
                if shapes::jumps_out(tree, site.node) {
                    site.obstacle = Some("its activities use a `var`, and a jump leaves it");
                }
            }
            next = site.context.site;
        }
    }

    fn capture_this(&mut self, class: usize) {
        for copier in self.copiers.iter().filter(|it| class < it.level.classes && it.has_this) {
            self.found.sites[copier.site].capture("this");
        }
    }

    /// An `at` or an `ateach`.
    fn copier(&mut self, node: &'t Node) {
        let tree = self.found.tree;
        let joined = shapes::joined_async(node).filter(|_| node.kind == Kind::At);
        let body = joined.unwrap_or(node).body();
        if shapes::is_annotated(tree, body, "CUDA") {
            return;
        }
        let (level, outside) = (self.names.level(), self.context);
        let form = match node.kind {
            Kind::AtEach => Form::AtEach,
            Kind::At if joined.is_some() => Form::AtAsync,
            Kind::At => Form::At,
            _ => Form::AtExpression {
                is_path: self.is_fixed_path(node.operand()),
                fetches: shapes::only_fetches(tree, node),
            },
        };
        let site = self.add_site(node, form);
        let inside = std::mem::replace(&mut self.context, outside);
        for statement in [Some(node), joined].into_iter().flatten() {
            self.visit_all(&statement.children[..statement.children.len() - 1]);
        }
        self.context = inside;
        self.copiers.push(Copier { site, level, has_this: self.has_this, assigned: Vec::new() });
        let first_call = self.found.calls.len();
        self.visit(body);
        let assigned = self.copiers.pop().map(|copier| copier.assigned).unwrap_or_default();
        self.found.sites[site].captures.retain(|name| !assigned.contains(name));
        if let Form::AtExpression { is_path, .. } = form {
            let obstacle = self.obstacle(node, is_path, first_call);
            let known = &mut self.found.sites[site].obstacle;
            *known = known.or(obstacle);
        }
    }

    /// What keeps an `at` expression from being put in a closure, and its value in a parcel.
    fn obstacle(&self, at: &Node, is_path: bool, first_call: usize) -> Option<&'static str> {
        let (tree, values) = (self.found.tree, shapes::values(at.body()));
        let calls = &self.found.calls[first_call..];
        if values.iter().all(|value| tree.words(value).eq(["null"])) {
            Some("it gives no value")
        } else if calls.iter().any(|call| self.names.known.throwing.contains(call.name))
            || (tree.words(at).any(|word| word == "throw")
                && tree.tokens.iter().any(|token| token.text.starts_with("Checked")))
        {
            Some("it may throw a checked exception")
        } else if !is_path && at.child(Kind::Annotation).is_some() {
            Some("it is annotated, and its place is no `val`")
        } else {
            None
        }
    }

    /// Whether a place is a path that a closure may capture. The type checker learns from those.
    fn is_fixed_path(&self, place: &Node) -> bool {
        let tree = self.found.tree;
        match shapes::path_root(place).map(|root| self.names.meaning(tree.first(root))) {
            Some(Meaning::Local(_, local)) => !local.is_var,
            Some(Meaning::Member(_, member)) => self.has_this || member.is_static,
            Some(Meaning::Unknown) => self.has_this,
            None => false,
        }
    }
}

impl<'a> Site<'a, '_> {
    /// `this` comes first, so that it is charged for what it shares with the others.
    fn capture(&mut self, name: &'a str) {
        if !self.captures.contains(&name) {
            self.captures.insert(if name == "this" { 0 } else { self.captures.len() }, name);
        }
    }
}
