//! Finds who waits for each of Gloo's collectives, in a trace of PyTorch's.
//!
//! A thread submits a collective, and one of Gloo's own threads runs it. The first thread is taken to wait for it
//! in the longest stretch between two of its events that ends at about the same time.

use weftline_build::Arguments;
use weftline_build::collectives::Member;
use weftline_model::{Arrival, Region, Role, SyncKind, Time, TrackId, TrackKind};

use super::edges::{Edges, Stretch};
use crate::{Builder, Result};

/// A thread that waits for a collective goes on within this time, even on a busy host.
const WAKING: u64 = 5_000_000;

#[derive(Default)]
pub struct Gloo {
    submissions: Vec<(Time, TrackId)>,
    /// Each with its start and its end.
    collectives: Vec<(Time, Time, TrackId)>,
}

impl Gloo {
    pub fn submit(&mut self, track: TrackId, time: Time) {
        self.submissions.push((time, track));
    }

    pub fn add(&mut self, track: TrackId, (start, end): Stretch) {
        self.collectives.push((start, end, track));
    }

    /// Gloo's threads take the collectives in the order in which they were submitted.
    pub fn finish(mut self, edges: &Edges, builder: &mut Builder) -> Result<()> {
        self.submissions.sort_unstable();
        self.collectives.sort_unstable();
        let (mut submissions, mut waited) = (self.submissions.iter().peekable(), 0);
        for (nth, &(start, end, helper)) in self.collectives.iter().enumerate() {
            // One that began before the recording has no submission.
            let Some(&(arrived, caller)) =
                submissions.next_if(|it| it.0 <= start && it.1 != helper)
            else {
                continue;
            };
            builder.track(helper).kind = TrackKind::Async;
            let tag = builder.tag(Region::new("wait for Gloo", Role::AllToAll), None)?;
            // It may wait for several in a row, and Gloo's thread may note an end after it has gone on.
            let is_wait = |&(_, next): &Stretch| {
                let later = self.collectives[nth..].iter().map(|it| it.1);
                next <= end || later.take_while(|&it| it <= next).any(|it| next - it < WAKING)
            };
            let gaps = edges
                .gaps_before(caller, end)
                .take_while(|it| it.0 >= arrived && it.1.saturating_add(WAKING) > end);
            let waits =
                gaps.filter(is_wait).map(|(before, next)| (before.max(waited), next.min(end)));
            let wait = waits.filter(|it| it.0 < it.1).max_by_key(|it| it.1 - it.0);
            if let Some(wait) = wait {
                builder.span(caller, tag, wait, &Arguments::default())?;
                waited = wait.1;
            }
            let left = wait.map_or(end, |it| it.1);
            let arrival = Arrival { track: caller, arrived, left, sent: 0, received: 0 };
            let member =
                Member { arrival, region: tag.region, root: None, kind: SyncKind::Collective };
            builder.collective([0, 0], member)?;
        }
        Ok(())
    }
}
