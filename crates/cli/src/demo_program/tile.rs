//! The arithmetic of a Cholesky factorisation, on square tiles.

/// An unoptimised build is too slow for large tiles.
pub const EDGE: usize = if cfg!(debug_assertions) { 56 } else { 256 };
/// The correlation of neighbouring points. That of points `d` apart is its `d`th power.
const CORRELATION: f64 = 0.99;

/// `EDGE` rows.
#[derive(Default)]
pub struct Tile(Vec<[f64; EDGE]>);

impl Tile {
    /// The covariances of the points of two blocks.
    pub fn assemble(row: usize, column: usize, covariance: fn(usize) -> f64) -> Self {
        let line = |i: usize| {
            std::array::from_fn(|j| covariance((row * EDGE + i).abs_diff(column * EDGE + j)))
        };
        Self((0..EDGE).map(line).collect())
    }

    /// Replaces its lower triangle by its Cholesky factor.
    pub fn factor(&mut self) {
        for i in 0..EDGE {
            let (above, rest) = self.0.split_at_mut(i);
            let row = &mut rest[0];
            substitute(row, above);
            row[i] = (row[i] - dot(&row[..i], &row[..i])).sqrt();
        }
    }

    /// Divides it by the transpose of a factored tile.
    pub fn solve(&mut self, factored: &Self) {
        self.0.iter_mut().for_each(|row| substitute(row, &factored.0));
    }

    /// Subtracts `left` times the transpose of `right`.
    pub fn update(&mut self, left: &Self, right: &Self) {
        for (row, left) in self.0.iter_mut().zip(&left.0) {
            for (cell, right) in row.iter_mut().zip(&right.0) {
                *cell -= dot(left, right);
            }
        }
    }

    /// A factored tile's part in the logarithm of the matrix's determinant.
    pub fn log_determinant(&self) -> f64 {
        (0..EDGE).map(|i| 2.0 * self.0[i][i].ln()).sum()
    }
}

/// The covariance of points that lie `distance` apart.
pub fn covariance(distance: usize) -> f64 {
    (distance as f64 * CORRELATION.ln()).exp()
}

/// The same from its differential equation, as if no formula were known.
pub fn integrated_covariance(distance: usize) -> f64 {
    const STEPS: u32 = 600;
    let h = distance as f64 * CORRELATION.ln() / f64::from(STEPS);
    let runge_kutta = |y: f64| y + h * (y + h / 2.0 * (y + h / 3.0 * (y + h / 4.0 * y)));
    (0..STEPS).fold(1.0, |y, _| runge_kutta(y))
}

/// What a Kac–Murdock–Szegő matrix of this order is known to have.
pub fn known_log_determinant(order: usize) -> f64 {
    order.saturating_sub(1) as f64 * (1.0 - CORRELATION * CORRELATION).ln()
}

fn substitute(row: &mut [f64], lower: &[[f64; EDGE]]) {
    for (j, line) in lower.iter().enumerate() {
        row[j] = (row[j] - dot(&row[..j], &line[..j])) / line[j];
    }
}

/// Four sums at once, which the compiler may not arrange by itself.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = [
            sums[0] + a[0] * b[0],
            sums[1] + a[1] * b[1],
            sums[2] + a[2] * b[2],
            sums[3] + a[3] * b[3],
        ];
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
