//! What each kind of wait is called, and what to say of its culprit.

use super::graph::Kind;

impl Kind {
    /// As a class of waiting.
    pub fn name(self) -> &'static str {
        match self {
            Self::LateSender => "late-sender",
            Self::LateReceiver => "late-receiver",
            Self::Barrier => "wait-at-barrier",
            Self::AllToAll => "wait-at-all-to-all",
            Self::LateBroadcast => "late-broadcast",
            Self::EarlyReduce => "early-reduce",
            Self::OneSided => "one-sided-sync",
            Self::Finalize => "wait-at-finalize",
            Self::TeamBarrier => "team-barrier",
            Self::IdleThreads | Self::TaskInput | Self::Dispatch => "idle-threads",
            Self::Lock => "lock-contention",
            Self::Join | Self::Ended => "join",
            Self::Start => "start-up",
        }
    }

    /// A finding's kind, what the culprit does, and what to try.
    pub fn wording(self, is_task: bool, frees_many: bool) -> [&'static str; 3] {
        const SHARE: &str = "Share that work out more evenly, or make it faster";
        match self {
            Self::Lock => [
                "lock-contention",
                "holds a lock",
                "Hold the lock for less time, or use a reduction, an atomic or finer locks",
            ],
            _ if is_task && frees_many => [
                "idle-region",
                "keeps other tasks from starting",
                "Split that task, start it sooner, or let fewer tasks depend on it",
            ],
            _ if is_task => [
                "straggler-task",
                "ends long after the others",
                "Split that task, or start it first",
            ],
            Self::LateSender => [
                "late-sender",
                "sends late",
                "Make that work faster or share it out, or send before it",
            ],
            Self::LateReceiver => [
                "late-receiver",
                "receives late",
                "Post the receive before that work, or send with MPI_Isend",
            ],
            Self::LateBroadcast => [
                "late-broadcast",
                "starts a broadcast late",
                "Make that work faster, or overlap it through a non-blocking collective",
            ],
            Self::EarlyReduce => ["early-reduce", "comes late to a reduction", SHARE],
            Self::OneSided => ["one-sided-sync", "comes late to a fence", SHARE],
            Self::Barrier | Self::AllToAll => {
                ["wait-at-collective", "comes late to a collective", SHARE]
            }
            Self::TeamBarrier => [
                "load-imbalance",
                "comes late to a barrier",
                "Share that work out more evenly, as with schedule(dynamic)",
            ],
            Self::Finalize | Self::Ended | Self::Join => {
                ["load-imbalance", "ends after the others", SHARE]
            }
            Self::IdleThreads | Self::TaskInput | Self::Dispatch | Self::Start => [
                "serial-section",
                "works alone",
                "Do that work in parallel, or overlap it with the parallel part",
            ],
        }
    }
}
