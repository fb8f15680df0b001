//! Decides which trials the run can afford.

use super::Tuner;
use crate::search::champion::Champion;
use crate::search::ledger::Baseline;
use crate::search::risk::Risk;
use crate::search::trial_log::Setting;

/// The share of the run that trials may lose, beyond what tuning has gained.
const SHARE: f64 = 0.01;
/// They may also lose as much as so many of them: where the objective is a time, and where it is not.
const ADVANCE: (f64, f64) = (0.1, 3.0);
/// A team is left untried if it may take this many times as long, and so lose these nanoseconds.
const RECKLESS: (f64, f64) = (4.0, 20e6);

impl Tuner {
    /// Values that fail waste their trial, which then has to be done again.
    pub(super) fn pace(&self, cost: f64) -> f64 {
        match (cost.is_finite(), self.settings.maximise) {
            (false, _) if self.champion.cost.is_finite() => 2.0 * self.pace(self.champion.cost),
            (_, true) => -cost.recip(),
            (_, false) => cost,
        }
    }

    pub(super) fn baseline(&self) -> Baseline {
        let Champion { cost, costs, noise, .. } = &self.champion;
        let speed_up = self.champion.speed_up();
        let pace = self.pace(*cost) * speed_up.0;
        let error = (noise / (costs.len().max(1) as f64).sqrt()).hypot(speed_up.1 / speed_up.0);
        Baseline { pace: (pace, pace * error), speed_up }
    }

    pub(super) fn share(&self) -> f64 {
        self.settings.share.unwrap_or(SHARE)
    }

    /// Whether one trial of values far from the known ones may lose much time.
    pub(super) fn is_cautious(&self) -> bool {
        self.is_timed && !self.settings.stops_losers
    }

    pub(super) fn advance(&self) -> f64 {
        self.trial_time() * if self.is_timed { ADVANCE.0 } else { ADVANCE.1 }
    }

    /// With the program's own values.
    pub(super) fn trial_time(&self) -> f64 {
        self.ledger.usual_work * self.baseline().pace.0
    }

    /// The slowest pace that the next trial may have. None may if even the champion's is too slow.
    pub(super) fn affordable_pace(&self) -> f64 {
        let baseline = self.baseline();
        let most = if self.settings.stops_losers { 2.0 } else { f64::INFINITY };
        let work = self.ledger.usual_work.min(most);
        // What heavy noise alone may have made of the trials so far is no debt.
        let noise = 2.0
            * self.champion.excess_noise()
            * self.trial_time()
            * (self.evaluations as f64).sqrt();
        match self.ledger.balance(baseline, self.share()) + noise {
            balance @ 0.0.. => baseline.pace.0 + balance / work,
            // In debt, only what is known to gain is tried.
            _ => baseline.pace.0 * (1.0 - 3.0 * self.champion.noise.clamp(0.01, 0.1)),
        }
    }

    /// The first awaited setting that the budget allows.
    pub(super) fn next_candidate(&mut self) -> Option<Setting> {
        loop {
            let exploration = self.exploration.as_ref().filter(|it| it.result.is_none())?;
            let (limit, mut notes) = (self.affordable_pace(), exploration.log.notes());
            let risk = Risk {
                own: self.baseline().pace.0,
                noise: self.champion.excess_noise(),
                pace: &|cost| self.pace(cost),
                threads: self.settings.threads,
                is_cautious: self.is_cautious(),
            };
            let next = notes
                .next_awaited(|notes, it| !self.has_ratios || risk.feared_pace(notes, it) <= limit);
            if next.is_some() {
                return next;
            }
            let reckless = notes.next_awaited(|notes, it| {
                risk.fewer_threads(notes, &notes.tried[it]) > RECKLESS.0
                    && risk.feared_pace(notes, it) - risk.own > RECKLESS.1
            })?;
            drop(notes);
            self.exploration.as_mut()?.tell(reckless, f64::INFINITY);
        }
    }
}
