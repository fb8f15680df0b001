//! Notices when the cost of a settled setting has changed for good.

/// How many measurements give one median.
const WINDOW: usize = 15;
/// The least change that counts, as a part of the smaller cost.
const CHANGE: f64 = 0.3;

pub struct Watch {
    /// The cost that it settled at.
    pub usual: f64,
    /// The deviation of one measurement, as a part of it.
    noise: f64,
    window: Vec<f64>,
    /// How many windows in a row have differed.
    strikes: u32,
}

impl Watch {
    pub fn new(usual: f64, noise: f64) -> Self {
        Self { usual, noise, window: Vec::with_capacity(WINDOW), strikes: 0 }
    }

    /// At the end of a window, its median and how many in a row have differed.
    pub fn add(&mut self, cost: f64) -> Option<(f64, u32)> {
        self.window.push(cost);
        if self.window.len() < WINDOW {
            return None;
        }
        let median = *self.window.select_nth_unstable_by(WINDOW / 2, f64::total_cmp).1;
        self.window.clear();
        let allowed = CHANGE.max(2.0 * self.noise) * median.abs().min(self.usual.abs());
        self.strikes = if (median - self.usual).abs() > allowed { self.strikes + 1 } else { 0 };
        Some((median, self.strikes))
    }
}
