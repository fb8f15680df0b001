//! Says why a run was slow, whose fault it was, and what a fix would gain.
//!
//! ```text
//! steps + causes ─▶ graph ─┬▶ delays ─▶ findings ─▶ verdict
//!                          └▶ replay: the critical path, and what-if
//! ```

mod activities;
mod balance;
mod causes;
mod chains;
mod coverage;
mod delays;
mod findings;
mod graph;
mod idle;
mod journeys;
mod patterns;
mod replay;
mod steps;
mod tasks;
mod timetable;
mod verdict;
mod wording;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use weftline_model::{Point, Reason, TrackId};
use weftline_store::{Alone, Comm, Error, Result, Trace};

pub use self::activities::Code;
use self::activities::{CodeRegion, region_of};
use self::causes::Gathered;
pub use self::chains::Parallelism;
use self::delays::Delays;
pub use self::findings::{ChainLink, Culprit, Finding};
use self::findings::{Ranking, Threshold};
use self::graph::Graph;
pub use self::idle::IdleRegion;
use self::journeys::Journeys;
use self::patterns::{Patterns, places};
pub use self::replay::Leg;
use self::replay::Saving;
pub use self::tasks::JoinRow;
pub use self::verdict::{Assessment, Verdict};
use crate::Filter;
use crate::units::count;

/// All that is found. Field names are the keys of `explain --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The verdict.
    #[serde(flatten)]
    pub assessment: Assessment,
    /// Of the part that was explained.
    pub duration_ns: u64,
    /// How much of that went to starting and stopping MPI, or the places.
    pub start_up_ns: u64,
    /// How long the command took, if that is known and the whole trace is explained.
    pub command_ns: Option<u64>,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// All waiting that has a cause, by class, the most first.
    pub waits: Vec<Share>,
    /// What decided the run's length.
    pub critical_path: CriticalPath,
    /// `None` without tasks.
    pub tasks: Option<Parallelism>,
    /// Every join that awaited a task.
    pub joins: Vec<JoinRow>,
    /// The costliest first.
    pub idle_regions: Vec<IdleRegion>,
    /// What to know before trusting the rest.
    pub caveats: Vec<String>,
}

/// Some time, and whose it is.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    /// A region, or a class of waiting.
    pub name: String,
    /// The time.
    pub ns: u64,
}

/// A process's part of the critical path.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ProcessShare {
    /// Its number.
    pub process: u32,
    /// The time.
    pub ns: u64,
}

/// The chain of work, with no waiting in it, that leads to the run's end.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CriticalPath {
    /// Its length.
    pub length_ns: u64,
    /// The most first.
    pub processes: Vec<ProcessShare>,
    /// By exclusive time, the most first.
    pub regions: Vec<Share>,
}

fn process_of(trace: &Trace, track: TrackId) -> Result<u32> {
    Ok(trace.processes()?[trace.tracks()?[track.index()].process.index()].number)
}

/// Such as `rank 3`, `thread 2` or `thread 2 of rank 3`. Threads count from 0 in their process.
fn name_of(trace: &Trace, track: TrackId) -> Result<String> {
    let (tracks, processes) = (trace.tracks()?, trace.processes()?);
    let own = tracks[track.index()].process;
    let (place, process) = (
        tracks[..track.index()].iter().rev().take_while(|it| it.process == own).count(),
        &processes[own.index()],
    );
    let noun = trace.run().places.as_ref().map_or("rank", |places| &places.noun);
    let name = format!("{} {}", process.world.map_or("process", |_| noun), process.number);
    Ok(match (place, processes.len()) {
        (_, 1) => format!("thread {place}"),
        (0, _) => name,
        _ => format!("thread {place} of {name}"),
    })
}

fn scope_caveat(text: &str) -> String {
    const MAX_QUOTED: usize = 3;
    let scope = weftline_scope::Scope::parse(text);
    let rules = scope.as_ref().map_or(&[][..], |scope| scope.rules());
    let quoted: Vec<_> = rules.iter().take(MAX_QUOTED).map(|rule| rule.text.as_str()).collect();
    format!(
        "A scope chose what was recorded ({}{}), so the true cause may have been left out.",
        quoted.join("; "),
        if rules.len() > MAX_QUOTED { "; …" } else { "" }
    )
}

fn shares(times: BTreeMap<String, u64>) -> Vec<Share> {
    let mut shares: Vec<_> =
        times.into_iter().filter(|it| it.1 > 0).map(|(name, ns)| Share { name, ns }).collect();
    shares.sort_by_key(|share| Reverse(share.ns));
    shares
}

/// A run's dependency graph, which is in memory.
pub struct Explainer(Graph);

impl Explainer {
    /// Reads a part of a trace. All processes are followed, and only the chosen ones' waiting counts.
    pub fn of(trace: &Trace, filter: &Filter) -> Result<(Self, Explanation)> {
        Self::collectively(trace, filter, &Alone)?.ok_or(Error::NoSuch("leader"))
    }

    /// The same, called by all ranks of a communicator. Only the leader gets it.
    pub fn collectively(
        trace: &Trace,
        filter: &Filter,
        comm: &dyn Comm,
    ) -> Result<Option<(Self, Explanation)>> {
        let graph = Graph::load(trace, &filter.select(trace)?, comm)?;
        graph.map(|graph| Self::explain(trace, graph)).transpose()
    }

    fn explain(trace: &Trace, mut graph: Graph) -> Result<(Self, Explanation)> {
        let (Gathered { unmatched, ambiguous, setup, small }, mut tasks) =
            causes::gather(trace, &mut graph)?;
        graph.finish();
        let whole = graph.end - graph.start;
        let journeys = Journeys::of(trace, &graph)?;
        let duration = (!setup.stretches.is_empty())
            .then(|| whole.saturating_sub(setup.length()))
            .or(journeys.lifetime.map(|(start, end)| end.saturating_sub(start)))
            .filter(|it| *it > 0)
            .unwrap_or(whole)
            .min(whole);
        let threads =
            graph.lines.iter().filter(|line| line.counts && line.steps.nodes.len() > 1).count();
        let threshold = Threshold { duration, available: duration.saturating_mul(threads as u64) };

        let run = trace.run();
        let doubts = [
            (unmatched, "messages have only one end, so the waits for them have no cause here."),
            (ambiguous, "messages may be matched wrongly, since threads raced on their channel."),
            (
                graph.backwards,
                "effects come before their causes, as when clocks disagree. They are left out.",
            ),
            (run.dropped_events, "events were not recorded."),
        ];
        let mut caveats: Vec<_> = doubts
            .iter()
            .filter(|it| it.0 > 0)
            .map(|it| format!("{} {}", count(it.0), it.1))
            .collect();
        caveats.extend((!run.complete).then(|| {
            "The trace is not complete, so the true cause may be missing from it.".into()
        }));
        caveats.extend(run.warnings.iter().filter(|it| it.contains("GPU")).cloned());
        caveats.extend(run.scopes.iter().map(|text| scope_caveat(text)));
        caveats.extend(run.places.iter().filter(|places| !places.tells_waits).map(|_| {
            "The runtime does not tell when a task is blocked or what awaits it, so waiting looks like work.".into()
        }));

        let idle_regions = std::mem::take(&mut tasks.idle_regions);
        let mut patterns = Patterns { trace, graph: &graph, threshold, found: Vec::new() };
        patterns.small_messages(small)?;
        patterns.tasks(&tasks, &idle_regions)?;
        patterns.places(journeys)?;
        let is_crowded = patterns.cores(&mut caveats)?;
        let (joins, parallelism, mut findings) =
            (tasks.join_rows(trace)?, tasks.parallelism, patterns.found);
        drop(tasks);
        let delays = Delays::of(&graph, &families(trace, &graph)?);
        let mut ranked = Ranking {
            trace,
            graph: &graph,
            delays: &delays,
            idle: &idle_regions,
            threshold,
            is_crowded,
        }
        .findings()?;
        ranked.retain(|it| findings.iter().all(|known| known.culprit.code != it.culprit.code));
        if run.places.is_some() {
            ranked.retain(|delay| places::stands(delay, &findings, &joins, duration));
        }
        findings.append(&mut ranked);
        findings.sort_by_key(|finding| Reverse(finding.wasted_ns));

        let mut waits = BTreeMap::<_, u64>::new();
        for (track, line) in graph.lines.iter().enumerate() {
            (0..line.wait_states.len()).for_each(|state| {
                *waits.entry(line.latest(state).kind).or_default() += graph.loss(track, state)
            });
        }
        let mut classes = BTreeMap::new();
        waits.into_iter().for_each(|(kind, time)| {
            *classes.entry(wording::class(kind).to_owned()).or_default() += time
        });
        let explanation = Explanation {
            assessment: Assessment::of(trace, &graph, &setup, !findings.is_empty())?,
            duration_ns: whole,
            command_ns: coverage::command_time(trace, &graph),
            start_up_ns: whole - duration,
            findings,
            waits: shares(classes),
            critical_path: critical_path(trace, &graph)?,
            tasks: parallelism,
            joins,
            idle_regions,
            caveats,
        };
        Ok((Self(graph), explanation))
    }

    /// The run's length, had the regions of these names taken so many times as long, with all that
    /// runs within them. Waits within them follow from their causes. A name may also be that of code
    /// between two calls, as a finding gives it.
    pub fn what_if(&self, trace: &Trace, changes: &[(String, f64)]) -> Result<u64> {
        let activities = &self.0.activities;
        let mut places = BTreeMap::new();
        for code_region in 0..activities.code_regions.len() as u32 {
            let name = activities.code(trace, code_region)?.region;
            places.extend(
                changes
                    .iter()
                    .filter(|it| it.0 == name)
                    .map(|it| (activities.place(code_region), it.1)),
            );
        }
        // For each node, the factor of the work beneath it.
        let (mut factors, mut shares) = (vec![1.0], vec![0.0]);
        for node in &activities.nodes[1..] {
            let (own, waits) = (
                places.get(&activities.place(node.code_region)).copied(),
                activities.waits[node.code_region as usize],
            );
            factors.push(if waits {
                factors[node.parent as usize]
            } else {
                own.unwrap_or(factors[node.parent as usize])
            });
            shares.push(
                1.0 - if waits { own.unwrap_or(1.0) } else { factors[factors.len() - 1] } as f32,
            );
        }
        Ok(self.0.replay(|track| Saving::by_node(&self.0.lines[track].steps, &shares, 1.0)))
    }

    /// Whether [`Explainer::what_if`] knows a name.
    pub fn knows(&self, trace: &Trace, name: &str) -> Result<bool> {
        let mut code_regions: Vec<u32> =
            self.0.activities.nodes[1..].iter().map(|node| node.code_region).collect();
        code_regions.sort_unstable();
        code_regions.dedup();
        code_regions.into_iter().try_fold(false, |known, code_region| {
            Ok(known || self.0.activities.code(trace, code_region)?.region == name)
        })
    }

    /// Visits each wait for a message or a collective: when the sending call began, if another
    /// thread's send was late, when the wait ended, and the time lost.
    pub fn each_mpi_wait(&self, mut visit: impl FnMut(Option<Point>, Point, u64)) {
        for (track, line) in self.0.lines.iter().enumerate() {
            for (place, state) in line.wait_states.iter().enumerate() {
                let (cause, loss) = (line.latest(place), self.0.loss(track, place));
                if loss > 0 && cause.kind <= Reason::EarlyReduce && cause.kind != Reason::Barrier {
                    let send = Point { track: cause.track, time: cause.time };
                    let end = Point { track: TrackId(track as u32), time: state.end };
                    visit((cause.kind == Reason::LateSender).then_some(send), end, loss);
                }
            }
        }
    }

    /// Visits the critical path, from its end to its start.
    pub fn each_leg(&self, visit: impl FnMut(Leg)) {
        self.0.critical_path(visit);
    }
}

/// For each code region, the first of its name, or of all gaps.
fn families(trace: &Trace, graph: &Graph) -> Result<Vec<u32>> {
    let mut firsts = BTreeMap::new();
    let family = |(number, code_region): (u32, &CodeRegion)| {
        let name = match code_region {
            CodeRegion::Span(label) => Some(&region_of(trace, *label)?.name),
            _ => None,
        };
        Ok(*firsts.entry((name, *code_region == CodeRegion::Idle)).or_insert(number))
    };
    (0..).zip(&graph.activities.code_regions).map(family).collect()
}

fn critical_path(trace: &Trace, graph: &Graph) -> Result<CriticalPath> {
    let (mut tracks, mut code_regions) =
        (vec![0u64; graph.lines.len()], vec![0u64; graph.activities.code_regions.len()]);
    let mut hints = vec![usize::MAX - 1; graph.lines.len()];
    graph.critical_path(|Leg { track, start, end }| {
        tracks[track.index()] += end - start;
        // Before a thread's first step, it is being started.
        let mut rest = end - start;
        graph.lines[track.index()].steps.each(
            start,
            end,
            &mut hints[track.index()],
            |node, length, _| {
                code_regions[graph.activities.code_region(node) as usize] += length;
                rest -= length;
            },
        );
        code_regions[graph.activities.code_region(0) as usize] += rest;
    });
    let (mut processes, mut regions) = (BTreeMap::<u32, u64>::new(), BTreeMap::new());
    for (track, time) in (0..).zip(&tracks).filter(|it| *it.1 > 0) {
        *processes.entry(process_of(trace, TrackId(track))?).or_default() += time;
    }
    for (code_region, time) in (0..).zip(code_regions).filter(|it| it.1 > 0) {
        *regions.entry(graph.activities.code(trace, code_region)?.region).or_default() += time;
    }
    let mut processes: Vec<_> =
        processes.into_iter().map(|(process, ns)| ProcessShare { process, ns }).collect();
    processes.sort_by_key(|share| Reverse(share.ns));
    Ok(CriticalPath { length_ns: tracks.iter().sum(), processes, regions: shares(regions) })
}
