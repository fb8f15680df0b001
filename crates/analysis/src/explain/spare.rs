//! Finds the stretches in which fewer threads work than could, though nobody's wait counts as a loss.
//!
//! The others do not exist yet, have ended, or are parked on a queue. Whether that is a loss depends on
//! how many work at that moment: a producer that waits for busy consumers loses nothing. Each thread
//! that works in such a stretch gets a delay, whose cost is its part of the unused time.

use std::collections::BTreeMap;

use weftline_model::{Reason, Time, Track, TrackId};
use weftline_store::{Result, Trace};

use super::column::Column;
use super::delays::{Delay, Delays};
use super::evidence::Evidence;
use super::graph::{Graph, Line};

/// A shorter run is mostly the loading of its program.
const LEAST_RUN: u64 = 100_000_000;
/// Nothing is charged for a narrow start that is shorter than this, since that is loading too.
pub const LOADING: u64 = 80_000_000;
/// A process that ran for up to this long before its first event was being loaded, and so was busy.
const STARTING: u64 = 20_000_000;
/// Threads are counted in at most this many bins of time,
const MAX_BINS: u64 = 1 << 16;
/// and in fewer where the bins of all threads would be more than this.
const MAX_CELLS: u64 = 1 << 24;
/// The run's width is the most threads that work at once for one part in this many of it.
const SUSTAINED: u64 = 50;

/// How many threads a run has work for.
#[derive(Clone, Copy)]
pub struct Width {
    pub threads: f64,
    /// Whether it never had several at work, so that this is only what its cores allow.
    pub is_assumed: bool,
    /// How many threads it does have for its work.
    pub present: f64,
}

/// Each is a mean number of threads.
#[derive(Clone, Copy, Default)]
struct Bin {
    alive: f32,
    busy: f32,
    /// The cores that the busy ones use.
    load: f32,
    /// Those whose waiting has a delay already.
    charged: f32,
    /// Those that wait for a lock and have none.
    locked: f32,
    parked: f32,
    /// Those that spin or poll.
    polling: f32,
    /// Those that run before their first event.
    starting: f32,
}

struct Bins {
    start: Time,
    length: u64,
    all: Vec<Bin>,
}

/// Visits a thread's time in order, as each part's node, start and end, and whether it only polls.
fn each_part(line: &Line, polls: &[(Time, Time)], mut visit: impl FnMut(u32, Time, Time, bool)) {
    let mut polls = polls.iter().peekable();
    line.steps.each(line.steps.start(), line.steps.end(), &mut 0, |node, length, end| {
        let mut now = end - length;
        while now < end {
            while polls.next_if(|it| it.1 <= now).is_some() {}
            let &&(from, until) = polls.peek().unwrap_or(&&(end, end));
            let next = if from <= now { until } else { from }.min(end);
            visit(node, now, next, from <= now);
            now = next;
        }
    });
}

/// For each track, when it spins. In a run that mostly computes, a thread that sleeps is polling too.
pub fn polls(graph: &Graph, evidence: &[Evidence]) -> Vec<Column<(Time, Time)>> {
    let lives = || graph.lines.iter().filter(|line| line.takes_part()).map(|line| line.life);
    let computes = lives().map(|it| it.work_ns as f64 - it.sleep_ns as f64).sum::<f64>() > 0.0;
    let of = |own: &Evidence| {
        let sleeps = own.pauses.iter().filter(|it| computes && !it.is_io);
        let mut all =
            Column::from_iter(sleeps.map(|it| (it.start, it.end)).chain(own.spins.iter().copied()));
        all.sort_unstable();
        all
    };
    evidence.iter().map(of).collect()
}

impl Bins {
    /// Visits each bin that a stretch touches, with their common part.
    fn each(&self, from: Time, until: Time) -> impl Iterator<Item = (usize, Time, Time)> + use<> {
        let Self { start, length, .. } = *self;
        ((from - start) / length..(until - start).div_ceil(length)).map(move |bin| {
            let begin = start + bin * length;
            (bin as usize, begin.max(from), (begin + length).min(until))
        })
    }

    fn add(&mut self, from: Time, until: Time, change: impl Fn(&mut Bin, f32)) {
        for (bin, from, until) in self.each(from, until) {
            change(&mut self.all[bin], (until - from) as f32 / self.length as f32);
        }
    }

    fn add_thread(&mut self, graph: &Graph, track: usize, polls: &[(Time, Time)]) {
        let (line, activities) = (&graph.lines[track], &graph.activities);
        let (start, end, intensity) =
            (line.steps.start(), line.steps.end(), line.intensity() as f32);
        self.add(start, end, |bin, part| bin.alive += part);
        if line.is_helper {
            return;
        }
        each_part(line, polls, |node, from, until, polls| {
            self.add(from, until, |bin, part| match activities.is_waiting(node) {
                false if polls => bin.polling += part,
                false => (bin.busy, bin.load) = (bin.busy + part, bin.load + part * intensity),
                true if line.works => bin.charged += part,
                true if activities.awaits_lock(activities.code_region(node)) => bin.locked += part,
                true if activities.joins.get(activities.code_region(node) as usize)
                    == Some(&true) => {}
                true if activities.is_parked(node) => bin.parked += part,
                true => {}
            });
        });
        let states = (0..line.wait_states.len()).filter(|_| !line.works);
        for (from, until) in
            states.clone().filter_map(|it| line.overdue(it)).filter(|_| line.is_held_back)
        {
            self.add(from, until, |bin, part| bin.locked += part);
        }
        for state in states.filter(|&state| graph.charge(track, state) > 0) {
            let own = line.wait_states[state];
            let is_lock = f32::from(activities.awaits_lock(own.code_region));
            self.add(own.begin, line.ready(state), |bin, part| {
                (bin.charged, bin.locked) = (bin.charged + part, bin.locked - part * is_lock)
            });
        }
    }
}

impl Bin {
    /// How many times as fast its busy threads' work would go on all, and why it does not.
    fn speed_up(&self, width: Width, cores: f64) -> Option<(f64, Reason)> {
        let (busy, intensity) = (f64::from(self.busy.max(1.0)), f64::from(self.load / self.busy));
        let spare = width.threads - busy - f64::from(self.charged + self.starting);
        let speed_up = (1.0 + spare / busy).min(cores / (busy * intensity));
        let reason = match (f64::from(self.locked), self.parked + self.polling) {
            (locked, _) if locked > spare / 2.0 => Reason::Lock,
            (_, 0.25..) => Reason::Signal,
            _ => Reason::IdleThreads,
        };
        let is_work = self.busy > 0.0 && (intensity > 0.25 || !width.is_assumed);
        (is_work && spare > 0.25 && speed_up > 1.0).then_some((speed_up, reason))
    }
}

/// For how long there are so many threads of a sort.
#[derive(Default)]
struct Counts(BTreeMap<u32, u64>);

impl Counts {
    /// The most that there are for long enough.
    fn sustained(&self) -> f64 {
        let (least, mut time) = (self.0.values().sum::<u64>() / SUSTAINED, 0);
        let is_enough = |it: &(&u32, &u64)| {
            time += it.1;
            time > least
        };
        self.0.iter().rev().find(is_enough).map_or(0.0, |it| f64::from(*it.0))
    }
}

/// What a run's width follows from.
#[derive(Default)]
pub struct Census {
    /// Those that work, or would if they could.
    active: Counts,
    alive: Counts,
    /// Those that work or are parked.
    present: Counts,
    cores: f64,
}

impl Census {
    /// Adds a window.
    pub fn add(&mut self, graph: &Graph, evidence: &[Evidence]) {
        self.add_bins(graph, &Bins::of(graph, &polls(graph, evidence)));
    }

    fn add_bins(&mut self, graph: &Graph, bins: &Bins) {
        for bin in &bins.all {
            let add = |counts: &mut Counts, threads: f32| {
                *counts.0.entry(threads.round() as u32).or_default() += bins.length
            };
            add(&mut self.active, bin.busy + bin.charged + bin.locked + bin.polling);
            add(&mut self.alive, bin.alive);
            add(&mut self.present, bin.busy + bin.parked);
        }
        self.cores = graph.cores;
    }

    /// `None` if it has no window.
    pub fn width(&self) -> Option<Width> {
        (!self.alive.0.is_empty()).then(|| match self.active.sustained() {
            threads @ 2.0.. => Width { threads, is_assumed: false, present: threads },
            _ => {
                let alive = Some(self.alive.sustained()).filter(|it| *it >= 2.0);
                let (threads, present) =
                    (alive.unwrap_or(f64::MAX).min(self.cores), self.present.sustained().max(1.0));
                Width { threads, is_assumed: true, present }
            }
        })
    }
}

/// Whether a trace's threads are free to share their work, as ranks and places are not.
pub fn may_apply(trace: &Trace) -> Result<bool> {
    Ok(trace.run().places.is_none() && trace.processes()?.iter().all(|it| it.world.is_none()))
}

/// Whether it also tells who works at each moment.
pub fn applies(trace: &Trace, graph: &Graph) -> Result<bool> {
    let lines = &graph.lines;
    Ok(graph.part.end - graph.part.start >= LEAST_RUN
        && graph.cores.is_finite()
        && lines.iter().any(|line| line.life.work_ns > 0)
        && may_apply(trace)?
        && trace.tracks()?.iter().zip(lines).all(|it| it.1.counts || !it.0.kind.is_thread()))
}

impl Bins {
    fn of(graph: &Graph, polls: &[Column<(Time, Time)>]) -> Self {
        let count = (MAX_CELLS / graph.lines.len().max(1) as u64).clamp(256, MAX_BINS);
        let length = (graph.end - graph.start).div_ceil(count);
        let mut bins =
            Self { start: graph.start, length, all: vec![Bin::default(); count as usize] };
        for (track, _) in graph.lines.iter().enumerate().filter(|it| is_there(it.1)) {
            bins.add_thread(graph, track, &polls[track]);
        }
        bins
    }
}

fn is_there(line: &Line) -> bool {
    line.counts && !line.steps.nodes.is_empty()
}

/// Adds their delays, and returns the width that they are measured against. That is the graph's own, unless
/// the run's is known.
pub fn add_delays(
    graph: &Graph,
    tracks: &[Track],
    evidence: &[Evidence],
    width: Option<Width>,
    delays: &mut Delays,
) -> Option<Width> {
    let polls = polls(graph, evidence);
    let mut bins = Bins::of(graph, &polls);
    for (track, _) in tracks
        .iter()
        .zip(&graph.lines)
        .filter(|it| is_there(it.1) && it.0.start == it.1.steps.start())
    {
        let earlier = track.processor_time.map_or(0, |it| it.earlier_ns.min(STARTING));
        bins.add(track.start.saturating_sub(earlier).max(graph.start), track.start, |bin, part| {
            bin.starting += part
        });
    }
    let own = || {
        let mut census = Census::default();
        census.add_bins(graph, &bins);
        census.width()
    };
    let (width, length) = (width.or_else(own)?, bins.length);
    let mut speed_ups = Vec::from_iter(bins.all.iter().map(|bin| bin.speed_up(width, graph.cores)));
    let narrow =
        bins.all.iter().take_while(|bin| f64::from(bin.busy + bin.charged) < width.threads - 0.25);
    let narrow = Some(narrow.count()).filter(|it| graph.start + *it as u64 * length < LOADING);
    speed_ups[..narrow.unwrap_or(0)].fill(None);
    for (track, line) in (0..).map(TrackId).zip(&graph.lines).filter(|it| it.1.takes_part()) {
        each_part(line, &polls[track.index()], |node, from, until, polls| {
            let touched =
                bins.each(from, until).filter(|_| !polls && !graph.activities.is_waiting(node));
            for (bin, from, until) in touched {
                let Some((speed_up, reason)) = speed_ups[bin] else { continue };
                let (time, busy) = ((until - from) as f64, f64::from(bins.all[bin].busy.max(1.0)));
                let own =
                    delays.costs.entry((graph.activities.code_region(node), track)).or_default();
                let cost = time * (speed_up - 1.0);
                own.add(reason, cost);
                own.spare_gain += time * (1.0 - 1.0 / speed_up) / busy;
                own.note(Delay { from, until, cost: cost as f32, direct: 0.0, waiter: None });
            }
        });
    }
    Some(width)
}
