//! Reads LLVM's text IR, of any version from 14 on.
//!
//! It takes only what slicing needs, and refuses nothing: an instruction that it does not know is a
//! value that depends on all its operands. A function's body and a piece of debug information are
//! parsed when they are first wanted.

mod body;
pub mod debug;
mod instruction;
pub mod tokens;
mod types;

use rustc_hash::FxHashMap;

pub use self::body::Body;
pub use self::instruction::{Instruction, Op, Shift, UNBOUNDED, Value};
use self::tokens::bare;
use self::types::Types;

pub enum Definition<'a> {
    Function {
        header: &'a str,
        body: &'a str,
    },
    /// What follows its `=`.
    Variable(&'a str),
    Alias(&'a str),
}

pub struct Global<'a> {
    pub name: &'a str,
    /// Whether other modules cannot name it.
    pub is_local: bool,
    pub definition: Definition<'a>,
}

#[derive(Default)]
pub struct Module<'a> {
    pub globals: Vec<Global<'a>>,
    types: Types<'a>,
    metadata: FxHashMap<u32, &'a str>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut module, mut rest) = (Self::default(), text);
        while !rest.is_empty() {
            let line;
            (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
            let is_local =
                |words: &str| words.starts_with("internal ") || words.starts_with("private ");
            if let Some(header) = line.strip_prefix("define ") {
                let body;
                (body, rest) = rest.split_once("\n}").unwrap_or((rest, ""));
                let name = tokens::of(header).into_iter().find(|it| it.starts_with('@'));
                module.globals.extend(name.map(|name| Global {
                    name: bare(name),
                    is_local: is_local(header),
                    definition: Definition::Function { header, body },
                }));
            } else if let Some((name, value)) = line.split_once(" = ") {
                if let Some(number) = tokens::reference(name) {
                    module.metadata.insert(number, value);
                } else if let Some(definition) = value.strip_prefix("type ") {
                    module.types.named.insert(name, definition);
                } else if name.starts_with('@') && !value.starts_with("external ") {
                    let is_alias = value.split(' ').take(6).any(|word| word == "alias");
                    let target = || tokens::of(value).into_iter().rfind(|it| it.starts_with('@'));
                    let definition = match is_alias.then(target).flatten() {
                        Some(target) => Definition::Alias(bare(target)),
                        None => Definition::Variable(value),
                    };
                    module.globals.push(Global {
                        name: bare(name),
                        is_local: is_local(value),
                        definition,
                    });
                }
            }
        }
        module
    }
}
