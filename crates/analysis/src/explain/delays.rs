//! Follows each wait back to the delays that began it.
//!
//! A wait compares the waiter with the one it waited for, from when the two were last in step.
//! What the late one did for longer is charged with its share of the wait. Where that was waiting,
//! the share passes on to those waits. So waits are taken from the last to the first.

use rustc_hash::FxHashMap;
use weftline_model::{Reason, Time, TrackId};

use super::balance::Balance;
use super::column::Column;
use super::graph::Graph;
use super::steps::{count_near, prefetch};

/// The steps that may be compared: this many, and this many for each in the trace.
const BUDGET: (usize, usize) = (20_000_000, 3);
/// Once they are used up, a comparison takes only the latest ones.
const FEW_STEPS: usize = 32;
/// Shorter delays are not noted singly.
const LEAST_DELAY: f64 = 1000.0;
/// Nor are those that cost less than this share of their stretch, which would hide the delays within it.
const LEAST_SHARE: f64 = 0.005;
/// How many of a track's instances are remembered.
const INSTANCES: usize = 4;

/// What one code region on one track is charged with.
#[derive(Clone, Default)]
pub struct DelayCost {
    /// By the kind of the wait that it caused itself.
    pub kinds: Vec<(Reason, f64)>,
    /// All the waiting, and the part that it did not cause itself.
    pub total: f64,
    pub downstream: f64,
    /// The part in receives that passed over an earlier message.
    pub wrong_order: f64,
    /// The costliest: its weighted cost, its wait's place in the order, and where the delay ended.
    pub worst: (f64, usize, Time),
    /// Its delays, in no order.
    pub delays: Column<Delay>,
    /// What the run would gain, had those who were spare shared its work.
    pub spare_gain: f64,
}

/// A stretch in which a thread fell behind others.
#[derive(Clone, Copy)]
pub struct Delay {
    pub from: Time,
    pub until: Time,
    /// The waiting that it is charged with, and the part of that which was for this thread itself.
    pub cost: f32,
    pub direct: f32,
    /// The thread that lost most by it, if one waited.
    pub waiter: Option<TrackId>,
}

impl Delay {
    /// Takes in another, if they are of one stretch. Several who waited do not make it longer.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let is_spare = self.waiter.is_none() && other.waiter.is_none();
        let overlaps =
            self.from.max(other.from) < self.until.min(other.until) + u64::from(is_spare);
        if overlaps {
            self.waiter = if other.direct > self.direct { other.waiter } else { self.waiter };
            (self.from, self.until) = (self.from.min(other.from), self.until.max(other.until));
            (self.cost, self.direct) = (self.cost + other.cost, self.direct + other.direct);
        }
        overlaps
    }
}

impl DelayCost {
    #[inline]
    pub fn add(&mut self, kind: Reason, cost: f64) {
        match self.kinds.iter_mut().find(|it| it.0 == kind) {
            Some((_, sum)) => *sum += cost,
            None => self.kinds.push((kind, cost)),
        }
        self.total += cost;
    }

    #[inline]
    pub fn note(&mut self, delay: Delay) {
        if !self.delays.last_mut().is_some_and(|last| last.absorb(&delay)) {
            self.delays.push(delay);
        }
    }
}

pub struct Delays {
    pub costs: FxHashMap<(u32, TrackId), DelayCost>,
    /// For each wait state in the order, where its comparison begins.
    pub since: Column<Time>,
}

/// When each waiter was last in step with the one that it waited for.
fn in_step_since(graph: &Graph) -> Column<Time> {
    let mut contacts = FxHashMap::<(u32, u32), Time>::default();
    let mut met = vec![[(usize::MAX, 0); INSTANCES]; graph.lines.len()];
    let since = |&(track, state): &(u32, u32)| {
        let line = &graph.lines[track as usize];
        let (own, cause) = (line.wait_states[state as usize], line.latest(state as usize));
        line.prefetch(state as usize, 4);
        let mut since = own.begin;
        if cause.time > own.begin {
            let ours = contacts.insert((track, cause.track.0), own.end);
            if cause.kind < Reason::IdleThreads {
                let theirs = contacts.get(&(cause.track.0, track)).filter(|it| **it <= own.begin);
                let shared = met[track as usize]
                    .iter()
                    .filter(|it| met[cause.track.index()].iter().any(|other| other.0 == it.0));
                let born = line.steps.start().min(graph.lines[cause.track.index()].steps.start());
                since = shared
                    .map(|it| it.1)
                    .chain(ours)
                    .chain(theirs.copied())
                    .fold(born, Time::max)
                    .min(own.begin);
            }
        }
        if let Some(number) = cause.instance() {
            met[track as usize].rotate_left(1);
            met[track as usize][INSTANCES - 1] = (number, own.end);
        }
        since
    };
    graph.order.iter().map(since).collect()
}

impl Delays {
    /// `family_of` numbers the code regions, alike for those of one name and for all gaps.
    pub fn of(graph: &Graph, family_of: &[u32]) -> Self {
        let (mut since, lines) = (in_step_since(graph), &graph.lines);
        let mut passed: Vec<Column<f32>> =
            lines.iter().map(|line| Column::filled(0.0, line.wait_states.len())).collect();
        // For wait states that lose nothing themselves: from when others waited for them.
        let mut needed_from = FxHashMap::<(usize, usize), Time>::default();
        let mut balance = Balance::new(&graph.activities, family_of);
        let mut hints: Vec<[usize; 2]> =
            lines.iter().map(|it| [it.steps.nodes.len(), it.wait_states.len()]).collect();
        let steps: usize = lines.iter().map(|line| line.steps.nodes.len()).sum();
        let (mut budget, income) = (BUDGET.0, BUDGET.1 * steps / graph.order.len().max(1));
        let (mut costs, mut delays) = (FxHashMap::<_, DelayCost>::default(), Vec::new());
        // For each track, the earliest send of the messages that it receives later.
        let mut pending = vec![Time::MAX; lines.len()];

        for (place, &(track, state)) in graph.order.iter().enumerate().rev() {
            let (track, state) = (track as usize, state as usize);
            let (own, cause) = (lines[track].wait_states[state], *lines[track].latest(state));
            lines[track].prefetch(state, -4);
            prefetch(&passed[track], state.wrapping_sub(16));
            let is_out_of_order = cause.kind == Reason::LateSender && pending[track] < cause.time;
            let messages =
                lines[track].causes_of(state).iter().filter(|it| it.kind == Reason::LateSender);
            pending[track] = messages.fold(pending[track], |first, it| first.min(it.time));
            let (loss, downstream) =
                (graph.charge(track, state) as f64, f64::from(passed[track][state]));
            let (cost, late) = (loss + downstream, cause.track.index());
            budget += income;
            if cost == 0.0
                || cause.time <= own.begin
                || (cause.kind == Reason::Start && cause.instance().is_some())
            {
                continue;
            }
            let mut from = since[place];
            if loss == 0.0 {
                from =
                    from.max(needed_from.remove(&(track, state)).unwrap_or(0)).min(cause.time - 1);
            }
            let sides = [(late, cause.time, 1), (track, own.begin, -1)];
            for (side, until, _) in sides {
                let steps = &lines[side].steps;
                let first =
                    steps.at(until, &mut hints[side][0]).saturating_sub(FEW_STEPS.max(budget / 2));
                from = from.max(if first > 0 { steps.times[first] } else { 0 });
            }
            since[place] = from;

            let (mut waited, mut theirs) = (0.0, 0..0);
            for (side, until, sign) in sides {
                let line = &lines[side];
                let compared =
                    balance.add_steps(&line.steps, from..until, &mut hints[side][0], sign);
                line.steps.prefetch(hints[side][0], [-8, -16, -24, -32]);
                budget = budget.saturating_sub(compared);
                let last = count_near(&line.wait_states, hints[side][1], |it| it.end <= until);
                let wait_states =
                    count_near(&line.wait_states, last, |it| it.end <= from).min(last)..last;
                for other in
                    wait_states.clone().filter(|&it| line.wait_states[it].end > line.steps.start())
                {
                    let time =
                        line.ready(other).saturating_sub(line.wait_states[other].begin.max(from))
                            as i64;
                    balance.add(line.wait_states[other].code_region, -sign * time);
                    waited += (sign * time) as f64;
                }
                hints[side][1] = last;
                theirs = if sign > 0 { wait_states } else { theirs };
            }
            balance.settle(&mut delays);
            let waited = f64::max(waited, 0.0);
            let all = waited + delays.iter().map(|it| it.1).sum::<f64>();

            let wait_of = |other: usize| {
                lines[late]
                    .ready(other)
                    .saturating_sub(lines[late].wait_states[other].begin.max(from))
                    as f64
            };
            if waited > 0.0 {
                let scale = cost * waited / all / theirs.clone().map(wait_of).sum::<f64>();
                for other in theirs.filter(|&other| wait_of(other) > 0.0) {
                    passed[late][other] += (wait_of(other) * scale) as f32;
                    if graph.charge(late, other) == 0 {
                        needed_from
                            .entry((late, other))
                            .and_modify(|it| *it = from.min(*it))
                            .or_insert(from);
                    }
                }
            }
            for &(code_region, excess, until) in &delays {
                let (charge, share) =
                    (costs.entry((code_region, cause.track)).or_default(), excess / all);
                charge.add(cause.kind, cost * share);
                charge.downstream += downstream * share;
                charge.wrong_order += if is_out_of_order { cost * share } else { 0.0 };
                if cost * share * super::graph::weight(cause.kind) > charge.worst.0 {
                    charge.worst = (cost * share * super::graph::weight(cause.kind), place, until);
                }
                if cost * share >= LEAST_DELAY && cost >= LEAST_SHARE * (cause.time - from) as f64 {
                    let (cost, direct) = ((cost * share) as f32, (loss * share) as f32);
                    let waiter = Some(TrackId(track as u32));
                    charge.note(Delay { from, until: cause.time, cost, direct, waiter });
                }
            }
        }
        Self { costs, since }
    }

    /// The places in the order of a wait, and of the longest that each in turn passed on to.
    pub fn chain(&self, graph: &Graph, first: usize) -> Vec<usize> {
        const REACH: usize = 50_000;
        const LONGEST: usize = 8;
        let mut chain = vec![first];
        while let Some(&place) = chain.last().filter(|_| chain.len() < LONGEST) {
            let (track, state) = graph.order[place];
            let line = &graph.lines[track as usize];
            let (end, ready) = (line.wait_states[state as usize].end, line.ready(state as usize));
            let wait = |it: usize| {
                let (track, state) = (graph.order[it].0 as usize, graph.order[it].1 as usize);
                (graph.loss(track, state) as f64
                    * super::graph::weight(graph.lines[track].latest(state).kind))
                    as u64
            };
            let is_heir = |&it: &usize| {
                let cause =
                    graph.lines[graph.order[it].0 as usize].latest(graph.order[it].1 as usize);
                let is_new = chain.iter().all(|known| graph.order[*known].0 != graph.order[it].0);
                cause.track.0 == track
                    && cause.time >= end
                    && self.since[it] < ready
                    && wait(it) > wait(first) / 4
                    && is_new
            };
            let Some(heir) = (place + 1..graph.order.len().min(place + REACH))
                .filter(is_heir)
                .max_by_key(|it| wait(*it))
            else {
                break;
            };
            chain.push(heir);
        }
        chain
    }
}
