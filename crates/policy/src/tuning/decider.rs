//! A session's state: its controller, the other ranks, the history and the trace.
//!
//! A panic in the history or the trace changes no decision, so that the ranks stay in step. One in the
//! search comes on all ranks alike.

use weftline_mpi::Reduced;
use weftline_recorder::{contained, unseen};

use super::controller::{Controller, Known};
use super::history::{self, Row};
use super::journal::Journal;
use super::{Goal, Plan, Ranks};
use crate::global::Global;
use crate::report;
use crate::search::{Change, Outcome, TrialId};

pub struct Decider {
    plan: Plan,
    controller: Controller,
    journal: Journal,
    council: Option<Council>,
    /// Whether there is more to say than the trace and the history have.
    is_behind: bool,
}

/// Feeds the same objectives to the same controller on every rank.
struct Council {
    view: &'static Global,
    /// How many rounds have been heeded, which is also the id that trials get.
    round: u64,
    trial_id: TrialId,
    values: Vec<f64>,
    /// The objective's unit, while this rank's is on its way.
    offered: Option<&'static str>,
}

fn row(plan: &Plan, outcome: &Outcome) -> Row {
    let knobs = plan.knobs.iter().zip(&outcome.values);
    Row {
        name: plan.name.clone(),
        context: plan.context.clone(),
        settled: outcome.settled,
        objective: outcome.objective.unwrap_or_default(),
        baseline: outcome.baseline,
        knobs: knobs.map(|(knob, &value)| (knob.name.clone(), knob.text(value))).collect(),
    }
}

/// What the history has. One that cannot be read is dropped from the plan, and so left alone.
fn recall(plan: &mut Plan) -> Option<Known> {
    let path = plan.history.take()?;
    let rows = history::read(&path).inspect_err(|flaw| {
        let path = path.display();
        report(&format!(
            "The tuning history {path} {flaw}. Tuning starts from the program's own values."
        ));
    });
    let rows = rows.ok()?;
    // The program may change its folder.
    plan.history = std::path::absolute(path).ok();
    let knobs = plan.knobs.iter().map(|knob| (knob.name.clone(), String::new())).collect();
    let wanted =
        Row { name: plan.name.clone(), context: plan.context.clone(), knobs, ..Row::default() };
    Known::of(rows.iter().find(|row| row.is_like(&wanted))?, &plan.knobs)
}

fn refuse(plan: &Plan, reason: &str) {
    report(&format!(
        "The tuning of \"{}\" keeps the program's own values: {reason}.",
        plan.title()
    ));
}

impl Decider {
    /// `None`, with a message, if the plan is at fault.
    pub fn new(mut plan: Plan) -> Option<Self> {
        let (mut known, knobs) = (contained(|| recall(&mut plan)).flatten(), plan.knobs.len());
        let view = (plan.ranks != Ranks::Alone).then(|| {
            let mut numbers = Known::to_numbers(known.as_ref(), knobs);
            let view = Global::open(1, &mut numbers);
            known = Known::from_numbers(&numbers);
            plan.history.take_if(|_| !view.leads());
            view
        });
        let controller =
            plan.flaw.take().map_or_else(|| Controller::new(&mut plan, known.as_ref()), Err);
        let mut controller = controller.inspect_err(|flaw| refuse(&plan, flaw)).ok()?;
        let council = view.map(|view| {
            let mut values = vec![0.0; knobs];
            Council { view, round: 0, trial_id: controller.ask(&mut values), values, offered: None }
        });
        let mut journal = Journal::new(&plan);
        journal.is_remembered = known.is_some();
        journal.reached(&plan, &controller.outcome());
        Some(Self { plan, controller, journal, council, is_behind: false })
    }

    pub fn is_settled(&self) -> bool {
        self.controller.is_settled()
    }

    pub fn ask(&mut self, values: &mut [f64]) -> TrialId {
        let trial_id = match &self.council {
            None => self.controller.ask(values),
            Some(council) => {
                values.copy_from_slice(&council.values);
                TrialId(council.round)
            }
        };
        self.journal.chose(values);
        trial_id
    }

    /// False if the objective is NaN, on any rank.
    pub fn tell(&mut self, trial_id: TrialId, objective: f64, unit: &'static str) -> bool {
        let Some(council) = &mut self.council else { return self.heed(trial_id, objective, unit) };
        let mut reduced = [Reduced::default()];
        let Some(unit) = council.offered else {
            if trial_id.0 == council.round {
                council.view.exchange(Some(&[objective]), &mut reduced);
                council.offered = Some(unit);
            }
            return true;
        };
        while council.view.exchange(None, &mut reduced) == council.round {
            if self.plan.ranks != Ranks::Lockstep || council.view.is_closed() {
                return true;
            }
            std::thread::yield_now();
        }
        (council.round, council.offered) = (council.round + 1, None);
        let worst = if self.plan.goal == Goal::Most { reduced[0].min } else { reduced[0].max };
        let trial_id = council.trial_id;
        let is_sound = self.heed(trial_id, worst, unit);
        self.council.iter_mut().for_each(|it| it.trial_id = self.controller.ask(&mut it.values));
        is_sound
    }

    fn heed(&mut self, trial_id: TrialId, objective: f64, unit: &str) -> bool {
        if objective.is_nan() {
            return false;
        }
        self.is_behind |= !self.controller.is_settled();
        let change = self.controller.tell(trial_id, objective);
        if change == Change::None {
            return true;
        }
        let measured = if let Change::Measured(median) = change { median } else { objective };
        let is_first = self.journal.measured(&self.plan, measured, unit);
        if change == Change::Settled {
            self.close();
        } else if is_first || change == Change::Restarted {
            self.journal.reached(&self.plan, &self.controller.outcome());
        }
        true
    }

    /// Records and saves where it has got to.
    pub fn close(&mut self) {
        if !std::mem::take(&mut self.is_behind) {
            return;
        }
        let outcome = self.controller.outcome();
        self.journal.reached(&self.plan, &outcome);
        if let (Some(path), Some(_)) = (&self.plan.history, outcome.objective)
            && let Some(Err(flaw)) =
                contained(|| unseen(|| history::save(path, row(&self.plan, &outcome))))
        {
            report(&format!("The tuning history {} {flaw}.", path.display()));
            self.plan.history = None;
        }
    }

    /// Returns the program's own values.
    pub fn give_up(mut self, reason: &str) -> Vec<f64> {
        refuse(&self.plan, reason);
        let values: Vec<f64> = self.plan.knobs.iter().map(|knob| knob.start).collect();
        self.journal.chose(&values);
        let reached = self.controller.outcome();
        let outcome = Outcome { values, objective: reached.baseline, settled: false, ..reached };
        self.journal.reached(&self.plan, &outcome);
        outcome.values
    }
}
