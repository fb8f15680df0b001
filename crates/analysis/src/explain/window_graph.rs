//! Reads one window of a run, and finds what is to be found in it.

use std::collections::BTreeMap;

use weftline_store::{Comm, Result, Trace};

use super::activities::{CodeRegion, region_of};
use super::causes::{self, Gathered};
use super::delays::Delays;
use super::devices::{self, Device};
use super::evidence::Evidence;
use super::findings::{Finding, Threshold};
use super::functions::Named;
use super::graph::Graph;
use super::iterations::Iterations;
use super::journeys::Journeys;
use super::patterns::{Patterns, places};
use super::spare::{self, Width};
use super::sums::Sums;
use super::tasks::TaskFacts;
use super::windows::Window;
use super::{IdleRegion, case};
use crate::Selection;

/// A window's dependency graph.
pub struct WindowGraph {
    pub graph: Graph,
    pub evidence: Vec<Evidence>,
}

/// What else was found while it was read.
pub struct Facts {
    gathered: Gathered,
    tasks: TaskFacts,
    devices: Vec<Device>,
}

/// What every finding is made from.
pub struct Context<'a> {
    pub trace: &'a Trace,
    pub graph: &'a Graph,
    pub evidence: &'a [Evidence],
    pub idle: &'a [IdleRegion],
    pub iterations: &'a Iterations,
    pub threshold: Threshold,
    pub width: Width,
    /// Whether threads outnumber cores.
    pub is_crowded: bool,
}

impl Context<'_> {
    /// For how long threads spin in libraries that record no waits.
    pub fn spinning(&self) -> f64 {
        self.evidence.iter().flat_map(|it| &it.spins).map(|it| (it.1 - it.0) as f64).sum()
    }

    /// The most that a fix can gain which removes no work.
    pub fn most_gain(&self) -> u64 {
        let work: f64 = self
            .graph
            .lines
            .iter()
            .map(|line| (line.likely_time().work_ns - line.between_polls) as f64)
            .sum();
        self.threshold.duration.saturating_sub(((work - self.spinning()) / self.graph.cores) as u64)
    }

    /// A culprit in a sentence.
    pub fn phrase(&self, named: &Named, code_region: u32) -> Result<String> {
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

impl WindowGraph {
    /// All ranks call it, and only the leader gets it.
    pub fn read(
        trace: &Trace,
        selection: &Selection,
        window: &Window,
        comm: &dyn Comm,
    ) -> Result<Option<(Self, Facts)>> {
        let Some(mut graph) = Graph::load(trace, selection, window, comm)? else { return Ok(None) };
        let (gathered, tasks) = causes::gather(trace, &mut graph)?;
        graph.close_waits(&window.open);
        graph.find_locks_among_semaphores();
        let devices = devices::gather(trace, &mut graph)?;
        graph.finish();
        graph.measure_threads(trace)?;
        graph.finds_spare = spare::applies(trace, &graph)?;
        graph.spare_locks = graph.finds_spare && graph.lines.iter().any(|line| line.is_held_back);
        let evidence = Evidence::of_all(trace, &graph)?;
        Ok(Some((Self { graph, evidence }, Facts { gathered, tasks, devices })))
    }

    /// Adds to what the later windows have shown. `width` is the whole run's, if that is known.
    pub fn explain(
        &self,
        trace: &Trace,
        facts: Facts,
        width: Option<Width>,
        sums: &mut Sums,
    ) -> Result<()> {
        let (Self { graph, evidence }, Facts { gathered, mut tasks, devices }) = (self, facts);
        let Gathered { unmatched, ambiguous, setup, small } = gathered;
        let (whole, journeys) = (graph.end - graph.start, Journeys::of(trace, graph)?);
        let duration = (!setup.stretches.is_empty())
            .then(|| whole.saturating_sub(setup.length()))
            .or(journeys.lifetime.map(|(start, end)| end.saturating_sub(start)))
            .filter(|it| *it > 0 || !graph.is_alone())
            .unwrap_or(whole)
            .min(whole);
        let idle_regions = std::mem::take(&mut tasks.idle_regions);
        let mut delays = Delays::of(graph, &families(trace, graph)?);
        let threads = graph.lines.iter().filter(|line| line.takes_part()).count() as f64;
        let iterations = sums.loops.find(trace, graph)?;
        let tracks = trace.tracks()?;
        let width = graph
            .finds_spare
            .then(|| spare::add_delays(graph, tracks, evidence, width, &mut delays));
        let width = width.flatten().unwrap_or(Width {
            threads: threads.max(1.0),
            is_assumed: false,
            present: threads,
        });
        let mut context = Context {
            trace,
            graph,
            evidence,
            idle: &idle_regions,
            iterations: &iterations,
            threshold: Threshold { duration, whole, is_of_window: !graph.is_alone() },
            width,
            is_crowded: false,
        };
        let mut patterns = Patterns::new(trace, &context);
        patterns.small_messages(small)?;
        patterns.tasks(&tasks, &idle_regions)?;
        patterns.places(journeys)?;
        patterns.io()?;
        patterns.devices(&devices, &mut sums.notes)?;
        patterns.hot_lock()?;
        let is_crowded = patterns.cores(&mut sums.notes, &mut sums.disturbed)?;
        let Patterns { found: mut findings, mut functions, .. } = patterns;
        context.is_crowded = is_crowded;
        (sums.joins, sums.tasks) = (tasks.join_rows(trace)?, tasks.parallelism);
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
        if trace.run().places.is_some() {
            ranked.retain(|delay| places::stands(delay, &findings, &sums.joins, duration));
        }
        findings.append(&mut ranked);

        sums.findings.add(findings, graph, &iterations);
        // A thread that waits for a busy device is not inefficient.
        if devices.is_empty() || !setup.stretches.is_empty() {
            sums.useful.add(&context);
        }
        sums.path.add(&context, &mut functions)?;
        let lost: f64 = delays.costs.values().map(|it| it.total).sum();
        sums.accounts.add(trace, graph, setup, graph.finds_spare.then(|| lost / width.threads))?;
        sums.accounts.is_device_bound = devices::are_saturated(&devices, graph);
        sums.add_waits(graph);
        sums.unmatched += unmatched;
        sums.ambiguous += ambiguous;
        sums.duration += duration;
        sums.loops.add(iterations);
        sums.idle_regions = idle_regions;
        Ok(())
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
