//! A Gaussian process over the unit cube.
//!
//! Its kernel is rational quadratic, which fits both wide slopes and narrow valleys, and needs no
//! `exp`.

use super::random::Random;
use super::space::MAX_KNOBS;

/// How many points are predicted at once, which lets the processor work on them side by side.
pub const LANES: usize = 8;
/// How far apart two choices lie.
const BETWEEN_CHOICES: f64 = 0.4;
const LEAST_NOISE: f64 = 1e-14;

pub type Lanes = [f64; LANES];

/// What is learnt of the objective as a whole.
#[derive(Clone, Copy)]
pub struct Shape {
    /// For each knob, over what distance scores stay alike.
    pub reaches: [f64; MAX_KNOBS],
    /// How much of the knob before is added to each, for a valley that lies askew.
    shears: [f64; MAX_KNOBS],
    /// The noise's variance, over that of the scores.
    noise: f64,
    /// What a reach is expected to be, before there is data.
    usual_reach: f64,
}

#[derive(Clone)]
pub struct Data {
    /// A column for each knob.
    pub places: Vec<Vec<f64>>,
    /// Whether each is a choice.
    pub choices: Vec<bool>,
    pub scores: Vec<f64>,
    /// How many measurements each score is worth.
    pub counts: Vec<f64>,
    /// The deviation of one, as far as it is known.
    pub noise: f64,
}

pub struct Fit {
    pub shape: Shape,
    /// The logarithm of how likely the shape is, given the data.
    pub merit: f64,
    /// The columns of the covariance's Cholesky factor, with the diagonal inverted. Each ends in two
    /// more rows: ones, and the scores less `level`, both divided by the factor.
    factor: Vec<f64>,
    /// The data's places, straightened.
    places: Vec<f64>,
    level: f64,
    variance: f64,
}

impl Shape {
    pub fn new(usual_reach: f64) -> Self {
        Self {
            reaches: [usual_reach; MAX_KNOBS],
            shears: [0.0; MAX_KNOBS],
            noise: 0.01,
            usual_reach,
        }
    }

    /// One that differs a little.
    fn varied(mut self, knobs: usize, random: &mut Random) -> Self {
        let factor = (0.6 * random.normal()).exp();
        match random.below(2 * knobs + 2) {
            0 => self.reaches.iter_mut().for_each(|reach| *reach *= factor),
            1 => self.noise = (self.noise * factor.powi(3)).max(LEAST_NOISE),
            twice if twice % 2 == 0 => self.reaches[twice / 2 - 1] *= factor,
            twice => self.shears[twice / 2 - 1] += 0.5 * factor.ln(),
        }
        self
    }

    /// Maps points, given by knob, to where correlation depends on distance alone.
    fn straighten<T: AsRef<[f64]>>(&self, data: &Data, places: &[T], out: &mut [f64]) {
        let rows = out.chunks_exact_mut(places[0].as_ref().len());
        for (knob, out) in rows.enumerate() {
            let before = (knob + places.len() - 1) % places.len();
            let is_flat = data.choices[knob] || data.choices[before] || before == knob;
            let shear = if is_flat { 0.0 } else { self.shears[knob] };
            let pairs = places[knob].as_ref().iter().zip(places[before].as_ref());
            let scale = 0.5 / self.reaches[knob];
            out.iter_mut()
                .zip(pairs)
                .for_each(|(out, (own, other))| *out = scale * (own + shear * other));
        }
    }

    /// Fills `out` with the correlations of a point with others. All are straightened.
    #[inline(always)]
    fn correlate<'a>(
        &self,
        data: &Data,
        by_knob: impl Iterator<Item = (f64, &'a [f64])>,
        out: &mut [f64],
    ) {
        out.fill(1.0);
        for (knob, (own, others)) in by_knob.enumerate() {
            let pairs = out.iter_mut().zip(others);
            if data.choices[knob] {
                let step = (0.5 * BETWEEN_CHOICES / self.reaches[knob]).powi(2);
                pairs.for_each(|(sum, &other)| *sum += if other == own { 0.0 } else { step });
            } else {
                pairs.for_each(|(sum, other)| *sum += (other - own) * (other - own));
            }
        }
        out.iter_mut().for_each(|sum| *sum = 1.0 / (*sum * *sum));
    }
}

impl Fit {
    /// Tries some other shapes too.
    pub fn improved(self, data: &Data, tries: usize, random: &mut Random) -> Self {
        (0..tries).fold(self, |fit, _| {
            let other = Self::new(data, fit.shape.varied(data.places.len(), random));
            if other.merit > fit.merit { other } else { fit }
        })
    }

    /// Changes the shape until the noise is about the one that is known.
    pub fn calibrated(mut self, data: &Data) -> Self {
        for _ in 0..3 {
            let factor = (data.noise.max(1e-3) / self.noise()).powi(2);
            let noise = (self.shape.noise * factor).clamp(LEAST_NOISE, 1.0);
            if (0.5..2.0).contains(&(noise / self.shape.noise)) {
                break;
            }
            self = Self::new(data, Shape { noise, ..self.shape });
        }
        self
    }

    pub fn new(data: &Data, shape: Shape) -> Self {
        let (count, height) = (data.scores.len(), data.scores.len() + 2);
        let (mut factor, mut determinant) = (vec![0.0; count * height], 1.0);
        let mut places = vec![0.0; count * data.places.len()];
        shape.straighten(data, &data.places, &mut places);
        for point in 0..count {
            let (earlier, rest) = factor.split_at_mut(point * height);
            let column = &mut rest[point..height];
            let later = places.chunks_exact(count).map(|it| (it[point], &it[point..]));
            shape.correlate(data, later, &mut column[..count - point]);
            column[0] += shape.noise / data.counts[point];
            column[count - point..].copy_from_slice(&[1.0, data.scores[point]]);
            subtract(earlier, height, column);
            let root = column[0].max(1e-15).sqrt();
            column.iter_mut().for_each(|entry| *entry *= root.recip());
            column[0] = root.recip();
            determinant *= root;
        }
        let ends = || factor.chunks_exact(height).map(|column| (column[count], column[count + 1]));
        let level = ends().map(|(one, score)| one * score).sum::<f64>()
            / ends().map(|(one, _)| one * one).sum::<f64>();
        let mut squares = 0.0;
        for column in factor.chunks_exact_mut(height) {
            column[count + 1] -= level * column[count];
            squares += column[count + 1].powi(2);
        }
        let variance = (squares / count as f64).max(1e-8);

        let surprise = |value: f64, usual: f64| 0.5 * (value / usual).ln().powi(2);
        let reaches = shape.reaches[..data.places.len()].iter();
        let merit = -f64::max(determinant, f64::MIN_POSITIVE).ln()
            - 0.5 * count as f64 * variance.ln()
            - reaches.map(|&reach| surprise(reach, shape.usual_reach)).sum::<f64>()
            - shape.shears.iter().map(|shear| 2.0 * shear * shear).sum::<f64>()
            - surprise((shape.noise * variance).sqrt(), data.noise.max(1e-3));
        Self { shape, merit, factor, places, level, variance }
    }

    /// The expected scores at points that are given by knob, and their deviations.
    pub fn predict(&self, data: &Data, places: &[Lanes]) -> [(f64, f64); LANES] {
        let count = data.scores.len();
        let (mut means, mut unexplained) = ([self.level; LANES], [1.0; LANES]);
        let straight = &mut [[0.0; LANES]; MAX_KNOBS][..places.len()];
        self.shape.straighten(data, places, straight.as_flattened_mut());
        let mut solved: Vec<Lanes> = Vec::with_capacity(count);
        for (point, column) in self.factor.chunks_exact(count + 2).enumerate() {
            let mut own = [0.0; LANES];
            let by_knob = self.places.chunks_exact(count).zip(&*straight);
            self.shape.correlate(
                data,
                by_knob.map(|(it, lanes)| (it[point], &lanes[..])),
                &mut own,
            );
            for (earlier, column) in solved.iter().zip(self.factor.chunks_exact(count + 2)) {
                (0..LANES).for_each(|lane| own[lane] -= column[point] * earlier[lane]);
            }
            for lane in 0..LANES {
                own[lane] *= column[point];
                means[lane] += own[lane] * column[count + 1];
                unexplained[lane] -= own[lane] * own[lane];
            }
            solved.push(own);
        }
        std::array::from_fn(|it| (means[it], (unexplained[it].max(1e-16) * self.variance).sqrt()))
    }

    /// The deviation of a measurement's score.
    pub fn noise(&self) -> f64 {
        (self.shape.noise * self.variance).sqrt()
    }

    /// The expected score at each of the data's points.
    pub fn smoothed(&self, data: &Data) -> Vec<f64> {
        let count = data.scores.len();
        let mut weights = vec![0.0; count];
        for (point, column) in self.factor.chunks_exact(count + 2).enumerate().rev() {
            let later = weights.iter().zip(column).skip(point + 1).map(|(a, b)| a * b);
            weights[point] = (column[count + 1] - later.sum::<f64>()) * column[point];
        }
        let rows = data.scores.iter().zip(weights).zip(&data.counts);
        rows.map(|((score, weight), count)| score - weight * self.shape.noise / count).collect()
    }
}

/// Takes from the lower part of a column what the earlier ones explain, four at a time.
fn subtract(earlier: &[f64], height: usize, column: &mut [f64]) {
    let length = column.len();
    let fours = earlier.chunks_exact(4 * height);
    for other in fours.remainder().chunks_exact(height).map(|other| &other[height - length..]) {
        column.iter_mut().zip(other).for_each(|(entry, below)| *entry -= other[0] * below);
    }
    for four in fours {
        let [a, b, c, d] = [1, 2, 3, 4].map(|end| &four[end * height - length..][..length]);
        for row in 0..length {
            column[row] -= (a[0] * a[row] + b[0] * b[row]) + (c[0] * c[row] + d[0] * d[row]);
        }
    }
}
