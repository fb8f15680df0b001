//! Turns the costs of delays into findings, in plain sentences.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;
use weftline_model::{Reason, Role, Time, TrackId};
use weftline_store::{Result, Trace};

use super::activities::{Code, CodeRegion};
use super::delays::{DelayCost, Delays};
use super::graph::Graph;
use super::idle::IdleRegion;
use super::replay::Saving;
use super::{name_of, process_of};
use crate::units::time;

/// Only this many of the costliest code regions are replayed,
const MAX_REPLAYS: usize = 6;
/// and no more once this many have turned out not to matter.
const MAX_MISSES: usize = 2;

/// One reason why the run was slow.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    /// Such as `late-sender`.
    pub kind: &'static str,
    /// Summed over those who waited.
    pub wasted_ns: u64,
    /// How much shorter the run would be without it.
    pub gain_ns: u64,
    /// What happened.
    pub message: String,
    /// What to try.
    pub advice: String,
    /// The root cause.
    pub culprit: Culprit,
    /// The variable that is copied, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// What else it is a case of: `load-imbalance`, `odd-process`, `odd-iteration`, `wrong-order`.
    pub patterns: Vec<&'static str>,
    /// Where its best evidence begins.
    pub start_ns: Time,
    /// And ends.
    pub end_ns: Time,
    /// Its costliest delay, and then the waits that this caused, each by the one before.
    pub chain: Vec<ChainLink>,
}

/// Whose fault something is.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Culprit {
    /// The process that is charged most.
    pub process: u32,
    /// The place in its program.
    #[serde(flatten)]
    pub code: Code,
}

/// A delay or a wait.
#[derive(Clone, Debug, Serialize)]
pub struct ChainLink {
    /// Its process.
    pub process: u32,
    /// Its track.
    pub thread: TrackId,
    /// What it was in.
    pub region: String,
    /// When it began.
    pub start_ns: Time,
    /// When it ended.
    pub end_ns: Time,
}

/// What a loss is measured against. Starting and stopping MPI are left out.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub duration: u64,
    /// That, times the threads.
    pub available: u64,
}

impl Threshold {
    /// A fix must gain 5%, or free 15% of all threads' time.
    pub fn matters(self, wasted: u64, gain: u64) -> bool {
        wasted > 0 && (gain >= self.duration / 20 || wasted as f64 >= 0.15 * self.available as f64)
    }
}

pub struct Ranking<'a> {
    pub trace: &'a Trace,
    pub graph: &'a Graph,
    pub delays: &'a Delays,
    pub idle: &'a [IdleRegion],
    pub threshold: Threshold,
    /// Whether threads outnumber cores. A call that waits then gives up its core, and is not at fault.
    pub is_crowded: bool,
}

/// A track, its cost, and the code region that this is for.
type Charged<'a> = (TrackId, &'a DelayCost, u32);

impl Ranking<'_> {
    /// One for each code region that matters, whoever did it.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        let mut code_regions = BTreeMap::<CodeRegion, Vec<Charged>>::new();
        for (&(code_region, track), cost) in &self.delays.costs {
            code_regions.entry(self.graph.activities.place(code_region)).or_default().push((
                track,
                cost,
                code_region,
            ));
        }
        let total = |costs: &[Charged]| costs.iter().map(|it| it.1.total).sum::<f64>();
        let mut code_regions: Vec<_> = code_regions
            .into_values()
            .filter(|it| total(it) >= self.threshold.duration as f64 / 25.0)
            .filter(|it| self.is_at_fault(it[0].2))
            .collect();
        code_regions.sort_by(|a, b| total(b).total_cmp(&total(a)));
        let (mut found, mut misses) = (Vec::new(), 0);
        for mut costs in code_regions.into_iter().take(MAX_REPLAYS) {
            misses += usize::from(!self.try_accusing(&mut costs, false, &mut found)?);
            if misses == MAX_MISSES {
                break;
            }
        }
        if found.is_empty()
            && let Some(mut costs) = self.odd_thread()
        {
            self.try_accusing(&mut costs, true, &mut found)?;
        }
        Ok(found)
    }

    fn is_at_fault(&self, code_region: u32) -> bool {
        let activities = &self.graph.activities;
        activities.code_regions[code_region as usize] != CodeRegion::Idle
            && !matches!(
                self.graph.roles.get(code_region as usize),
                Some(Role::Init | Role::Finalize | Role::Blocked)
            )
            && !(self.is_crowded && activities.waits[code_region as usize])
    }

    /// All the costs of a thread that has three times those of any other.
    fn odd_thread(&self) -> Option<Vec<Charged<'_>>> {
        let all = self
            .delays
            .costs
            .iter()
            .map(|(&(code_region, track), cost)| (track, cost, code_region));
        let (all, mut sums) =
            (all.filter(|it| self.is_at_fault(it.2)), vec![0.0; self.graph.lines.len()]);
        all.clone().for_each(|it| sums[it.0.index()] += it.1.total);
        let (odd, most) = sums.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
        let rivals = sums.iter().filter(|sum| 3.0 * **sum > *most).count();
        (rivals == 1).then(|| all.filter(|it| it.0.index() == odd).collect())
    }

    /// Adds a finding if it matters, and returns whether it does.
    fn try_accusing(
        &self,
        costs: &mut [Charged],
        is_spread: bool,
        found: &mut Vec<Finding>,
    ) -> Result<bool> {
        costs.sort_by(|a, b| b.1.total.total_cmp(&a.1.total).then((a.0, a.2).cmp(&(b.0, b.2))));
        let finding = self.accuse(costs, is_spread)?;
        let matters = self.threshold.matters(finding.wasted_ns, finding.gain_ns);
        found.extend(matters.then_some(finding));
        Ok(matters)
    }

    /// `costs` are the greatest first. They are of one place, or with `is_spread` of one thread.
    fn accuse(&self, costs: &[Charged], is_spread: bool) -> Result<Finding> {
        let (Self { trace, graph, .. }, (track, worst, code_region)) = (self, costs[0]);
        let sum = |of: fn(&DelayCost) -> f64| costs.iter().map(|it| of(it.1)).sum::<f64>();
        let (wasted, downstream, wrong_order) =
            (sum(|it| it.total), sum(|it| it.downstream), sum(|it| it.wrong_order));
        let mut kinds = BTreeMap::<Reason, f64>::new();
        costs
            .iter()
            .flat_map(|it| &it.1.kinds)
            .for_each(|(kind, cost)| *kinds.entry(*kind).or_default() += cost);
        let in_receives = kinds.get(&Reason::LateSender).copied().unwrap_or(f64::INFINITY);
        let weight = |it: &(Reason, f64)| super::graph::weight(it.0) * it.1;
        let kind = kinds
            .into_iter()
            .max_by(|a, b| weight(a).total_cmp(&weight(b)))
            .map_or(Reason::Join, |it| it.0);

        let shares: Vec<f32> = graph
            .activities
            .nodes
            .iter()
            .map(|it| {
                f32::from(
                    graph.activities.place(it.code_region) == graph.activities.place(code_region),
                )
            })
            .collect();
        let spent = |line: &super::graph::Line| {
            // With no branch, which could not be predicted.
            let steps = line.steps.nodes.iter().zip(line.steps.times.windows(2));
            steps.fold((0, 0u64), |(time, calls), (node, it)| {
                let is_own = u64::from(shares[*node as usize] > 0.0);
                (time + is_own * (it[1] - it[0]), calls + is_own)
            })
        };
        let spent: Vec<(u64, u64)> = graph.lines.par_iter().map(spent).collect();
        let mut peers: Vec<u64> = spent.iter().map(|it| it.0).filter(|time| *time > 0).collect();
        peers.sort_unstable();
        let (own, usual) = (
            spent[track.index()],
            peers.get(peers.len().saturating_sub(1) / 2).copied().unwrap_or(0),
        );
        let is_above = |time: u64| time as f64 > 1.1 * usual as f64;
        let above = peers.iter().filter(|it| is_above(**it)).count();
        // Only the last to come is ever charged, so where several are slow all are brought down.
        let predicted = graph.replay(|line| {
            if kind == Reason::Lock && !is_spread {
                return Saving::by_node(&graph.lines[line].steps, &shares, 1.0);
            } else if above > 1 && !is_spread {
                let excess = 1.0 - (usual as f64 / spent[line].0.max(1) as f64).min(1.0);
                return Saving::by_node(&graph.lines[line].steps, &shares, excess);
            }
            let own = costs.iter().filter(|it| it.0.index() == line);
            Saving::of_cuts(own.flat_map(|it| &it.1.cuts).copied().collect())
        });

        let code = graph.activities.code(trace, code_region)?;
        let is_task = trace.task_totals()?.iter().any(|(kind, _)| kind.label.0 == code_region);
        let held = self.idle.iter().filter(|it| it.culprit.as_ref() == Some(&code));
        let frees_many = held.fold(0i128, |vote, it| {
            vote + if it.ended_by.is_some() { 1 } else { -1 } * i128::from(it.idle_ns)
        }) > 0;
        let [name, mut does, mut advice] = super::wording::wording(kind, is_task, frees_many);
        let mut why = "because of";
        if graph.activities.waits[code_region as usize] {
            (does, why) = ("holds others up", "by staying on, after its own wait is over, in");
            advice = "That time goes to moving data, or the thread had no core. Run no more threads than cores, and then send less or overlap it";
        }
        let who = name_of(trace, track)?;
        let mut message = match is_task && kind != Reason::Lock {
            true => format!("A task of {}, on {who}, {does}.", code.phrase()),
            false => {
                format!("{}{} {does} {why} {}.", who[..1].to_uppercase(), &who[1..], code.phrase())
            }
        };
        let (mut advice, mut patterns) = (format!("{advice}."), Vec::new());
        let (longest, all) =
            worst.cuts.iter().fold((0f32, 0f32), |(most, sum), it| (most.max(it.1), sum + it.1));
        if is_spread {
            patterns.push("odd-process");
            message += &format!(" It is slower than its peers in {} places in all.", costs.len());
            advice = "Give it less to do, or check whether its core is shared or slower.".into();
        } else if own.1 >= 5 && longest > 0.7 * all && worst.total > wasted / 2.0 {
            patterns.push("odd-iteration");
            message += &format!(
                " One of its {} calls, which ends at {}, is {} too long.",
                own.1,
                time(worst.worst.2),
                time(longest as u64)
            );
        } else if is_above(own.0) && !is_task {
            patterns.extend(
                ["load-imbalance"]
                    .into_iter()
                    .chain((above == 1 && peers.len() > 2).then_some("odd-process")),
            );
            let others = if above > 1 {
                format!(", and {} of {} are above that", above, peers.len())
            } else {
                String::new()
            };
            message += &format!(
                " It spends {} there, where the usual is {}{others}.",
                time(own.0),
                time(usual)
            );
        } else if worst.total < wasted / 2.0 && kind != Reason::Lock {
            let threads = BTreeSet::from_iter(costs.iter().map(|it| it.0)).len();
            message += &format!(" {threads} threads take turns at this.");
        }
        message += &format!(" Others wait {} for it", time(wasted as u64));
        if downstream > wasted / 10.0 {
            message += &format!(", {} of that through someone else", time(downstream as u64));
        }
        message.push('.');
        if wrong_order > in_receives / 2.0 {
            patterns.push("wrong-order");
            advice +=
                " Other messages are there meanwhile, so take them as they come, with MPI_Waitany.";
        }

        let chain = self.chain(track, &code, worst)?;
        Ok(Finding {
            variable: None,
            kind: name,
            wasted_ns: wasted as u64,
            gain_ns: (graph.end - graph.start).saturating_sub(predicted),
            culprit: Culprit { process: process_of(trace, track)?, code },
            start_ns: chain.iter().map(|it| it.start_ns).min().unwrap_or(0),
            end_ns: chain.iter().map(|it| it.end_ns).max().unwrap_or(0),
            message,
            advice,
            patterns,
            chain,
        })
    }

    fn chain(&self, thread: TrackId, code: &Code, cost: &DelayCost) -> Result<Vec<ChainLink>> {
        let (Self { trace, graph, .. }, (_, place, end_ns)) = (self, cost.worst);
        let delay = graph.step_at(
            weftline_model::Point { track: thread, time: end_ns.saturating_sub(1) },
            &mut 0,
        );
        let (process, region) = (process_of(trace, thread)?, code.region.clone());
        let mut chain = vec![ChainLink {
            process,
            thread,
            region,
            start_ns: delay.map_or(end_ns, |it| it.1),
            end_ns,
        }];
        for place in self.delays.chain(graph, place) {
            let (thread, state) = (TrackId(graph.order[place].0), graph.order[place].1 as usize);
            let line = &graph.lines[thread.index()];
            let is_idle = graph.activities.code_regions
                [line.wait_states[state].code_region as usize]
                == CodeRegion::Idle;
            let region = if is_idle {
                "idle".into()
            } else {
                graph.activities.code(trace, line.wait_states[state].code_region)?.region
            };
            let (start_ns, end_ns) = (line.wait_states[state].begin, line.ready(state));
            chain.push(ChainLink {
                process: process_of(trace, thread)?,
                thread,
                region,
                start_ns,
                end_ns,
            });
        }
        Ok(chain)
    }
}
