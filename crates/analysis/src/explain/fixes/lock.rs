//! `lock`: a thread works while it holds a lock that others want.
//!
//! The fix runs that work outside the lock, so nobody waits for it. Where the threads take their work
//! from one queue, those who waited also take over some of it. The gain is the greater of the two replays.

use weftline_model::{Reason, ResourceKind};
use weftline_store::Result;

use super::{Diagnosis, capital};
use crate::explain::case::Case;
use crate::explain::graph::Cause;

/// Where this work causes most waiting for locks, the slight waits that come of it go too. They would
/// keep the threads in their old order.
fn replay(case: &Case) -> u64 {
    let (graph, is_lock) = (case.context.graph, |it: &Cause| it.kind == Reason::Lock);
    let losses = graph.lines.iter().enumerate().flat_map(|(track, line)| {
        let states = (0..line.wait_states.len()).filter(move |it| is_lock(line.latest(*it)));
        states.map(move |state| graph.loss(track, state) as f64)
    });
    match case.group.cost_of(&[Reason::Lock]) > 0.9 * losses.sum::<f64>() {
        true => graph.replay_without(is_lock),
        false => case.replay.release(is_lock),
    }
}

pub fn diagnose(case: &Case) -> Result<Diagnosis> {
    let trace = case.context.trace;
    let process = trace.tracks()?[case.group.track().index()].process;
    let locks = trace.resources()?.iter().filter(|it| it.process == process);
    let locks = Vec::from_iter(locks.filter(|it| it.kind == ResourceKind::Lock));
    let all: f64 = locks.iter().map(|it| it.ns as f64).sum();
    let main = locks.iter().find(|it| it.ns as f64 > 0.9 * all && !it.name.starts_with("0x"));
    // The lock that is meant may be a semaphore, which is not among these.
    let lock = main.filter(|it| {
        !it.name.is_empty() && it.name != "GIL" && it.ns as f64 > case.group.cost / 100.0
    });
    let lock = lock.map_or("a lock".into(), |it| format!("the lock `{}`", it.name));
    let message = format!(
        "{} holds {lock} while it runs {}. {}",
        capital(&case.who),
        case.what,
        case.waiting()
    );
    let advice = "Do that work outside the lock, and hold the lock only to update the shared data.";
    let gain = case.gain(replay(case)).max(case.spread);
    Ok(Diagnosis { gain, ..Diagnosis::new(case, "lock", message, advice) })
}
