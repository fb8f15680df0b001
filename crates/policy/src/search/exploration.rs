//! One search. It can be stopped after any trial, and goes on where it was if it is told the same again.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::space::Space;
use super::trial_log::{Setting, TrialLog};
use super::tuner::Settings;
use super::{race, scouting};

/// Some values, and their cost.
pub type Measured = (Vec<f64>, f64);

/// Settings with their costs, the best first.
type Ranking = Vec<(Setting, f64)>;

/// Only this many trials are kept for the next run.
const MAX_KEPT: usize = 20_000;

pub struct Exploration {
    pub log: TrialLog,
    pub seed: u64,
    /// All that it has been told, in order.
    pub told: Vec<(Setting, f64)>,
    /// Those that have challenged the champion.
    pub challengers: Vec<Setting>,
    /// The winner and the runner-up, once it has ended.
    pub result: Option<Vec<Measured>>,
    steps: Pin<Box<dyn Future<Output = Ranking> + Send>>,
}

async fn search(
    log: TrialLog,
    Settings { strategy, budget, .. }: Settings,
    scouts: bool,
) -> Ranking {
    log.measure(&[0]).await;
    let mut exploring = pin!(async {
        if scouts {
            scouting::scout(&log).await;
        }
        strategy.explore(&log, budget).await
    });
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
    race::run(&log, ranking).await
}

impl Exploration {
    /// It starts at the first of the `known` values, and is told of them all.
    pub fn new(space: &Arc<Space>, settings: Settings, scouts: bool, known: Vec<Measured>) -> Self {
        let seed = settings.seed;
        let start = known.first().map_or_else(|| space.start(), |it| it.0.clone());
        let log = TrialLog::new(Arc::clone(space), start, seed);
        let steps = Box::pin(search(log.clone(), settings, scouts));
        let (told, challengers) = (Vec::new(), Vec::new());
        let mut own = Self { log, seed, told, challengers, result: None, steps };
        own.advance();
        for (values, cost) in known {
            let setting = own.log.notes().setting(values);
            own.tell(setting, cost);
        }
        own
    }

    pub fn tell(&mut self, setting: Setting, cost: f64) {
        self.log.notes().add(setting, cost.max(f64::MIN));
        self.told.extend((self.told.len() < MAX_KEPT).then_some((setting, cost)));
        self.advance();
    }

    fn advance(&mut self) {
        if self.result.is_none()
            && let Poll::Ready(best) =
                self.steps.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            self.result = Some(self.measured(&best));
        }
    }

    /// With each setting's values in its place.
    pub fn measured(&self, costs: &[(Setting, f64)]) -> Vec<Measured> {
        let notes = self.log.notes();
        costs.iter().map(|&(setting, cost)| (notes.tried[setting].values.clone(), cost)).collect()
    }
}
