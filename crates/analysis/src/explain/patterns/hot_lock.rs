//! `lock`, where the waits are so many and so short that they are folded, and have no holder.
//!
//! The gain is that of a run in which nobody waits for a lock.

use weftline_model::{Reason, TrackId};
use weftline_store::Result;

use super::Patterns;
use crate::explain::findings::{Culprit, Finding};
use crate::explain::process_of;
use crate::explain::saving::{Meter, Saving};
use crate::units::time;

impl Patterns<'_, '_> {
    pub fn hot_lock(&mut self) -> Result<()> {
        let (graph, activities) = (self.graph, &self.graph.activities);
        let shares = activities.shares(|it| activities.awaits_lock(it));
        if !shares.contains(&1.0) {
            return Ok(());
        }
        let (mut calls, mut linked) = (vec![0; activities.code_regions.len()], 0);
        let mut worst = (0, TrackId(0));
        for (track, line) in (0..).map(TrackId).zip(&graph.lines).filter(|it| it.1.takes_part()) {
            let mut own = 0;
            line.steps.each(line.steps.start(), line.steps.end(), &mut 0, |node, length, _| {
                let time = length * shares[node as usize] as u64;
                calls[activities.code_region(node) as usize] += time;
                own += time;
            });
            let states =
                line.wait_states.iter().filter(|it| activities.awaits_lock(it.code_region));
            linked += states.map(|it| it.end - it.begin).sum::<u64>();
            worst = worst.max((own, track));
        }
        let wasted_ns: u64 = calls.iter().sum();
        if linked > wasted_ns / 2 || wasted_ns < self.threshold.least_gain() {
            return Ok(());
        }
        let mut costliest = Vec::from_iter((0..).zip(calls).filter(|it| it.1 > 0));
        costliest.sort_by_key(|it| std::cmp::Reverse(it.1));
        // Only the calls that were not folded have a path.
        let (mut call, mut named) = (costliest[0].0, Default::default());
        for &(other, _) in &costliest {
            let found = self.functions.enclosing(activities.code_regions[other as usize])?;
            if !found.stack.is_empty() {
                (call, named) = (other, found);
                break;
            }
        }
        let savings =
            graph.lines.iter().map(|line| Saving::all(Meter::new(&line.steps, &shares[..])));
        let length = graph.replay_with(savings.collect(), |it| it.kind != Reason::Lock);
        let code = activities.code(self.trace, call)?;
        let message = format!(
            "Threads wait {} for a lock in many short waits, at {}.",
            time(wasted_ns),
            code.phrase()
        );
        self.offer(Finding {
            kind: "lock-contention",
            cause: "lock",
            wasted_ns,
            gain_ns: graph.gain(length).min(self.context.most_gain()),
            message,
            advice: "Take the lock less often: let each thread keep its own results, and join them at the end.".into(),
            culprit: Culprit::named(process_of(self.trace, worst.1)?, code, &named),
            ..Finding::default()
        });
        Ok(())
    }
}
