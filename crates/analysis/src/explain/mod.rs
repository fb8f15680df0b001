//! Says why a run was slow, whose fault it was, and what a fix would gain.
//!
//! ```text
//! steps + causes ─▶ graph ─┬▶ delays + spare ─▶ groups ─▶ case ─▶ fixes ─┬▶ findings ─▶ verdict
//!                          ├▶ patterns ──────────────────────────────────┘
//!                          └▶ replay: the critical path, efficiencies, and what-if
//! samples + call paths ─▶ evidence ─▶ functions, which name each culprit
//! ```

mod activities;
mod balance;
mod case;
mod causes;
mod chains;
mod column;
mod coverage;
mod delays;
mod devices;
mod efficiency;
mod episodes;
mod evidence;
mod findings;
mod fixes;
mod functions;
mod graph;
mod groups;
mod idle;
mod iterations;
mod journeys;
mod path;
mod patterns;
mod polls;
mod replay;
mod saving;
mod semaphores;
mod spare;
mod steps;
mod tasks;
mod threads;
mod timetable;
mod verdict;
mod what_if;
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
pub use self::efficiency::Efficiency;
use self::evidence::Evidence;
use self::findings::Threshold;
pub use self::findings::{ChainLink, Culprit, Finding};
use self::functions::Named;
pub use self::functions::short_name;
use self::graph::Graph;
pub use self::idle::IdleRegion;
pub use self::iterations::Iterations;
use self::journeys::Journeys;
pub use self::path::{CriticalPath, ProcessShare};
use self::patterns::{Patterns, places};
pub use self::replay::Leg;
use self::spare::Width;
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
    /// `None` where the trace tells of no waits, or has devices and no MPI.
    pub efficiency: Option<Efficiency>,
    /// The passes of the main loop.
    pub iterations: Iterations,
    /// The greatest gain first.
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
    let name = match process.world {
        Some(_) => format!("{noun} {}", process.number),
        None if process.name.is_empty() => format!("process {}", process.number),
        None => format!("process {} ({})", process.number, process.name),
    };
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

/// A run's dependency graph.
pub struct Explainer {
    graph: Graph,
    evidence: Vec<Evidence>,
}

/// What every finding is made from.
struct Context<'a> {
    trace: &'a Trace,
    graph: &'a Graph,
    evidence: &'a [Evidence],
    idle: &'a [IdleRegion],
    iterations: &'a Iterations,
    threshold: Threshold,
    width: Width,
    /// Whether threads outnumber cores.
    is_crowded: bool,
}

impl Context<'_> {
    /// The most that a fix can gain which removes no work.
    fn most_gain(&self) -> u64 {
        let spins = self.evidence.iter().flat_map(|it| &it.spins).map(|it| (it.1 - it.0) as f64);
        let work: f64 = self
            .graph
            .lines
            .iter()
            .map(|line| (line.time.work_ns - line.between_polls) as f64)
            .sum();
        self.threshold
            .duration
            .saturating_sub(((work - spins.sum::<f64>()) / self.graph.cores) as u64)
    }

    /// A culprit in a sentence.
    fn phrase(&self, named: &Named, code_region: u32) -> Result<String> {
        let activities = &self.graph.activities;
        let region = activities.code(self.trace, code_region)?.phrase();
        let is_span = matches!(activities.code_regions[code_region as usize], CodeRegion::Span(_));
        Ok(match named.seen {
            Some(_) => named.phrase(),
            None if named.stack.is_empty() || is_span => region,
            None => format!(
                "{region}, in {} or its callers (there are too few samples to say where)",
                named.phrase()
            ),
        })
    }
}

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
        graph.find_locks_among_semaphores();
        let devices = devices::gather(trace, &mut graph)?;
        graph.finish();
        graph.measure_threads(trace)?;
        graph.finds_spare = spare::applies(trace, &graph)?;
        graph.spare_locks = graph.finds_spare && graph.lines.iter().any(|line| line.is_held_back);
        let whole = graph.end - graph.start;
        let journeys = Journeys::of(trace, &graph)?;
        let duration = (!setup.stretches.is_empty())
            .then(|| whole.saturating_sub(setup.length()))
            .or(journeys.lifetime.map(|(start, end)| end.saturating_sub(start)))
            .filter(|it| *it > 0)
            .unwrap_or(whole)
            .min(whole);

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
        let mut delays = Delays::of(&graph, &families(trace, &graph)?);
        let threads = graph.lines.iter().filter(|line| line.takes_part()).count() as f64;
        let (evidence, iterations) =
            (Evidence::of_all(trace, &graph)?, Iterations::of(trace, &graph)?);
        let width = match graph.finds_spare {
            true => spare::add_delays(&graph, trace.tracks()?, &evidence, &mut delays),
            false => Width { threads: threads.max(1.0), is_assumed: false, present: threads },
        };
        let mut context = Context {
            trace,
            graph: &graph,
            evidence: &evidence,
            idle: &idle_regions,
            iterations: &iterations,
            threshold: Threshold { duration, whole },
            width,
            is_crowded: false,
        };
        let mut patterns = Patterns::new(trace, &context);
        patterns.small_messages(small)?;
        patterns.tasks(&tasks, &idle_regions)?;
        patterns.places(journeys)?;
        patterns.io()?;
        patterns.devices(&devices, &mut caveats)?;
        patterns.hot_lock()?;
        let is_crowded = patterns.cores(&mut caveats)?;
        let Patterns { found: mut findings, mut functions, .. } = patterns;
        context.is_crowded = is_crowded;
        let (joins, parallelism) = (tasks.join_rows(trace)?, tasks.parallelism);
        drop(tasks);
        let mut ranked = case::findings(&context, &delays, &mut functions)?;
        let is_known = |it: &Finding, known: &Finding| {
            let is_of_tasks = ["straggler-task", "idle-region"].contains(&it.kind);
            (known.cause != "io" && known.culprit.code.region == it.culprit.code.region)
                || (known.cause == "lock" && it.cause == "lock")
                || (known.kind == "tiny-tasks" && is_of_tasks && known.gain_ns > it.gain_ns)
        };
        // A lock's delays name the work under it, and so say more wherever they explain as much.
        let says_more = |it: &Finding, known: &Finding| {
            known.cause == "lock"
                && ["lock", "gil"].contains(&it.cause)
                && it.gain_ns > known.gain_ns / 10 * 8
        };
        findings.retain(|known| !ranked.iter().any(|it| says_more(it, known)));
        ranked.retain(|it| !findings.iter().any(|known| is_known(it, known)));
        // While a device is in use, its own findings say whether the host matters.
        ranked.retain(|it| {
            it.cause != "serial" || !devices.iter().any(|device| device.is_in_use(it.end_ns))
        });
        if run.places.is_some() {
            ranked.retain(|delay| places::stands(delay, &findings, &joins, duration));
        }
        findings.append(&mut ranked);
        findings.sort_by_key(|finding| Reverse(finding.gain_ns));
        // A thread that waits for a busy device is not inefficient.
        let efficiency =
            Efficiency::of(&context).filter(|_| devices.is_empty() || !setup.stretches.is_empty());
        let lost: f64 = delays.costs.values().map(|it| it.total).sum();
        let unused = graph.finds_spare.then(|| lost / width.threads / whole as f64);
        let critical_path = path::critical_path(&context, &mut functions)?;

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
            assessment: Assessment::of(
                trace,
                &graph,
                &setup,
                unused,
                !findings.is_empty(),
                devices::are_saturated(&devices, &graph),
            )?,
            duration_ns: whole,
            command_ns: coverage::command_time(trace, &graph),
            start_up_ns: whole - duration,
            efficiency,
            iterations,
            findings,
            waits: shares(classes),
            critical_path,
            tasks: parallelism,
            joins,
            idle_regions,
            caveats,
        };
        Ok((Self { graph, evidence }, explanation))
    }

    /// Visits each wait for a message or a collective: when the sending call began, if another
    /// thread's send was late, when the wait ended, and the time lost.
    pub fn each_mpi_wait(&self, mut visit: impl FnMut(Option<Point>, Point, u64)) {
        for (track, line) in self.graph.lines.iter().enumerate() {
            for (place, state) in line.wait_states.iter().enumerate() {
                let (cause, loss) = (line.latest(place), self.graph.loss(track, place));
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
        self.graph.critical_path(visit);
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
