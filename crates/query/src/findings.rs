//! What `explain` finds, with the critical path and predictions.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use weftline_analysis::{Explainer, Explanation, Filter, Verdict};
use weftline_model::Time;

use super::Subject;
use crate::error::{Result, bad};
use crate::greatest::Greatest;

/// A page asks about a trace of up to this many events as it opens.
pub const QUICK_EVENTS: u64 = 3_000_000;
/// The graph of more would not fit in a few GiB.
pub const MAX_EVENTS: u64 = 100_000_000;
const MAX_LEGS: usize = 10_000;
const MAX_REGIONS: usize = 6;
/// Predictions are for 0 to this many tenths of a region's time.
const TENTHS: u32 = 15;

type Times = (Option<Time>, Option<Time>);
type Explained = Arc<(Explainer, Explanation)>;

/// The range that was explained last.
#[derive(Default)]
pub struct Cache(Mutex<Option<(Times, Explained)>>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub start: Option<Time>,
    pub end: Option<Time>,
    /// Only for `what-if`.
    pub region: Option<String>,
}

replies! {
    pub struct Findings {
        duration: u64,
        /// Whether the trace shows that there is nothing worth fixing.
        healthy: bool,
        /// Why it cannot show that.
        unknowns: Vec<String>,
        findings: Vec<Finding>,
        caveats: Vec<String>,
        /// The critical path's longest stretches, in order.
        path: Vec<Stretch>,
        /// How many it has in all.
        legs: usize,
        /// The culprits, and then the functions and regions with the most of the critical path.
        pub regions: Vec<String>,
    }

    pub struct Finding {
        message: String,
        advice: String,
        gain: u64,
        /// Whether that is only the most that a fix can gain.
        bound: bool,
        /// What to ask `what-if` about: its function if that was seen, and otherwise its region.
        region: String,
        start: Time,
        end: Time,
        /// A delay, and then the waits that it caused, each by the one before.
        chain: Vec<Stretch>,
    }

    pub struct Stretch {
        track: u32,
        start: Time,
        end: Time,
    }
}

/// How many events a range has, were they spread evenly.
pub fn events_in(subject: &Subject, start: Option<Time>, end: Option<Time>) -> u64 {
    let run = subject.trace.run();
    let length = end.unwrap_or(run.duration).min(run.duration).saturating_sub(start.unwrap_or(0));
    (u128::from(run.events) * u128::from(length) / u128::from(run.duration.max(1))) as u64
}

/// Refuses a range whose graph of waits would be too large.
pub(crate) fn refuse_too_many(
    subject: &Subject,
    start: Option<Time>,
    end: Option<Time>,
) -> Result<()> {
    if events_in(subject, start, end) > MAX_EVENTS {
        return Err(bad(format!("that range has over {MAX_EVENTS} events; choose a shorter one")));
    }
    Ok(())
}

fn explained(subject: &Subject, &Parameters { start, end, .. }: &Parameters) -> Result<Explained> {
    if subject.trace.run().profile {
        return Err(bad("causes need a timeline; record without --profile"));
    }
    refuse_too_many(subject, start, end)?;
    let mut cache = subject.explained.0.lock().unwrap_or_else(PoisonError::into_inner);
    let found = match cache.take().filter(|it| it.0 == (start, end)) {
        Some((_, found)) => found,
        None => {
            Arc::new(Explainer::of(&subject.trace, &Filter { start, end, ..Filter::default() })?)
        }
    };
    *cache = Some(((start, end), found.clone()));
    Ok(found)
}

fn subject_of(finding: &weftline_analysis::Finding) -> &String {
    let culprit = &finding.culprit;
    if culprit.function_was_seen { &culprit.function } else { &culprit.code.region }
}

pub fn answer(subject: &Subject, parameters: Parameters) -> Result<Findings> {
    let (explainer, explanation) = &*explained(subject, &parameters)?;
    let (mut longest, mut legs) = (Greatest::new(MAX_LEGS), 0);
    explainer.each_leg(&subject.trace, |leg| {
        legs += 1;
        let (track, start, end) = (leg.track.0, leg.start, leg.end);
        longest.offer((end - start, start, track), Stretch { track, start, end });
    })?;
    let mut path = longest.items;
    path.sort_by_key(|it| (it.start, it.end));

    let mut regions = Vec::new();
    let (culprits, critical) =
        (explanation.findings.iter().map(subject_of), &explanation.critical_path);
    let critical = critical.functions.iter().take(MAX_REGIONS / 2).chain(&critical.regions);
    for name in culprits.chain(critical.map(|it| &it.name)) {
        if regions.len() < MAX_REGIONS
            && !regions.contains(name)
            && explainer.knows(&subject.trace, name)?
        {
            regions.push(name.clone());
        }
    }
    let finding = |it: &weftline_analysis::Finding| Finding {
        message: it.message.clone(),
        advice: it.advice.clone(),
        gain: it.gain_ns,
        bound: it.gain_is_bound,
        region: subject_of(it).clone(),
        start: it.start_ns,
        end: it.end_ns,
        chain: Vec::from_iter(it.chain.iter().map(|link| Stretch {
            track: link.thread.0,
            start: link.start_ns,
            end: link.end_ns,
        })),
    };
    Ok(Findings {
        duration: explanation.duration_ns,
        healthy: explanation.assessment.verdict == Verdict::Healthy,
        unknowns: explanation.assessment.unknowns.clone(),
        findings: explanation.findings.iter().map(finding).collect(),
        caveats: explanation.caveats.clone(),
        path,
        legs,
        regions,
    })
}

/// The range's length, had the region taken each number of tenths of its time.
pub fn what_if(subject: &Subject, parameters: Parameters) -> Result<Vec<u64>> {
    let (explainer, _) = &*explained(subject, &parameters)?;
    let region = parameters.region.unwrap_or_default();
    if !explainer.knows(&subject.trace, &region)? {
        return Err(bad(format!("no region is named {region:?} there")));
    }
    let change = |tenths| [(region.clone(), f64::from(tenths) / 10.0)];
    Ok(explainer.what_ifs(&subject.trace, &Vec::from_iter((0..=TENTHS).map(change)))?)
}
