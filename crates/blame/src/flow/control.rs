//! A function's flow of control: what decides whether a block runs, and which writes reach a read.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

use super::memory::MemoryRange;
use crate::ir::{Body, Op};
use crate::program::Search;

pub struct Control<'a> {
    pub body: &'a Body,
    /// The blocks that run without an exception, each after those that lead to it.
    pub order: Vec<u32>,
    predecessors: Vec<Vec<u32>>,
    /// For each block, the branches that decide whether it runs.
    pub deciders: Vec<Vec<u32>>,
    /// For each instruction.
    pub block_of: Vec<u32>,
}

pub fn graph(nodes: usize, edges: impl Iterator<Item = (u32, u32)>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    (0..nodes).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges);
    graph
}

impl<'a> Control<'a> {
    pub fn of(body: &'a Body) -> Self {
        let count = body.blocks.len();
        let edges = (0..)
            .zip(&body.blocks)
            .flat_map(|(from, block)| block.1.iter().map(move |to| (from, *to)));
        let forward = graph(count.max(1), edges);
        let after = DfsPostOrder::new(&forward, NodeIndex::new(0)).iter(&forward);
        let mut order: Vec<_> = after.map(|it| it.index() as u32).filter(|_| count > 0).collect();
        order.reverse();
        let mut predecessors = vec![Vec::new(); count];
        for &from in &order {
            body.blocks[from as usize]
                .1
                .iter()
                .for_each(|to| predecessors[*to as usize].push(from));
        }
        let block_of = (0..)
            .zip(&body.blocks)
            .flat_map(|(number, it)| it.0.clone().map(move |_| number))
            .collect();
        let mut control =
            Self { body, order, predecessors, deciders: vec![Vec::new(); count], block_of };
        control.find_deciders();
        control
    }

    /// The instructions of the blocks in `order`.
    pub fn instructions(&self) -> impl Iterator<Item = u32> {
        self.order.iter().flat_map(|block| self.body.blocks[*block as usize].0.clone())
    }

    /// Those of them that return.
    pub fn returns(&self) -> impl Iterator<Item = u32> {
        let lasts = self.order.iter().filter_map(|block| self.last(*block));
        lasts.filter(|it| matches!(self.body.instructions[*it as usize].op, Op::Return))
    }

    /// A block's last instruction.
    pub fn last(&self, block: u32) -> Option<u32> {
        self.body.blocks[block as usize].0.clone().last()
    }

    /// A check that only leads straight to a panic or an exit decides nothing else. Otherwise all
    /// that follows a bounds check would depend on it.
    fn usual_successors(&self) -> Vec<Vec<u32>> {
        let blocks = &self.body.blocks;
        let returning = self.returns().map(|it| self.block_of[it as usize]);
        let mut can_return = vec![false; blocks.len()];
        let back = |block: u32| self.predecessors[block as usize].iter().copied();
        for block in Search::default().from(returning, back) {
            can_return[block as usize] = true;
        }
        let mut is_dead_end = vec![false; blocks.len()];
        for block in self.order.iter().rev().map(|it| *it as usize) {
            is_dead_end[block] =
                !can_return[block] && blocks[block].1.iter().all(|it| is_dead_end[*it as usize]);
        }
        let usual = |(block, successors): (usize, &Vec<u32>)| {
            let is_usual = |it: &u32| !(can_return[block] && is_dead_end[*it as usize]);
            successors.iter().copied().filter(is_usual).collect()
        };
        blocks.iter().map(|it| &it.1).enumerate().map(usual).collect()
    }

    /// By post-dominators, as Ferrante, Ottenstein and Warren do.
    fn find_deciders(&mut self) {
        let (successors, exit) = (self.usual_successors(), self.body.blocks.len() as u32);
        let edges = self
            .order
            .iter()
            .flat_map(|&from| successors[from as usize].iter().map(move |to| (*to, from)));
        let mut back = graph(exit as usize + 1, edges);
        // An endless loop is taken to end at its last block.
        let ends = self.order.iter().filter(|it| successors[**it as usize].is_empty());
        let mut reached = petgraph::visit::Dfs::empty(&back);
        for &end in ends.chain(self.order.iter().rev()) {
            if !reached.discovered.contains(end as usize) {
                back.add_edge(exit.into(), end.into(), ());
                reached.move_to(end.into());
                while reached.next(&back).is_some() {}
            }
        }
        let dominators = simple_fast(&back, exit.into());
        let above = |block: &u32| {
            dominators.immediate_dominator((*block).into()).map(|it| it.index() as u32)
        };
        for &block in &self.order {
            let (end, Some(branch)) = (above(&block), self.last(block)) else { continue };
            let all = &self.body.blocks[block as usize].1;
            for &first in all.iter().filter(|_| all.len() > 1) {
                let is_usual = successors[block as usize].contains(&first);
                let decided = std::iter::successors(Some(first), above)
                    .take_while(|it| Some(*it) != end && *it != exit);
                for other in decided.filter(|_| !is_usual || successors[block as usize].len() > 1) {
                    self.deciders[other as usize].push(branch);
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Write {
    pub instruction: u32,
    pub node: u32,
    pub place: MemoryRange,
    /// Whether nothing that was there before remains.
    pub replaces: bool,
}

/// The nodes whose writes a read may see, and whether it may see what was there at the start.
pub type Seen = (Vec<u32>, bool);

#[derive(Default)]
pub struct Writes {
    /// For each object, in the order of their instructions.
    pub by_object: FxHashMap<u32, Vec<Write>>,
    at_entries: FxHashMap<(MemoryRange, u32), Seen>,
    search: Search,
}

impl Writes {
    pub fn add(&mut self, write: Write) {
        self.by_object.entry(write.place.object).or_default().push(write);
    }

    /// Once all are added.
    pub fn sort(&mut self) {
        self.by_object.values_mut().for_each(|writes| writes.sort_by_key(|it| it.instruction));
    }

    pub fn seen_by(&mut self, control: &Control, instruction: u32, place: MemoryRange) -> Seen {
        let Some(writes) = self.by_object.get(&place.object) else { return (Vec::new(), true) };
        // Collects a block's writes before an instruction. False if they hide all earlier ones.
        let scan = |block: u32, end: u32, nodes: &mut Vec<u32>| {
            let range = &control.body.blocks[block as usize].0;
            let before =
                &writes[..writes.partition_point(|it| it.instruction < end.min(range.end))];
            let own = before.iter().rev().take_while(|it| it.instruction >= range.start);
            own.filter(|it| it.place.overlaps(place)).all(|write| {
                nodes.push(write.node);
                !(write.replaces && write.place.covers(place))
            })
        };
        let (block, mut nodes) = (control.block_of[instruction as usize], Vec::new());
        if !scan(block, instruction, &mut nodes) {
            return (nodes, false);
        }
        let (earlier, is_open) = self.at_entries.entry((place, block)).or_insert_with(|| {
            let (mut nodes, mut is_open) = (Vec::new(), block == 0);
            self.search.from(control.predecessors[block as usize].iter().copied(), |block| {
                let goes_on = scan(block, u32::MAX, &mut nodes);
                is_open |= goes_on && block == 0;
                control.predecessors[block as usize].iter().copied().filter(move |_| goes_on)
            });
            (nodes, is_open)
        });
        nodes.extend_from_slice(earlier);
        (nodes, *is_open)
    }
}
