//! A GPU's runtime makes its context and loads its kernels within whichever calls come first.
//!
//! That happens once and is no fault of the code around the call, so it is a caveat and no finding.

use weftline_store::Result;

use super::Patterns;
use crate::explain::activities::{CodeRegion, region_of};
use crate::explain::devices::Device;
use crate::units::time;

/// A call that takes this long while its device idles is starting the runtime.
const LONG: u64 = 50_000_000;

impl Patterns<'_, '_> {
    /// The device must be idle for that length of time in the node.
    pub(super) fn is_start_up(&self, node: u32, length: u64) -> bool {
        let activities = &self.graph.activities;
        length >= LONG
            && match activities.code_regions[activities.code_region(node) as usize] {
                CodeRegion::Span(label) => {
                    region_of(self.trace, label).is_ok_and(|it| it.calls_device())
                }
                _ => false,
            }
    }

    /// A sentence about the thread that spends the most on it, if that is much.
    pub(super) fn start_up(&self, devices: &[Device]) -> Result<Option<String>> {
        let (graph, mut most) = (self.graph, (0, (0, 0)));
        for (line, track) in
            graph.lines.iter().zip(self.trace.tracks()?).filter(|it| it.0.feeds_device)
        {
            let own = || devices.iter().filter(|it| it.process == track.process);
            let steps = line.steps.nodes.iter().zip(line.steps.times.windows(2));
            let starts = steps.filter(|&(&node, times)| {
                self.is_start_up(node, times[1] - times[0])
                    && own().all(|it| it.is_idle(times[0].midpoint(times[1])))
            });
            let lengths = starts.map(|(&node, times)| (times[1] - times[0], node));
            most = most
                .max(lengths.fold((0, (0, 0)), |(sum, longest), it| (sum + it.0, it.max(longest))));
        }
        let (total, (length, node)) = most;
        if total < self.threshold.least_gain().max(1) {
            return Ok(None);
        }
        let call = graph.activities.code(self.trace, graph.activities.code_region(node))?.region;
        Ok(Some(format!(
            "{} of the run went to starting the device's runtime and loading its kernels, {} of it in \
             {call}. That happens once, so it is no finding.",
            time(total),
            time(length)
        )))
    }
}
