//! A session's state: its controller, the other ranks, the history and the trace.
//!
//! A panic in the history or the trace changes no decision, so that the ranks stay in step. One in the
//! search comes on all ranks alike.

use weftline_mpi::Reduced;
use weftline_recorder::{contained, unseen};

use super::controller::Controller;
use super::journal::Journal;
use super::{Goal, Plan, Ranks, history, recall};
use crate::global::Global;
use crate::report;
use crate::search::{Change, Effort, Outcome, TrialId};

pub struct Decider {
    plan: Plan,
    controller: Controller,
    journal: Journal,
    council: Option<Council>,
    /// How many measurements have been recorded.
    recorded: u64,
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
    /// How many trials have had these values, and how many had the last.
    trials: (u32, u32),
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
        let mut rows = contained(|| recall::rows(&mut plan)).flatten().unwrap_or_default();
        let knobs = plan.knobs.len();
        let view = (plan.ranks != Ranks::Alone).then(|| {
            let view = Global::open(2);
            rows = history::parse(&view.share(history::text(&rows).into())).unwrap_or_default();
            plan.history.take_if(|_| !view.leads());
            view
        });
        let memories = rows.iter().filter_map(|row| recall::memory(&plan, row)).collect();
        let controller = plan.flaw.take().map_or_else(|| Controller::new(&mut plan, memories), Err);
        let mut controller = controller.inspect_err(|flaw| refuse(&plan, flaw)).ok()?;
        let council = view.map(|view| {
            let mut values = vec![0.0; knobs];
            Council {
                view,
                round: 0,
                trial_id: controller.ask(&mut values),
                values,
                offered: None,
                trials: (0, 1),
            }
        });
        let journal = Journal::new(&plan);
        journal.reached(&plan, &controller.outcome());
        Some(Self { plan, controller, journal, council, recorded: 0 })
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

    pub fn to_beat(&self, trial_id: TrialId) -> Option<f64> {
        self.council.is_none().then(|| self.controller.to_beat(trial_id))?
    }

    /// False if the objective is NaN, on any rank.
    pub fn tell(
        &mut self,
        trial_id: TrialId,
        objective: f64,
        unit: &'static str,
        effort: Option<Effort>,
    ) -> bool {
        let Some(council) = &mut self.council else {
            return self.heed(trial_id, objective, unit, effort);
        };
        let mut reduced = [Reduced::default(); 2];
        council.trials.0 += 1;
        let Some(unit) = council.offered else {
            if trial_id.0 == council.round {
                // The values stay until the round has ended, which takes about as many trials as the last did.
                let time = effort.map_or(0.0, |it| it.time * f64::from(council.trials.1));
                council.view.exchange(Some(&[objective, time]), &mut reduced);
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
        council.trials = (0, council.trials.0);
        let worst = if self.plan.goal == Goal::Most { reduced[0].min } else { reduced[0].max };
        let trial_id = council.trial_id;
        let effort = (reduced[1].min > 0.0).then(|| self.plan.goal.effort(worst, reduced[1].max));
        let is_sound = self.heed(trial_id, worst, unit, effort);
        self.council.iter_mut().for_each(|it| it.trial_id = self.controller.ask(&mut it.values));
        is_sound
    }

    fn heed(
        &mut self,
        trial_id: TrialId,
        objective: f64,
        unit: &str,
        effort: Option<Effort>,
    ) -> bool {
        if objective.is_nan() {
            return false;
        }
        self.journal.is_timed = effort.is_some();
        let change = self.controller.tell(trial_id, objective, effort);
        if change == Change::None {
            return true;
        }
        let measured = if let Change::Measured(median) = change { median } else { objective };
        self.journal.measured(&self.plan, measured, unit);
        self.recorded += 1;
        if change == Change::Settled {
            self.close();
        } else if self.recorded.is_power_of_two() || change == Change::Restarted {
            self.journal.reached(&self.plan, &self.controller.outcome());
        }
        true
    }

    /// Records and saves where it has got to.
    pub fn close(&mut self) {
        self.journal.reached(&self.plan, &self.controller.outcome());
        let Some(path) = &self.plan.history else { return };
        let save = || {
            let (memory, began) = self.controller.memory()?;
            let began = began.map(|it| recall::knobs(&self.plan, &it.values)).unwrap_or_default();
            history::save(path, recall::row(&self.plan, &memory), &began).err()
        };
        if let Some(flaw) = contained(|| unseen(save)).flatten() {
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
