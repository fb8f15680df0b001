//! Gathers delay costs by what caused them, so that one cause is one finding.
//!
//! Costs are first grouped by their place in the program. Groups whose excess lies in the same
//! function are then joined, and so are the minor imbalances of a thread that has a major one.

use std::collections::BTreeMap;

use weftline_model::{Point, Reason, ResourceKind, Role, TrackId};
use weftline_store::Result;

use super::Context;
use super::activities::CodeRegion;
use super::delays::Delays;
use super::episodes::{Charged, Episodes};
use super::evidence::Weights;
use super::functions::{Functions, Named};
use super::graph::weight;

/// Only this many of the costliest places are looked at.
const MAX_PLACES: usize = 200;
/// Nor are those with less than this share of the costliest's cost. They are jitter, and which group
/// they would join depends on whether the trace has call paths.
const NEGLIGIBLE: f64 = 1e-4;
/// A group is minor if it has less than this share of its thread's costs.
const MINOR: f64 = 0.25;

/// Groups of different families are never joined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Work,
    Lock,
    Gil,
    /// Several threads signal one another, and never work at once.
    Turns,
    /// The late thread was in a call that waits, after its own wait was over.
    Transfer,
    Io,
}

pub struct Group<'a> {
    /// The costliest first.
    pub charges: Vec<Charged<'a>>,
    pub cost: f64,
    /// The class of most of the waiting.
    pub reason: Reason,
    pub family: Family,
    /// For each node, whether it is the group's code.
    pub shares: Vec<f32>,
    pub episodes: Episodes,
    /// What the late threads did during the episodes, and what those who then waited did.
    pub late: Weights,
    pub peers: Weights,
    pub named: Named,
}

impl<'a> Group<'a> {
    fn of(
        mut charges: Vec<Charged<'a>>,
        context: &Context,
        takes_turns: bool,
        functions: &mut Functions,
    ) -> Result<Self> {
        let Context { trace, graph, evidence, .. } = context;
        let order = |it: &Charged| (it.track, it.code_region);
        charges.sort_by(|a, b| b.cost.total.total_cmp(&a.cost.total).then(order(a).cmp(&order(b))));
        let (top, activities) = (charges[0], &graph.activities);
        let places = std::collections::BTreeSet::from_iter(
            charges.iter().map(|it| activities.place(it.code_region)),
        );
        let shares = activities.shares(|it| places.contains(&activities.place(it)));
        let episodes = Episodes::of(&charges, graph.lines.len());
        let (mut late, mut peers) = Default::default();
        for (track, episode) in episodes.each() {
            let is_own = |node: u32| shares[node as usize] > 0.0;
            evidence[track.index()].weigh(episode.from, episode.until, is_own, &mut late);
            if let Some(waiter) = episode.waiter {
                evidence[waiter.index()].weigh(episode.from, episode.until, |_| true, &mut peers);
            }
        }
        let named = match functions.excess(&late, &peers)? {
            Some(named) => named,
            None => {
                let regions =
                    charges.iter().map(|it| activities.code_regions[it.code_region as usize]);
                let mut all = regions.take(MAX_PLACES).map(|it| functions.enclosing(it));
                all.find(|it| !it.as_ref().is_ok_and(|it| it.stack.is_empty()))
                    .transpose()?
                    .unwrap_or_default()
            }
        };
        let mut group = Self {
            cost: charges.iter().map(|it| it.cost.total).sum(),
            reason: Reason::Join,
            family: Family::Work,
            charges,
            shares,
            episodes,
            late,
            peers,
            named,
        };
        // Waiting for a lock also makes its thread late for others, and so counts thrice.
        let weighted = |reason: &Reason| {
            weight(*reason)
                * group.cost_of(&[*reason])
                * if *reason == Reason::Lock { 3.0 } else { 1.0 }
        };
        let reasons = group.charges.iter().flat_map(|it| &it.cost.kinds).map(|it| it.0);
        let reasons = std::collections::BTreeSet::from_iter(reasons).into_iter();
        group.reason =
            reasons.max_by(|a, b| weighted(a).total_cmp(&weighted(b))).unwrap_or(Reason::Join);

        // A holder that never waited has no call path, but took the lock where the others ask for it.
        let asked = group.episodes.each().find_map(|(_, it)| {
            graph.step_at(Point { track: it.waiter?, time: it.until - 1 }, &mut 0)
        });
        if let Some((call, ..)) =
            asked.filter(|_| group.reason == Reason::Lock && group.named.stack.is_empty())
        {
            group.named = functions.enclosing(activities.code_regions[call as usize])?;
        }

        let process = trace.tracks()?[top.track.index()].process;
        let locks = trace.resources()?.iter().filter(|it| it.kind != ResourceKind::File);
        let gil = locks.filter(|it| it.process == process && it.name == "GIL").map(|it| it.ns);
        let has_gil = gil.fold(0, u64::saturating_add) > trace.run().duration / 10;
        let length: u64 = group.episodes.each().map(|(_, it)| it.until - it.from).sum();
        let Weights { io, sampled, .. } = group.late;
        let excess_io = io - group.peers.io;
        group.family = match group.reason {
            _ if graph.roles.get(top.code_region as usize) == Some(&Role::Io) => Family::Io,
            _ if activities.waits[top.code_region as usize] => Family::Transfer,
            Reason::Lock | Reason::Signal if has_gil => Family::Gil,
            Reason::Lock => Family::Lock,
            Reason::Signal if takes_turns => Family::Turns,
            _ if excess_io > 0.5 * (length as f64).min(group.cost) && io > sampled => Family::Io,
            _ => Family::Work,
        };
        Ok(group)
    }

    pub fn track(&self) -> TrackId {
        self.charges[0].track
    }

    /// The charges of the track that has the costliest.
    pub fn own_charges(&self) -> impl Iterator<Item = &Charged<'a>> + Clone {
        self.charges.iter().filter(|it| it.track == self.track())
    }

    pub fn cost_of(&self, reasons: &[Reason]) -> f64 {
        let all = self.charges.iter().flat_map(|it| &it.cost.kinds);
        all.filter(|it| reasons.contains(&it.0)).map(|it| it.1).sum()
    }

    /// Whether those who waited had work of their own to compare.
    pub fn compares(&self) -> bool {
        self.reason < Reason::IdleThreads
    }

    /// Whether a lesser group has the same cause. `total` is all that its thread has of its kind, and
    /// `others_spin` tells of waits that only samples show.
    fn takes_in(&self, other: &Self, total: f64, others_spin: bool) -> bool {
        let (ours, theirs) = (&self.named, &other.named);
        let is_same = ours.seen.is_some() && ours.seen == theirs.seen
            || ours.stripped.is_some() && ours.stripped == theirs.stripped;
        let is_minor = self.track() == other.track()
            && self.compares() == other.compares()
            && (self.compares() || others_spin || theirs.seen.is_none())
            && other.cost < MINOR * total;
        // Under an unfair lock, the thread that waited longest is left to work alone.
        let is_aftermath = is_same && [self, other].iter().any(|it| it.family == Family::Lock);
        is_aftermath
            || self.family == other.family
                && (is_same
                    || is_minor
                    || matches!(self.family, Family::Gil | Family::Turns | Family::Transfer))
    }
}

fn is_at_fault(context: &Context, code_region: u32) -> bool {
    let (activities, role) =
        (&context.graph.activities, context.graph.roles.get(code_region as usize));
    let is_idle = activities.code_regions[code_region as usize] == CodeRegion::Idle
        || matches!(role, Some(Role::Init | Role::Finalize | Role::Blocked));
    // A wait for other threads moves no data, so a thread that stays in it is only slow to wake.
    let is_waking =
        matches!(role, Some(Role::Barrier | Role::TeamBarrier | Role::Join | Role::LockWait));
    // Where threads outnumber cores, a call that waits gives up its core.
    let has_no_core = context.is_crowded && activities.waits[code_region as usize];
    !(is_idle || is_waking || has_no_core)
}

/// The costliest first.
pub fn gather<'a>(
    context: &Context,
    delays: &'a Delays,
    functions: &mut Functions,
) -> Result<Vec<Group<'a>>> {
    let (trace, mut places) = (context.trace, BTreeMap::<_, Vec<Charged>>::new());
    for (&(code_region, track), cost) in &delays.costs {
        // Two programs may both have code in no region.
        let program = &trace.processes()?[trace.tracks()?[track.index()].process.index()].name;
        let place = context.graph.activities.place(code_region);
        let program = (place == CodeRegion::Gap(None, None)).then_some(program);
        if is_at_fault(context, code_region) {
            places.entry((place, program)).or_default().push(Charged { track, code_region, cost });
        }
    }
    let total = |charges: &[Charged]| charges.iter().map(|it| it.cost.total).sum::<f64>();
    let mut places = Vec::from_iter(places.into_values());
    places.sort_by(|a, b| total(b).total_cmp(&total(a)));
    places.truncate(MAX_PLACES);
    let least = places.first().map_or(0.0, |it| NEGLIGIBLE * total(it));
    places.retain(|it| total(it) >= least);
    if places.iter().map(|it| total(it)).sum::<f64>() < context.threshold.least_gain() as f64 {
        return Ok(Vec::new());
    }
    let mut by_track = vec![0.0; context.graph.lines.len()];
    places.iter().flatten().for_each(|it| by_track[it.track.index()] += it.cost.total);
    let most = by_track.iter().copied().fold(0.0, f64::max);
    let takes_turns = context.width.is_assumed && most < 0.8 * by_track.iter().sum::<f64>();
    let others_spin = context.spinning() > 0.5 * by_track.iter().sum::<f64>();
    let (mut groups, mut totals) = (Vec::new(), BTreeMap::<_, f64>::new());
    for charges in places {
        let mut group = Group::of(charges, context, takes_turns, functions)?;
        *totals.entry((group.track(), group.compares())).or_default() += group.cost;
        (group.shares, group.episodes) = (Vec::new(), Episodes(Vec::new()));
        groups.push(group);
    }
    let mut joined = Vec::<(Group, Vec<Charged>)>::new();
    for group in groups {
        let total = totals[&(group.track(), group.compares())];
        let is_same = |it: &(Group, _)| it.0.takes_in(&group, 0.0, others_spin);
        let place = joined.iter().position(is_same);
        match place
            .or_else(|| joined.iter().position(|it| it.0.takes_in(&group, total, others_spin)))
        {
            Some(place) => joined[place].1.extend(group.charges),
            None => {
                let charges = group.charges.clone();
                joined.push((group, charges));
            }
        }
    }
    let mut all = Vec::from_iter(joined.into_iter().map(|it| it.1));
    all.retain(|it| total(it) >= context.threshold.least_gain() as f64);
    all.sort_by(|a, b| total(b).total_cmp(&total(a)));
    all.into_iter().map(|charges| Group::of(charges, context, takes_turns, functions)).collect()
}
