//! What a tuner tells its user, and the next run.

use super::Tuner;
use crate::search::champion::Champion;
use crate::search::duel::Occasion;
use crate::search::ledger::Net;
use crate::search::memory::Memory;

/// A run hands on what it has not spent, up to this share of its time and so many trials.
const SAVED: (f64, f64) = (0.04, 1.0);

/// Where a search or a controller has got to.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The values in use.
    pub values: Vec<f64>,
    /// Their objective, if it is known.
    pub objective: Option<f64>,
    /// That of the program's own values.
    pub baseline: Option<f64>,
    /// Whether the search has ended, and no new one has begun.
    pub settled: bool,
    /// Whether it began from a [`Memory`].
    pub remembered: bool,
    /// How many searches have begun.
    pub searches: u32,
    /// How many measurements they have taken.
    pub evaluations: u64,
    /// The name of the one in use, which is never `auto`.
    pub strategy: &'static str,
    /// `None` unless all objectives were positive.
    pub net: Option<Net>,
}

impl Tuner {
    /// Where it has got to.
    pub fn outcome(&self) -> Outcome {
        let objective = |cost: f64| cost.is_finite().then(|| self.signed(cost));
        let (Champion { values, cost, .. }, speed_up) =
            (&self.champion, self.champion.speed_up().0);
        let own = match (self.has_ratios, self.settings.maximise) {
            (false, _) => self.own_cost,
            (true, false) => cost * speed_up,
            (true, true) => cost / speed_up,
        };
        Outcome {
            values: values.clone(),
            objective: objective(*cost),
            baseline: objective(own),
            settled: self.is_settled(),
            remembered: self.memory.is_some(),
            searches: self.searches,
            evaluations: self.evaluations,
            strategy: self.settings.strategy.name(),
            net: (self.has_ratios && cost.is_finite()).then(|| self.ledger.report(self.baseline())),
        }
    }

    /// What the next run should know, and what this one began with. `None` if there is nothing new.
    pub fn memory(&self) -> Option<(Memory, Option<&Memory>)> {
        let Outcome { values, objective, baseline, settled, net, .. } = self.outcome();
        let is_news = self.searches > 0 || (settled && self.memory.as_ref()?.values != values);
        let saved =
            |net: Net| self.advance() + (SAVED.0 * net.spent).min(SAVED.1 * self.trial_time());
        let balance =
            net.map(|net| self.ledger.balance(self.baseline(), self.share()).min(saved(net)));
        let mut memory = Memory {
            settled: true,
            values,
            objective: objective?,
            baseline,
            balance,
            ..Memory::default()
        };
        let mut trials = Vec::from_iter(self.checks.runner_up.clone());
        if let Some(exploration) = &self.exploration {
            (memory.settled, memory.seed) = (false, exploration.seed);
            trials = exploration.measured(&exploration.told);
        } else if let Some(duel) = self.duel.as_ref().filter(|it| it.occasion == Occasion::Final) {
            // The next run holds that duel anyway.
            (memory.values, memory.objective) =
                (duel.challenger.clone(), self.signed(duel.expected));
        }
        memory.trials = trials.into_iter().map(|it| (it.0, self.signed(it.1))).collect();
        (is_news && memory.objective.is_finite()).then_some((memory, self.memory.as_ref()))
    }
}
