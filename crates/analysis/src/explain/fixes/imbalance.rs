//! `imbalance`: all have the same kind of work, and some have more of it.
//!
//! The fix moves work from the late threads to the others, and removes none.

use weftline_model::{Reason, TrackId};
use weftline_store::Result;

use super::{Diagnosis, capital};
use crate::explain::case::Case;
use crate::explain::name_of;
use crate::units::time;

pub fn diagnose(case: &Case) -> Result<Diagnosis> {
    let (Case { group, times, who, what, .. }, mut patterns) = (case, Vec::new());
    let mut message = format!("Load imbalance in {what}. ");
    let own = times.tracks[group.track().index()];
    let mut peers = Vec::from_iter((0..).zip(&times.tracks).filter(|it| *it.1 > own / 100.0));
    peers.sort_by(|a, b| a.1.total_cmp(b.1));
    let least = peers.iter().map(|it| TrackId(it.0)).find(|it| *it != group.track());
    // A thread that only hands out the work is no peer.
    let is_peer = |it: &TrackId| peers.len() < 2 || times.tracks[it.index()] > own / 100.0;
    let other = case.waiter.filter(is_peer).or(least).unwrap_or(group.track());
    let theirs = times.tracks[other.index()];
    let charges = group.own_charges();
    let (places, cost) = (charges.clone().count(), charges.map(|it| it.cost.total).sum::<f64>());
    if own < theirs * if cost < 0.7 * group.cost { 1.1 } else { 1.02 } {
        message += "Now one thread has more of it, and now another. ";
    } else {
        let (own, theirs) = (time(own as u64), time(theirs as u64));
        let other = name_of(case.context.trace, other)?;
        message += &format!("{} spends {own} there, and {other} {theirs}. ", capital(who));
    }
    let is_everywhere = cost > 0.9 * group.cost && group.charges[0].cost.total < 0.3 * cost;
    patterns.extend((!is_everywhere).then_some("load-imbalance"));
    let above = peers.iter().filter(|it| *it.1 > 1.1 * peers[(peers.len() - 1) / 2].1).count();
    patterns.extend((is_everywhere || (above == 1 && peers.len() > 2)).then_some("odd-process"));
    let advice = match group.reason {
        _ if is_everywhere => {
            message += &format!("It is slower than its peers in {places} places in all. ");
            "Give it less to do, or check whether its core is shared or slower."
        }
        Reason::TeamBarrier if case.code.region.starts_with("omp ") => {
            "Spread that work evenly, as with schedule(dynamic)."
        }
        // A pool that takes its jobs with no wait leaves no sign of them.
        Reason::Join if case.worst_share() > 0.9 => {
            "Spread that work evenly. If the threads take it from a queue, put the longest pieces first."
        }
        _ => "Spread that work evenly.",
    };
    Ok(Diagnosis {
        patterns,
        ..Diagnosis::new(case, "imbalance", message + &case.waiting(), advice)
    })
}
