//! `sync` and `allocation`: the host waits for the GPU, which then has to wait for the host.
//!
//! The fix drops one call from the loop. Its replay lets the host go on at once.

use std::collections::BTreeMap;

use weftline_model::{Point, Reason, Role, TrackId, TrackKind};
use weftline_store::Result;

use super::{Patterns, quoted};
use crate::explain::column::Column;
use crate::explain::findings::Finding;
use crate::explain::saving::{Meter, Saving};
use crate::units::{count, time};

/// Fewer calls are no loop.
const LEAST_CALLS: usize = 3;

#[derive(Default)]
struct Calls {
    waited: u64,
    ends: Column<u64>,
    /// The longest wait, with its track and its end.
    worst: (u64, TrackId, u64),
}

impl Patterns<'_, '_> {
    /// Returns the gain.
    pub(super) fn syncs(&mut self) -> Result<u64> {
        let (graph, tracks, mut places) =
            (self.graph, self.trace.tracks()?, BTreeMap::<u32, Calls>::new());
        for (track, line) in (0..).map(TrackId).zip(&graph.lines) {
            let mut hint = 0;
            for (place, state) in line.wait_states.iter().enumerate() {
                if line.latest(place).kind == Reason::Device
                    && tracks[track.index()].kind != TrackKind::Stream
                    && self.role(state.code_region) != Some(Role::Launch)
                {
                    let node =
                        line.steps.nodes[line.steps.at(state.end.saturating_sub(1), &mut hint)];
                    let (calls, waited) =
                        (places.entry(node).or_default(), line.ready(place) - state.begin);
                    (calls.waited, calls.worst) =
                        (calls.waited + waited, calls.worst.max((waited, track, state.end)));
                    calls.ends.push(state.end);
                }
            }
        }
        let loops = places.into_iter().filter(|it| it.1.ends.len() >= LEAST_CALLS);
        let Some((node, Calls { waited, mut ends, worst })) = loops.max_by_key(|it| it.1.waited)
        else {
            return Ok(0);
        };
        ends.sort_unstable();
        let call = graph.activities.code_region(node);
        let allocates = self.role(call) == Some(Role::Setup);
        let shares = graph.activities.shares(|it| it == call && allocates);
        let savings =
            graph.lines.iter().map(|line| Saving::all(Meter::new(&line.steps, &shares[..])));
        let length = graph.replay_with(savings.collect(), |it| {
            it.kind != Reason::Device || ends.binary_search(&it.until).is_err()
        });
        let (culprit, name) =
            (self.culprit(worst.1, node)?, graph.activities.code(self.trace, call)?.region);
        let place = if culprit.function == name {
            String::new()
        } else {
            format!(", under {}", quoted(&culprit))
        };
        let (kind, cause, advice) = match allocates {
            true => (
                "device-allocation",
                "allocation",
                "Allocate that memory once, before the loop, or take it from a pool.",
            ),
            false => (
                "device-sync",
                "sync",
                "Take that wait out of the loop, or read the result less often, so that the host can work ahead.",
            ),
        };
        let begin =
            graph.step_at(Point { track: worst.1, time: worst.2.saturating_sub(1) }, &mut 0);
        self.offer(Finding {
            kind,
            cause,
            wasted_ns: waited,
            gain_ns: graph.gain(length),
            message: format!(
                "The host waits for the GPU in {name}{place}, {} times and for {} in all. The GPU then has nothing to do while the host prepares more.",
                count(ends.len() as u64),
                time(waited)
            ),
            advice: advice.into(),
            culprit,
            start_ns: begin.map_or(worst.2, |it| it.1),
            end_ns: worst.2,
            ..Finding::default()
        });
        Ok(graph.gain(length))
    }
}
