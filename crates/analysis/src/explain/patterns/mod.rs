//! Losses that are no one's delay, a file for each.

mod cores;
pub mod places;
mod small_messages;
mod tasks;

use weftline_store::Trace;

pub use self::small_messages::SmallSends;
pub use self::tasks::is_tiny;
use super::findings::{Culprit, Finding, Threshold};
use super::graph::Graph;

/// A pattern needs this many tasks or messages.
const MANY: u64 = 500;

pub struct Patterns<'a> {
    pub trace: &'a Trace,
    pub graph: &'a Graph,
    pub threshold: Threshold,
    pub found: Vec<Finding>,
}

impl Patterns<'_> {
    /// The loss is shared by `threads`, which makes its gain.
    pub fn add(
        &mut self,
        kind: &'static str,
        (wasted_ns, threads): (u64, u64),
        culprit: Culprit,
        [message, advice]: [String; 2],
    ) {
        let gain_ns = (wasted_ns / threads.max(1)).min(self.threshold.duration);
        if self.threshold.matters(wasted_ns, gain_ns) {
            let (start_ns, end_ns) = (self.graph.start, self.graph.end);
            self.found.push(Finding {
                kind,
                wasted_ns,
                gain_ns,
                message,
                advice,
                culprit,
                start_ns,
                end_ns,
                ..Finding::default()
            });
        }
    }
}
