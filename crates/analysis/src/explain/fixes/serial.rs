//! `serial`: one thread has work that the others take no part in.
//!
//! The fix shares that work among all of them, so the gain follows Amdahl's law.

use weftline_model::Reason;

use super::{Diagnosis, capital};
use crate::explain::case::Case;
use crate::explain::evidence::Weights;
use crate::units::time;

/// Whether most of the cost is that of threads or processes which run alone from their start.
fn run_one_by_one(case: &Case) -> bool {
    let alone = case.group.episodes.each().filter(|(track, episode)| {
        let start = case.context.graph.lines[track.index()].steps.start();
        episode.from <= start + (episode.until - episode.from) / 10
    });
    case.waiter.is_none()
        && alone.map(|it| f64::from(it.1.cost)).sum::<f64>() > case.group.cost / 2.0
}

/// Threads hand over to one another, so that all of their work is serial.
pub fn turns(case: &Case) -> Diagnosis {
    let message = format!(
        "Threads take turns, so only one of them works at a time, above all in {}. {}",
        case.what,
        case.waiting()
    );
    let advice = "Let each go on while the others work: queue more than one item, hand out all jobs before you await any, or hold a semaphore for less time.";
    // Threads that go on by themselves also save the time that they take to wake.
    let waking =
        case.context.graph.lines.iter().filter(|line| line.takes_part()).flat_map(|line| {
            let states =
                (0..line.wait_states.len()).filter(|it| line.latest(*it).kind == Reason::Signal);
            states.map(|it| line.wait_states[it].end - line.ready(it))
        });
    let gain = (case.spread + waking.sum::<u64>()).min(case.context.most_gain());
    Diagnosis { gain, ..Diagnosis::new(case, "serial", message, advice) }
}

pub fn diagnose(case: &Case) -> Option<Diagnosis> {
    let (who, what, waiting) = (&case.who, &case.what, case.waiting());
    if case.is_task {
        let message =
            format!("A task on {who} keeps other tasks from starting, in {what}. {waiting}");
        let advice = "Split that task, or let fewer tasks depend on it.";
        return Some(Diagnosis::new(case, "serial", message, advice));
    }
    let idle_team = case.group.reason == Reason::IdleThreads && case.waiter.is_some();
    let lengths =
        case.group.episodes.0.iter().map(|own| own.iter().map(|it| it.until - it.from).sum());
    let lengths: Vec<u64> = lengths.collect();
    let is_one =
        case.group.own_charges().map(|it| it.cost.total).sum::<f64>() > 0.7 * case.group.cost;
    let overlap = case.group.episodes.overlap();
    if overlap && !is_one && !idle_team {
        return None;
    }
    // Those who are a little late beside the one are not in turn with it.
    let lengths =
        if overlap && is_one { &lengths[case.group.track().index()..][..1] } else { &lengths[..] };
    let all = lengths.iter().sum::<u64>().min(case.context.threshold.duration);
    let late = lengths.iter().filter(|it| **it > all / 50).count();
    let length = time(match case.waiter {
        None => all,
        // The work may begin a little before the others wait for it.
        Some(_) if is_one && !case.is_shared() => {
            case.times.tracks[case.group.track().index()] as u64
        }
        // An episode also has the work that all did since they last met.
        Some(_) => all.min(case.times.late as u64),
    });
    let (one_by_one, Weights { paused, io, sampled, .. }) =
        (run_one_by_one(case), &case.group.late);
    let (message, advice) = match late > 1 && (one_by_one || !is_one) {
        true if overlap => (
            format!(
                "In each of {late} teams, one thread works alone in {what}. The longest is {who}."
            ),
            "Share that work among the team's threads.",
        ),
        true => (
            format!(
                "For {length}, {late} threads or processes work one at a time in {what}. The longest is {who}."
            ),
            "Run them at the same time, or share out the work of each.",
        ),
        false if paused - io > *sampled => (
            format!("{} sleeps for {length} in {what}.", capital(who)),
            "If it polls, wait for a signal instead. Otherwise share that out, or overlap it with the parallel part.",
        ),
        false => (
            format!("{} works alone for {length} in {what}.", capital(who)),
            "Share that work among the threads or ranks, or overlap it with the parallel part.",
        ),
    };
    (idle_team || one_by_one || (case.is_alone() && !case.is_shared()))
        .then(|| Diagnosis::new(case, "serial", format!("{message} {waiting}"), advice))
}
