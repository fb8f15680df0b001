//! The message matrix.

use serde::Serialize;
use weftline_store::{MessageTotals, Result, Trace};

use crate::Selection;

/// Point-to-point messages, each counted once.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Messages {
    /// Those with both ends.
    pub matched: u64,
    /// Those with one end.
    pub unmatched: u64,
    /// The matched ones whose ends may belong to different messages.
    pub ambiguous: u64,
    /// The bytes that the matched ones really transferred.
    pub bytes: u64,
    /// The matched ones that were received before they were sent.
    pub backwards: u64,
    /// The matched ones, by world, sender and receiver.
    pub pairs: Vec<Pair>,
}

/// What one process sent to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Pair {
    /// The sender's launch of MPI.
    pub world: Option<u32>,
    /// The sender's number.
    pub from: u32,
    /// The receiver's number.
    pub to: u32,
    /// How many messages.
    pub count: u64,
    /// Their bytes.
    pub bytes: u64,
}

impl Messages {
    /// The messages that are sent in the selection's time, from or to one of its processes. Adds
    /// the ends of links in the selection to `events`, unless it is the whole trace.
    pub(crate) fn of(trace: &Trace, selection: &Selection, events: &mut u64) -> Result<Self> {
        let mut totals = MessageTotals::default();
        if selection.whole {
            totals = trace.message_totals()?;
        } else if trace.run().profile {
            totals.pairs = trace.message_totals()?.pairs;
            totals
                .pairs
                .retain(|&(from, to), _| selection.has_process(from) || selection.has_process(to));
            totals.matched = totals.pairs.values().map(|traffic| traffic.count).sum();
            totals.bytes = totals.pairs.values().map(|traffic| traffic.bytes).sum();
        } else {
            let tracks = trace.tracks()?;
            trace.scan_links(selection.interval.clone(), |link| {
                let ends = [link.from, link.to].into_iter().flatten();
                *events +=
                    ends.filter(|end| selection.has_moment(end.track, end.time)).count() as u64;
                if selection.has_link(&link) && selection.interval.contains(&link.interval().0) {
                    totals.add(&link, tracks);
                }
                Ok(())
            })?;
        }
        let processes = trace.processes()?;
        let pairs = totals.pairs.iter().map(|((from, to), traffic)| {
            let (from, to) = (&processes[from.index()], &processes[to.index()]);
            let (count, bytes) = (traffic.count, traffic.bytes);
            Pair { world: from.world, from: from.number, to: to.number, count, bytes }
        });
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_unstable();
        let MessageTotals { matched, unmatched, ambiguous, backwards, bytes, .. } = totals;
        Ok(Self { matched, unmatched, ambiguous, bytes, backwards, pairs })
    }
}
