//! The operations that never finished, and that may or may not have a place on a channel: a receive
//! with a wildcard, one that a thread was blocked in, and whatever was being cancelled.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use weftline_build::messages::Channel;
use weftline_model::Time;
use weftline_spool::record::NO_RANK;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
struct Doubt {
    /// The world, the communicator, the rank that posted it, and whether it is a receive.
    origin: (u32, u64, i32, bool),
    /// [`NO_RANK`] for any.
    peer: i32,
    /// Negative for any.
    tag: i32,
    posted: Time,
}

impl Doubt {
    fn on(
        Channel { world, context, from, to, tag }: Channel,
        received: bool,
        posted: Time,
    ) -> Self {
        let (rank, peer) = if received { (to, from) } else { (from, to) };
        Self { origin: (world, context, rank, received), peer, tag, posted }
    }
}

/// For each, how much more often it has been raised than settled. Another thread may settle it.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Doubts(BTreeMap<Doubt, i64>);

impl Doubts {
    /// Raises one with a `count` of 1, and settles it with -1.
    pub fn note(&mut self, channel: Channel, received: bool, posted: Time, count: i64) {
        self.count(Doubt::on(channel, received, posted), count);
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(&doubt, &count)| self.count(doubt, count));
    }

    fn count(&mut self, doubt: Doubt, count: i64) {
        match self.0.entry(doubt) {
            Entry::Vacant(entry) => _ = entry.insert(count),
            Entry::Occupied(entry) if *entry.get() == -count => _ = entry.remove(),
            Entry::Occupied(entry) => *entry.into_mut() += count,
        }
    }

    /// From when a channel's receives, or else its sends, may be out of their places.
    pub fn since(&self, channel: Channel, received: bool) -> Time {
        let own = Doubt::on(channel, received, 0);
        let first = Doubt { peer: i32::MIN, tag: i32::MIN, ..own };
        let related = self.0.range(first..).take_while(|(doubt, _)| doubt.origin == own.origin);
        let covers = |doubt: &Doubt| {
            (doubt.peer == NO_RANK || doubt.peer == own.peer)
                && (doubt.tag < 0 || doubt.tag == own.tag)
        };
        let open = related.filter(|&(doubt, &count)| count > 0 && covers(doubt));
        open.map(|(doubt, _)| doubt.posted).min().unwrap_or(Time::MAX)
    }
}
