//! Divides the critical path among processes, regions and functions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::TrackId;
use weftline_store::Result;

use super::evidence::Weights;
use super::functions::Functions;
use super::replay::Reached;
use super::{Context, Leg, Share, process_of, shares};

/// A process's part of the critical path.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ProcessShare {
    /// Its number.
    pub process: u32,
    /// The time.
    pub ns: u64,
}

/// The chain of work, with no waiting in it, that leads to the run's end.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CriticalPath {
    /// Its length.
    pub length_ns: u64,
    /// The most first.
    pub processes: Vec<ProcessShare>,
    /// By exclusive time, the most first.
    pub regions: Vec<Share>,
    /// The same for the program's own functions, as far as samples and call paths tell.
    pub functions: Vec<Share>,
}

/// The path in the windows so far.
#[derive(Default)]
pub struct PathSums {
    reached: Reached,
    processes: BTreeMap<u32, u64>,
    regions: BTreeMap<String, u64>,
    functions: BTreeMap<String, u64>,
}

impl PathSums {
    pub fn add(&mut self, context: &Context, functions: &mut Functions) -> Result<()> {
        let (Context { trace, graph, evidence, .. }, mut seen) = (context, Weights::default());
        let (mut tracks, mut code_regions) =
            (vec![0u64; graph.lines.len()], vec![0u64; graph.activities.code_regions.len()]);
        let mut hints = vec![usize::MAX - 1; graph.lines.len()];
        self.reached = graph.critical_path(self.reached, |Leg { track, start, end }| {
            tracks[track.index()] += end - start;
            evidence[track.index()].weigh(start, end, |_| true, &mut seen);
            // Before a thread's first step, it is being started.
            let mut rest = end - start;
            graph.lines[track.index()].steps.each(
                start,
                end,
                &mut hints[track.index()],
                |node, length, _| {
                    code_regions[graph.activities.code_region(node) as usize] += length;
                    rest -= length;
                },
            );
            code_regions[graph.activities.code_region(0) as usize] += rest;
        });
        for (track, time) in (0..).zip(&tracks).filter(|it| *it.1 > 0) {
            *self.processes.entry(process_of(trace, TrackId(track))?).or_default() += time;
        }
        for (code_region, time) in (0..).zip(code_regions).filter(|it| it.1 > 0) {
            *self.regions.entry(graph.activities.code(trace, code_region)?.region).or_default() +=
                time;
        }
        // A sample at a leg's edge stands for some time beyond it.
        let scale = (tracks.iter().sum::<u64>() as f64 / (seen.sampled + seen.paused)).min(1.0);
        for (stack, time) in seen.stacks {
            if let Some(frame) = functions.path(stack)?.last() {
                let is_named = !frame.site.function.is_empty();
                let name = if is_named {
                    &functions.names[frame.function]
                } else {
                    crate::samples::name_of(frame.site)
                };
                *self.functions.entry(name.to_owned()).or_default() += (scale * time) as u64;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> CriticalPath {
        let length_ns = self.processes.values().sum();
        let mut processes = Vec::from_iter(
            self.processes.into_iter().map(|(process, ns)| ProcessShare { process, ns }),
        );
        processes.sort_by_key(|share| Reverse(share.ns));
        CriticalPath {
            length_ns,
            processes,
            regions: shares(self.regions),
            functions: shares(self.functions),
        }
    }
}
