//! Adds up what activities' moves cost, by statement.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use rustc_hash::FxHashSet;
use weftline_model::{Activity, KeyId, LabelId, Move, MoveKind, Point, ProcessId, Time, Track};
use weftline_store::{Result, Trace};

use super::graph::Graph;

/// A move's time says little of a smaller copy.
const LEAST_WEIGHED: u64 = 16 << 10;
/// Later copies are not compared with those before.
const MAX_DIGESTS: usize = 1 << 22;
/// A visit follows on from another if the activity works between them for less than this, or for
/// less than a tenth of that one's stay.
const NEXT: u64 = 200_000;
/// A visit is short if it stays for less than this.
const SHORT: u64 = 100_000;

/// Some moves, and the time that they took.
#[derive(Clone, Default)]
pub struct MoveTotals {
    pub count: u64,
    pub bytes: u64,
    pub time: u64,
    /// When each was under way.
    stretches: Vec<(Time, Time)>,
    /// By process: how many began there.
    sources: BTreeMap<ProcessId, u64>,
    /// The longest.
    pub worst: (Time, Time),
}

impl MoveTotals {
    fn add(&mut self, source: ProcessId, bytes: u64, (start, end): (Time, Time)) {
        let (end, worst) = (end.max(start), self.worst.1 - self.worst.0);
        self.count += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        self.time = self.time.saturating_add(end - start);
        *self.sources.entry(source).or_default() += 1;
        self.worst = if end - start > worst { (start, end) } else { self.worst };
        match self.stretches.last_mut().filter(|last| (last.0..=last.1).contains(&start)) {
            Some(last) => last.1 = last.1.max(end),
            None => self.stretches.push((start, end)),
        }
    }

    /// The time for which any was under way.
    pub fn elapsed(&mut self) -> u64 {
        self.stretches.sort_unstable();
        let grow = |(sum, until): (u64, Time), &(start, end): &(Time, Time)| {
            (sum + end.saturating_sub(start.max(until)), until.max(end))
        };
        self.stretches.iter().fold((0, 0), grow).0
    }

    pub fn source(&self) -> ProcessId {
        self.sources.iter().max_by_key(|it| it.1).map(|it| *it.0).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Journeys {
    /// A variable's part of a move's time is its part of the bytes.
    pub copies: BTreeMap<(LabelId, KeyId), MoveTotals>,
    /// Those of bytes that the same place was sent before.
    pub repeats: BTreeMap<(LabelId, KeyId), MoveTotals>,
    /// Short visits that only fetch.
    pub fetches: BTreeMap<LabelId, MoveTotals>,
    /// Other visits that follow on from one of the same statement to the same place.
    pub returns: BTreeMap<LabelId, MoveTotals>,
    /// Visits that follow on from one to another place, but for the longest of each round.
    pub rounds: BTreeMap<LabelId, MoveTotals>,
    /// The ways of activities that begin at another place.
    pub spawns: BTreeMap<LabelId, MoveTotals>,
    /// From the first activity's creation to the last one's end.
    pub lifetime: Option<(Time, Time)>,
    seen: FxHashSet<(KeyId, u64, u64, ProcessId)>,
}

/// There and back.
#[derive(Clone, Copy)]
struct Visit {
    label: LabelId,
    home: ProcessId,
    place: ProcessId,
    left: Time,
    stay: u64,
    back: Time,
}

impl Journeys {
    pub fn of(trace: &Trace, graph: &Graph) -> Result<Self> {
        let (mut journeys, tracks) = (Self::default(), trace.tracks()?);
        let counts = |step: &&Move| {
            (graph.start..=graph.end).contains(&step.from.time)
                && graph.lines[step.from.track.index()].counts
        };
        trace.scan_activities(graph.start..=graph.end, |activity: Activity| {
            let (start, end) = journeys.lifetime.unwrap_or((Time::MAX, 0));
            journeys.lifetime =
                Some((start.min(activity.created.time), end.max(activity.last.time)));
            journeys.follow(activity.moves.iter().filter(counts), tracks);
            ControlFlow::Continue(())
        })?;
        Ok(journeys)
    }

    fn follow<'a>(&mut self, moves: impl Iterator<Item = &'a Move>, tracks: &[Track]) {
        let process = |point: Point| tracks[point.track.index()].process;
        // By depth: the move that is under way, and the visits that have followed on so far.
        let (mut outward, mut rounds) = (Vec::new(), vec![Vec::new()]);
        for step in moves {
            let Some(to) = step.to else { continue };
            self.weigh(step, process(step.from), process(to));
            match step.kind {
                MoveKind::Spawn => {
                    let way = (step.from.time, to.time);
                    self.spawns.entry(step.label).or_default().add(
                        process(step.from),
                        step.bytes(),
                        way,
                    );
                }
                MoveKind::Return => {
                    let Some((out, arrival)): Option<(&Move, Point)> = outward.pop() else {
                        continue;
                    };
                    rounds.pop().into_iter().for_each(|mut round| self.end_round(&mut round));
                    let visit = Visit {
                        label: out.label,
                        home: process(out.from),
                        place: process(arrival),
                        left: out.from.time,
                        stay: step.from.time.saturating_sub(arrival.time),
                        back: to.time,
                    };
                    self.visit(visit, out.kind == MoveKind::Fetch, &mut rounds[outward.len()]);
                }
                _ => {
                    outward.push((step, to));
                    rounds.push(Vec::new());
                }
            }
        }
        rounds.iter_mut().for_each(|round| self.end_round(round));
    }

    fn weigh(&mut self, step: &Move, source: ProcessId, target: ProcessId) {
        let (whole, start) = (step.bytes().max(1), step.from.time);
        for payloads in step.payloads.iter().filter(|payloads| payloads.bytes >= LEAST_WEIGHED) {
            let Some(key) = payloads.variable else { continue };
            let part = u128::from(step.transit()) * u128::from(payloads.bytes) / u128::from(whole);
            let way = (start, start + part as u64);
            self.copies.entry((step.label, key)).or_default().add(source, payloads.bytes, way);
            let copy = (key, payloads.bytes, payloads.digest, target);
            if self.seen.contains(&copy) {
                self.repeats.entry((step.label, key)).or_default().add(source, payloads.bytes, way);
            } else if payloads.digest != 0 && self.seen.len() < MAX_DIGESTS {
                self.seen.insert(copy);
            }
        }
    }

    fn visit(&mut self, visit: Visit, fetches: bool, round: &mut Vec<Visit>) {
        let Visit { label, home, place, left, stay, back } = visit;
        let way = (left, back.saturating_sub(stay));
        let before = round.last().filter(|it| {
            it.label == label && left.saturating_sub(it.back) < NEXT.max(it.stay / 10)
        });
        let is_again = before.map(|before| before.place == place);
        if fetches && stay < SHORT {
            self.fetches.entry(label).or_default().add(home, 0, way);
        } else if is_again == Some(true) {
            self.returns.entry(label).or_default().add(home, 0, way);
        }
        if is_again.is_none() || round.iter().any(|it| it.place == place) {
            self.end_round(round);
        }
        round.push(visit);
    }

    fn end_round(&mut self, round: &mut Vec<Visit>) {
        round.sort_by_key(|visit| visit.stay);
        round.pop();
        for visit in round.drain(..).filter(|visit| visit.stay >= SHORT) {
            self.rounds.entry(visit.label).or_default().add(
                visit.home,
                0,
                (visit.left, visit.back),
            );
        }
    }
}
