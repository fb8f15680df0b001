//! Running statistics of a counter.

/// Describes a counter's finite values. All but `count` are 0 where there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CounterStatistics {
    /// How many there are.
    pub count: u64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// The latest.
    pub last: f64,
    /// Their sum.
    pub total: f64,
    /// The sum of their squared distances from their mean.
    pub squares: f64,
}

impl CounterStatistics {
    /// Describes one value.
    pub fn of(value: f64) -> Self {
        let one =
            Self { count: 1, min: value, max: value, last: value, total: value, squares: 0.0 };
        if value.is_finite() { one } else { Self::default() }
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.total / self.count.max(1) as f64
    }

    /// Their standard deviation, as a whole population.
    pub fn deviation(&self) -> f64 {
        (self.squares / self.count.max(1) as f64).sqrt()
    }

    /// Adds later values.
    pub fn add(&mut self, later: Self) {
        if self.count == 0 {
            *self = later;
        } else if later.count > 0 {
            let (ours, theirs) = (self.count as f64, later.count as f64);
            let between = (later.mean() - self.mean()).powi(2) * ours * theirs / (ours + theirs);
            *self = Self {
                count: self.count.saturating_add(later.count),
                min: self.min.min(later.min),
                max: self.max.max(later.max),
                last: later.last,
                total: self.total + later.total,
                squares: self.squares + later.squares + between,
            };
        }
    }
}
