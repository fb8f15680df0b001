//! The efficiencies of the POP Centre of Excellence, over all threads that take part.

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

impl Efficiency {
    /// `None` where the trace tells of no waits.
    pub(super) fn of(context: &Context) -> Option<Self> {
        let (graph, activities) = (context.graph, &context.graph.activities);
        let role = |code_region: u32| graph.roles.get(code_region as usize).copied();
        let is_set_up = |it: u32| matches!(role(it), Some(Role::Init | Role::Finalize));
        let is_call = |it: u32| {
            activities.waits[it as usize] || matches!(role(it), Some(Role::Setup | Role::OneSided))
        };
        let nodes = activities.nodes.iter().map(|it| it.code_region);
        let useful = Vec::from_iter(nodes.map(|it| !is_call(it) && !is_set_up(it)));
        let lines = graph.lines.iter().zip(context.evidence).filter(|it| it.0.takes_part());
        let useful = Vec::from_iter(lines.map(|(line, evidence)| {
            let spun: u64 = evidence.spins.iter().map(|it| it.1 - it.0).sum();
            line.steps.time_in(|node| useful[node as usize]).saturating_sub(spun) as f64
        }));
        let (all, threads) =
            (useful.iter().sum::<f64>(), context.width.present.min(useful.len() as f64));
        if all == 0.0 {
            return None;
        }
        let length = context.threshold.duration as f64;
        // Threads that come and go take one another's place.
        let most = useful.iter().copied().fold(all / threads, f64::max).min(length);
        let calls = activities.shares(is_call);
        let ideal = graph.replay(|it| Saving::all(Meter::new(&graph.lines[it].steps, &calls[..])));
        let ideal = (length - graph.gain(ideal) as f64).max(most);
        let mean = (all / threads).min(most);
        Some(Self {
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
