//! The source places, names and variables of functions.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::graph::Graph;
use super::link::{Linked, Parsed};
use super::memory::{MemoryRange, Origin};
use super::variables::Variable;
use crate::contains_any;
use crate::ir::debug::{Node, is_library};
use crate::ir::{Definition, UNBOUNDED, tokens};
use crate::program::Location;

pub struct Source<'a> {
    linked: &'a Linked<'a>,
    pub files: IndexSet<String, FxBuildHasher>,
    /// The file of each scope, by module.
    scopes: FxHashMap<(usize, u32), u32>,
    globals: FxHashMap<u32, Option<Variable>>,
    /// For each body that OpenMP has outlined, the symbol that names it.
    hosts: FxHashMap<u32, u32>,
}

/// Compilers give their own variables names that the source could not.
fn is_made_up(name: &str) -> bool {
    name.is_empty() || name.starts_with('.') || name.starts_with("__")
}

impl<'a> Source<'a> {
    pub fn new(linked: &'a Linked<'a>) -> Self {
        let is_outlined = |symbol: &&u32| {
            contains_any(linked.symbols[**symbol as usize].name, &["omp_outlined", ".omp_task"])
        };
        let named = (0..).zip(&linked.symbols).flat_map(|(host, it)| {
            it.names.iter().filter(is_outlined).map(move |body| (*body, host))
        });
        let (files, scopes, globals) = Default::default();
        Self { linked, files, scopes, globals, hosts: named.collect() }
    }

    pub fn file(&mut self, node: &Node) -> u32 {
        self.files.insert_full(node.file()).0 as u32
    }

    /// Of each instruction. What was inlined before the IR was kept has the place of its call.
    pub fn locations(&mut self, function: &Parsed) -> Vec<Location> {
        let (module, mut known) = (function.module, FxHashMap::default());
        let mut read = |id| {
            let node = self.linked.node(module, id)?.chain("inlinedAt").last()?;
            let scope = tokens::reference(node.word("scope"))?;
            if !self.scopes.contains_key(&(module, scope)) {
                let file = self.file(&node.get("scope")?);
                self.scopes.insert((module, scope), file);
            }
            let (line, column) = (node.number("line") as u32, node.number("column") as u32);
            Some(Location { line, column, file: self.scopes[&(module, scope)] })
        };
        let ids = function.body.instructions.iter().map(|it| it.location);
        ids.map(|id| {
            id.and_then(|id| *known.entry(id).or_insert_with(|| read(id))).unwrap_or_default()
        })
        .collect()
    }

    /// The `DISubprogram` of the function in whose source it stands.
    fn host(&self, function: &Parsed) -> Option<Node<'a, 'a>> {
        let hosts = std::iter::successors(Some(function.symbol), |it| self.hosts.get(it).copied());
        let host = self.linked.symbols[hosts.take(64).last()? as usize].function?;
        self.linked.debug(&self.linked.functions[host as usize])
    }

    pub fn context(&self, function: &Parsed) -> String {
        self.host(function).map(Node::function_name).unwrap_or_default()
    }

    fn variable(
        &mut self,
        module: usize,
        node: &Node,
        context: String,
        file: u32,
    ) -> Option<Variable> {
        let (name, kind) = (node.text("name"), node.get("type").map(|it| (module, it.id)));
        let declared = Location { line: node.number("line") as u32, column: 0, file };
        // See `chapel::names` for these two.
        let context = if node.word("isGlobal") == "true" { "global".into() } else { context };
        let assigned = node.text("assigned").split(' ').filter_map(|it| it.parse().ok()).collect();
        (!is_made_up(&name) && !is_library(&node.file())).then_some(Variable {
            name,
            context,
            kind,
            declared,
            is_parameter: node.number("arg") > 0 && node.word("isGlobal") != "true",
            assigned,
        })
    }

    fn global(&mut self, symbol: u32) -> Option<Variable> {
        let (module, Definition::Variable(text)) = self.linked.definition(symbol)? else {
            return None;
        };
        let node =
            self.linked.node(module, tokens::debug_reference(&tokens::of(text))?)?.get("var")?;
        let function = node
            .get("scope")
            .and_then(|it| it.chain("scope").find(|it| it.kind == "!DISubprogram"));
        let file = self.file(&node);
        self.variable(module, &node, function.map_or("global".into(), Node::function_name), file)
    }

    /// A function's own variables, and the globals that it touches, each with where it lies.
    pub fn variables(
        &mut self,
        function: &Parsed,
        graph: &mut Graph,
    ) -> Vec<(Variable, Vec<MemoryRange>)> {
        let Some(host) = self.host(function) else { return Vec::new() };
        let (file, context, mut found) = (self.file(&host), host.function_name(), Vec::new());
        for (object, it) in (0..).zip(&graph.pointing.memory.objects) {
            if let Origin::Global(symbol) = it.origin {
                if !self.globals.contains_key(&symbol) {
                    let global = self.global(symbol);
                    self.globals.insert(symbol, global);
                }
                found.extend(
                    self.globals[&symbol].clone().map(|it| (it, vec![MemoryRange::whole(object)])),
                );
            }
        }
        for declaration in &function.body.declarations {
            let node = self.linked.node(function.module, declaration.variable);
            let Some(variable) =
                node.and_then(|it| self.variable(function.module, &it, context.clone(), file))
            else {
                continue;
            };
            // In a lambda `this` is the closure, and each of Rust's `for` loops has an `iter`.
            let is_rust = self.files[file as usize].ends_with(".rs");
            if (variable.name == "this" && !context.contains("::"))
                || (variable.name == "iter" && is_rust)
            {
                continue;
            }
            let mut places = graph.pointing.targets(declaration.address);
            for step in &declaration.steps {
                let memory = &graph.pointing.memory;
                let behind = |place: &MemoryRange| memory.within(place.part(0, 1)).map(|it| it.1);
                places = match step {
                    Some(offset) => places.iter().map(|it| it.part(*offset, UNBOUNDED)).collect(),
                    None => places.iter().flat_map(behind).collect(),
                };
            }
            found.push((variable, places));
        }
        found
    }
}
