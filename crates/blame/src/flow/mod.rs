//! The static analysis: from the IR of a program's binaries to a [`Program`].
//!
//! Functions are analysed once each, callees first. For each, `pointers` finds where its values
//! point, `graph` what its instructions depend on, and `variables` which rows they write.

mod control;
mod graph;
mod link;
mod memory;
mod pointers;
mod shapes;
mod source;
mod summary;
mod table;
mod targets;
mod variables;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;

use self::control::Control;
use self::graph::Graph;
use self::link::Linked;
use self::pointers::Detail;
use self::shapes::Shapes;
use self::source::Source;
use self::summary::Summary;
use self::targets::{Finder, Targets};
use self::variables::Rows;
use crate::ir::{Module, Op, Value};
use crate::program::{Function, Program, Search};

/// Functions that call one another are analysed at most this many times.
const MAX_ROUNDS: usize = 4;
/// The effort that such a group, or a function alone, may take, and what each instruction adds.
const EFFORT: (usize, usize) = (50_000_000, 2000);

struct Analysis<'a> {
    linked: &'a Linked<'a>,
    targets: Vec<Vec<Targets>>,
    summaries: Vec<Summary>,
    source: Source<'a>,
    rows: Rows<'a>,
    program: Program,
    /// What is left for the group at hand.
    detail: Detail,
}

/// Each text is a module, with the number of its binary.
pub fn analyse(texts: &[(u32, String)]) -> Program {
    let modules: Vec<_> =
        texts.iter().map(|(binary, text)| (*binary, Module::parse(text))).collect();
    let linked = &Linked::new(&modules);
    let (count, mut finder) = (linked.functions.len() as u32, Finder::new(linked));
    let targets: Vec<_> = (0..count).map(|function| finder.of(function)).collect();
    let edges = (0..).zip(&targets).flat_map(|(caller, targets)| {
        targets.iter().flat_map(|it| &it.invocations).map(move |it| (caller, it.function))
    });
    let calls = control::graph(count as usize, edges);
    let mut analysis = Analysis {
        linked,
        targets,
        detail: Detail::Coarse,
        summaries: (0..count).map(|_| Summary::default()).collect(),
        source: Source::new(linked),
        rows: Rows::new(Shapes::new(linked)),
        program: Program {
            functions: vec![Function::default(); count as usize],
            ..Program::default()
        },
    };
    let own = (0..count).filter(|it| !linked.functions[*it as usize].is_library);
    let called =
        Search::default().from(own, |it| calls.neighbors(it.into()).map(|it| it.index() as u32));
    let called = FxHashSet::from_iter(called);
    for group in petgraph::algo::kosaraju_scc(&calls)
        .into_iter()
        .filter(|it| called.contains(&(it[0].index() as u32)))
    {
        let size = |it: &NodeIndex| linked.functions[it.index()].body.instructions.len();
        analysis.detail = Detail::Full(EFFORT.0 + EFFORT.1 * group.iter().map(size).sum::<usize>());
        let is_recursive = group.len() > 1 || calls.contains_edge(group[0], group[0]);
        for _ in 0..if is_recursive { MAX_ROUNDS } else { 1 } {
            let size = |analysis: &Analysis| {
                group.iter().map(|it| analysis.summaries[it.index()].size()).sum::<usize>()
            };
            let before = size(&analysis);
            group.iter().for_each(|function| analysis.add(function.index()));
            if size(&analysis) == before {
                break;
            }
        }
    }
    let Analysis { source, rows, mut program, .. } = analysis;
    program.cut_short.sort();
    program.cut_short.dedup();
    Program { files: source.files.into_iter().collect(), rows: rows.rows, ..program }
}

impl Analysis<'_> {
    fn add(&mut self, index: usize) {
        let (linked, parsed) = (self.linked, &self.linked.functions[index]);
        let (body, locations) = (&parsed.body, self.source.locations(parsed));
        let control = Control::of(body);
        let mut graph = loop {
            let (targets, summaries) = (&self.targets[index], &self.summaries);
            match Graph::of(linked, &control, &locations, targets, summaries, self.detail) {
                Some(graph) => break graph,
                None => self.detail = Detail::Coarse,
            }
        };
        if let Detail::Full(left) = &mut self.detail {
            *left -= graph.pointing.memory.changes.effort;
        }
        graph.summarise(&mut self.summaries[index]);
        if !parsed.is_library {
            // That a parameter gets its argument is no write worth a row.
            let is_spill = |it: &crate::ir::Instruction| {
                matches!((&it.op, &it.operands[..]), (Op::Store { .. }, [_, Value::Parameter(_)]))
                    && it.location.is_none()
            };
            let spills: Vec<_> =
                (0..).zip(&body.instructions).filter(|it| is_spill(it.1)).map(|it| it.0).collect();
            let variables = self.source.variables(parsed, &mut graph);
            let is_whole = self.rows.mark(&mut graph, &variables, &spills);
            if self.detail == Detail::Coarse
                || !is_whole
                || graph.pointing.memory.changes.is_cut_short
                || self.summaries[index].is_full()
            {
                self.program.cut_short.push(self.source.context(parsed));
            }
        }
        let debug = linked.debug(parsed);
        let mut names = debug.iter().flat_map(|it| [it.text("linkageName"), it.text("name")]);
        let symbol = names.find(|it| !it.is_empty());
        self.program.functions[index] = Function {
            symbol: symbol.unwrap_or_else(|| linked.symbols[parsed.symbol as usize].name.into()),
            binary: linked.modules[parsed.module].0,
            file: debug.as_ref().map_or(0, |it| self.source.file(it)),
            is_library: parsed.is_library,
            nodes: graph.nodes,
            calls: graph.calls,
        };
    }
}

#[cfg(test)]
mod tests;
