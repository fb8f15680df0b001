//! Gives the debug information of generated C the names of the Chapel source.
//!
//! What the source does not declare loses its name, and so is hidden. Variables get two fields that
//! LLVM does not have: `isGlobal`, and `assigned`, the lines that assign to an array.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Source;
use crate::ir::debug::MAX_CHAIN;
use crate::starts_with_any;

/// Whether it is a function that the compiler makes of a `forall`, an `on` or the like.
fn is_outlined(name: &str) -> bool {
    starts_with_any(name, &["coforall_fn", "cobegin_fn", "begin_fn", "on_fn", "wrap"])
}

/// Where a field's value lies in a node's text.
fn field(node: &str, name: &str) -> Option<Range<usize>> {
    let start = ['(', ' '].iter().find_map(|before| node.find(&format!("{before}{name}: ")))?;
    let start = start + name.len() + 3;
    let rest = &node[start..];
    let length = match rest.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => rest.find([',', ')'])?,
    };
    Some(start..start + length)
}

fn value<'a>(node: &'a str, name: &str) -> &'a str {
    field(node, name).map_or("", |place| node[place].trim_matches('"'))
}

fn set(node: &mut String, name: &str, text: &str) {
    field(node, name).into_iter().for_each(|place| node.replace_range(place, text));
}

/// Without the ending that keeps it apart from C's names.
fn plain(name: &str) -> Option<&str> {
    name.trim_end_matches(|last: char| last.is_ascii_digit()).strip_suffix("_chpl")
}

/// Such as `[] real(64)`.
fn type_name(name: &str) -> Option<String> {
    const SCALARS: [(&str, &str); 7] = [
        ("_real64", "real"),
        ("_real32", "real(32)"),
        ("_complex128", "complex"),
        ("uint64_t", "uint"),
        ("int64_t", "int"),
        ("int32_t", "int(32)"),
        ("chpl_bool", "bool"),
    ];
    if let Some(array) = name.strip_prefix("_array_") {
        // Its rank, its indices' type and whether it is strided come before its elements' type.
        let element = ["_t_F_", "_t_T_"].iter().find_map(|it| Some(array.split_once(it)?.1))?;
        let scalar = SCALARS.iter().find(|it| element.starts_with(it.0)).map(|it| it.1);
        return Some(format!("[] {}", scalar.or(element.split('_').find(|it| !it.is_empty()))?));
    }
    let scalar = SCALARS.iter().find(|it| it.0 == name).map(|it| it.1);
    scalar.or(name.starts_with("_domain_").then_some("domain")).or(plain(name)).map(Into::into)
}

struct Translator<'a> {
    sources: &'a [Source],
    nodes: FxHashMap<&'a str, &'a str>,
    /// The program's own functions, as their source, line and name.
    functions: Vec<(&'a str, u32, &'a str)>,
    globals: Vec<&'a str>,
}

/// Rewrites a module's text.
pub fn translate(ir: &str, sources: &[Source]) -> String {
    let nodes =
        ir.lines().filter(|line| line.starts_with('!')).filter_map(|it| it.split_once(" = "));
    let (functions, globals) = Default::default();
    let mut translator = Translator { sources, nodes: nodes.collect(), functions, globals };
    for node in translator.nodes.values().copied().collect::<Vec<_>>() {
        let name = value(node, "name");
        if node.contains("!DIGlobalVariable(") {
            translator.globals.extend(plain(name));
        } else if node.contains("!DISubprogram(")
            && !is_outlined(name)
            && let Some(source) = translator.source_of(node)
        {
            translator.functions.push((&source.name, line_of(node), function_name(name)));
        }
    }
    translator.functions.sort_unstable();
    ir.lines().fold(String::with_capacity(ir.len()), |out, line| {
        let changed = line.starts_with('!').then(|| translator.node(line)).flatten();
        out + changed.as_deref().unwrap_or(line) + "\n"
    })
}

fn line_of(node: &str) -> u32 {
    value(node, "line").parse().unwrap_or(0)
}

fn function_name(name: &str) -> &str {
    match name {
        "chpl_user_main" => "main",
        _ => name.strip_prefix("chpl__init_").or(plain(name)).unwrap_or(name),
    }
}

impl<'a> Translator<'a> {
    fn follow(&self, node: &str, name: &str) -> &'a str {
        self.nodes.get(value(node, name)).copied().unwrap_or_default()
    }

    /// The node that the field `first` leads to, and those that `next` leads on to.
    fn chain(&self, node: &str, first: &str, next: &str) -> impl Iterator<Item = &'a str> {
        let first = self.follow(node, first);
        std::iter::successors(Some(first), move |it| Some(self.follow(it, next))).take(MAX_CHAIN)
    }

    fn source_of(&self, node: &str) -> Option<&'a Source> {
        let path = value(self.follow(node, "file"), "filename");
        self.sources.iter().find(|source| path.rsplit('/').next() == Some(&source.name))
    }

    fn node(&self, original: &str) -> Option<String> {
        let (name, mut node) = (value(original, "name"), original.to_owned());
        let new = if name.is_empty() {
            return None;
        } else if node.contains("!DILocalVariable(") || node.contains("!DIGlobalVariable(") {
            self.variable(&mut node, name).unwrap_or_default().to_owned()
        } else if node.contains("!DISubprogram(") {
            let place = (&*self.source_of(original)?.name, line_of(original));
            let before = self.functions.iter().rfind(|it| it.0 == place.0 && it.1 <= place.1);
            // Frames are known by the name that the binary has.
            node.insert_str(node.rfind(')')?, &format!(", linkageName: \"{name}\""));
            before
                .filter(|_| is_outlined(name))
                .map_or(function_name(name), |host| host.2)
                .to_owned()
        } else if node.contains("tag: DW_TAG_member") {
            let record = value(self.follow(original, "scope"), "name").trim_start_matches("chpl_");
            let is_own = |source: &&Source| {
                let rest = source.types.iter().filter_map(|it| record.strip_prefix(it.as_str()));
                rest.into_iter().any(|rest| rest.starts_with('_'))
            };
            let owner = self.sources.iter().find(is_own);
            plain(name)
                .filter(|it| owner.is_some_and(|own| own.declared.contains_key(*it)))
                .unwrap_or("")
                .into()
        } else {
            type_name(name).filter(|_| node.contains("tag: DW_TAG_typedef"))?
        };
        set(&mut node, "name", &format!("\"{new}\""));
        Some(node)
    }

    /// Its name in the source, if it has one.
    fn variable<'n>(&self, node: &mut String, name: &'n str) -> Option<&'n str> {
        let name = plain(name)?;
        let function = self.chain(node, "scope", "scope").find(|it| it.contains("!DISubprogram("));
        let source = match function {
            Some(function) => self.source_of(function)?,
            None => self.sources.iter().find(|it| it.declared.contains_key(name))?,
        };
        // A parallel loop or an `on` is handed the globals that it uses.
        let is_handed = self.globals.contains(&name)
            && !value(node, "arg").is_empty()
            && function.is_some_and(|it| is_outlined(value(it, "name")));
        let line = *source.declared.get(name).or(is_handed.then_some(&0))?;
        if function.is_none() || is_handed {
            let file = self.nodes.iter().find(|(_, it)| {
                it.starts_with("!DIFile(")
                    && value(it, "filename").rsplit('/').next() == Some(&source.name)
            });
            file.into_iter().for_each(|(id, _)| set(node, "file", id));
            set(node, "line", &line.to_string());
        }
        let is_array = self
            .chain(node, "type", "baseType")
            .take(3)
            .any(|it| value(it, "name").contains("_array_"));
        let lines =
            source.uses.iter().filter(|it| is_array && it.1.assigned.iter().any(|it| it == name));
        let lines = lines.map(|it| it.0).join(" ");
        let added = format!(", isGlobal: {is_handed}, assigned: \"{lines}\"");
        node.insert_str(node.rfind(')')?, &added);
        Some(name)
    }
}
