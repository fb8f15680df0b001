//! Joins the pieces of a loop of polls into one wait, across its interruptions and its naps.

use weftline_model::Time;

use super::steps::{POLL_GAP, Steps};

/// An interruption may take this long, and a quarter as long as the polling on either side.
const INTERRUPTION: u64 = 200_000;
/// A longer sleep between two polls may stand for work.
pub const NAP: u64 = 20_000_000;

impl Steps {
    fn is_nap(&self, sleeps: &[bool], start: Time, end: Time) -> bool {
        let later = &self.pauses[self.pauses.partition_point(|it| it.1 < start)..];
        let within = later.iter().take_while(|it| it.2 <= end);
        let slept: u64 = within.filter(|it| sleeps[it.0.index()]).map(|it| it.2 - it.1).sum();
        slept <= NAP && slept > 0 && end - start < slept + slept / 10 + POLL_GAP
    }

    /// Makes all of the loop that ends in a step like that step, and returns when it began. That is
    /// not before `earliest`. `sleeps` is by label, and `is_cut` tells that the steps are a window's.
    pub fn join_polls(
        &mut self,
        mut step: usize,
        sleeps: &[bool],
        earliest: Time,
        is_cut: bool,
    ) -> Time {
        while step >= 2 && self.nodes[step - 2] == self.nodes[step] {
            let [before, start, end, after] = [0, 1, 2, 3].map(|it| self.times[step - 2 + it]);
            // A window's edge may have cut the first piece short, or the last.
            let polling = match (is_cut && step <= 3, is_cut && step + 2 >= self.nodes.len()) {
                (false, false) => (start - before).min(after - end),
                (true, false) => after - end,
                (false, true) => start - before,
                (true, true) => (start - before).max(after - end),
            };
            let is_interrupted = polling >= POLL_GAP && end - start < INTERRUPTION + polling / 4;
            if before < earliest || !(is_interrupted || self.is_nap(sleeps, start, end)) {
                break;
            }
            self.nodes[step - 1] = self.nodes[step];
            step -= 2;
        }
        self.times[step]
    }
}
