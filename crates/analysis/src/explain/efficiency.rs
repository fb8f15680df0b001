//! The efficiencies of the POP Centre of Excellence, over all threads that take part.

use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::Role;

use super::Context;
use super::saving::{Meter, Saving};

/// Each is a fraction. Useful time is the time outside MPI and outside every wait.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Efficiency {
    /// The mean useful time over the run's length. It is the product of the next two.
    pub parallel: f64,
    /// The mean useful time over the greatest.
    pub load_balance: f64,
    /// The greatest useful time over the run's length. It is the product of the next two.
    pub communication: f64,
    /// The greatest useful time over the length that the run would have if calls took no time.
    pub serialisation: f64,
    /// That length over the real one.
    pub transfer: f64,
    /// The useful time of all threads.
    pub useful_ns: u64,
    /// How many threads share it.
    pub threads: u64,
}

/// The useful time of the windows so far.
#[derive(Default)]
pub struct Useful {
    /// For each thread that takes part.
    threads: BTreeMap<usize, u64>,
    /// The most that there are at once.
    present: f64,
    /// What the run would gain if calls took no time.
    in_calls: u64,
}

impl Useful {
    pub fn add(&mut self, context: &Context) {
        let (graph, activities) = (context.graph, &context.graph.activities);
        let role = |code_region: u32| graph.roles.get(code_region as usize).copied();
        let is_set_up = |it: u32| matches!(role(it), Some(Role::Init | Role::Finalize));
        let is_call = |it: u32| {
            activities.waits[it as usize] || matches!(role(it), Some(Role::Setup | Role::OneSided))
        };
        let nodes = activities.nodes.iter().map(|it| it.code_region);
        let useful = Vec::from_iter(nodes.map(|it| !is_call(it) && !is_set_up(it)));
        let lines = graph.lines.iter().zip(context.evidence).enumerate();
        for (track, (line, evidence)) in lines.filter(|(_, (line, _))| line.takes_part()) {
            let spun: u64 = evidence.spins.iter().map(|it| it.1 - it.0).sum();
            *self.threads.entry(track).or_default() +=
                line.steps.time_in(|node| useful[node as usize]).saturating_sub(spun);
        }
        self.present = self.present.max(context.width.present);
        if !self.threads.is_empty() {
            let calls = activities.shares(is_call);
            let ideal =
                graph.replay(|it| Saving::all(Meter::new(&graph.lines[it].steps, &calls[..])));
            self.in_calls += graph.gain(ideal);
        }
    }

    /// For a run of this length. `None` where the trace tells of no waits.
    pub fn efficiency(&self, length: u64) -> Option<Efficiency> {
        let (useful, length) = (self.threads.values().map(|it| *it as f64), length as f64);
        let (all, threads) =
            (useful.clone().sum::<f64>(), self.present.min(self.threads.len() as f64));
        // Threads that come and go take one another's place.
        let most = useful.fold(all / threads, f64::max).min(length);
        let (ideal, mean) = ((length - self.in_calls as f64).max(most), (all / threads).min(most));
        (all > 0.0).then_some(Efficiency {
            parallel: mean / length,
            load_balance: mean / most,
            communication: most / length,
            serialisation: most / ideal,
            transfer: ideal / length,
            useful_ns: all as u64,
            threads: threads as u64,
        })
    }
}
