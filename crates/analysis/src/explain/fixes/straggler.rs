//! `straggler`: one piece of work ends long after the others of its kind.
//!
//! It is a task, the last job of a pool, or one iteration of many. The fix splits it, or starts it first.

use weftline_model::Reason;

use super::{Diagnosis, capital};
use crate::explain::case::Case;
use crate::units::{count, time};

const ADVICE: &str = "Split that piece of work, or start it first.";

/// Whether the idle stretches that the task is blamed for end with other tasks becoming eligible.
fn frees_others(case: &Case) -> bool {
    let held = case.context.idle.iter().filter(|it| it.culprit.as_ref() == Some(&case.code));
    let vote = |it: &crate::IdleRegion| if it.ended_by.is_some() { 1 } else { -1 } * i128::from(it.idle_ns);
    held.map(vote).sum::<i128>() > 0
}

/// The last job of a pool or a build begins while others still run, and outlasts them.
fn last_job(case: &Case) -> Option<String> {
    let (track, worst) = case.group.episodes.each().max_by(|a, b| a.1.cost.total_cmp(&b.1.cost))?;
    let length = worst.until - worst.from;
    let began_beside =
        worst.from > case.context.graph.lines[track.index()].steps.start() + length / 100;
    let is_pool = case.group.reason == Reason::Signal || case.waiter.is_none();
    (is_pool && began_beside && (case.is_shared() || case.times.is_job) && case.worst_share() > 0.5)
        .then(|| {
            let (who, what) = (capital(&case.who), &case.what);
            format!("{who} goes on in {what} for {} after the others are done.", time(length))
        })
}

fn odd_iteration(case: &Case) -> Option<String> {
    let (track, worst) = case.group.episodes.each().max_by(|a, b| a.1.cost.total_cmp(&b.1.cost))?;
    let (steps, shares) = (&case.context.graph.lines[track.index()].steps, &case.group.shares);
    let calls = steps.nodes.iter().filter(|node| shares[**node as usize] > 0.0).count();
    let (mut longest, mut all, mut end) = (0, 0, 0);
    steps.each(worst.from, worst.until, &mut 0, |node, length, until| {
        let length = length * shares[node as usize] as u64;
        (longest, end, all) =
            (longest.max(length), if length > longest { until } else { end }, all + length);
    });
    let is_odd = calls >= 5 && case.worst_share() > 0.7 && longest as f64 > 0.7 * all as f64;
    (is_odd && case.group.compares() && (!case.is_alone() || case.is_shared())).then(|| {
        format!(
            "{} is late once in {}. One of its {} passes there, which ends at {}, takes {}.",
            capital(&case.who),
            case.what,
            count(calls as u64),
            time(end),
            time(longest)
        )
    })
}

pub fn diagnose(case: &Case) -> Option<Diagnosis> {
    let new = |text: String| {
        Diagnosis::new(case, "straggler", format!("{text} {}", case.waiting()), ADVICE)
    };
    if case.is_task {
        // In a chain of tasks, each is late in its turn.
        let is_chain =
            case.group.reason == Reason::TaskInput && case.is_alone() && case.worst_share() < 0.25;
        return (!frees_others(case) && !is_chain).then(|| {
            new(format!("A task on {} ends long after the others, in {}.", case.who, case.what))
        });
    }
    let odd =
        odd_iteration(case).map(|text| Diagnosis { patterns: vec!["odd-iteration"], ..new(text) });
    odd.or_else(|| last_job(case).map(new))
}
