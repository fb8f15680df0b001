//! The message matrix.

use serde::Serialize;
use weftline_store::{MessageTotals, Result, Trace};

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
    pub(crate) fn of(trace: &Trace, totals: MessageTotals) -> Result<Self> {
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
