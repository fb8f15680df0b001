//! What one search has measured, and what it waits for.
//!
//! A cost is an objective that should be low. A score is its logarithm, so that differences of
//! scores are ratios, as noise is.

use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;

use rustc_hash::FxHashMap;

use super::random::Random;
use super::space::Space;

/// The deviation of a score, until repeats tell it.
pub const USUAL_NOISE: f64 = 0.05;
/// How many of the latest repeats tell it, and how many costs a setting keeps.
const MEMORY: usize = 32;
/// How often a comparison measures one setting at most.
const REPEATS: usize = 3;

/// A setting, by its place in [`Notes::tried`]. The search begins at the first.
pub type Setting = usize;

pub struct Tried {
    pub values: Vec<f64>,
    pub places: Vec<f64>,
    /// False for a start that lies outside the ranges, and so has no true place.
    pub is_inside: bool,
    pub costs: Vec<f64>,
    /// Infinite until it is measured, or if the constraint refuses it.
    pub cost: f64,
    /// How many more measurements are awaited.
    owed: usize,
}

pub struct Notes {
    pub space: Arc<Space>,
    pub random: Random,
    pub tried: Vec<Tried>,
    pub evaluations: usize,
    known: FxHashMap<Vec<u64>, Setting>,
    awaited: Vec<Setting>,
    turn: usize,
    /// The distances between the scores of repeats.
    jitter: Vec<f64>,
    noise: f64,
    sign: f64,
    /// Set once costs have had both signs or been 0: the size below which scores are linear.
    linear: Option<f64>,
}

/// A handle on the notes, for a strategy.
#[derive(Clone)]
pub struct TrialLog(Arc<Mutex<Notes>>);

/// The mean of costs, without those that something else has slowed.
pub fn typical(costs: &[f64], noise: f64) -> f64 {
    let mut sorted = costs.to_vec();
    sorted.sort_by(f64::total_cmp);
    let Some(&middle) = sorted.get(sorted.len().saturating_sub(1) / 2) else {
        return f64::INFINITY;
    };
    let limit = middle + middle.abs() * (3.0 * noise).max(USUAL_NOISE);
    sorted.retain(|&cost| cost <= limit);
    sorted.iter().sum::<f64>() / sorted.len() as f64
}

impl Notes {
    pub fn setting(&mut self, values: Vec<f64>) -> Setting {
        let key = values.iter().map(|value| value.to_bits()).collect();
        *self.known.entry(key).or_insert_with(|| {
            let (places, is_inside) = (self.space.places(&values), self.space.holds(&values));
            let (costs, cost) = (Vec::new(), f64::INFINITY);
            self.tried.push(Tried { values, places, is_inside, costs, cost, owed: 0 });
            self.tried.len() - 1
        })
    }

    /// The setting that lies nearest to a point of the unit cube.
    pub fn setting_at(&mut self, places: &[f64]) -> Setting {
        self.setting(self.space.values(places))
    }

    pub fn score_of(&self, cost: f64) -> f64 {
        match self.linear {
            None => cost.signum() * cost.abs().ln(),
            Some(size) => (cost / size).asinh(),
        }
    }

    pub fn score(&self, setting: Setting) -> f64 {
        self.score_of(self.tried[setting].cost)
    }

    /// The deviation of one measurement's score.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// The settings that have a finite cost, the best first.
    pub fn ranking(&self) -> Vec<Setting> {
        let mut ranking: Vec<_> =
            (0..self.tried.len()).filter(|&it| self.tried[it].cost.is_finite()).collect();
        ranking.sort_by(|&a, &b| self.tried[a].cost.total_cmp(&self.tried[b].cost));
        ranking
    }

    /// The setting with the least cost, and that cost.
    pub fn best(&self) -> Option<(Setting, f64)> {
        let costs = self.tried.iter().map(|it| it.cost).enumerate();
        costs.filter(|it| it.1.is_finite()).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// An awaited setting that is allowed. They take turns, so that concurrent trials get different ones.
    pub fn next_awaited(&mut self, allows: impl Fn(&Self, Setting) -> bool) -> Option<Setting> {
        self.turn = self.turn.wrapping_add(1);
        let (earlier, later) = self.awaited.split_at(self.turn.checked_rem(self.awaited.len())?);
        later.iter().chain(earlier).copied().find(|&setting| allows(self, setting))
    }

    pub fn forget_awaited(&mut self) {
        for setting in self.awaited.drain(..) {
            self.tried[setting].owed = 0;
        }
    }

    pub fn add(&mut self, setting: Setting, cost: f64) {
        self.evaluations += 1;
        if cost.is_finite() {
            self.note_sign(cost);
        }
        let before = self.tried[setting].costs.last().copied();
        let distance = before.map(|before| (self.score_of(cost) - self.score_of(before)).abs());
        if let Some(distance) = distance.filter(|it| it.is_finite()) {
            remember(&mut self.jitter, distance);
            let mut sorted = self.jitter.clone();
            sorted.sort_by(f64::total_cmp);
            // For normal noise, the median distance is 0.954 deviations.
            let seen = sorted[sorted.len() / 2] / 0.954;
            self.noise = if sorted.len() < 3 { (seen + USUAL_NOISE) / 2.0 } else { seen };
        }
        let tried = &mut self.tried[setting];
        remember(&mut tried.costs, cost);
        tried.cost = typical(&tried.costs, self.noise);
        tried.owed = tried.owed.saturating_sub(1);
        self.awaited.retain(|&it| self.tried[it].owed > 0);
    }

    fn note_sign(&mut self, cost: f64) {
        if self.sign == 0.0 {
            self.sign = cost.signum();
        }
        if self.linear.is_none() && cost * self.sign <= 0.0 {
            let sizes = self.tried.iter().map(|it| it.cost).chain([cost]).map(f64::abs);
            let largest = sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
            self.linear = Some(if largest > 0.0 { largest / 100.0 } else { 1.0 });
        }
    }
}

fn remember(list: &mut Vec<f64>, value: f64) {
    if list.len() == MEMORY {
        list.remove(0);
    }
    list.push(value);
}

impl TrialLog {
    pub fn new(space: Arc<Space>, start: Vec<f64>, seed: u64) -> Self {
        let mut notes = Notes {
            space,
            random: Random(seed),
            tried: Vec::new(),
            evaluations: 0,
            known: FxHashMap::default(),
            awaited: Vec::new(),
            turn: 0,
            jitter: Vec::new(),
            noise: USUAL_NOISE,
            sign: 0.0,
            linear: None,
        };
        notes.setting(start);
        Self(Arc::new(Mutex::new(notes)))
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        crate::lock(&self.0)
    }

    pub fn space(&self) -> Arc<Space> {
        Arc::clone(&self.notes().space)
    }

    /// Measures each of the settings once more, unless the constraint refuses it.
    pub async fn repeat(&self, settings: &[Setting]) {
        for &setting in settings {
            let notes = &mut *self.notes();
            let tried = &mut notes.tried[setting];
            if tried.owed == 0 && notes.space.allows(&tried.values) {
                tried.owed = 1;
                notes.awaited.push(setting);
            }
        }
        let done = |_: &mut std::task::Context| match self.notes().awaited.is_empty() {
            true => Poll::Ready(()),
            false => Poll::Pending,
        };
        std::future::poll_fn(done).await;
    }

    /// Measures those of the settings that are new.
    pub async fn measure(&self, settings: &[Setting]) {
        let is_new = |&setting: &Setting| self.notes().tried[setting].costs.is_empty();
        self.repeat(&settings.iter().copied().filter(is_new).collect::<Vec<_>>()).await;
    }

    /// Whether `a` is better than `b`. Measurements are repeated while noise could explain that.
    pub async fn beats(&self, a: Setting, b: Setting) -> bool {
        self.measure(&[a, b]).await;
        loop {
            let (lead, doubt, counts) = {
                let notes = self.notes();
                let counts = [a, b].map(|it| notes.tried[it].costs.len());
                let spread = counts.iter().map(|&count| 1.0 / count as f64).sum::<f64>().sqrt();
                (notes.score(b) - notes.score(a), notes.noise * spread, counts)
            };
            let is_close = a != b && lead.is_finite() && lead.abs() < doubt;
            if !is_close || counts[0].min(counts[1]) >= REPEATS {
                return lead > 0.0;
            }
            self.repeat(&[if counts[0] <= counts[1] { a } else { b }]).await;
        }
    }
}
