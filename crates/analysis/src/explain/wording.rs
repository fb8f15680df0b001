//! What each kind of wait is called, and what to say of its culprit.

use weftline_model::Reason;

/// As a class of waiting.
pub fn class(kind: Reason) -> &'static str {
    match kind {
        Reason::LateSender => "late-sender",
        Reason::LateReceiver => "late-receiver",
        Reason::Barrier => "wait-at-barrier",
        Reason::AllToAll => "wait-at-all-to-all",
        Reason::LateBroadcast => "late-broadcast",
        Reason::EarlyReduce => "early-reduce",
        Reason::OneSided => "one-sided-sync",
        Reason::Finalize => "wait-at-finalize",
        Reason::TeamBarrier => "team-barrier",
        Reason::IdleThreads | Reason::TaskInput | Reason::Dispatch => "idle-threads",
        Reason::Lock => "lock-contention",
        Reason::Signal => "late-signal",
        Reason::Join | Reason::Ended => "join",
        Reason::Start => "start-up",
    }
}

/// A finding's kind, what the culprit does, and what to try.
pub fn wording(kind: Reason, is_task: bool, frees_many: bool) -> [&'static str; 3] {
    const SHARE: &str = "Share that work out more evenly, or make it faster";
    match kind {
        Reason::Lock => [
            "lock-contention",
            "holds a lock",
            "Hold the lock for less time, or use a reduction, an atomic or finer locks",
        ],
        _ if is_task && frees_many => [
            "idle-region",
            "keeps other tasks from starting",
            "Split that task, start it sooner, or let fewer tasks depend on it",
        ],
        _ if is_task => {
            ["straggler-task", "ends long after the others", "Split that task, or start it first"]
        }
        Reason::LateSender => [
            "late-sender",
            "sends late",
            "Make that work faster or share it out, or send before it",
        ],
        Reason::Signal => [
            "late-signal",
            "wakes others late",
            "Make that work faster, or share it out among the threads that wait for it",
        ],
        Reason::LateReceiver => [
            "late-receiver",
            "receives late",
            "Post the receive before that work, or send with MPI_Isend",
        ],
        Reason::LateBroadcast => [
            "late-broadcast",
            "starts a broadcast late",
            "Make that work faster, or overlap it through a non-blocking collective",
        ],
        Reason::EarlyReduce => ["early-reduce", "comes late to a reduction", SHARE],
        Reason::OneSided => ["one-sided-sync", "comes late to a fence", SHARE],
        Reason::Barrier | Reason::AllToAll => {
            ["wait-at-collective", "comes late to a collective", SHARE]
        }
        Reason::TeamBarrier => [
            "load-imbalance",
            "comes late to a barrier",
            "Share that work out more evenly, as with schedule(dynamic)",
        ],
        Reason::Finalize | Reason::Ended | Reason::Join => {
            ["load-imbalance", "ends after the others", SHARE]
        }
        Reason::IdleThreads | Reason::TaskInput | Reason::Dispatch | Reason::Start => [
            "serial-section",
            "works alone",
            "Do that work in parallel, or overlap it with the parallel part",
        ],
    }
}
