//! `oversubscription` and `bad-binding`: more busy threads than they have cores.

use std::collections::BTreeMap;

use weftline_model::{Category, CounterId, HostId, Region, TrackId, TrackKind};
use weftline_store::Result;

use super::Patterns;
use crate::explain::activities::Code;
use crate::explain::findings::Culprit;
use crate::explain::{name_of, process_of};

impl Patterns<'_> {
    /// A thread that is blocked unseen looks as busy as one that computes. So threads that outnumber their
    /// cores are a finding only if they are bound to one, or counters show the cores to be full.
    ///
    /// Returns whether they outnumber them.
    pub fn cores(&mut self, notes: &mut Vec<String>) -> Result<bool> {
        let (trace, length) = (self.trace, (self.graph.end - self.graph.start).max(1));
        let mut sets = BTreeMap::<(HostId, &[(u32, u32)]), (TrackId, u64, u64)>::new();
        for ((id, track), line) in (0..).map(TrackId).zip(trace.tracks()?).zip(&self.graph.lines) {
            if line.counts && !track.cpus.is_empty() {
                let (profile, regions) =
                    (trace.profile(id, self.graph.start..=self.graph.end)?, trace.regions()?);
                let (mut spans, mut waiting, mut has_own) = (0u64, 0u64, false);
                for (region, totals) in &profile.regions {
                    let Region { category, waits, .. } = regions[region.index()];
                    spans = spans.saturating_add(totals.exclusive);
                    waiting = waiting.saturating_add(
                        u64::from(waits || category == Category::System) * totals.exclusive,
                    );
                    has_own |= category != Category::System;
                }
                let awake = if track.kind == TrackKind::Worker {
                    spans
                } else {
                    line.steps.end() - line.steps.start()
                };
                let set = sets
                    .entry((trace.processes()?[track.process.index()].host, &track.cpus))
                    .or_insert((id, 0, 0));
                // Helper threads that record nothing mostly sleep.
                let busy = if has_own { awake.saturating_sub(waiting) } else { 0 };
                *set = (set.0, set.1 + u64::from(busy > length / 10), set.2.saturating_add(busy));
            }
        }
        let mut is_crowded = false;
        for ((host, cpus), (track, threads, busy)) in sets {
            let cores: u64 =
                cpus.iter().map(|(first, last)| u64::from(last.saturating_sub(*first)) + 1).sum();
            if threads <= cores || (busy as f64) < 1.2 * cores as f64 * length as f64 {
                continue;
            }
            is_crowded = true;
            let mut used = 0.0;
            for (id, counter) in (0..).map(CounterId).zip(trace.counters()?) {
                if counter.name == "CPU use"
                    && trace.processes()?[counter.process.index()].host == host
                {
                    used += trace.counter_statistics(id, self.graph.start..=self.graph.end)?.mean();
                }
            }
            let (kind, room) = match cores {
                1 => ("bad-binding", format!("are all bound to processor {}", cpus[0].0)),
                _ => ("oversubscription", format!("share {cores} processors")),
            };
            let message =
                format!("{threads} busy threads, among them {}, {room}.", name_of(trace, track)?);
            if cores > 1 && used < 0.85 * cores as f64 {
                notes.extend((used == 0.0).then(|| format!("{message} If they compute, they slow one another down; `run --counters` tells.")));
                continue;
            }
            let advice = "Run no more threads than cores, or widen the binding: see mpiexec's --bind-to, srun's --cpus-per-task and OMP_PLACES.".into();
            let culprit = Culprit { process: process_of(trace, track)?, code: Code::default() };
            self.add(kind, (busy - cores * length, threads), culprit, [message, advice]);
        }
        Ok(is_crowded)
    }
}
