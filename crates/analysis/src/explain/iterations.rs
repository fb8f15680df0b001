//! Finds a run's iterations with no markers, and says in which of them a problem lies.
//!
//! On the busiest thread, the place that repeats and takes the most time is passed once an iteration.
//! So are all places that are passed as often, and the first of those opens an iteration. Where most
//! of its passes are slight, as within a halo exchange, only the others open one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use weftline_model::{Role, Time, Track, TrackKind};
use weftline_store::{Result, Trace};

use super::activities::{Activities, CodeRegion};
use super::column::Column;
use super::graph::{Graph, Line};
use super::steps::Steps;
use crate::units::time;

/// Fewer passes are no loop.
const LEAST: u64 = 3;
/// A pass is slight if one in ten is this many times as long.
const SLIGHT: u64 = 100;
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
    /// How they were found, unless they are marked.
    #[serde(skip)]
    opener: Option<Opener>,
}

/// The place whose passes begin a loop's iterations.
#[derive(Clone, Debug, PartialEq)]
struct Opener {
    track: usize,
    /// It and the spans around it, the innermost first.
    place: Vec<CodeRegion>,
    /// A shorter pass begins none.
    least: u64,
}

/// The loops of the windows so far, which come from the last to the first.
#[derive(Default)]
pub struct Loops {
    /// The windows of the one that goes on, the latest first.
    current: Vec<Iterations>,
    longest: Iterations,
}

/// Iterations that follow one another, and how long one cause made threads wait in them.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: Time,
    pub length: u64,
    pub waited: u64,
}

impl Loops {
    /// A window's own iterations. They are those of the next window's loop, if it has that.
    pub fn find(&self, trace: &Trace, graph: &Graph) -> Result<Iterations> {
        let known = self.current.last().and_then(|it| it.opener.as_ref());
        let same = known.map(|it| Iterations::opened_by(it.clone(), graph, graph.end));
        same.filter(|it| it.count > 0).map_or_else(|| Iterations::of(trace, graph), Ok)
    }

    /// A window with none may lie within one long iteration.
    pub fn add(&mut self, earlier: Iterations) {
        if earlier.count > 0 {
            if self.current.last().is_some_and(|it| it.opener != earlier.opener) {
                self.close();
            }
            self.current.push(earlier);
        }
    }

    fn close(&mut self) {
        let Some(mut all) = self.current.pop() else { return };
        for later in self.current.drain(..).rev() {
            // A window's last iteration ends where the next one's first begins.
            let last = all.ends.len() - 1;
            all.lengths_ns[last] += later.start_ns - all.ends[last];
            all.ends[last] = later.start_ns;
            all.ends.extend(later.ends);
            all.lengths_ns.extend(later.lengths_ns);
            all.count += later.count;
        }
        let length = |it: &Iterations| it.ends.last().map(|end| end - it.start_ns);
        if length(&all) > length(&self.longest) {
            self.longest = all;
        }
    }

    pub fn longest(mut self) -> Iterations {
        self.close();
        self.longest
    }
}

/// A node's place and the spans around it.
fn place_of(activities: &Activities, node: u32) -> Vec<CodeRegion> {
    let nodes = std::iter::successors(Some(node), |it| Some(activities.nodes[*it as usize].parent));
    nodes.take_while(|it| *it != 0).map(|it| activities.place(activities.code_region(it))).collect()
}

/// Whether a step passes its place. A span is passed when it is entered, and not again when one within it ends.
fn enters(graph: &Graph, steps: &Steps, step: usize) -> bool {
    let (node, before) = (steps.nodes[step], step.checked_sub(1).map(|it| steps.nodes[it]));
    let is_new = |it: u32| it != node && graph.activities.nodes[it as usize].parent != node;
    node != 0 && before.map_or(!graph.follows() || steps.start() > graph.start, is_new)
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
    fn of(trace: &Trace, graph: &Graph) -> Result<Self> {
        if let Some(marked) = Self::marked(trace, graph)? {
            return Ok(marked);
        }
        // A thread's passes through tasks are in the scheduler's order, and are no loop.
        let mut tasks =
            BTreeSet::from_iter(trace.task_totals()?.iter().map(|(kind, _)| kind.label.0));
        // Nor are its passes through one of PyTorch's operators, which each layer of a network makes.
        let regions = trace.regions()?;
        let labels = (0..).zip(trace.labels()?.iter());
        tasks.extend(labels.filter(|it| regions[it.1.region.index()].is_operator()).map(|it| it.0));
        Ok(Self::outside(&tasks, trace.tracks()?, graph))
    }

    /// The steps of PyTorch's profiler, on the first thread that has any.
    fn marked(trace: &Trace, graph: &Graph) -> Result<Option<Self>> {
        let (regions, nodes) = (trace.regions()?, &graph.activities.nodes);
        let labels = (0..).zip(trace.labels()?.iter());
        let steps = labels.filter(|it| regions[it.1.region.index()].is_profiler_step());
        let steps = BTreeSet::from_iter(steps.map(|it| it.0));
        let of_line = |line: &Line| {
            let mut times = BTreeMap::<u32, (Time, Time)>::new();
            for (&node, edges) in line.steps.nodes.iter().zip(line.steps.times.windows(2)) {
                if node != 0 && steps.contains(&nodes[node as usize].code_region) {
                    times.entry(node).or_insert((edges[0], 0)).1 = edges[1];
                }
            }
            let mut times = Vec::from_iter(times.into_values());
            times.sort_unstable();
            let (start_ns, ends) = (times.first()?.0, Vec::from_iter(times.iter().map(|it| it.1)));
            let lengths_ns = Vec::from_iter(times.iter().map(|it| it.1 - it.0));
            Some(Self { count: ends.len() as u64, start_ns, lengths_ns, ends, opener: None })
        };
        Ok(graph.lines.iter().filter(|_| !steps.is_empty()).find_map(of_line))
    }

    fn outside(tasks: &BTreeSet<u32>, tracks: &[Track], graph: &Graph) -> Self {
        let (activities, lines) = (&graph.activities, graph.lines.iter().zip(tracks).enumerate());
        let lines = lines.filter(|(_, (line, _))| {
            (line.takes_part() || line.feeds_device) && line.steps.nodes.len() as u64 >= LEAST
        });
        // With a device, the loop is on the host, and not on autograd's thread.
        let rank = |(_, (line, track)): &(usize, (&Line, &Track))| {
            (
                line.feeds_device && track.kind == TrackKind::Thread,
                line.time.total() - line.time.wait_ns,
            )
        };
        let Some((track, (line, _))) = lines.rev().max_by_key(rank) else {
            return Self::default();
        };
        let mut numbers = BTreeMap::new();
        let places = Vec::from_iter(activities.nodes.iter().map(|node| {
            let next = numbers.len();
            *numbers.entry((node.parent, activities.place(node.code_region))).or_insert(next)
        }));
        let mut in_task = vec![false; activities.nodes.len()];
        for (number, node) in activities.nodes.iter().enumerate().skip(1) {
            let joins = graph.roles.get(node.code_region as usize) == Some(&Role::Join);
            in_task[number] = in_task[node.parent as usize]
                || tasks.contains(&node.code_region)
                || (joins && !tasks.is_empty());
        }
        let (steps, mut passes) = (&line.steps, vec![Passes::default(); numbers.len()]);
        let enters = |step: usize| enters(graph, steps, step);
        for (step, (&node, times)) in steps.nodes.iter().zip(steps.times.windows(2)).enumerate() {
            let own = &mut passes[places[node as usize]];
            own.first = if own.count == 0 { times[0] } else { own.first };
            own.count += u64::from(enters(step) && !in_task[node as usize]);
            (own.time, own.last) = (own.time + times[1] - times[0], times[1]);
        }
        let life = steps.end() - steps.start();
        let is_loop = |it: &&Passes| it.count >= LEAST && it.last - it.first > life / 4;
        let loops = passes.iter().enumerate().filter(|it| is_loop(&it.1));
        let Some((place, heaviest)) = loops.max_by_key(|it| it.1.time) else {
            return Self::default();
        };
        let is_alike = |it: &(usize, &Passes)| {
            it.1.count == heaviest.count && it.1.first < heaviest.last && heaviest.first < it.1.last
        };
        let alike = passes.iter().enumerate().filter(is_alike);
        let opener = alike.clone().min_by_key(|it| it.1.first).map_or(0, |it| it.0);
        let own = (0..steps.nodes.len())
            .filter(|&it| places[steps.nodes[it] as usize] == place && enters(it));
        let mut long = Column::from_iter(own.map(|it| steps.times[it + 1] - steps.times[it]));
        let mut lengths = long.clone();
        let least = *lengths.select_nth_unstable(long.len() * 9 / 10).1 / SLIGHT;
        long.retain(|it| *it >= least);
        let is_mixed = 3 * long.len() <= 2 * lengths.len() && long.len() as u64 >= LEAST;
        let (opener, least) = if is_mixed { (place, least) } else { (opener, 0) };
        let node = places.iter().position(|it| *it == opener).unwrap_or(0);
        let opener = Opener { track, place: place_of(activities, node as u32), least };
        let found = Self::opened_by(opener, graph, alike.map(|it| it.1.last).max().unwrap_or(0));
        let lengths_ns = &found.lengths_ns;
        let [least, most] =
            [u64::min, u64::max].map(|of| lengths_ns.iter().copied().reduce(of).unwrap_or(0));
        // Where one pass is most of the run and the usual one is slight, they are a program's phases.
        let slight = lengths_ns.iter().filter(|it| **it < most / SLIGHT).count();
        let is_phases = most > life / 2 && 2 * slight >= lengths_ns.len();
        if is_phases || (lengths_ns.len() < LEAST_FOR_TREND && least < most / SLIGHT) {
            return Self::default();
        }
        found
    }

    /// The last ends at `end`.
    fn opened_by(opener: Opener, graph: &Graph, end: Time) -> Self {
        let (steps, activities) = (&graph.lines[opener.track].steps, &graph.activities);
        let opens = |node| {
            activities.place(activities.code_region(node)) == opener.place[0]
                && place_of(activities, node) == opener.place
        };
        let opens =
            Vec::from_iter((0..activities.nodes.len() as u32).map(|it| it != 0 && opens(it)));
        let begins = |&it: &usize| {
            opens[steps.nodes[it] as usize]
                && enters(graph, steps, it)
                && steps.times[it + 1] - steps.times[it] >= opener.least
        };
        let mut ends = Vec::from_iter(
            (0..steps.nodes.len()).filter(begins).map(|it| steps.times[it]).chain([end]),
        );
        let lengths_ns = Vec::from_iter(ends.windows(2).map(|it| it[1] - it[0]));
        Self {
            count: lengths_ns.len() as u64,
            start_ns: ends.remove(0),
            lengths_ns,
            ends,
            opener: Some(opener),
        }
    }

    /// In stretches of so many.
    pub(super) fn stretches(&self, each: usize) -> Vec<Stretch> {
        let stretch = |(ends, lengths): (&[Time], &[u64])| Stretch {
            start: ends[0] - lengths[0],
            length: lengths.iter().sum(),
            waited: 0,
        };
        self.ends.chunks(each).zip(self.lengths_ns.chunks(each)).map(stretch).collect()
    }

    /// The one that a moment is in.
    pub(super) fn holding(&self, time: Time) -> Option<usize> {
        let place = self.ends.partition_point(|end| *end < time);
        (time >= self.start_ns && place < self.ends.len()).then_some(place)
    }

    /// From the waiting in each of its stretches.
    pub(super) fn trend(&self, stretches: &[Stretch]) -> Trend {
        let waits = Vec::from_iter(stretches.iter().map(|it| it.waited));
        let all: u64 = waits.iter().sum();
        if waits.len() < LEAST_FOR_TREND || all == 0 {
            return Trend::default();
        }
        // It has begun where it takes a twentieth of each of the next few iterations.
        let shows = |it: usize| waits[it] > stretches[it].length / 20;
        let first = (0..waits.len() - 2).find(|&it| (it..it + 3).all(shows));
        let before = |first: &usize| waits[..*first].iter().sum::<u64>();
        let first = first.filter(|it| *it >= 2 && *it >= waits.len() / 10 && before(it) < all / 10);
        let rest = &waits[first.unwrap_or(0)..];
        let third = |nth: usize| {
            let mut part = rest[nth * rest.len() / 3..(nth + 1) * rest.len() / 3].to_vec();
            let middle = part.len() / 2;
            *part.select_nth_unstable(middle).1 as f64
        };
        let first = first
            .map(|it| self.ends.partition_point(|end| *end <= stretches[it].start))
            .filter(|it| *it > 0);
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
