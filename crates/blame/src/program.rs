//! What the static analysis finds, and the cache keeps: a dependence graph for each function.
//!
//! A call is a node for each of the callee's *outputs*: its result, and each place that it writes
//! outside itself. Such a node depends only on what that output needs. So a slice never leaves its
//! function's graph, and a sample passes from callee to caller as a set of outputs.

use serde::{Deserialize, Serialize};

/// The output that is a function's result.
pub const RESULT: u32 = 0;

/// Line 0 is no place.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub file: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Plain,
    /// It only goes on elsewhere, and stands for the branches that lead to it.
    Jump,
    /// It is the end of a function that has no result.
    Exit,
    /// It stands for the buffer of an MPI call, and writes nothing.
    Buffer,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Node {
    pub location: Location,
    pub role: Role,
    /// What it depends on. The first `operands` are parts of its own statement.
    pub needs: Vec<u32>,
    pub operands: u32,
    /// The rows that it writes, and the outputs.
    pub rows: Vec<u32>,
    pub outputs: Vec<u32>,
    /// The function and the output that it stands for.
    pub callee: Option<(u32, u32)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub location: Location,
    pub callee: u32,
    /// The node of its first output. The others follow.
    pub first: u32,
    pub outputs: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Function {
    /// As the debug information has it.
    pub symbol: String,
    /// Which of the analysed binaries has it.
    pub binary: u32,
    pub file: u32,
    pub is_library: bool,
    pub nodes: Vec<Node>,
    pub calls: Vec<Call>,
}

/// A variable, or a path from one to a field. A parent comes before its fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub parent: Option<u32>,
    /// Its own part of the path.
    pub name: String,
    /// How many arrays lie between its parent and it.
    pub arrays: u32,
    pub kind: String,
    pub context: String,
    pub declared: Location,
    /// Only that of a row with no parent counts.
    pub is_parameter: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Program {
    pub files: Vec<String>,
    pub functions: Vec<Function>,
    pub rows: Vec<Row>,
    /// The program's own functions in which a limit left something out.
    pub cut_short: Vec<String>,
}

impl Program {
    /// A row, and those above it.
    pub fn lineage(&self, row: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(row), |it| self.rows[*it as usize].parent)
    }

    /// Such as `parts[].zones[].value`.
    pub fn path(&self, row: u32) -> String {
        let Row { parent, name, arrays, .. } = &self.rows[row as usize];
        match parent {
            Some(parent) => {
                format!("{}{}.{name}", self.path(*parent), "[]".repeat(*arrays as usize))
            }
            None => name.clone(),
        }
    }
}

/// Visits each number that `next` leads to from `seeds`, once. It can be used again at no cost.
#[derive(Default)]
pub struct Search {
    stamps: Vec<u32>,
    round: u32,
}

impl Search {
    pub fn from<I: IntoIterator<Item = u32>>(
        &mut self,
        seeds: impl IntoIterator<Item = u32>,
        mut next: impl FnMut(u32) -> I,
    ) -> Vec<u32> {
        self.round += 1;
        let (mut found, mut done) = (Vec::new(), 0);
        let mut add = |found: &mut Vec<u32>, number: u32| {
            if self.stamps.len() <= number as usize {
                self.stamps.resize(number as usize + 1, 0);
            }
            if std::mem::replace(&mut self.stamps[number as usize], self.round) != self.round {
                found.push(number);
            }
        };
        seeds.into_iter().for_each(|seed| add(&mut found, seed));
        while let Some(&number) = found.get(done) {
            next(number).into_iter().for_each(|it| add(&mut found, it));
            done += 1;
        }
        found
    }
}
