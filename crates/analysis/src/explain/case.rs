//! Weighs a group of delays, lets the fixes diagnose it, and writes the finding.

use weftline_model::{Point, Reason, TrackId};
use weftline_store::Result;

use super::activities::{Code, CodeRegion};
use super::column::Column;
use super::delays::{DelayCost, Delays};
use super::episodes::{Charged, Spreading, Waiter};
use super::evidence::Weights;
use super::findings::{ChainLink, Culprit, Finding};
use super::fixes::{self, Diagnosis};
use super::functions::{FunctionId, Functions};
use super::groups::{self, Family, Group};
use super::saving::Meter;
use super::{Context, name_of, process_of, wording};
use crate::units::time;

/// Only this many of the costliest groups are replayed.
const MAX_REPLAYS: usize = 8;
/// So many samples would show a function, if one had more to do.
const MANY_SAMPLES: u64 = 20;
/// A sample may hold its thread up for this long.
const INTERRUPT: u64 = 50_000;
/// Work that is split may fit the caches better, so a bound lets each piece take this share less time.
const QUICKER: f64 = 0.1;

/// Times in the culprit's function, or in its code region where no function was seen.
#[derive(Default)]
pub struct Times {
    /// The late threads', during the episodes.
    pub late: f64,
    /// That of those who waited, during the episodes.
    pub peers: f64,
    /// Each track's, over the whole run.
    pub tracks: Vec<f64>,
    /// Whether other threads run the function's caller too, as a pool's workers do with its jobs.
    pub is_job: bool,
    /// Whether many samples show that threads never run the function at once.
    pub is_solitary: bool,
}

pub struct Case<'a> {
    pub context: &'a Context<'a>,
    pub group: &'a Group<'a>,
    pub replay: Spreading<'a>,
    /// The gain of spreading the work evenly.
    pub spread: u64,
    pub times: Times,
    pub code: Code,
    /// Such as `rank 3`.
    pub who: String,
    /// The function or the region, for a sentence.
    pub what: String,
    /// The thread that lost most, if one waited.
    pub waiter: Option<TrackId>,
    pub is_task: bool,
}

impl Case<'_> {
    /// The gain of a replay that has this length. The cores must still do all the work.
    pub fn gain(&self, length: u64) -> u64 {
        self.context.graph.gain(length).min(self.context.most_gain())
    }

    /// Whether the late threads have this work to themselves while they are late.
    pub fn is_alone(&self) -> bool {
        self.times.peers < 0.05 * self.times.late
    }

    /// Whether the same work is done at other times too, beside others.
    pub fn is_shared(&self) -> bool {
        let Times { late, tracks, .. } = &self.times;
        let others = tracks.iter().sum::<f64>() - tracks[self.group.track().index()];
        // Taking a sample makes its thread late, so among brief episodes every sample has one of its own.
        let lengths = self.group.episodes.each().map(|(_, it)| it.until - it.from);
        let (count, all) = lengths.fold((0, 0), |sums, it| (sums.0 + 1, sums.1 + it));
        let beside =
            if all < count * INTERRUPT { others } else { tracks.iter().sum::<f64>() - late };
        !self.times.is_solitary && others.min(beside) > 0.1 * late
    }

    /// The share of the cost that the costliest episode has.
    pub fn worst_share(&self) -> f64 {
        let costs = self.group.episodes.each().map(|it| f64::from(it.1.cost));
        costs.fold(0.0, f64::max) / self.group.cost
    }

    /// Such as `Others wait 2 s for it.`
    pub fn waiting(&self) -> String {
        let sum = |of: fn(&DelayCost) -> f64| {
            self.group.charges.iter().map(|it| of(it.cost)).sum::<f64>()
        };
        let (all, downstream) = (self.group.cost, sum(|it| it.downstream));
        let (wasted, passed) = (time(all as u64), time(downstream as u64));
        match self.waiter {
            None if self.context.width.present < 2.0 => {
                format!("That leaves {wasted} of other cores' time unused.")
            }
            None => format!("That leaves {wasted} of other threads' time unused."),
            _ if downstream > all / 10.0 && downstream < 0.9 * all => {
                format!("Others wait {wasted} for it, {passed} of that through someone else.")
            }
            _ => format!("Others wait {wasted} for it."),
        }
    }

    /// Whether workers have like shares of the work, and a master that has none waits for their messages.
    fn only_a_master_waits(&self) -> bool {
        let (Self { group, times, .. }, Some(master)) = (self, self.waiter) else { return false };
        let most = times.tracks[group.track().index()];
        let waits = self.replay.waiters.iter().flatten().filter(|it| it.track == master);
        group.reason == Reason::LateSender
            && times.tracks[master.index()] < 0.05 * most
            && times.tracks.iter().filter(|it| **it > 0.5 * most).count() > 1
            && waits.map(|it| f64::from(it.time)).sum::<f64>() > 0.8 * group.cost
            && group.episodes.overlap()
    }

    /// Whether a program with one thread at work has no more to share than its loading may take.
    fn is_loading(&self) -> bool {
        self.context.width.is_assumed
            && self.context.graph.is_alone()
            && self.waiter.is_none()
            && self.spread < super::spare::LOADING / 2
    }

    /// Whether the threads were late because they had no processor, and not because they had more to do.
    fn is_noise(&self) -> bool {
        let (Self { group, context, .. }, Some(waiter)) = (self, self.waiter) else { return false };
        let life = |track: TrackId| context.graph.lines[track.index()].likely_time();
        // Where a virtual machine's processor is taken away, its thread neither runs nor is ready to.
        let lost = |track: TrackId| {
            let counts = self.replay.tracks[track.index()].processor_time;
            let share = context.graph.lines[track.index()].share();
            counts.map_or(0.0, |it| it.ready_ns as f64 * share + life(track).unknown_ns as f64)
        };
        let late = (0..).map(TrackId).zip(&group.episodes.0).filter(|it| !it.1.is_empty());
        let preempted: f64 = late.map(|it| lost(it.0)).sum();
        let longest = |waiters: &[Waiter]| waiters.iter().map(|it| it.time).fold(0.0, f32::max);
        let episodes =
            self.replay.waiters.iter().flat_map(|it| it.chunk_by(|a, b| a.episode == b.episode));
        let waited: f64 = episodes.map(|it| f64::from(longest(it))).sum();
        // Only a thread that has more to do over the whole run is then late for a reason.
        let busy = |track: TrackId| match group.named.seen {
            Some(_) => self.times.tracks[track.index()],
            None => (life(track).work_ns + life(track).sleep_ns + life(track).io_ns) as f64,
        };
        let more = busy(group.track()) - busy(waiter);
        let excess = waited.min(group.cost);
        let (Weights { samples, sampled, .. }, own) = (&group.late, busy(group.track()));
        let has_no_more = match group.named.seen {
            _ if group.family == Family::Transfer => true,
            _ if group.compares() => more < 0.25 * excess,
            // The thread that waited has other work, so one that has the same is sought.
            Some(_) => {
                let mut tracks = (0..self.times.tracks.len() as u32).map(TrackId);
                group.family == Family::Work
                    && tracks.any(|it| it != group.track() && 1.1 * busy(it) > own)
            }
            None => *samples >= MANY_SAMPLES && group.peers.sampled > 0.9 * sampled,
        };
        preempted > 0.5 * excess && has_no_more
    }
}

fn is_solitary(context: &Context, function: FunctionId, functions: &mut Functions) -> Result<bool> {
    let mut all = Column::default();
    for (track, evidence) in context.evidence.iter().enumerate() {
        for sample in &evidence.samples {
            let is_in = functions.path(sample.stack)?.iter().any(|it| it.function == function);
            all.extend(is_in.then_some((sample.time, sample.weight as u64, track)));
        }
    }
    all.sort_unstable();
    let together = all.windows(2).filter(|it| it[0].2 != it[1].2 && it[1].0 - it[0].0 < it[1].1);
    Ok(all.len() as u64 >= MANY_SAMPLES && together.count() < all.len() / 20)
}

fn times(context: &Context, group: &Group, functions: &mut Functions) -> Result<Option<Times>> {
    let Some(seen) = group.named.seen else { return Ok(None) };
    let others = group.named.others.iter().map(|it| (it.0, None));
    let all = Vec::from_iter([seen].into_iter().chain(others));
    let time_in = |functions: &mut Functions, weights: &Weights| functions.time_in(&all, weights);
    let (mut tracks, mut in_caller) = (Vec::new(), 0.0);
    for (track, evidence) in (0..).map(TrackId).zip(context.evidence) {
        let mut whole = Weights::default();
        evidence.weigh(0, u64::MAX, |_| true, &mut whole);
        tracks.push(time_in(functions, &whole)?);
        if let Some(caller) = seen.1.filter(|_| track != group.track()) {
            in_caller += functions.time_in(&[(caller, None)], &whole)?;
        }
    }
    let (late, peers) = (time_in(functions, &group.late)?, time_in(functions, &group.peers)?);
    let directs = seen.1.map(|caller| functions.directs(caller)).transpose()?;
    Ok(Some(Times {
        late,
        peers,
        tracks,
        is_solitary: !group.compares() && is_solitary(context, seen.0, functions)?,
        is_job: in_caller > 0.05 * late && directs == Some(false),
    }))
}

/// With no function, the times are those in the costliest place. Where the late thread is in all sorts
/// of places, they are those in all.
fn times_in_place(context: &Context, group: &Group) -> Times {
    let (graph, activities) = (context.graph, &context.graph.activities);
    let place = activities.place(group.charges[0].code_region);
    let own = group.charges.iter().filter(|it| activities.place(it.code_region) == place);
    let shares = match own.map(|it| it.cost.total).sum::<f64>() > group.cost / 2.0 {
        true => activities.shares(|it| activities.place(it) == place),
        false => group.shares.clone(),
    };
    let meters =
        Vec::from_iter(graph.lines.iter().map(|line| Meter::new(&line.steps, &shares[..])));
    let (mut times, mut hints) = (Times::default(), vec![0; meters.len()]);
    for (track, episode) in group.episodes.each() {
        let mut during = |track: TrackId| {
            let (meter, hint) = (&meters[track.index()], &mut hints[track.index()]);
            -meter.until(episode.from, hint) + meter.until(episode.until, hint)
        };
        times.late += during(track);
        times.peers += episode.waiter.map_or(0.0, during);
    }
    Times { tracks: meters.iter().map(|it| it.total).collect(), ..times }
}

/// One for each cause whose fix would gain enough.
pub fn findings(
    context: &Context,
    delays: &Delays,
    functions: &mut Functions,
) -> Result<Vec<Finding>> {
    let (mut found, groups) = (Vec::new(), groups::gather(context, delays, functions)?);
    // The pattern for I/O has all of it, and not only what others waited for.
    for group in groups.iter().filter(|it| it.family != Family::Io).take(MAX_REPLAYS) {
        found.extend(finding(context, delays, group, functions)?);
    }
    Ok(found)
}

fn finding(
    context: &Context,
    delays: &Delays,
    group: &Group,
    functions: &mut Functions,
) -> Result<Option<Finding>> {
    let (Context { trace, graph, iterations, .. }, top) = (context, group.charges[0]);
    let mut by_iteration = vec![0; iterations.lengths_ns.len()];
    let waiters = group.episodes.waiters(graph, |time, wait| {
        iterations.holding(time).into_iter().for_each(|it| by_iteration[it] += wait)
    });
    let replay = Spreading {
        graph,
        tracks: trace.tracks()?,
        episodes: &group.episodes,
        waiters: &waiters,
        shares: &group.shares,
        width: context.width.threads,
    };
    let times = times(context, group, functions)?.unwrap_or_else(|| times_in_place(context, group));
    let spare: f64 = group.charges.iter().map(|it| it.cost.spare_gain).sum();
    let own = group.episodes.0[top.track.index()].iter().filter(|it| it.waiter.is_some());
    let code = graph.activities.code(trace, top.code_region)?;
    let case = Case {
        spread: graph.gain(replay.spread()).max(spare as u64).min(context.most_gain()),
        who: name_of(trace, top.track)?,
        what: context.phrase(&group.named, top.code_region)?,
        waiter: own.max_by(|a, b| a.direct.total_cmp(&b.direct)).and_then(|it| it.waiter),
        is_task: trace.task_totals()?.iter().any(|(kind, _)| kind.label.0 == top.code_region),
        context,
        group,
        replay,
        times,
        code,
    };
    if case.is_noise() || case.only_a_master_waits() || case.is_loading() {
        return Ok(None);
    }
    let Diagnosis { cause, reason, gain, is_bound, message, mut advice, mut patterns } =
        fixes::diagnose(&case)?;
    if gain < context.threshold.least_gain() {
        return Ok(None);
    }
    let is_assumed = spare > 0.0 && context.width.is_assumed;
    let quicker =
        if is_assumed { QUICKER * gain as f64 / (context.width.threads - 1.0) } else { 0.0 };
    let wrong_order: f64 = group.charges.iter().map(|it| it.cost.wrong_order).sum();
    if wrong_order > group.cost_of(&[Reason::LateSender]) / 2.0 {
        patterns.push("wrong-order");
        if cause == "ordering" {
            advice +=
                " Other messages are there meanwhile, so take them as they come, with MPI_Waitany.";
        }
    }
    let has_reason = |it: &&Charged| it.cost.kinds.iter().any(|kind| kind.0 == reason);
    let top = *group.charges.iter().find(has_reason).unwrap_or(&top);
    let code = graph.activities.code(trace, top.code_region)?;
    let chain = chain(context, delays, top, &code)?;
    let notable = group.own_charges().filter(|it| it.cost.total > group.cost / 50.0);
    let regions = notable.map(|it| Ok(graph.activities.code(trace, it.code_region)?.region));
    Ok(Some(Finding {
        kind: wording::kind(reason, case.is_task.then_some(cause)),
        cause,
        wasted_ns: group.cost as u64,
        gain_ns: (gain + quicker as u64).min(context.threshold.duration),
        gain_is_bound: is_bound || is_assumed,
        culprit: Culprit::named(process_of(trace, top.track)?, code, &group.named),
        start_ns: chain.iter().map(|it| it.start_ns).min().unwrap_or(0),
        end_ns: chain.iter().map(|it| it.end_ns).max().unwrap_or(0),
        first_iteration: None,
        waits: by_iteration,
        compares: group.compares(),
        regions: regions.collect::<Result<_>>()?,
        variable: None,
        message,
        advice,
        patterns,
        chain,
    }))
}

fn chain(context: &Context, delays: &Delays, top: Charged, code: &Code) -> Result<Vec<ChainLink>> {
    let (Context { trace, graph, .. }, (cost, place, end_ns)) = (context, top.cost.worst);
    let link = |thread: TrackId, region: String, start_ns, end_ns| {
        Result::Ok(ChainLink {
            process: process_of(trace, thread)?,
            thread,
            region,
            start_ns,
            end_ns,
        })
    };
    if cost == 0.0 {
        let worst = top.cost.delays.iter().max_by(|a, b| a.cost.total_cmp(&b.cost));
        return worst
            .map(|it| link(top.track, code.region.clone(), it.from, it.until))
            .into_iter()
            .collect();
    }
    let delay = graph.step_at(Point { track: top.track, time: end_ns.saturating_sub(1) }, &mut 0);
    let mut chain =
        vec![link(top.track, code.region.clone(), delay.map_or(end_ns, |it| it.1), end_ns)?];
    for place in delays.chain(graph, place) {
        let (thread, state) = (TrackId(graph.order[place].0), graph.order[place].1 as usize);
        let line = &graph.lines[thread.index()];
        let own = line.wait_states[state];
        let region = match graph.activities.code_regions[own.code_region as usize] {
            CodeRegion::Idle => "idle".into(),
            _ => graph.activities.code(trace, own.code_region)?.region,
        };
        chain.push(link(thread, region, own.begin, line.ready(state))?);
    }
    Ok(chain)
}
