//! The source lines of blame sets.

use rustc_hash::FxHashSet;

use crate::ir::debug::is_library;
use crate::program::{Program, Role, Search};

/// A file and a line.
type SourceLine = (u32, u32);

/// A slice within one function: its lines, and the outputs of callees that it holds.
#[derive(Default)]
struct Slice {
    lines: Vec<u32>,
    callees: Vec<u32>,
}

#[derive(Default)]
pub struct Sets {
    /// For each row, the functions and nodes that write it or its fields.
    writers: Vec<Vec<(u32, u32)>>,
    /// The lines outside libraries, in order.
    lines: Vec<SourceLine>,
    /// For each function, the number of its first output among all, and for each of those, its slice.
    firsts: Vec<u32>,
    slices: Vec<Slice>,
    search: Search,
}

impl Sets {
    pub fn new(program: &Program) -> Self {
        let mut sets = Self { writers: vec![Vec::new(); program.rows.len()], ..Self::default() };
        let is_own: Vec<_> = program.files.iter().map(|it| !is_library(it)).collect();
        let mut outputs = Vec::<(u32, Vec<u32>)>::new();
        for (function, it) in (0..).zip(&program.functions) {
            let first = outputs.len();
            sets.firsts.push(first as u32);
            for (number, node) in (0..).zip(&it.nodes).filter(|it| it.1.role != Role::Buffer) {
                let at = node.location;
                sets.lines.extend(
                    (at.line > 0 && is_own[at.file as usize]).then_some((at.file, at.line)),
                );
                for row in node.rows.iter().flat_map(|row| program.lineage(*row)) {
                    sets.writers[row as usize].push((function, number));
                }
                for place in node.outputs.iter().map(|it| first + *it as usize) {
                    outputs.resize(outputs.len().max(place + 1), (function, Vec::new()));
                    outputs[place].1.push(number);
                }
            }
        }
        sets.firsts.push(outputs.len() as u32);
        sets.lines.sort_unstable();
        sets.lines.dedup();
        sets.slices = outputs
            .into_iter()
            .map(|(function, nodes)| sets.slice(program, function, nodes))
            .collect();
        sets
    }

    fn slice(
        &mut self,
        program: &Program,
        function: u32,
        seeds: impl IntoIterator<Item = u32>,
    ) -> Slice {
        let (nodes, mut slice) = (&program.functions[function as usize].nodes, Slice::default());
        let mut seen = FxHashSet::default();
        for node in self.search.from(seeds, |it| nodes[it as usize].needs.iter().copied()) {
            let node = &nodes[node as usize];
            let line = (node.location.file, node.location.line);
            if seen.insert(line) {
                slice.lines.extend(self.lines.binary_search(&line).map(|it| it as u32));
            }
            if let Some((callee, output)) = node.callee {
                let number = self.firsts[callee as usize] + output;
                slice.callees.extend((number < self.firsts[callee as usize + 1]).then_some(number));
            }
        }
        slice
    }

    /// Each is a file and a line, in order.
    pub fn of(&mut self, program: &Program, row: u32) -> Vec<SourceLine> {
        let writers = self.writers.get(row as usize).cloned().unwrap_or_default();
        let groups = writers.chunk_by(|a, b| a.0 == b.0);
        let own: Vec<_> =
            groups.map(|it| self.slice(program, it[0].0, it.iter().map(|it| it.1))).collect();
        let called = own.iter().flat_map(|it| &it.callees).copied();
        let called =
            self.search.from(called, |it| self.slices[it as usize].callees.iter().copied());
        let all = own
            .iter()
            .chain(called.iter().map(|it| &self.slices[*it as usize]))
            .flat_map(|it| &it.lines);
        let mut lines = self.search.from(all.copied(), |_| None);
        lines.sort_unstable();
        lines.into_iter().map(|it| self.lines[it as usize]).collect()
    }
}
