//! Joins modules into one program, and parses the functions that its own code can reach.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::debug::{Node, is_library};
use crate::ir::{Body, Definition, Module, Op, Value, tokens};
use crate::{sorted, starts_with_any};

#[derive(Default)]
pub struct Symbol<'a> {
    pub name: &'a str,
    /// The module that defines it, and its place there.
    pub definition: Option<(usize, usize)>,
    /// Its place among the functions, once it is parsed.
    pub function: Option<u32>,
    /// Whether nothing can be written at its address.
    pub is_constant: bool,
    /// The symbols that its body or its value names.
    pub names: Vec<u32>,
}

pub struct Parsed {
    pub symbol: u32,
    pub module: usize,
    /// Its `DISubprogram`.
    pub debug: Option<u32>,
    pub is_library: bool,
    pub body: Body,
}

/// Whether a Rust symbol is of our own crate or of rayon's scheduler, which are not looked into.
pub fn is_scheduler(name: &str) -> bool {
    starts_with_any(name, &["_ZN8weftline", "_ZN10rayon_core"]) || name.contains("$LT$weftline..")
}

/// Where a name counts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach {
    Module(usize),
    Binary(u32),
    All,
}

pub struct Linked<'a> {
    /// Each with its binary.
    pub modules: &'a [(u32, Module<'a>)],
    pub symbols: Vec<Symbol<'a>>,
    pub functions: Vec<Parsed>,
    /// The functions whose addresses are taken, each with its slot if that is in a virtual table.
    pub addressed: FxHashSet<(u32, Option<u32>)>,
    by_name: FxHashMap<(Reach, &'a str), u32>,
}

impl<'a> Linked<'a> {
    pub fn new(modules: &'a [(u32, Module<'a>)]) -> Self {
        let (symbols, functions, addressed, by_name) = Default::default();
        let mut linked = Self { modules, symbols, functions, addressed, by_name };
        for (index, (binary, module)) in modules.iter().enumerate() {
            for (place, global) in module.globals.iter().enumerate() {
                let reach =
                    if global.is_local { Reach::Module(index) } else { Reach::Binary(*binary) };
                if !linked.by_name.contains_key(&(reach, global.name)) {
                    let symbol = linked.add(reach, global.name, Some((index, place)));
                    if !global.is_local {
                        linked.by_name.entry((Reach::All, global.name)).or_insert(symbol);
                    }
                }
            }
        }
        let is_own = |symbol: &u32| linked.is_own(*symbol);
        let mut pending: Vec<u32> = (0..linked.symbols.len() as u32).filter(is_own).rev().collect();
        let mut seen = FxHashSet::from_iter(pending.iter().copied());
        while let Some(symbol) = pending.pop() {
            linked.parse(symbol);
            pending.extend(
                linked.symbols[symbol as usize].names.iter().filter(|it| seen.insert(**it)),
            );
        }
        linked
    }

    fn add(&mut self, reach: Reach, name: &'a str, definition: Option<(usize, usize)>) -> u32 {
        let symbol = self.symbols.len() as u32;
        self.symbols.push(Symbol { name, definition, ..Symbol::default() });
        self.symbols[symbol as usize].is_constant = match self.definition(symbol) {
            Some((_, Definition::Variable(text))) => {
                text.split(' ').take(8).any(|it| it == "constant")
            }
            found => found.is_some(),
        };
        self.by_name.insert((reach, name), symbol);
        symbol
    }

    pub fn definition(&self, symbol: u32) -> Option<(usize, &'a Definition<'a>)> {
        let (module, place) = self.symbols[symbol as usize].definition?;
        Some((module, &self.modules[module].1.globals[place].definition))
    }

    pub fn node(&self, module: usize, id: u32) -> Option<Node<'a, 'a>> {
        self.modules[module].1.node(id)
    }

    /// A function's `DISubprogram`.
    pub fn debug(&self, function: &Parsed) -> Option<Node<'a, 'a>> {
        self.node(function.module, function.debug?)
    }

    fn is_own(&self, symbol: u32) -> bool {
        !is_scheduler(self.symbols[symbol as usize].name)
            && self.subprogram(symbol).is_some_and(|it| !is_library(&it.file()))
    }

    fn subprogram(&self, symbol: u32) -> Option<Node<'a, 'a>> {
        let (module, Definition::Function { header, .. }) = self.definition(symbol)? else {
            return None;
        };
        self.node(module, tokens::debug_reference(&tokens::of(header))?)
    }

    /// The function that a value is.
    pub fn function_at(&self, value: Value) -> Option<u32> {
        let Value::Global(symbol, _) = value else { return None };
        self.symbols[symbol as usize].function
    }

    fn resolve(&mut self, module: usize, name: &'a str) -> u32 {
        let find = |linked: &Self, module: usize, name| {
            let reaches =
                [Reach::Module(module), Reach::Binary(linked.modules[module].0), Reach::All];
            reaches.into_iter().find_map(|reach| linked.by_name.get(&(reach, name)).copied())
        };
        let symbol = find(self, module, name).unwrap_or_else(|| self.add(Reach::All, name, None));
        match self.definition(symbol) {
            Some((module, Definition::Alias(target))) => {
                find(self, module, target).unwrap_or(symbol)
            }
            _ => symbol,
        }
    }

    fn parse(&mut self, symbol: u32) {
        let mut names = Vec::new();
        match self.definition(symbol) {
            Some((module, Definition::Function { header, body })) => {
                let body = self.modules[module].1.body(header, body, &mut |name| {
                    names.push(self.resolve(module, name));
                    names[names.len() - 1]
                });
                for instruction in &body.instructions {
                    let skipped = usize::from(matches!(instruction.op, Op::Call { .. }));
                    for operand in instruction.operands.iter().skip(skipped) {
                        if let Value::Global(symbol, _) = operand {
                            self.addressed.insert((*symbol, None));
                        }
                    }
                }
                let debug = self.subprogram(symbol).map(|it| it.id);
                let is_library = !self.is_own(symbol);
                self.symbols[symbol as usize].function = Some(self.functions.len() as u32);
                self.functions.push(Parsed { symbol, module, debug, is_library, body });
            }
            Some((module, Definition::Variable(text))) => {
                let is_table = self.symbols[symbol as usize].name.starts_with("_ZTV");
                // In a virtual table, the slots count from after each pointer to the class's type.
                let mut slot = 0;
                for name in
                    tokens::of(text).into_iter().filter(|it| it.starts_with('@')).map(tokens::bare)
                {
                    let named = self.resolve(module, name);
                    self.addressed.insert((named, is_table.then_some(slot)));
                    slot = if name.starts_with("_ZTI") { 0 } else { slot + 1 };
                    names.push(named);
                }
            }
            _ => {}
        }
        self.symbols[symbol as usize].names = sorted(names);
    }
}
