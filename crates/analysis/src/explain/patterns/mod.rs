//! Losses that are no one's delay, a file for each.

mod cores;
mod gpu;
mod hot_lock;
mod io;
pub mod places;
mod small_messages;
mod tasks;

use weftline_store::{Result, Trace};

pub use self::small_messages::SmallSends;
pub use self::tasks::is_tiny;
use super::Context;
use super::evidence::Weights;
use super::findings::{Culprit, Finding, Threshold};
use super::functions::{Functions, Named};
use super::graph::Graph;

/// A pattern needs this many tasks or messages.
const MANY: u64 = 500;

pub struct Patterns<'a, 't> {
    context: &'a Context<'a>,
    trace: &'t Trace,
    graph: &'a Graph,
    threshold: Threshold,
    pub functions: Functions<'t>,
    pub found: Vec<Finding>,
}

impl<'a, 't> Patterns<'a, 't> {
    pub fn new(trace: &'t Trace, context: &'a Context<'a>) -> Self {
        let (Context { graph, threshold, .. }, functions) = (context, Functions::new(trace));
        Self { context, trace, graph, threshold: *threshold, functions, found: Vec::new() }
    }

    /// The function that takes most of a code region's time.
    fn function_in(&mut self, code_region: u32) -> Result<Named> {
        let (activities, mut seen) = (&self.graph.activities, Weights::default());
        let is_own = |node| activities.code_region(node) == code_region;
        self.context.evidence.iter().for_each(|it| it.weigh(0, u64::MAX, is_own, &mut seen));
        match self.functions.excess(&seen, &Weights::default())? {
            Some(named) => Ok(Named { line: None, ..named }),
            None => self.functions.enclosing(activities.code_regions[code_region as usize]),
        }
    }

    /// Adds a finding if it matters. The loss is shared by `threads`, which makes its gain.
    fn add(
        &mut self,
        [kind, cause]: [&'static str; 2],
        (wasted_ns, threads): (u64, u64),
        culprit: Culprit,
        [message, advice]: [String; 2],
    ) {
        let gain_ns = wasted_ns / threads.max(1);
        self.offer(Finding {
            kind,
            cause,
            wasted_ns,
            gain_ns,
            // A coarser grain keeps some overhead, and a part of it is the recorder's.
            gain_is_bound: cause == "granularity",
            message,
            advice,
            culprit,
            ..Finding::default()
        });
    }

    fn offer(&mut self, mut finding: Finding) {
        finding.gain_ns = finding.gain_ns.min(self.threshold.duration);
        if finding.end_ns == 0 {
            (finding.start_ns, finding.end_ns) = (self.graph.start, self.graph.end);
        }
        self.found.extend((finding.gain_ns >= self.threshold.least_gain()).then_some(finding));
    }
}
