//! Numbers teams and their barriers, so that the store can bring a barrier's members together.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use weftline_spool::record::Join;

/// A number that no other team of the process has.
pub fn new_team() -> u64 {
    /// It shares no cache line with what the workers read.
    #[repr(align(128))]
    struct Count(AtomicU64);
    static TEAMS: Count = Count(AtomicU64::new(0));
    TEAMS.0.fetch_add(1, Relaxed)
}

/// One member's count of its team's barriers.
pub struct Barriers {
    team: u64,
    passed: u32,
}

impl Barriers {
    pub fn of(team: u64) -> Self {
        Self { team, passed: 0 }
    }

    /// The next one within the region.
    pub fn next(&mut self) -> u64 {
        self.passed = (self.passed + 1) % Join::LAST;
        self.numbered(self.passed)
    }

    /// The one that ends the region. It is not counted, since threads that are cancelled skip some
    /// of the others. `pool` is as in a [`Worker`](weftline_spool::record::Worker).
    pub fn last(&self, pool: u32) -> u64 {
        self.numbered(Join::LAST | pool)
    }

    fn numbered(&self, number: u32) -> u64 {
        Join::TEAM | self.team << 32 | u64::from(number)
    }
}
