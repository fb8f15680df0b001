//! Follows a track's enters and leaves as fast as they decode.

use weftline_model::{LabelId, Time, TrackId};

use super::leaf::Step;
use crate::file::tree::Next;
use crate::{Error, Interval, Result, Trace};

/// A change of the spans that are open.
#[derive(Clone, Copy, Debug)]
pub enum Turn {
    /// One begins.
    Enter(LabelId),
    /// The one at this place among them ends. They are in the order that they began.
    Leave(usize),
}

impl Trace {
    /// Visits the turns in an interval. What is open at its start is entered then, and what is
    /// open at its end is not left.
    pub fn scan_turns(
        &self,
        track: TrackId,
        interval: &Interval,
        mut visit: impl FnMut(Time, Turn),
    ) -> Result<()> {
        let (from, to, mut depth) = (*interval.start(), *interval.end(), None);
        self.walk_track(track, |child, correction| {
            if !child.overlaps(interval) {
                return Ok(Next::Sibling);
            }
            self.open_leaf(&child, correction, |leaf| {
                let mut now = match depth {
                    Some((depth, now)) if depth == leaf.open.len() => now,
                    Some(_) => return Err(Error::damaged("a track's leaves do not agree")),
                    None => {
                        let now = leaf.now.max(from);
                        leaf.open.iter().for_each(|span| visit(now, Turn::Enter(span.label)));
                        now
                    }
                };
                while let Some(step) = leaf.next_bare()? {
                    now = leaf.now.max(now);
                    match step {
                        Step::Enter(span) if now <= to => visit(now, Turn::Enter(span.label)),
                        Step::Leave { index, .. } if now <= to => visit(now, Turn::Leave(index)),
                        _ => {}
                    }
                }
                depth = Some((leaf.open.len(), now));
                Ok(())
            })
        })
    }
}
