//! Nelder and Mead's simplex, and the parallel rank order of Active Harmony (Tabatabaee, Tiwari
//! and Hollingsworth, 2005), which moves all corners at once.
//!
//! A simplex collapses early on a grid, so both end with a short climb.

use super::climbing::{FINEST, climb};
use super::trial_log::{Setting, TrialLog};

/// The first simplex's reach, as a part of each range.
const REACH: f64 = 0.3;
/// Moves among known settings are free, so no budget ends them.
const MAX_MOVES: usize = 1000;

#[derive(Clone)]
struct Corner {
    places: Vec<f64>,
    setting: Setting,
}

impl Corner {
    fn at(log: &TrialLog, places: impl Iterator<Item = f64>) -> Self {
        let places: Vec<f64> = places.map(|place| place.clamp(0.0, 1.0)).collect();
        Self { setting: log.notes().setting_at(&places), places }
    }

    /// The corner at `factor` times this one's distance from `centre`.
    fn scaled(&self, log: &TrialLog, centre: &[f64], factor: f64) -> Self {
        Self::at(log, centre.iter().zip(&self.places).map(|(c, own)| c + factor * (own - c)))
    }
}

/// The start, and a corner along each axis for each factor: 1 leads inwards.
fn first_simplex(log: &TrialLog, factors: &[f64]) -> Vec<Corner> {
    let start = log.notes().tried[0].places.clone();
    let along = |axis: usize, factor: f64| {
        let step = REACH * factor * (0.5 - start[axis]).signum();
        let places = start.iter().enumerate();
        Corner::at(log, places.map(|(index, place)| place + if index == axis { step } else { 0.0 }))
    };
    let others = (0..start.len()).flat_map(|axis| factors.iter().map(move |&it| (axis, it)));
    [along(0, 0.0)].into_iter().chain(others.map(|(axis, factor)| along(axis, factor))).collect()
}

/// Measures the corners, and puts the best first.
async fn rank(log: &TrialLog, corners: &mut [Corner]) {
    log.measure(&corners.iter().map(|corner| corner.setting).collect::<Vec<_>>()).await;
    let notes = log.notes();
    corners.sort_by(|a, b| notes.score(a.setting).total_cmp(&notes.score(b.setting)));
}

fn has_collapsed(corners: &[Corner]) -> bool {
    let is_near = |corner: &Corner| {
        let mut pairs = corner.places.iter().zip(&corners[0].places);
        corner.setting == corners[0].setting || pairs.all(|(a, b)| (a - b).abs() < FINEST)
    };
    corners.iter().all(is_near)
}

/// All but the first, scaled around it.
fn scaled_around_first(log: &TrialLog, corners: &[Corner], factor: f64) -> Vec<Corner> {
    corners[1..].iter().map(|corner| corner.scaled(log, &corners[0].places, factor)).collect()
}

pub async fn nelder_mead(log: &TrialLog) {
    let mut corners = first_simplex(log, &[1.0]);
    let last = corners.len() - 1;
    for _ in 0..MAX_MOVES {
        rank(log, &mut corners).await;
        if has_collapsed(&corners) {
            break;
        }
        let sum = |axis: usize| corners[..last].iter().map(|it| it.places[axis]).sum::<f64>();
        let centre: Vec<f64> = (0..last).map(|axis| sum(axis) / last as f64).collect();
        let worst = corners[last].clone();
        let reflected = worst.scaled(log, &centre, -1.0);
        if log.beats(reflected.setting, corners[0].setting).await {
            let expanded = worst.scaled(log, &centre, -2.0);
            let goes_on = log.beats(expanded.setting, reflected.setting).await;
            corners[last] = if goes_on { expanded } else { reflected };
        } else if log.beats(reflected.setting, corners[last - 1].setting).await {
            corners[last] = reflected;
        } else {
            let is_outside = log.beats(reflected.setting, worst.setting).await;
            let contracted = worst.scaled(log, &centre, if is_outside { -0.5 } else { 0.5 });
            if log.beats(contracted.setting, worst.setting).await {
                corners[last] = contracted;
            } else {
                let shrunk = scaled_around_first(log, &corners, 0.5);
                corners.splice(1.., shrunk);
            }
        }
    }
    climb(log, corners[0].setting, REACH / 4.0).await;
}

pub async fn rank_order(log: &TrialLog) {
    let mut corners = first_simplex(log, &[1.0, -1.0]);
    for _ in 0..MAX_MOVES {
        rank(log, &mut corners).await;
        if has_collapsed(&corners) {
            break;
        }
        let mut moved = scaled_around_first(log, &corners, -1.0);
        rank(log, &mut moved).await;
        if !log.beats(moved[0].setting, corners[0].setting).await {
            moved = scaled_around_first(log, &corners, 0.5);
        } else {
            // Only the most promising corner is tried further out, since a bad one is costly.
            let scout = moved[0].scaled(log, &corners[0].places, 2.0);
            if log.beats(scout.setting, moved[0].setting).await {
                moved = scaled_around_first(log, &corners, -2.0);
            }
        }
        corners.splice(1.., moved);
    }
    climb(log, corners[0].setting, REACH / 4.0).await;
}
