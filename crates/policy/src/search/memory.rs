//! What one run's tuning hands on to the next.

use super::exploration::Measured;

/// Runs whose own values cost this many times as much have problems of different sizes.
const OTHER_SIZE: f64 = 1.5;

/// What an earlier run found. Its figures are objectives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    /// Whether its search had ended.
    pub settled: bool,
    /// The best values.
    pub values: Vec<f64>,
    /// Their objective.
    pub objective: f64,
    /// That of the program's own values.
    pub baseline: Option<f64>,
    /// That of its search.
    pub seed: u64,
    /// What it left for trials to lose, or owed.
    pub balance: Option<f64>,
    /// All of a search that has not ended, or else the runner-up.
    pub trials: Vec<Measured>,
}

/// How far apart the problems are that have these baselines, unless they are of different sizes.
pub fn distance(baseline: Option<f64>, other: Option<f64>) -> Option<f64> {
    let ratio = baseline.zip(other).filter(|it| it.0 > 0.0 && it.1 > 0.0).map(|it| it.0 / it.1);
    Some(ratio.map_or(OTHER_SIZE, |it| it.max(it.recip()))).filter(|it| *it <= OTHER_SIZE)
}

impl Memory {
    /// The one for the problem that has this baseline, in this run's terms. Later ones are newer.
    pub(super) fn choose(all: Vec<Self>, baseline: f64) -> Option<Self> {
        let near = all
            .into_iter()
            .rev()
            .filter_map(|it| Some((distance(it.baseline, Some(baseline))?, it)));
        let (distance, mut chosen) = near.min_by(|a, b| a.0.total_cmp(&b.0))?;
        // A smaller difference may be noise.
        if let Some(earlier) =
            chosen.baseline.filter(|it| distance > 1.15 && it.min(baseline) > 0.0)
        {
            let objectives = chosen.trials.iter_mut().map(|it| &mut it.1);
            objectives.chain([&mut chosen.objective]).for_each(|it| *it *= baseline / earlier);
            chosen.baseline = Some(baseline);
        }
        Some(chosen)
    }
}
