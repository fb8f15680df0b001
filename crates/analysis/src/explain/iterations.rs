//! Finds a run's iterations with no markers, and says in which of them a problem lies.
//!
//! On the busiest thread, the place that repeats and takes the most time is passed once an iteration.
//! So are all places that are passed as often, and the first of those opens an iteration.

use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::Time;

use super::graph::Graph;
use crate::units::time;

/// Fewer passes are no loop.
const LEAST: u64 = 3;
/// A trend needs this many iterations.
const LEAST_FOR_TREND: usize = 6;

/// The passes of a run's main loop.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Iterations {
    /// How many there are, or 0 if no loop was found.
    pub count: u64,
    /// When the first begins.
    pub start_ns: Time,
    /// Each one's length.
    pub lengths_ns: Vec<u64>,
    #[serde(skip)]
    ends: Vec<Time>,
}

#[derive(Default)]
pub struct Trend {
    /// The first iteration with the problem, if the run starts without it.
    pub first: Option<usize>,
    pub grows: bool,
}

#[derive(Clone, Copy, Default)]
struct Passes {
    count: u64,
    time: u64,
    first: Time,
    last: Time,
}

impl Iterations {
    pub(super) fn of(graph: &Graph) -> Self {
        let (activities, lines) = (&graph.activities, graph.lines.iter());
        let lines =
            lines.filter(|line| line.takes_part() && line.steps.nodes.len() as u64 >= LEAST);
        let Some(line) = lines.rev().max_by_key(|it| it.time.total() - it.time.wait_ns) else {
            return Self::default();
        };
        // A span is passed when it is entered, and not again when one within it ends.
        let mut numbers = BTreeMap::new();
        let places = Vec::from_iter(activities.nodes.iter().map(|node| {
            let next = numbers.len();
            *numbers.entry((node.parent, activities.place(node.code_region))).or_insert(next)
        }));
        let (steps, mut passes) = (&line.steps, vec![Passes::default(); numbers.len()]);
        let enters = |step: usize| {
            let (node, before) = (steps.nodes[step], step.checked_sub(1).map(|it| steps.nodes[it]));
            node != 0
                && before
                    .is_none_or(|it| it != node && activities.nodes[it as usize].parent != node)
        };
        for (step, (&node, times)) in steps.nodes.iter().zip(steps.times.windows(2)).enumerate() {
            let own = &mut passes[places[node as usize]];
            own.first = if own.count == 0 { times[0] } else { own.first };
            own.count += u64::from(enters(step));
            (own.time, own.last) = (own.time + times[1] - times[0], times[1]);
        }
        let life = steps.end() - steps.start();
        let is_loop = |it: &&Passes| it.count >= LEAST && it.last - it.first > life / 4;
        let Some(heaviest) = passes.iter().filter(is_loop).max_by_key(|it| it.time) else {
            return Self::default();
        };
        let is_alike = |it: &(usize, &Passes)| {
            it.1.count == heaviest.count && it.1.first < heaviest.last && heaviest.first < it.1.last
        };
        let alike = passes.iter().enumerate().filter(is_alike);
        let opener = alike.clone().min_by_key(|it| it.1.first).map_or(0, |it| it.0);
        let opens = |step: &usize| places[steps.nodes[*step] as usize] == opener && enters(*step);
        let mut ends =
            Vec::from_iter((0..steps.nodes.len()).filter(opens).map(|it| steps.times[it]));
        ends.extend(alike.map(|it| it.1.last).max());
        let lengths_ns = Vec::from_iter(ends.windows(2).map(|it| it[1] - it[0]));
        Self { count: lengths_ns.len() as u64, start_ns: ends.remove(0), lengths_ns, ends }
    }

    /// The one that a moment is in.
    pub(super) fn holding(&self, time: Time) -> Option<usize> {
        let place = self.ends.partition_point(|end| *end < time);
        (time >= self.start_ns && place < self.ends.len()).then_some(place)
    }

    /// From the waiting in each iteration.
    pub(super) fn trend(&self, waits: &[u64]) -> Trend {
        let all: u64 = waits.iter().sum();
        if waits.len() < LEAST_FOR_TREND || all == 0 {
            return Trend::default();
        }
        // It has begun where it takes a twentieth of each of the next few iterations.
        let shows = |it: usize| waits[it] > self.lengths_ns[it] / 20;
        let first = (0..waits.len() - 2).find(|&it| (it..it + 3).all(shows));
        let before = |first: &usize| waits[..*first].iter().sum::<u64>();
        let first = first.filter(|it| *it >= 2 && *it >= waits.len() / 10 && before(it) < all / 10);
        let rest = &waits[first.unwrap_or(0)..];
        let third = |nth: usize| {
            let mut part = rest[nth * rest.len() / 3..(nth + 1) * rest.len() / 3].to_vec();
            let middle = part.len() / 2;
            *part.select_nth_unstable(middle).1 as f64
        };
        Trend { first, grows: third(1) > 1.2 * third(0) && third(2) > 1.2 * third(1) }
    }
}

impl Trend {
    /// With a space before it, or empty.
    pub fn sentence(&self, iterations: &Iterations) -> String {
        let grows = if self.grows { ", and grows from then on" } else { "" };
        match self.first {
            Some(first) => format!(
                " It begins after {first} of {} iterations, at {}{grows}.",
                iterations.count,
                time(iterations.ends[first - 1])
            ),
            None if self.grows => " It grows from one iteration to the next.".into(),
            None => String::new(),
        }
    }
}
