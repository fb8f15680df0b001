//! Counts what tuning has gained and lost, against the program's own values throughout.
//!
//! A *pace* is the time for one unit of work. Where the objective is not a time, each trial counts as
//! one unit, and its objective as that unit's time.

/// What a trial did, and how long that took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// In the units that its objective is for.
    pub work: f64,
    /// With what changing the values cost.
    pub time: f64,
}

/// What tuning has gained, with the trials of all other values included.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Net {
    /// It is negative for a loss.
    pub gained: f64,
    /// Twice its standard error.
    pub uncertainty: f64,
    /// The time of all trials.
    pub spent: f64,
}

/// What is known of the program's own values. Each figure has its standard error.
#[derive(Clone, Copy)]
pub struct Baseline {
    pub pace: (f64, f64),
    /// How many times as fast as them the champion is.
    pub speed_up: (f64, f64),
}

#[derive(Default)]
pub struct Ledger {
    /// What may be lost from the start, or is owed from earlier runs.
    pub carried: f64,
    /// The work of the champion's last trial.
    pub usual_work: f64,
    booked: Net,
    /// The champion's time and the others' efforts, since the baseline was last applied.
    reign: f64,
    others: Effort,
    /// The best paces of the program's own values and of all other champions, and the time of the latter.
    best_own: Option<f64>,
    best_tuned: Option<f64>,
    tuned: f64,
}

fn keep_least(least: &mut Option<f64>, pace: f64) {
    *least = Some(least.map_or(pace, |it| it.min(pace)));
}

impl Ledger {
    /// `pace` is what was measured in it.
    pub fn add_champion(&mut self, effort: Effort, pace: f64, is_own: bool) {
        keep_least(if is_own { &mut self.best_own } else { &mut self.best_tuned }, pace);
        self.tuned += if is_own { 0.0 } else { effort.time };
        let measured = effort.time.min(effort.work * pace);
        self.booked.gained -= effort.time - measured;
        self.booked.spent += effort.time;
        (self.reign, self.usual_work) = (self.reign + measured, effort.work);
    }

    pub fn add_other(&mut self, effort: Effort) {
        self.booked.spent += effort.time;
        self.others =
            Effort { work: self.others.work + effort.work, time: self.others.time + effort.time };
    }

    /// One with the program's own values gains and loses nothing, but for changing to them.
    pub fn add_own(&mut self, effort: Effort, pace: f64) {
        keep_least(&mut self.best_own, pace);
        self.booked.gained -= (effort.time - effort.work * pace).max(0.0);
        self.booked.spent += effort.time;
    }

    pub fn net(&self, Baseline { pace, speed_up }: Baseline) -> Net {
        let Self { booked, reign, others, .. } = *self;
        if others.work == 0.0 && reign == 0.0 {
            return booked;
        }
        // Both errors come from the same few trials, so they do not cancel.
        Net {
            gained: booked.gained + reign * (speed_up.0 - 1.0) + others.work * pace.0 - others.time,
            uncertainty: booked.uncertainty + 2.0 * (reign * speed_up.1 + others.work * pace.1),
            spent: booked.spent,
        }
    }

    /// The same for the user. Under load, the program's own values may be slow in every check and yet have
    /// been fast at times. Had they been left alone, they might have stayed so.
    pub fn report(&self, baseline: Baseline) -> Net {
        let net = self.net(baseline);
        let least = self.best_own.zip(self.best_tuned).map(|it| self.tuned * (it.0 / it.1 - 1.0));
        let doubt = least.filter(|it| *it < net.gained / 2.0).map_or(0.0, |it| net.gained - it);
        Net { uncertainty: net.uncertainty.max(doubt), ..net }
    }

    /// Call it before the baseline stops holding for the trials so far.
    pub fn book(&mut self, baseline: Baseline) {
        (self.booked, self.reign, self.others) = (self.net(baseline), 0.0, Effort::default());
    }

    /// What trials may still lose, if they may lose this share of the time.
    pub fn balance(&self, baseline: Baseline, share: f64) -> f64 {
        let Net { gained, spent, .. } = self.net(baseline);
        self.carried + share * spent + gained
    }
}
