//! `kernel` and `transfer`: a kernel, a copy or a collective holds another stream up.
//!
//! The gain for a kernel or a copy is that of a run in which no stream waits for it. For a collective it is
//! that of one which takes no time once all ranks have come.

use std::collections::BTreeMap;

use weftline_model::{Point, Reason, Role, Time, TrackId};
use weftline_store::Result;

use super::{Patterns, quoted};
use crate::explain::column::Column;
use crate::explain::devices::Device;
use crate::explain::findings::Finding;
use crate::units::time;

/// Only this many of the costliest are replayed.
const MAX_REPLAYS: usize = 3;

#[derive(Default)]
struct Waits {
    waited: u64,
    ends: Column<(Time, TrackId)>,
    /// The longest, with its end and its cause's stream.
    worst: (u64, Time, TrackId),
}

impl Patterns<'_, '_> {
    pub(super) fn kernels(&mut self, devices: &[Device]) -> Result<()> {
        let (graph, mut causes) = (self.graph, BTreeMap::<u32, Waits>::new());
        for line in devices.iter().flat_map(|it| &it.streams).map(|it| &graph.lines[it.index()]) {
            for (place, state) in line.wait_states.iter().enumerate() {
                let (cause, waited) = (line.latest(place), line.ready(place) - state.begin);
                if cause.kind == Reason::Device && waited > 0 {
                    let steps = &graph.lines[cause.track.index()].steps;
                    let own =
                        causes.entry(steps.nodes[steps.at(cause.time - 1, &mut 0)]).or_default();
                    (own.waited, own.worst) =
                        (own.waited + waited, own.worst.max((waited, cause.time, cause.track)));
                    own.ends.push((state.end, cause.track));
                }
            }
        }
        let mut causes = Vec::from_iter(causes);
        causes.sort_by_key(|it| std::cmp::Reverse(it.1.waited));
        let gain = |(node, mut waits): (u32, Waits)| {
            let own = graph.activities.code_region(node);
            waits.ends.sort_unstable();
            let length = match graph.activities.is_waiting(node) {
                true => self.replay_with_shares(|_| graph.activities.shares(|it| it == own)),
                false => graph.replay_without(|it| {
                    it.kind == Reason::Device
                        && waits.ends.binary_search(&(it.until, it.track)).is_ok()
                }),
            };
            (graph.gain(length), node, waits)
        };
        let best = causes.into_iter().take(MAX_REPLAYS).map(gain).max_by_key(|it| it.0);
        let Some((gain_ns, node, Waits { waited, worst: (_, end_ns, track), .. })) = best else {
            return Ok(());
        };
        let (kind, cause, advice) = match self.role(graph.activities.code_region(node)) {
            Some(Role::Compute) => (
                "critical-kernel",
                "kernel",
                "Make that kernel faster, or let less work depend on it.",
            ),
            Some(Role::Copy) => (
                "exposed-copy",
                "transfer",
                "Start that copy earlier, so that it overlaps with kernels, or copy less.",
            ),
            _ => (
                "exposed-communication",
                "transfer",
                "Overlap it with kernels that do not need its result, or send less.",
            ),
        };
        let culprit = self.culprit(track, node)?;
        let step = graph.step_at(Point { track, time: end_ns - 1 }, &mut 0);
        self.offer(Finding {
            kind,
            cause,
            wasted_ns: waited,
            gain_ns,
            gain_is_bound: true,
            message: format!(
                "{} is on the critical path: other streams wait {} for it.",
                quoted(&culprit),
                time(waited)
            ),
            advice: advice.into(),
            culprit,
            start_ns: step.map_or(end_ns, |it| it.1),
            end_ns,
            ..Finding::default()
        });
        Ok(())
    }
}
