//! Follows an MPI call's buffer up a stack.

use std::cmp::Reverse;

use weftline_model::Site;

use super::Attribution;
use super::frames::{effects, way_out};
use crate::binaries::Binaries;
use crate::program::Role;
use crate::sorted;

impl Attribution {
    /// The row of the buffer that a stack's innermost call sends, as its outermost owner names it.
    pub fn buffer(&mut self, binaries: &Binaries, sites: &[&Site]) -> Option<u32> {
        let (program, frames, mut best) = (&binaries.program, self.frames(binaries, sites), None);
        // The longest path is the most exact. Of aliases, the owner is declared first.
        let rank = |&row: &u32| {
            let line = program.rows[row as usize].declared.line;
            (program.lineage(row).count(), Reverse((line, row)))
        };
        // Notes the row of the buffers among a function's nodes, and gives the outputs that they are.
        let mut visit = |function: u32, found: Vec<u32>| {
            let nodes = &program.functions[function as usize].nodes;
            let buffers =
                found.iter().map(|it| &nodes[*it as usize]).filter(|it| it.role == Role::Buffer);
            best = buffers.clone().flat_map(|it| &it.rows).copied().max_by_key(rank).or(best);
            sorted(buffers.flat_map(|it| &it.outputs).copied())
        };
        let first = *frames.first()?;
        let mut outputs = visit(first.0, self.nodes_at(program, first));
        let ways = frames.windows(2).map_while(|pair| way_out(program, pair[0].0, pair[1]));
        for (function, calls) in ways.flatten() {
            outputs = visit(function, effects(&calls, &outputs));
        }
        best
    }
}
