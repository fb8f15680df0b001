//! Finds the rows whose blame sets hold a sample.
//!
//! That is the other way round from slicing: from the sampled instructions, it follows what depends
//! on them. The outputs that it reaches are where it goes on in the caller that the stack names.

mod frames;
mod sent;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use weftline_model::Site;

use self::frames::{Frame, calls_at, effects, way_out};
use crate::binaries::Binaries;
use crate::program::{Function, Program, RESULT, Role, Search};
use crate::sorted;

/// A function's outputs that depend on the sample, and those that its statement writes. A result
/// counts among these, since its call is a part of the caller's statement.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reached {
    function: u32,
    outputs: Vec<u32>,
    written: Vec<u32>,
}

/// What the frame within has reached, and what the last frame of the program's own code has.
type Inner = [Option<Arc<Reached>>; 2];

/// What a sample means in one frame.
#[derive(Default)]
struct Outcome {
    rows: Vec<u32>,
    exclusive: Vec<u32>,
    /// `None` if it counts for the call as a whole.
    reached: Option<Arc<Reached>>,
}

/// What a stack's samples are charged to. Each list has the parents of its rows too.
#[derive(Default)]
pub struct Verdict {
    pub rows: Vec<u32>,
    pub exclusive: Vec<u32>,
    /// Whether any frame is of the program's own code, and has IR.
    pub is_own: bool,
}

/// A function's graph, turned round.
struct Index {
    /// For each node, those that need it, and whether as a part of their statement.
    users: Vec<Vec<(u32, bool)>>,
    by_line: FxHashMap<u32, Vec<u32>>,
}

#[derive(Default)]
pub struct Attribution {
    by_symbol: FxHashMap<(u32, String), Vec<u32>>,
    indexes: FxHashMap<u32, Index>,
    known: FxHashMap<(Frame, Inner), Arc<Outcome>>,
    search: Search,
}

impl Index {
    fn of(function: &Function) -> Self {
        let mut index =
            Self { users: vec![Vec::new(); function.nodes.len()], by_line: FxHashMap::default() };
        for (number, node) in (0..).zip(&function.nodes) {
            for (place, needed) in (0..).zip(&node.needs) {
                index.users[*needed as usize].push((number, place < node.operands));
            }
            if node.location.line > 0 {
                index.by_line.entry(node.location.line).or_default().push(number);
            }
        }
        index
    }
}

impl Attribution {
    pub fn new(program: &Program) -> Self {
        let mut by_symbol = FxHashMap::<_, Vec<u32>>::default();
        for (number, it) in (0..).zip(&program.functions).filter(|it| !it.1.nodes.is_empty()) {
            by_symbol.entry((it.binary, it.symbol.clone())).or_default().push(number);
        }
        Self { by_symbol, ..Self::default() }
    }

    fn index(&mut self, program: &Program, function: u32) -> &Index {
        self.indexes
            .entry(function)
            .or_insert_with(|| Index::of(&program.functions[function as usize]))
    }

    /// What depends on `seeds`, of which `writing` are in the sample's own statement.
    fn spread(
        &mut self,
        program: &Program,
        function: u32,
        seeds: Vec<u32>,
        writing: Vec<u32>,
    ) -> Outcome {
        self.index(program, function);
        let (users, nodes) =
            (&self.indexes[&function].users, &program.functions[function as usize].nodes);
        let all = self.search.from(seeds, |node| users[node as usize].iter().map(|it| it.0));
        let own = self
            .search
            .from(writing, |node| users[node as usize].iter().filter(|it| it.1).map(|it| it.0));
        let [all, own] = [&all, &own].map(|found| {
            found.iter().map(|it| &nodes[*it as usize]).filter(|it| it.role != Role::Buffer)
        });
        let outputs = sorted(all.clone().flat_map(|it| &it.outputs).copied());
        let result = outputs.first().filter(|it| **it == RESULT);
        let written = sorted(own.clone().flat_map(|it| &it.outputs).chain(result).copied());
        Outcome {
            rows: sorted(all.flat_map(|it| &it.rows).copied()),
            exclusive: sorted(own.flat_map(|it| &it.rows).copied()),
            reached: Some(Arc::new(Reached { function, outputs, written })),
        }
    }

    /// The nodes of a frame's line, or of its column if it has any.
    fn nodes_at(&mut self, program: &Program, (function, line, column): Frame) -> Vec<u32> {
        let nodes = &program.functions[function as usize].nodes;
        let in_line =
            self.index(program, function).by_line.get(&line).map_or(&[][..], Vec::as_slice);
        let is_at = |it: &u32| nodes[*it as usize].location.column == column;
        let is_exact = in_line.iter().any(is_at);
        in_line.iter().copied().filter(|it| !is_exact || is_at(it)).collect()
    }

    /// For a sample in the frame's own instructions, or in a call of which no more is known.
    fn in_frame(&mut self, program: &Program, frame: Frame) -> Outcome {
        let Function { nodes, is_library, .. } = &program.functions[frame.0 as usize];
        let mut is_work = false;
        for frame in [frame, (frame.0, frame.1, u32::MAX)] {
            let own = self.nodes_at(program, frame);
            is_work |= own.iter().any(|it| nodes[*it as usize].role == Role::Plain);
            let jumps =
                own.iter().map(|it| &nodes[*it as usize]).filter(|it| it.role == Role::Jump);
            let seeds = jumps.flat_map(|it| &it.needs).chain(&own).copied().collect();
            let outcome = self.spread(program, frame.0, seeds, own);
            if !outcome.is_empty() {
                return outcome;
            }
        }
        // What is in no statement, as a function's entry and exit are, is the cost of calling it.
        let nothing =
            || Arc::new(Reached { function: frame.0, outputs: Vec::new(), written: Vec::new() });
        Outcome { reached: (is_work && !is_library).then(nothing), ..Outcome::default() }
    }

    /// `None` if the frame is in no call that leads to the callee.
    fn after_callee(
        &mut self,
        program: &Program,
        frame: Frame,
        callee: &Arc<Reached>,
    ) -> Option<Outcome> {
        let (mut reached, mut outcome) = (callee.clone(), Outcome::default());
        for (function, calls) in way_out(program, callee.function, frame)? {
            let [seeds, writing] =
                [&reached.outputs, &reached.written].map(|it| effects(&calls, it));
            let mut next = self.spread(program, function, seeds, writing);
            outcome.rows.append(&mut next.rows);
            outcome.exclusive.append(&mut next.exclusive);
            reached = next.reached?;
        }
        Some(Outcome { reached: Some(reached), ..outcome })
    }

    /// `own` is the last function of the program's own, which a library may have run as a closure.
    fn outcome(&mut self, program: &Program, frame: Frame, [callee, own]: &Inner) -> Outcome {
        let is_spawned = |it: &&Arc<Reached>| {
            calls_at(program, frame).iter().any(|call| call.callee == it.function)
        };
        let Some(callee) = own.as_ref().filter(is_spawned).or(callee.as_ref()) else {
            return self.in_frame(program, frame);
        };
        let is_library = program.functions[callee.function as usize].is_library;
        if let Some(found) = self.after_callee(program, frame, callee)
            && (!found.is_empty() || !is_library || callee.outputs.is_empty())
        {
            return found;
        }
        let mut whole = self.in_frame(program, frame);
        // With code of the program's own within, the sample is in no statement of this frame.
        if own.is_some() {
            whole.exclusive.clear();
            whole.reached.iter_mut().for_each(|it| Arc::make_mut(it).written.clear());
        }
        whole
    }

    /// The innermost site comes first.
    pub fn verdict(&mut self, binaries: &Binaries, sites: &[&Site]) -> Verdict {
        let (program, mut verdict, mut inner) =
            (&binaries.program, Verdict::default(), [None, None]);
        for frame in self.frames(binaries, sites) {
            let key = (frame, inner.clone());
            let outcome = self.known.get(&key).cloned().unwrap_or_else(|| {
                let outcome = Arc::new(self.outcome(program, frame, &inner));
                self.known.entry(key).or_insert(outcome).clone()
            });
            verdict.rows.extend(&outcome.rows);
            verdict.exclusive.extend(&outcome.exclusive);
            inner[0] = outcome.reached.clone();
            if !program.functions[frame.0 as usize].is_library {
                (verdict.is_own, inner[1]) = (true, outcome.reached.clone());
            }
        }
        let [rows, exclusive] = [verdict.rows, verdict.exclusive]
            .map(|rows| sorted(rows.into_iter().flat_map(|it| program.lineage(it))));
        Verdict { rows, exclusive, ..verdict }
    }
}

impl Outcome {
    fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.reached.as_ref().is_none_or(|it| it.outputs.is_empty())
    }
}
