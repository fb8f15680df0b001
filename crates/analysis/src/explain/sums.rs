//! Adds up what a run's windows show.

use std::collections::BTreeMap;
use std::ops::Range;

use weftline_model::Time;
use weftline_store::{Result, Trace};

use super::efficiency::Useful;
use super::findings::Threshold;
use super::graph::Graph;
use super::iterations::Loops;
use super::path::PathSums;
use super::recurring::Recurring;
use super::verdict::Accounts;
use super::{Explanation, IdleRegion, JoinRow, Parallelism, coverage, shares, wording};
use crate::units::{count, time};

#[derive(Default)]
pub struct Sums {
    pub findings: Recurring,
    pub accounts: Accounts,
    pub useful: Useful,
    pub loops: Loops,
    pub path: PathSums,
    /// By class.
    waits: BTreeMap<String, u64>,
    /// The length without starting and stopping the runtime.
    pub duration: u64,
    /// Messages with one end,
    pub unmatched: u64,
    /// and those that may be matched wrongly.
    pub ambiguous: u64,
    /// Effects that come before their causes.
    backwards: u64,
    /// For how long threads waited for a processor that was free of ours.
    pub disturbed: u64,
    /// Further caveats.
    pub notes: Vec<String>,
    // A run with tasks has one window.
    pub tasks: Option<Parallelism>,
    pub joins: Vec<JoinRow>,
    pub idle_regions: Vec<IdleRegion>,
}

impl Sums {
    pub fn add_waits(&mut self, graph: &Graph) {
        let mut waits = BTreeMap::<_, u64>::new();
        for (track, line) in graph.lines.iter().enumerate() {
            (0..line.wait_states.len()).for_each(|state| {
                *waits.entry(line.latest(state).kind).or_default() += graph.loss(track, state)
            });
        }
        for (kind, time) in waits {
            *self.waits.entry(wording::class(kind).to_owned()).or_default() += time;
        }
        self.backwards += graph.backwards;
    }

    fn caveats(&self, trace: &Trace) -> Vec<String> {
        let run = trace.run();
        let doubts = [
            (
                self.unmatched,
                "messages have only one end, so the waits for them have no cause here.",
            ),
            (
                self.ambiguous,
                "messages may be matched wrongly, since threads raced on their channel.",
            ),
            (
                self.backwards,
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
        for note in &self.notes {
            caveats.extend((!caveats.contains(note)).then(|| note.clone()));
        }
        caveats.extend((self.disturbed > self.duration / 10).then(|| {
            format!("Threads waited {} for a processor. If other jobs were running, findings and gains are uncertain.", time(self.disturbed))
        }));
        caveats
    }

    /// Once all windows of this part are added.
    pub fn finish(self, trace: &Trace, part: Range<Time>) -> Result<Explanation> {
        let (whole, caveats) = (part.end - part.start, self.caveats(trace));
        let duration = if self.duration > 0 { self.duration } else { whole };
        let iterations = self.loops.longest();
        let threshold = Threshold { duration, whole, is_of_window: false };
        let findings = self.findings.finish(threshold, &iterations);
        Ok(Explanation {
            assessment: self.accounts.assess(trace, &part, !findings.is_empty())?,
            duration_ns: whole,
            command_ns: coverage::command_time(trace, &part),
            start_up_ns: whole - duration,
            efficiency: self.useful.efficiency(duration),
            iterations,
            findings,
            waits: shares(self.waits),
            critical_path: self.path.finish(),
            tasks: self.tasks,
            joins: self.joins,
            idle_regions: self.idle_regions,
            caveats,
        })
    }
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
