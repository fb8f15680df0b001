//! `host-bound`, `launch-bound` and `straggler`: a GPU has nothing to do until the host launches more.
//!
//! Each of its idle stretches is charged to what the launching thread did meanwhile. Where one rank spends
//! more time there than the others, they all wait for it, and the fix brings it down to theirs.

use weftline_model::{ProcessId, Reason, Time, TrackId, TrackKind};
use weftline_store::Result;

use super::{Patterns, quoted};
use crate::explain::devices::Device;
use crate::explain::findings::Finding;
use crate::explain::saving::Meter;
use crate::units::{count, time};

/// Kernels this short take less time than their launches,
const TINY_KERNEL: u64 = 30_000;
/// and leave gaps shorter than this.
const SHORT_GAP: u64 = 500_000;
/// A wait is followed through at most so many threads.
const MAX_DEPTH: u32 = 4;

/// What the host did while one device was idle.
#[derive(Default)]
struct Idle {
    /// By node, with the nodes within it.
    nodes: Vec<u64>,
    all: u64,
    in_short_gaps: u64,
    /// The longest gap's length and end, and the thread that ended it.
    worst: (u64, Time, TrackId),
}

impl Patterns<'_, '_> {
    /// Where the thread waited for another, that one's time counts.
    fn charge_idle(
        &self,
        track: TrackId,
        (from, mut until): (Time, Time),
        depth: u32,
        nodes: &mut [u64],
    ) -> Result<()> {
        let (line, tracks) = (&self.graph.lines[track.index()], self.trace.tracks()?);
        let add = |from, until, nodes: &mut [u64]| {
            line.steps.each(from, until, &mut 0, |node, length, _| {
                nodes[node as usize] += if self.is_start_up(node, length) { 0 } else { length };
            });
        };
        let ended = line.wait_states.partition_point(|it| it.end <= until);
        for place in (0..ended).rev().take_while(|&it| line.ready(it) > from) {
            let (begin, cause) = (line.wait_states[place].begin.max(from), line.latest(place));
            if cause.time > begin
                && tracks[cause.track.index()].kind != TrackKind::Stream
                && depth < MAX_DEPTH
            {
                add(cause.time, until, nodes);
                self.charge_idle(cause.track, (begin, cause.time), depth + 1, nodes)?;
                until = begin;
            }
        }
        add(from, until, nodes);
        Ok(())
    }

    fn idle(&self, device: &Device) -> Result<Idle> {
        let mut idle =
            Idle { nodes: vec![0; self.graph.activities.nodes.len()], ..Idle::default() };
        for pair in device.busy.windows(2) {
            let (from, until, line) =
                (pair[0].end, pair[1].start, &self.graph.lines[pair[1].first.index()]);
            let place = line.wait_states.partition_point(|it| it.end < until);
            let launch = (place < line.wait_states.len()).then(|| line.latest(place));
            if let Some(launch) = launch
                .filter(|it| it.kind == Reason::Dispatch && it.until == until && it.time > from)
            {
                self.charge_idle(launch.track, (from, launch.time), 0, &mut idle.nodes)?;
                // The launch itself may start the runtime.
                let mut from = from;
                self.graph.lines[launch.track.index()].steps.each(
                    from,
                    until,
                    &mut 0,
                    |node, length, _| {
                        from += if self.is_start_up(node, length) { length } else { 0 };
                    },
                );
                idle.all += until - from;
                idle.in_short_gaps += Some(until - from).filter(|it| *it < SHORT_GAP).unwrap_or(0);
                idle.worst = idle.worst.max((until - from, until, launch.track));
            }
        }
        for (node, own) in self.graph.activities.nodes.iter().enumerate().skip(1).rev() {
            idle.nodes[own.parent as usize] += idle.nodes[node];
        }
        Ok(idle)
    }

    /// The innermost code that holds most of what any holds, and the program's own if there is such.
    fn busiest(&self, idle: &Idle) -> Option<u32> {
        let activities = &self.graph.activities;
        // Each step of a loop may have a span of its own around the same code.
        let mut times = vec![0; activities.code_regions.len()];
        for node in 1..idle.nodes.len() as u32 {
            let own = activities.code_region(node);
            let is_outermost =
                self.outwards(node).skip(1).all(|it| activities.code_region(it) != own);
            times[own as usize] += u64::from(is_outermost) * idle.nodes[node as usize];
        }
        let time = |node: u32| times[activities.code_region(node) as usize];
        let nodes = (1..idle.nodes.len() as u32).filter(|it| idle.nodes[*it as usize] > 0);
        let most = nodes.clone().map(time).max()?;
        nodes
            .filter(|it| 2 * time(*it) > most)
            .max_by_key(|&it| (self.is_own(it), self.outwards(it).count(), time(it)))
    }

    /// `overlap` is what removing a sync would gain.
    pub(super) fn host(&mut self, devices: &[Device], overlap: u64) -> Result<()> {
        let (graph, tracks, mut most) = (self.graph, self.trace.tracks()?, None::<(Idle, &Device)>);
        for device in devices {
            let idle = self.idle(device)?;
            most = most.filter(|it| it.0.all >= idle.all).or(Some((idle, device)));
        }
        let Some((idle, device)) = most.filter(|it| it.0.all >= self.threshold.least_gain()) else {
            return Ok(());
        };
        let Some(node) = self.busiest(&idle) else { return Ok(()) };
        let (longest, end_ns, thread) = idle.worst;
        let culprit = self.culprit(thread, node)?;
        let (what, wasted_ns) = (quoted(&culprit), idle.all);
        let finding = Finding {
            kind: "idle-device",
            wasted_ns,
            culprit,
            start_ns: end_ns - longest,
            end_ns,
            gain_is_bound: true,
            ..Finding::default()
        };

        let (busy, kernels) =
            (device.busy.iter().map(|it| it.end - it.start).sum::<u64>(), device.ends.len() as u64);
        if busy / kernels < TINY_KERNEL && 2 * idle.in_short_gaps > idle.all {
            let message = format!(
                "The GPU's {} kernels and copies take only {} each, which is less than the host needs to launch them. It idles for {} between them.",
                count(kernels),
                time(busy / kernels),
                time(idle.all)
            );
            let advice = "Launch fewer and larger kernels: use larger batches, fuse them, or capture them in a CUDA graph.".into();
            self.offer(Finding {
                cause: "launch-bound",
                gain_ns: idle.all,
                message,
                advice,
                ..finding
            });
            return Ok(());
        }

        let activities = &graph.activities;
        let code_region =
            activities.code_region(self.outwards(node).find(|it| self.is_own(*it)).unwrap_or(node));
        let is_within = |node| {
            !activities.is_waiting(node)
                && self.outwards(node).any(|it| activities.code_region(it) == code_region)
        };
        let shares =
            Vec::from_iter((0..activities.nodes.len() as u32).map(|it| f32::from(is_within(it))));
        let spent = |process: ProcessId| -> f64 {
            let own = tracks.iter().zip(&graph.lines).filter(|it| it.0.process == process);
            own.map(|it| Meter::new(&it.1.steps, &shares[..]).total).sum()
        };
        let mut others =
            Vec::from_iter(devices.iter().map(|it| it.process).filter(|it| *it != device.process));
        others.dedup();
        let mut others = Vec::from_iter(others.into_iter().map(spent));
        others.sort_by(f64::total_cmp);
        let (own, mut evened) = (spent(device.process), 0);
        if let Some(&usual) = others
            .get(others.len() / 2)
            .filter(|it| own > 1.1 * **it && !graph.instances.is_empty())
        {
            let part = |track: usize| {
                if tracks[track].process == device.process {
                    1.0 - (usual / own) as f32
                } else {
                    0.0
                }
            };
            evened =
                graph.gain(self.replay_with_shares(|track| {
                    shares.iter().map(|it| it * part(track)).collect()
                }));
            let message = format!(
                "Rank {} spends {} in {what}, and the others {}. Their GPUs wait for it in each collective.",
                finding.culprit.process,
                time(own as u64),
                time(usual as u64)
            );
            let advice = "Find out why that rank is slower there, or give it less to do.".into();
            let (kind, cause) = ("wait-at-collective", "straggler");
            self.offer(Finding {
                kind,
                cause,
                gain_ns: evened,
                gain_is_bound: false,
                message,
                advice,
                ..finding.clone()
            });
        }
        let gain_ns =
            graph.gain(self.replay_with_shares(|_| shares.clone())).saturating_sub(evened);
        // Without the sync, that code would overlap with the GPU's work as it is.
        if 5 * overlap < 4 * gain_ns {
            let message =
                format!("The GPU idles for {}, mostly while the host runs {what}.", time(idle.all));
            let advice = "Make that code faster, or run it ahead on other threads or processes, as a data loader's workers do.".into();
            self.offer(Finding { cause: "host-bound", gain_ns, message, advice, ..finding });
        }
        Ok(())
    }
}
