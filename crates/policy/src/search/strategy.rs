//! The ways to search.

use super::space::Space;
use super::trial_log::{Setting, TrialLog};
use super::{annealing, climbing, model, race, simplex, sweep};

/// A space of no more settings is swept.
const SMALL: f64 = 16.0;
const MAX_SWEEP: f64 = 100_000.0;

/// A way to search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// [`Strategy::Exhaustive`] for up to 16 settings, and else [`Strategy::Model`].
    #[default]
    Auto,
    /// Every setting, with 9 values of a real range.
    Exhaustive,
    /// Settings that are drawn evenly.
    Random,
    /// One knob at a time, from the start.
    HillClimbing,
    /// Nelder and Mead's simplex.
    NelderMead,
    /// Active Harmony's simplex, which asks for many measurements at once.
    RankOrder,
    /// Simulated annealing.
    Annealing,
    /// Where a Gaussian process expects to gain most.
    Model,
}

impl Strategy {
    /// Each with its name.
    pub const ALL: [(Self, &str); 8] = [
        (Self::Auto, "auto"),
        (Self::Exhaustive, "exhaustive"),
        (Self::Random, "random"),
        (Self::HillClimbing, "hill-climbing"),
        (Self::NelderMead, "nelder-mead"),
        (Self::RankOrder, "rank-order"),
        (Self::Annealing, "annealing"),
        (Self::Model, "model"),
    ];

    /// Its name in files and in `weftline.h`.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// All names, for a sentence.
    pub fn names() -> String {
        Self::ALL.map(|known| known.1).join(", ")
    }

    /// The one of that name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.1 == name).map(|known| known.0)
    }

    /// What it stands for in this space.
    pub(super) fn fitted(self, space: &Space) -> Result<Self, String> {
        match self {
            Self::Auto if space.size() <= SMALL => Ok(Self::Exhaustive),
            Self::Auto => Ok(Self::Model),
            Self::Exhaustive if sweep::size(space) > MAX_SWEEP => Err(format!(
                "an exhaustive search takes at most {MAX_SWEEP} settings; choose another strategy"
            )),
            other => Ok(other),
        }
    }

    /// How many measurements it may take before the final race.
    pub(super) fn budget(self, space: &Space) -> usize {
        let knobs = space.knobs().len();
        match self {
            Self::Exhaustive => usize::MAX,
            Self::Auto | Self::Model => {
                let tenth = ((space.size() / 10.0) as usize).saturating_sub(race::MOST + 1);
                tenth.clamp(14 + 6 * knobs, 40 + 40 * knobs)
            }
            _ => 50 + 100 * knobs,
        }
    }

    /// Returns the settings, the most promising first.
    pub(super) async fn explore(self, log: &TrialLog, budget: usize) -> Vec<Setting> {
        match self {
            Self::Exhaustive => sweep::exhaustive(log).await,
            Self::Random => sweep::random(log, budget).await,
            Self::HillClimbing => climbing::climb(log, 0, 0.25).await,
            Self::NelderMead => simplex::nelder_mead(log).await,
            Self::RankOrder => simplex::rank_order(log).await,
            Self::Annealing => annealing::anneal(log, budget).await,
            Self::Auto | Self::Model => return model::explore(log, budget).await,
        }
        log.notes().ranking()
    }
}
