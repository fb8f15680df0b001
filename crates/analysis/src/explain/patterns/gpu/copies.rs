//! `pageable-copy`: copies between the GPU and memory that is not pinned are slow, and hold the host up.
//!
//! How fast pinned memory would be is not in the trace, so the gain is that of copies which take no time.

use rustc_hash::FxHashMap;
use weftline_model::{Role, TrackId};
use weftline_store::Result;

use super::Patterns;
use crate::explain::activities::{CodeRegion, region_of};
use crate::explain::devices::Device;
use crate::explain::findings::Finding;
use crate::explain::saving::Meter;
use crate::units::time;

impl Patterns<'_, '_> {
    pub(super) fn pageable_copies(&mut self, devices: &[Device]) -> Result<()> {
        let (graph, activities, mut shares) = (self.graph, &self.graph.activities, Vec::new());
        for node in &activities.nodes {
            shares.push(f32::from(match activities.code_regions[node.code_region as usize] {
                CodeRegion::Span(label) if self.role(node.code_region) == Some(Role::Copy) => {
                    region_of(self.trace, label)?.is_pageable_copy()
                }
                _ => false,
            }));
        }
        let copying = |stream: &TrackId| {
            Meter::new(&graph.lines[stream.index()].steps, &shares[..]).total as u64
        };
        let totals = devices.iter().map(|it| (it.streams.iter().map(copying).sum::<u64>(), it));
        let Some((total, device)) = totals.max_by_key(|it| it.0).filter(|it| it.0 > 0) else {
            return Ok(());
        };
        let copies = device.streams.iter().flat_map(|&stream| {
            let steps = &graph.lines[stream.index()].steps;
            let own = steps
                .nodes
                .iter()
                .zip(steps.times.windows(2))
                .filter(|it| shares[*it.0 as usize] > 0.0);
            // A copy that had to wait for another stream has that as its cause, and not its launch.
            let causes = graph.lines[stream.index()].causes.iter();
            let launches = causes.filter(|it| graph.lines[it.track.index()].feeds_device);
            let launches = FxHashMap::from_iter(launches.map(|it| (it.until, it)));
            own.map(move |(&node, times)| {
                (launches.get(&times[0]).copied(), times[1] - times[0], times[0], stream, node)
            })
        });
        // The code to change is that which launched it.
        let longest = copies.max_by_key(|it| (it.0.is_some(), it.1));
        let Some((launch, length, start_ns, stream, copy)) = longest else { return Ok(()) };
        let (track, node) = launch.map_or((stream, copy), |it| {
            let steps = &graph.lines[it.track.index()].steps;
            (it.track, steps.nodes[steps.at(it.time, &mut 0)])
        });
        let culprit = self.culprit(track, node)?;
        self.offer(Finding {
            kind: "pageable-copy",
            cause: "transfer",
            wasted_ns: total,
            gain_ns: total,
            gain_is_bound: true,
            message: format!(
                "Copies between the GPU and pageable memory take {}. One of the longest comes from {}.",
                time(total),
                super::quoted(&culprit)
            ),
            advice: "Copy from pinned memory, as with cudaMallocHost or pin_memory=True, and on a stream of its own.".into(),
            culprit,
            start_ns,
            end_ns: start_ns + length,
            ..Finding::default()
        });
        Ok(())
    }
}
