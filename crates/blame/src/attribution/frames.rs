//! Matches a stack's frames to analysed functions and to their calls.

use itertools::Itertools;
use weftline_model::Site;

use super::Attribution;
use crate::binaries::Binaries;
use crate::program::{Call, Program};

/// A tail call leaves no frame. This many in a row are found again.
const MAX_LOST_FRAMES: usize = 3;

/// A function, and a line and a column in it.
pub type Frame = (u32, u32, u32);

/// The nodes of these outputs in these calls.
pub fn effects(calls: &[&Call], outputs: &[u32]) -> Vec<u32> {
    calls
        .iter()
        .flat_map(|call| outputs.iter().filter(|it| **it < call.outputs).map(|it| call.first + it))
        .collect()
}

/// The calls that a frame may be in: those at its column, or else those in its line.
pub fn calls_at(program: &Program, (function, line, column): Frame) -> Vec<&Call> {
    let calls =
        program.functions[function as usize].calls.iter().filter(|it| it.location.line == line);
    let is_exact = calls.clone().any(|it| it.location.column == column);
    calls.filter(|it| !is_exact || it.location.column == column).collect()
}

/// The functions from one that calls `callee` up to `from`, if few are between.
fn lost_frames(program: &Program, from: u32, callee: u32) -> Option<Vec<u32>> {
    let (mut ways, mut seen) = (vec![vec![from]], rustc_hash::FxHashSet::from_iter([from]));
    for _ in 0..MAX_LOST_FRAMES {
        for way in std::mem::take(&mut ways) {
            for call in &program.functions[way[0] as usize].calls {
                if call.callee == callee {
                    return Some(way);
                }
                ways.extend(seen.insert(call.callee).then(|| [&[call.callee], &way[..]].concat()));
            }
        }
    }
    None
}

/// The functions from a callee's caller out to a frame's own, each with its calls of the one before.
/// `None` if the frame is in no call that leads to the callee.
pub fn way_out(program: &Program, callee: u32, frame: Frame) -> Option<Vec<(u32, Vec<&Call>)>> {
    let (here, mut way) = (calls_at(program, frame), Vec::new());
    if here.iter().all(|it| it.callee != callee) {
        for lost in here.iter().find_map(|it| lost_frames(program, it.callee, callee))? {
            way.push((lost, Vec::from_iter(&program.functions[lost as usize].calls)));
        }
    }
    way.push((frame.0, here));
    let mut inner = callee;
    for (function, calls) in &mut way {
        calls.retain(|it| it.callee == inner);
        inner = *function;
    }
    Some(way)
}

impl Attribution {
    /// Those of the sites that have IR, the innermost first as they are.
    pub(super) fn frames(
        &self,
        Binaries { program, numbers, .. }: &Binaries,
        sites: &[&Site],
    ) -> Vec<Frame> {
        let mut frames = Vec::<Frame>::new();
        for site in sites.iter().rev() {
            let Some(&binary) = numbers.get(&site.module) else { continue };
            // A linkage name may have the suffix of a clone.
            let names = [&site.symbol[..], site.symbol.split(".llvm.").next().unwrap_or_default()];
            let Some(namesakes) =
                names.iter().find_map(|it| self.by_symbol.get(&(binary, (*it).to_owned())))
            else {
                continue;
            };
            // Functions that are local to their files may share a name.
            let fit = |function: &&u32| {
                let file = &program.files[program.functions[**function as usize].file as usize];
                let calls =
                    frames.last().map_or(&[][..], |it| &program.functions[it.0 as usize].calls);
                let is_in_file = file.rsplit('/').next() == site.file.rsplit('/').next();
                (is_in_file, calls.iter().any(|it| it.callee == **function), *file == site.file)
            };
            let best =
                namesakes.iter().exactly_one().ok().or_else(|| namesakes.iter().max_by_key(fit));
            frames.extend(best.map(|function| (*function, site.line, site.column)));
        }
        frames.reverse();
        frames
    }
}
