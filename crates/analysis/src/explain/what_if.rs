//! Predicts a run's length, had some regions or functions taken more or less time.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use weftline_model::StackId;
use weftline_store::{Result, Trace};

use super::Explainer;
use super::column::Column;
use super::evidence::Evidence;
use super::functions::Functions;
use super::graph::Line;
use super::onward::Onward;
use super::saving::{Meter, Saving};
use super::window_graph::WindowGraph;
use crate::ThreadTime;

/// What one node's steps on one track hold.
#[derive(Clone, Copy, Default)]
struct Held {
    steps: f64,
    time: f64,
    /// The part of that in sleeps and I/O.
    paused: f64,
    samples: f64,
    weight: f64,
    saved: f64,
}

/// Adds what a track saves where each stack loses this share of its time.
fn saving<'a>(
    line: &'a Line,
    evidence: &Evidence,
    mut shares: Vec<f32>,
    lost: &FxHashMap<StackId, f64>,
) -> Saving<'a> {
    let (steps, ThreadTime { work_ns, preempted_ns, .. }) = (&line.steps, line.life);
    let stretch = 1.0 + preempted_ns as f64 / work_ns.max(1) as f64;
    let (mut nodes, mut cuts) = (vec![Held::default(); shares.len()], Column::default());
    steps.each(steps.start(), steps.end(), &mut 0, |node, length, _| {
        let held = &mut nodes[node as usize];
        (held.steps, held.time) = (held.steps + 1.0, held.time + length as f64);
    });
    let rest = |shares: &[f32], node: u32| 1.0 - f64::from(shares[node as usize]);
    for pause in &evidence.pauses {
        let length = (pause.end - pause.start) as f64;
        nodes[pause.node as usize].paused += length;
        cuts.extend(
            pause.stack.map(|it| (pause.end, lost[&it] * length * rest(&shares, pause.node))),
        );
    }
    for sample in &evidence.samples {
        let (held, weight) = (&mut nodes[sample.node as usize], f64::from(sample.weight));
        (held.samples, held.weight) = (held.samples + 1.0, held.weight + weight);
        held.saved += lost[&sample.stack] * weight;
    }
    // Samples stand for all of a node's time, unless they miss most of it.
    let scale = |held: &Held| ((held.time - held.paused) / held.weight).clamp(0.0, 2.0 * stretch);
    // Within long steps, samples also tell when the function ran.
    let is_long = |held: &Held| held.samples > 4.0 * held.steps;
    for sample in evidence.samples.iter().filter(|it| is_long(&nodes[it.node as usize])) {
        let time = f64::from(sample.weight) * scale(&nodes[sample.node as usize]);
        cuts.push((sample.time, lost[&sample.stack] * time * rest(&shares, sample.node)));
    }
    for (share, held) in
        shares.iter_mut().zip(&nodes).filter(|it| it.1.saved != 0.0 && !is_long(it.1))
    {
        *share += (1.0 - *share) * (held.saved * scale(held) / held.time.max(1.0)) as f32;
    }
    cuts.retain(|cut| cut.1 != 0.0);
    Saving::all(Meter::new(steps, shares)).with_cuts(cuts)
}

/// What a run has that can be asked about.
#[derive(Default)]
pub struct Names {
    regions: FxHashSet<String>,
    stacks: FxHashSet<StackId>,
}

impl Names {
    pub fn add(&mut self, trace: &Trace, loaded: &WindowGraph) -> Result<()> {
        self.regions.extend(loaded.names(trace)?.into_values());
        self.stacks.extend(loaded.stacks());
        Ok(())
    }
}

impl Explainer {
    /// The run's length, had the regions or functions of these names taken so many times as long, with
    /// all that runs within them. Waits within them follow from their causes. A name may also be that
    /// of code between two calls, as a finding gives it. A region hides a function of its name.
    pub fn what_if(&self, trace: &Trace, changes: &[(String, f64)]) -> Result<u64> {
        Ok(self.what_ifs(trace, &[changes])?[0])
    }

    /// The same for several sets of changes, in one reading of the trace.
    pub fn what_ifs(
        &self,
        trace: &Trace,
        sets: &[impl AsRef<[(String, f64)]>],
    ) -> Result<Vec<u64>> {
        let mut replays = Vec::from_iter(sets.iter().map(|_| Onward::default()));
        self.revisit(trace, self.windows.iter(), |loaded, window| {
            sets.iter().zip(&mut replays).try_for_each(|(changes, replay)| {
                loaded.change(trace, changes.as_ref(), &self.names, |savings| {
                    replay.replay(&loaded.graph, window, savings)
                })
            })
        })?;
        Ok(replays.iter().map(|it| it.length).collect())
    }

    /// Whether [`Explainer::what_if`] knows a name.
    pub fn knows(&self, trace: &Trace, name: &str) -> Result<bool> {
        let (functions, is_region) = (Functions::new(trace), self.names.regions.contains(name));
        self.names
            .stacks
            .iter()
            .try_fold(is_region, |known, it| Ok(known || functions.calls(*it, name)?))
    }
}

impl WindowGraph {
    /// For each code region that occurs, its name.
    fn names(&self, trace: &Trace) -> Result<FxHashMap<u32, String>> {
        let (activities, mut names) = (&self.graph.activities, FxHashMap::default());
        for node in &activities.nodes[1..] {
            if let std::collections::hash_map::Entry::Vacant(name) = names.entry(node.code_region) {
                name.insert(activities.code(trace, node.code_region)?.region);
            }
        }
        Ok(names)
    }

    fn stacks(&self) -> FxHashSet<StackId> {
        let sampled = self.evidence.iter().flat_map(|it| &it.samples).map(|it| it.stack);
        sampled
            .chain(self.evidence.iter().flat_map(|it| &it.pauses).filter_map(|it| it.stack))
            .collect()
    }

    /// Calls `replay` with what each track saves by some changes.
    fn change(
        &self,
        trace: &Trace,
        changes: &[(String, f64)],
        known: &Names,
        replay: impl FnOnce(Vec<Saving>),
    ) -> Result<()> {
        let (Self { graph, evidence }, names) = (self, self.names(trace)?);
        let activities = &graph.activities;
        // For each node, the factor of the work beneath it.
        let (mut factors, mut shares) = (vec![1.0], vec![0.0]);
        for node in &activities.nodes[1..] {
            let own = changes.iter().rfind(|it| it.0 == names[&node.code_region]).map(|it| it.1);
            let (outer, waits) =
                (factors[node.parent as usize], activities.waits[node.code_region as usize]);
            factors.push(own.filter(|_| !waits).unwrap_or(outer));
            shares.push(1.0 - own.unwrap_or(if waits { 1.0 } else { outer }) as f32);
        }
        let of_functions =
            Vec::from_iter(changes.iter().filter(|it| !known.regions.contains(&it.0)));
        if of_functions.is_empty() {
            let saving = |it: usize| Saving::all(Meter::new(&graph.lines[it].steps, &shares[..]));
            replay(self.with_polls(saving));
            return Ok(());
        }
        let (functions, mut lost) = (Functions::new(trace), FxHashMap::default());
        for stack in self.stacks() {
            let mut factor = 1.0;
            for (name, own) in &of_functions {
                factor *= if functions.calls(stack, name)? { *own } else { 1.0 };
            }
            lost.insert(stack, 1.0 - factor);
        }
        let saving = |it: usize| saving(&graph.lines[it], &evidence[it], shares.clone(), &lost);
        replay(self.with_polls(saving));
        Ok(())
    }

    /// A thread that polls has no link to what it waits for. It polls for less by what others save more.
    fn with_polls<'a>(
        &'a self,
        saving: impl Fn(usize) -> Saving<'a> + Sync + Send,
    ) -> Vec<Saving<'a>> {
        let Self { graph, evidence } = self;
        let mut savings: Vec<_> = (0..graph.lines.len()).into_par_iter().map(saving).collect();
        let totals = Vec::from_iter(savings.iter_mut().map(|it| it.until(graph.end)));
        let most = totals.iter().copied().fold(0.0, f64::max);
        for ((saving, polls), total) in
            savings.iter_mut().zip(super::spare::polls(graph, evidence)).zip(totals)
        {
            let length: u64 = polls.iter().map(|it| it.1 - it.0).sum();
            if graph.finds_spare && length > 0 {
                let share = ((most - total.max(0.0)) / length as f64).min(1.0);
                let cuts = polls.iter().map(|it| (it.1, share * (it.1 - it.0) as f64));
                *saving = std::mem::take(saving).with_cuts(cuts.collect());
            }
        }
        savings
    }
}
