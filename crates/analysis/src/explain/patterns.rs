//! Losses that are no one's delay: overheads, and too few cores.

use std::collections::BTreeMap;

use weftline_model::{CounterId, HostId, Point, Time, TrackId};
use weftline_store::{Result, TaskTotals, Trace};

use super::activities::{Code, code_of};
use super::findings::{Culprit, Finding, Yardstick};
use super::graph::{Graph, Kind};
use super::idle::IdleRegion;
use super::steps::count_near;
use super::tasks::TaskFacts;
use super::{name_of, process_of};
use crate::units::{count, time};

/// A pattern needs this many tasks or messages.
const MANY: u64 = 500;
const TINY_TASK: u64 = 10_000;
/// Messages that follow within this time could have gone together.
const BURST: u64 = 100_000;

pub fn is_tiny(tasks: &TaskTotals) -> bool {
    tasks.count >= MANY && tasks.executing / tasks.count < TINY_TASK
}

/// For each track, its small messages: when, to whom, and how long the call took.
#[derive(Default)]
pub struct SmallSends(Vec<Vec<(Time, TrackId, u32)>>);

impl SmallSends {
    pub const MOST_BYTES: u64 = 1024;

    #[inline]
    pub fn add(&mut self, from: Point, to: TrackId, length: u64) {
        self.0.resize_with(self.0.len().max(from.track.index() + 1), Vec::new);
        self.0[from.track.index()].push((from.time, to, length.min(BURST) as u32));
    }
}

pub struct Patterns<'a> {
    pub trace: &'a Trace,
    pub graph: &'a Graph,
    pub yardstick: Yardstick,
    pub found: Vec<Finding>,
}

impl Patterns<'_> {
    /// The loss is shared by `threads`, which makes its gain.
    pub fn add(
        &mut self,
        kind: &'static str,
        (wasted_ns, threads): (u64, u64),
        culprit: Culprit,
        [message, advice]: [String; 2],
    ) {
        let gain_ns = (wasted_ns / threads.max(1)).min(self.yardstick.duration);
        if self.yardstick.matters(wasted_ns, gain_ns) {
            let (start_ns, end_ns) = (self.graph.start, self.graph.end);
            self.found.push(Finding {
                kind,
                wasted_ns,
                gain_ns,
                message,
                advice,
                culprit,
                start_ns,
                end_ns,
                ..Finding::default()
            });
        }
    }

    /// Those that follow one to the same peer, with nothing received between.
    pub fn small_messages(&mut self, sends: SmallSends) -> Result<()> {
        // By deed: how many, their time, and the time of each sender.
        let mut bursts = BTreeMap::<u32, (u64, BTreeMap<TrackId, u64>)>::new();
        for (track, mut sends) in (0..).map(TrackId).zip(sends.0) {
            let (line, mut hint, mut stop) = (&self.graph.lines[track.index()], 0, 0);
            sends.sort_unstable();
            for pair in sends
                .windows(2)
                .filter(|it| it[0].1 == it[1].1 && it[1].0 - it[0].0 < BURST && line.counts)
            {
                stop = count_near(&line.stops, stop, |it| it.end <= pair[0].0);
                let mut between =
                    (stop..line.stops.len()).take_while(|&it| line.stops[it].end <= pair[1].0);
                if between.all(|it| line.latest(it).kind == Kind::LateReceiver)
                    && let Some((deed, ..)) =
                        self.graph.step_at(Point { track, time: pair[1].0 }, &mut hint)
                {
                    let (count, senders) = bursts.entry(deed).or_default();
                    *count += 1;
                    *senders.entry(track).or_default() += u64::from(pair[1].2);
                }
            }
        }
        for (deed, (number, senders)) in bursts.into_iter().filter(|it| it.1.0 >= MANY) {
            let Some((&track, _)) = senders.iter().max_by_key(|it| it.1) else { continue };
            let (code, sending) =
                (self.graph.activities.code(self.trace, deed)?, senders.values().sum::<u64>());
            let message = format!(
                "{} messages of at most 1 KiB from {} directly follow another to the same peer. Sending them takes {}, and receiving about as long.",
                count(number),
                code.phrase(),
                time(sending)
            );
            let advice = "Pack those for one peer into one message, or describe them with a derived datatype.".into();
            let culprit = Culprit { process: process_of(self.trace, track)?, code };
            self.add(
                "small-messages",
                (2 * sending, 2 * senders.len() as u64),
                culprit,
                [message, advice],
            );
        }
        Ok(())
    }

    pub fn tasks(&mut self, tasks: &TaskFacts, idle: &[IdleRegion]) -> Result<()> {
        let workers = self.graph.lines.iter().filter(|line| line.works).count() as u64;
        let (totals, before) = (self.trace.task_totals()?.unwrap_or_default(), self.found.len());
        for (&label, &overhead) in &tasks.overheads {
            let own = totals.iter().filter(|((_, other), _)| *other == label);
            let Some(((process, _), most)) = own.max_by_key(|it| it.1.count) else { continue };
            let (code, mean) = (code_of(self.trace, label)?, most.executing / most.count.max(1));
            let message = format!(
                "{} tasks of {} run for only {} each, and threads spend {} getting from one to the next.",
                count(most.count),
                code.phrase(),
                time(mean),
                time(overhead)
            );
            let advice = "Give each task more work, 100 µs or so: raise the grain size, or stop spawning below a cut-off.".into();
            let culprit =
                Culprit { process: self.trace.processes()?[process.index()].number, code };
            self.add("tiny-tasks", (overhead, workers), culprit, [message, advice]);
        }
        let unrun = || idle.iter().filter(|it| it.kind == "unscheduled");
        if let Some(worst) = unrun().next().filter(|_| self.found.len() == before) {
            let lost = unrun().fold(0u64, |sum, it| sum.saturating_add(it.idle_ns));
            let message = format!(
                "Workers ran no task for {} while tasks were eligible. The longest stretch begins at {}.",
                time(lost),
                time(worst.start_ns)
            );
            let advice = "There is enough parallelism. Look for tasks that are tied to a busy thread, and for workers that are blocked or have no core.".into();
            let culprit = Culprit {
                process: worst.process,
                code: Code { region: "the scheduler".into(), ..Code::default() },
            };
            self.add("unscheduled-tasks", (lost, 2 * workers), culprit, [message, advice]);
            if let Some(finding) = self.found.get_mut(before) {
                (finding.start_ns, finding.end_ns) = (worst.start_ns, worst.end_ns);
            }
        }
        Ok(())
    }

    /// A thread that sleeps looks as busy as one that computes. So threads that outnumber their
    /// cores are a finding only if they are bound to one, or counters show the cores to be full.
    ///
    /// Returns whether they outnumber them.
    pub fn cores(&mut self, notes: &mut Vec<String>) -> Result<bool> {
        let (trace, length) = (self.trace, (self.graph.end - self.graph.start).max(1));
        let mut sets = BTreeMap::<(HostId, &[(u32, u32)]), (TrackId, u64, u64)>::new();
        for ((id, track), line) in (0..).map(TrackId).zip(trace.tracks()?).zip(&self.graph.lines) {
            if line.counts && !track.cpus.is_empty() {
                let profile = trace.profile(id, self.graph.start..=self.graph.end)?;
                let waits = profile
                    .regions
                    .iter()
                    .filter(|it| trace.regions().is_ok_and(|all| all[it.0.index()].waits));
                let (waiting, spans) = (
                    waits.map(|it| it.1.exclusive).sum::<u64>(),
                    profile.regions.values().map(|it| it.exclusive).sum(),
                );
                let awake = if track.kind == weftline_model::TrackKind::Worker {
                    spans
                } else {
                    line.steps.end() - line.steps.start()
                };
                let set = sets
                    .entry((trace.processes()?[track.process.index()].host, &track.cpus))
                    .or_insert((id, 0, 0));
                // Helper threads that record nothing mostly sleep.
                let busy = if profile.events > 0 { awake.saturating_sub(waiting) } else { 0 };
                *set = (set.0, set.1 + u64::from(busy > length / 10), set.2.saturating_add(busy));
            }
        }
        let mut is_crowded = false;
        for ((host, cpus), (track, threads, busy)) in sets {
            let cores: u64 =
                cpus.iter().map(|(first, last)| u64::from(last.saturating_sub(*first)) + 1).sum();
            if threads <= cores || (busy as f64) < 1.2 * cores as f64 * length as f64 {
                continue;
            }
            is_crowded = true;
            let mut used = 0.0;
            for (id, counter) in (0..).map(CounterId).zip(trace.counters()?) {
                if counter.name == "CPU use"
                    && trace.processes()?[counter.process.index()].host == host
                {
                    used += trace.counter_statistics(id, self.graph.start..=self.graph.end)?.mean();
                }
            }
            let (kind, room) = match cores {
                1 => ("bad-binding", format!("are all bound to processor {}", cpus[0].0)),
                _ => ("oversubscription", format!("share {cores} processors")),
            };
            let message =
                format!("{threads} busy threads, among them {}, {room}.", name_of(trace, track)?);
            if cores > 1 && used < 0.85 * cores as f64 {
                notes.extend((used == 0.0).then(|| format!("{message} If they compute, they slow one another down; `run --counters` tells.")));
                continue;
            }
            let advice = "Run no more threads than cores, or widen the binding: see mpiexec's --bind-to, srun's --cpus-per-task and OMP_PLACES.".into();
            let culprit = Culprit { process: process_of(trace, track)?, code: Code::default() };
            self.add(kind, (busy - cores * length, threads), culprit, [message, advice]);
        }
        Ok(is_crowded)
    }
}
