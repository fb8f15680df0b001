//! Says whether a run with no findings is healthy, or only hides its waits from the trace.
//!
//! A thread's life is made of running, waiting for a processor and being blocked. The scheduler counts
//! the first two. Blocked time that no recorded wait explains is time that we cannot account for.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;
use weftline_model::{Reason, Role, Time, Track, TrackId};
use weftline_store::{Result, Trace};

use super::coverage::{Setup, uncovered_time};
use super::graph::{Graph, Line};
use super::name_of;
use crate::units::{count, time};
use crate::{Stuck, ThreadTime};

/// A healthy run has at most this share of its threads' time unaccounted for, and no fix would gain more.
pub(super) const TOLERANCE: f64 = 0.05;
/// A run whose threads wait for this share of their time is not called healthy.
const MUCH_WAITING: f64 = 0.15;

/// What `explain` concludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Something is worth fixing.
    Findings,
    /// The run ended, its threads' time is accounted for, and no fix would gain much.
    Healthy,
    /// The trace cannot tell.
    Unknown,
}

/// A verdict, and its grounds.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// The conclusion.
    pub verdict: Verdict,
    /// Why the trace cannot show the run to be healthy, as sentences. There may be some beside findings.
    pub unknowns: Vec<String>,
    /// The least share of the threads' time in which they ran, were ready to, or were in a recorded
    /// wait. `None` if the trace has no processor times.
    pub accounted_share: Option<f64>,
    /// Where the threads' time went.
    pub time: ThreadTime,
}

/// What the windows so far say of the threads' time.
#[derive(Default)]
pub struct Accounts {
    threads: BTreeMap<TrackId, Account>,
    setup: Setup,
    /// What all delays cost each thread, if spare threads were counted.
    unused: Option<f64>,
    presence: Presence,
    /// Whether a device was busy nearly all the time.
    pub is_device_bound: bool,
}

/// One thread's. Its times leave out starting and stopping MPI, and its joins.
#[derive(Clone, Copy, Default)]
struct Account {
    length: u64,
    /// Its recorded waits.
    waiting: u64,
    /// All of its time,
    time: ThreadTime,
    /// and that of its whole life.
    life: ThreadTime,
    /// Whether it does more than stand by in any window.
    is_active: bool,
}

impl Accounts {
    pub fn add(
        &mut self,
        trace: &Trace,
        graph: &Graph,
        setup: Setup,
        unused: Option<f64>,
    ) -> Result<()> {
        let lines = graph.lines.par_iter().enumerate();
        let mut threads: Vec<_> = (lines
            .filter(|(_, line)| line.counts && !line.steps.nodes.is_empty()))
        .map(|(id, line)| (TrackId(id as u32), line, Account::of(graph, line)))
        .collect();
        for (id, line, (account, _)) in &threads {
            let (own, track) = (self.threads.entry(*id).or_default(), &trace.tracks()?[id.index()]);
            let is_whole = graph.part.start <= track.start && track.end <= graph.part.end;
            *own = Account {
                length: own.length + account.length,
                waiting: own.waiting + account.waiting,
                time: if is_whole { line.life } else { own.time.plus(line.time) },
                life: line.life,
                is_active: own.is_active || account.is_active,
            };
        }
        // Where all threads only stand by, it is for something outside the trace.
        if threads.iter().any(|it| !it.1.is_helper) {
            threads.retain(|it| !it.1.is_helper);
        }
        self.presence.add(
            graph,
            threads.iter().map(|(_, line, (_, joins))| (*line, &joins[..])),
            &setup,
        );
        self.setup.stretches.extend(setup.stretches);
        self.setup.lateness = self.setup.lateness.max(setup.lateness);
        self.unused = unused.map(|it| it + self.unused.unwrap_or(0.0)).or(self.unused);
        Ok(())
    }

    pub fn assess(
        self,
        trace: &Trace,
        part: &Range<Time>,
        has_findings: bool,
    ) -> Result<Assessment> {
        let (tracks, mpi) = (trace.tracks()?, &self.setup);
        let thread =
            |(&id, &Account { length, waiting, time, life, is_active }): (&TrackId, &Account)| {
                let (track, unaccounted) = (&tracks[id.index()], life.unknown_ns.min(length));
                Thread { id, track, length, time, unaccounted, waiting, is_active }
            };
        let mut threads = Vec::from_iter(self.threads.iter().map(thread));
        let unused = self.unused.map(|it| it / (part.end - part.start) as f64);
        let mut unknowns = gaps_in_the_recording(trace)?;
        let is_measured = threads.iter().any(|it| it.track.processor_time.is_some());
        let unaccounted = share(&threads, |it| it.unaccounted);
        if trace.tracks()?.is_empty() || (threads.is_empty() && trace.run().source.is_none()) {
            unknowns.push("No thread was recorded there.".into());
        } else if !is_measured {
            unknowns.push(
                "The trace has no processor times, so a wait that it does not record looks like work."
                    .into(),
            );
        } else if unaccounted > TOLERANCE {
            unknowns.extend(unaccounted_time(trace, &threads, unaccounted, part)?);
        }
        unknowns.extend(uncovered_time(trace, part, mpi)?.filter(|_| !threads.is_empty()));
        if unknowns.is_empty() && trace.run().command_ns.is_none() {
            unknowns.push("The trace does not say how long the command took.".into());
        }
        let time = threads.iter().fold(ThreadTime::default(), |sum, it| sum.plus(it.time));
        if threads.iter().any(|it| it.is_active) {
            threads.retain(|it| it.is_active);
        }
        if !has_findings && is_measured {
            unknowns
                .extend(unexplained_waiting(unused.unwrap_or(share(&threads, |it| it.waiting))));
            unknowns.extend(time_off_work(&threads));
            unknowns.extend(self.presence.serial_time(part, &threads, mpi, unused.is_some()));
        }
        if self.is_device_bound {
            unknowns = gaps_in_the_recording(trace)?;
        }
        let verdict = match (has_findings, unknowns.is_empty()) {
            (true, _) => Verdict::Findings,
            (false, true) => Verdict::Healthy,
            (false, false) => Verdict::Unknown,
        };
        Ok(Assessment {
            time,
            verdict,
            unknowns,
            accounted_share: is_measured.then_some(1.0 - unaccounted),
        })
    }
}

/// One thread in the part that is explained, with the times of its [`Account`].
struct Thread<'a> {
    id: TrackId,
    track: &'a Track,
    length: u64,
    time: ThreadTime,
    /// The most that it can have been blocked for no recorded reason.
    unaccounted: u64,
    waiting: u64,
    is_active: bool,
}

impl Account {
    /// With the waits in which it only stood by for threads that work in its stead.
    fn of(graph: &Graph, line: &Line) -> (Self, Vec<(Time, Time)>) {
        let (mut length, mut waiting, activities) = (0, 0, &graph.activities);
        for (&node, times) in line.steps.nodes.iter().zip(line.steps.times.windows(2)) {
            let role = graph.roles.get(activities.code_region(node) as usize);
            if !matches!(role, Some(Role::Init | Role::Finalize)) {
                length += times[1] - times[0];
                waiting += u64::from(activities.is_waiting(node)) * (times[1] - times[0]);
            }
        }
        let joins = line.wait_states.iter().enumerate().filter(|(place, state)| {
            !line.works
                && line.latest(*place).kind == Reason::Join
                && activities.waits[state.code_region as usize]
        });
        let joins: Vec<_> = joins.map(|(_, state)| (state.begin, state.end)).collect();
        let joining: u64 = joins.iter().map(|(begin, end)| end - begin).sum();
        let (length, waiting) = (length.saturating_sub(joining), waiting.saturating_sub(joining));
        (
            Self { length, waiting, time: line.time, life: line.life, is_active: !line.is_helper },
            joins,
        )
    }
}

fn share(threads: &[Thread], part: impl Fn(&Thread) -> u64) -> f64 {
    let sum = |of: &dyn Fn(&Thread) -> u64| threads.iter().map(|it| of(it) as f64).sum::<f64>();
    sum(&part) / sum(&|it| it.length).max(1.0)
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// What is missing from the trace, or passes for work in it although the thread runs.
fn gaps_in_the_recording(trace: &Trace) -> Result<Vec<String>> {
    let (run, mut found) = (trace.run(), Vec::new());
    let stuck = Stuck::of(trace)?;
    if !stuck.cycles.is_empty() {
        found.push("The run was in a deadlock when its recording ended.".into());
    } else if !stuck.waits.is_empty() || trace.processes()?.iter().any(|it| !it.complete) {
        found.push(
            "The run did not come to its end: it hung, crashed, was stopped, or still runs.".into(),
        );
    } else if !run.complete && run.dropped_events == 0 {
        found.push("A part of the run is missing from the trace.".into());
    }
    if run.dropped_events > 0 {
        found.push(format!(
            "{} events were dropped, and may have been waits.",
            count(run.dropped_events)
        ));
    }
    let warns = |words| run.warnings.iter().any(|warning| warning.contains(words));
    let others = [
        (warns("GPU"), "GPU work was not recorded."),
        (warns(" is statically linked"), "A runtime that is linked statically was not recorded."),
        (!run.scopes.is_empty(), "A scope chose what was recorded."),
        (run.places.as_ref().is_some_and(|it| !it.tells_waits), "The runtime tells of no waits."),
    ];
    let others = others.into_iter().filter(|it| it.0).map(|it| it.1);
    let reasons: Vec<_> = run.unseen_waits.iter().map(String::as_str).chain(others).collect();
    found.extend(
        (!reasons.is_empty()).then(|| reasons.join(" ") + " So a wait may look like work."),
    );
    Ok(found)
}

fn unaccounted_time(
    trace: &Trace,
    threads: &[Thread],
    share: f64,
    part: &Range<Time>,
) -> Result<Option<String>> {
    let Some(worst) = threads.iter().max_by_key(|it| it.unaccounted) else { return Ok(None) };
    let who = name_of(trace, worst.id)?;
    if worst.track.processor_time.is_none() {
        let share = percent(share);
        return Ok(Some(format!(
            "{share} of the threads' time is not accounted for, since the processor time of {who} is not known."
        )));
    }
    // Processor time is known only for a thread's whole life.
    let is_part = part.start > worst.track.start || part.end < worst.track.end;
    let bound = if is_part { "up to " } else { "" };
    Ok(Some(format!(
        "For {bound}{} of their time its threads were blocked in something that is not recorded, such as a \
         page fault or a system call made without the C library. The longest was {who}, for {bound}{}.",
        percent(share),
        time(worst.unaccounted)
    )))
}

fn time_off_work(threads: &[Thread]) -> Option<String> {
    let (io, sleep) = (share(threads, |it| it.time.io_ns), share(threads, |it| it.time.sleep_ns));
    (io + sleep > TOLERANCE).then(|| {
        format!(
            "Its threads spend {} of their time on I/O and {} asleep, and the trace does not show whether they had to.",
            percent(io),
            percent(sleep)
        )
    })
}

fn unexplained_waiting(waiting: f64) -> Option<String> {
    (waiting >= MUCH_WAITING).then(|| {
        format!(
            "Its threads wait for {} of their time, and no single cause was found.",
            percent(waiting)
        )
    })
}

/// For how long how many threads were there.
#[derive(Default)]
struct Presence {
    empty: u64,
    alone: u64,
    most: i64,
}

impl Presence {
    /// Each thread comes with its joins.
    fn add<'a>(
        &mut self,
        graph: &Graph,
        threads: impl Iterator<Item = (&'a Line, &'a [(Time, Time)])>,
        setup: &Setup,
    ) {
        // When the number of threads at work changes, or that of the worlds that start or stop.
        let mut changes = vec![(graph.end, 0i64, 0i64)];
        for (line, joins) in threads {
            changes.extend([(line.steps.start(), 1, 0), (line.steps.end(), -1, 0)]);
            changes.extend(joins.iter().flat_map(|&(begin, end)| [(begin, -1, 0), (end, 1, 0)]));
        }
        changes
            .extend(setup.stretches.iter().flat_map(|&(begin, end)| [(begin, 0, 1), (end, 0, -1)]));
        changes.sort_unstable();
        let (mut now, mut present, mut setting_up) = (graph.start, 0, 0);
        for (moment, threads, worlds) in changes {
            let passed = moment.min(graph.end).saturating_sub(now);
            if setting_up <= 0 {
                self.empty += if present <= 0 { passed } else { 0 };
                self.alone += if present == 1 { passed } else { 0 };
            }
            (now, present, setting_up) = (now + passed, present + threads, setting_up + worlds);
            self.most = self.most.max(present);
        }
    }

    /// Nobody waits while a thread works before the others are made or after they end, so only `spare` finds that.
    fn serial_time(
        &self,
        part: &Range<Time>,
        threads: &[Thread],
        setup: &Setup,
        finds_spare: bool,
    ) -> Option<String> {
        let first = threads.iter().min_by_key(|it| it.track.start)?;
        let is_from_the_start = setup.stretches.is_empty() && part.start == 0;
        let earlier =
            first.track.processor_time.filter(|_| is_from_the_start).map_or(0, |it| it.earlier_ns);
        let (empty, most) = (self.empty, self.most.max(threads.len().min(2) as i64));
        let whole =
            ((part.end - part.start).saturating_sub(setup.length()) + earlier).max(1) as f64;
        // Amdahl's law gives the most that sharing the work out could gain.
        let alone = earlier + if finds_spare { 0 } else { self.alone };
        let gain = alone as f64 * (1.0 - 1.0 / most as f64);
        if empty as f64 > TOLERANCE * whole {
            Some(format!("For {} of the run no recorded thread was at work.", time(empty)))
        } else {
            (gain > TOLERANCE * whole).then(|| {
            let before = match earlier as f64 > TOLERANCE * whole {
                true => format!(", {} of it before the first event", time(earlier)),
                false => String::new(),
            };
            format!("One thread worked alone for {}{before}, and the trace does not show whether it had to.", time(alone))
        })
        }
    }
}
