//! Divides the critical path among processes, regions and functions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::TrackId;
use weftline_store::Result;

use super::evidence::Weights;
use super::functions::Functions;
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

pub fn critical_path(context: &Context, functions: &mut Functions) -> Result<CriticalPath> {
    let (Context { trace, graph, evidence, .. }, mut seen) = (context, Weights::default());
    let (mut tracks, mut code_regions) =
        (vec![0u64; graph.lines.len()], vec![0u64; graph.activities.code_regions.len()]);
    let mut hints = vec![usize::MAX - 1; graph.lines.len()];
    graph.critical_path(|Leg { track, start, end }| {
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
    let (mut processes, mut regions) = (BTreeMap::<u32, u64>::new(), BTreeMap::new());
    for (track, time) in (0..).zip(&tracks).filter(|it| *it.1 > 0) {
        *processes.entry(process_of(trace, TrackId(track))?).or_default() += time;
    }
    for (code_region, time) in (0..).zip(code_regions).filter(|it| it.1 > 0) {
        *regions.entry(graph.activities.code(trace, code_region)?.region).or_default() += time;
    }
    let mut processes: Vec<_> =
        processes.into_iter().map(|(process, ns)| ProcessShare { process, ns }).collect();
    processes.sort_by_key(|share| Reverse(share.ns));
    // A sample at a leg's edge stands for some time beyond it.
    let (mut own, length_ns) = (BTreeMap::new(), tracks.iter().sum());
    let scale = (length_ns as f64 / (seen.sampled + seen.paused)).min(1.0);
    for (stack, time) in seen.stacks {
        if let Some(frame) = functions.path(stack)?.last() {
            let is_named = !frame.site.function.is_empty();
            let name = if is_named {
                &functions.names[frame.function]
            } else {
                crate::samples::name_of(frame.site)
            };
            *own.entry(name.to_owned()).or_default() += (scale * time) as u64;
        }
    }
    let (regions, functions) = (shares(regions), shares(own));
    Ok(CriticalPath { length_ns, processes, regions, functions })
}
