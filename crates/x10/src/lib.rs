//! Parses X10 2.6, and inserts probes. `docs/reference/x10.md` is the manual.
//!
//! ```text
//! lexer ─▶ parser ─▶ classes ─▶ survey ─▶ choice ─▶ probes, support
//! ```
//!
//! Text is only inserted, and never a line, so the compiler's messages keep their places. There is
//! no type checker: names are resolved among the sources that are given, and calls by name alone.

#![forbid(unsafe_code)]

mod choice;
mod classes;
mod lexer;
mod parser;
mod probes;
mod support;
mod survey;
mod tree;

use std::ops::Range;

use rayon::prelude::*;
use weftline_scope::{Rule, Scope};

use self::choice::Choice;
use self::classes::Classes;
pub use self::parser::parse;
use self::survey::Survey;
pub use self::tree::Tree;

/// The stack that [`parse`] needs for the deepest nesting that it accepts.
pub const STACK_BYTES: usize = 64 << 20;

/// Why a source is not X10.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// The bytes that are at fault.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
}

/// A file to instrument.
pub struct Source {
    /// What the trace calls it.
    pub path: String,
    /// What it holds.
    pub text: Vec<u8>,
}

/// A source with its probes.
#[derive(Debug)]
pub struct Instrumented {
    /// Such as `heat.grid`, or empty.
    pub package: String,
    /// What it holds.
    pub text: Vec<u8>,
    /// How many statements and methods have a probe.
    pub probes: usize,
    /// The line of each statement that cannot have one, and why.
    pub skipped: Vec<(u32, &'static str)>,
}

/// All that is to be written.
pub struct Program {
    /// One for each source.
    pub files: Vec<Result<Instrumented, SyntaxError>>,
    /// The path and the text of each file that the probes need.
    pub support: Vec<(&'static str, String)>,
    /// The scope's rules that can match no statement.
    pub idle_rules: Vec<Rule>,
}

/// Instruments sources that are compiled together. A scope comes with its text.
pub fn instrument(sources: &[Source], scope: Option<(&Scope, &str)>) -> std::io::Result<Program> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    Ok(pool.map_err(std::io::Error::other)?.install(|| {
        let parsed: Vec<_> = sources.par_iter().map(|source| parse(&source.text)).collect();
        let valid = sources.iter().zip(&parsed);
        let (paths, trees): (Vec<_>, Vec<_>) =
            valid.filter_map(|(source, tree)| Some((&*source.path, tree.as_ref().ok()?))).unzip();
        let classes = Classes::of(&trees);
        let survey = |index: usize| Survey::of(trees[index], paths[index], index, &classes);
        let surveys: Vec<_> = (0..trees.len()).into_par_iter().map(survey).collect();
        let choice = Choice::of(&surveys, scope.map(|it| it.0));
        let files = surveys.par_iter().zip(&choice.files);
        let files: Vec<_> = files.map(|(survey, ids)| probes::insert(survey, ids)).collect();
        let mut files = files.into_iter();
        let file = |tree: &Result<Tree, SyntaxError>| match tree {
            Ok(_) => files.next().map(Ok),
            Err(error) => Some(Err(error.clone())),
        };
        Program {
            files: parsed.iter().filter_map(file).collect(),
            support: support::files(&surveys, &choice, scope.map_or("", |it| it.1)),
            idle_rules: choice.idle_rules,
        }
    }))
}
