//! `oversubscription` and `bad-binding`: more busy threads than they have cores.
//!
//! Threads that only compute lose little by sharing cores. Those that spin while they wait take the
//! core from the one that they wait for. The gain is at most the time that the cores spend spinning.

use std::collections::BTreeMap;

use weftline_model::{Category, CounterId, HostId, Region, Track, TrackId, TrackKind};
use weftline_store::Result;

use super::Patterns;
use crate::explain::activities::Code;
use crate::explain::findings::{Culprit, Finding};
use crate::explain::graph::Line;
use crate::explain::{name_of, process_of};
use crate::units::time;

/// The threads of one host that may use the same processors.
#[derive(Default)]
struct Sharers {
    /// The busiest, with its time.
    busiest: (u64, TrackId),
    threads: u64,
    /// The time for which they ran or were ready to.
    demand: u64,
    work: u64,
    running: u64,
    is_estimated: bool,
}

impl Patterns<'_, '_> {
    /// For a thread with no processor time: how long it was in no wait.
    fn awake(&self, id: TrackId, track: &Track, line: &Line) -> Result<u64> {
        let profile = self.trace.profile(id, self.graph.start..=self.graph.end)?;
        let (mut spans, mut waiting, mut has_own) = (0u64, 0u64, false);
        for (region, totals) in &profile.regions {
            let Region { category, waits, .. } = self.trace.regions()?[region.index()];
            spans = spans.saturating_add(totals.exclusive);
            waiting = waiting.saturating_add(
                u64::from(waits || category == Category::System) * totals.exclusive,
            );
            has_own |= category != Category::System;
        }
        let life = line.steps.end() - line.steps.start();
        let awake = if track.kind == TrackKind::Worker { spans } else { life };
        // Helper threads that record nothing mostly sleep.
        Ok(if has_own { awake.saturating_sub(waiting) } else { 0 })
    }

    /// How many of a host's cores its processes used, or 0 without `run --counters`.
    fn cores_used(&self, host: HostId) -> Result<f64> {
        let (trace, mut used) = (self.trace, 0.0);
        for (id, counter) in (0..).map(CounterId).zip(trace.counters()?) {
            if counter.name == "CPU use" && trace.processes()?[counter.process.index()].host == host
            {
                used += trace.counter_statistics(id, self.graph.start..=self.graph.end)?.mean();
            }
        }
        Ok(used)
    }

    /// Returns whether threads outnumber their cores. `disturbed` gets their waiting for one that others had.
    pub fn cores(&mut self, notes: &mut Vec<String>, disturbed: &mut u64) -> Result<bool> {
        let (trace, length) = (self.trace, self.threshold.duration.max(1));
        let mut sets = BTreeMap::<(HostId, &[(u32, u32)]), Sharers>::new();
        for ((id, track), line) in (0..).map(TrackId).zip(trace.tracks()?).zip(&self.graph.lines) {
            if !line.counts || track.cpus.is_empty() || line.steps.nodes.is_empty() {
                continue;
            }
            let (demand, work) = match track.processor_time {
                Some(it) => {
                    let part = line.share();
                    let demand =
                        it.running_ns.saturating_add(it.ready_ns).saturating_sub(it.setup_ns);
                    ((demand as f64 * part) as u64, (line.life.work_ns as f64 * part) as u64)
                }
                None => self.awake(id, track, line).map(|awake| (awake, awake))?,
            };
            let set = sets
                .entry((trace.processes()?[track.process.index()].host, &track.cpus))
                .or_default();
            set.busiest = set.busiest.max((work, id));
            set.threads += u64::from(demand > length / 10);
            (set.demand, set.work) =
                (set.demand.saturating_add(demand), set.work.saturating_add(work));
            let running = track
                .processor_time
                .map_or(demand, |it| (it.running_ns as f64 * line.share()) as u64);
            set.running = set.running.saturating_add(running);
            set.is_estimated |= track.processor_time.is_none();
        }
        let (mut is_crowded, mut most_ready) = (false, 0);
        for ((host, cpus), Sharers { busiest, threads, demand, work, running, is_estimated }) in
            sets
        {
            let cores = crate::capacity::count(&mut cpus.to_vec());
            let (available, ready) = (cores as f64 * length as f64, demand.saturating_sub(running));
            if threads <= cores
                || (demand as f64) < 1.2 * available
                || (running as f64) < 0.7 * available
            {
                let is_disturbed =
                    ready as f64 > 0.1 * demand as f64 && (running as f64) < 0.9 * available;
                most_ready = most_ready.max(if is_disturbed { ready } else { 0 });
                continue;
            }
            is_crowded = true;
            let (kind, room) = match cores {
                1 => ("bad-binding", format!("are all bound to processor {}", cpus[0].0)),
                _ => ("oversubscription", format!("share {cores} processors")),
            };
            let mut message = format!(
                "{threads} busy threads, among them {}, {room}.",
                name_of(trace, busiest.1)?
            );
            // A thread that is blocked unseen looks as busy as one that computes.
            let used = if is_estimated && cores > 1 { self.cores_used(host)? } else { f64::MAX };
            if used < 0.85 * cores as f64 {
                notes.extend((used == 0.0).then(|| format!("{message} If they compute, they slow one another down; `run --counters` tells.")));
                continue;
            }
            let wasted_ns = demand - cores * length;
            let gain_ns = match cores {
                _ if is_estimated => wasted_ns / threads,
                1 => length.saturating_sub(busiest.0),
                _ => length.saturating_sub(work / cores).min(running.saturating_sub(work) / cores),
            };
            // Fewer ranks also start sooner.
            let start_up = (self.threshold.whole - self.threshold.duration) as f64;
            let gain_ns = gain_ns + (start_up * (1.0 - cores as f64 / threads as f64)) as u64;
            message += &format!(" They wait at least {} for a processor.", time(wasted_ns));
            self.offer(Finding {
                kind,
                cause: "oversubscription",
                wasted_ns,
                gain_ns,
                gain_is_bound: true,
                message,
                advice: "Run no more threads than cores, or widen the binding: see mpiexec's --bind-to, srun's --cpus-per-task and OMP_PLACES.".into(),
                culprit: Culprit::at(process_of(trace, busiest.1)?, Code::default()),
                ..Finding::default()
            });
        }
        *disturbed += most_ready;
        Ok(is_crowded)
    }
}
