//! Makes one finding of those that one cause has in several windows, and says when it begins.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use weftline_model::Time;

use super::findings::{Finding, Threshold};
use super::graph::Graph;
use super::iterations::{Iterations, Stretch};
use crate::units::time;

/// A window's iterations are taken in at most this many stretches, if there are several windows.
const MAX_STRETCHES: usize = 64;

/// The findings of the windows so far.
#[derive(Default)]
pub struct Recurring {
    causes: Vec<Cause>,
    /// Those of all windows, the latest first, with no waiting.
    stretches: Vec<Stretch>,
    windows: usize,
}

#[derive(Default)]
struct Cause {
    readings: Vec<Reading>,
    wasted: u64,
    /// By the start of the stretch.
    waits: BTreeMap<Time, u64>,
}

/// The windows that give a cause the same name and the same function.
struct Reading {
    gain: u64,
    /// The finding with the greatest gain, and its window.
    best: Finding,
    window: (Time, Time),
}

/// A window may be too short to tell these apart.
fn family(finding: &Finding) -> &str {
    match finding.cause {
        "imbalance" | "serial" | "straggler" | "ordering" => "work",
        other => other,
    }
}

impl Cause {
    /// How surely a finding has this cause, if it may. The rules are those by which `groups` joins places.
    fn likeness(&self, finding: &Finding) -> Option<u8> {
        let likeness = |Reading { best, .. }: &Reading| {
            let (ours, theirs) = (&best.culprit, &finding.culprit);
            let (same_function, same_region, same_process) = (
                ours.function == theirs.function,
                ours.code.region == theirs.code.region,
                ours.process == theirs.process,
            );
            let shares_regions = best.regions.iter().any(|it| finding.regions.contains(it));
            // Two programs may both have code in no region.
            let is_same = same_function
                || (same_region && finding.compares)
                || (same_process && (same_region || shares_regions));
            let is_unique = matches!(finding.cause, "oversubscription" | "gil" | "transfer");
            let is_aftermath = same_function
                && matches!([family(best), family(finding)], ["lock", "work"] | ["work", "lock"]);
            (is_aftermath || (family(best) == family(finding) && (is_same || is_unique)))
                .then_some(2 * u8::from(same_function) + u8::from(same_region))
        };
        self.readings.iter().filter_map(likeness).max()
    }

    fn add(&mut self, finding: Finding, graph: &Graph) {
        self.wasted += finding.wasted_ns;
        let (gain, window) = (finding.gain_ns, (graph.start, graph.end));
        let is_alike = |it: &&mut Reading| {
            (it.best.cause, &it.best.culprit.function) == (finding.cause, &finding.culprit.function)
        };
        match self.readings.iter_mut().find(is_alike) {
            Some(known) if known.best.gain_ns >= gain => known.gain += gain,
            Some(known) => *known = Reading { gain: known.gain + gain, best: finding, window },
            None => self.readings.push(Reading { gain, best: finding, window }),
        }
    }
}

impl Recurring {
    pub fn add(&mut self, findings: Vec<Finding>, graph: &Graph, iterations: &Iterations) {
        let each = if graph.is_alone() {
            1
        } else {
            iterations.lengths_ns.len().div_ceil(MAX_STRETCHES).max(1)
        };
        let stretches = iterations.stretches(each);
        self.windows += 1;
        // A window's own findings have different causes.
        let known = self.causes.len();
        for mut finding in findings {
            let alike = self.causes[..known].iter().enumerate();
            let place = alike
                .filter_map(|(place, it)| Some((it.likeness(&finding)?, Reverse(place))))
                .max();
            let place = place.map_or(self.causes.len(), |it| it.1.0);
            self.causes.resize_with(self.causes.len().max(place + 1), Cause::default);
            let cause = &mut self.causes[place];
            for (stretch, waits) in
                stretches.iter().zip(std::mem::take(&mut finding.waits).chunks(each))
            {
                *cause.waits.entry(stretch.start).or_default() += waits.iter().sum::<u64>();
            }
            cause.add(finding, graph);
        }
        self.stretches.extend(stretches.into_iter().rev());
    }

    /// Those that gain enough, the greatest gain first.
    pub fn finish(mut self, threshold: Threshold, iterations: &Iterations) -> Vec<Finding> {
        self.stretches.retain(|it| iterations.holding(it.start + it.length / 2).is_some());
        let finding = |Cause { readings, wasted, waits }: Cause| {
            let is_spread = readings.iter().all(|it| it.best.wasted_ns < wasted);
            let gain: u64 = readings.iter().map(|it| it.gain).sum();
            // A window with few samples sees no function, and one after a lock's contention sees no lock.
            let weight = |it: &Reading| {
                it.gain
                    * if it.best.culprit.function_was_seen { 4 } else { 1 }
                    * if it.best.cause == "lock" { 3 } else { 1 }
            };
            let Reading { best: mut finding, window: (start, end), .. } =
                readings.into_iter().max_by_key(weight)?;
            if self.windows > 1 {
                finding.message += &format!(
                    " Those times are of its worst stretch, from {} to {}.",
                    time(start),
                    time(end)
                );
            }
            if is_spread {
                finding.message += &format!(" With the other stretches, {} is lost.", time(wasted));
            }
            if !finding.patterns.contains(&"odd-iteration") {
                let waited = |it: &Stretch| Stretch {
                    waited: waits.get(&it.start).copied().unwrap_or(0),
                    ..*it
                };
                let trend =
                    iterations.trend(&Vec::from_iter(self.stretches.iter().rev().map(waited)));
                finding.message += &trend.sentence(iterations);
                finding.patterns.extend(trend.grows.then_some("growing"));
                finding.first_iteration = trend.first.map(|it| it as u64);
            }
            (gain >= threshold.least_gain()).then_some(Finding {
                gain_ns: gain,
                wasted_ns: wasted,
                ..finding
            })
        };
        let mut findings =
            Vec::from_iter(std::mem::take(&mut self.causes).into_iter().filter_map(finding));
        findings.sort_by_key(|finding| Reverse(finding.gain_ns));
        findings
    }
}
