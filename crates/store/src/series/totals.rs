//! Counts point-to-point messages.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftline_model::{Link, LinkKind, ProcessId, Track, TrackId};

/// The messages of a trace, or of a part of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MessageTotals {
    /// Those with both ends.
    pub matched: u64,
    /// Those with one end.
    pub unmatched: u64,
    /// The matched ones whose ends may belong to different messages.
    pub ambiguous: u64,
    /// The matched ones that were received before they were sent.
    pub backwards: u64,
    /// The bytes of the matched ones.
    pub bytes: u64,
    /// The matched ones by sender and receiver.
    #[serde(skip)]
    pub pairs: FxHashMap<(ProcessId, ProcessId), Traffic>,
}

/// What one process sent to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// How many messages.
    pub count: u64,
    /// Their bytes.
    pub bytes: u64,
}

impl Traffic {
    /// Adds more.
    #[inline]
    pub fn add(&mut self, more: Self) {
        self.count = self.count.saturating_add(more.count);
        self.bytes = self.bytes.saturating_add(more.bytes);
    }
}

/// How one of [`MessageTotals::pairs`] is stored.
pub type PairRow = ((ProcessId, ProcessId), Traffic);

impl MessageTotals {
    /// Counts a link, if it is a message. Its times are the trace's.
    #[inline]
    pub fn add(&mut self, link: &Link, tracks: &[Track]) {
        if let Some((from, to)) = self.add_flaws(link) {
            let pair = (tracks[from.index()].process, tracks[to.index()].process);
            self.add_matched(pair, Traffic { count: 1, bytes: link.bytes });
        }
    }

    /// Counts only what is wrong with it. Returns the tracks of a matched message.
    #[inline(always)]
    pub(crate) fn add_flaws(&mut self, link: &Link) -> Option<(TrackId, TrackId)> {
        if link.kind != LinkKind::Message {
            return None;
        }
        let Some((from, to)) = link.from.zip(link.to) else {
            self.unmatched += 1;
            return None;
        };
        self.ambiguous += u64::from(link.ambiguous);
        self.backwards += u64::from(to.time < from.time);
        Some((from.track, to.track))
    }

    /// Adds another part's, whose pairs travel apart.
    pub fn absorb(&mut self, other: &Self, pairs: &[PairRow]) {
        pairs.iter().for_each(|&(pair, traffic)| self.add_matched(pair, traffic));
        self.unmatched += other.unmatched;
        self.ambiguous += other.ambiguous;
        self.backwards += other.backwards;
    }

    #[inline]
    pub(crate) fn add_matched(&mut self, pair: (ProcessId, ProcessId), more: Traffic) {
        self.matched += more.count;
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.pairs.entry(pair).or_default().add(more);
    }
}
