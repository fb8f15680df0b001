//! Chooses the values for each trial, so that the whole run loses at most a small share of its time.
//!
//! ```text
//! warm-up ─▶ a remembered challenger ─▶ exploration ─▶ its winner's duel ─▶ settled ─▶ checks
//!                                           ▲─────────── the workload has changed ─────────┘
//! ```
//!
//! The *champion* is at first the program's own values, and only a [duel](super::duel) replaces it. Other
//! values get a trial only while the [ledger](super::ledger) covers what they may lose.

mod budget;
mod outcome;

use std::sync::Arc;

pub use self::outcome::Outcome;
use super::champion::Champion;
use super::checks::Checks;
use super::duel::{Burden, Duel, Occasion, lead};
use super::exploration::{Exploration, Measured};
use super::ledger::{Effort, Ledger};
use super::memory::Memory;
use super::space::Space;
use super::strategy::Strategy;
use super::trial_log::{Setting, USUAL_NOISE};
use super::watch::Watch;

/// The warm-up ends when trials stop getting faster, or after this many.
const WARM_UP: u64 = 10;
/// How many windows in a row must differ before the second search.
const PATIENCE: u32 = 2;
/// A search that gains less than this part was started by a false alarm.
const WORTHWHILE: f64 = 0.1;

/// How to search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The way.
    pub strategy: Strategy,
    /// Whether a higher objective is better.
    pub maximise: bool,
    /// How many measurements come before the final race, or 0 for the strategy's own number.
    pub budget: usize,
    /// For what is left to chance.
    pub seed: u64,
    /// The share of the run that trials may lose, if it is not 1%.
    pub share: Option<f64>,
    /// The knob that is a number of threads. Half as many may take twice as long.
    pub threads: Option<usize>,
    /// Whether the caller stops a trial after two units of work if it is clearly losing.
    pub stops_losers: bool,
}

/// Says which values a measurement is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrialId(pub u64);

/// Whose trial it is. Each has the era or the search that it belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Champion(u32),
    Challenger(u32),
    Candidate(u32, Setting),
}

impl Role {
    fn id(self) -> TrialId {
        TrialId(match self {
            Self::Champion(era) => u64::from(era) << 32,
            Self::Challenger(era) => u64::from(era) << 32 | 1,
            Self::Candidate(search, setting) => u64::from(search) << 32 | (setting as u64 + 2),
        })
    }

    fn of(TrialId(id): TrialId) -> Self {
        match ((id >> 32) as u32, id as u32) {
            (era, 0) => Self::Champion(era),
            (era, 1) => Self::Challenger(era),
            (search, setting) => Self::Candidate(search, setting as Setting - 2),
        }
    }
}

/// What a measurement led to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// Nothing worth recording.
    None,
    /// This objective was measured: that of each trial of other values, and else a window's median.
    Measured(f64),
    /// The search has ended, or other values have since taken over.
    Settled,
    /// A new one has begun.
    Restarted,
}

/// Hands out values, and takes their measurements.
pub struct Tuner {
    space: Arc<Space>,
    settings: Settings,
    /// Until the warm-up is over, what earlier runs found.
    memories: Option<Vec<Memory>>,
    /// The one of them that is for this problem.
    memory: Option<Memory>,
    champion: Champion,
    /// Rises with each champion, as does the second with each duel, so that a late trial is not taken for theirs.
    eras: (u32, u32),
    checks: Checks,
    exploration: Option<Exploration>,
    duel: Option<Duel>,
    ledger: Ledger,
    /// Whether all objectives have been positive, so that their ratios mean something.
    has_ratios: bool,
    /// Whether they are times or rates.
    is_timed: bool,
    /// The cost of the program's own values when they were last tried.
    own_cost: f64,
    /// The champion's cost when the search began.
    first_cost: f64,
    watch: Watch,
    patience: u32,
    evaluations: u64,
    searches: u32,
}

impl Tuner {
    /// One that starts with the program's own values. `memories` have the newest last.
    pub fn new(
        space: Space,
        settings: Settings,
        mut memories: Vec<Memory>,
    ) -> Result<Self, String> {
        let strategy = settings.strategy.fitted(&space)?;
        let budget = if settings.budget == 0 { strategy.budget(&space) } else { settings.budget };
        memories.retain(|it| space.allows(&it.values));
        memories.iter_mut().for_each(|it| it.trials.retain(|trial| space.allows(&trial.0)));
        Ok(Self {
            champion: Champion::new(space.start(), true, USUAL_NOISE),
            space: Arc::new(space),
            settings: Settings { strategy, budget, ..settings },
            memories: Some(memories),
            memory: None,
            eras: (1, 1),
            checks: Checks::default(),
            exploration: None,
            duel: None,
            ledger: Ledger::default(),
            has_ratios: true,
            is_timed: false,
            own_cost: f64::INFINITY,
            first_cost: f64::INFINITY,
            watch: Watch::new(0.0, 0.0),
            patience: PATIENCE,
            evaluations: 0,
            searches: 0,
        })
    }

    /// Turns an objective into a cost, or back.
    fn signed(&self, value: f64) -> f64 {
        if self.settings.maximise { -value } else { value }
    }

    fn challenge(&mut self, (values, cost): Measured, occasion: Occasion) {
        let burden = match (self.champion.is_own, values == self.space.start()) {
            (true, _) => Burden::Proof,
            (false, true) => Burden::Return,
            (false, false) => Burden::Even,
        };
        (self.duel, self.eras.1) =
            (Some(Duel::new(values, cost, burden, occasion)), self.eras.1 + 1);
    }

    /// While a search waits, its best setting may earn what lets it go on.
    fn challenge_with_best_so_far(&mut self) {
        let Some(exploration) = &mut self.exploration else { return };
        let Champion { values, cost, noise, .. } = &self.champion;
        let best = exploration.log.notes().best();
        let Some(best) = best.filter(|it| !exploration.challengers.contains(&it.0)) else { return };
        let found = exploration.measured(&[best]).remove(0);
        if found.0 != *values && lead(found.1, *cost) > 0.03 + 2.0 * noise {
            exploration.challengers.push(best.0);
            self.challenge(found, Occasion::Interim);
        }
    }

    fn next_role(&mut self) -> Role {
        if self.duel.is_none() {
            if std::mem::take(&mut self.checks.is_own_due) && !self.champion.is_own {
                self.challenge((self.space.start(), self.own_cost), Occasion::Check);
            } else if let Some(setting) = self.next_candidate() {
                return Role::Candidate(self.searches, setting);
            } else if self.exploration.is_some() {
                self.challenge_with_best_so_far();
            } else if let Some(other) = self.checks.take_rival(&self.champion, &self.space) {
                self.challenge(other, Occasion::Check);
            }
        }
        if let Some(duel) = self.duel.as_ref().filter(|it| it.is_challengers_turn()) {
            let is_free = duel.burden == Burden::Return || !self.has_ratios;
            if is_free || self.pace(duel.expected) <= self.affordable_pace() {
                return Role::Challenger(self.eras.1);
            }
            // It is known to be slower than the program's own values.
            self.end_duel(false);
        }
        Role::Champion(self.eras.0)
    }

    /// Fills in the values to use next. Any number of trials may be open, and none need end.
    pub fn ask(&mut self, values: &mut [f64]) -> TrialId {
        let role = self.next_role();
        match (role, &self.duel, &self.exploration) {
            (Role::Challenger(_), Some(duel), _) => values.copy_from_slice(&duel.challenger),
            (Role::Candidate(_, setting), _, Some(exploration)) => {
                values.copy_from_slice(&exploration.log.notes().tried[setting].values)
            }
            _ => values.copy_from_slice(&self.champion.values),
        }
        role.id()
    }

    /// The champion's objective, unless this trial is the champion's.
    pub fn to_beat(&self, trial_id: TrialId) -> Option<f64> {
        (!matches!(Role::of(trial_id), Role::Champion(_))).then(|| self.signed(self.champion.cost))
    }

    /// Takes a measurement. It may be infinitely bad, and must not be NaN. It has an `effort` if it is
    /// a time or a rate.
    pub fn tell(&mut self, trial_id: TrialId, objective: f64, effort: Option<Effort>) -> Change {
        let (cost, role, before) = (self.signed(objective), Role::of(trial_id), self.progress());
        let is_champions = role == Role::Champion(self.eras.0);
        self.has_ratios &= objective > 0.0
            && (cost.is_finite() || !is_champions || self.champion.cost.is_finite());
        self.is_timed |= effort.is_some();
        let pace = self.pace(cost);
        let effort = effort.unwrap_or(Effort { work: 1.0, time: pace });
        let duel = self.duel.as_mut().filter(|_| role == Role::Challenger(self.eras.1));
        match duel.as_ref().map(|it| it.burden) {
            _ if is_champions => self.ledger.add_champion(effort, pace, self.champion.is_own),
            Some(Burden::Return) => self.ledger.add_own(effort, pace),
            _ => self.ledger.add_other(effort),
        }
        self.checks.add_trial(&self.champion);
        let mut measured = Some(objective);
        if let Some(duel) = duel {
            duel.add_challenger(cost, self.champion.last_cost());
            self.evaluations +=
                u64::from(matches!(duel.occasion, Occasion::Final | Occasion::Interim));
        } else if is_champions && self.memories.is_some() {
            self.warm_up(cost);
        } else if is_champions {
            measured = self.add_champion(cost).map(|it| self.signed(it));
        } else if let (Role::Candidate(search, setting), Some(exploration)) =
            (role, &mut self.exploration)
            && search == self.searches
            && setting < exploration.log.notes().tried.len()
        {
            exploration.tell(setting, cost);
            self.evaluations += 1;
        } else {
            measured = None;
        }
        self.conclude_exploration();
        match self.progress() {
            (searches, ..) if searches > before.0.max(1) => Change::Restarted,
            now @ (_, true, _) if now != before => Change::Settled,
            _ => measured.map_or(Change::None, Change::Measured),
        }
    }

    fn progress(&self) -> (u32, bool, u32) {
        (self.searches, self.is_settled(), self.eras.0)
    }

    /// The first trial never counts, and nor does one that is much slower than the next.
    fn warm_up(&mut self, cost: f64) {
        // One that stalls would make the history's problem seem to be of another size.
        let last = self.champion.last_cost();
        let stalls =
            self.memories.as_ref().is_some_and(|it| !it.is_empty()) && lead(last, cost) > 0.3;
        let is_warming = self.checks.trials < WARM_UP && (lead(cost, last) > 0.15 || stalls);
        if is_warming || self.checks.trials == 2 {
            self.champion.costs.clear();
        }
        self.champion.add(cost);
        let Some(memories) = self.memories.take_if(|_| !is_warming && self.checks.trials >= 2)
        else {
            return;
        };
        self.own_cost = self.champion.cost;
        self.watch = Watch::new(self.own_cost, self.champion.noise);
        self.memory = Memory::choose(memories, self.signed(self.own_cost));
        let advance = self.advance();
        self.ledger.carried = self.memory.as_ref().and_then(|it| it.balance).unwrap_or(advance);
        let Some(memory) = self.memory.clone() else { return self.explore(None) };
        let mut trials =
            Vec::from_iter(memory.trials.into_iter().map(|it| (it.0, self.signed(it.1))));
        let best = (memory.values, self.signed(memory.objective));
        if memory.settled {
            self.checks.runner_up = trials.pop();
            if best.0 != self.champion.values {
                self.challenge(best, Occasion::Remembered);
            }
        } else {
            self.explore(Some((memory.seed, if trials.is_empty() { vec![best] } else { trials })));
        }
    }

    /// Begins a search from the champion, or goes on with one that has this seed and these trials.
    fn explore(&mut self, earlier: Option<(u64, Vec<Measured>)>) {
        let seed = self.settings.seed;
        let (seed, known) = earlier.unwrap_or_else(|| {
            let Champion { values, costs, .. } = &self.champion;
            let last = costs.iter().rev().take(3).map(|&cost| (values.clone(), cost));
            (seed.wrapping_add(u64::from(self.searches) << 32), last.collect())
        });
        self.exploration = Some(Exploration::new(
            &self.space,
            Settings { seed, ..self.settings },
            self.is_cautious(),
            known,
        ));
        (self.searches, self.first_cost) = (self.searches + 1, self.champion.cost);
        (self.duel, self.checks.runner_up) = (None, None);
    }

    fn conclude_exploration(&mut self) {
        let ended = self.exploration.take_if(|it| it.result.is_some() && self.duel.is_none());
        let Some(mut best) = ended.and_then(|it| it.result).map(Vec::into_iter) else { return };
        let winner = best.next();
        let gain = winner.as_ref().map_or(0.0, |it| lead(it.1, self.first_cost));
        let was_false_alarm = self.searches > 1 && gain < WORTHWHILE;
        self.patience = if was_false_alarm { self.patience.saturating_mul(4) } else { PATIENCE };
        self.checks.runner_up = best.next().filter(|it| it.0 != self.champion.values);
        if let Some(winner) = winner.filter(|it| it.0 != self.champion.values) {
            self.challenge(winner, Occasion::Final);
        }
    }

    /// Returns the cost to record, if there is one.
    fn add_champion(&mut self, cost: f64) -> Option<f64> {
        self.champion.add(cost);
        self.own_cost = if self.champion.is_own { self.champion.cost } else { self.own_cost };
        let window = self.watch.add(cost);
        if let Some((burden, (theirs, ours))) =
            self.duel.as_mut().and_then(|it| Some((it.burden, it.add_champion(cost)?)))
        {
            if burden == Burden::Return {
                self.own_cost = theirs;
                self.champion.add_speed_up(self.pace(theirs) / self.pace(ours));
                self.ledger.book(self.baseline());
            }
            if let Some(has_won) = self.duel.as_ref().and_then(|it| it.verdict(self.champion.noise))
            {
                self.end_duel(has_won);
            }
            return Some(cost);
        }
        let (median, strikes) = window?;
        if self.champion.is_own {
            self.ledger.book(self.baseline());
        }
        if strikes >= self.patience {
            // A workload that keeps changing would let no search end.
            self.patience = self.patience.saturating_mul(if self.is_settled() { 1 } else { 4 });
            self.ledger.book(self.baseline());
            self.champion.forget_speed_ups();
            self.watch = Watch::new(median, self.champion.noise);
            self.checks.start_anew();
            self.explore(None);
            self.checks.is_own_due = true;
        }
        Some(median)
    }

    fn end_duel(&mut self, has_won: bool) {
        let Some(Duel { challenger, burden, occasion, expected, pairs, .. }) = self.duel.take()
        else {
            return;
        };
        if !has_won {
            match occasion {
                Occasion::Remembered => self.explore(None),
                Occasion::Check => {}
                _ => self.checks.runner_up = Some((challenger, expected)),
            }
            return;
        }
        let (claimed, noise) = (self.champion.speed_up().0, self.champion.noise);
        self.ledger.book(self.baseline());
        let mut new = Champion::new(challenger, burden == Burden::Return, noise);
        for &(theirs, ours) in &pairs {
            new.add(theirs);
            if !new.is_own {
                new.add_speed_up(claimed * self.pace(ours) / self.pace(theirs));
            }
        }
        // Values that no longer cost what they did may no longer be the best.
        let remembered = self.memory.as_ref().filter(|_| occasion == Occasion::Remembered);
        // A rival that wins by a change of the workload must not hide that change.
        if occasion != Occasion::Check || new.is_own || lead(new.cost, self.watch.usual) > 0.0 {
            self.watch =
                Watch::new(remembered.map_or(new.cost, |it| self.signed(it.objective)), new.noise);
        }
        let old = std::mem::replace(&mut self.champion, new);
        self.eras.0 += 1;
        self.checks.start_anew();
        if !old.is_own {
            self.checks.runner_up = Some((old.values, old.cost));
        }
        // What has been measured came from another state of the machine.
        if self.champion.is_own
            && (self.exploration.is_some()
                || lead(self.first_cost, self.champion.cost).abs() > WORTHWHILE)
        {
            self.explore(None);
        }
    }

    /// Whether no search is under way.
    pub fn is_settled(&self) -> bool {
        let is_check = |duel: &Duel| duel.occasion == Occasion::Check;
        self.memories.is_none()
            && self.exploration.is_none()
            && self.duel.as_ref().is_none_or(is_check)
    }
}
