//! Follows an MPI call's buffer up a stack.

use weftline_model::Site;

use super::frames::{calls_at, effects, lost_frames};
use super::{Attribution, sorted};
use crate::binaries::Binaries;
use crate::program::{Function, Role};

impl Attribution {
    /// The row of the buffer that a stack's innermost call sends, as its outermost owner names it.
    pub fn buffer(&mut self, binaries: &Binaries, sites: &[&Site]) -> Option<u32> {
        let (program, mut best, mut inner) = (&binaries.program, None, None::<(u32, Vec<u32>)>);
        for frame in self.frames(binaries, sites) {
            let mut steps = vec![frame.0];
            let calls = calls_at(program, frame);
            let callee = inner.as_ref().map(|it| it.0);
            if callee.is_none_or(|callee| calls.iter().all(|it| it.callee != callee)) {
                let lost = callee.and_then(|callee| {
                    calls.iter().find_map(|it| lost_frames(program, it.callee, callee))
                });
                steps.splice(..0, lost.unwrap_or_default());
            }
            for (place, &function) in steps.iter().enumerate() {
                let Function { nodes, calls: all, .. } = &program.functions[function as usize];
                let found = match &inner {
                    None => self.nodes_at(program, frame),
                    Some((callee, outputs)) => {
                        let calls = if place + 1 == steps.len() {
                            calls.clone()
                        } else {
                            all.iter().collect()
                        };
                        effects(
                            &calls
                                .into_iter()
                                .filter(|it| it.callee == *callee)
                                .collect::<Vec<_>>(),
                            outputs,
                        )
                    }
                };
                let buffers = found
                    .iter()
                    .map(|it| &nodes[*it as usize])
                    .filter(|it| it.role == Role::Buffer);
                // The longest path is the most exact. Of aliases, the owner is declared first.
                let rank = |row: &u32| {
                    (
                        program.lineage(*row).count(),
                        std::cmp::Reverse((program.rows[*row as usize].declared.line, *row)),
                    )
                };
                best = buffers.clone().flat_map(|it| &it.rows).copied().max_by_key(rank).or(best);
                inner = Some((function, sorted(buffers.flat_map(|it| &it.outputs).copied())));
            }
        }
        best
    }
}
