//! What each kind of wait is called.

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
        Reason::Device => "device",
    }
}

/// As a finding's kind. `task` has the finding's cause, if its culprit is a task.
pub fn kind(reason: Reason, task: Option<&str>) -> &'static str {
    match (reason, task) {
        (Reason::Lock, _) => "lock-contention",
        (_, Some("serial")) => "idle-region",
        (_, Some(_)) => "straggler-task",
        (Reason::Barrier | Reason::AllToAll, _) => "wait-at-collective",
        (Reason::TeamBarrier | Reason::Finalize | Reason::Ended | Reason::Join, _) => {
            "load-imbalance"
        }
        (Reason::IdleThreads | Reason::TaskInput | Reason::Dispatch | Reason::Start, _) => {
            "serial-section"
        }
        _ => class(reason),
    }
}
