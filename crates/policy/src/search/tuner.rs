//! Searches, settles, and searches again when the workload changes.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::race;
use super::space::Space;
use super::strategy::Strategy;
use super::trial_log::{Setting, TrialLog};
use super::watch::Watch;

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
}

/// Says which values a measurement is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrialId(pub u64);

/// What a measurement led to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// Nothing worth recording.
    None,
    /// This objective was measured: while searching each one, and afterwards a window's median.
    Measured(f64),
    /// The search has ended.
    Settled,
    /// A new one has begun.
    Restarted,
}

/// Where a search or a controller has got to.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The best values so far.
    pub values: Vec<f64>,
    /// Their objective, if it is known.
    pub objective: Option<f64>,
    /// That of the program's own values, in the latest search.
    pub baseline: Option<f64>,
    /// Whether the search has ended, and no new one has begun.
    pub settled: bool,
    /// How many searches have begun.
    pub searches: u32,
    /// How many measurements they have taken.
    pub evaluations: u64,
    /// The name of the one in use, which is never `auto`.
    pub strategy: &'static str,
}

enum Phase {
    Searching(TrialLog, Pin<Box<dyn Future<Output = (Setting, f64)> + Send>>),
    Settled(Watch),
}

/// Hands out values, and takes their measurements.
pub struct Tuner {
    space: Arc<Space>,
    settings: Settings,
    phase: Phase,
    /// Rises with each phase, so that a late measurement is not taken for the next one's.
    era: u32,
    best: Vec<f64>,
    /// The costs of the program's own values and of the winner, in the latest search.
    costs: (f64, f64),
    patience: u32,
    evaluations: u64,
    searches: u32,
}

async fn search(log: TrialLog, strategy: Strategy, budget: usize) -> (Setting, f64) {
    let starts = [0, log.notes().own()];
    log.repeat(&starts).await;
    log.repeat(&starts).await;
    let mut exploring = pin!(strategy.explore(&log, budget));
    let ranking = std::future::poll_fn(|context| {
        let mut notes = log.notes();
        if notes.evaluations >= budget {
            notes.forget_awaited();
            return Poll::Ready(notes.ranking());
        }
        drop(notes);
        exploring.as_mut().poll(context)
    });
    let ranking = ranking.await;
    // A third measurement, for the gain over them.
    log.repeat(&starts).await;
    race::run(&log, ranking).await
}

impl Tuner {
    /// One that searches from `from`, or else from the program's own values.
    pub fn new(space: Space, settings: Settings, from: Option<Vec<f64>>) -> Result<Self, String> {
        let strategy = settings.strategy.fitted(&space)?;
        let budget = if settings.budget == 0 { strategy.budget(&space) } else { settings.budget };
        let mut tuner = Self {
            best: from.unwrap_or_else(|| space.start()),
            space: Arc::new(space),
            settings: Settings { strategy, budget, ..settings },
            phase: Phase::Settled(Watch::new(0.0, 0.0)),
            era: 0,
            costs: (f64::INFINITY, f64::INFINITY),
            patience: PATIENCE,
            evaluations: 0,
            searches: 0,
        };
        tuner.begin_search();
        Ok(tuner)
    }

    /// Keeps its first values without a search, for as long as they give about this objective.
    /// `baseline` is what the program's own gave.
    pub fn trust(&mut self, objective: f64, baseline: Option<f64>) {
        let own = baseline.map_or(f64::INFINITY, |baseline| self.signed(baseline));
        self.costs = (own, self.signed(objective));
        (self.phase, self.searches) = (Phase::Settled(Watch::new(self.signed(objective), 0.0)), 0);
    }

    fn signed(&self, value: f64) -> f64 {
        if self.settings.maximise { -value } else { value }
    }

    fn begin_search(&mut self) {
        let Settings { strategy, budget, seed, .. } = self.settings;
        let seed = seed.wrapping_add(u64::from(self.searches) << 32);
        let log = TrialLog::new(Arc::clone(&self.space), self.best.clone(), seed);
        self.phase = Phase::Searching(log.clone(), Box::pin(search(log, strategy, budget)));
        (self.era, self.searches) = (self.era + 1, self.searches + 1);
        self.advance();
    }

    /// Whether the search has ended.
    fn advance(&mut self) -> bool {
        let Phase::Searching(log, search) = &mut self.phase else { return false };
        let polled = search.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        let Poll::Ready((winner, cost)) = polled else { return false };
        let ([first, own], noise) = {
            let notes = &mut *log.notes();
            self.best.clone_from(&notes.tried[winner].values);
            let starts = [0, notes.own()];
            (starts.map(|it| if it == winner { cost } else { notes.tried[it].cost }), notes.noise())
        };
        let was_false_alarm = self.searches > 1 && first - cost < WORTHWHILE * cost.abs();
        self.patience = if was_false_alarm { self.patience.saturating_mul(4) } else { PATIENCE };
        self.costs = (own, cost);
        (self.phase, self.era) = (Phase::Settled(Watch::new(cost, noise)), self.era + 1);
        true
    }

    /// Fills in the values to use next. Any number of trials may be open, and none need end.
    pub fn ask(&mut self, values: &mut [f64]) -> TrialId {
        let mut setting = 0;
        match &self.phase {
            Phase::Settled(_) => values.copy_from_slice(&self.best),
            Phase::Searching(log, _) => {
                let mut notes = log.notes();
                setting = notes.next_awaited().unwrap_or(0);
                values.copy_from_slice(&notes.tried[setting].values);
            }
        }
        TrialId(u64::from(self.era) << 32 | setting as u64)
    }

    /// Takes a measurement. It may be infinitely bad, and must not be NaN.
    pub fn tell(&mut self, TrialId(trial_id): TrialId, objective: f64) -> Change {
        let (cost, setting) = (self.signed(objective), trial_id as u32 as usize);
        match &mut self.phase {
            _ if trial_id >> 32 != u64::from(self.era) => Change::None,
            Phase::Searching(log, _) if setting >= log.notes().tried.len() => Change::None,
            Phase::Searching(log, _) => {
                log.notes().add(setting, cost.max(f64::MIN));
                self.evaluations += 1;
                if self.advance() { Change::Settled } else { Change::Measured(objective) }
            }
            Phase::Settled(watch) => match watch.add(cost) {
                None => Change::None,
                Some((_, strikes)) if strikes >= self.patience => {
                    self.begin_search();
                    Change::Restarted
                }
                Some((median, _)) => Change::Measured(self.signed(median)),
            },
        }
    }

    /// Where it has got to.
    pub fn outcome(&self) -> Outcome {
        let (values, (own, best)) = match &self.phase {
            Phase::Settled(_) => (self.best.clone(), self.costs),
            Phase::Searching(log, _) => {
                let notes = &mut *log.notes();
                let own = notes.own();
                let best = &notes.tried[notes.ranking().first().copied().unwrap_or(0)];
                (best.values.clone(), (notes.tried[own].cost, best.cost))
            }
        };
        let objective = |cost: f64| cost.is_finite().then(|| self.signed(cost));
        Outcome {
            values,
            objective: objective(best),
            baseline: objective(own),
            settled: self.is_settled(),
            searches: self.searches,
            evaluations: self.evaluations,
            strategy: self.settings.strategy.name(),
        }
    }

    /// Whether no search is under way.
    pub fn is_settled(&self) -> bool {
        matches!(self.phase, Phase::Settled(_))
    }
}
