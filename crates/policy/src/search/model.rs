//! Fits a [model](super::gaussian) to the measurements, and tries where it expects to gain most.
//! Neighbours average out each other's noise, so few measurements are repeated.
//!
//! Two models compete. One of scores copes with cliffs and with many wells. One of costs follows
//! a narrow valley, which the logarithm would turn into a crease.

use super::gaussian::{Data, Fit, LANES, Shape};
use super::space::{Knob, MAX_KNOBS};
use super::trial_log::{Notes, Setting, TrialLog};

/// An expected gain, in scores, that is not worth a measurement.
const NEGLIGIBLE: f64 = 0.003;
/// A gain that keeps the search going.
const REAL_GAIN: f64 = 0.02;
/// A knob with no more values is coarse.
const COARSE: u64 = 24;
/// How far from the best its neighbours lie, on a knob that is not.
const PROBE: f64 = 0.06;
/// How many batches of points are weighed in a step.
const PASSES: usize = 4;
/// The model of costs is taken unless the other is e to this power times as likely.
const HEAD_START: f64 = 5.0;

struct Model {
    /// With their expected scores, the best first.
    ranking: Vec<(Setting, f64)>,
    data: Data,
    fit: Fit,
}

/// Returns the settings, the most promising first.
pub async fn explore(log: &TrialLog, budget: usize) -> Vec<Setting> {
    let knobs = log.space().knobs().len();
    let spread = spread_out(&mut log.notes(), 2 * knobs + 2);
    log.measure(&spread).await;
    let Some(mut best) = log.notes().ranking().first().copied() else { return Vec::new() };
    let mut shapes = [0.3, 1.5].map(Shape::new);
    let (mut record, mut since) = ((Setting::MAX, f64::INFINITY), 0);
    let mut rounds = 0;
    loop {
        let (mut finalists, expected) = loop {
            let next = {
                let notes = &mut *log.notes();
                let model = Model::fit(notes, best, &mut shapes);
                let (next, gain) = model.most_promising(notes);
                best = model.ranking[0].0;
                // A record stands until the model, as it is now, sees a real gain over it.
                let expected =
                    model.ranking.iter().find(|it| it.0 == record.0).unwrap_or(&record).1;
                if expected - model.ranking[0].1 > REAL_GAIN {
                    (record, since) = (model.ranking[0], notes.evaluations);
                }
                let patience = (1 + knobs) * if gain < NEGLIGIBLE { 5 } else { 10 };
                if notes.evaluations > since + patience
                    || notes.evaluations + 2 * knobs + 1 >= budget
                {
                    break (model.finalists(notes), model.ranking[0].1);
                }
                next
            };
            log.repeat(&[next]).await;
            let notes = log.notes();
            if notes.score(next) < notes.score(best) {
                best = next;
            }
        };
        // Between coarse steps a model smooths too much, as beside a cliff.
        let around = untried_neighbours(&mut log.notes(), best);
        log.measure(&around).await;
        let is_close = |it: &Setting| {
            let notes = log.notes();
            notes.score(*it) < expected + 2.5 * notes.noise()
        };
        log.repeat(&Vec::from_iter(around.iter().copied().filter(is_close))).await;
        let notes = log.notes();
        let mut better = Vec::from_iter(
            around.into_iter().filter(|&it| notes.score(it) < expected + notes.noise()),
        );
        better.sort_by(|&a, &b| notes.score(a).total_cmp(&notes.score(b)));
        rounds += 1;
        // The model has then missed a slope, and goes on with what it now knows.
        if let Some(&other) = better.first().filter(|it| {
            notes.score(**it) < expected && rounds < 4 && notes.evaluations + 4 * knobs + 2 < budget
        }) {
            (best, record, since) = (other, (Setting::MAX, f64::INFINITY), notes.evaluations);
            continue;
        }
        finalists.splice(..0, better.into_iter().take(2));
        return finalists;
    }
}

fn untried_neighbours(notes: &mut Notes, of: Setting) -> Vec<Setting> {
    let (space, mut found) = (notes.space.clone(), Vec::new());
    for (index, knob) in space.knobs().iter().enumerate() {
        let is_coarse = knob.levels().is_some_and(|levels| levels <= COARSE);
        let stride = if is_coarse { f64::EPSILON } else { PROBE };
        for step in [-stride, stride] {
            let mut values = notes.tried[of].values.clone();
            values[index] = knob.moved(values[index], step);
            found.push(notes.setting(values));
        }
    }
    found.retain(|&setting| notes.tried[setting].costs.is_empty());
    found
}

/// A Latin hypercube. A point that the constraint refuses is drawn again.
fn spread_out(notes: &mut Notes, count: usize) -> Vec<Setting> {
    let mut points = vec![Vec::new(); count];
    for _ in notes.space.knobs() {
        let mut strata: Vec<usize> = (0..count).collect();
        notes.random.shuffle(&mut strata);
        for (point, stratum) in points.iter_mut().zip(strata) {
            point.push((stratum as f64 + notes.random.unit()) / count as f64);
        }
    }
    let allowed = |mut point: Vec<f64>| {
        for _ in 0..200 {
            if notes.space.allows(&notes.space.values(&point)) {
                break;
            }
            point.fill_with(|| notes.random.unit());
        }
        notes.setting_at(&point)
    };
    points.into_iter().map(allowed).collect()
}

/// The mean of how far a normal variable lies above 0, to within 0.01 deviations.
fn expected_gain(lead: f64, deviation: f64) -> f64 {
    let z = (lead / deviation).abs();
    lead.max(0.0) + deviation * 0.3989 * (-z * (1.22 + 0.35 * z)).exp()
}

/// The measured settings that lie nearest to the best. Their number bounds a step's time.
fn neighbourhood(notes: &Notes, best: Setting, shape: &Shape) -> Vec<Setting> {
    let Notes { tried, space, .. } = notes;
    let distance = |setting: Setting| {
        let axes = tried[setting].places.iter().zip(&tried[best].places).zip(shape.reaches);
        (axes.map(|((a, b), reach)| ((a - b) / reach).powi(2)).sum::<f64>().to_bits(), setting)
    };
    let measured =
        (0..tried.len()).filter(|&it| tried[it].is_inside && !tried[it].costs.is_empty());
    let mut near: Vec<_> = measured.map(distance).collect();
    let most = (18 + 4 * space.knobs().len()).min(56);
    if near.len() > most {
        near.select_nth_unstable(most);
        near.truncate(most);
    }
    if near.is_empty() { vec![best] } else { near.into_iter().map(|it| it.1).collect() }
}

fn scores_of(notes: &Notes, settings: &[Setting], best: Setting) -> Data {
    let Notes { tried, space, .. } = notes;
    let mut scores: Vec<f64> = settings.iter().map(|&it| notes.score(it)).collect();
    let finite = scores.iter().copied().filter(|score| score.is_finite());
    let failed = finite.fold(notes.score(best), f64::max) + 0.5;
    scores.iter_mut().for_each(|score| *score = score.min(failed));
    let column = |knob: usize| settings.iter().map(|&it| tried[it].places[knob]).collect();
    Data {
        places: (0..space.knobs().len()).map(column).collect(),
        choices: space.knobs().iter().map(Knob::is_choice).collect(),
        scores,
        counts: settings.iter().map(|&it| tried[it].costs.len() as f64).collect(),
        noise: notes.noise(),
    }
}

impl Model {
    /// Fits both models, and keeps the likelier.
    fn fit(notes: &mut Notes, best: Setting, shapes: &mut [Shape; 2]) -> Self {
        let settings = neighbourhood(notes, best, &shapes[0]);
        let scores = scores_of(notes, &settings, best);
        // The shapes take turns to improve, and do so faster while that is cheap.
        let tries = [0, 1].map(|turn| match settings.len() {
            ..14 => 3,
            _ => usize::from(notes.evaluations % 2 == turn),
        });
        let of_scores = Fit::new(&scores, shapes[0]).improved(&scores, tries[0], &mut notes.random);

        // Costs are scaled to agree with scores at the best, and their noise grows with them.
        let (base, mut costs, mut stretch) = (notes.score(best), scores.clone(), 0.0);
        for (score, count) in costs.scores.iter_mut().zip(&mut costs.counts) {
            let above = (*score - base).min(20.0);
            let ratio = above.exp();
            (*score, *count, stretch) =
                (base + ratio - 1.0, *count / ratio.powi(2), stretch + above);
        }
        let of_costs = Fit::new(&costs, shapes[1]).calibrated(&costs).improved(
            &costs,
            tries[1],
            &mut notes.random,
        );

        *shapes = [of_scores.shape, of_costs.shape];
        let (data, fit) = match of_costs.merit + stretch + HEAD_START > of_scores.merit {
            true => (costs, of_costs),
            false => (scores, of_scores),
        };
        let mut ranking: Vec<_> = settings.into_iter().zip(fit.smoothed(&data)).collect();
        ranking.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        Self { ranking, data, fit }
    }

    fn finalists(&self, notes: &Notes) -> Vec<Setting> {
        let mut finalists: Vec<_> = self.ranking.iter().map(|it| it.0).collect();
        // The first values are given up only for what has beaten them side by side.
        if notes.score(0) < self.ranking[0].1 + 3.0 * notes.noise() {
            finalists.retain(|&setting| setting != 0);
            finalists.insert(0, 0);
        }
        finalists
    }

    /// The first pass looks far, and each later one closer around what has been found.
    fn most_promising(&self, notes: &mut Notes) -> (Setting, f64) {
        let ((best, score), knobs) = (self.ranking[0], self.data.places.len());
        let (mut found, mut gain) = (notes.tried[best].values.clone(), 0.0);
        let noise = self.fit.noise();
        let mut centre = notes.tried[best].places.clone();
        let (mut values, mut places) = ([[0.0; MAX_KNOBS]; LANES], [[0.0; LANES]; MAX_KNOBS]);
        for pass in 0..PASSES {
            for (lane, values) in values.iter_mut().enumerate() {
                let around = if lane % 2 == 0 { Some(&*centre) } else { None };
                self.draw(notes, around, pass == 0 && lane < 2, &mut values[..knobs]);
                for (index, knob) in notes.space.knobs().iter().enumerate() {
                    places[index][lane] = knob.place(values[index]);
                }
            }
            let predicted = self.fit.predict(&self.data, &places[..knobs]);
            for (lane, (mean, deviation)) in predicted.into_iter().enumerate() {
                // What noise would hide is no gain (Huang and others, 2006).
                let seen = 1.0 - noise / (noise * noise + deviation * deviation).sqrt();
                let expected = seen * expected_gain(score - mean, deviation);
                if expected > gain && notes.space.allows(&values[lane][..knobs]) {
                    gain = expected;
                    found.copy_from_slice(&values[lane][..knobs]);
                    centre.iter_mut().zip(&places).for_each(|(own, lanes)| *own = lanes[lane]);
                }
            }
        }
        (notes.setting(found), gain)
    }

    /// Draws values anywhere, or near a point, which is the best unless one is given.
    fn draw(&self, notes: &mut Notes, around: Option<&[f64]>, anywhere: bool, values: &mut [f64]) {
        let Notes { space, random, tried, .. } = notes;
        let around = around.unwrap_or(&tried[self.ranking[0].0].places);
        // The line between two good settings follows a valley that lies askew.
        let leaders = self.ranking.len().min(2 + 2 * values.len());
        let [a, b] = [(); 2].map(|()| &tried[self.ranking[random.below(leaders)].0].places);
        let along = if random.unit() < 0.4 { random.normal() } else { 0.0 };
        let stride = (0.1 + random.unit()).powi(2) * if along == 0.0 { 0.5 } else { 0.05 };
        let surely = random.below(values.len());
        for (index, (knob, value)) in space.knobs().iter().zip(values).enumerate() {
            let aside = random.normal() * stride * self.fit.shape.reaches[index].min(1.0);
            let (here, step) = (around[index], along * (a[index] - b[index]) + aside);
            *value = match (knob.is_choice(), index == surely) {
                _ if anywhere => knob.value(random.unit()),
                (true, true) => knob.value(random.unit()),
                (true, false) => knob.value(here),
                (false, true) if knob.levels().is_some() => knob.moved(knob.value(here), step),
                (false, _) => knob.value(here + step),
            };
        }
    }
}
