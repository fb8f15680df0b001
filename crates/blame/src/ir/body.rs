//! A function's instructions, blocks and variables.

use std::ops::Range;

use super::Module;
use super::instruction::{Instruction, LocalNames, Value};
use super::tokens::{self, bare, enclosed, parts};
use crate::starts_with_any;

/// Where a source variable lives.
pub struct Declaration {
    /// Its `DILocalVariable`.
    pub variable: u32,
    pub address: Value,
    /// What leads from that to it: each is an offset, or `None` to follow a pointer.
    pub steps: Vec<Option<u32>>,
}

#[derive(Default)]
pub struct Body {
    /// A letter for its result's type, and one for each parameter's.
    pub signature: String,
    /// Whether its first parameter is the room for its result.
    pub has_result_room: bool,
    pub instructions: Vec<Instruction>,
    /// Each one's instructions, and its successors.
    pub blocks: Vec<(Range<u32>, Vec<u32>)>,
    pub declarations: Vec<Declaration>,
}

enum Line {
    Instruction,
    Declaration,
    Ignored,
}

fn classify(tokens: &[&str]) -> Line {
    const IGNORED: [&str; 4] = ["#", "@llvm.dbg.", "@llvm.lifetime.", "@llvm.assume"];
    let callee = || tokens.iter().take(8).find(|it| it.starts_with("@llvm.")).copied();
    match tokens.first().copied().filter(|it| it.starts_with('#')).or_else(callee) {
        Some("#dbg_declare" | "@llvm.dbg.declare") => Line::Declaration,
        Some(name) if starts_with_any(name, &IGNORED) => Line::Ignored,
        _ => Line::Instruction,
    }
}

/// The tokens of each statement, which may run over several lines.
fn statements(text: &str) -> Vec<Vec<&str>> {
    let (mut all, mut is_open) = (Vec::<Vec<&str>>::new(), false);
    for line in text.lines() {
        let tokens = tokens::of(line);
        let Some(&first) = tokens.first() else { continue };
        let goes_on =
            matches!(first, "to" | "catch" | "cleanup" | "filter") && tokens.get(1) != Some(&":");
        let was_open = is_open;
        is_open = tokens.last() == Some(&"[") || (is_open && first != "]");
        match all.last_mut() {
            Some(last) if was_open || goes_on => last.extend(tokens),
            _ => all.push(tokens),
        }
    }
    all
}

fn declaration<'a>(tokens: &[&'a str], scope: &mut LocalNames<'a, '_>) -> Option<Declaration> {
    let (arguments, _) = enclosed(&tokens[tokens.iter().position(|it| *it == "(")?..])?;
    let [address, variable, expression, ..] = parts(arguments).collect::<Vec<_>>()[..] else {
        return None;
    };
    let mut steps = Vec::new();
    for (place, word) in expression.iter().enumerate() {
        match *word {
            "DW_OP_deref" => steps.push(None),
            "DW_OP_plus_uconst" => steps.push(Some(expression.get(place + 2)?.parse().ok()?)),
            _ => {}
        }
    }
    Some(Declaration {
        variable: tokens::reference(variable.last()?)?,
        address: scope.value(address),
        steps,
    })
}

impl<'a> Module<'a> {
    /// `symbol` numbers the globals that it names.
    pub fn body(
        &self,
        header: &'a str,
        text: &'a str,
        symbol: &mut dyn FnMut(&'a str) -> u32,
    ) -> Body {
        let (values, blocks) = Default::default();
        let (mut scope, mut body) =
            (LocalNames { types: &self.types, values, blocks, symbol }, Body::default());
        let header = tokens::of(header);
        let name = header.iter().position(|it| it.starts_with('@')).unwrap_or(0);
        body.signature.push(scope.class(&header[..name]));
        let parameters = header.get(name + 1..).and_then(enclosed).map_or(&[][..], |it| it.0);
        for (place, parameter) in (0..).zip(parts(parameters).filter(|it| *it != ["..."])) {
            body.signature.push(scope.class(parameter));
            body.has_result_room |= parameter.contains(&"sret");
            scope.values.extend(parameter.last().map(|name| (bare(name), Value::Parameter(place))));
        }

        let (statements, mut count) = (statements(text), 0);
        for statement in &statements {
            if let [label, ":"] = statement[..] {
                scope.blocks.insert(bare(label), body.blocks.len() as u32);
                body.blocks.push((count..count, Vec::new()));
            } else if let Line::Instruction = classify(statement) {
                if let [name, "=", ..] = statement[..] {
                    scope.values.insert(bare(name), Value::Result(count));
                }
                if body.blocks.is_empty() {
                    body.blocks.push((0..0, Vec::new()));
                }
                count += 1;
                body.blocks.last_mut().into_iter().for_each(|block| block.0.end = count);
            }
        }
        let mut block = 0;
        for statement in statements.iter().filter(|it| !matches!(it[..], [_, ":"])) {
            match classify(statement) {
                Line::Instruction => {
                    while body.blocks[block].0.end as usize <= body.instructions.len() {
                        block += 1;
                    }
                    // What an exception leads to is no part of a slice.
                    let usual = statement.split(|it| *it == "unwind").next().unwrap_or_default();
                    let labels = usual.windows(2).filter(|pair| pair[0] == "label");
                    let successors = labels.filter_map(|pair| scope.blocks.get(bare(pair[1])));
                    body.blocks[block].1.extend(successors);
                    let skipped = if statement.get(1) == Some(&"=") { 2 } else { 0 };
                    body.instructions.push(scope.instruction(&statement[skipped..]));
                }
                Line::Declaration => body.declarations.extend(declaration(statement, &mut scope)),
                Line::Ignored => {}
            }
        }
        for (_, successors) in &mut body.blocks {
            successors.sort_unstable();
            successors.dedup();
        }
        body
    }
}
